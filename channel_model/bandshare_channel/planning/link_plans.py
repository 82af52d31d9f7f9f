"""Plans for radio links that change move by move, with their sums of disturbances kept up to date."""

from collections.abc import Callable, Mapping

import numpy as np

from bandshare_channel.arrays import Floats, Ints, items_of
from bandshare_channel.models.radio_model import RadioModel

Utility = Callable[[Floats], Floats]
"""What each payoff is worth to a search."""


class LinkPlans:
    """Several lie side by side, so a cell is a flat index into [plan, user]. At first everybody is silent.

    `options` has the channels and the powers of each user's moves.
    """

    def __init__(
        self,
        model: RadioModel,
        availability: Floats,
        options: Mapping[int, tuple[Ints, Floats]],
        count: int,
        utility: Utility = np.asarray,
    ) -> None:
        self.utility = utility
        self.model = model
        self.availability = availability
        shape = max(len(channels) for channels, _ in options.values()), model.users
        self.channels = np.zeros(shape, np.int64)
        """[move, user], like `powers` and `allowed`."""
        self.powers = np.zeros(shape)
        self.allowed = np.zeros(shape, np.bool_)
        for user, (channels, powers) in options.items():
            own = slice(len(channels)), user
            self.channels[own] = channels
            self.powers[own] = powers
            self.allowed[own] = True
        self.chosen, self.channel = np.zeros((2, count * model.users), np.int64)
        self.power, self.disturbance = np.zeros((2, count * model.users))
        pairs = model.other_pairs[1]
        self._caused = pairs[np.argsort(model.sources[pairs], kind="stable")]
        self._first_caused = model.sources[self._caused].searchsorted(np.arange(model.users + 1))

    def move(self, cells: Ints, choose: Callable[[Floats], Ints]) -> None:
        """`choose` takes [move, cell]: the welfare of a user and its victims, if that user alone made the move."""
        model = self.model
        channel = self.channel
        power = self.power
        users = cells % model.users
        channels = self.channels[:, users]
        powers = self.powers[:, users]

        hurt, suffered, sources = model.sources_of(cells, model.other_pairs)
        taken = model.disturbance(
            suffered, channels.take(hurt, 1), powers.take(hurt, 1), channel[sources], power[sources]
        )
        own_sums = _sums(hurt, taken, len(cells))
        welfare = self.utility(model.rough_throughput(self.availability, users, channels, powers, own_sums))

        hurting, items = items_of(self._first_caused, users)
        caused = self._caused[items]
        entries = np.arange(len(items))
        victims = model.victims[caused]
        theirs = (cells - users)[hurting] + victims
        given = model.disturbance(
            caused, channel[theirs], power[theirs], channels.take(hurting, 1), powers.take(hurting, 1)
        )
        added = given - given[self.chosen[cells][hurting], entries] * (power[cells] > 0)[hurting]
        their_sums = np.maximum(self.disturbance[theirs] + added, 0)
        left = self.utility(
            model.rough_throughput(self.availability, victims, channel[theirs], power[theirs], their_sums)
        )
        welfare += _sums(hurting, left * model.network.counted[victims], len(cells))

        self.chosen[cells] = moves = choose(np.where(self.allowed[:, users], welfare, -np.inf))
        channel[cells] = self.channels[moves, users]
        power[cells] = self.powers[moves, users]
        np.add.at(self.disturbance, theirs, added[moves[hurting], entries])
        if len(cells) * model.users > len(channel):  # some of their sources may have moved with them
            now = model.disturbance(
                suffered, channel[cells][hurt], power[cells][hurt], channel[sources], power[sources]
            )
        else:
            now = taken[moves[hurt], np.arange(len(hurt))]
        self.disturbance[cells] = np.bincount(hurt, now, len(cells))


def _sums(owners: Ints, values: Floats, count: int) -> Floats:
    """From [move, entry] to [move, owner]. The owners rise."""
    sums = np.zeros((len(values), count))
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    sums[:, owners[firsts]] = np.add.reduceat(values, firsts, axis=1)
    return sums
