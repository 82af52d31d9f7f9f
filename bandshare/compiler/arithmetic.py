"""Arithmetic with Python's results. Where Python would raise, or need more than 64 bits, the code gives up."""

import operator
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from bandshare.compiler.memory import Memory
from bandshare.compiler.program import C_FUNCTIONS, HOST
from bandshare.compiler.values import BOOL, FLOAT, INT, NUMBERS, Value

Operator = Callable[[Any, Any], Any]
TOO_LARGE = "a whole number needs more than 64 bits"
BY_ZERO = "a number is divided by zero"
_CHECKED: dict[Operator, str] = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITWISE: dict[Operator, str] = {operator.and_: "and", operator.or_: "or", operator.xor: "xor"}
ORDERS: dict[Operator, tuple[str, str]] = {
    operator.eq: ("eq", "oeq"),
    operator.lt: ("slt", "olt"),
    operator.le: ("sle", "ole"),
    operator.gt: ("sgt", "ogt"),
    operator.ge: ("sge", "oge"),
}
DECLARATIONS = [
    *(
        f"declare double @{HOST}{name}({', '.join(['double'] * count)}) nounwind willreturn memory(none)"
        for name, count in C_FUNCTIONS.items()
    ),
    *(f"declare {{i64, i1}} @llvm.s{name}.with.overflow.i64(i64, i64)" for name in _CHECKED.values()),
    *(f"declare double @llvm.{name}.f64(double)" for name in ("sqrt", "fabs", "floor", "ceil", "rint")),
    "declare i64 @llvm.ctlz.i64(i64, i1)",
    "declare i64 @llvm.smin.i64(i64, i64)",
    "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)",
]


class Arithmetic(Memory):
    """Its methods take numbers of one shape each."""

    def as_number(self, value: Value) -> Value:
        """A member of an IntEnum counts as its value. All else stays as it is."""
        return self.constant(int(value.known)) if isinstance(value.known, IntEnum) else value

    def double(self, number: Value, exactly: bool = False) -> str:
        if (number := self.as_number(number)).shape not in NUMBERS:
            self.give_up(f"a {number.shape.type.__name__} stands where a number should")
        if number.shape is FLOAT:
            return self.emit(f"bitcast i64 {number.bits} to double")
        if exactly:  # Python compares and divides whole numbers without rounding them first
            shifted = self.emit(f"add i64 {number.bits}, {2**53}")
            self.give_up_if(self.emit(f"icmp ugt i64 {shifted}, {2**54}"), "a whole number needs more than 53 bits")
        return self.emit(f"sitofp i64 {number.bits} to double")

    def of_double(self, double: str) -> Value:
        return Value.of(FLOAT, self.emit(f"bitcast double {double} to i64"))

    def order(self, relation: Operator, left: Value, right: Value) -> Value:
        whole, real = ORDERS[relation]
        if FLOAT in (left.shape, right.shape):
            return self.flag(self.emit(f"fcmp {real} double {self.double(left, True)}, {self.double(right, True)}"))
        return self.flag(self.emit(f"icmp {whole} i64 {left.bits}, {right.bits}"))

    def calculate(self, operation: Operator, left: Value, right: Value) -> Value:
        if operation is operator.truediv:
            whole = FLOAT not in (left.shape, right.shape)
            dividend, divisor = self.double(left, whole), self.double(right, whole)
            self.give_up_if(self.emit(f"fcmp oeq double {divisor}, 0.0"), BY_ZERO)
            return self.of_double(self.emit(f"fdiv double {dividend}, {divisor}"))
        if FLOAT in (left.shape, right.shape):
            if operation not in _CHECKED:
                self.give_up(f"{operation.__name__} takes no floats")
            return self.of_double(self.emit(f"f{_CHECKED[operation]} double {self.double(left)}, {self.double(right)}"))
        both = f"i64 {left.bits}, {right.bits}"
        if operation in _CHECKED:
            name = f"llvm.s{_CHECKED[operation]}.with.overflow.i64"
            pair = self.emit(f"call {{i64, i1}} @{name}(i64 {left.bits}, i64 {right.bits})")
            self.give_up_if(self.emit(f"extractvalue {{i64, i1}} {pair}, 1"), TOO_LARGE)
            return Value.of(INT, self.emit(f"extractvalue {{i64, i1}} {pair}, 0"))
        if operation in _BITWISE:
            return Value.of(
                BOOL if left.shape is right.shape is BOOL else INT, self.emit(f"{_BITWISE[operation]} {both}")
            )
        if operation is operator.rshift:
            self.give_up_if(self.emit(f"icmp slt i64 {right.bits}, 0"), "a shift is negative")
            count = self.emit(f"call i64 @llvm.smin.i64(i64 {right.bits}, i64 63)")
            return Value.of(INT, self.emit(f"ashr i64 {left.bits}, {count}"))
        if operation is not operator.lshift:
            self.give_up(f"{operation.__name__} takes no numbers")
        self.give_up_if(self.emit(f"icmp ugt i64 {right.bits}, 62"), TOO_LARGE)
        return self.calculate(operator.mul, left, Value.of(INT, self.emit(f"shl i64 1, {right.bits}")))

    def pick(self, condition: Value, one: Value, other: Value) -> Value:
        holds = self.emit(f"icmp ne i64 {condition.bits}, 0")
        picked = self.emit(f"select i1 {holds}, i64 {one.bits}, i64 {other.bits}, !unpredictable !{{}}")
        return Value.of(one.shape, picked)

    def quotient(self, left: Value, right: Value) -> Value:
        """Rounded towards 0."""
        self.give_up_if(self.emit(f"icmp eq i64 {right.bits}, 0"), BY_ZERO)
        self.give_up_if(self.emit(f"icmp eq i64 {left.bits}, {-(2**63)}"), TOO_LARGE)
        return Value.of(INT, self.emit(f"sdiv i64 {left.bits}, {right.bits}"))

    def whole(self, number: Value, rounding: str | None = None) -> Value:
        """Rounded by the LLVM function of that name, or towards 0."""
        if (number := self.as_number(number)).shape in (INT, BOOL):
            return Value.of(INT, number.bits)
        double = self.exact_function(rounding, self.double(number)) if rounding else self.double(number)
        self.give_up_if(self.emit(f"fcmp uge double {self.exact_function('fabs', double)}, {2.0**63:f}"), TOO_LARGE)
        return Value.of(INT, self.emit(f"fptosi double {double} to i64"))

    def exact_function(self, name: str, double: str) -> str:
        return self.emit(f"call double @llvm.{name}.f64(double {double})")

    def function(self, name: str, *arguments: Value) -> Value:
        """One of `math`. Python raises for most results that are not finite, and has cases of its own for the rest."""
        doubles = ", ".join(f"double {self.double(each)}" for each in arguments)
        result = self.emit(f"call double @{HOST + name if name in C_FUNCTIONS else f'llvm.{name}.f64'}({doubles})")
        endless = self.emit(f"fcmp ueq double {self.exact_function('fabs', result)}, 0x7FF0000000000000")
        self.give_up_if(endless, f"the result of {name}() is not a finite number")
        return self.of_double(result)
