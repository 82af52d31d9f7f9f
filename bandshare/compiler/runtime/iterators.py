"""Functions that make or read an iterator, such as zip() and next()."""

import itertools
from collections import deque
from collections.abc import Iterator
from types import GeneratorType
from typing import Any

from bandshare.compiler.runtime.marks import Iterated, Omitted, implements
from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import (
    give_up,
)
from bandshare.compiler.runtime.sequences import CHANGED_DEQUE


@implements(iter)
def iter_(items: Iterated, /) -> Iterator[Any]:
    yield from items


@implements(next)
def next_(items: Any, default: Any = Omitted, /) -> Any:
    if not isinstance(items, GeneratorType):
        give_up("next() takes an iterator")
    for item in items:
        return item
    return give_up("next() finds nothing") if default is Omitted else default


@implements(enumerate)
def enumerate_(iterable: Iterated, start: Any = 0) -> Iterator[Any]:
    number = whole(start)
    for item in iterable:
        yield number, item
        number += 1


def _changes(items: Any) -> Any:
    """Of what is read by its index in place of an iterator. Only a deque's iterator minds a change."""
    if not isinstance(items, tuple | list | range | deque):
        give_up("only a list, a tuple or a range is compiled in reversed(), or after the first argument of zip()")
    return items.changes if isinstance(items, deque) else 0  # type: ignore[attr-defined]


@implements(zip)
def zip_(first: Any, second: Any, third: Any = Omitted, /, *, strict: bool = False) -> Any:
    return _zipped(first, second, third, strict, _changes_of_both(second, third))


def _changes_of_both(second: Any, third: Any) -> Any:
    return _changes(second) if third is Omitted else _changes(second) + _changes(third)


def _zipped(first: Iterated, second: Any, third: Any, strict: bool, changes: int) -> Iterator[Any]:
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


@implements(reversed)
def reversed_(items: Any, /) -> Any:
    return _down_from(items, _changes(items), len(items) - 1)


def _down_from(items: Any, changes: int, last: int) -> Iterator[Any]:
    for index in range(last, -1, -1):
        if _changes(items) != changes:
            give_up(CHANGED_DEQUE)
        yield items[index]


@implements(map)
def map_(function: Any, items: Any, others: Any = Omitted, /) -> Any:
    if others is Omitted:
        return _applied(function, items, are_pairs=False)
    return _applied(function, zip_(items, others), are_pairs=True)


def _applied(function: Any, items: Iterated, are_pairs: bool) -> Iterator[Any]:
    for item in items:
        yield function(*item) if are_pairs else function(item)


@implements(filter)
def filter_(keeps: Any, items: Iterated, /) -> Iterator[Any]:
    for item in items:
        is_kept = item if keeps is None else keeps(item)
        if is_kept:
            yield item


@implements(itertools.repeat)
def repeat(item: Any, times: Any) -> Iterator[Any]:
    for _ in range(times):
        yield item


@implements(itertools.accumulate)
def accumulate(items: Iterated) -> Iterator[Any]:
    started = False
    total = 0
    for item in items:
        total = total + item if started else item
        started = True
        yield total


@implements(itertools.pairwise)
def pairwise(items: Iterated, /) -> Iterator[Any]:
    started = False
    for item in items:
        if started:
            yield before, item  # type: ignore[has-type]  # noqa: F821
        started = True
        before = item  # noqa: F841
