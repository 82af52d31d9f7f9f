"""Operators and functions of numbers that take more than one instruction."""

import math
import operator
from typing import Any

from bandshare.compiler.runtime.heap import LAST_BASE, LAST_EXPONENT, LAST_POWER
from bandshare.compiler.runtime.marks import Omitted, implements
from bandshare.compiler.runtime.primitives import (
    as_float,
    c_exp,
    c_log,
    c_pow,
    float_at,
    give_up,
    leading_zeros,
    negate_float,
    quotient,
    registers,
    set_float_at,
)


class Int:
    def bit_length(self: Any) -> int:
        return 64 - leading_zeros(abs(self))


class Float:
    def is_integer(self: Any) -> Any:
        return self % 1 == 0


@implements(operator.index)
def whole(number: Any) -> int:
    if not isinstance(number, int):
        give_up("a whole number is needed")
    return int(number)


@implements(float)
def float_(number: Any = 0.0) -> float:
    return as_float(number)


def rounded(number: Any, ndigits: Any) -> Any:
    """Python rounds a float's exact value, so what looks like a tie after scaling may be none."""
    if not 0 <= whole(ndigits) <= 18:
        give_up("round() is compiled only for 0 to 18 digits")
    if isinstance(number, int):
        return int(number)
    scale = as_float(10**ndigits)
    scaled = math.fabs(number) * scale
    if not scaled < 2**51:
        give_up("round() is compiled only for results of up to 15 digits")
    nearest = round(scaled)
    if abs(scaled - nearest) == 0.5 and (lost := _lost_in_product(math.fabs(number), scale)):
        nearest = math.ceil(scaled) if lost > 0 else math.floor(scaled)
    if not nearest:
        return 0.0 * number  # a zero with the number's sign
    return (nearest if number > 0 else -nearest) / scale


def _lost_in_product(left: float, right: float) -> float:
    """The true product less the rounded one (Dekker, 1971)."""
    high, low = _halves(left)
    other_high, other_low = _halves(right)
    return high * other_high - left * right + high * other_low + low * other_high + low * other_low


def _halves(number: float) -> tuple[float, float]:
    spread = number * 134217729  # 2²⁷ + 1
    high = spread - (spread - number)
    return high, number - high


def negative(number: Any) -> Any:
    return negate_float(number) if isinstance(number, float) else 0 - whole(number)


def positive(number: Any) -> Any:
    return number if isinstance(number, float) else whole(number)


def inverted(number: Any) -> int:
    return -1 - whole(number)


@implements(abs)
def abs_(number: Any) -> Any:
    if isinstance(number, float):
        return math.fabs(number)
    return 0 - whole(number) if number < 0 else whole(number)


@implements(divmod)
def divmod_(left: Any, right: Any) -> tuple[Any, Any]:
    """The quotient is rounded down, so the rest has the sign of the divisor."""
    if isinstance(left, int) and isinstance(right, int):
        times = quotient(left, right)
        remainder = left - times * right
        if remainder and (remainder < 0) != (right < 0):
            return times - 1, remainder + right
        return times, remainder
    rest = math.fmod(left, right)
    near = (left - rest) / right
    if not rest:
        rest = 0.0 if right > 0 else -0.0
    elif (rest < 0) != (right < 0):
        rest += right
        near -= 1
    if not near:
        return 0.0 * (as_float(left) / right), rest
    below = as_float(math.floor(near))
    nearest = below + 1 if near - below > 0.5 else below
    return nearest, rest


def floor_divide(left: Any, right: Any) -> Any:
    return divmod_(left, right)[0]


def modulo(left: Any, right: Any) -> Any:
    return divmod_(left, right)[1]


@implements(math.pow)
def math_pow(base: Any, exponent: Any, /) -> float:
    """It keeps its last result, since users in turn often ask for the same power, such as a step size."""
    base = as_float(base)
    exponent = as_float(exponent)
    if not base or base != float_at(registers(), LAST_BASE) or exponent != float_at(registers(), LAST_EXPONENT):
        set_float_at(registers(), LAST_POWER, c_pow(base, exponent))
        set_float_at(registers(), LAST_BASE, base)
        set_float_at(registers(), LAST_EXPONENT, exponent)
    return float_at(registers(), LAST_POWER)


@implements(pow)
def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float) or isinstance(exponent, float) or exponent < 0:
        return as_float(base) if exponent == 1 else math.pow(base, exponent)
    result = 1
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


@implements(math.exp)
def exp(number: Any) -> float:
    if as_float(number) < -746.0:  # the C library is slow to say that it underflows
        return 0.0
    return c_exp(number) if number else 1.0


@implements(math.log)
def log(number: Any, base: Any = Omitted) -> float:
    return c_log(number) if base is Omitted else c_log(number) / c_log(base)


@implements(math.isclose)
def is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a = as_float(a)
    b = as_float(b)
    rel_tol = as_float(rel_tol)
    abs_tol = as_float(abs_tol)
    if rel_tol < 0 or abs_tol < 0:
        give_up("isclose() is given a negative tolerance")
    if a == b or is_infinite(a) or is_infinite(b):
        return a == b
    gap = abs(b - a)
    return gap <= abs(rel_tol * b) or gap <= abs(rel_tol * a) or gap <= abs_tol


@implements(math.isnan)
def is_nan(number: Any) -> bool:
    return as_float(number) != as_float(number)


@implements(math.isinf)
def is_infinite(number: Any) -> bool:
    return math.fabs(number) == math.inf


@implements(math.isfinite)
def is_finite(number: Any) -> bool:
    return math.fabs(number) < math.inf
