"""Exact maximization of a sum of tables, by eliminating one variable at a time."""

import heapq
import math
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from bandshare_channel.arrays import Floats

CELLS_AT_ONCE = 50_000

Table = tuple[Sequence[int], Floats]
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
    queue, cells = sorted(entry for entry in scores if entry), 0.0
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
        scores[variable], touched = None, set(others)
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


def maximize(tables: Iterable[Table], choices: Sequence[int], order: Sequence[int]) -> list[int]:
    """The value of each variable at which the sum of the tables is greatest."""
    sizes, buckets = [choices[variable] for variable in order], _buckets(tables, order)
    for bucket in buckets:
        if later := sorted({step for scope, _ in bucket for step in scope[1:]}):
            buckets[later[0]].append((later, _best_of_first(bucket, sizes, later)))

    values = [0] * len(order)
    for step in reversed(range(len(order))):
        first, *rest = (table.T[tuple([values[s] for s in scope[:0:-1]])] for scope, table in buckets[step])
        values[step] = int(sum(rest, first).argmax())
    return [value for _, value in sorted(zip(order, values, strict=True))]


def upper_bound(tables: Iterable[Table], choices: Sequence[int], order: Sequence[int], largest_table: int) -> float:
    """At least the greatest sum, by Dechter and Rish's mini-buckets.

    Tables that are too large together are maximized in groups, as if each group had its own copy of the variable.
    The groups first even out their preferences for it, which leaves their sum alone and tightens the bound.
    """
    sizes, buckets, bound = [choices[variable] for variable in order], _buckets(tables, order), 0.0
    for bucket in buckets:
        groups: list[tuple[set[int], list[Table]]] = []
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


def _best_of_first(tables: list[Table], sizes: list[int], later: list[int]) -> Floats:
    """The greatest sum over the variable that all the tables start with, for each value of the `later` ones."""
    if math.prod([sizes[step] for step in later]) < CELLS_AT_ONCE:
        return np.asarray(np.maximum.reduce(_added(tables, sizes)[1]))
    best = np.full([sizes[step] for step in later], -np.inf)
    for value in range(len(tables[0][1])):  # one at a time, to save memory
        np.maximum(best, _added([(scope[1:], table[value]) for scope, table in tables], sizes)[1], out=best)
    return best


def _buckets(tables: Iterable[Table], order: Sequence[int]) -> list[list[Table]]:
    """For each step, the tables whose first variable goes in it. Variables are renamed to their steps, and sorted."""
    step_of = {variable: step for step, variable in enumerate(order)}
    buckets: list[list[Table]] = [[] for _ in order]
    for scope, table in tables:
        steps = [step_of[variable] for variable in scope]
        axes = sorted(range(len(steps)), key=steps.__getitem__)
        buckets[steps[axes[0]]].append((sorted(steps), table.transpose(axes)))
    return buckets


def _added(tables: list[Table], sizes: list[int]) -> Table:
    steps = sorted({step for scope, _ in tables for step in scope})
    narrow_first = sorted(tables, key=lambda table: len(table[0]))  # the sum stays small for as long as it can
    first, *rest = (table.reshape([sizes[s] if s in scope else 1 for s in steps]) for scope, table in narrow_first)
    return steps, sum(rest, first)
