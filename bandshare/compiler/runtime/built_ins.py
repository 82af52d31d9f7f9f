"""Python's functions over iterables."""

import bisect
import itertools
import math
import operator
import statistics
from collections import deque
from collections.abc import Iterator
from enum import Enum
from types import GeneratorType
from typing import Any

from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import Iterated, Omitted, as_float, give_up, pick, stands_for
from bandshare.compiler.runtime.sequences import CHANGED_DEQUE

FLOATS_ARE_CORRECTED, WHOLE_NUMBERS_ARE_CORRECTED = (sum([1e16, one, one]) > 1e16 for one in (1.0, 1))


def _extreme(highest: bool, first: Any, others: Any, key: Any, default: Any) -> Any:
    """The first of the highest, or of the lowest."""
    if len(others) == 1 and key is None and default is Omitted:
        return others[0] if (others[0] > first if highest else others[0] < first) else first
    if others and default is not Omitted:
        give_up("min() and max() take a default only with one iterable")
    found = False
    for item in (first,) + others if others else first:  # noqa: RUF005  (a tuple's length may not be known)
        score = item if key is None else key(item)
        if not found or (score > best_score if highest else score < best_score):  # type: ignore[has-type]  # noqa: F821
            found, best, best_score = True, item, score  # noqa: F841
    if found:
        return best
    return give_up("min() or max() of nothing") if default is Omitted else default


@stands_for(max)
def highest(first: Any, /, *others: Any, key: Any = None, default: Any = Omitted) -> Any:
    return _extreme(True, first, others, key, default)


@stands_for(min)
def lowest(first: Any, /, *others: Any, key: Any = None, default: Any = Omitted) -> Any:
    return _extreme(False, first, others, key, default)


