"""How a verdict follows from measurements."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from math import inf

from bandshare.reproduce.intervals import Interval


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
            inside, outside = self.least < low and high < self.most, high <= self.least or low >= self.most
        else:
            inside, outside = self.least <= low and high <= self.most, high < self.least or low > self.most
        return inside if inside or outside else None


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
        core, wider = _all_met(self.core), _all_met(self.wider)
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
    return False if False in answers else None if None in answers else True
