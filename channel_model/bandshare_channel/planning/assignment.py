"""The optimum where all users interfere with each other and each has its own availability."""

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.counts import best_counts, welfare_of_counts


def assign(game: GraphGame, availability: Floats) -> tuple[Ints, float]:
    """Good bands, and a bound on welfare. They meet it where sharing a band cannot pay, as under collisions."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    users = game.graph.size
    levels = game.own_levels(availability)
    counts = best_counts(game, availability, users)
    bound = welfare_of_counts(game, availability, counts)
    if not isinstance(game, Congestion) or (game.shares[2:] * np.arange(2, len(game.shares)) > game.shares[1]).any():
        return np.repeat(np.arange(game.bands), counts), bound
    # A band then pays no more than its best user would get alone.
    chosen, bands = linear_sum_assignment(levels, maximize=True)
    bound = min(bound, float(levels[chosen, bands].sum() * game.shares[1]))
    if users <= game.bands:
        return bands, bound
    # One band must take the surplus. A further user, who outbids all others, picks the one that is missed least.
    chosen, bands = linear_sum_assignment(np.vstack((levels, np.full(game.bands, 2.0 * game.bands))), maximize=True)
    band = np.full(users, bands[-1])
    band[chosen[:-1]] = bands[:-1]
    return band, bound if game.shares[2] else float(levels[chosen[:-1], bands[:-1]].sum() * game.shares[1])
