"""Finds what is called, and hands the call to the part that translates it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.values import Value
from bandshare.compiler.calls.built_ins import BuiltIns
from bandshare.compiler.calls.constructors import Constructors
from bandshare.compiler.calls.primitives import Primitives
from bandshare.compiler.calls.subroutines import Subroutines
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.runtime.library import implementation_of
from bandshare.compiler.runtime.primitives import OUT_OF_LINE
from bandshare.compiler.semantics.arguments import Arguments
from bandshare.compiler.semantics.attributes import Attributes
from bandshare.compiler.semantics.caller import Keywords
from bandshare.compiler.source.functions import Function, function_of
from bandshare.compiler.syntax.statements import Statements

_WELL_KNOWN_LIBRARIES = {*sys.stdlib_module_names, "numpy"} - {"builtins"}


@dataclass
class Calls:
    context: Context
    emitter: Emitter
    constants: Constants
    flow: Flow
    attributes: Attributes
    arguments: Arguments
    statements: Statements
    built_ins: BuiltIns
    primitives: Primitives
    constructors: Constructors
    subroutines: Subroutines

    def __post_init__(self) -> None:
        self._intrinsics = self.built_ins.intrinsics() | self.primitives.intrinsics()

    def call(self, callee: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
        return self.flow.for_each_shape(callee, partial(self._call, arguments, keywords))

    def inline(self, function: Function, arguments: Sequence[Value], keywords: Keywords) -> Value:
        """Each call gets its own copy of the body, for the kinds that its arguments have."""
        if function.source.is_generator:
            return self.arguments.new_generator(function, arguments, keywords)
        with self.context.within(function.node):
            return self.statements.body_of(self.arguments.pass_to(function, arguments, keywords))

    def _call(self, arguments: Sequence[Value], keywords: Keywords, callee: Value) -> Value:
        shape = callee.shape
        target = shape.constant
        if shape.receiver is not None:
            arguments = [Value.of(shape.receiver, callee.bits, callee.sites), *arguments]
        elif not shape.is_constant:
            return self.call(self.attributes.get(callee, "__call__"), arguments, keywords)
        elif isinstance(target, MethodType):
            arguments = [self.constants.of(target.__self__), *arguments]
            target = target.__func__
        if type(target).__hash__ is None or not (callable(target) or isinstance(target, Function)):
            self.emitter.give_up(f"a {type(target).__name__} is called")

        if target in OUT_OF_LINE:
            self.subroutines.call(target, arguments)
            return self.constants.of(None)
        if (result := self.built_ins.special_form(target, arguments, keywords)) is not None:
            return result
        if target in self._intrinsics:
            return self._call_intrinsic(target, arguments, keywords)
        target = implementation_of(target)
        if isinstance(target, type):
            with self.context.within(target):
                made = self.constructors.construct(target, arguments, keywords)
            if made is not None:
                return made
        function = function_of(target) if isinstance(target, FunctionType) else target
        if not isinstance(function, Function) or function.is_called:
            self.emitter.give_up(f"{_name_of(target)}() is not compiled")
        return self.inline(function, arguments, keywords)

    def _call_intrinsic(self, function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
        intrinsic = self._intrinsics[function]

        def translate(*values: Value) -> Value:
            result = intrinsic.translate(*values)
            return self.constants.of(None) if result is None else result

        if keywords or len(arguments) not in intrinsic.argument_counts:
            self.emitter.give_up(f"{function.__name__}() is not compiled with these arguments")
        if intrinsic.per_shape:
            return self.flow.for_all_shapes(arguments, translate)
        return translate(*arguments)


def _name_of(function: Any) -> str:
    """With its library, if that is a well-known one."""
    name = getattr(function, "__qualname__", type(function).__name__)
    module = str(getattr(function, "__module__", ""))
    library = module.partition(".")[0].lstrip("_")
    if library in _WELL_KNOWN_LIBRARIES and function is not open:
        return f"{library}.{name}"
    return name
