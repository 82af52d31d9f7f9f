"""Copies of Python objects in the program's memory: a rule's parameters, and the constants that its code reads."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.facts import Facts
from bandshare.compiler.analysis.values import Value
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.codegen.objects import Objects
from bandshare.compiler.codegen.obstacles import Obstacles
from bandshare.compiler.given import fields_of, is_plain
from bandshare.compiler.runtime.dicts import SharedDict
from bandshare.compiler.runtime.lists import SharedList
from bandshare.compiler.runtime.primitives import keep_a_copy
from bandshare.compiler.runtime.sets import SharedSet
from bandshare.compiler.semantics.caller import Caller
from bandshare.compiler.semantics.classes import is_named_tuple

READ_ONLY: dict[type, type] = {list: SharedList, dict: SharedDict, set: SharedSet, frozenset: SharedSet}
"""The runtime's class for a copy of each container."""
LONGEST_REBUILT = 8
"""A constant tuple of up to so many items is built again wherever it is read."""
Leaf = Callable[[Any], Value]


@dataclass
class Copies:
    """In the interpreter all users would hold the one original, so code that changes a copy gives up."""

    facts: Facts
    context: Context
    obstacles: Obstacles
    constants: Constants
    flow: Flow
    objects: Objects
    caller: Caller

    def is_shared(self, value: Value) -> bool:
        """Whether it may be a copy of an object that has fields."""
        return any(site in self.facts.shared for site in value.sites)

    def is_copy(self, value: Value) -> bool:
        return value.shape.runtime_class in READ_ONLY.values() or self.is_shared(value)

    def deep_copy(self, original: Any, for_number: Leaf, for_other: Leaf) -> Value:
        """`for_number` gives each number in it, and `for_other` whatever cannot be copied."""

        def copies_of(parts: Iterable[Any]) -> Iterator[Value]:
            for index, part in enumerate(parts):
                with self.context.within(index):
                    copy = self.deep_copy(part, for_number, for_other)
                yield copy

        class_ = type(original)
        if class_ in (int, float, bool):
            return for_number(original)
        if is_plain(original):
            return self.constants.of(original)
        if class_ is tuple or is_named_tuple(class_):
            return self.objects.tuple_of(list(copies_of(original)), class_)
        if class_ in (list, dict):
            items = list(copies_of(original.items() if class_ is dict else original))
            return self.caller.invoke(READ_ONLY[class_], self.objects.tuple_of(items))
        fields = fields_of(original)
        if fields is None:
            return for_other(original)
        made = self.objects.allocate(class_)
        self.facts.shared.add(made.sites)
        for name, value in zip(fields, copies_of(fields.values()), strict=True):
            self.objects.set_field(made, name, value)
        return made

    def materialize(self, value: Value) -> Value:
        """A constant that holds items becomes an object when something is done with it. All else stays as it is."""
        shape = value.shape
        if not shape.is_constant:
            return value
        original = shape.constant
        with self.context.within(shape):
            if shape.type is range:
                bounds = (original.start, original.stop, original.step)
                return self.caller.invoke(range, *map(self.constants.of, bounds))
            is_tuple = shape.type is tuple or is_named_tuple(shape.type)
            if is_tuple and (len(original) <= LONGEST_REBUILT or is_plain(original)):
                return self.objects.tuple_of([self.constants.of(item) for item in original], shape.type)
            if is_tuple or shape.type in READ_ONLY:
                return self._copy_in_root(value)
            return value

    def _copy_in_root(self, constant: Value) -> Value:
        """It is built when it is first read, by `keep_a_copy`, which calls `copy_to_root`."""
        root = self.objects.root(object)
        name = _field_for(constant)
        self.facts.read_at.add(constant.shape, [(self.obstacles.location, self.obstacles.library_function)])
        is_built = self.flow.is_set(self.objects.field(root, name))
        self.flow.if_else(is_built, lambda: self.constants.of(None), lambda: self.caller.invoke(keep_a_copy, constant))
        refusal = f"a {constant.shape.type.__name__} that users share is not compiled"
        return self.flow.require_set(self.objects.field(root, name), refusal)

    def copy_to_root(self, constant: Value) -> None:
        """Its obstacles are blamed on the first line that reads the constant."""
        self.obstacles.location, self.obstacles.library_function = self.facts.read_at.get(constant.shape)[0]
        original = constant.known
        if isinstance(original, set | frozenset):
            members = self.deep_copy(tuple(original), self.constants.of, self.constants.of)
            copy = self.caller.invoke(SharedSet, members)
        else:
            copy = self.deep_copy(original, self.constants.of, self.constants.of)
        self.objects.set_field(self.objects.root(object), _field_for(constant), copy)


def _field_for(constant: Value) -> str:
    return str(constant.shape.tag)
