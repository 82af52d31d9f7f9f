"""The rounds of a free-running run in which a user was not heard. Nothing is known of them, so no mean counts them."""

from typing import Any

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.block import Block
from bandshare_channel.network import Network

MOST_GAPS_LISTED = 1000


class Gaps:
    def __init__(self, network: Network) -> None:
        users = network.graph.size
        self.network = network
        self.count = 0
        self.listed: list[list[int]] = []
        """The first gaps: a user, the gap's first round, and the round after it."""
        self._open: dict[int, list[int]] = {}
        self._last_band = np.full(users, OFF_AIR)
        self._switches = np.zeros(users, np.int64)
        self._earned = np.zeros((2, users))
        self._heard = np.zeros((2, users))
        """[in all or in the second half, user], like `_earned`."""

    def add(self, block: Block) -> None:
        for half, first in enumerate((0, max(0, self.network.world.halfway - block.first))):
            self._earned[half] += block.throughput[first:].sum(axis=0)
            self._heard[half] += (block.band[first:] != OFF_AIR).sum(axis=0)
        for user in range(block.band.shape[1]):
            self._follow_bands(user, block)
            self._follow_gaps(user, block)

    def figures(self) -> dict[str, Any]:
        """They take the place of the metrics of these names."""
        counted = self.network.counted & (self._last_band != OFF_AIR)
        whole, late = (_sum_of_means(self._earned[half, counted], self._heard[half, counted]) for half in (0, 1))
        return {
            "occupancy": np.bincount(self._last_band[counted], minlength=self.network.world.bands),
            "switches_per_user": self._switches[counted].sum() / max(counted.sum(), 1),
            **dict.fromkeys(("throughput", "net_throughput"), whole or 0.0),
            **{f"second_half_{name}": late for name in ("throughput", "net_throughput", "welfare")},
        }

    def _follow_bands(self, user: int, block: Block) -> None:
        """A user who comes back on another band has switched at least once."""
        bands = np.append(self._last_band[user], block.band[:, user])
        if len(bands := bands[bands != OFF_AIR]):
            self._switches[user] += np.count_nonzero(np.diff(bands))
            self._last_band[user] = bands[-1]

    def _follow_gaps(self, user: int, block: Block) -> None:
        unheard = block.unheard[:, user]
        edges = block.first + np.flatnonzero(np.diff(unheard, prepend=False, append=False))
        running_on = self._open.pop(user, None)
        for first, end in edges.reshape(-1, 2).tolist():
            if running_on and first == block.first:
                gap = running_on
                gap[2] = end
            else:
                gap = [user, first, end]
                self.count += 1
                if self.count <= MOST_GAPS_LISTED:
                    self.listed.append(gap)
            if end == block.end:
                self._open[user] = gap


def _sum_of_means(earned: Floats, rounds: Floats) -> float | None:
    heard = rounds > 0
    return float((earned[heard] / rounds[heard]).sum()) if heard.any() else None
