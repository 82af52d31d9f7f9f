"""The optimum of a graph game in which local primaries make some neighbours count for less than others."""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.game.game import Game
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.search import can_try_all, climb, search_optimum
from bandshare_channel.planning.silence import has_negative_weights
from bandshare_channel.planning.welfare import Optimum, among, best_welfare, undisturbed_welfare


def local_optimum(game: Game, model: GraphGame, availability: Floats, on_air: Bools, effort: float) -> Optimum:
    """Solves the game in which every neighbour counts in full, and improves on that plan in the true one."""
    plain = among(model.on(model.graph, np.arange(model.users)), on_air)
    guess = best_welfare(plain, availability, effort)
    band = np.full(model.users, OFF_AIR)
    band[on_air] = guess.bands
    actions = Actions(band, None, model.network.usual_controls())
    bound = _bound(plain, availability, guess)
    if _reaches(welfare := float(model.expected(availability, actions).sum()), bound):
        return Optimum(welfare, True, welfare, band, actions.controls)
    if can_try_all(game, on_air, effort):
        return search_optimum(game, availability, on_air, effort)
    actions = climb(game, availability, actions, effort)
    welfare = float(model.expected(availability, actions).sum())
    exact = _reaches(welfare, bound)
    return Optimum(welfare, exact, welfare if exact else bound, actions.band, actions.controls)


def _reaches(welfare: float, bound: float) -> bool:
    return bound - welfare <= 1e-10 * welfare


def _bound(plain: GraphGame, availability: Floats, guess: Optimum) -> float:
    bound = undisturbed_welfare(plain, availability)
    if not isinstance(plain, Congestion):  # a blocked neighbour only takes a link away
        return bound if has_negative_weights(plain) or guess.bound is None else min(bound, guess.bound)
    if not plain.graph.complete:
        return bound
    from scipy.optimize import linear_sum_assignment  # slow to import

    # A band pays at most its common availability, and if two users share one, fewer bands are in use than users.
    with_sharing = np.sort(availability)[::-1][: plain.users - 1].sum()
    levels = plain.own_levels(availability) * plain.shares[1]
    apart = levels[linear_sum_assignment(levels, maximize=True)].sum()
    return float(min(bound, max(with_sharing, apart)))
