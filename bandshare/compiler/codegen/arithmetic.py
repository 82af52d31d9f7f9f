"""Arithmetic with Python's results. Where Python would raise, or need more than 64 bits, the code gives up."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from bandshare.compiler.analysis.values import BOOL, FLOAT, INT, NUMBERS, Value
from bandshare.compiler.codegen.c_library import C_FUNCTIONS, symbol_of
from bandshare.compiler.codegen.constants import TOO_LARGE, Constants
from bandshare.compiler.codegen.emitter import Emitter

Operator = Callable[[Any, Any], Any]
BY_ZERO = "a number is divided by zero"
INFINITY = "0x7FF0000000000000"
COMPARISONS: dict[Operator, tuple[str, str]] = {
    operator.eq: ("eq", "oeq"),
    operator.lt: ("slt", "olt"),
    operator.le: ("sle", "ole"),
    operator.gt: ("sgt", "ogt"),
    operator.ge: ("sge", "oge"),
}
"""LLVM's predicates for integers and for floats."""
_MAY_OVERFLOW: dict[Operator, str] = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITWISE: dict[Operator, str] = {operator.and_: "and", operator.or_: "or", operator.xor: "xor"}
ARITHMETIC_DECLARATIONS = [
    *(
        f"declare double @{symbol_of(name)}({', '.join(['double'] * count)}) nounwind willreturn memory(none)"
        for name, count in C_FUNCTIONS.items()
    ),
    *(f"declare {{i64, i1}} @llvm.s{name}.with.overflow.i64(i64, i64)" for name in _MAY_OVERFLOW.values()),
    *(f"declare double @llvm.{name}.f64(double)" for name in ("sqrt", "fabs", "floor", "ceil", "rint")),
    "declare i64 @llvm.ctlz.i64(i64, i1)",
    "declare i64 @llvm.smin.i64(i64, i64)",
]


