"""The few operations that the translator itself supplies. calls/primitives.py has their code."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

Subroutine = TypeVar("Subroutine", bound=Callable[..., None])
OUT_OF_LINE: set[Any] = set()


class OnlyTranslatedError(Exception):
    """A primitive was called in the interpreter."""


def out_of_line(function: Subroutine) -> Subroutine:
    """Marks a function that is translated once, and really called. It takes no keywords, and returns nothing."""
    OUT_OF_LINE.add(function)
    return function


def give_up(reason: str) -> NoReturn:
    """Leaves the run to the interpreter."""
    raise OnlyTranslatedError


def is_known(value: Any) -> bool:
    """Whether the value is the same in every run."""
    raise OnlyTranslatedError


def tag_of(value: Any) -> int:
    """A number for the value's shape."""
    raise OnlyTranslatedError


# Objects


def given(numbers: int) -> Any:
    """A copy of the object that the program was translated with. Its numbers are at this address."""
    raise OnlyTranslatedError


def root(class_: type) -> Any:
    """The one object that lasts from call to call, and with it all that it holds."""
    raise OnlyTranslatedError


def copy_to_root(constant: Any) -> None:
    """Builds a constant as an object, which the root then holds."""
    raise OnlyTranslatedError


@out_of_line
def keep_a_copy(constant: Any) -> None:
    """So that a table is written out once, however many lines read it."""
    copy_to_root(constant)


def new_cells(class_: type, count: int) -> Any:
    """An object of a class of the runtime, with so many cells."""
    raise OnlyTranslatedError


def size_of(cells: Any) -> int:
    raise OnlyTranslatedError


def cell(cells: Any, index: int) -> Any:
    """The index is not checked."""
    raise OnlyTranslatedError


def set_cell(cells: Any, index: int, value: Any) -> None:
    """The index is not checked."""
    raise OnlyTranslatedError


# The heap's registers


def registers() -> int:
    """Their address."""
    raise OnlyTranslatedError


def register(index: int) -> int:
    raise OnlyTranslatedError


def set_register(index: int, value: int) -> None:
    raise OnlyTranslatedError


# Arrays of int64, float64 and uint32


def int_at(address: int, index: int) -> int:
    raise OnlyTranslatedError


def float_at(address: int, index: int) -> float:
    raise OnlyTranslatedError


def word_at(address: int, index: int) -> int:
    raise OnlyTranslatedError


def set_int_at(address: int, index: int, value: int) -> None:
    raise OnlyTranslatedError


def set_float_at(address: int, index: int, value: float) -> None:
    raise OnlyTranslatedError


def set_word_at(address: int, index: int, value: int) -> None:
    raise OnlyTranslatedError


# Numbers


def as_float(number: Any) -> float:
    raise OnlyTranslatedError


def negate_float(number: float) -> float:
    raise OnlyTranslatedError


def c_log(number: float) -> float:
    """The C library's own, as are the next two."""
    raise OnlyTranslatedError


def c_exp(number: float) -> float:
    raise OnlyTranslatedError


def c_pow(base: float, exponent: float) -> float:
    raise OnlyTranslatedError


def quotient(dividend: int, divisor: int) -> int:
    """Rounded towards 0."""
    raise OnlyTranslatedError


def leading_zeros(number: int) -> int:
    """Of its 64 bits."""
    raise OnlyTranslatedError


def select(condition: bool, if_true: Any, if_false: Any) -> Any:
    """For two numbers of one type. It has no branch that the processor could mispredict."""
    raise OnlyTranslatedError
