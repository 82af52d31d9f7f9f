"""The functions that are not inlined: a program's entries, and those that are marked `out_of_line`.

Each is an LLVM function that takes the address of the registers, and then a tag and bits for each argument.
"""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import FunctionType

from bandshare.compiler.analysis.facts import Facts
from bandshare.compiler.analysis.values import INT, Kind, Value
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.memory import REGISTERS


@dataclass
class Subroutines:
    facts: Facts
    emitter: Emitter
    _entries: list[FunctionType] = field(default_factory=list, init=False)
    _needed: list[FunctionType] = field(default_factory=list, init=False)

    def add_entry(self, entry: FunctionType) -> None:
        """Python calls it, with one int."""
        self.facts.arguments.add((entry, 0), [Kind(INT)])
        self._entries.append(entry)
        self._needed.append(entry)

    def needed(self) -> Iterator[FunctionType]:
        """It includes those that are first called while the earlier ones are translated."""
        yield from self._needed

    def call(self, function: FunctionType, arguments: Sequence[Value]) -> None:
        if function not in self._needed:
            self._needed.append(function)
        for index, value in enumerate(arguments):
            self.facts.arguments.add((function, index), value.kinds)
        operands = "".join(f", i64 {value.tag}, i64 {value.bits}" for value in arguments)
        status = self.emitter.emit(f"call i32 @{function.__name__}(i64 {REGISTERS}{operands})")
        self.emitter.propagate(status)

    def parameters_of(self, function: FunctionType) -> list[Value]:
        """Each has the kinds that any call passes."""
        parameters = []
        for index in _positions(function):
            kinds = frozenset(self.facts.arguments.get((function, index)))
            parameters.append(Value.among(kinds, f"%tag{index}", f"%bits{index}"))
        return parameters

    def header_of(self, function: FunctionType) -> str:
        linkage = "external" if function in self._entries else "internal"
        parameters = "".join(f", i64 %tag{index}, i64 %bits{index}" for index in _positions(function))
        return f"define {linkage} i32 @{function.__name__}(i64 {REGISTERS}{parameters}) noinline nounwind"


def _positions(function: FunctionType) -> range:
    return range(len(inspect.signature(function).parameters))
