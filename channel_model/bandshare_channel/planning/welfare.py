"""The greatest welfare that any choice of bands gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.annealing import anneal
from bandshare_channel.planning.assignment import assign
from bandshare_channel.planning.bounds import welfare_bound
from bandshare_channel.planning.counts import best_counts, welfare_of_counts
from bandshare_channel.planning.elimination import Component, maximize, upper_bound
from bandshare_channel.planning.objectives import NOTHING_FOR_SOMEBODY, Objective
from bandshare_channel.world.graph import Graph
from bandshare_protocol.errors import InputError

# Effort is bounded by work and not by the clock, so that every machine gives the same answer.
LARGEST_TABLE = 15_000_000
CELLS_TO_FILL = 70_000_000
CELLS_FOR_A_USER = 2500
CELLS_FOR_A_LINK = 1000
LINKS_TO_ANNEAL = 30_000_000
LINKS_TO_BOUND = 500_000
MOST_TANGLED_USERS = 250
TANGLED_EDGES = 4000
LARGEST_BOUND_TABLE = 20_000
MOST_EDGES_OF_ONE_CELL = 2_000_000
EFFORTS = (0.003, 0.1, 1, 2, 5, 10)


@dataclass(frozen=True)
class Optimum:
    """If it is not `exact`, the true optimum lies between `value` and `bound`."""

    welfare: float
    exact: bool
    bound: float | None
    """None if the model offers none."""
    bands: Ints = field(repr=False, compare=False)
    """A band for each user, which together give `welfare`."""
    controls: Mapping[str, Floats] = field(default_factory=dict, repr=False, compare=False)

    @property
    def value(self) -> float:
        """Of the scenario's objective, which by default is welfare."""
        return self.welfare

    def gap(self, welfare: float) -> float:
        """The share of this optimum that `welfare`, or a value of another objective, falls short by."""
        return gap_to(self._yardstick(), welfare)

    def price_of_anarchy(self, welfare: float) -> float:
        """This optimum over `welfare`. It is infinite if `welfare` alone is 0."""
        best = self._yardstick()
        if welfare > 0:
            return best / welfare
        return 1.0 if welfare == best else float("inf")

    def _yardstick(self) -> float:
        return self.value


@dataclass(frozen=True, kw_only=True, repr=False)
class FairOptimum(Optimum):
    """Of another objective than the sum. `welfare` is still the sum of the payoffs under its plan."""

    objective: Objective
    reached: float

    @property
    def value(self) -> float:
        return self.reached

    def _yardstick(self) -> float:
        if self.value <= 0:
            raise InputError(NOTHING_FOR_SOMEBODY)
        return self.value

    def __repr__(self) -> str:
        figures = f"value={self.value}, exact={self.exact}, bound={self.bound}, welfare={self.welfare}"
        return f"Optimum(objective={self.objective.name!r}, {figures})"


def gap_to(best: float, welfare: float) -> float:
    """1 − welfare / best, without the digits that depend on the order of a sum, and never −0."""
    return round(1 - welfare / best, 10) + 0.0 if best else 0.0


def best_welfare(game: GraphGame, availability: Floats, effort: float = 1.0) -> Optimum:
    """The best of a search at each of EFFORTS up to `effort`, so that more effort never gives a worse answer."""
    searches: list[Optimum] = []
    efforts = [each for each in EFFORTS if each <= effort] or EFFORTS[:1]
    if game.graph.complete and game.local is not None:
        band, bound = assign(game, availability)
        welfare = float(game.expected(availability, Actions(band)).sum())
        searches.append(Optimum(welfare, False, bound, band))
        if bound - welfare <= 1e-10 * welfare or game.graph.edge_count > MOST_EDGES_OF_ONE_CELL:
            efforts = []
    for each in reversed(efforts):
        if (found := _search(game, availability, each)).exact:
            return found
        searches.append(found)
    best = max(searches, key=lambda found: found.welfare)
    bound = min(found.bound or 0.0 for found in searches)
    exact = bound - best.welfare <= 1e-10 * best.welfare
    return Optimum(best.welfare, exact, best.welfare if exact else bound, best.bands)


