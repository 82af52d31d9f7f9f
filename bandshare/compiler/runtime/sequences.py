"""What all sequences share, and the two that never change: tuples and ranges."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from bandshare.compiler.runtime.marks import Omitted, implements
from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import cell, give_up, is_known, new_cells, set_cell, size_of

SHARED = "a list, a dict or a set that users share is changed"
CHANGED_DEQUE = "a deque is changed in a loop over it"


def same(one: Any, other: Any) -> Any:
    """Python's containers take an object for equal to itself, even NaN."""
    if isinstance(one, float) and one != one:
        give_up("NaN is compared inside a list or a dict")
    return one == other


def contains(container: Any, wanted: Any) -> Any:
    if not isinstance(container, tuple | list | range | deque) and hasattr(container, "__contains__"):
        return container.__contains__(wanted)
    for item in container:  # noqa: SIM110  (any() is no quicker here)
        if same(item, wanted):
            return True
    return False


def _positions(count: int) -> Any:
    """A loop over a fixed tuple is written out, and so keeps the kinds of a tuple's items apart."""
    if is_known(count) and count < 4:
        return ((), (0,), (0, 1), (0, 1, 2))[count]
    return range_iterator(count)


class Cells:
    """Room for items."""

    _python_type = object


@implements(slice)
class Slice:
    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start = start
        self.stop = stop
        self.step = step

    def among(self, size: int) -> range:
        step = 1 if self.step is None else whole(self.step)
        low, high = (0, size) if step > 0 else (-1, size - 1)
        start = clipped(self.start, low if step > 0 else high, size, low, high)
        stop = clipped(self.stop, high if step > 0 else low, size, low, high)
        return range(start, stop, step)


def clipped(bound: Any, default: int, size: int, low: int, high: int) -> int:
    """A bound of a slice, as a position from `low` to `high`. A negative one counts from the end."""
    if bound is None:
        return default
    position = whole(bound) + size if bound < 0 else whole(bound)
    return min(max(position, low), high)


class Sequence:
    """What follows from a length and from the item at each position."""

    def __len__(self) -> int:
        raise NotImplementedError

    def at(self, index: int) -> Any:
        raise NotImplementedError

    def blank(self, size: int) -> Any:
        """Another of its type, whose items have yet to be put."""
        give_up("only a list or a tuple is cut, joined or repeated")

    def position(self, index: Any) -> int:
        at = whole(index) + self.__len__() if whole(index) < 0 else whole(index)
        if at < 0 or at >= self.__len__():
            give_up("an index is out of range")
        return at

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return self.at(self.position(index))
        positions = index.among(self.__len__())  # type: ignore[attr-defined]
        part = self.blank(len(positions))
        for at in range(len(positions)):
            part.put(at, self.at(positions.at(at)))
        return part

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while index < self.__len__():
            yield self.at(index)
            index += 1

    def __contains__(self, wanted: Any) -> Any:
        return contains(self, wanted)

    def index(self, wanted: Any, start: Any = 0) -> int:
        for index in range(clipped(start, 0, self.__len__(), 0, self.__len__()), self.__len__()):
            if same(self.at(index), wanted):
                return index
        return give_up("index() finds nothing")

    def count(self, wanted: Any) -> int:
        found = 0
        for item in self:
            found += same(item, wanted)
        return found

    def is_like(self, other: Any) -> bool:
        return isinstance(other, tuple) if isinstance(self, tuple) else type(self) is type(other)

    def __eq__(self, other: Any) -> Any:
        return self.is_like(other) and len(other) == self.__len__() and self.first_difference(other) == len(other)

    def first_difference(self, other: Any) -> Any:
        shorter = min(self.__len__(), len(other))
        for index in _positions(shorter):
            if not same(self.at(index), other.at(index)):
                return index
        return shorter

    def deciding_pair(self, other: Any) -> tuple[Any, Any]:
        if not self.is_like(other) or isinstance(self, range):
            give_up("these cannot be put in order")
        at = self.first_difference(other)
        if at < min(self.__len__(), len(other)):
            return self.at(at), other.at(at)
        return self.__len__(), len(other)

    def __lt__(self, other: Any) -> Any:
        mine, theirs = self.deciding_pair(other)
        return mine < theirs

    def __le__(self, other: Any) -> Any:
        mine, theirs = self.deciding_pair(other)
        return mine <= theirs

    def __gt__(self, other: Any) -> Any:
        mine, theirs = self.deciding_pair(other)
        return mine > theirs

    def __ge__(self, other: Any) -> Any:
        mine, theirs = self.deciding_pair(other)
        return mine >= theirs

    def __add__(self, other: Any) -> Any:
        if not self.is_like(other):
            give_up("these cannot be joined")
        size = self.__len__()
        both = self.blank(size + len(other))
        for index in range(size + len(other)):
            both.put(index, self.at(index) if index < size else other.at(index - size))
        return both

    def __mul__(self, times: Any) -> Any:
        size = self.__len__()
        repeated = self.blank(size * max(whole(times), 0))
        for turn in range(times if size else 0):
            for index in range(size):
                repeated.put(turn * size + index, self.at(index))
        return repeated


class Tuple(Sequence):
    """It is its own cells."""

    _python_type = tuple

    def __len__(self) -> int:
        return size_of(self)

    def at(self, index: int) -> Any:
        return cell(self, index)

    def put(self, index: int, item: Any) -> None:
        set_cell(self, index, item)

    def blank(self, size: int) -> Any:
        return new_cells(Tuple, size)


@implements(tuple)
def as_tuple(items: Any = ()) -> Any:
    if type(items) is tuple:
        return items
    listed = items if isinstance(items, list) else list(items)
    made = new_cells(Tuple, len(listed))
    for index in range(len(listed)):
        set_cell(made, index, listed[index])
    return made


def grown(cells: Any, first: int, count: int, room: int) -> Any:
    """New cells with more room, which begin with `count` of the old ones."""
    larger = new_cells(Cells, room)
    for index in range(count):
        set_cell(larger, index, cell(cells, first + index))
    return larger


def range_iterator(first: Any, stop: Any = Omitted, step: Any = 1, /) -> Iterator[Any]:
    """The iterator of range(first, stop, step)."""
    if stop is Omitted:
        number = 0
        stop = whole(first)
    else:
        number = whole(first)
        stop = whole(stop)
    if not whole(step):
        give_up("a range has the step 0")
    while number < stop if step > 0 else number > stop:
        yield number
        number += step


@implements(range)
class Range(Sequence):
    def __init__(self, first: Any, stop: Any = Omitted, step: Any = 1, /) -> None:
        if stop is Omitted:
            self.start = 0
            self.stop = whole(first)
        else:
            self.start = whole(first)
            self.stop = whole(stop)
        self.step = whole(step)
        if not step:
            give_up("a range has the step 0")

    def __len__(self) -> int:
        if self.step == 1:
            return max(0, self.stop - self.start)
        steps_back = (self.start - self.stop) // self.step  # rounded down, so a part of a step counts as one
        return max(0, -steps_back)

    def at(self, index: int) -> Any:
        return self.start + index * self.step

    def __iter__(self) -> Iterator[Any]:
        return range_iterator(self.start, self.stop, self.step)
