"""The greatest welfare that any choice of bands gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from bandshare.theory.annealing import anneal
from bandshare.theory.bounds import welfare_bound
from bandshare.theory.counts import best_counts, welfare_of_counts
from bandshare.theory.elimination import Table, maximize, min_fill_order
from bandshare.theory.subgames import among
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.game import Game
from bandshare_channel.graph import Graph

# Effort is bounded by work and not by the clock, so that every machine gives the same answer.
LARGEST_TABLE = 15_000_000
CELLS_TO_FILL = 70_000_000
CELLS_FOR_A_USER = 2500
CELLS_FOR_A_LINK = 1000
LINKS_TO_ANNEAL = 30_000_000
LINKS_TO_BOUND = 500_000


@dataclass(frozen=True)
class Optimum:
    """If it is not `exact`, the true optimum lies between `welfare` and `bound`."""

    welfare: float
    exact: bool
    bound: float
    bands: Ints = field(repr=False, compare=False)
    """A band for each user, which together give `welfare`."""

    def gap(self, welfare: float) -> float:
        """The share of this optimum that `welfare` falls short by."""
        return round(1 - welfare / self.welfare, 10) + 0.0 if self.welfare else 0.0

    def price_of_anarchy(self, welfare: float) -> float:
        """This optimum over `welfare`. It is infinite if `welfare` alone is 0."""
        if welfare > 0:
            return self.welfare / welfare
        return 1.0 if welfare == self.welfare else float("inf")


def best_welfare(game: Game, availability: Floats, effort: float = 1.0) -> Optimum:
    """Solves each connected part exactly while the work allows, and anneals the rest."""
    if game.graph.complete or game.bands == 1:
        counts = best_counts(game, availability, game.graph.size)
        band = np.repeat(np.arange(game.bands), counts)
        welfare = float(game.expected(availability, band).sum())
        if game.graph.complete:  # a sum of many rounded payoffs is less precise
            welfare = welfare_of_counts(game, availability, counts)
        return Optimum(welfare, True, welfare, band)

    parts = _Parts(game, availability)
    parts.place_cliques()
    if not game.congestion:
        parts.place_two_sided()
    parts.eliminate(effort)
    band, slack = parts.band, 0.0
    if (unsolved := band == OFF_AIR).any():
        rest = among(game, unsolved)
        band[unsolved] = found = anneal(rest, availability, LINKS_TO_ANNEAL * effort)
        slack = welfare_bound(rest, availability, LINKS_TO_BOUND * effort) - rest.expected(availability, found).sum()
    welfare = float(game.expected(availability, band).sum())
    exact = bool(slack <= 1e-10 * welfare)
    return Optimum(welfare, exact, welfare if exact else welfare + float(slack), band)


class _Parts:
    """A graph's connected parts. `band` is OFF_AIR in those that are not yet solved."""

    def __init__(self, game: Game, availability: Floats) -> None:
        self.game, self.availability, self.graph = game, availability, game.graph
        self.ranked = np.argsort(-availability, kind="stable")
        self.levels = game.levels(availability)[self.ranked]
        self.band: Ints = np.full(self.graph.size, OFF_AIR)
        weights = self.graph.weights
        self.weights = np.ones(self.graph.edge_count) if weights is None or game.congestion else weights

        # In the double cover, a user's two copies are apart exactly when its part has no odd cycle.
        self.copies = _double_cover_labels(self.graph)
        self.part = np.unique(self.copies.min(axis=0), return_inverse=True)[1]
        self.part_of_edge = self.part[self.graph.edges[:, 0]]
        self.sizes = np.bincount(self.part)
        self.edge_counts = np.bincount(self.part_of_edge, minlength=len(self.sizes))
        self.users, self.starts = np.argsort(self.part, kind="stable"), self.sizes.cumsum() - self.sizes
        self.number_in_part = np.argsort(self.users) - self.starts[self.part]

    def place_cliques(self) -> None:
        is_clique = (self.edge_counts == self.sizes * (self.sizes - 1) // 2) & self._all_edges(self.weights == 1)
        for size in np.unique(self.sizes[is_clique]).tolist():
            bands = np.repeat(np.arange(self.game.bands), best_counts(self.game, self.availability, size))
            self.band[self.users[self.starts[is_clique & (self.sizes == size), None] + np.arange(size)]] = bands

    def place_two_sided(self) -> None:
        """Under anti-coordination an edge pays most with the two best bands at its ends, as on a tree or lattice."""
        one, other = self.copies
        placed = (one != other) & self._all_edges(self.weights >= 0)[self.part]
        self.band[placed] = self.ranked[(one > other).astype(np.int64)][placed]

    def eliminate(self, effort: float) -> None:
        """Small parts go first, since they cost the least."""
        cells_left, largest_table = CELLS_TO_FILL * effort, LARGEST_TABLE * effort
        edge_order, edge_ends = np.argsort(self.part_of_edge, kind="stable"), self.edge_counts.cumsum()
        overheads = self.sizes * CELLS_FOR_A_USER + 2 * self.edge_counts * CELLS_FOR_A_LINK
        unsolved = np.flatnonzero(self.band[self.users[self.starts]] == OFF_AIR)
        for part in unsolved[np.argsort(overheads[unsolved], kind="stable")].tolist():
            cells_left -= overheads[part] * (2 if self.game.congestion else 1)
            if cells_left < 0:
                return
            users = self.users[self.starts[part] : self.starts[part] + self.sizes[part]]
            own = edge_order[edge_ends[part] - self.edge_counts[part] : edge_ends[part]]
            edges, weights = self.number_in_part[self.graph.edges[own]].tolist(), self.weights[own].tolist()
            # One of the d + 1 best bands is free of d neighbours, and moving up to it harms nobody.
            useful = self.graph.degrees[users] + 1 if min(weights) >= 0 else np.full(len(users), self.game.bands)
            choices = np.minimum(useful, self.game.bands).tolist()
            scopes = _neighbourhoods(len(users), edges) if self.game.congestion else edges
            if max(map(len, scopes)) > np.log2(largest_table):
                continue
            plan = min_fill_order(scopes, choices, largest_table)
            if plan is not None and plan[1] <= cells_left:
                cells_left -= plan[1]
                if self.game.congestion:
                    tables = self._user_tables(scopes, choices)
                else:
                    tables = self._edge_tables(scopes, choices, weights)
                self.band[users] = self.ranked[maximize(tables, choices, plan[0])]

    def _all_edges(self, holds: Bools) -> Bools:
        return np.bincount(self.part_of_edge[~holds], minlength=len(self.sizes)) == 0  # type: ignore[no-any-return]

    def _edge_tables(self, edges: list[list[int]], choices: list[int], weights: list[float]) -> Iterator[Table]:
        """What an edge pays its two users together."""
        levels = self.levels[: max(choices)]
        both = (levels[:, None] + levels) * self.game.reach(np.eye(len(levels)), 1)
        for edge, weight in zip(edges, weights, strict=True):
            table = both[: choices[edge[0]], : choices[edge[1]]]
            yield edge, table if weight == 1 else table * weight

    def _user_tables(self, neighbourhoods: list[list[int]], choices: list[int]) -> Iterator[Table]:
        """What a user gets, for its own band and each of its neighbours'."""
        for scope in neighbourhoods:
            own, *theirs = np.indices([choices[user] for user in scope], sparse=True)
            rivals = sum((own == other for other in theirs), np.zeros(own.shape, np.int8))
            yield scope, self.levels[own] * self.game.reach(rivals, len(theirs))


def _neighbourhoods(size: int, edges: list[list[int]]) -> list[list[int]]:
    """Each user, followed by its neighbours."""
    scopes = [[user] for user in range(size)]
    for low, high in edges:
        scopes[low].append(high)
        scopes[high].append(low)
    return scopes


def _double_cover_labels(graph: Graph) -> Ints:
    """[copy, user]: connected parts of the graph in which each edge joins opposite copies of its two users."""
    from scipy.sparse import csr_array  # slow to import, and a complete graph does not need it
    from scipy.sparse.csgraph import connected_components

    users, neighbours, _ = graph.links
    cover = csr_array((np.ones(len(users)), (users, neighbours + graph.size)), shape=(2 * graph.size,) * 2)
    return np.asarray(connected_components(cover, directed=False)[1]).reshape(2, graph.size)
