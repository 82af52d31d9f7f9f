"""sorted(), and the search in what is sorted."""

import bisect
from typing import Any

from bandshare.compiler.runtime.marks import implements
from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import (
    give_up,
    select,
)


@implements(sorted)
def sorted_(items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    listed = list(items.members if isinstance(items, set) and key is None else items)  # type: ignore[attr-defined]
    listed.sort(key=key, reverse=reverse)
    return listed


def _bisect(items: Any, item: Any, low: Any, high: Any, after_equals: bool) -> Any:
    if whole(low) < 0 or (high is not None and whole(high) < 0):
        give_up("bisect() is given a negative bound")
    low = whole(low)
    high = len(items) if high is None else whole(high)
    while low < high:
        middle = (low + high) >> 1
        is_before = bool(item < items[middle]) if after_equals else not items[middle] < item
        low = select(is_before, low, middle + 1)
        high = select(is_before, middle, high)
    return low


@implements(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None) -> Any:
    return _bisect(a, x, lo, hi, True)


@implements(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None) -> Any:
    return _bisect(a, x, lo, hi, False)
