"""The few operations that the translator itself supplies, and the marks that it looks for."""

from collections.abc import Callable
from typing import Annotated, Any, NoReturn, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])
Iterated = Annotated[Any, "iterated"]
"""Marks a generator's parameter whose iterator is made in the call, as Python makes it, and not at the first item."""

STAND_INS: dict[Any, Any] = {}
OUT_OF_LINE: set[Any] = set()


def stands_for(*originals: Any) -> Callable[[Marked], Marked]:
    """A call of an original is translated as a call of this. The objects of a class pass for the first original's."""

    def mark(stand_in: Marked) -> Marked:
        STAND_INS.update(dict.fromkeys(originals, stand_in))
        if isinstance(stand_in, type):
            stand_in._stands_for = originals[0]  # type: ignore[attr-defined]
        return stand_in

    return mark


def out_of_line(function: Marked) -> Marked:
    """It is translated once, and really called. It takes no keywords, and returns nothing."""
    OUT_OF_LINE.add(function)
    return function


class Omitted:
    """In place of an argument that was not given."""


def _primitive() -> Callable[..., Any]:
    def only_translated(*arguments: Any) -> NoReturn:
        raise NotImplementedError("This exists only in machine code.")

    return only_translated


give_up: Callable[[str], NoReturn] = _primitive()
"""Leaves the run to the interpreter, for this reason."""
given = _primitive()
"""(address of its numbers): a copy of the object that the program was translated with."""
root = _primitive()
"""(class): the one object that lasts from call to call, and with it all that it holds."""
registers, register, set_register = _primitive(), _primitive(), _primitive()
"""() is their address, and (index) one of them."""
new_cells, size_of, cell, set_cell = _primitive(), _primitive(), _primitive(), _primitive()
"""(class, count), (cells), (cells, index) and (cells, index, value). No index is checked."""
int_at, float_at, word_at = _primitive(), _primitive(), _primitive()
set_int_at, set_float_at, set_word_at = _primitive(), _primitive(), _primitive()
"""(address, index) in an array of int64, float64 or uint32, and then the value."""
as_float, minus, ln, e_to, raised, quotient, leading_zeros = (_primitive() for _ in range(7))
"""float(x), −x of a float, log(x), exp(x), pow(x, y), division towards 0, and the count of high bits that are 0."""
pick = _primitive()
"""(condition, one, other), for two numbers of one type. It has no branch that the processor could guess wrongly."""
copy_to_root = _primitive()
"""(constant): builds it as an object, which the root then holds."""
tag_of, is_known = _primitive(), _primitive()
"""A number for a value's shape, and whether the value is the same in every run."""


@out_of_line
def keep_a_copy(constant: Any) -> None:
    """So that a table is written out once, however many lines read it."""
    copy_to_root(constant)
