"""What `is`, comparisons and binary operators mean for each pair of shapes."""

import dataclasses
import operator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from types import FunctionType, NoneType
from typing import NoReturn

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.values import ABSENT, BOOL, INT, NUMBERS, Shape, Value
from bandshare.compiler.codegen.arithmetic import COMPARISONS, Arithmetic, Operator
from bandshare.compiler.codegen.constants import IMMUTABLE, Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.codegen.objects import Objects
from bandshare.compiler.runtime import numbers
from bandshare.compiler.semantics.attributes import Attributes
from bandshare.compiler.semantics.caller import Caller
from bandshare.compiler.semantics.classes import SIGNS, in_class
from bandshare.compiler.semantics.copies import Copies
from bandshare.compiler.semantics.methods import Methods
from bandshare.compiler.source.functions import Function

_IN_THE_RUNTIME: dict[Operator, Operator] = {
    operator.floordiv: numbers.floor_divide,
    operator.mod: numbers.modulo,
    operator.pow: numbers.power,
}
SMALL_INTS = range(-5, 257)
"""Python keeps one object for each of these, so `is` compares them by value."""


class Equality(Enum):
    """What `==` goes by. Values that go by different things are never equal, unless one is CUSTOM."""

    NUMBER = auto()
    TEXT = auto()
    IDENTITY = auto()
    FIELDS = auto()
    ITEMS = auto()
    CUSTOM = auto()


@dataclass
class Operators:
    context: Context
    emitter: Emitter
    constants: Constants
    flow: Flow
    objects: Objects
    arithmetic: Arithmetic
    caller: Caller
    copies: Copies
    methods: Methods
    attributes: Attributes

    def apply(self, operation: Operator, left: Value, right: Value, in_place: bool = False) -> Value:
        return self.flow.for_all_shapes((left, right), partial(self._apply, operation, in_place))

    def identical(self, left: Value, right: Value) -> Value:
        """left is right"""
        return self.flow.for_all_shapes((left, right), self._identical)

    def _apply(self, operation: Operator, in_place: bool, left: Value, right: Value) -> Value:
        known = (left.known, right.known)
        if _can_fold(operation, known):
            return self.constants.fold(operation, *known)
        left = self.arithmetic.as_number(left)
        right = self.arithmetic.as_number(right)
        if left.shape in NUMBERS and right.shape in NUMBERS:
            if operation in _IN_THE_RUNTIME:
                return self.caller.invoke(_IN_THE_RUNTIME[operation], left, right)
            if operation in COMPARISONS:
                return self.arithmetic.compare(operation, left, right)
            return self.arithmetic.calculate(operation, left, right)
        if operation is operator.eq:
            return self._equal(left, right)
        return self._on_container(operation, in_place, left, right)

    def _on_container(self, operation: Operator, in_place: bool, left: Value, right: Value) -> Value:
        container, operand = left, right
        if operation is operator.mul and left.shape in NUMBERS:  # 3 * [0] is [0] * 3
            container, operand = right, left
            in_place = False
        container = self.copies.materialize(container)
        if container.shape.runtime_class is None:
            self._refuse(operation, left, right)
        name = _name_of(operation)
        if in_place and self.methods.has_special(container, f"__i{name}__"):
            return self.methods.call_special(container, f"__i{name}__", operand)
        return self.methods.call_special(container, f"__{name}__", operand)

    def _refuse(self, operation: Operator, left: Value, right: Value) -> NoReturn:
        sign = SIGNS[_name_of(operation)]
        self.emitter.give_up(f"`{left.shape.type.__name__} {sign} {right.shape.type.__name__}` is not compiled")

    def _equal(self, left: Value, right: Value) -> Value:
        equalities = {_equality_of(left.shape), _equality_of(right.shape)}
        if Equality.CUSTOM in equalities:
            self._refuse(operator.eq, left, right)
        if equalities == {Equality.IDENTITY}:
            return self._identical(left, right)
        if equalities == {Equality.FIELDS} and left.shape.type is right.shape.type:
            return self.apply(operator.eq, self._compared_fields(left, "left"), self._compared_fields(right, "right"))
        if equalities == {Equality.ITEMS}:
            return self._on_container(operator.eq, False, left, right)
        return self.constants.of(False)

    def _compared_fields(self, owner: Value, side: str) -> Value:
        names = [field.name for field in dataclasses.fields(owner.shape.type) if field.compare]
        with self.context.within(side):
            return self.objects.tuple_of([self.attributes.get(owner, name) for name in names])

    def _identical(self, left: Value, right: Value) -> Value:
        class_ = left.shape.type
        if class_ is not right.shape.type:
            return self.constants.of(False)
        # One Python object may have several copies, and Python may keep one object for two equal tuples.
        address_may_mislead = (self.copies.is_copy(left) and self.copies.is_copy(right)) or issubclass(class_, tuple)
        if left.shape.is_object and right.shape.is_object and not address_may_mislead:
            return self.arithmetic.compare(operator.eq, left, right)
        if left.shape in (INT, BOOL):
            return self._identical_ints(left, right)
        are_constants = left.shape.is_constant and right.shape.is_constant
        if not are_constants or isinstance(left.known, str | tuple | Function):
            self.emitter.give_up(f"`is` between two of {class_.__name__} is not compiled")
        return self.constants.of(left.known is right.known)

    def _identical_ints(self, left: Value, right: Value) -> Value:
        if left.known is not ABSENT and right.known is not ABSENT and left.known in SMALL_INTS:
            return self.constants.of(left.known == right.known)
        emit = self.emitter.emit
        equal = self.arithmetic.compare(operator.eq, left, right)
        position = emit(f"add i64 {left.bits}, {-SMALL_INTS.start}")
        is_large = emit(f"icmp ugt i64 {position}, {len(SMALL_INTS) - 1}")
        is_equal = emit(f"trunc i64 {equal.bits} to i1")
        self.emitter.give_up_if(emit(f"and i1 {is_large}, {is_equal}"), "`is` compares two large numbers")
        return equal


def _name_of(operation: Operator) -> str:
    return operation.__name__.strip("_")


def _can_fold(operation: Operator, operands: tuple[object, object]) -> bool:
    """Not where the result could grow without limit, in one step or from pass to pass."""
    if not all(isinstance(operand, IMMUTABLE) for operand in operands):
        return False
    makes_text = operation not in COMPARISONS and any(isinstance(operand, str) for operand in operands)
    return not makes_text and operation not in (operator.pow, operator.lshift)


def _equality_of(shape: Shape) -> Equality:
    if shape in NUMBERS:
        return Equality.NUMBER
    if isinstance(in_class(shape.type, "__ne__"), FunctionType):
        return Equality.CUSTOM
    method = in_class(shape.type, "__eq__")
    if method in (object.__eq__, NoneType.__eq__):
        return Equality.IDENTITY
    is_generated = isinstance(method, FunctionType) and method.__code__.co_filename == "<string>"
    if is_generated and {"__eq__", "__dataclass_fields__"} <= set(vars(shape.type)):
        return Equality.FIELDS
    if method is str.__eq__:
        return Equality.TEXT
    if method in (tuple.__eq__, list.__eq__, dict.__eq__):
        return Equality.ITEMS
    return Equality.CUSTOM
