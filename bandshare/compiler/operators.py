"""What truth, identity, comparisons and operators mean for each shape."""

import dataclasses
import operator
from collections.abc import Callable
from enum import Enum
from functools import partial
from types import FunctionType, NoneType, UnionType
from typing import Any

from bandshare.compiler.arithmetic import ORDERS, Operator
from bandshare.compiler.functions import Function
from bandshare.compiler.runtime import numbers
from bandshare.compiler.semantics import COPIES, SIGNS, Semantics, in_class
from bandshare.compiler.values import ABSENT, BOOL, INT, NUMBERS, Shape, Value

_IN_THE_RUNTIME: dict[Operator, Callable[..., Any]] = {
    operator.floordiv: numbers.floor_divide,
    operator.mod: numbers.modulo,
    operator.pow: numbers.power,
}
_NEVER_CHANGE = (int, float, str, NoneType, Enum, type, UnionType, FunctionType)
"""What an operator makes of these can be worked out while translating."""


class Operators(Semantics):
    def truth(self, value: Value) -> Value:
        def of(one: Value) -> Value:
            if isinstance(one.known, (*_NEVER_CHANGE, tuple, list, dict, Function)):
                return self.constant(bool(one.known))
            if one.shape in NUMBERS:
                return one if one.shape is BOOL else self.negation(self.order(operator.eq, one, self.constant(0)))
            one = self.in_memory(one)
            if hasattr(one.shape.type, "__bool__") and not one.shape.methods:
                return self.cases(self.special(one, "__bool__"), partial(self._returned, "__bool__", BOOL))
            if hasattr(one.shape.type, "__len__"):
                return self.truth(self.size(one))
            return self.constant(True)

        return self.cases(value, of)

    def size(self, value: Value) -> Value:
        def of(one: Value) -> Value:
            size = self.special(one, "__len__")
            if not one.shape.is_object or one.shape.methods:
                return size
            size = self.cases(size, partial(self._returned, "__len__", INT))
            self.give_up_if(self.emit(f"icmp slt i64 {size.bits}, 0"), "__len__ returns a negative number")
            return size

        return self.cases(value, of)

    def _returned(self, method: str, wanted: Shape, result: Value) -> Value:
        return result if result.shape is wanted else self.give_up(f"{method} returns no {wanted.type.__name__}")

    def negation(self, flag: Value) -> Value:
        if flag.known is not ABSENT:
            return self.constant(not flag.known)
        return Value.of(BOOL, self.emit(f"xor i64 {flag.bits}, 1"))

    def each_pair(self, left: Value, right: Value, handle: Callable[[Value, Value], Value]) -> Value:
        return self.cases(left, lambda one: self.cases(right, partial(handle, one)))

    def identical(self, left: Value, right: Value) -> Value:
        shape = left.shape
        if shape.type is not right.shape.type:
            return self.constant(False)
        are_copies = all(each.shape.methods in COPIES.values() or self.users_share(each) for each in (left, right))
        if shape.is_object and right.shape.is_object and not issubclass(shape.type, tuple) and not are_copies:
            return self.order(operator.eq, left, right)
        if shape in (INT, BOOL):
            if left.known is not ABSENT and right.known is not ABSENT and -5 <= left.known <= 256:
                return self.constant(left.known == right.known)
            equal = self.order(operator.eq, left, right)
            large = self.emit(f"icmp ugt i64 {self.emit(f'add i64 {left.bits}, 5')}, 261")  # Python keeps -5 to 256
            in_doubt = self.emit(f"and i1 {large}, {self.emit(f'trunc i64 {equal.bits} to i1')}")
            self.give_up_if(in_doubt, "`is` compares two large numbers")
            return equal
        if not (shape.is_constant and right.shape.is_constant) or isinstance(left.known, str | tuple | Function):
            self.give_up(f"`is` between two of {shape.type.__name__} is not compiled")
        return self.constant(left.known is right.known)

    def operate(self, operation: Operator, left: Value, right: Value, in_place: bool = False) -> Value:
        return self.each_pair(left, right, partial(self._operate, operation, in_place))

    def worked_out(self, function: Callable[..., Any], *known: Any) -> Value:
        try:
            return self.constant(function(*known))
        except (TypeError, ValueError, ArithmeticError) as error:
            self.give_up(str(error))

    def _operate(self, operation: Operator, in_place: bool, left: Value, right: Value) -> Value:
        known, name = (left.known, right.known), operation.__name__.strip("_")
        makes_text = operation not in ORDERS and any(isinstance(each, str) for each in known)
        grows = makes_text or operation in (operator.pow, operator.lshift)
        if all(isinstance(each, _NEVER_CHANGE) for each in known) and not grows:
            return self.worked_out(operation, *known)
        left, right = self.as_number(left), self.as_number(right)
        if left.shape in NUMBERS and right.shape in NUMBERS:
            if operation in _IN_THE_RUNTIME:
                return self.use(_IN_THE_RUNTIME[operation], left, right)
            return (self.order if operation in ORDERS else self.calculate)(operation, left, right)
        refusal = f"`{left.shape.type.__name__} {SIGNS[name]} {right.shape.type.__name__}` is not compiled"
        if operation is operator.eq:
            ways = {_way_to_compare(left), _way_to_compare(right)}
            if "its own" in ways:
                self.give_up(refusal)
            if ways == {"identity"}:
                return self.identical(left, right)
            if ways == {"fields"} and left.shape.type is right.shape.type:
                return self.operate(operation, self._compared_fields(left, 0), self._compared_fields(right, 1))
            if ways != {"items"}:
                return self.constant(False)
        if operation is operator.mul and left.shape in NUMBERS:
            left, right, in_place = right, left, False
        if not (left := self.in_memory(left)).shape.methods:
            self.give_up(refusal)
        changes_itself = in_place and self.has_special(left, f"__i{name}__")
        return self.special(left, f"__i{name}__" if changes_itself else f"__{name}__", right)

    def _compared_fields(self, owner: Value, side: int) -> Value:
        names = [field.name for field in dataclasses.fields(owner.shape.type) if field.compare]
        with self.within(side):
            return self.tuple_of([self.attribute(owner, name) for name in names])


def _way_to_compare(value: Value) -> str:
    """What its `==` goes by. Values of two different ways are never equal, unless one has a way of its own."""
    method = in_class(value.shape.type, "__eq__")
    if value.shape in NUMBERS:
        return "number"
    if isinstance(in_class(value.shape.type, "__ne__"), FunctionType):
        return "its own"
    if method in (object.__eq__, NoneType.__eq__):
        return "identity"
    is_generated = isinstance(method, FunctionType) and method.__code__.co_filename == "<string>"
    if is_generated and {"__eq__", "__dataclass_fields__"} <= set(vars(value.shape.type)):
        return "fields"
    if method is str.__eq__:
        return "text"
    return "items" if method in (tuple.__eq__, list.__eq__, dict.__eq__) else "its own"
