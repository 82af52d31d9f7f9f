"""Lists."""

from collections import deque
from typing import Any

from bandshare.compiler.runtime.marks import Omitted, implements
from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import cell, give_up, new_cells, set_cell, size_of
from bandshare.compiler.runtime.sequences import SHARED, Cells, Sequence, clipped, grown, same


def _ask_length(items: Any) -> None:
    """Python's list does so before it takes any items, and raises if the answer is no length."""
    if hasattr(items, "__len__"):
        len(items)


@implements(list)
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

    def __len__(self) -> int:
        return self.size

    def at(self, index: int) -> Any:
        return cell(self.cells, index)

    def put(self, index: int, item: Any) -> None:
        set_cell(self.cells, index, item)

    def blank(self, size: int) -> Any:
        return List((), size)

    def check_writable(self) -> None:
        """Comes before every change."""

    def add(self, item: Any) -> None:
        if self.size == size_of(self.cells):
            self.cells = grown(self.cells, 0, self.size, 2 * self.size + 4)
        set_cell(self.cells, self.size, item)
        self.size += 1

    def __setitem__(self, index: Any, item: Any) -> None:
        self.check_writable()
        if not isinstance(index, slice):
            self.put(self.position(index), item)
            return
        if index.step is not None:
            give_up("changing a slice that has a step is not compiled")
        items = List(item)
        old = index.among(self.size)  # type: ignore[attr-defined]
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
        self.check_writable()
        self.add(item)

    def extend(self, items: Any) -> None:
        _ask_length(items)
        for item in items.copy() if isinstance(items, list) else items:  # it may be this very list
            self.append(item)

    def insert(self, index: Any, item: Any) -> None:
        at = clipped(whole(index), 0, self.size, 0, self.size)
        self.append(item)
        for later in range(self.size - 1, at, -1):
            self.put(later, self.at(later - 1))
        self.put(at, item)

    def pop(self, index: Any = -1) -> Any:
        self.check_writable()
        at = self.position(whole(index))
        item = self.at(at)
        self.size -= 1
        for later in range(at, self.size):
            self.put(later, self.at(later + 1))
        return item

    def remove(self, item: Any) -> None:
        self.pop(self.index(item))

    def clear(self) -> None:
        self.check_writable()
        self.size = 0

    def copy(self) -> Any:
        return List(self)

    def reverse(self) -> None:
        self.check_writable()
        for index in range(self.size // 2):
            self[index], self[-1 - index] = self[-1 - index], self[index]

    def sort(self, *, key: Any = None, reverse: Any = False) -> None:
        self.check_writable()
        items: Any = self.copy()
        self.size = 0  # as `key` finds it in Python
        keys = items if key is None else [key(item) for item in items]
        if self.size:
            give_up("a list is changed while it is sorted")
        self.size = len(items)
        for each in keys:
            same(each, each)  # gives up on NaN, whose place would depend on the method of sorting
        size = self.size
        order = _sorted_positions(keys, size, reverse)
        for index in range(size):
            self.put(index, items[order[index]])


def _sorted_positions(keys: Any, size: int, reverse: Any) -> list[int]:
    """A merge sort. It is stable, so it gives Python's order."""
    order = list(range(size))
    merged = [0] * size
    width = 1
    while width < size:
        for first in range(0, size, 2 * width):
            middle = min(first + width, size)
            end = min(first + 2 * width, size)
            left = first
            right = middle
            for index in range(first, end):
                takes_right = left == middle
                if left < middle and right < end:
                    if reverse:
                        takes_right = keys[order[left]] < keys[order[right]]
                    else:
                        takes_right = keys[order[right]] < keys[order[left]]
                merged[index] = order[right] if takes_right else order[left]
                right += takes_right  # these two have no branch to mispredict
                left += not takes_right
        order, merged = merged, order
        width *= 2
    return order


class SharedList(List):
    """A copy of a list that, in the interpreter, all users would hold."""

    def check_writable(self) -> None:
        give_up(SHARED)
