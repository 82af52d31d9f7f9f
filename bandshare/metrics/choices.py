"""The values that users gave their controls, such as power, over the second half of a run."""

from collections import Counter

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.block import Block
from bandshare_channel.network import Network

POWER, SILENT = "power_dbm", "silent"

Shares = dict[str, list[list[float]]]
"""For each control, its values in rising order, each with its share of the user-rounds."""


class Choices:
    """A control counts only for users who have more than one value of it. A silent user has no other control."""

    def __init__(self, network: Network) -> None:
        self._first = network.world.halfway
        self._allowed = network.controls
        choosing = {name: (each != each[:, :1]).any(axis=1) & network.counted for name, each in self._allowed.items()}
        self._choosers = {name: users for name, users in choosing.items() if users.any()}
        self._counts = {name: Counter[float]() for name in self._choosers}
        self._last: Actions | None = None

    def __contains__(self, control: str) -> bool:
        return control in self._choosers

    def add(self, block: Block) -> None:
        if not self._choosers:
            return
        actions = block.actions(self._allowed)
        self._last = actions[np.array([-1])]
        if block.end > self._first:
            self._count(self._counts, actions[max(0, self._first - block.first) :], 1)

    def shares(self, spared: int) -> Shares:
        """The last round counts again for the `spared` rounds of the second half."""
        counts = {name: each.copy() for name, each in self._counts.items()}
        if spared and self._last:
            self._count(counts, self._last, spared)
        return {
            name: [[value, each[value] / each.total()] for value in sorted(+each)]
            for name, each in counts.items()
            if each.total()
        }

    def _count(self, counts: dict[str, Counter[float]], actions: Actions, times: int) -> None:
        for name, users in self._choosers.items():
            counted = (actions.on_air if name == SILENT else actions.transmitting) & users
            for value in np.unique(self._allowed[name][users]).tolist():
                counts[name][value] += times * int(np.count_nonzero(counted & (actions.controls[name] == value)))


def mean_of(shares: Shares, control: str) -> float | None:
    return sum(value * share for value, share in shares[control]) if control in shares else None


class PooledShares:
    """The mean of several runs' shares."""

    def __init__(self) -> None:
        self._sums: dict[str, dict[float, float]] = {}

    def add(self, shares: Shares) -> None:
        for name, pairs in shares.items():
            sums = self._sums.setdefault(name, {})
            for value, share in pairs:
                sums[value] = sums.get(value, 0.0) + share

    def shares(self) -> Shares:
        return {
            name: [[value, round(sums[value] / sum(sums.values()), 10)] for value in sorted(sums)]
            for name, sums in self._sums.items()
        }