def _search(game: GraphGame, availability: Floats, effort: float) -> Optimum:
    """Solves each connected part exactly while the work allows, and anneals the rest."""
    if (game.graph.complete and game.local is None) or game.bands == 1:
        counts = best_counts(game, availability, game.graph.size)
        band: Ints = np.repeat(np.arange(game.bands), counts)
        welfare = float(game.expected(availability, Actions(band)).sum())
        if game.graph.complete and game.local is None:  # a sum of many rounded payoffs is less precise
            welfare = welfare_of_counts(game, availability, counts)
        return Optimum(welfare, True, welfare, band)

    parts = _Parts(game, availability)
    if game.local is None:
        parts.place_cliques()
        if not isinstance(game, Congestion):
            parts.place_two_sided()
    else:
        parts.band[game.graph.degrees == 0] = parts.levels[game.graph.degrees == 0].argmax(axis=1)
    parts.eliminate(effort)
    band = parts.band
    slack = 0.0
    if (unsolved := band == OFF_AIR).any():
        rest = among(game, unsolved)
        annealed = anneal(rest, availability, LINKS_TO_ANNEAL * effort)
        band[unsolved] = found = parts.or_two_sided(rest, unsolved, annealed)
        slack = parts.bound - float(rest.expected(availability, Actions(found)).sum())
        if (unbounded := ~parts.bounded[unsolved]).any():
            slack += _bound(among(rest, unbounded), availability, LINKS_TO_BOUND * effort)
    welfare = float(game.expected(availability, Actions(band)).sum())
    exact = bool(slack <= 1e-10 * welfare)
    return Optimum(welfare, exact, welfare if exact else welfare + slack, band)


def _bound(game: GraphGame, availability: Floats, work: float) -> float:
    """The cliques' bound ignores local primaries, so with those each user's best band, undisturbed, may be less."""
    bound = welfare_bound(game, availability, work)
    return bound if game.local is None else min(bound, undisturbed_welfare(game, availability))


def undisturbed_welfare(game: GraphGame, availability: Floats) -> float:
    """If each user had its best band to itself."""
    graph = game.graph
    links = graph.degrees if game.weights is None else graph.sum_over_edges(np.maximum(game.weights, 0))
    undisturbed = game.reach(np.zeros_like(graph.degrees), links)
    return float(game.own_levels(availability).max(axis=1) @ undisturbed)


