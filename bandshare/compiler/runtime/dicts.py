"""Dicts, their views and their subclasses."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import Any

from bandshare.compiler.runtime.marks import Omitted, implements
from bandshare.compiler.runtime.primitives import cell, give_up, new_cells, set_cell, size_of, tag_of
from bandshare.compiler.runtime.sequences import SHARED, Cells, same

EMPTY = -1
FEWEST_SLOTS = 8
CHANGED_DICT = "a dict gains or loses a key in a loop over it"


class Removed:
    """In place of a key."""


def _hash(key: Any) -> Any:
    if isinstance(key, tuple):
        mixed = 0
        for part in key:
            mixed = (mixed * 1_000_003 + _hash(part)) & 0x7FFFFFFF
        return mixed
    if type(key) is str or key is None or (isinstance(key, Enum) and not isinstance(key, int | str)):
        return tag_of(key)
    if not isinstance(key, int | float):
        give_up("only numbers, texts, enums and tuples are compiled as the keys of a dict or the members of a set")
    has_fraction = isinstance(key, float) and key != int(key)  # 1.0 must have the hash of 1
    return (int(key * 65536) if has_fraction else int(key)) & 0x7FFFFFFF


def _pairs(items: Any) -> Any:
    if isinstance(items, dict):
        return items.items()
    if hasattr(items, "keys"):
        give_up("a mapping that is no dict is not compiled")
    return items


@implements(dict)
class Dict:
    """Its keys and values are in the order of insertion. `slots` leads from a hash to a position among them."""

    def __init__(self, items: Any = (), /) -> None:
        self.size = self.used = self.changes = self.next = 0
        self.slots = new_cells(Cells, 0)
        self.key_cells = new_cells(Cells, 0)
        self.value_cells = new_cells(Cells, 0)
        for key, value in _pairs(items):
            self.put(key, value)

    def make_room(self, slots: int) -> None:
        self.slots = new_cells(Cells, slots)
        self.key_cells = new_cells(Cells, slots >> 1)
        self.value_cells = new_cells(Cells, slots >> 1)
        for slot in range(slots):
            set_cell(self.slots, slot, EMPTY)

    def slot_of(self, key: Any) -> Any:
        """The slot that leads to a key, or the empty one that would."""
        mask = size_of(self.slots) - 1
        slot = _hash(key) * 0x9E3779B1 >> 24 & mask
        while (at := cell(self.slots, slot)) != EMPTY and not same(key, cell(self.key_cells, at)):
            slot = (slot + 1) & mask
        return slot

    def find(self, key: Any) -> Any:
        _hash(key)  # Python refuses a list as a key, even of an empty dict
        if not self.size:
            return EMPTY
        # Keys are often asked for in their own order, and then the slots need not be fetched from memory.
        at = self.next if self.next < self.used else 0
        if not same(key, cell(self.key_cells, at)):
            at = cell(self.slots, self.slot_of(key))
        self.next = at + 1
        return at

    def put(self, key: Any, value: Any) -> None:
        if self.used == size_of(self.key_cells) and key not in self:  # growing would upset a loop over it
            self.grow()
        slot = self.slot_of(key)
        at = cell(self.slots, slot)
        if at == EMPTY:
            at = self.enter(slot, key)
            self.size += 1
            self.changes += 1
        set_cell(self.value_cells, at, value)

    def enter(self, slot: int, key: Any) -> int:
        set_cell(self.slots, slot, self.used)
        set_cell(self.key_cells, self.used, key)
        self.used += 1
        return self.used - 1

    def grow(self) -> None:
        keys = self.key_cells
        values = self.value_cells
        used = self.used
        self.used = 0
        self.make_room(FEWEST_SLOTS << (self.size >> 1).bit_length())
        for at in range(used):
            key = cell(keys, at)
            if key is not Removed:
                position = self.enter(self.slot_of(key), key)
                set_cell(self.value_cells, position, cell(values, at))

    def check_writable(self) -> None:
        """Comes before every change."""

    def __len__(self) -> int:
        return self.size

    def __contains__(self, key: Any) -> Any:
        return self.find(key) != EMPTY

    def __getitem__(self, key: Any) -> Any:
        at = self.find(key)
        return self.missing(key) if at == EMPTY else cell(self.value_cells, at)

    def missing(self, key: Any) -> Any:
        give_up("a key is missing")

    def __setitem__(self, key: Any, value: Any) -> None:
        self.check_writable()
        self.put(key, value)

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def __iter__(self) -> Iterator[Any]:
        return Keys(self).__iter__()

    def keys(self) -> "Keys":
        return Keys(self)

    def values(self) -> "Values":
        return Values(self)

    def items(self) -> "Items":
        return Items(self)

    def get(self, key: Any, default: Any = None, /) -> Any:
        at = self.find(key)
        return default if at == EMPTY else cell(self.value_cells, at)

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: Any, default: Any = Omitted, /) -> Any:
        self.check_writable()
        at = self.find(key)
        if at == EMPTY:
            return give_up("a key is missing") if default is Omitted else default
        set_cell(self.key_cells, at, Removed)
        self.size -= 1
        self.changes += 1
        return cell(self.value_cells, at)

    def update(self, items: Any, /) -> None:
        for key, value in _pairs(items):
            self[key] = value

    def clear(self) -> None:
        self.check_writable()
        self.size = self.used = 0
        self.changes += 1
        self.make_room(FEWEST_SLOTS)

    def copy(self) -> Any:
        return Dict(self)


class Keys:
    _python_type: type = type({}.keys())

    def __init__(self, owner: Dict) -> None:
        self.owner = owner

    def __len__(self) -> int:
        return self.owner.size

    def __contains__(self, wanted: Any) -> Any:
        return wanted in self.owner

    def at(self, position: int) -> Any:
        return cell(self.owner.key_cells, position)

    def __iter__(self) -> Iterator[Any]:
        return self.while_unchanged(self.owner.changes)

    def while_unchanged(self, changes: int) -> Iterator[Any]:
        if self.owner.changes != changes:
            give_up(CHANGED_DICT)
        for position in range(self.owner.used):
            if cell(self.owner.key_cells, position) is not Removed:
                yield self.at(position)
                if self.owner.changes != changes:
                    give_up(CHANGED_DICT)


class Values(Keys):
    _python_type: type = type({}.values())

    def __contains__(self, wanted: Any) -> Any:
        return any(same(each, wanted) for each in self)

    def at(self, position: int) -> Any:
        return cell(self.owner.value_cells, position)


class Items(Values):
    _python_type: type = type({}.items())

    def at(self, position: int) -> Any:
        return cell(self.owner.key_cells, position), cell(self.owner.value_cells, position)


class SharedDict(Dict):
    """A copy of a dict that, in the interpreter, all users would hold."""

    def check_writable(self) -> None:
        give_up(SHARED)


@implements(defaultdict)
class DefaultDict(Dict):
    def __init__(self, factory: Any, /) -> None:
        super().__init__()
        self.default_factory = factory

    def missing(self, key: Any) -> Any:
        self[key] = value = self.default_factory()
        return value

    def copy(self) -> Any:
        give_up("defaultdict.copy() is not compiled")


@implements(Counter)
class Counter_(Dict):
    def __init__(self, items: Any = (), /) -> None:
        super().__init__()
        self.update(items)

    def missing(self, key: Any) -> int:
        return 0

    def update(self, items: Any, /) -> None:
        if hasattr(items, "keys"):
            give_up("a Counter is compiled only for counting items, and not for adding a dict")
        for item in items:
            self[item] += 1

    def most_common(self, n: Any = None) -> Any:
        ranked = sorted(Items(self), key=lambda pair: pair[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]

    def copy(self) -> Any:
        give_up("Counter.copy() is not compiled")


@implements(dict.fromkeys)
def from_keys(keys: Any, value: Any = None, /) -> Any:
    made = Dict()
    for key in keys:
        made.put(key, value)
    return made
