"""Calls of classes."""

import dataclasses
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.values import Value
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.objects import Objects
from bandshare.compiler.semantics.arguments import Arguments
from bandshare.compiler.semantics.attributes import Attributes
from bandshare.compiler.semantics.caller import Caller, Keywords
from bandshare.compiler.semantics.classes import is_named_tuple
from bandshare.compiler.source.functions import function_of


@dataclass
class Constructors:
    context: Context
    emitter: Emitter
    constants: Constants
    objects: Objects
    caller: Caller
    attributes: Attributes
    arguments: Arguments

    def construct(self, class_: Any, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
        """None for a class whose objects Python makes in a way of its own."""
        if is_named_tuple(class_) and "_fields" in vars(class_):
            return self._named_tuple(class_, arguments, keywords)
        built_in = getattr(class_, "_python_type", None)
        if built_in is not None:
            made = self.objects.allocate(built_in, runtime_class=class_)
        elif _is_ordinary(class_):
            made = self.objects.allocate(class_)
        else:
            return None
        initializer = class_.__init__
        is_generated = isinstance(initializer, FunctionType) and function_of(initializer) is None
        if dataclasses.is_dataclass(class_) and is_generated:
            given = self.arguments.match(inspect.signature(initializer), [made, *arguments], keywords)
            self._initialize_dataclass(made, given)
        else:
            self.caller.call(self.constants.of(initializer), [made, *arguments], keywords)
        return made

    def _named_tuple(self, class_: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
        given = self.arguments.match(inspect.signature(class_), arguments, keywords)
        defaults = class_._field_defaults
        items = [given[name] if name in given else self.constants.of(defaults[name]) for name in class_._fields]
        return self.objects.tuple_of(items, class_)

    def _initialize_dataclass(self, made: Value, given: dict[str, Value]) -> None:
        """Does what its __init__ does, which has no source."""
        class_: Any = made.shape.type
        fields = dataclasses.fields(class_)
        if "__init__" not in vars(class_) or len(fields) != len(class_.__dataclass_fields__):
            self.emitter.give_up(f"this form of the dataclass {class_.__name__} is not compiled")
        store = self.objects.set_field if class_.__dataclass_params__.frozen else self.attributes.set
        for field in fields:
            with self.context.within(field.name):
                if field.name in given:
                    store(made, field.name, given[field.name])
                elif field.default is not dataclasses.MISSING:
                    store(made, field.name, self.constants.of(field.default))
                elif field.default_factory is not dataclasses.MISSING:
                    store(made, field.name, self.caller.invoke(field.default_factory))
        if hasattr(class_, "__post_init__"):
            self.caller.invoke(class_.__post_init__, made)


def _is_ordinary(class_: Any) -> bool:
    is_made_plainly = class_.__new__ is object.__new__ and type(class_).__call__ is type.__call__
    return is_made_plainly and not inspect.isabstract(class_) and not hasattr(class_, "__del__")
