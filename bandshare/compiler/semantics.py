"""What Python's operations mean for each shape: constants, attributes and calls."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, NoneType
from typing import Any

from bandshare.compiler.arithmetic import Arithmetic
from bandshare.compiler.functions import Function, function_of
from bandshare.compiler.given import fields_of, is_plain
from bandshare.compiler.runtime import mappings, numbers, sequences
from bandshare.compiler.runtime.primitives import STAND_INS, keep_a_copy
from bandshare.compiler.values import ABSENT, BOOL, FLOAT, INT, NOTHING, Value

Named = Mapping[str, Value]
COPIES: dict[type, type] = {list: sequences.SharedList, dict: mappings.SharedDict}
COPIES |= dict.fromkeys((set, frozenset), mappings.SharedSet)
"""What stands for a constant that all users hold."""
LONGEST_REBUILT = 8
"""A constant tuple of up to so many items is built again wherever it is read."""
SIGNS = {"add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
SIGNS |= {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
SIGNS |= {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_USES = {"__getitem__": "reading an item of", "__setitem__": "setting an item of", "__delitem__": "deleting an item of"}
_USES |= {"__iter__": "a loop over", "__len__": "the length of", "__bool__": "the truth of"}
_USES |= {
    f"__{form}{name}__": f"`{sign}{end}` on" for name, sign in SIGNS.items() for form, end in (("", ""), ("i", "="))
}


class Semantics(Arithmetic):
    """Its public methods take values of any kinds."""

    in_runtime: bool

    def inline(self, function: Function, arguments: Sequence[Value], named: Named) -> Value:
        raise NotImplementedError

    def intrinsic(self, function: Any, arguments: Sequence[Value], named: Named) -> Value | None:
        raise NotImplementedError

    def use(self, function: Any, *arguments: Value) -> Value:
        return self.call(self.constant(function), arguments, {})

    def build(self, thing: Any, number: Callable[[Any], Value], other: Callable[[Any], Value]) -> Value:
        """A copy of a Python object, in which nothing can be changed.

        `number` gives each number in it, and `other` whatever cannot be copied.
        """

        def each_of(parts: Iterable[Any]) -> Iterator[Value]:
            for index, part in enumerate(parts):
                with self.within(index):
                    built = self.build(part, number, other)
                yield built

        class_ = type(thing)
        if class_ in (int, float, bool):
            return number(thing)
        if is_plain(thing):
            return self.constant(thing)
        if class_ is tuple or _is_named_tuple(class_):
            return self.tuple_of(list(each_of(thing)), class_)
        if class_ in (list, dict):
            return self.use(COPIES[class_], self.tuple_of(list(each_of(thing.items() if class_ is dict else thing))))
        if (fields := fields_of(thing)) is None:
            return other(thing)
        made = self.allocate(self.object_shape(class_))
        self.findings.add([True], "shared", *made.sites)
        for name, item in zip(fields, each_of(fields.values()), strict=True):
            self.set_field(made, name, item)
        return made

    def in_memory(self, value: Value) -> Value:
        """A constant that holds items becomes an object when something is done with it."""
        thing, class_ = value.shape.constant, value.shape.type
        if not value.shape.is_constant:
            return value
        with self.within(value.shape):
            if class_ is range:
                return self.use(range, *map(self.constant, (thing.start, thing.stop, thing.step)))
            is_tuple = class_ is tuple or _is_named_tuple(class_)
            if is_tuple and (len(thing) <= LONGEST_REBUILT or is_plain(thing)):
                return self.tuple_of([self.constant(each) for each in thing], class_)
            return self._lasting_copy(value) if is_tuple or class_ in COPIES else value

    def _lasting_copy(self, constant: Value) -> Value:
        """It is built when it is first read."""
        root, name = self.root(object), str(constant.shape.tag)
        self.findings.add([(self.place, self.inside)], "read at", constant.shape)
        is_built = self.flag(self.emit(f"icmp ne i64 {self.field(root, name).tag}, 0"))
        self.either(is_built, lambda: self.constant(None), lambda: self.use(keep_a_copy, constant))
        return self.if_set(self.field(root, name), f"a {constant.shape.type.__name__} that users share is not compiled")

    def copy_to_root(self, constant: Value) -> Value:
        self.place, self.inside = self.findings.get("read at", constant.shape)[0]
        thing = constant.known
        if isinstance(thing, set | frozenset):
            copy = self.use(mappings.SharedSet, self.build(tuple(thing), self.constant, self.constant))
        else:
            copy = self.build(thing, self.constant, self.constant)
        self.set_field(self.root(object), str(constant.shape.tag), copy)
        return self.constant(None)

    def users_share(self, value: Value) -> bool:
        return any(self.findings.get("shared", site) for site in value.sites)

    def attribute(self, owner: Value, name: str, usual: Value | None = None) -> Value:
        """`usual` stands in for one that is missing."""
        self._refuse_if_private(name)
        return self.cases(owner, lambda one: self._attribute(self.in_memory(one), name, usual))

    def _refuse_if_private(self, name: str) -> None:
        if name.startswith("__") and not name.endswith("__"):
            self.give_up(f"the name {name} is not compiled, but {name[1:]} would be")

    def _attribute(self, owner: Value, name: str, usual: Value | None) -> Value:
        shape, class_ = owner.shape, owner.shape.type
        missing, unknown = f"{class_.__name__} has no attribute {name}", f"{class_.__name__}.{name} is not compiled"
        if name == "__class__" and shape.is_object and not shape.methods:
            return self.constant(class_)
        if shape.is_constant:
            return self._constants_attribute(owner, name) or usual or self.give_up(missing)
        if shape.methods and not self.in_runtime and not hasattr(class_, name):
            return usual or self.give_up(missing)
        if shape.receiver or isinstance(in_class(class_, "__getattribute__"), FunctionType):
            self.give_up(unknown)
        if _is_named_tuple(class_) and name in (names := getattr(class_, "_fields", ())) and not self._is_ours(name):
            return self.item(owner, self.constant(names.index(name)))
        of_class = self._class_attribute(owner, name)
        is_shared = of_class is not ABSENT and not isinstance(of_class, MemberDescriptorType)

        def from_class() -> Value:
            if is_shared:
                return self.bound(of_class, owner, class_)
            if hasattr(class_, "__getattr__") or (of_class is ABSENT and (hasattr(class_, name) or name == "__dict__")):
                self.give_up(unknown)
            return usual or self.give_up(missing)

        if not shape.is_object or isinstance(of_class, property) or (field := self.field(owner, name)) == NOTHING:
            return from_class()
        found = Value.among(field.kinds - NOTHING.kinds, field.tag, field.bits)
        if shape.methods:  # the runtime sets all its fields at once
            return found
        if not is_shared and not usual:
            return self.if_set(field, missing)
        return self.either(self.flag(self.emit(f"icmp ne i64 {field.tag}, 0")), lambda: found, from_class)

    def _class_attribute(self, owner: Value, name: str) -> Any:
        shape = owner.shape
        own = in_class(shape.type, name)
        methods = shape.methods or {INT: numbers.Int, BOOL: numbers.Int, FLOAT: numbers.Float}.get(shape)
        is_users = _is_named_tuple(shape.type) and own is not in_class(tuple, name) and not self._is_ours(name)
        return in_class(methods, name) if methods and not is_users else own

    def _is_ours(self, name: str) -> bool:
        """Whether the runtime means a method of its own, though a named tuple may have that name too."""
        return self.in_runtime and hasattr(sequences.Tuple, name) and not hasattr(tuple, name)

    def _constants_attribute(self, owner: Value, name: str) -> Value | None:
        thing = owner.known
        if isinstance(thing, ModuleType | type | str | Enum | NoneType):
            return self.constant(getattr(thing, name)) if hasattr(thing, name) else None
        found = inspect.getattr_static(thing, name, ABSENT)
        if found is ABSENT or isinstance(thing, Function):
            self.give_up(f"{type(thing).__name__}.{name} is not compiled")
        if name in getattr(thing, "__dict__", ()) or isinstance(found, MemberDescriptorType):
            return self.constant(getattr(thing, name))
        return self.bound(found, owner, type(thing))

    def bound(self, of_class: Any, owner: Value, type_: type) -> Value:
        """What an attribute of a class is for one of its objects."""
        if isinstance(of_class, property):
            return self.use(of_class.fget, owner)
        if isinstance(of_class, staticmethod | classmethod):
            return self.constant(of_class.__get__(None, type_))
        if isinstance(of_class, FunctionType) or of_class is object.__init__:
            return self.method(of_class, owner)
        if hasattr(type(of_class), "__get__"):
            self.give_up(f"{type_.__name__}.{getattr(of_class, '__name__', type(of_class).__name__)} is not compiled")
        return self.constant(of_class)

    def method(self, function: Any, owner: Value) -> Value:
        key, has_address = (function, owner.shape), owner.shape.tag % 2 == 1
        shape = self.findings.shape(key, has_address, MethodType, constant=function, receiver=owner.shape)
        return Value.of(shape, owner.bits, owner.sites)

    def set_attribute(self, owner: Value, name: str, value: Value) -> Value:
        self._refuse_if_private(name)

        def on(one: Value) -> Value:
            shape, of_class = one.shape, in_class(one.shape.type, name)
            if not shape.is_object or self.users_share(one):
                self.give_up(f"{name} is set on something that users share")
            if isinstance(of_class, property) and of_class.fset:
                return self.use(of_class.fset, one, value)
            has_room = isinstance(of_class, MemberDescriptorType) or (
                shape.type.__dictoffset__ and not hasattr(type(of_class), "__set__")
            )
            plain = in_class(shape.type, "__setattr__") is object.__setattr__
            if not (self.in_runtime if shape.methods else has_room and plain):
                self.give_up(f"setting {shape.type.__name__}.{name} is not compiled")
            self.set_field(one, name, value)
            return self.constant(None)

        return self.cases(owner, on)

    def has_special(self, owner: Value, name: str) -> bool:
        return owner.shape.is_object and in_class(owner.shape.type, name) is not ABSENT

    def special(self, owner: Value, name: str, *arguments: Value) -> Value:
        """Calls a method such as __len__, which Python looks for on the class alone."""

        def on(one: Value) -> Value:
            one = self.in_memory(one)
            found = self._class_attribute(one, name) if self.has_special(one, name) else None
            if not isinstance(found, FunctionType):
                self.give_up(f"{_USES[name]} this {one.shape.type.__name__} is not compiled")
            return self.use(found, one, *arguments)

        return self.cases(owner, on)

    def call(self, function: Value, arguments: Sequence[Value], named: Named) -> Value:
        return self.cases(function, lambda one: self._call(one, arguments, named))

    def _call(self, callee: Value, arguments: Sequence[Value], named: Named) -> Value:
        shape, thing = callee.shape, callee.shape.constant
        if shape.receiver:
            arguments = [Value.of(shape.receiver, callee.bits, callee.sites), *arguments]
        elif not shape.is_constant:
            return self.call(self.attribute(callee, "__call__"), arguments, named)
        elif isinstance(thing, MethodType):
            thing, arguments = thing.__func__, [self.constant(shape.constant.__self__), *arguments]
        if type(thing).__hash__ is None or not (callable(thing) or isinstance(thing, Function)):
            self.give_up(f"a {type(thing).__name__} is called")
        if result := self.intrinsic(thing, arguments, named):
            return result
        thing = STAND_INS.get(thing, thing)
        if isinstance(thing, type):
            with self.within(thing):
                return self._construct(thing, arguments, named)
        function = function_of(thing) if isinstance(thing, FunctionType) else thing
        if not isinstance(function, Function) or function.has_arguments:
            self.give_up(f"{_name_of(thing)}() is not compiled")
        return self.inline(function, arguments, named)

    def bind(self, signature: inspect.Signature, arguments: Sequence[Any], named: Named) -> dict[str, Any]:
        try:
            return signature.bind(*arguments, **named).arguments
        except TypeError as error:
            self.give_up(f"a call is not compiled with these arguments: {error}")

    def _construct(self, class_: Any, arguments: Sequence[Value], named: Named) -> Value:
        if _is_named_tuple(class_) and "_fields" in vars(class_):
            given, usual = self.bind(inspect.signature(class_), arguments, named), class_._field_defaults
            return self.tuple_of([given.get(name) or self.constant(usual[name]) for name in class_._fields], class_)
        stands_for, start = getattr(class_, "_stands_for", None), class_.__init__
        ordinary = class_.__new__ is object.__new__ and type(class_).__call__ is type.__call__
        if not stands_for and (not ordinary or inspect.isabstract(class_) or hasattr(class_, "__del__")):
            self.give_up(f"{_name_of(class_)}() is not compiled")
        made = self.allocate(self.object_shape(stands_for or class_, stands_for and class_))
        if dataclasses.is_dataclass(class_) and isinstance(start, FunctionType) and not function_of(start):
            self._fill(made, self.bind(inspect.signature(start), [made, *arguments], named))
        else:
            self.call(self.constant(start), [made, *arguments], named)
        return made

    def _fill(self, made: Value, given: dict[str, Value]) -> None:
        """What the __init__ of a dataclass does, which has no text."""
        class_: Any = made.shape.type
        fields = dataclasses.fields(class_)
        if "__init__" not in vars(class_) or len(fields) != len(class_.__dataclass_fields__):
            self.give_up(f"this form of the dataclass {class_.__name__} is not compiled")
        put = self.set_field if class_.__dataclass_params__.frozen else self.set_attribute
        for field in fields:
            with self.within(field.name):
                if field.name in given or field.default is not dataclasses.MISSING:
                    put(made, field.name, given.get(field.name) or self.constant(field.default))
                elif field.default_factory is not dataclasses.MISSING:
                    put(made, field.name, self.use(field.default_factory))
        if hasattr(class_, "__post_init__"):
            self.use(class_.__post_init__, made)


def _name_of(function: Any) -> str:
    """With its library, if that is a well-known one."""
    name = getattr(function, "__qualname__", type(function).__name__)
    library = str(getattr(function, "__module__", "")).partition(".")[0].lstrip("_")
    is_known = library in {*sys.stdlib_module_names, "numpy"} - {"builtins"} and function is not open
    return f"{library}.{name}" if is_known else name


def in_class(class_: type, name: str) -> Any:
    return next((vars(parent)[name] for parent in class_.__mro__ if name in vars(parent)), ABSENT)


def _is_named_tuple(class_: type) -> bool:
    """One that has changed what a tuple's operators do does not count."""
    if not (issubclass(class_, tuple) and hasattr(class_, "_field_defaults")):
        return False
    methods = (*_USES, "__contains__", "__reversed__", "__hash__", "__radd__", "__rmul__")
    return all(in_class(class_, name) is in_class(tuple, name) for name in methods)
