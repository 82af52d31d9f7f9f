"""Python objects as values that are known while translating."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from types import FunctionType, NoneType, UnionType
from typing import Any

from bandshare.compiler.analysis.shapes import Shapes
from bandshare.compiler.analysis.values import BOOL, FLOAT, INT, Value
from bandshare.compiler.codegen.emitter import Emitter

TOO_LARGE = "a whole number needs more than 64 bits"
IMMUTABLE = (int, float, str, NoneType, Enum, type, UnionType, FunctionType)
"""What an operator makes of these can be folded."""


@dataclass
class Constants:
    shapes: Shapes
    emitter: Emitter

    def of(self, constant: Any) -> Value:
        """A number is in the bits. Anything else has a shape of its own, and so is in the tag."""
        if type(constant) is float:
            (bits,) = struct.unpack("q", struct.pack("d", constant))
            return Value.of(FLOAT, str(bits))
        if type(constant) is int:
            if not -(2**63) <= constant < 2**63:
                self.emitter.give_up(TOO_LARGE)
            return Value.of(INT, str(constant))
        if type(constant) is bool:
            return Value.of(BOOL, str(int(constant)))
        return Value.of(self.shapes.of_constant(constant))

    def fold(self, function: Callable[..., Any], *arguments: Any) -> Value:
        """Calls a function while translating. If it raises, the code gives up."""
        try:
            return self.of(function(*arguments))
        except (TypeError, ValueError, ArithmeticError) as error:
            self.emitter.give_up(str(error))
