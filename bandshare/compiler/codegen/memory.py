"""Loads and stores, in the heap's registers and in plain arrays."""

from collections.abc import Hashable
from typing import NamedTuple

from bandshare.compiler.analysis.values import BOOL, FLOAT, INT, Shape, Value
from bandshare.compiler.codegen.emitter import Emitter

REGISTERS = "%registers"
"""The first parameter of every function: the address of the heap's registers."""
WORD_BYTES = 8
MEMORY_DECLARATIONS = ["declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"]
ALIAS_ROOT_METADATA = '!0 = !{!"memory"}'
FIRST_FREE_METADATA = 2


class Reference(NamedTuple):
    pointer: str
    region: Hashable
    """Two accesses to different regions never alias, which lets LLVM keep values in the processor's registers."""
    type: str = "i64"


class Element(NamedTuple):
    """The type of an array's numbers."""

    shape: Shape
    size: int


INT64 = Element(INT, 8)
FLOAT64 = Element(FLOAT, 8)
UINT32 = Element(INT, 4)


class Memory:
    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._regions: dict[Hashable, int] = {}
        """Each has two nodes of metadata: its type, at this number, and then its access tag."""

    def alias_metadata(self) -> list[str]:
        lines = []
        for node in self._regions.values():
            lines.append(f'!{node} = !{{!"{node}", !0, i64 0}}')
            lines.append(f"!{node + 1} = !{{!{node}, !{node}, i64 0}}")
        return lines

    def _access_tag(self, region: Hashable) -> str:
        node = self._regions.setdefault(region, FIRST_FREE_METADATA + 2 * len(self._regions))
        return f"!tbaa !{node + 1}"

    def pointer(self, address: str, index: str | int = 0, size: int = 1) -> str:
        """To the entry at an index, where entries of `size` bytes begin at an address."""
        start = self._emitter.emit(f"inttoptr i64 {address} to ptr")
        return self._emitter.emit(f"getelementptr [{size} x i8], ptr {start}, i64 {index}")

    def load(self, source: Reference) -> str:
        return self._emitter.emit(f"load {source.type}, ptr {source.pointer}, {self._access_tag(source.region)}")

    def store(self, target: Reference, bits: str) -> None:
        self._emitter.append(f"store {target.type} {bits}, ptr {target.pointer}, {self._access_tag(target.region)}")

    def fill_with_zeros(self, pointer: str, size: str) -> None:
        self._emitter.append(f"call void @llvm.memset.p0.i64(ptr align 8 {pointer}, i8 0, i64 {size}, i1 false)")

    def register(self, index: int) -> Reference:
        return Reference(self.pointer(REGISTERS, index, WORD_BYTES), ("register", index))

    def array_item(self, element: Element, address: Value, index: Value) -> Value:
        bits = self.load(self._in_array(element, address, index))
        if element is UINT32:
            bits = self._emitter.emit(f"zext i32 {bits} to i64")
        return Value.of(element.shape, bits)

    def set_array_item(self, element: Element, address: Value, index: Value, value: Value) -> None:
        shape = INT if value.shape is BOOL else value.shape
        if shape is not element.shape:
            self._emitter.give_up(f"a {value.shape.type.__name__} stands where a {element.shape.type.__name__} should")
        bits = value.bits
        if element is UINT32:
            bits = self._emitter.emit(f"trunc i64 {bits} to i32")
        self.store(self._in_array(element, address, index), bits)

    def _in_array(self, element: Element, address: Value, index: Value) -> Reference:
        return Reference(self.pointer(address.bits, index.bits, element.size), element, f"i{8 * element.size}")
