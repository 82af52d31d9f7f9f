"""The shapes of one program, each with a tag of its own."""

from collections.abc import Hashable
from types import FunctionType, MethodType
from typing import Any

from bandshare.compiler.analysis.values import FIRST_FREE_TAG, Shape
from bandshare.compiler.source.functions import Function


class Shapes:
    """It lasts from pass to pass, so that a shape keeps its tag."""

    def __init__(self) -> None:
        self._shapes: dict[object, Shape] = {}

    def of_constant(self, constant: Any) -> Shape:
        key = _identity(constant)
        if key not in self._shapes:
            self._shapes[key] = Shape(self._next_tag(has_address=False), type(constant), constant)
        return self._shapes[key]

    def of_object(self, class_: type, runtime_class: type | None = None) -> Shape:
        key = ("object", class_, runtime_class)
        if key not in self._shapes:
            self._shapes[key] = Shape(self._next_tag(has_address=True), class_, runtime_class=runtime_class)
        return self._shapes[key]

    def of_method(self, function: Hashable, receiver: Shape) -> Shape:
        key = ("method", function, receiver)
        if key not in self._shapes:
            self._shapes[key] = Shape(self._next_tag(receiver.has_address), MethodType, function, receiver)
        return self._shapes[key]

    def _next_tag(self, has_address: bool) -> int:
        even = FIRST_FREE_TAG + 2 * len(self._shapes)
        return even + 1 if has_address else even


def _identity(constant: Any) -> object:
    """Tells apart what Python takes for equal, such as 1 and 1.0, or 0.0 and −0.0."""
    class_ = type(constant)
    if isinstance(constant, tuple):
        return class_, *map(_identity, constant)
    if isinstance(class_.__eq__, FunctionType) and not isinstance(constant, Function):
        return id(constant)
    try:
        hashed = hash(constant)
    except TypeError:
        return id(constant)
    if isinstance(constant, float):
        return class_, repr(constant), hashed
    return class_, constant, hashed
