"""The layout of objects. Each is a count of cells, and then those cells: a tag and 64 bits for each field or item."""

from collections.abc import Sequence
from dataclasses import dataclass

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.facts import Facts
from bandshare.compiler.analysis.shapes import Shapes
from bandshare.compiler.analysis.values import ABSENT, INT, UNSET_VALUE, Kind, Shape, Value, is_literal
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.memory import REGISTERS, WORD_BYTES, Memory, Reference
from bandshare.compiler.runtime.heap import CELL, HEADER, KEPT, LIMIT, ROOT, ROOT_CELLS, TOP
from bandshare.compiler.runtime.sequences import Tuple

MOST_CELLS = 1 << 26
MOST_CELLS_ON_STACK = 64
ANY_ITEM = "any item"
"""In place of the name of a field, for the items of a sequence."""
ROOT_SITE = -1


@dataclass
class Objects:
    facts: Facts
    shapes: Shapes
    context: Context
    emitter: Emitter
    constants: Constants
    memory: Memory

    # Allocation

    def root(self, class_: type) -> Value:
        """The one object that lasts from call to call."""
        self.facts.on_heap.add([ROOT_SITE])
        address = self.emitter.emit(f"add i64 {REGISTERS}, {WORD_BYTES * ROOT}")
        return Value.of(self.shapes.of_object(class_), address, [ROOT_SITE])

    def allocate(self, class_: type, runtime_class: type | None = None, cells: str | None = None) -> Value:
        """An object whose cells are all unset. By default it has one for each field of its class."""
        emit = self.emitter.emit
        shape = self.shapes.of_object(class_, runtime_class)
        site = self.context.after(shape)
        if cells is None:
            cells = str(len(self.facts.fields.get(shape)))
        if not is_literal(cells) or not 0 <= int(cells) <= MOST_CELLS_ON_STACK:
            self.facts.on_heap.add([site])
            self.emitter.give_up_if(emit(f"icmp ugt i64 {cells}, {MOST_CELLS}"), "a list is too long")
        size_of_cells = emit(f"mul i64 {cells}, {CELL}")
        size = emit(f"add i64 {size_of_cells}, {HEADER}")
        address = self._room_on_heap(size) if site in self.facts.on_heap else self._room_on_stack(int(cells))
        count = self._count_at(address)
        self.memory.fill_with_zeros(count.pointer, size)
        self.memory.store(count, cells)
        return Value.of(shape, address, [site])

    def _room_on_heap(self, size: str) -> str:
        address = self.memory.load(self.memory.register(TOP))
        top = self.emitter.emit(f"add i64 {address}, {size}")
        limit = self.memory.load(self.memory.register(LIMIT))
        self.emitter.give_up_if(self.emitter.emit(f"icmp ugt i64 {top}, {limit}"), "memory is full")
        self.memory.store(self.memory.register(TOP), top)
        return address

    def _room_on_stack(self, cells: int) -> str:
        pointer = self.emitter.stack_slot(HEADER + CELL * cells)
        return self.emitter.emit(f"ptrtoint ptr {pointer} to i64")

    def _count_at(self, address: str) -> Reference:
        return Reference(self.memory.pointer(address), "count")

    # Items

    def tuple_of(self, items: Sequence[Value], class_: type = tuple) -> Value:
        """Its length, and the kinds of each item, are known wherever it goes."""
        with self.context.within(len(items)):
            made = self.allocate(class_, Tuple, str(len(items)))
        (site,) = made.sites
        self.facts.length.add(site, [len(items)])
        for index, item in enumerate(items):
            self.facts.contents.add((site, index), item.kinds)
            self.set_item(made, self.constants.of(index), item)
        return made

    def length(self, sequence: Value) -> Value:
        lengths_by_site = {tuple(self.facts.length.get(site)) for site in sequence.sites}
        if len(lengths_by_site) == 1 and (fixed := lengths_by_site.pop()):
            return self.constants.of(fixed[0])
        return Value.of(INT, self.memory.load(self._count_at(sequence.bits)))

    def item(self, sequence: Value, index: Value) -> Value:
        """The index is not checked."""
        position = index.known
        kinds: set[Kind] = set()
        for site in sequence.sites:
            is_exact = position is not ABSENT and self.facts.length.get(site)
            kinds.update(self.facts.contents.get((site, position if is_exact else ANY_ITEM)))
        if not kinds:
            self.emitter.give_up("an index is out of range")
        return Value.among(frozenset(kinds), *self._load_cell(sequence, index.bits, ANY_ITEM))

    def set_item(self, sequence: Value, index: Value, value: Value) -> None:
        self._store_cell(sequence, index.bits, ANY_ITEM, value)

    # Fields

    def field(self, owner: Value, name: str) -> Value:
        """It may be unset. It is UNSET_VALUE itself if no code sets it."""
        kinds = frozenset(kind for site in owner.sites for kind in self.facts.contents.get((site, name)))
        if not kinds:
            return UNSET_VALUE
        return Value(kinds | UNSET_VALUE.kinds, *self._load_cell(owner, self._index_of(owner, name), name))

    def set_field(self, owner: Value, name: str, value: Value) -> None:
        self._store_cell(owner, self._index_of(owner, name), name, value)

    def _index_of(self, owner: Value, name: str) -> str:
        is_root = ROOT_SITE in owner.sites
        layout: Shape | int = ROOT_SITE if is_root else owner.shape  # the root is one object, whatever its class
        self.facts.fields.add(layout, [name])
        index = self.facts.fields.get(layout).index(name)
        if is_root and index >= ROOT_CELLS:
            self.emitter.give_up("the rule reads too many tables")
        return str(index)

    # Cells

    def _cell(self, owner: Value, index: str, name: str) -> tuple[Reference, Reference]:
        """Its tag and its bits."""
        start = self.memory.pointer(owner.bits, index, CELL)
        tag = self.emitter.emit(f"getelementptr i8, ptr {start}, i64 {HEADER}")
        bits = self.emitter.emit(f"getelementptr i8, ptr {start}, i64 {HEADER + WORD_BYTES}")
        return Reference(tag, ("tag", name)), Reference(bits, ("bits", name))

    def _load_cell(self, owner: Value, index: str, name: str) -> tuple[str, str]:
        tag, bits = self._cell(owner, index, name)
        return self.memory.load(tag), self.memory.load(bits)

    def _store_cell(self, owner: Value, index: str, name: str, value: Value) -> None:
        if value.captures_variables:
            self.emitter.give_up("a generator, or a function that reads its caller's variables, is kept for later")
        for site in owner.sites:
            self.facts.contents.add((site, name), value.kinds)
        tag, bits = self._cell(owner, index, name)
        self.memory.store(tag, value.tag)
        self.memory.store(bits, value.bits)
        if any(kind.site for kind in value.kinds):
            self.facts.on_heap.add(value.sites)
            if any(site in self.facts.on_heap for site in owner.sites):
                self._write_barrier(owner, value)

    def _write_barrier(self, owner: Value, value: Value) -> None:
        """New objects are dropped at the end of a user's turn, unless an older one has come to hold one of them."""
        emit = self.emitter.emit
        kept = self.memory.load(self.memory.register(KEPT))
        top = self.memory.load(self.memory.register(TOP))
        owner_is_old = emit(f"icmp ult i64 {owner.bits}, {kept}")
        value_is_new = emit(f"icmp uge i64 {value.bits}, {kept}")
        must_keep = emit(f"and i1 {owner_is_old}, {value_is_new}")
        self.memory.store(self.memory.register(KEPT), emit(f"select i1 {must_keep}, i64 {top}, i64 {kept}"))
