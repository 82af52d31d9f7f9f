"""Tuples, lists, ranges and deques."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import (
    Omitted,
    cell,
    give_up,
    is_known,
    new_cells,
    set_cell,
    size_of,
    stands_for,
)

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
    return counting(count)


class Cells:
    """Room for items."""

    _stands_for = object


@stands_for(slice)
class Slice:
    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = start, stop, step

    def among(self, size: int) -> range:
        step = 1 if self.step is None else whole(self.step)
        low, high = (0, size) if step > 0 else (-1, size - 1)
        start = _clipped(self.start, low if step > 0 else high, size, low, high)
        return range(start, _clipped(self.stop, high if step > 0 else low, size, low, high), step)


def _clipped(end: Any, usual: int, size: int, low: int, high: int) -> int:
    return usual if end is None else min(max(whole(end) + size if end < 0 else whole(end), low), high)


class Sequence:
    def __len__(self) -> Any: ...

    def at(self, index: int) -> Any: ...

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
        for index in range(_clipped(start, 0, self.__len__(), 0, self.__len__()), self.__len__()):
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
        return (self.at(at), other.at(at)) if at < min(self.__len__(), len(other)) else (self.__len__(), len(other))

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

    _stands_for = tuple

    def __len__(self) -> Any:
        return size_of(self)

    def at(self, index: int) -> Any:
        return cell(self, index)

    def put(self, index: int, item: Any) -> None:
        set_cell(self, index, item)

    def blank(self, size: int) -> Any:
        return new_cells(Tuple, size)


@stands_for(tuple)
def as_tuple(items: Any = ()) -> Any:
    if type(items) is tuple:
        return items
    listed = items if isinstance(items, list) else list(items)
    made = new_cells(Tuple, len(listed))
    for index in range(len(listed)):
        set_cell(made, index, listed[index])
    return made


def _moved(cells: Any, first: int, count: int, room: int) -> Any:
    larger = new_cells(Cells, room)
    for index in range(count):
        set_cell(larger, index, cell(cells, first + index))
    return larger


def _ask_length(items: Any) -> None:
    """Python's list does so before it takes any items, and raises if the answer is no length."""
    if hasattr(items, "__len__"):
        len(items)


