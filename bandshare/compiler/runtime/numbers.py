"""Operators and functions of numbers that take more than one instruction."""

import math
import operator
from typing import Any

from bandshare.compiler.runtime.heap import LAST_BASE, LAST_EXPONENT, LAST_POWER
from bandshare.compiler.runtime.primitives import (
    Omitted,
    as_float,
    e_to,
    float_at,
    give_up,
    leading_zeros,
    ln,
    minus,
    quotient,
    raised,
    registers,
    set_float_at,
    stands_for,
)


class Int:
    def bit_length(self: Any) -> Any:
        return 64 - leading_zeros(abs(self))


class Float:
    def is_integer(self: Any) -> Any:
        return self % 1 == 0


@stands_for(operator.index)
def whole(number: Any) -> int:
    if not isinstance(number, int):
        give_up("a whole number is needed")
    return int(number)


@stands_for(float)
def real(number: Any = 0.0) -> Any:
    return as_float(number)


def rounded(number: Any, ndigits: Any) -> Any:
    """Python rounds a float's exact value, so what looks like a tie after scaling may be none."""
    if not 0 <= whole(ndigits) <= 18:
        give_up("round() is compiled only for 0 to 18 digits")
    if isinstance(number, int):
        return int(number)
    scale = as_float(10**ndigits)
    if not (scaled := math.fabs(number) * scale) < 2**51:
        give_up("round() is compiled only for results of up to 15 digits")
    nearest = round(scaled)
    if abs(scaled - nearest) == 0.5 and (lost := _lost_in_product(math.fabs(number), scale)):
        nearest = math.ceil(scaled) if lost > 0 else math.floor(scaled)
    return (nearest if number > 0 else -nearest) / scale if nearest else 0.0 * number


def _lost_in_product(left: float, right: float) -> float:
    """The true product less the rounded one (Dekker, 1971)."""
    (high, low), (other_high, other_low) = _halves(left), _halves(right)
    return high * other_high - left * right + high * other_low + low * other_high + low * other_low


def _halves(number: float) -> tuple[float, float]:
    spread = number * 134217729  # 2²⁷ + 1
    high = spread - (spread - number)
    return high, number - high


def negative(number: Any) -> Any:
    return minus(number) if isinstance(number, float) else 0 - whole(number)


def positive(number: Any) -> Any:
    return number if isinstance(number, float) else whole(number)


def inverted(number: Any) -> int:
    return -1 - whole(number)


@stands_for(abs)
def size(number: Any) -> Any:
    if isinstance(number, float):
        return math.fabs(number)
    return 0 - whole(number) if number < 0 else whole(number)


@stands_for(divmod)
def divide(left: Any, right: Any) -> tuple[Any, Any]:
    """The quotient is rounded down, so the rest has the sign of the divisor."""
    if isinstance(left, int) and isinstance(right, int):
        times = quotient(left, right)
        rest = left - times * right
        return (times - 1, rest + right) if rest and (rest < 0) != (right < 0) else (times, rest)
    rest = math.fmod(left, right)
    near = (left - rest) / right
    if not rest:
        rest = 0.0 if right > 0 else -0.0
    elif (rest < 0) != (right < 0):
        rest, near = rest + right, near - 1
    if not near:
        return 0.0 * (as_float(left) / right), rest
    below = as_float(math.floor(near))
    return below + 1 if near - below > 0.5 else below, rest


def floor_divide(left: Any, right: Any) -> Any:
    return divide(left, right)[0]


def modulo(left: Any, right: Any) -> Any:
    return divide(left, right)[1]


@stands_for(math.pow)
def real_power(base: Any, exponent: Any, /) -> Any:
    base, exponent = as_float(base), as_float(exponent)
    if not base or base != float_at(registers(), LAST_BASE) or exponent != float_at(registers(), LAST_EXPONENT):
        set_float_at(registers(), LAST_POWER, raised(base, exponent))
        set_float_at(registers(), LAST_BASE, base)
        set_float_at(registers(), LAST_EXPONENT, exponent)
    return float_at(registers(), LAST_POWER)


@stands_for(pow)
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


@stands_for(math.exp)
def exponential(number: Any) -> Any:
    if as_float(number) < -746.0:  # the C library is slow to say that it underflows
        return 0.0
    return e_to(number) if number else 1.0


@stands_for(math.log)
def logarithm(number: Any, base: Any = Omitted) -> Any:
    return ln(number) if base is Omitted else ln(number) / ln(base)


@stands_for(math.isclose)
def is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b, rel_tol, abs_tol = as_float(a), as_float(b), as_float(rel_tol), as_float(abs_tol)
    if rel_tol < 0 or abs_tol < 0:
        give_up("isclose() is given a negative tolerance")
    if a == b or is_infinite(a) or is_infinite(b):
        return a == b
    gap = abs(b - a)
    return gap <= abs(rel_tol * b) or gap <= abs(rel_tol * a) or gap <= abs_tol


@stands_for(math.isnan)
def is_nan(number: Any) -> Any:
    return as_float(number) != as_float(number)


@stands_for(math.isinf)
def is_infinite(number: Any) -> bool:
    return math.fabs(number) == math.inf


@stands_for(math.isfinite)
def is_finite(number: Any) -> bool:
    return math.fabs(number) < math.inf
