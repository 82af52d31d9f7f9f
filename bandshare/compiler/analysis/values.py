"""What the translator knows of a value: the kinds that it may have, and where its tag and its bits are.

At run time every value is two words, a tag and 64 bits. Where only one shape is possible, the tag is a literal, and no
code looks at it. So a field that holds 0 and later 0.5 is an int and later a float, as in Python.
"""

import builtins
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bandshare.compiler.source.functions import Function

ABSENT: Any = object()
"""In place of a Python object that is missing or not known, where None could be that object."""


@dataclass(frozen=True, eq=False)
class Shape:
    """What a tag stands for. An odd tag says that the bits are an object's address."""

    tag: int
    type: type
    """As the translated code sees it."""
    constant: Any = ABSENT
    """The one value of this shape, such as None, a text or a function. For a bound method, its function."""
    receiver: "Shape | None" = None
    """Of a bound method, whose bits are its receiver's."""
    runtime_class: builtins.type | None = None
    """The class of the runtime that implements a built-in type."""

    @property
    def has_address(self) -> bool:
        return self.tag % 2 == 1

    @property
    def is_object(self) -> bool:
        return self.has_address and self.receiver is None

    @property
    def is_constant(self) -> bool:
        return self.constant is not ABSENT and self.receiver is None


UNSET = Shape(0, object)
INT = Shape(2, int)
FLOAT = Shape(4, float)
BOOL = Shape(6, bool)
NUMBERS = (INT, FLOAT, BOOL)
FIRST_FREE_TAG = 8


class Kind(NamedTuple):
    shape: Shape
    site: int = 0
    """Where an object was allocated, or 0 for no object. Each site has its own kinds of fields and items."""


Kinds = frozenset[Kind]
Variable = tuple[int, str]
"""The number of its scope, and its name."""


@dataclass(eq=False)
class Phi:
    """Picks a variable's value by the block that was left. It is written out only if the value is read."""

    name: str
    sources: list[tuple[str, "Value"]]
    is_read: bool = False


class Value(NamedTuple):
    """Its tag and its bits are LLVM operands: each is a literal or the name of a register."""

    kinds: Kinds
    tag: str
    bits: str
    phi: Phi | None = None

    @classmethod
    def of(cls, shape: Shape, bits: str = "0", sites: Iterable[int] = (0,)) -> "Value":
        return cls(frozenset(Kind(shape, site) for site in sites), str(shape.tag), bits)

    @classmethod
    def among(cls, kinds: Kinds, tag: str, bits: str, phi: Phi | None = None) -> "Value":
        """A value of one of these kinds. If they all have one shape, its tag becomes a literal."""
        shapes = {kind.shape for kind in kinds}
        if len(shapes) == 1:
            tag = str(shapes.pop().tag)
        return cls(kinds, tag, bits, phi)

    @property
    def shapes(self) -> list[Shape]:
        return sorted({kind.shape for kind in self.kinds}, key=lambda shape: shape.tag)

    @property
    def shape(self) -> Shape:
        """Of a value that has only one."""
        return next(iter(self.kinds)).shape

    @property
    def sites(self) -> list[int]:
        return sorted({kind.site for kind in self.kinds})

    def narrowed_to(self, shape: Shape) -> "Value":
        return Value(frozenset(kind for kind in self.kinds if kind.shape is shape), str(shape.tag), self.bits)

    @property
    def known(self) -> Any:
        """The value itself, if it is the same in every run, and otherwise ABSENT."""
        if len(self.kinds) != 1:
            return ABSENT
        shape = self.shape
        if shape not in NUMBERS:
            return shape.constant if shape.is_constant else ABSENT
        if not is_literal(self.bits):
            return ABSENT
        if shape is FLOAT:
            return struct.unpack("d", struct.pack("q", int(self.bits)))[0]
        return shape.type(int(self.bits))

    @property
    def captures_variables(self) -> bool:
        """Whether it may be a generator or a closure. Their variables are LLVM registers, and are in no object."""
        return any(isinstance(kind.shape.constant, Function) and kind.shape.constant.scopes for kind in self.kinds)


UNSET_VALUE = Value.of(UNSET)


def is_literal(operand: str) -> bool:
    return not operand.startswith("%")
