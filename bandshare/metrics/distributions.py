"""How a figure is spread: over a run's users, and over a sweep's runs."""

from typing import Any

import numpy as np

from bandshare_channel.arrays import Floats

MOST_SAMPLES = 100_000
STARVED = 0.1
"""Of the mean user's throughput."""
FEWEST_RUNS_FOR_MODES = 20
LEAST_DISTANCE = 0.1
"""Between two modes, as a share of the greater."""


class Sample:
    """All the rows that were added, or a random `most` of them, which are the same every time."""

    def __init__(self, most: int = MOST_SAMPLES) -> None:
        self.rows: Floats = np.empty(0)
        self.seen = 0
        self._keys: Floats = np.empty(0)
        self._most = most
        self._rng = np.random.RandomState(0)

    def add(self, rows: Floats) -> None:
        self.rows = np.concatenate((self.rows, rows)) if self.seen else rows
        self._keys = np.append(self._keys, self._rng.rand(len(rows)))
        self.seen = self.seen + len(rows)
        if len(self.rows) > self._most:
            chosen = np.argpartition(self._keys, self._most)[: self._most]
            self.rows = self.rows[chosen]
            self._keys = self._keys[chosen]


def percentile(values: Floats, share: float) -> float | None:
    """As np.quantile, which takes far longer over few values."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values))) if len(values) else None


def starved_share(throughputs: Floats, demands: Floats | float = np.inf) -> float | None:
    """A user that asks for less than the mean is held against its own demand."""
    due = np.minimum(demands, throughputs.sum() / max(1, len(throughputs)))
    starved = (throughputs <= 0) | (throughputs < STARVED * due)
    return np.count_nonzero(starved) / len(starved) if len(starved) else None


def two_modes(values: Floats) -> dict[str, Any] | None:
    """The median, and the share and median of a lower and an upper group of runs, if the mean is typical of neither.

    That is so if it lies far from the median for the spread of the middle runs, or if hardly a run is near it.
    The groups are those with the least variance within (Otsu's method), and they must stand well apart.
    """
    runs = len(values)
    values = np.sort(values)
    if runs < FEWEST_RUNS_FOR_MODES or not values[0] < values[-1]:
        return None
    mean = values.mean()
    median = np.median(values)
    below = np.arange(1, runs)
    dragged = abs(mean - median) > max(1.5 * np.median(np.abs(values - median)), LEAST_DISTANCE / 2 * abs(mean))
    in_a_gap = np.mean(np.abs(values - mean) < values.std() / 2) < 0.05 and values.std() > LEAST_DISTANCE * abs(mean)
    cut = int(np.argmax(np.cumsum(values - mean)[:-1] ** 2 / (below * (runs - below)))) + 1
    low, high = float(np.median(values[:cut])), float(np.median(values[cut:]))
    larger = max(values[:cut], values[cut:], key=len)
    if not (dragged or in_a_gap) or high - low < max(LEAST_DISTANCE * max(abs(low), abs(high)), 4 * larger.std()):
        return None
    return {"median": float(median), "low": low, "high": high, "high_share": 1 - cut / runs}
