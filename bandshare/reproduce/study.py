"""What a study is made of: 95% intervals, the checks and claims that they decide, and the series of its figures."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandshare.display import style
from bandshare.display.charts import Picture, Series
from bandshare.metrics.intervals import Moments
from bandshare.reproduce.trials import Trial
from bandshare_channel.arrays import Floats


class Interval(NamedTuple):
    value: float
    low: float
    high: float
    """Both ends are NaN if the samples are too few to tell."""


def exact(value: float) -> Interval:
    return Interval(float(value), float(value), float(value))


def mean_of(samples: ArrayLike, lowest: float = -np.inf, highest: float = np.inf) -> Interval:
    return Interval(*map(float, Moments.of(np.asarray(samples, np.float64)).of_mean(lowest, highest)))


def share_of(hits: ArrayLike) -> Interval:
    return Interval(*map(float, Moments.of(np.asarray(hits, np.float64)).of_share()))


def jackknife(statistic: Callable[[Floats], float], samples: Floats) -> Interval:
    """For a smooth function of the means of `samples`, [run, figure]. Figures of one run may be correlated."""
    runs = len(samples)
    total = samples.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(total / runs))
        left_out = np.array([statistic((total - run) / (runs - 1)) for run in samples])
    if not np.isfinite(left_out).all():
        return Interval(value, np.nan, np.nan)
    spread = mean_of(left_out * (runs - 1))
    return Interval(value, value - (spread.value - spread.low), value + (spread.high - spread.value))


class Verdict(StrEnum):
    HOLDS = "holds"
    CONDITIONAL = "holds with conditions"
    FAILS = "fails"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Check:
    label: str
    measured: Interval
    _: KW_ONLY
    least: float = -inf
    most: float = inf
    strict: bool = False
    """The limits themselves are not enough, so that a tie does not count as a win."""

    @property
    def met(self) -> bool | None:
        """True if the whole interval is within the limits, False if none of it is, and otherwise None."""
        _, low, high = self.measured
        if self.strict:
            inside = self.least < low and high < self.most
            outside = high <= self.least or low >= self.most
        else:
            inside = self.least <= low and high <= self.most
            outside = high < self.least or low > self.most
        if inside or outside:
            return inside
        return None


def positive(label: str, measured: Interval) -> Check:
    return Check(label, measured, least=0, strict=True)


def near_zero(label: str, measured: Interval, margin: float) -> Check:
    """Two things count as equal only if their difference is shown to be small, and not for want of runs."""
    return Check(label, measured, least=-margin, most=margin)


@dataclass(frozen=True)
class Claim:
    name: str
    source: str
    text: str
    core: Sequence[Check]
    """The claim on its most favourable fair reading."""
    _: KW_ONLY
    wider: Sequence[Check] = ()
    """Other cases that its words cover."""
    controls: Sequence[Check] = ()
    """Cases whose answer is known. If one is missed, the experiment proves nothing."""

    @property
    def verdict(self) -> Verdict:
        core = _all_met(self.core)
        wider = _all_met(self.wider)
        if not _all_met(self.controls) or core is None:
            return Verdict.UNDECIDED
        if not core:
            return Verdict.FAILS
        return {True: Verdict.HOLDS, False: Verdict.CONDITIONAL, None: Verdict.UNDECIDED}[wider]

    @property
    def checks(self) -> list[tuple[str, Check]]:
        roles = {"core": self.core, "wider": self.wider, "control": self.controls}
        return [(role, check) for role, checks in roles.items() for check in checks]


def _all_met(checks: Sequence[Check]) -> bool | None:
    answers = {check.met for check in checks}
    if False in answers:
        return False
    if None in answers:
        return None
    return True


@dataclass
class Study:
    title: str
    method: str
    figures: list[Picture]
    claims: list[Claim]
    rerun: Trial | None
    """The trial whose first seed is played again over the broker. None if the study plays nothing."""
    whole_rerun: bool = False
    """Its rule depends on the horizon, so that a shorter run would be another one."""


def curve(label: str, samples: Floats, index: int, shares: bool = False, first: int = 0) -> Series:
    """The mean of [run, round], with its interval. With `shares`, each sample is 0 or 1."""
    moments = Moments.of(samples[:, first:])
    mean, low, high = moments.of_share() if shares else moments.of_mean()
    return Series(label, first + np.arange(len(mean)), mean, low=low, high=high, colour=style.colour(index), dash=index)


def points(label: str, x: ArrayLike, intervals: Sequence[Interval], index: int, joined: bool = True) -> Series:
    y, low, high = np.transpose(intervals)
    look: dict[str, Any] = {"colour": style.colour(index), "shape": index, "dash": index}
    return Series(label, x, y, low=low, high=high, mark="line-points" if joined else "points", **look)


def guide(label: str, x: ArrayLike, y: ArrayLike) -> Series:
    return Series(label, x, y, colour=style.MUTED, reference=True)
