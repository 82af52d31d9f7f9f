"""Deques. The items lie in a row of cells, with room at either end."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from bandshare.compiler.runtime.marks import implements
from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import cell, give_up, new_cells, set_cell, size_of
from bandshare.compiler.runtime.sequences import CHANGED_DEQUE, Cells, Sequence, grown


@implements(deque)
class Deque(Sequence):
    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        if maxlen is not None and whole(maxlen) < 0:
            give_up("a deque has a negative length")
        self.maxlen = maxlen
        self.cells = new_cells(Cells, 4)
        self.first = self.size = self.changes = 0
        self.extend(iterable)

    def __len__(self) -> int:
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
            self.cells = grown(self.cells, self.first, self.size, 3 * self.size + 4)
            self.first = 0
        set_cell(self.cells, self.first + self.size, item)
        self.size += 1
        self.changes += 1
        if self.maxlen is not None and self.size > self.maxlen:
            self.first += 1
            self.size -= 1

    def appendleft(self, item: Any) -> None:
        if not self.first:
            cells = new_cells(Cells, 3 * self.size + 4)
            self.first = 2 * self.size + 4
            for index in range(self.size):
                set_cell(cells, self.first + index, cell(self.cells, index))
            self.cells = cells
        self.first -= 1
        self.changes += 1
        set_cell(self.cells, self.first, item)
        if self.size != self.maxlen:  # a full deque loses its last item
            self.size += 1

    def extend(self, items: Any, /) -> None:
        for item in list(items) if isinstance(items, deque) else items:  # it may be this very deque
            self.append(item)

    def __setitem__(self, index: Any, item: Any) -> None:
        set_cell(self.cells, self.first + self.position(index), item)

    def pop(self) -> Any:
        item = self[-1]
        self.size -= 1
        self.changes += 1
        return item

    def popleft(self) -> Any:
        item = self[0]
        self.first += 1
        self.size -= 1
        self.changes += 1
        return item

    def clear(self) -> None:
        self.size = 0
        self.changes += 1
