"""Reading and setting attributes."""

import inspect
from dataclasses import dataclass
from enum import Enum
from functools import partial
from types import FunctionType, MemberDescriptorType, ModuleType, NoneType
from typing import Any, NoReturn

from bandshare.compiler.analysis.values import ABSENT, UNSET_VALUE, Shape, Value
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.codegen.objects import Objects
from bandshare.compiler.semantics.caller import Caller
from bandshare.compiler.semantics.classes import in_class, is_named_tuple
from bandshare.compiler.semantics.copies import Copies
from bandshare.compiler.semantics.frames import Frames
from bandshare.compiler.semantics.methods import Methods
from bandshare.compiler.source.functions import Function


@dataclass
class Attributes:
    emitter: Emitter
    constants: Constants
    flow: Flow
    objects: Objects
    frames: Frames
    caller: Caller
    copies: Copies
    methods: Methods

    def get(self, owner: Value, name: str, default: Value | None = None) -> Value:
        """Without a default, the code gives up where the attribute is missing."""
        self._refuse_if_mangled(name)
        return self.flow.for_each_shape(owner, partial(self._get, name, default))

    def set(self, owner: Value, name: str, value: Value) -> Value:
        self._refuse_if_mangled(name)
        return self.flow.for_each_shape(owner, partial(self._set, name, value))

    def _refuse_if_mangled(self, name: str) -> None:
        if name.startswith("__") and not name.endswith("__"):
            self.emitter.give_up(f"the name {name} is not compiled, but {name[1:]} would be")

    def _get(self, name: str, default: Value | None, owner: Value) -> Value:
        owner = self.copies.materialize(owner)
        shape = owner.shape
        class_ = shape.type
        if name == "__class__" and shape.is_object and shape.runtime_class is None:
            return self.constants.of(class_)
        if shape.is_constant:
            return self._of_constant(owner, name, default)
        if shape.runtime_class is not None and not self.frames.in_runtime and not hasattr(class_, name):
            return self._missing(class_, name, default)
        if shape.receiver is not None or isinstance(in_class(class_, "__getattribute__"), FunctionType):
            self._refuse(class_, name)
        if is_named_tuple(class_):
            names = getattr(class_, "_fields", ())
            if name in names and not self.methods.is_runtimes(name):
                return self.objects.item(owner, self.constants.of(names.index(name)))
        return self._of_instance(owner, name, default)

    def _of_constant(self, owner: Value, name: str, default: Value | None) -> Value:
        constant = owner.known
        if isinstance(constant, ModuleType | type | str | Enum | NoneType):
            if not hasattr(constant, name):
                return self._missing(type(constant), name, default)
            return self.constants.of(getattr(constant, name))
        found = inspect.getattr_static(constant, name, ABSENT)
        if found is ABSENT or isinstance(constant, Function):
            self._refuse(type(constant), name)
        if name in getattr(constant, "__dict__", ()) or isinstance(found, MemberDescriptorType):
            return self.constants.of(getattr(constant, name))
        return self.methods.bind(found, owner, type(constant))

    def _of_instance(self, owner: Value, name: str, default: Value | None) -> Value:
        """As in Python: a property, or else the object's own field, or else what its class has."""
        shape = owner.shape
        of_class = self.methods.look_up(shape, name)
        from_class = partial(self._from_class, owner, name, of_class, default)
        if not shape.is_object or isinstance(of_class, property):
            return from_class()
        field = self.objects.field(owner, name)
        if field == UNSET_VALUE:
            return from_class()
        when_set = Value.among(field.kinds - UNSET_VALUE.kinds, field.tag, field.bits)
        if shape.runtime_class is not None:  # the runtime sets all its fields at once
            return when_set
        if not _is_class_level(of_class) and default is None:
            return self.flow.require_set(field, _no_attribute(shape.type, name))
        return self.flow.if_else(self.flow.is_set(field), lambda: when_set, from_class)

    def _from_class(self, owner: Value, name: str, of_class: Any, default: Value | None) -> Value:
        class_ = owner.shape.type
        if _is_class_level(of_class):
            return self.methods.bind(of_class, owner, class_)
        only_python_has_it = of_class is ABSENT and (hasattr(class_, name) or name == "__dict__")
        if only_python_has_it or hasattr(class_, "__getattr__"):
            self._refuse(class_, name)
        return self._missing(class_, name, default)

    def _missing(self, class_: type, name: str, default: Value | None) -> Value:
        if default is None:
            self.emitter.give_up(_no_attribute(class_, name))
        return default

    def _refuse(self, class_: type, name: str) -> NoReturn:
        self.emitter.give_up(f"{class_.__name__}.{name} is not compiled")

    def _set(self, name: str, value: Value, owner: Value) -> Value:
        shape = owner.shape
        if not shape.is_object or self.copies.is_shared(owner):
            self.emitter.give_up(f"{name} is set on something that users share")
        of_class = in_class(shape.type, name)
        if isinstance(of_class, property) and of_class.fset is not None:
            return self.caller.invoke(of_class.fset, owner, value)
        if not self._is_plain_store(shape, of_class):
            self.emitter.give_up(f"setting {shape.type.__name__}.{name} is not compiled")
        self.objects.set_field(owner, name, value)
        return self.constants.of(None)

    def _is_plain_store(self, shape: Shape, of_class: Any) -> bool:
        """Whether setting the attribute would store the value, and do nothing else."""
        if shape.runtime_class is not None:
            return self.frames.in_runtime
        if in_class(shape.type, "__setattr__") is not object.__setattr__:
            return False
        if isinstance(of_class, MemberDescriptorType):
            return True
        has_dict = shape.type.__dictoffset__ != 0
        return has_dict and not hasattr(type(of_class), "__set__")


def _is_class_level(of_class: Any) -> bool:
    """Whether the class gives a value to all its objects. An entry of __slots__ gives none."""
    return of_class is not ABSENT and not isinstance(of_class, MemberDescriptorType)


def _no_attribute(class_: type, name: str) -> str:
    return f"{class_.__name__} has no attribute {name}"