@dataclass
class Arithmetic:
    """Its methods take numbers of one shape each."""

    emitter: Emitter
    constants: Constants

    # Conversions

    def as_number(self, value: Value) -> Value:
        """A member of an IntEnum counts as its value. All else stays as it is."""
        known = value.known
        return self.constants.of(int(known)) if isinstance(known, IntEnum) else value

    def to_float(self, number: Value) -> Value:
        return self._from_double(self._double(number))

    def to_int(self, number: Value, rounding: str | None = None) -> Value:
        """Rounded by the LLVM function of that name, or towards 0."""
        number = self.as_number(number)
        if number.shape in (INT, BOOL):
            return Value.of(INT, number.bits)
        double = self._double(number)
        if rounding is not None:
            double = self._llvm_function(rounding, double)
        magnitude = self._llvm_function("fabs", double)
        self._give_up_if(f"fcmp uge double {magnitude}, {2.0**63:f}", TOO_LARGE)
        return Value.of(INT, self.emitter.emit(f"fptosi double {double} to i64"))

    def _double(self, number: Value, exactly: bool = False) -> str:
        """An operand of LLVM's type `double`. Python compares and divides whole numbers `exactly`."""
        number = self.as_number(number)
        if number.shape not in NUMBERS:
            self.emitter.give_up(f"a {number.shape.type.__name__} stands where a number should")
        if number.shape is FLOAT:
            return self.emitter.emit(f"bitcast i64 {number.bits} to double")
        if exactly:
            shifted = self.emitter.emit(f"add i64 {number.bits}, {2**53}")
            self._give_up_if(f"icmp ugt i64 {shifted}, {2**54}", "a whole number needs more than 53 bits")
        return self.emitter.emit(f"sitofp i64 {number.bits} to double")

    def _from_double(self, double: str) -> Value:
        return Value.of(FLOAT, self.emitter.emit(f"bitcast double {double} to i64"))

    # Operators

    def compare(self, relation: Operator, left: Value, right: Value) -> Value:
        for_integers, for_floats = COMPARISONS[relation]
        if FLOAT in (left.shape, right.shape):
            operands = f"{self._double(left, exactly=True)}, {self._double(right, exactly=True)}"
            return self.emitter.as_bool(self.emitter.emit(f"fcmp {for_floats} double {operands}"))
        return self.emitter.as_bool(self.emitter.emit(f"icmp {for_integers} i64 {left.bits}, {right.bits}"))

    def calculate(self, operation: Operator, left: Value, right: Value) -> Value:
        if operation is operator.truediv:
            return self._divide(left, right)
        if FLOAT in (left.shape, right.shape):
            return self._on_floats(operation, left, right)
        if operation in _MAY_OVERFLOW:
            return self._checked_for_overflow(operation, left, right)
        if operation in _BITWISE:
            shape = BOOL if left.shape is BOOL and right.shape is BOOL else INT
            return Value.of(shape, self.emitter.emit(f"{_BITWISE[operation]} i64 {left.bits}, {right.bits}"))
        if operation is operator.rshift:
            return self._shift_right(left, right)
        if operation is operator.lshift:
            return self._shift_left(left, right)
        return self.emitter.give_up(f"{operation.__name__} takes no numbers")

    def _divide(self, left: Value, right: Value) -> Value:
        are_whole = FLOAT not in (left.shape, right.shape)
        dividend = self._double(left, exactly=are_whole)
        divisor = self._double(right, exactly=are_whole)
        self._give_up_if(f"fcmp oeq double {divisor}, 0.0", BY_ZERO)
        return self._from_double(self.emitter.emit(f"fdiv double {dividend}, {divisor}"))

    def _on_floats(self, operation: Operator, left: Value, right: Value) -> Value:
        if operation not in _MAY_OVERFLOW:
            self.emitter.give_up(f"{operation.__name__} takes no floats")
        operands = f"{self._double(left)}, {self._double(right)}"
        return self._from_double(self.emitter.emit(f"f{_MAY_OVERFLOW[operation]} double {operands}"))

    def _checked_for_overflow(self, operation: Operator, left: Value, right: Value) -> Value:
        function = f"llvm.s{_MAY_OVERFLOW[operation]}.with.overflow.i64"
        pair = self.emitter.emit(f"call {{i64, i1}} @{function}(i64 {left.bits}, i64 {right.bits})")
        self._give_up_if(f"extractvalue {{i64, i1}} {pair}, 1", TOO_LARGE)
        return Value.of(INT, self.emitter.emit(f"extractvalue {{i64, i1}} {pair}, 0"))

    def _shift_right(self, number: Value, places: Value) -> Value:
        self._give_up_if(f"icmp slt i64 {places.bits}, 0", "a shift is negative")
        clipped = self.emitter.emit(f"call i64 @llvm.smin.i64(i64 {places.bits}, i64 63)")
        return Value.of(INT, self.emitter.emit(f"ashr i64 {number.bits}, {clipped}"))

    def _shift_left(self, number: Value, places: Value) -> Value:
        self._give_up_if(f"icmp ugt i64 {places.bits}, 62", TOO_LARGE)
        factor = Value.of(INT, self.emitter.emit(f"shl i64 1, {places.bits}"))
        return self._checked_for_overflow(operator.mul, number, factor)

    def quotient(self, left: Value, right: Value) -> Value:
        """Rounded towards 0."""
        self._give_up_if(f"icmp eq i64 {right.bits}, 0", BY_ZERO)
        self._give_up_if(f"icmp eq i64 {left.bits}, {-(2**63)}", TOO_LARGE)
        return Value.of(INT, self.emitter.emit(f"sdiv i64 {left.bits}, {right.bits}"))

    def negate_float(self, number: Value) -> Value:
        return self._from_double(self.emitter.emit(f"fneg double {self._double(number)}"))

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        """Without a branch."""
        bit = self.emitter.emit(f"icmp ne i64 {condition.bits}, 0")
        bits = self.emitter.emit(f"select i1 {bit}, i64 {if_true.bits}, i64 {if_false.bits}, !unpredictable !{{}}")
        return Value.of(if_true.shape, bits)

    # Functions

    def leading_zeros(self, number: Value) -> Value:
        return Value.of(INT, self.emitter.emit(f"call i64 @llvm.ctlz.i64(i64 {number.bits}, i1 0)"))

    def fabs(self, number: Value) -> Value:
        return self._from_double(self._llvm_function("fabs", self._double(number)))

    def math_function(self, name: str, *arguments: Value) -> Value:
        """Python raises for most results that are not finite, and has cases of its own for the rest."""
        symbol = symbol_of(name) if name in C_FUNCTIONS else f"llvm.{name}.f64"
        operands = ", ".join(f"double {self._double(argument)}" for argument in arguments)
        result = self.emitter.emit(f"call double @{symbol}({operands})")
        magnitude = self._llvm_function("fabs", result)
        self._give_up_if(f"fcmp ueq double {magnitude}, {INFINITY}", f"the result of {name}() is not a finite number")
        return self._from_double(result)

    def _llvm_function(self, name: str, double: str) -> str:
        return self.emitter.emit(f"call double @llvm.{name}.f64(double {double})")

    def _give_up_if(self, test: str, reason: str) -> None:
        self.emitter.give_up_if(self.emitter.emit(test), reason)
