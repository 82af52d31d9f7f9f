"""A link's mean rate while it sends, if each link sends for a share of the round, independently of the others.

The model is asked about moments in which only some links send, so it needs no code for this. A few links give few
enough moments to ask about them all. For more, a sample stands in.
"""

from collections.abc import Hashable

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.caches import MOST_NUMBERS
from bandshare_channel.draws import stream
from bandshare_channel.game.game import Game
from bandshare_channel.models.slots.sampling import outcomes_of, power_of_two

MOST_LINKS_IN_FULL = 6
MOMENTS_OF_A_LINK = 8
"""A sample is large enough for the median link to send in so many of its moments, within the limits below."""
FEWEST_MOMENTS = 16
MOST_MOMENTS = 256


class Moments:
    """What the model expects in moments of one round. It keeps its answers for as long as the rounds are alike."""

    def __init__(self) -> None:
        self._key: Hashable = None
        self._answers: dict[bytes, Floats] = {}

    def enter(self, game: Game, free_shares: Floats, actions: Actions, left: Floats | None) -> None:
        key = game, free_shares.tobytes(), actions.key(), None if left is None else left.tobytes()
        if key != self._key or len(self._answers) * len(actions.band) > MOST_NUMBERS:
            self._answers = {}
        self._key = key
        self._round = game, free_shares, actions, left

    def rates(self, idle: Bools) -> Floats:
        """[moment, user], as `idle` is."""
        keys = [moment.tobytes() for moment in idle]
        new = {key: index for index, key in enumerate(keys) if key not in self._answers}
        if new:
            self._answers.update(zip(new, self._ask(idle[list(new.values())]), strict=True))
        return np.array([self._answers[key] for key in keys])

    def _ask(self, idle: Bools) -> Floats:
        game, free_shares, actions, left = self._round

        def for_each(values: Floats) -> Floats:
            return np.tile(values, (len(idle), 1))

        controls = {name: for_each(values) for name, values in actions.controls.items()}
        in_moments = Actions(actions.band, actions.second_band, controls).without_idle(idle)
        return game.expected_in_rounds(for_each(free_shares), in_moments, None if left is None else for_each(left))


class PartialLoad:
    def __init__(self, seed: int) -> None:
        self._rng = stream(seed, "moments")
        self._moments = Moments()
        self._draws: Floats | None = None
        """[moment, user]. A round keeps one sample, so that a greater share only adds moments."""

    def enter(self, game: Game, free_shares: Floats, actions: Actions, left: Floats | None) -> None:
        """Begins a round."""
        self._moments.enter(game, free_shares, actions, left)
        self._draws = None

    def rates(self, shares: Floats) -> Floats:
        """Of each user, while it sends. It is 0 for one with no share."""
        sends, weights = self._sending(shares)
        weights = weights[:, None] * sends
        time = weights.sum(axis=0)
        bits = (weights * self._moments.rates(~sends)).sum(axis=0)
        return np.asarray(np.divide(bits, time, out=np.zeros(len(time)), where=time > 0))

    def _sending(self, shares: Floats) -> tuple[Bools, Floats]:
        """Who sends in each moment, [moment, user], and each moment's weight."""
        partial = shares[(shares > 0) & (shares < 1)]
        if len(partial) <= MOST_LINKS_IN_FULL:
            ways, weights = outcomes_of(shares[None], 2**MOST_LINKS_IN_FULL)
            return ways[0].T, weights[0]
        if self._draws is None:
            count = power_of_two(MOMENTS_OF_A_LINK / float(np.median(partial)), FEWEST_MOMENTS, MOST_MOMENTS)
            self._draws = self._evenly_spread(count, len(shares))
        count = len(self._draws)
        at_least_once = np.where(shares > 0, np.maximum(shares, 1 / count), 0)
        return self._draws < at_least_once, np.ones(count)

    def _evenly_spread(self, count: int, users: int) -> Floats:
        """Each user has one number in each of `count` equal parts of the range from 0 to 1, in a random order."""
        parts = self._rng.random_sample((count, users)).argsort(axis=0)
        return np.asarray((parts + self._rng.random_sample(users)) / count)
