"""The values that tuning may give each of a rule's parameters, from its mark or else its type, bounds and default."""

import math
from dataclasses import dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from bandshare_agents.tuning import Tuned

REACH = 10
"""A number without a mark is tried from a tenth to ten times its default."""
WIDEST_BOUNDS = 1000
"""Bounds that are further apart only guard against nonsense, and say nothing of what is worth trying."""
SMALL_SHARE = 0.1
"""A share whose default is at most this, like a rate of exploring, is tried on a logarithmic scale."""
DIGITS = 3


@dataclass(frozen=True)
class Options:
    values: tuple[Any, ...]

    def at(self, place: float) -> Any:
        """The value at a place from 0 to 1."""
        return self.values[min(int(place * len(self.values)), len(self.values) - 1)]

    def place_of(self, value: Any) -> float:
        return (self.values.index(value) + 0.5) / len(self.values) if value in self.values else 0.5


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    log: bool
    whole: bool

    def at(self, place: float) -> float:
        """Rounded to what a person would write, but finely enough for a narrow range."""
        low, high = self._ends
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        if self.whole:
            return min(max(round(value), math.ceil(self.low)), math.floor(self.high))
        digits = DIGITS + int(math.log10(max(1, abs(value) / (high - low))))
        return min(max(float(f"{value:.{digits}g}"), low), high)

    def place_of(self, value: Any) -> float:
        low, high = self._ends
        if not isinstance(value, int | float):
            return 0.5
        value = min(max(value, low), high)
        return math.log(value / low) / math.log(high / low) if self.log else (value - low) / (high - low)

    @property
    def _ends(self) -> tuple[float, float]:
        """The first and last whole numbers get as wide a stretch as the others."""
        if self.whole:
            return math.ceil(self.low) - 0.5, math.floor(self.high) + 0.5
        return float(self.low), float(self.high)


Range = Options | Interval


def range_of(field: FieldInfo) -> Range | None:
    """None for a field that is not tuned."""
    kind, notes = _unwrapped(field.annotation)
    notes += field.metadata
    for mark in reversed(notes):
        if isinstance(mark, Tuned):
            return _as_marked(mark, kind)
    if kind is bool:
        return Options((False, True))
    if get_origin(kind) is Literal:
        return Options(tuple(value for value in get_args(kind) if value is not None))
    if isinstance(kind, type) and issubclass(kind, Enum):
        return Options(tuple(member.value for member in kind))
    if kind in (int, float):
        return _around(field.default, *_bounds(notes, kind is int), whole=kind is int)
    return None


def _as_marked(mark: Tuned, kind: Any) -> Range | None:
    if mark.low is not None and mark.high is not None:
        return Interval(mark.low, mark.high, mark.log, whole=kind is int)
    return Options(tuple(mark.among)) if mark.among else None


def _unwrapped(annotation: Any) -> tuple[Any, list[Any]]:
    """The type without `| None` and Annotated, and the notes that those held."""
    if get_origin(annotation) is Annotated:
        inner, *own = get_args(annotation)
        kind, notes = _unwrapped(inner)
        for note in own:
            notes += note.metadata if isinstance(note, FieldInfo) else [note]
        return kind, notes
    if get_origin(annotation) in (Union, UnionType):
        kinds = [kind for kind in get_args(annotation) if kind is not NoneType]
        if len(kinds) == 1:
            return _unwrapped(kinds[0])
        if set(kinds) == {int, float}:
            return float, []
    return annotation, []


def _bounds(notes: list[Any], whole: bool) -> tuple[float, float]:
    """The least and the greatest value. A number with a fraction is never tried exactly at an open end."""
    step = 1 if whole else 0

    def given(name: str) -> list[float]:
        return [getattr(note, name) for note in notes if getattr(note, name, None) is not None]

    low = max([-math.inf, *given("ge"), *(bound + step for bound in given("gt"))])
    high = min([math.inf, *given("le"), *(bound - step for bound in given("lt"))])
    return low, high


def _around(default: Any, low: float, high: float, whole: bool) -> Interval | None:
    if not low < high:
        return None
    is_share = not whole and low >= 0 and high <= 1
    if not isinstance(default, int | float) or not math.isfinite(default):
        return _all_of(low, high, whole)
    if default == 0:
        reach = REACH if whole else 1
        return _all_of(low, high, whole) or Interval(max(low, -reach), min(high, reach), False, whole)
    if is_share and default <= SMALL_SHARE:
        return Interval(max(low, default / REACH), high, True, whole)
    if high - low <= REACH * abs(default):
        return Interval(low, high, False, whole)
    if default < 0:
        return Interval(max(low, default * REACH), min(high, default / REACH), False, whole)
    return Interval(max(low, default / REACH), min(high, default * REACH), True, whole)


def _all_of(low: float, high: float, whole: bool) -> Interval | None:
    if high - low > WIDEST_BOUNDS:
        return None
    return Interval(low, high, low > 0 and high > REACH * low, whole)
