"""Packing values into tuples and dicts, and taking them out by index, by unpacking or through an iterator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.values import ABSENT, Value
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.codegen.objects import Objects
from bandshare.compiler.runtime.sequences import Tuple
from bandshare.compiler.semantics.caller import Caller, Keywords
from bandshare.compiler.semantics.copies import Copies
from bandshare.compiler.semantics.methods import Methods
from bandshare.compiler.source.functions import Function

MOST_UNROLLED = 8


@dataclass
class Containers:
    context: Context
    emitter: Emitter
    constants: Constants
    flow: Flow
    objects: Objects
    caller: Caller
    copies: Copies
    methods: Methods

    def new_tuple(self, items: Sequence[Value]) -> Value:
        """A tuple of constants is itself a constant."""
        known = tuple(item.known for item in items)
        if any(item is ABSENT or isinstance(item, Function) for item in known):
            return self.objects.tuple_of(items)
        return self.constants.of(known)

    def new_dict(self, pairs: Sequence[tuple[Value, Value]]) -> Value:
        made = self.caller.invoke(dict)
        for index, (key, value) in enumerate(pairs):
            with self.context.within(index):
                self.methods.call_special(made, "__setitem__", key, value)
        return made

    def dict_of_keywords(self, keywords: Keywords) -> Value:
        return self.new_dict([(self.constants.of(name), value) for name, value in keywords.items()])

    def item(self, owner: Value, index: Value) -> Value:
        items = owner.known
        if type(items) is tuple and type(index.known) is int and 0 <= index.known < len(items):
            return self.constants.of(items[index.known])
        return self.methods.call_special(owner, "__getitem__", index)

    def unpack(self, value: Value, count: int | None = None) -> list[Value]:
        """Without `count`, the length must be known while translating."""
        known = value.known
        if isinstance(known, tuple) and count in (None, len(known)):
            return [self.constants.of(item) for item in known]
        if not all(shape.runtime_class is Tuple for shape in value.shapes):
            value = self.caller.invoke(tuple, value)
            value = self.flow.for_each_shape(value, self.copies.materialize)
        length = self.objects.length(value)
        if count is None:
            if length.known is ABSENT:
                self.emitter.give_up("`*` in a call is compiled only for a tuple of a fixed length")
            count = int(length.known)
        elif length.known != count:
            differs = self.emitter.emit(f"icmp ne i64 {length.bits}, {count}")
            self.emitter.give_up_if(differs, f"there are not {count} values to unpack")
        return [self.objects.item(value, self.constants.of(index)) for index in range(count)]

    def iterator(self, iterable: Value) -> Value:
        """Calls __iter__. The result is a generator, or a tuple over which a loop is unrolled."""
        return self.flow.for_each_shape(iterable, self._iterator)

    def _iterator(self, iterable: Value) -> Value:
        if is_unrolled(iterable.known) or is_generator(iterable.known):
            return iterable
        return self.flow.for_each_shape(self.methods.call_special(iterable, "__iter__"), self._require_generator)

    def _require_generator(self, value: Value) -> Value:
        if not is_generator(value.known):
            self.emitter.give_up("__iter__ returns no generator")
        return value


def is_unrolled(constant: Any) -> bool:
    return type(constant) is tuple and len(constant) <= MOST_UNROLLED


def is_generator(constant: Any) -> bool:
    return isinstance(constant, Function) and constant.is_called
