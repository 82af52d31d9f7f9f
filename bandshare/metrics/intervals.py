"""Running means, and their 95% confidence intervals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Numbers

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2


class Estimate(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Moments:
    """The count, mean and summed squared deviations of samples, for every cell of an array at once."""

    count: Numbers | int = 0
    mean: Floats | float = 0.0
    squares: Floats | float = 0.0

    @classmethod
    def of(cls, samples: Floats) -> "Moments":
        """Over the first axis. NaN is a missing sample."""
        present = ~np.isnan(samples)
        count = present.sum(axis=0)
        first = np.nan_to_num(np.take_along_axis(samples, present.argmax(axis=0)[None], axis=0)[0])
        mean = first + np.nansum(samples - first, axis=0) / np.maximum(count, 1)  # exact for equal samples
        return cls(count, mean, np.nansum((samples - mean) ** 2, axis=0))

    @classmethod
    def of_each(cls, samples: Iterator[Floats]) -> "Moments":
        """Of one whole sample after another. Sums of steps from the first lose no digits to a large mean."""
        first = next(samples)
        count = 1
        sums, squares, step = np.zeros((3, *first.shape))
        for sample in samples:
            count += 1
            sums += np.subtract(sample, first, out=step)
            squares += np.square(step, out=step)
        return cls(count, first + sums / count, np.maximum(0, squares - sums**2 / count))

    def __add__(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's update, which loses no digits to a large mean."""
        count = self.count + other.count
        step = other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        return Moments(count, self.mean + step * share, self.squares + other.squares + step**2 * (self.count * share))

    def __getitem__(self, index: int | slice) -> "Moments":
        return Moments(*(part[index] for part in np.broadcast_arrays(self.count, self.mean, self.squares)))

    def replaced(self, old: Floats, new: Floats) -> "Moments":
        """With one sample changed."""
        mean = self.mean + (new - old) / self.count
        return Moments(self.count, mean, np.maximum(0, self.squares + (new - old) * (new - mean + old - self.mean)))

    def of_mean(self, lowest: float = -np.inf, highest: float = np.inf, comparisons: int = 1) -> Estimate:
        """Student's interval, cut to the values that the figure can take. It is NaN with fewer than two samples.

        With several `comparisons` it is wider, so that all their intervals hold at once (Bonferroni).
        """
        from scipy.special import stdtrit

        count = np.where(np.asarray(self.count) > 1, self.count, np.nan)
        counts, places = np.unique(count, return_inverse=True)
        half = stdtrit(counts - 1, 1 - _TAIL / comparisons)[places] * np.sqrt(self.squares / (count * (count - 1)))
        mean = np.where(self.count, self.mean, np.nan)
        return Estimate(mean, np.clip(mean - half, lowest, highest), np.clip(mean + half, lowest, highest))

    def of_share(self) -> Estimate:
        """Clopper and Pearson's interval, for samples of 0 and 1. It covers at least 95% at any count and share."""
        from scipy.special import betaincinv

        count = int(np.max(self.count))
        hits, places = np.unique(np.rint(np.multiply(self.mean, count)), return_inverse=True)
        low = np.where(hits > 0, betaincinv(hits, count - hits + 1, _TAIL), 0.0)
        high = np.where(hits < count, betaincinv(hits + 1, count - hits, 1 - _TAIL), 1.0)
        unknown = np.isnan(hits) | (count == 0)
        return Estimate(*(np.where(unknown, np.nan, part)[places] for part in (hits / (count or 1), low, high)))


def samples(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Floats:
    """[row, name], with NaN for null."""
    return np.array([[row.get(name) for name in names] for row in rows], np.float64)


def as_json(estimate: Estimate, moments: Moments, runs: int) -> dict[str, Any]:
    """One figure's mean and interval, and how many of the `runs` have it. Unless all do, it has no mean."""
    partial = moments.count < runs
    ends = {name: None if partial or np.isnan(value) else float(value) for name, value in estimate._asdict().items()}
    return ends | {"runs": int(moments.count)}
