"""What an object gets from its class: methods, properties and special methods such as __len__."""

from dataclasses import dataclass
from types import FunctionType
from typing import Any

from bandshare.compiler.analysis.shapes import Shapes
from bandshare.compiler.analysis.values import ABSENT, BOOL, FLOAT, INT, Shape, Value
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.runtime.numbers import Float, Int
from bandshare.compiler.runtime.sequences import Tuple
from bandshare.compiler.semantics.caller import Caller
from bandshare.compiler.semantics.classes import SPECIAL_METHODS, in_class, is_named_tuple
from bandshare.compiler.semantics.copies import Copies
from bandshare.compiler.semantics.frames import Frames

_OF_NUMBERS = {INT: Int, BOOL: Int, FLOAT: Float}


@dataclass
class Methods:
    shapes: Shapes
    emitter: Emitter
    constants: Constants
    flow: Flow
    frames: Frames
    caller: Caller
    copies: Copies

    def look_up(self, shape: Shape, name: str) -> Any:
        """In its class, or in the runtime's class that implements it. ABSENT if there is none."""
        own = in_class(shape.type, name)
        runtime_class = shape.runtime_class or _OF_NUMBERS.get(shape)
        if runtime_class is None:
            return own
        is_users = is_named_tuple(shape.type) and own is not in_class(tuple, name) and not self.is_runtimes(name)
        return own if is_users else in_class(runtime_class, name)

    def is_runtimes(self, name: str) -> bool:
        """Whether the runtime means a method of its own Tuple, though a named tuple may have that name too."""
        return self.frames.in_runtime and hasattr(Tuple, name) and not hasattr(tuple, name)

    def bind(self, of_class: Any, owner: Value, class_: type) -> Value:
        """What an attribute of a class is for one of its objects."""
        if isinstance(of_class, property):
            return self.caller.invoke(of_class.fget, owner)
        if isinstance(of_class, staticmethod | classmethod):
            return self.constants.of(of_class.__get__(None, class_))
        if isinstance(of_class, FunctionType) or of_class is object.__init__:
            return self.bound_method(of_class, owner)
        if hasattr(type(of_class), "__get__"):
            name = getattr(of_class, "__name__", type(of_class).__name__)
            self.emitter.give_up(f"{class_.__name__}.{name} is not compiled")
        return self.constants.of(of_class)

    def bound_method(self, function: Any, owner: Value) -> Value:
        return Value.of(self.shapes.of_method(function, owner.shape), owner.bits, owner.sites)

    def inherited(self, owner: Value, class_: type, name: str) -> Value:
        """What `super().name` is in a method of `class_`."""

        def for_shape(one: Value) -> Value:
            order = (one.shape.runtime_class or one.shape.type).__mro__
            bases = order[order.index(class_) + 1 :] if class_ in order else ()
            for base in bases:
                if name in vars(base):
                    return self.bind(vars(base)[name], one, one.shape.type)
            return self.emitter.give_up(f"super().{name} is not compiled")

        return self.flow.for_each_shape(owner, for_shape)

    def has_special(self, owner: Value, name: str) -> bool:
        return owner.shape.is_object and in_class(owner.shape.type, name) is not ABSENT

    def call_special(self, owner: Value, name: str, *arguments: Value) -> Value:
        """Python looks for a method such as __len__ on the class alone."""

        def for_shape(one: Value) -> Value:
            one = self.copies.materialize(one)
            method = self.look_up(one.shape, name) if self.has_special(one, name) else None
            if not isinstance(method, FunctionType):
                self.emitter.give_up(f"{SPECIAL_METHODS[name]} this {one.shape.type.__name__} is not compiled")
            return self.caller.invoke(method, one, *arguments)

        return self.flow.for_each_shape(owner, for_shape)
