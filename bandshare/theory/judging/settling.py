"""When a run has settled.

The settling round is the first from which the run is steady for as long again as it took to get there. Finding it
needs no later round, so a longer run cannot move it. The rest of the run can only withdraw the verdict.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bandshare_channel.arrays import Floats, Ints, Numbers

SHORTEST_PROOF = 20
"""The fewest rounds for which a run must be steady."""
MOST_SWITCHING = 0.05
LEAST_NASH_SHARE = 0.8
MOST_DRIFT = 0.004
"""Of welfare, between the quarters of the proof."""
MOST_LATER_DRIFT = 0.01
WINDOW = 10
BLIP = 5
"""Welfare is the median of this many rounds, which takes out an exploration and the return from it."""


@dataclass
class Course:
    """The rounds of a run since its world last changed, among the users who have a neighbour."""

    nash: Numbers
    """A share, where each entry stands for several rounds."""
    welfare: Floats
    switching: Floats
    """The share of the users who changed band."""
    by_equilibrium: bool
    """On the complete graph the target is an equilibrium. Elsewhere it is a steady welfare."""
    period: int = 1
    """The entries in which every user decides at least once. The proof and a blip are so many times as long."""
    deciding: float = 1.0
    """The share of the users who decide in a mean round. Only they could switch."""

    def __post_init__(self) -> None:
        self.nash = self.nash * (self.welfare > 0)
        self.switching = self.switching / self.deciding
        self._proof = SHORTEST_PROOF * self.period
        self._level = self._levels()
        self._level_sums = np.zeros(len(self._level) + 1)
        self._switching_sums = np.zeros(len(self.switching) + 1)
        self._level.cumsum(out=self._level_sums[1:])
        self.switching.cumsum(out=self._switching_sums[1:])

    def steady_from(self) -> int | None:
        level = self._level
        first = np.arange(max(0, min(len(level) // 2 + 1, len(level) - self._proof + 1)))
        end = first + np.maximum(first, self._proof)
        steady = _means(self._switching_sums, first, end) <= MOST_SWITCHING
        if self.by_equilibrium:
            steady &= np.minimum(self.nash[first], _means(self._level_sums, first, end)) >= LEAST_NASH_SHARE
        else:
            cuts = first + (end - first) * np.arange(5)[:, None] // 4
            quarters = _means(self._level_sums, cuts[:-1], cuts[1:])
            lowest = quarters.min(axis=0)
            steady &= (lowest > 0) & (quarters.max(axis=0) - lowest <= MOST_DRIFT * lowest)
            steady &= np.abs(level[first] - lowest) <= MOST_LATER_DRIFT * lowest
        return int(steady.argmax()) if steady.any() else None

    def stays_steady(self, first: int) -> bool:
        """Over all the rounds from `first`, and over the last quarter of them."""
        level = self._level
        if first >= (end := len(level)):
            return True
        starts = np.array([first, max(first, end - max((end - first) // 4, self._proof))])
        later = _means(self._level_sums, starts, end)
        if self.by_equilibrium:
            holds = later >= (LEAST_NASH_SHARE, 0.5)
        else:
            reached = level[first : first + max(first, self._proof)].mean()
            holds = np.abs(later - reached) <= MOST_LATER_DRIFT * reached
        return bool((holds & (_means(self._switching_sums, starts, end) <= MOST_SWITCHING)).all())

    def _levels(self) -> Numbers:
        if self.by_equilibrium:
            return self.nash
        padded = np.concatenate((np.repeat(self.welfare[0], BLIP // 2 * self.period), self.welfare))
        if len(padded) < (span := (BLIP - 1) * self.period + 1):
            return padded[:0]
        return np.sort(sliding_window_view(padded, span)[:, :: self.period])[:, BLIP // 2]


def _means(sums: Floats, first: Ints, end: Ints | int) -> Floats:
    return np.asarray((sums[end] - sums[first]) / (end - first))


def settling_round(on_target: Numbers) -> int | None:
    """The first round from which the trailing mean over 10 rounds stays at 0.9 or more, or None if it ends below.

    `on_target` is each round's share of many runs on target. The answer depends on how many rounds there are, so
    state that too.
    """
    if len(on_target) < WINDOW:
        return None
    means = np.convolve(on_target, np.full(WINDOW, 1 / WINDOW), "valid")
    below = np.flatnonzero(means < 0.9 - 1e-9)
    first = int(below[-1]) + 1 if len(below) else 0
    return first + WINDOW - 1 if first < len(means) else None
