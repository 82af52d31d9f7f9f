"""Functions that make one value of an iterable, such as max() and sum()."""

import math
import statistics
from enum import Enum
from typing import Any

from bandshare.compiler.runtime.marks import Omitted, implements
from bandshare.compiler.runtime.primitives import (
    as_float,
    give_up,
)

FLOATS_ARE_CORRECTED = sum([1e16, 1.0, 1.0]) > 1e16
WHOLE_NUMBERS_ARE_CORRECTED = sum([1e16, 1, 1]) > 1e16
"""Whether this Python's sum() makes up for rounding when it adds such a number to a float."""


def _extreme(highest: bool, first: Any, others: Any, key: Any, default: Any) -> Any:
    """The first of the highest, or of the lowest."""
    if len(others) == 1 and key is None and default is Omitted:
        second = others[0]
        is_better = second > first if highest else second < first
        return second if is_better else first
    if others and default is not Omitted:
        give_up("min() and max() take a default only with one iterable")
    found = False
    for item in (first,) + others if others else first:  # noqa: RUF005  (a tuple's length may not be known)
        score = item if key is None else key(item)
        if not found or (score > best_score if highest else score < best_score):  # type: ignore[has-type]  # noqa: F821
            found = True
            best = item
            best_score = score  # noqa: F841
    if found:
        return best
    return give_up("min() or max() of nothing") if default is Omitted else default


@implements(max)
def max_(first: Any, /, *others: Any, key: Any = None, default: Any = Omitted) -> Any:
    return _extreme(True, first, others, key, default)


@implements(min)
def min_(first: Any, /, *others: Any, key: Any = None, default: Any = Omitted) -> Any:
    return _extreme(False, first, others, key, default)


@implements(sum)
def sum_(items: Any, /, start: Any = 0) -> Any:
    """Later versions of Python keep what each addition to a float loses, by Neumaier's method."""
    total = start
    lost = 0.0
    for item in items:
        is_large = isinstance(item, int) and isinstance(total, float) and abs(item) >= 2**31
        if FLOATS_ARE_CORRECTED and (is_large or isinstance(item, Enum) or isinstance(start, bool | Enum)):
            give_up("sum() is given numbers that each build of Python rounds in its own way")
        is_corrected = FLOATS_ARE_CORRECTED if isinstance(item, float) else WHOLE_NUMBERS_ARE_CORRECTED
        if isinstance(total, float) and is_corrected:
            rounded = total + item
            lost += (total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total
            total = rounded
        else:
            total = total + item
    return total + lost if isinstance(total, float) and lost and math.isfinite(lost) else total


@implements(math.fsum)
def fsum(items: Any, /) -> float:
    """The float nearest to the true sum. That is kept as rising parts whose bits do not overlap (Shewchuk, 1997)."""
    parts: list[float] = []
    for item in items:
        carried = as_float(item)
        kept = 0
        for index in range(len(parts)):
            large, small = (parts[index], carried) if abs(carried) < abs(parts[index]) else (carried, parts[index])
            carried = large + small
            if rest := small - (carried - large):
                parts[kept] = rest
                kept += 1
        while len(parts) > kept:
            parts.pop()
        if not math.isfinite(carried):
            give_up("fsum() is not a finite number")
        if carried:
            parts.append(carried)
    total = rest = 0.0
    while parts and not rest:
        before = total
        part = parts.pop()
        total = before + part
        rest = part - (total - before)
    if parts and (rest < 0) == (parts[-1] < 0) and (total + 2 * rest) - total == 2 * rest:
        return total + 2 * rest  # what looked like a tie is none
    return total


@implements(statistics.fmean)
def fmean(data: Any) -> float:
    listed = data if isinstance(data, tuple | list) else list(data)
    return fsum(listed) / len(listed)


@implements(statistics.mean)
def mean(data: Any) -> None:
    give_up("statistics.mean() is not compiled, but statistics.fmean() is")


@implements(math.prod)
def prod(items: Any, /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@implements(any)
def any_(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@implements(all)
def all_(items: Any, /) -> bool:
    return not any_(not item for item in items)
