"""A fair objective's best bands in a graph game, where they can be proven. Each function gives None where not."""

import math
from collections.abc import Iterator

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.elimination import Factor, maximize, min_fill_order
from bandshare_channel.planning.objectives import Objective
from bandshare_channel.planning.welfare import CELLS_FOR_A_LINK, CELLS_FOR_A_USER, CELLS_TO_FILL, LARGEST_TABLE

FORBIDDEN = -1e6
"""Stands for the logarithm of a payoff that is too low. No sum of true ones makes up for it."""
SHARE_OF_THE_WORK = 0.25
"""Of what the sum's elimination may do. Here every table is kept, and there may be two passes."""


def in_one_cell(objective: Objective, game: GraphGame, availability: Floats) -> Ints | None:
    """Users who are alike, and all hear each other, fill the best places, if no band's places get better."""
    users = game.users
    payoffs = game.levels(availability)[:, None] * game.reach(np.arange(users), users - 1)
    worth = objective.worth_of_places(payoffs)
    if (worth[:, 1:] > worth[:, :-1] + 1e-9).any():
        return None
    return np.sort(np.argsort(-worth.ravel(), kind="stable")[:users] // users)


def by_elimination(
    objective: Objective, game: GraphGame, availability: Floats, fixed: Ints, judged: Bools, effort: float
) -> Ints | None:
    """`fixed` has the band of each user who cannot move, and OFF_AIR for the others.

    The greatest sum of logarithms is sought among the plans that keep the highest floor, if the objective has one.
    """
    cells_left = CELLS_TO_FILL * SHARE_OF_THE_WORK * effort
    cells_left -= game.users * CELLS_FOR_A_USER + 2 * game.graph.edge_count * CELLS_FOR_A_LINK
    if cells_left < 0 or game.bands < 2:
        return None
    largest_table = LARGEST_TABLE * SHARE_OF_THE_WORK * effort
    payoffs = _PayoffTables(game, availability, fixed, judged)
    if max(map(len, payoffs.scopes.values())) > math.log2(largest_table):
        return None
    order, cells = min_fill_order(payoffs.scopes.values(), payoffs.choices, largest_table)
    if cells > cells_left:
        return None

    tables = list(payoffs.tables())
    floor = 0.0
    if objective.raises_floor:
        free = [([variable], np.full(count, np.inf)) for variable, count in enumerate(payoffs.choices)]
        ranks = maximize(tables + free, payoffs.choices, order, np.minimum)
        floor = min(table[tuple(ranks[variable] for variable in scope)] for scope, table in tables)
    logarithms = [(scope, _logarithms(table, floor)) for scope, table in tables]
    free = [([variable], np.zeros(count)) for variable, count in enumerate(payoffs.choices)]
    return payoffs.bands(maximize(logarithms + free, payoffs.choices, order))


def _logarithms(payoffs: Floats, floor: float) -> Floats:
    """A payoff under the floor is forbidden. One of nothing is the next worst."""
    logarithms = np.where(payoffs > 0, np.log(np.maximum(payoffs, 1e-300)), FORBIDDEN / 1000)
    return np.where(payoffs >= floor, logarithms, FORBIDDEN) if floor else logarithms


class _PayoffTables:
    """A variable for each user who may move. Its values are that user's best bands, in falling order."""

    def __init__(self, game: GraphGame, availability: Floats, fixed: Ints, judged: Bools) -> None:
        self.game = game
        self.fixed = fixed
        self.levels = game.own_levels(availability)
        self.ranked = np.argsort(-self.levels, kind="stable")
        self.movers = np.flatnonzero(fixed == OFF_AIR)
        self.variable = {user: variable for variable, user in enumerate(self.movers.tolist())}
        # One of the d + 1 best bands is free of d neighbours, and moving up to it harms nobody.
        useful = game.graph.degrees[self.movers] + 1
        if game.weights is not None and game.weights.min(initial=0) < 0:
            useful = np.full(len(self.movers), game.bands)
        self.choices: list[int] = np.clip(useful, 2, game.bands).tolist()
        self.scopes = {
            user: [self.variable[each] for each in (user, *self._neighbours(user)) if each in self.variable]
            for user in np.flatnonzero(judged).tolist()
        }

    def tables(self) -> Iterator[Factor]:
        """What each judged user gets, for its own band and each of its neighbours'."""
        for user, scope in self.scopes.items():
            ranks = np.indices([self.choices[variable] for variable in scope], sparse=True)
            bands = {
                int(self.movers[variable]): self.ranked[self.movers[variable]][rank]
                for variable, rank in zip(scope, ranks, strict=True)
            }
            neighbours = self._neighbours(user)
            rivals = np.zeros((), np.int64)
            for other, weight in neighbours.items():
                rivals = rivals + weight * (bands[user] == bands.get(other, self.fixed[other]))
            reach = self.game.reach(rivals, sum(neighbours.values()))
            yield scope, self.game.rounded(self.levels[user][bands[user]] * reach)

    def bands(self, ranks: list[int]) -> Ints:
        band = self.fixed.copy()
        band[self.movers] = self.ranked[self.movers, ranks]
        return band

    def _neighbours(self, user: int) -> dict[int, int]:
        """Each with the weight of its link."""
        graph = self.game.graph
        own = slice(*graph.first_link[user : user + 2])
        _, neighbours, weights = graph.links
        if self.game.weights is None or weights is None:
            return dict.fromkeys(neighbours[own].tolist(), 1)
        return dict(zip(neighbours[own].tolist(), weights[own].tolist(), strict=True))
