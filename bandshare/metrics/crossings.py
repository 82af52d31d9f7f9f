"""Where a paired lead that depends on a number is zero, and where its interval holds zero (Fieller's method)."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from bandshare.metrics.intervals import Estimate, Moments
from bandshare_channel.arrays import Floats, Ints

MEAN, LOW, HIGH = range(3)
"""The parts of an Estimate."""


class Tie(NamedTuple):
    """A stretch in which the lead's interval holds zero. An end is None if it reaches that end of the grid."""

    value: float | None
    """Where the mean lead is zero, if it is anywhere in the stretch."""
    low: float | None
    high: float | None
    below: int
    above: int
    """The sign of the sure lead on each side of the stretch, or 0 if there is none."""


class Lead:
    """One side's lead over the other, seed by seed, at any number within an ascending grid."""

    def __init__(self, grid: Floats, of_each_seed: Callable[[float], Floats], sure: Sequence[int] = ()) -> None:
        """`sure` is the sign at each point of the grid by a test that allows for all the other claims."""
        self.grid = grid
        self._of_each_seed = of_each_seed
        self._sure = sure
        self.on_grid = self.along(grid)

    @classmethod
    def interpolated(cls, grid: Floats, leads: Floats, sure: Sequence[int], logarithmic: bool = False) -> "Lead":
        """From [grid, seed]. Each seed gets its own line, so the interval allows for what the points have in common."""
        warp = np.log if logarithmic else np.positive

        def of_each_seed(number: float) -> Floats:
            place = float(np.interp(warp(number), warp(grid), np.arange(len(grid))))
            left = min(int(place), len(grid) - 2)
            return np.asarray((left + 1 - place) * leads[left] + (place - left) * leads[left + 1])

        return cls(grid, of_each_seed, sure)

    def at(self, number: float) -> Estimate:
        return Moments.of(self._of_each_seed(number)).of_mean()

    def along(self, numbers: Floats) -> Estimate:
        return Estimate(*np.array([self.at(number) for number in numbers]).T)

    def zero(self, part: int, index: int) -> float:
        """Where the MEAN, or the LOW or HIGH end, is zero between `grid[index]` and the point before."""
        from scipy.optimize import brentq

        left, right = self.grid[index - 1 : index + 1]
        root = brentq(lambda number: self.at(number)[part], left, right, xtol=(right - left) * 1e-14)
        return float(f"{root:.9g}")

    @property
    def signs(self) -> list[int]:
        """At each point, 1 if it is surely ahead, −1 if surely behind, and else 0.

        A lead must be sure at some point. It then lasts for as long as the interval leaves out zero.
        """
        signs = []
        for sign, stretch in groupby(range(len(self.grid)), self._signs_by_interval.item):
            points = list(stretch)
            is_sure = any(self._sure[point] == sign for point in points)
            signs += [sign if is_sure else 0] * len(points)
        return signs

    @property
    def _signs_by_interval(self) -> Ints:
        return (self.on_grid.low > 0).astype(np.int64) - (self.on_grid.high < 0)

    def ties(self) -> Iterator[Tie]:
        """In ascending order. Only a point of the grid can end one, since no other lead was measured.

        The ends are Fieller's, whether or not the leads beyond them are sure.
        """
        signs = self._signs_by_interval.tolist()
        sure = dict(enumerate(self.signs))
        apart = [(-1, 0), *((index, sign) for index, sign in enumerate(signs) if sign), (len(signs), 0)]
        for (left, below), (right, above) in pairwise(apart):
            if right - left > 1 or below * above < 0:
                zeros = self._zeros_of_mean(max(left, 0), min(right, len(signs) - 1)) if below or above else []
                sure_below = sure.get(left, 0)
                sure_above = sure.get(right, 0)
                # The mean may cross zero more than once. The value is the first that is met from the surer lead.
                from_below = (abs(sure_below), abs(below)) >= (abs(sure_above), abs(above))
                value = zeros[0 if from_below else -1] if zeros else None
                ends = self._end(below, left + 1), self._end(above, right)
                yield Tie(value, *ends, sure_below, sure_above)

    def _zeros_of_mean(self, first: int, last: int) -> list[float]:
        signs = np.sign(self.on_grid.mean)
        return [self.zero(MEAN, at) for at in range(first + 1, last + 1) if signs[at - 1] != signs[at]]

    def _end(self, sign: int, index: int) -> float | None:
        return self.zero(LOW if sign > 0 else HIGH, index) if sign else None


def is_geometric(grid: Floats) -> bool:
    """Whether the ratios of neighbouring points are more even than their differences, as in 1, 2, 5, 10."""
    if len(grid) < 3 or grid[0] <= 0:
        return False
    by_ratio, by_difference = (steps.std() / steps.mean() for steps in (np.diff(np.log(grid)), np.diff(grid)))
    return bool(by_ratio < by_difference / 2)
