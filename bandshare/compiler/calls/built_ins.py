"""Those of Python's own functions that are intrinsics. The runtime implements the others."""

import math
import operator
from abc import ABCMeta
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType, GeneratorType
from typing import Any, get_args

from bandshare.compiler.analysis.values import NUMBERS, Value
from bandshare.compiler.calls.intrinsics import Intrinsic, Intrinsics
from bandshare.compiler.codegen.arithmetic import Arithmetic
from bandshare.compiler.codegen.c_library import C_FUNCTIONS
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.runtime import numbers
from bandshare.compiler.runtime.marks import Omitted
from bandshare.compiler.semantics.attributes import Attributes
from bandshare.compiler.semantics.caller import Caller, Keywords
from bandshare.compiler.semantics.containers import Containers
from bandshare.compiler.semantics.frames import Frames
from bandshare.compiler.semantics.operators import Operators
from bandshare.compiler.semantics.truth import Truth
from bandshare.compiler.source.functions import Function

_MATH_IN_THE_RUNTIME = ("log", "exp", "pow")
_ROUNDINGS = {int: None, math.trunc: None, math.floor: "floor", math.ceil: "ceil", round: "rint"}
"""With the LLVM function that rounds in that way."""


@dataclass
class BuiltIns:
    emitter: Emitter
    constants: Constants
    flow: Flow
    arithmetic: Arithmetic
    frames: Frames
    caller: Caller
    attributes: Attributes
    truth: Truth
    operators: Operators
    containers: Containers

    def intrinsics(self) -> Intrinsics:
        table: Intrinsics = {
            len: Intrinsic(self.truth.length, per_shape=False),
            bool: Intrinsic(self.truth.of, per_shape=False),
            object.__init__: Intrinsic(lambda _: None, per_shape=False),
            type: Intrinsic(lambda value: self.constants.of(self._type_of(value))),
            isinstance: Intrinsic(self._isinstance, (2,)),
            hasattr: Intrinsic(self._hasattr, (2,)),
            getattr: Intrinsic(self._getattr, (2, 3)),
            setattr: Intrinsic(self._setattr, (3,)),
            math.fabs: Intrinsic(self.arithmetic.fabs),
            math.sqrt: Intrinsic(partial(self.arithmetic.math_function, "sqrt")),
        }
        for operation in (operator.add, operator.sub, operator.mul, operator.truediv):
            table[operation] = Intrinsic(partial(self.operators.apply, operation), (2,), per_shape=False)
        for name, count in C_FUNCTIONS.items():
            if name not in _MATH_IN_THE_RUNTIME:
                table[getattr(math, name)] = Intrinsic(partial(self.arithmetic.math_function, name), (count,))
        for function, rounding in _ROUNDINGS.items():
            table[function] = Intrinsic(partial(self.arithmetic.to_int, rounding=rounding))
        return table

    def special_form(self, function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
        """Translates a call whose form changes its meaning, such as round() with digits. None for any other."""
        count = len(arguments) + len(keywords)
        if isinstance(getattr(function, "__self__", None), str) and not keywords:
            return self._method_of_text(function, arguments)
        if function is round and count == 2:
            return self.caller.call(self.constants.of(numbers.rounded), arguments, keywords)
        if function is dict and keywords and not arguments:
            return self.containers.dict_of_keywords(keywords)
        if function is float and len(arguments) == 1 and type(arguments[0].known) is str:
            return self.constants.fold(float, arguments[0].known)
        if (function is int or function is bool) and count == 0:
            return self.constants.of(function())
        return None

    def _method_of_text(self, method: Any, arguments: Sequence[Value]) -> Value:
        def fold(affix: Value) -> Value:
            known = affix.known if type(affix.known) is tuple else self._text(affix)
            return self.constants.of(method(known))

        if method.__name__ not in ("startswith", "endswith") or len(arguments) != 1:
            self.emitter.give_up(f"str.{method.__name__}() is not compiled")
        return self.flow.for_each_shape(arguments[0], fold)

    def _text(self, value: Value) -> str:
        text = value.known
        if type(text) is not str:
            self.emitter.give_up("a name is not a fixed text")
        return text

    def _type_of(self, value: Value) -> type:
        constant = value.shape.constant
        if not isinstance(constant, Function):
            return value.shape.type
        if not constant.is_called:
            return FunctionType
        if not self.frames.in_runtime:  # zip() and the like are generators here, but not in Python
            self.emitter.give_up("the type of an iterator is not compiled")
        return GeneratorType

    def _isinstance(self, value: Value, classes: Value) -> Value:
        if not _checks_only_the_type(classes.known):
            self.emitter.give_up("isinstance() is compiled only for ordinary classes that the code names")
        return self.constants.fold(issubclass, self._type_of(value), classes.known)

    def _hasattr(self, owner: Value, name: Value) -> Value:
        if owner.shape in NUMBERS or owner.shape.runtime_class is not None or isinstance(owner.known, Function):
            return self.constants.of(hasattr(self._type_of(owner), self._text(name)))
        missing = self.constants.of(Omitted)
        found = self._getattr(owner, name, missing)
        return self.truth.negation(self.operators.identical(found, missing))

    def _getattr(self, owner: Value, name: Value, default: Value | None = None) -> Value:
        return self.attributes.get(owner, self._text(name), default)

    def _setattr(self, owner: Value, name: Value, value: Value) -> Value:
        return self.attributes.set(owner, self._text(name), value)


def _checks_only_the_type(classes: Any) -> bool:
    """Whether isinstance() with this class, tuple or union would not look at the object itself."""
    members = classes if isinstance(classes, tuple) else get_args(classes)
    if members:
        return all(map(_checks_only_the_type, members))
    return getattr(type(classes), "__instancecheck__", None) in (type.__instancecheck__, ABCMeta.__instancecheck__)