@stands_for(sum)
def total_of(items: Any, /, start: Any = 0) -> Any:
    """Later versions of Python keep what each addition to a float loses, by Neumaier's method."""
    total, lost = start, 0.0
    for item in items:
        is_large = isinstance(item, int) and isinstance(total, float) and abs(item) >= 2**31
        if FLOATS_ARE_CORRECTED and (is_large or isinstance(item, Enum) or isinstance(start, bool | Enum)):
            give_up("sum() is given numbers that each build of Python rounds in its own way")
        if isinstance(total, float) and (
            FLOATS_ARE_CORRECTED if isinstance(item, float) else WHOLE_NUMBERS_ARE_CORRECTED
        ):
            rounded = total + item
            lost += (total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total
            total = rounded
        else:
            total = total + item
    return total + lost if isinstance(total, float) and lost and math.isfinite(lost) else total


@stands_for(math.fsum)
def exact_total(items: Any, /) -> float:
    """The float nearest to the true sum. That is kept as rising parts whose bits do not overlap (Shewchuk, 1997)."""
    parts: list[float] = []
    for item in items:
        carried, kept = as_float(item), 0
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
        before, part = total, parts.pop()
        total = before + part
        rest = part - (total - before)
    if parts and (rest < 0) == (parts[-1] < 0) and (total + 2 * rest) - total == 2 * rest:
        return total + 2 * rest  # what looked like a tie is none
    return total


@stands_for(statistics.fmean)
def mean_of(data: Any) -> float:
    listed = data if isinstance(data, tuple | list) else list(data)
    return exact_total(listed) / len(listed)


@stands_for(statistics.mean)
def exact_mean(data: Any) -> None:
    give_up("statistics.mean() is not compiled, but statistics.fmean() is")


@stands_for(math.prod)
def product_of(items: Any, /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@stands_for(any)
def any_of(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@stands_for(all)
def all_of(items: Any, /) -> bool:
    return not any_of(not item for item in items)


@stands_for(iter)
def each_of(items: Iterated, /) -> Iterator[Any]:
    yield from items


@stands_for(next)
def first_of(items: Any, default: Any = Omitted, /) -> Any:
    if not isinstance(items, GeneratorType):
        give_up("next() takes an iterator")
    for item in items:
        return item
    return give_up("next() finds nothing") if default is Omitted else default


@stands_for(sorted)
def in_order(items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    listed = list(items.members if isinstance(items, set) and key is None else items)  # type: ignore[attr-defined]
    listed.sort(key=key, reverse=reverse)
    return listed


@stands_for(enumerate)
def numbered(iterable: Iterated, start: Any = 0) -> Iterator[Any]:
    number = whole(start)
    for item in iterable:
        yield number, item
        number += 1


def _changes(items: Any) -> Any:
    """Of what is read by its index in place of an iterator. Only a deque's iterator minds a change."""
    if not isinstance(items, tuple | list | range | deque):
        give_up("only a list, a tuple or a range is compiled in reversed(), or after the first argument of zip()")
    return items.changes if isinstance(items, deque) else 0  # type: ignore[attr-defined]


@stands_for(zip)
def zipped(first: Any, second: Any, third: Any = Omitted, /, *, strict: bool = False) -> Any:
    return _side_by_side(first, second, third, strict, _changes_of_both(second, third))


def _changes_of_both(second: Any, third: Any) -> Any:
    return _changes(second) if third is Omitted else _changes(second) + _changes(third)


def _side_by_side(first: Iterated, second: Any, third: Any, strict: bool, changes: int) -> Iterator[Any]:
    index = 0
    for item in first:
        if _changes_of_both(second, third) != changes:
            give_up(CHANGED_DEQUE)
        if index >= len(second) or (third is not Omitted and index >= len(third)):
            if strict:
                give_up("zip() is given different lengths")
            return
        yield (item, second[index]) if third is Omitted else (item, second[index], third[index])
        index += 1
    if strict and _changes_of_both(second, third) != changes:
        give_up(CHANGED_DEQUE)
    if strict and (index != len(second) or (third is not Omitted and index != len(third))):
        give_up("zip() is given different lengths")


@stands_for(reversed)
def backwards(items: Any, /) -> Any:
    return _down_from(items, _changes(items), len(items) - 1)


def _down_from(items: Any, changes: int, last: int) -> Iterator[Any]:
    for index in range(last, -1, -1):
        if _changes(items) != changes:
            give_up(CHANGED_DEQUE)
        yield items[index]


@stands_for(map)
def mapped(function: Any, items: Any, others: Any = Omitted, /) -> Any:
    return _applied(function, items if others is Omitted else zipped(items, others), others is not Omitted)


def _applied(function: Any, items: Iterated, are_pairs: bool) -> Iterator[Any]:
    for item in items:
        yield function(*item) if are_pairs else function(item)


@stands_for(filter)
def filtered(keeps: Any, items: Iterated, /) -> Iterator[Any]:
    for item in items:
        if item if keeps is None else keeps(item):
            yield item


@stands_for(itertools.repeat)
def repeated(item: Any, times: Any) -> Iterator[Any]:
    for _ in range(times):
        yield item


@stands_for(itertools.accumulate)
def running_totals(items: Iterated) -> Iterator[Any]:
    started, total = False, 0
    for item in items:
        started, total = True, total + item if started else item
        yield total


@stands_for(itertools.pairwise)
def pairs(items: Iterated, /) -> Iterator[Any]:
    started = False
    for item in items:
        if started:
            yield before, item  # type: ignore[has-type]  # noqa: F821
        started, before = True, item  # noqa: F841


def _halve(items: Any, item: Any, low: Any, high: Any, after_equals: bool) -> Any:
    if whole(low) < 0 or (high is not None and whole(high) < 0):
        give_up("bisect() is given a negative bound")
    low, high = whole(low), len(items) if high is None else whole(high)
    while low < high:
        middle = (low + high) >> 1
        is_before = bool(item < items[middle]) if after_equals else not items[middle] < item
        low, high = pick(is_before, low, middle + 1), pick(is_before, middle, high)
    return low


@stands_for(bisect.bisect_right)
def place_after(a: Any, x: Any, lo: Any = 0, hi: Any = None) -> Any:
    return _halve(a, x, lo, hi, True)


@stands_for(bisect.bisect_left)
def place_before(a: Any, x: Any, lo: Any = 0, hi: Any = None) -> Any:
    return _halve(a, x, lo, hi, False)


@stands_for(operator.itemgetter)
class ItemGetter:
    def __init__(self, index: Any, /) -> None:
        self.index = index

    def __call__(self, owner: Any) -> Any:
        return owner[self.index]


@stands_for(operator.attrgetter)
class AttributeGetter:
    def __init__(self, name: str, /) -> None:
        self.name = name

    def __call__(self, owner: Any) -> Any:
        return getattr(owner, self.name)
