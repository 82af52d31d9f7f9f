"""The welfare of one connected part of a graph as a sum of tables, maximized by eliminating one user at a time."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations, cycle

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.world.graph import Graph

CELLS_AT_ONCE = 50_000

Factor = tuple[Sequence[int], Floats]
"""Variables, and an array with an axis for each."""


def min_fill_order(
    scopes: Iterable[Sequence[int]], choices: Sequence[int], largest_table: float, persist: bool = False
) -> tuple[list[int], float]:
    """An order of elimination and the cells that it fills, which are infinite if it needs too large a table.

    The order is then cut short, unless asked to `persist`.

    Variable v has `choices[v]` values, at least 2. The next to go is the one that joins the fewest new pairs.
    """
    near: list[set[int]] = [set() for _ in choices]
    for scope in scopes:
        for variable in scope:
            near[variable].update(scope)
    for variable, others in enumerate(near):
        others.discard(variable)
    widest = math.log(largest_table, min(choices))

    def score(variable: int) -> tuple[float, int, int]:
        others = near[variable]
        width = len(others)
        if width > widest:
            return math.inf, width, variable
        return width * (width - 1) - sum([len(others & near[other]) for other in others]), width, variable

    scores: list[tuple[float, int, int] | None] = [score(variable) for variable in range(len(near))]
    queue = sorted(entry for entry in scores if entry)
    cells = 0.0
    order: list[int] = []
    while queue:
        fill, _, variable = entry = heapq.heappop(queue)
        if scores[variable] is not entry:
            continue
        others = near[variable]
        table = choices[variable] * math.prod([choices[other] for other in others])
        cells += table if table <= largest_table else math.inf
        if cells == math.inf and not persist:
            break
        scores[variable] = None
        touched = set(others)
        order.append(variable)
        for other in others:
            near[other].remove(variable)
        for one, other in combinations(others, 2) if fill else ():
            if other not in near[one]:
                touched |= near[one] & near[other]
                near[one].add(other)
                near[other].add(one)
        for other in touched:
            scores[other] = entry = score(other)
            heapq.heappush(queue, entry)
    return order, cells


def maximize(
    tables: Iterable[Factor], choices: Sequence[int], order: Sequence[int], join: np.ufunc = np.add
) -> list[int]:
    """The value of each variable at which the sum of the tables is greatest. With np.minimum, the least of them."""
    sizes = [choices[variable] for variable in order]
    buckets = _buckets(tables, order)
    for bucket in buckets:
        if later := sorted({step for scope, _ in bucket for step in scope[1:]}):
            buckets[later[0]].append((later, _best_of_first(bucket, sizes, later, join)))

    values = [0] * len(order)
    for step in reversed(range(len(order))):
        first, *rest = (table.T[tuple([values[s] for s in scope[:0:-1]])] for scope, table in buckets[step])
        values[step] = int(reduce(join, rest, first).argmax())
    return [value for _, value in sorted(zip(order, values, strict=True))]


def upper_bound(tables: Iterable[Factor], choices: Sequence[int], order: Sequence[int], largest_table: int) -> float:
    """At least the greatest sum, by Dechter and Rish's mini-buckets.

    Tables that are too large together are maximized in groups, as if each group had its own copy of the variable.
    The groups first even out their preferences for it, which leaves their sum alone and tightens the bound.
    """
    sizes = [choices[variable] for variable in order]
    buckets = _buckets(tables, order)
    bound = 0.0
    for bucket in buckets:
        groups: list[tuple[set[int], list[Factor]]] = []
        for scope, table in sorted(bucket, key=lambda table: -len(table[0])):
            fits = (group for group in groups if math.prod([sizes[s] for s in group[0].union(scope)]) <= largest_table)
            if (group := next(fits, None)) is None:
                groups.append(group := (set(), []))
            group[0].update(scope)
            group[1].append((scope, table))
        bucket.clear()
        if not groups:
            continue
        sums = [_added(members, sizes) for _, members in groups]
        preferences = [total.reshape(len(total), -1).max(axis=1) for _, total in sums]
        for (steps, total), shift in zip(sums, np.mean(preferences, axis=0) - preferences, strict=True):
            best = np.maximum.reduce(total + shift.reshape(-1, *[1] * (len(steps) - 1)))
            if len(steps) > 1:
                buckets[steps[1]].append((steps[1:], best))
            else:
                bound += float(best)
    return bound


def _best_of_first(tables: list[Factor], sizes: list[int], later: list[int], join: np.ufunc) -> Floats:
    """The greatest sum over the variable that all the tables start with, for each value of the `later` ones."""
    if math.prod([sizes[step] for step in later]) < CELLS_AT_ONCE:
        return np.asarray(np.maximum.reduce(_added(tables, sizes, join)[1]))
    best = np.full([sizes[step] for step in later], -np.inf)
    for value in range(len(tables[0][1])):  # one at a time, to save memory
        np.maximum(best, _added([(scope[1:], table[value]) for scope, table in tables], sizes, join)[1], out=best)
    return best


def _buckets(tables: Iterable[Factor], order: Sequence[int]) -> list[list[Factor]]:
    """For each step, the tables whose first variable goes in it. Variables are renamed to their steps, and sorted."""
    step_of = {variable: step for step, variable in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in order]
    for scope, table in tables:
        steps = [step_of[variable] for variable in scope]
        axes = sorted(range(len(steps)), key=steps.__getitem__)
        buckets[steps[axes[0]]].append((sorted(steps), table.transpose(axes)))
    return buckets


def _added(tables: list[Factor], sizes: list[int], join: np.ufunc = np.add) -> Factor:
    steps = sorted({step for scope, _ in tables for step in scope})
    narrow_first = sorted(tables, key=lambda table: len(table[0]))  # the sum stays small for as long as it can
    first, *rest = (table.reshape([sizes[s] if s in scope else 1 for s in steps]) for scope, table in narrow_first)
    return steps, reduce(join, rest, first)


class Component:
    """`edges` number the part's `users` from 0. A user's choices are its best bands, in falling order."""

    def __init__(
        self, game: GraphGame, levels: Floats, users: Ints, edges: list[list[int]], weights: list[float]
    ) -> None:
        """`levels` is [user, band], of these users."""
        self.game = game
        self.users = users
        self.edges = edges
        self.weights = weights
        self.ranked = np.argsort(-levels, kind="stable")
        self.levels = np.take_along_axis(levels, self.ranked, axis=1)
        # One of the d + 1 best bands is free of d neighbours, and moving up to it harms nobody.
        useful = game.graph.degrees[users] + 1 if min(weights) >= 0 else np.full(len(users), game.bands)
        self.choices: list[int] = np.minimum(useful, game.bands).tolist()
        self.scopes = self._neighbourhoods() if isinstance(game, Congestion) else edges

    def own_game(self) -> GraphGame:
        return self.game.on(Graph(len(self.users), np.array(self.edges), np.array(self.weights)))

    def order(self, largest_table: float, persist: bool = False) -> tuple[list[int], float]:
        if max(map(len, self.scopes)) > math.log2(largest_table):
            return [], math.inf
        return min_fill_order(self.scopes, self.choices, largest_table, persist)

    def tables(self) -> Iterator[Factor]:
        return self._user_tables() if isinstance(self.game, Congestion) else self._edge_tables()

    def _edge_tables(self) -> Iterator[Factor]:
        """What an edge pays its two users together."""
        choices = self.choices
        levels = self.levels[:, : max(self.choices)]
        ranked = self.ranked[:, : max(self.choices)]
        low, high = np.transpose(self.edges[:1] if self.game.local is None else self.edges)
        apart = self.game.reach(ranked[low, :, None] == ranked[high, None], 1)
        tables = cycle((levels[low, :, None] + levels[high, None]) * apart)
        for edge, weight, both in zip(self.edges, self.weights, tables, strict=False):
            table = both[: choices[edge[0]], : choices[edge[1]]]
            yield edge, table if weight == 1 else table * weight

    def _user_tables(self) -> Iterator[Factor]:
        """What a user gets, for its own band and each of its neighbours'."""
        for scope in self.scopes:
            ranks = np.indices([self.choices[user] for user in scope], sparse=True)
            own, *theirs = (self.ranked[user][rank] for user, rank in zip(scope, ranks, strict=True))
            rivals = sum((own == other for other in theirs), np.zeros(own.shape, np.int8))
            yield scope, self.levels[scope[0]][ranks[0]] * self.game.reach(rivals, len(theirs))

    def _neighbourhoods(self) -> list[list[int]]:
        """Each user, followed by its neighbours."""
        scopes = [[user] for user in range(len(self.users))]
        for low, high in self.edges:
            scopes[low].append(high)
            scopes[high].append(low)
        return scopes
