"""What the translator knows of a value: the kinds that it may have, and where its tag and its bits are.

At run time every value is two words, a tag and 64 bits. Where only one shape is possible, the tag is a literal, and no
code looks at it. So a field that holds 0 and later 0.5 is an int and later a float, as in Python.
"""

import struct
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

ABSENT: Any = object()


class Unreachable(Exception):
    """The path that is being translated has ended: it jumped away, or gave up."""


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
    methods: Any = None
    """The class of the runtime that stands in for a built-in type."""

    @property
    def is_object(self) -> bool:
        return self.tag % 2 == 1 and self.receiver is None

    @property
    def is_constant(self) -> bool:
        return self.constant is not ABSENT and self.receiver is None


UNSET, INT, FLOAT, BOOL = Shape(0, object), Shape(2, int), Shape(4, float), Shape(6, bool)
NUMBERS = (INT, FLOAT, BOOL)


class Kind(NamedTuple):
    shape: Shape
    site: int = 0
    """Where an object was made. Each site has its own kinds of fields and items."""


Kinds = frozenset[Kind]


@dataclass(eq=False)
class Phi:
    """Picks a variable's value by the block that was left. It is written out only if the value is read."""

    name: str
    sources: list[tuple[str, "Value"]]
    is_read: bool = False


class Value(NamedTuple):
    kinds: Kinds
    tag: str
    bits: str
    phi: Phi | None = None

    @classmethod
    def of(cls, shape: Shape, bits: str = "0", sites: Iterable[int] = (0,)) -> "Value":
        return cls(frozenset(Kind(shape, site) for site in sites), str(shape.tag), bits)

    @classmethod
    def among(cls, kinds: Kinds, tag: str, bits: str, phi: Phi | None = None) -> "Value":
        shapes = {kind.shape for kind in kinds}
        return cls(kinds, str(shapes.pop().tag) if len(shapes) == 1 else tag, bits, phi)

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

    def as_only(self, shape: Shape) -> "Value":
        return Value(frozenset(kind for kind in self.kinds if kind.shape is shape), str(shape.tag), self.bits)

    @property
    def known(self) -> Any:
        """The value itself, if it is the same in every run, and otherwise ABSENT."""
        if len(self.kinds) != 1:
            return ABSENT
        shape = self.shape
        if shape not in NUMBERS or self.bits.startswith("%"):
            return shape.constant if shape.is_constant else ABSENT
        return struct.unpack("d", struct.pack("q", int(self.bits)))[0] if shape is FLOAT else shape.type(int(self.bits))


NOTHING = Value.of(UNSET)


@dataclass
class Findings:
    """What earlier passes over a program found. Its sets only grow, and a pass that read none too early is the last."""

    _sets: dict[Hashable, dict[Any, None]] = field(default_factory=dict)
    _sizes_read: dict[Hashable, int] = field(default_factory=dict)
    _numbers: dict[Hashable, int] = field(default_factory=dict)
    _shapes: dict[Hashable, Shape] = field(default_factory=dict)

    def get(self, *key: Hashable) -> list[Any]:
        """In the order in which they were found."""
        found = self._sets.get(key, ())
        self._sizes_read.setdefault(key, len(found))
        return list(found)

    def add(self, members: Iterable[Hashable], *key: Hashable) -> None:
        self._sets.setdefault(key, {}).update(dict.fromkeys(members))

    def end_pass(self) -> bool:
        """Whether the pass knew all that it should have."""
        read, self._sizes_read = self._sizes_read, {}
        return all(len(self._sets.get(key, ())) == size for key, size in read.items())

    def number(self, *key: Hashable) -> int:
        """The same in every pass, and above 0."""
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def shape(self, key: Hashable, has_address: bool, type_: type, **others: Any) -> Shape:
        if key not in self._shapes:
            self._shapes[key] = Shape(8 + 2 * len(self._shapes) + has_address, type_, **others)
        return self._shapes[key]
