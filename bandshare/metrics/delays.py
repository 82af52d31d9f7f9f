"""What became of a run's packets. The seed gives their arrivals again, and the rounds have each link's rate
and any access delay.

Every packet that arrived has a delay, or an overloaded rule would look quick. One that was dropped counts as waiting
until its deadline. Without one, it waits until its user leaves or the run is planned to end. One that is still in a
queue counts with its wait so far.
"""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from bandshare.metrics.precision import tidy
from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.medium.traffic.senders import queues_of
from bandshare_channel.models.common_outcomes import ACCESS_DELAY
from bandshare_channel.network import Network
from bandshare_channel.world.arrivals import Packets, arrivals_of
from bandshare_protocol.wire.measurements import SERVICE_RATE

DELAY_CDF = "delay_cdf"
"""The key of a run's summary, and of a sweep's setting, that has the distribution of the delays."""
PERCENTILES = {"delay_ms_p50": 0.5, "delay_ms_p95": 0.95, "delay_ms_p99": 0.99}
SHORTEST_MS = 2.0**-20
OCTAVES = 80
BINS_IN_AN_OCTAVE = 256
BINS_IN_A_STEP = 32
"""Of the CDF that is saved."""
DELAYS_AT_ONCE = 1 << 16

Steps = list[list[int]]
"""For each step of the CDF that has packets: its index, and their number."""


class DelayHistogram:
    """Its bins are at most 0.4% wide, and each knows the mean of what fell into it."""

    def __init__(self) -> None:
        self.counts: Ints = np.zeros(OCTAVES * BINS_IN_AN_OCTAVE, np.int64)
        self.sums: Floats = np.zeros(len(self.counts))

    def with_more(self, delays: Floats) -> "DelayHistogram":
        fractions, exponents = np.frexp(np.maximum(delays / SHORTEST_MS, 1))
        bins = (exponents - 1) * BINS_IN_AN_OCTAVE + ((2 * fractions - 1) * BINS_IN_AN_OCTAVE).astype(np.int64)
        bins = np.minimum(bins, len(self.counts) - 1)
        both = DelayHistogram()
        both.counts = self.counts + np.bincount(bins, minlength=len(self.counts))
        both.sums = self.sums + np.bincount(bins, delays, len(self.counts))
        return both

    @cached_property
    def count(self) -> int:
        return int(self.counts.sum())

    def percentile(self, share: float) -> float:
        place = self.counts.cumsum().searchsorted(share * self.count)
        return float(self.sums[place] / self.counts[place])

    def steps(self) -> Steps:
        counts = self.counts.reshape(-1, BINS_IN_A_STEP).sum(axis=1)
        return [[step, int(counts[step])] for step in np.flatnonzero(counts).tolist()]


class PooledDelays:
    """The packets of one run, or of many."""

    def __init__(self) -> None:
        self._counts = Counter[int]()

    def add(self, steps: Steps) -> None:
        for step, count in steps:
            self._counts[step] += count

    def cdf(self) -> dict[str, list[float]]:
        """Rising delays, and the exact share of the packets that took less than each. Empty without packets."""
        if not self._counts:
            return {}
        edges = sorted({edge for step in self._counts for edge in (step, step + 1)})
        below = np.cumsum([0, *(self._counts[edge] for edge in edges[:-1])]) / self._counts.total()
        return {"ms": [tidy(_start_of(edge)) for edge in edges], "share": [*map(tidy, below)]}


def _start_of(step: int) -> float:
    octave, bin_ = divmod(step * BINS_IN_A_STEP, BINS_IN_AN_OCTAVE)
    return float(SHORTEST_MS * 2**octave * (1 + bin_ / BINS_IN_AN_OCTAVE))


class Delays:
    """Takes a run's blocks in order. Only the packets of counted users count."""

    def __init__(self, network: Network) -> None:
        assert network.traffic is not None
        self._flows = network.traffic
        self._counted = network.counted
        self._arrivals = arrivals_of(network)
        self._queues = queues_of(network)
        self._histogram = DelayHistogram()
        self._unbinned: list[Floats] = []
        self._unbinned_count = 0
        self._delivered = 0
        self._delivered_ms = 0.0
        self._dropped = 0

    def add(self, block: Block) -> None:
        queues = self._queues
        for index, (band, rates) in enumerate(zip(block.band, block.columns[SERVICE_RATE], strict=True)):
            if ACCESS_DELAY in block.columns:
                queues.set_access_delay(block.columns[ACCESS_DELAY][index])
            queues.admit(self._arrivals.advance(), band != OFF_AIR)
            delivered, delays, dropped = queues.finish(queues.service(rates))
            delays = delays[self._counted[delivered.users]]
            self._delivered += len(delays)
            self._delivered_ms += float(delays.sum())
            self._note(delays)
            if len(dropped.users):
                waits = self._waits(dropped, np.inf)
                self._dropped += len(waits)
                self._note(waits)
        vars(self).pop("_so_far", None)

    def figure(self, name: str) -> float | None:
        """A metric, over the rounds so far. None while there is no packet to take it from."""
        histogram = self._so_far
        if not histogram.count:
            return None
        if name in PERCENTILES:
            return histogram.percentile(PERCENTILES[name])
        figures: dict[str, Any] = {
            "delay_ms": float(histogram.sums.sum()) / histogram.count,
            "delivered_delay_ms": self._delivered_ms / self._delivered if self._delivered else None,
            "delivered_share": self._delivered / histogram.count,
            "dropped_share": self._dropped / histogram.count,
        }
        return figures[name]  # type: ignore[no-any-return]

    def steps(self) -> Steps:
        return self._so_far.steps()

    def cdf(self) -> dict[str, list[float]]:
        pooled = PooledDelays()
        pooled.add(self.steps())
        return pooled.cdf()

    @cached_property
    def _so_far(self) -> DelayHistogram:
        waiting = self._waits(self._queues.waiting(), self._queues.start_ms)
        return self._histogram.with_more(np.concatenate([*self._unbinned, waiting]))

    def _waits(self, packets: Packets, now_ms: float) -> Floats:
        """Of the counted ones among these packets, which were not delivered."""
        users, times = packets.where(self._counted[packets.users])
        deadlines = self._flows["deadline_ms"][users]
        last_chance = np.where(np.isfinite(deadlines), deadlines, self._flows["until_ms"][users] - times)
        return np.asarray(np.minimum(last_chance, now_ms - times))

    def _note(self, delays: Floats) -> None:
        if len(delays):
            self._unbinned.append(delays)
            self._unbinned_count += max(len(delays), 16)  # a short array takes about that much room
        if self._unbinned_count >= DELAYS_AT_ONCE:
            self._histogram = self._histogram.with_more(np.concatenate(self._unbinned))
            self._unbinned = []
            self._unbinned_count = 0
