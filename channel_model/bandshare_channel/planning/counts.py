"""The complete graph, where only the number of users on each band matters."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame

LARGEST_CSMA_CROWD = 10_000
FULL_CROWD = 37
"""With this many contenders in the mean slot, a further one adds less to a band than rounding does."""

Worth = Callable[[Ints], Floats]
"""For each band, the worth of its n-th place. It is never negative, and never rises with n."""


def equilibrium_counts(game: GraphGame, availability: Floats) -> Iterator[tuple[int, ...]]:
    """Every pure equilibrium. Nobody gains by moving exactly when the users fill the places that pay the most."""
    users = game.graph.size
    levels = game.levels(availability)
    seated = np.zeros(game.bands, np.int64)
    if isinstance(game, Congestion) and game.mac == "csma" and levels.any():
        # In a crowd each further user scales S by one factor, until it underflows. So equal crowds can be set aside.
        seated[levels > 0] = max(0, users // int(np.count_nonzero(levels)) - LARGEST_CSMA_CROWD)
    rest = users - int(seated.sum())
    fewest, most = _best_places(lambda n: game.rounded(levels * game.reach(n - 1, users - 1)), rest, game.bands)
    return _counts_between(seated + fewest, seated + most, users)


def best_counts(game: GraphGame, availability: Floats, users: int) -> Ints:
    """The occupancy with the greatest welfare, for `users` who all hear each other."""
    levels = game.levels(availability)
    if isinstance(game, Congestion) and game.false_alarm:
        return _best_with_false_alarms(game, levels, users)
    if isinstance(game, Congestion):
        # A band's total n·S(n) is convex and never rises from n = 1, so the worst band takes the whole surplus.
        ranked = np.argsort(-levels, kind="stable")
        counts = np.zeros(game.bands, np.int64)
        counts[ranked[:users]] = 1
        counts[ranked[-1]] += max(0, users - game.bands)
        return counts
    # A band's total y·n·(N − n) is concave: its n-th user adds y·(N + 1 − 2n).
    if users * game.bands <= 1 << 14:
        added = levels[:, None] * (users + 1 - 2 * np.arange(1, users + 1))
        return np.bincount(np.argsort(-added.ravel(), kind="stable")[:users] // users, minlength=game.bands)
    fewest, most = _best_places(lambda n: users + levels * (users + 1 - 2 * n), users, game.bands)
    return np.array(next(_counts_between(fewest, most, users)))


def _best_with_false_alarms(game: Congestion, levels: Floats, users: int) -> Ints:
    """A further user may now fill slots that the others miss, so each band but the worst tries every small crowd."""
    if game.bands == 1:
        return np.array([users])
    ranked = np.argsort(-levels, kind="stable")
    crowd = min(users, math.ceil(FULL_CROWD / (1 - game.false_alarm)))
    totals = np.arange(users + 1) * game.shares[: users + 1]
    best = np.zeros(1)
    taken = []
    for level in levels[ranked[:-1]]:
        before = best
        best = np.full(min(len(best) + crowd, users + 1), -np.inf)
        taken.append(np.zeros(len(best), np.int16))
        for count in range(crowd + 1):
            tried = before[: len(best) - count] + level * totals[count]
            better = count + np.flatnonzero(tried > best[count : count + len(tried)])
            best[better] = tried[better - count]
            taken[-1][better] = count
    placed = int(np.argmax(best + levels[ranked[-1]] * totals[users - np.arange(len(best))]))
    counts = np.zeros(game.bands, np.int64)
    counts[ranked[-1]] = users - placed
    for band, choices in zip(ranked[-2::-1], reversed(taken), strict=True):
        counts[band] = choices[placed]
        placed -= int(choices[placed])
    return counts


def welfare_of_counts(game: GraphGame, availability: Floats, counts: Ints) -> float:
    return float((counts * game.levels(availability) * game.reach(counts - 1, counts.sum() - 1)).sum())


def _best_places(worth: Worth, users: int, bands: int) -> tuple[Ints, Ints]:
    """How many of the `users` best places each band has: without those tied for the last place, and with them."""

    def places_above(bits: int) -> Ints:
        threshold = np.int64(bits).view(np.float64)
        counts = np.zeros(bands, np.int64)
        for power in reversed(range(users.bit_length())):
            more = np.minimum(counts + (1 << power), users)
            counts = np.where(worth(more) > threshold, more, counts)
        return counts

    # Floats from 0 up are ordered as their bits are, so this finds the last place's worth exactly.
    ceiling = int(np.float64(worth(np.ones(bands, np.int64)).max()).view(np.int64))
    last = bisect_left(range(ceiling), True, key=lambda bits: bool(places_above(bits).sum() < users))
    return places_above(last), places_above(last - 1) if last else np.full(bands, users)


def _counts_between(fewest: Ints, most: Ints, users: int) -> Iterator[tuple[int, ...]]:
    """Every occupancy within the limits, in lexicographic order."""
    counts = fewest.copy()
    spare = users - int(fewest.sum())
    first_open = 0
    while True:
        room = (most - fewest)[first_open:][::-1]
        counts[first_open:] = fewest[first_open:] + np.clip(spare - (room.cumsum() - room), 0, room)[::-1]
        yield tuple(counts.tolist())
        extra = counts - fewest
        later = extra.sum() - extra.cumsum()
        can_grow = np.flatnonzero((counts < most) & (later > 0))
        if not len(can_grow):
            return
        band = int(can_grow[-1])
        counts[band] += 1
        spare = int(later[band]) - 1
        first_open = band + 1
