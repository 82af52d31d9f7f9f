"""The sum of many signals that come and go, as a few levels with their chances."""

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.wifi.contention import Contention

RANKS = 4
"""So many of a listener's signals are followed one by one. More change nothing against ns-3."""


class Loudest:
    """A listener's state is the loudest signal that is on the air. The weaker ones add their means to its level.

    Senders who take turns are never on the air together, which matters: two of them may leave no quiet moment.
    """

    def __init__(self, size: int, listener: Ints, sender: Ints, power: Floats, contention: Contention) -> None:
        """A signal is a place in the three arrays. The listeners rise."""
        order = np.lexsort((-power, listener))
        rank = np.arange(len(order)) - listener.searchsorted(listener)
        is_ranked = rank < RANKS
        self.ranked: Ints = order[is_ranked]
        """The signals that are followed one by one."""
        self._cells = rank[is_ranked] * size + listener[is_ranked]
        self._shape = min(rank.max(initial=-1) + 1, RANKS) + 1, size
        self.power = self._by_rank(power[self.ranked])
        """[state, listener]: the loudest signal's. In the last state, none of those is on the air."""

        self._rest = order[~is_ranked]
        self._listener_of_rest = listener[~is_ranked]
        self._power_of_rest = power[self._rest]

        senders = sender[self.ranked]
        rank = rank[is_ranked]
        weaker, steps = np.nonzero(rank[:, None] >= np.arange(1, RANKS))
        louder = weaker - 1 - steps
        take_turns = contention.hear_each_other(senders[louder], senders[weaker])
        self._louder = self._cells[louder[take_turns]]
        self._weaker = self._cells[weaker[take_turns]]

    def states(self, on_air: Floats) -> tuple[Floats, Floats]:
        """The chance and the level of each [state, listener], from each signal's chance to be on the air."""
        on = self._by_rank(on_air[self.ranked])
        taken = np.bincount(self._weaker, on.take(self._louder), on.size).reshape(on.shape)
        if_no_louder = np.minimum(on / np.maximum(1 - taken, 1e-9), 1)
        if_no_louder[-1] = 1
        chance = if_no_louder.copy()
        chance[1:] *= np.cumprod(1 - if_no_louder[:-1], axis=0)

        means = on * self.power
        means[-1] = np.bincount(self._listener_of_rest, on_air[self._rest] * self._power_of_rest, on.shape[1])
        weaker = means[::-1].cumsum(axis=0)[::-1]
        weaker[:-1] = weaker[1:]
        absent = np.bincount(self._louder, means.take(self._weaker), on.size).reshape(on.shape)
        return chance, self.power + np.maximum(weaker - absent, 0)

    def _by_rank(self, values: Floats) -> Floats:
        table = np.zeros(self._shape)
        table.flat[self._cells] = values
        return table
