"""The truth of a value, and its length, which decides the truth of a container."""

import operator
from dataclasses import dataclass
from functools import partial

from bandshare.compiler.analysis.values import ABSENT, BOOL, INT, NUMBERS, Shape, Value
from bandshare.compiler.codegen.arithmetic import Arithmetic
from bandshare.compiler.codegen.constants import IMMUTABLE, Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.semantics.copies import Copies
from bandshare.compiler.semantics.methods import Methods
from bandshare.compiler.source.functions import Function

_FOLDED = (*IMMUTABLE, tuple, list, dict, Function)


@dataclass
class Truth:
    emitter: Emitter
    constants: Constants
    flow: Flow
    arithmetic: Arithmetic
    copies: Copies
    methods: Methods

    def of(self, value: Value) -> Value:
        """bool(value)"""
        return self.flow.for_each_shape(value, self._of)

    def negation(self, flag: Value) -> Value:
        """not flag, for a bool."""
        if flag.known is not ABSENT:
            return self.constants.of(not flag.known)
        return Value.of(BOOL, self.emitter.emit(f"xor i64 {flag.bits}, 1"))

    def length(self, value: Value) -> Value:
        """len(value)"""
        return self.flow.for_each_shape(value, self._length)

    def _of(self, value: Value) -> Value:
        known = value.known
        if isinstance(known, _FOLDED):
            return self.constants.of(bool(known))
        if value.shape is BOOL:
            return value
        if value.shape in NUMBERS:
            is_zero = self.arithmetic.compare(operator.eq, value, self.constants.of(0))
            return self.negation(is_zero)
        value = self.copies.materialize(value)
        if hasattr(value.shape.type, "__bool__") and value.shape.runtime_class is None:
            result = self.methods.call_special(value, "__bool__")
            return self.flow.for_each_shape(result, partial(self._require, BOOL, "__bool__"))
        if hasattr(value.shape.type, "__len__"):
            return self.of(self.length(value))
        return self.constants.of(True)

    def _length(self, value: Value) -> Value:
        length = self.methods.call_special(value, "__len__")
        is_users_class = value.shape.is_object and value.shape.runtime_class is None
        if is_users_class:
            length = self.flow.for_each_shape(length, partial(self._require, INT, "__len__"))
            is_negative = self.emitter.emit(f"icmp slt i64 {length.bits}, 0")
            self.emitter.give_up_if(is_negative, "__len__ returns a negative number")
        return length

    def _require(self, shape: Shape, method: str, result: Value) -> Value:
        if result.shape is not shape:
            self.emitter.give_up(f"{method} returns no {shape.type.__name__}")
        return result