class _Parts:
    """A graph's connected parts. `band` is OFF_AIR in those that are not yet solved."""

    def __init__(self, game: GraphGame, availability: Floats) -> None:
        self.game = game
        self.availability = availability
        self.graph = game.graph
        self.ranked = np.argsort(-availability, kind="stable")
        self.levels = game.own_levels(availability)
        self.band: Ints = np.full(self.graph.size, OFF_AIR)
        self.bound, self.bounded = 0.0, np.zeros(self.graph.size, bool)
        """A bound on the welfare of some unsolved parts, and their users."""
        self.weights = np.ones(self.graph.edge_count) if game.weights is None else game.weights

        # In the double cover, a user's two copies are apart exactly when its part has no odd cycle.
        self.copies = _double_cover_labels(self.graph)
        self.part = np.unique(self.copies.min(axis=0), return_inverse=True)[1]
        self.part_of_edge = self.part[self.graph.edges[:, 0]]
        self.sizes = np.bincount(self.part)
        self.edge_counts = np.bincount(self.part_of_edge, minlength=len(self.sizes))
        self.users, self.starts = np.argsort(self.part, kind="stable"), self.sizes.cumsum() - self.sizes
        self.edge_order, self.edge_ends = np.argsort(self.part_of_edge, kind="stable"), self.edge_counts.cumsum()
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

    def or_two_sided(self, game: GraphGame, users: Bools, band: Ints) -> Ints:
        """`band`, but with the two best bands in turn where that pays more. Annealing leaves seams in a lattice."""
        one, other = self.copies[:, users]
        in_turn = np.where(one != other, self.ranked[(one > other).astype(np.int64)], band)
        part = self.part[users]
        gain = game.expected(self.availability, Actions(in_turn)) - game.expected(self.availability, Actions(band))
        return np.where(np.bincount(part, gain)[part] > 0, in_turn, band)

    def eliminate(self, effort: float) -> None:
        """Solves the parts that fit, and then bounds those that are small but too tangled. The cheapest go first."""
        cells_left = CELLS_TO_FILL * effort
        largest_table = LARGEST_TABLE * effort
        tangled = []
        overheads = self.sizes * CELLS_FOR_A_USER + 2 * self.edge_counts * CELLS_FOR_A_LINK
        unsolved = np.flatnonzero(self.band[self.users[self.starts]] == OFF_AIR)
        for index in unsolved[np.argsort(overheads[unsolved], kind="stable")].tolist():
            cells_left -= overheads[index] * (2 if isinstance(self.game, Congestion) else 1)
            if cells_left < 0:
                break
            part = self._part(index)
            order, cells = part.order(largest_table)
            if cells <= cells_left:
                cells_left -= cells
                ranks = maximize(part.tables(), part.choices, order)
                self.band[part.users] = part.ranked[np.arange(len(ranks)), ranks]
            elif not isinstance(self.game, Congestion) and len(part.users) <= MOST_TANGLED_USERS:
                tangled.append(part)

        edges_left = TANGLED_EDGES * effort
        for part in tangled:
            if (edges_left := edges_left - len(part.edges)) < 0:
                break
            order, _ = part.order(LARGEST_BOUND_TABLE, persist=True)
            split = upper_bound(part.tables(), part.choices, order, LARGEST_BOUND_TABLE)
            self.bound += min(split, welfare_bound(part.own_game(), self.availability, LINKS_TO_BOUND))
            self.bounded[part.users] = True

    def _part(self, index: int) -> Component:
        users = self.users[self.starts[index] : self.starts[index] + self.sizes[index]]
        own = self.edge_order[self.edge_ends[index] - self.edge_counts[index] : self.edge_ends[index]]
        edges = self.number_in_part[self.graph.edges[own]].tolist()
        return Component(self.game, self.levels[users], users, edges, self.weights[own].tolist())

    def _all_edges(self, holds: Bools) -> Bools:
        return np.bincount(self.part_of_edge[~holds], minlength=len(self.sizes)) == 0  # type: ignore[no-any-return]


def _double_cover_labels(graph: Graph) -> Ints:
    """[copy, user]: the first member of each part of the graph whose edges join opposite copies of two users."""
    users, neighbours, _ = graph.links
    labels = np.arange(2 * graph.size)
    one, other = users, neighbours + graph.size
    while len(one):  # SciPy's search takes longer to import than this takes for hundreds of graphs
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while ((above := labels[labels]) != labels).any():
            labels = above
        one, other = labels[one], labels[other]
        one, other = one[apart := one != other], other[apart]
    return labels.reshape(2, graph.size)


def among(game: GraphGame, kept: Bools) -> GraphGame:
    """The game of the `kept` users alone, at least one, numbered in order. A graph with every edge is marked so."""
    graph = game.graph
    size = int(np.count_nonzero(kept))
    if size < graph.size and graph.complete:
        graph = Graph(size)
    elif size < graph.size:
        inside = kept[graph.edges].all(axis=1)
        weights = None if graph.weights is None else graph.weights[inside]
        graph = Graph(size, (kept.cumsum() - 1)[graph.edges[inside]], weights)
    if graph.has_every_edge and not graph.complete and (game.weights is None or graph.weights is None):
        graph = Graph(size)
    return game if graph is game.graph else game.on(graph, kept)
