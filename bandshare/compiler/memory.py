"""Objects in memory. Each is a count of cells, and then those cells: a tag and 64 bits for each field or item."""

from collections.abc import Hashable, Sequence
from typing import Any

from bandshare.compiler.flow import Flow, holds_a_frame
from bandshare.compiler.runtime.heap import CELL, HEADER, KEPT, LIMIT, ROOT, ROOT_CELLS, TOP
from bandshare.compiler.runtime.sequences import Tuple
from bandshare.compiler.values import ABSENT, INT, NOTHING, Findings, Shape, Value

MOST_CELLS = 1 << 26
ANY_ITEM = "any item"
ROOT_SITE = -1


class Memory(Flow):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self.regions: dict[Hashable, int] = {}
        """Two accesses to different regions never meet, which lets LLVM keep values in registers."""

    def region_metadata(self) -> list[str]:
        return [
            f'!{at} = !{{!"{at}", !0, i64 0}}\n!{at + 1} = !{{!{at}, !{at}, i64 0}}' for at in self.regions.values()
        ]

    def _region(self, region: Hashable) -> str:
        return f"!tbaa !{self.regions.setdefault(region, 2 + 2 * len(self.regions)) + 1}"

    def offset(self, address: str, count: str | int, width: int = 1) -> str:
        """A pointer to so many entries of `width` bytes past an address."""
        pointer = self.emit(f"inttoptr i64 {address} to ptr")
        return self.emit(f"getelementptr [{width} x i8], ptr {pointer}, i64 {count}")

    def load(self, pointer: str, region: Hashable, type_: str = "i64") -> str:
        return self.emit(f"load {type_}, ptr {pointer}, {self._region(region)}")

    def store(self, pointer: str, region: Hashable, bits: str, type_: str = "i64") -> None:
        self.lines.append(f"store {type_} {bits}, ptr {pointer}, {self._region(region)}")

    def register(self, index: int) -> tuple[str, Hashable]:
        return self.offset("%registers", index, 8), ("register", index)

    def object_shape(self, type_: type, methods: Any = None) -> Shape:
        return self.findings.shape(("object", type_, methods), True, type_, methods=methods)

    def root(self, type_: type) -> Value:
        self.findings.add([True], "on heap", ROOT_SITE)
        return Value.of(self.object_shape(type_), self.emit(f"add i64 %registers, {8 * ROOT}"), [ROOT_SITE])

    def allocate(self, shape: Shape, cells: str | None = None) -> Value:
        """An object whose cells are all unset. By default it has one for each field of its class."""
        site, cells = self.findings.number(self.path, shape), cells or str(len(self.findings.get("fields", shape)))
        if cells.startswith("%") or not 0 <= int(cells) <= 64:
            self.findings.add([True], "on heap", site)
            self.give_up_if(self.emit(f"icmp ugt i64 {cells}, {MOST_CELLS}"), "a list is too long")
        size = self.emit(f"add i64 {self.emit(f'mul i64 {cells}, {CELL}')}, {HEADER}")
        if self.findings.get("on heap", site):
            address = self.load(*self.register(TOP))
            top = self.emit(f"add i64 {address}, {size}")
            self.give_up_if(self.emit(f"icmp ugt i64 {top}, {self.load(*self.register(LIMIT))}"), "memory is full")
            self.store(*self.register(TOP), top)
        else:
            self.prologue.append(f"%{(room := self.name())} = alloca [{HEADER + CELL * int(cells)} x i8], align 8")
            address = self.emit(f"ptrtoint ptr %{room} to i64")
        start = self.offset(address, 0)
        self.lines.append(f"call void @llvm.memset.p0.i64(ptr align 8 {start}, i8 0, i64 {size}, i1 false)")
        self.store(start, "count", cells)
        return Value.of(shape, address, [site])

    def tuple_of(self, items: Sequence[Value], type_: type = tuple) -> Value:
        """Its length, and the kinds of each item, are known wherever it goes."""
        with self.within(len(items)):
            made = self.allocate(self.object_shape(type_, Tuple), str(len(items)))
        self.findings.add([len(items)], "length", *made.sites)
        for index, item in enumerate(items):
            self.findings.add(item.kinds, "held", *made.sites, index)
            self.set_item(made, self.constant(index), item)
        return made

    def length(self, cells: Value) -> Value:
        lengths = {tuple(self.findings.get("length", site)) for site in cells.sites}
        if len(lengths) == 1 and (length := lengths.pop()):
            return self.constant(length[0])
        return Value.of(INT, self.load(self.offset(cells.bits, 0), "count"))

    def item(self, cells: Value, index: Value) -> Value:
        at = index.known
        slots = {
            site: at if at is not ABSENT and self.findings.get("length", site) else ANY_ITEM for site in cells.sites
        }
        kinds = frozenset(kind for slot in slots.items() for kind in self.findings.get("held", *slot))
        if not kinds:
            self.give_up("an index is out of range")
        return Value.among(kinds, *self._cell(cells, index.bits, ANY_ITEM))

    def set_item(self, cells: Value, index: Value, value: Value) -> None:
        self._set_cell(cells, index.bits, ANY_ITEM, value)

    def field(self, owner: Value, name: str) -> Value:
        """It may be unset."""
        kinds = frozenset(kind for site in owner.sites for kind in self.findings.get("held", site, name))
        if not kinds:
            return NOTHING
        return Value(kinds | NOTHING.kinds, *self._cell(owner, self._position(owner, name), name))

    def set_field(self, owner: Value, name: str, value: Value) -> None:
        self._set_cell(owner, self._position(owner, name), name, value)

    def _position(self, owner: Value, name: str) -> str:
        layout = ROOT_SITE if ROOT_SITE in owner.sites else owner.shape  # the root is one, whatever its class
        self.findings.add([name], "fields", layout)
        position = self.findings.get("fields", layout).index(name)
        if layout == ROOT_SITE and position >= ROOT_CELLS:
            self.give_up("the rule reads too many tables")
        return str(position)

    def _pointers(self, owner: Value, index: str) -> list[str]:
        """To the tag and the bits of a cell."""
        cell = self.offset(owner.bits, index, CELL)
        return [self.emit(f"getelementptr i8, ptr {cell}, i64 {HEADER + word}") for word in (0, 8)]

    def _cell(self, owner: Value, index: str, slot: str) -> tuple[str, str]:
        tag, bits = self._pointers(owner, index)
        return self.load(tag, ("tag", slot)), self.load(bits, ("bits", slot))

    def _set_cell(self, owner: Value, index: str, slot: str, value: Value) -> None:
        if holds_a_frame(value):
            self.give_up("a generator, or a function that reads its caller's variables, is kept for later")
        for site in owner.sites:
            self.findings.add(value.kinds, "held", site, slot)
        tag, bits = self._pointers(owner, index)
        self.store(tag, ("tag", slot), value.tag)
        self.store(bits, ("bits", slot), value.bits)
        if any(kind.site for kind in value.kinds):
            self.outlives_its_turn(value)
            if any(self.findings.get("on heap", site) for site in owner.sites):
                self._keep_if_older(owner, value)

    def _keep_if_older(self, owner: Value, value: Value) -> None:
        """New objects are dropped at the end of a user's turn, unless an older one has come to hold one of them."""
        kept, top = self.load(*self.register(KEPT)), self.load(*self.register(TOP))
        older, newer = self.emit(f"icmp ult i64 {owner.bits}, {kept}"), self.emit(f"icmp uge i64 {value.bits}, {kept}")
        holds = self.emit(f"and i1 {older}, {newer}")
        self.store(*self.register(KEPT), self.emit(f"select i1 {holds}, i64 {top}, i64 {kept}"))