@stands_for(list)
class List(Sequence):
    def __init__(self, items: Any = (), /, _size: Any = Omitted) -> None:
        self.size = 0 if _size is Omitted else _size
        if _size is not Omitted:
            self.cells = new_cells(Cells, _size)
        elif isinstance(items, tuple | list | range | deque):
            self.cells = new_cells(Cells, max(len(items), 4))
            for item in items:
                set_cell(self.cells, self.size, item)
                self.size += 1
        else:
            _ask_length(items)
            self.cells = new_cells(Cells, 4)
            for item in items:
                self.add(item)

    def __len__(self) -> Any:
        return self.size

    def at(self, index: int) -> Any:
        return cell(self.cells, index)

    def put(self, index: int, item: Any) -> None:
        set_cell(self.cells, index, item)

    def blank(self, size: int) -> Any:
        return List((), size)

    def change(self) -> None:
        """Comes before every change."""

    def add(self, item: Any) -> None:
        if self.size == size_of(self.cells):
            self.cells = _moved(self.cells, 0, self.size, 2 * self.size + 4)
        set_cell(self.cells, self.size, item)
        self.size += 1

    def __setitem__(self, index: Any, item: Any) -> None:
        self.change()
        if not isinstance(index, slice):
            self.put(self.position(index), item)
            return
        if index.step is not None:
            give_up("changing a slice that has a step is not compiled")
        items, old = List(item), index.among(self.size)  # type: ignore[attr-defined]
        items.extend(self[max(old.start, old.stop) :])
        self.size = old.start
        self.extend(items)

    def __delitem__(self, index: Any) -> None:
        if isinstance(index, slice):
            self[index] = ()
        else:
            self.pop(index)

    def __iadd__(self, items: Any) -> Any:
        self.extend(items)
        return self

    def append(self, item: Any) -> None:
        self.change()
        self.add(item)

    def extend(self, items: Any) -> None:
        _ask_length(items)
        for item in items.copy() if isinstance(items, list) else items:  # it may be this very list
            self.append(item)

    def insert(self, index: Any, item: Any) -> None:
        at = _clipped(whole(index), 0, self.size, 0, self.size)
        self.append(item)
        for later in range(self.size - 1, at, -1):
            self.put(later, self.at(later - 1))
        self.put(at, item)

    def pop(self, index: Any = -1) -> Any:
        self.change()
        at = self.position(whole(index))
        item = self.at(at)
        self.size -= 1
        for later in range(at, self.size):
            self.put(later, self.at(later + 1))
        return item

    def remove(self, item: Any) -> None:
        self.pop(self.index(item))

    def clear(self) -> None:
        self.change()
        self.size = 0

    def copy(self) -> Any:
        return List(self)

    def reverse(self) -> None:
        self.change()
        for index in range(self.size // 2):
            self[index], self[-1 - index] = self[-1 - index], self[index]

    def sort(self, *, key: Any = None, reverse: Any = False) -> None:
        """A merge sort of the positions. It is stable, so it gives Python's order."""
        self.change()
        items: Any = self.copy()
        self.size = 0  # as `key` finds it in Python
        keys = items if key is None else [key(item) for item in items]
        if self.size:
            give_up("a list is changed while it is sorted")
        self.size = len(items)
        for each in keys:
            same(each, each)
        size, order, merged, width = self.size, list(range(self.size)), [0] * self.size, 1
        while width < size:
            for first in range(0, size, 2 * width):
                left, middle, end = first, min(first + width, size), min(first + 2 * width, size)
                right = middle
                for index in range(first, end):
                    takes_right = left == middle
                    if left < middle and right < end:
                        low, high = (order[left], order[right]) if reverse else (order[right], order[left])
                        takes_right = keys[low] < keys[high]
                    merged[index] = order[right] if takes_right else order[left]
                    right, left = right + takes_right, left + (not takes_right)
            order, merged, width = merged, order, 2 * width
        for index in range(size):
            self.put(index, items[order[index]])


class SharedList(List):
    """A copy of a list that, in the interpreter, all users would hold."""

    def change(self) -> None:
        give_up(SHARED)


def counting(first: Any, stop: Any = Omitted, step: Any = 1, /) -> Iterator[Any]:
    number, stop = (0, whole(first)) if stop is Omitted else (whole(first), whole(stop))
    if not whole(step):
        give_up("a range has the step 0")
    while number < stop if step > 0 else number > stop:
        yield number
        number += step


@stands_for(range)
class Range(Sequence):
    def __init__(self, first: Any, stop: Any = Omitted, step: Any = 1, /) -> None:
        self.start, self.stop = (0, whole(first)) if stop is Omitted else (whole(first), whole(stop))
        self.step = whole(step)
        if not step:
            give_up("a range has the step 0")

    def __len__(self) -> Any:
        if self.step == 1:
            return max(0, self.stop - self.start)
        return max(0, -((self.start - self.stop) // self.step))

    def at(self, index: int) -> Any:
        return self.start + index * self.step

    def __iter__(self) -> Iterator[Any]:
        return counting(self.start, self.stop, self.step)


@stands_for(deque)
class Deque(Sequence):
    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        if maxlen is not None and whole(maxlen) < 0:
            give_up("a deque has a negative length")
        self.maxlen, self.cells = maxlen, new_cells(Cells, 4)
        self.first = self.size = self.changes = 0
        self.extend(iterable)

    def __len__(self) -> Any:
        return self.size

    def at(self, index: int) -> Any:
        return cell(self.cells, self.first + index)

    def __iter__(self) -> Iterator[Any]:
        return self.while_unchanged(self.changes)

    def while_unchanged(self, changes: int) -> Iterator[Any]:
        if self.changes != changes:
            give_up(CHANGED_DEQUE)
        for index in range(self.size):
            yield self.at(index)
            if self.changes != changes:
                give_up(CHANGED_DEQUE)

    def append(self, item: Any) -> None:
        if self.first + self.size == size_of(self.cells):
            self.cells, self.first = _moved(self.cells, self.first, self.size, 3 * self.size + 4), 0
        set_cell(self.cells, self.first + self.size, item)
        self.size, self.changes = self.size + 1, self.changes + 1
        if self.maxlen is not None and self.size > self.maxlen:
            self.first, self.size = self.first + 1, self.size - 1

    def appendleft(self, item: Any) -> None:
        if not self.first:
            cells, self.first = new_cells(Cells, 3 * self.size + 4), 2 * self.size + 4
            for index in range(self.size):
                set_cell(cells, self.first + index, cell(self.cells, index))
            self.cells = cells
        self.first, self.changes = self.first - 1, self.changes + 1
        set_cell(self.cells, self.first, item)
        self.size += self.size != self.maxlen

    def extend(self, items: Any, /) -> None:
        for item in list(items) if isinstance(items, deque) else items:  # it may be this very deque
            self.append(item)

    def __setitem__(self, index: Any, item: Any) -> None:
        set_cell(self.cells, self.first + self.position(index), item)

    def pop(self) -> Any:
        item = self[-1]
        self.size, self.changes = self.size - 1, self.changes + 1
        return item

    def popleft(self) -> Any:
        item = self[0]
        self.first, self.size, self.changes = self.first + 1, self.size - 1, self.changes + 1
        return item

    def clear(self) -> None:
        self.size, self.changes = 0, self.changes + 1
