"""The variables of a user's code that outlive an instance, and fingerprints of their values."""

import gc
import pickle
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

from pydantic import BaseModel

from bandshare_protocol.user_code.generators import is_global

DEFINITIONS = (ModuleType, type, FunctionType, BuiltinFunctionType)
_NEVER_CHANGE = (*DEFINITIONS, str, bytes, int, float)


class Variable(NamedTuple):
    """A global, a class attribute, or a function's attribute, default arguments or closure."""

    kind: str
    path: str
    """Such as MyRule.table."""
    module: str
    holder: Any
    attribute: str
    value: Any
    function: FunctionType | None = None
    """The function whose default arguments or closure this is."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.module, self.kind, self.path

    def __str__(self) -> str:
        return f"{self.kind} {self.path}"


def variables_of(modules: Iterable[ModuleType]) -> list[Variable]:
    by_name = {module.__name__: module for module in modules}
    found = [
        Variable("module global", name, module_name, module, name, value)
        for module_name, module in by_name.items()
        for name, value in _named(module)
    ]
    opened = set()
    for variable in found:  # it grows meanwhile
        for owner in _definitions_in(variable.value):
            if owner.__module__ in by_name and id(owner) not in opened:
                opened.add(id(owner))
                inside = _of_class if isinstance(owner, type) else _of_function
                found += inside(owner, variable)
    return found


def _named(owner: object) -> list[tuple[str, Any]]:
    """Python's own entries are left out, but not methods such as __init__."""
    entries = vars(owner).items()
    return [(name, value) for name, value in entries if name[:2] != "__" or isinstance(value, FunctionType)]


def _definitions_in(value: Any) -> list[Any]:
    if isinstance(value, staticmethod | classmethod):
        return _definitions_in(value.__func__)
    if isinstance(value, type):
        return [] if issubclass(value, BaseModel | Enum) else list(value.__mro__[:-1])  # these two keep caches
    return [value] if isinstance(value, FunctionType) else []


def _of_class(owner: type, found_as: Variable) -> Iterator[Variable]:
    for name, value in _named(owner):
        yield Variable("class attribute", f"{owner.__qualname__}.{name}", found_as.module, owner, name, value)


def _of_function(function: FunctionType, found_as: Variable) -> Iterator[Variable]:
    path = f"{found_as.path}()"
    module = found_as.module
    for name, value in _named(function):
        yield Variable("function attribute", f"{found_as.path}.{name}", module, function, name, value)
    for kind, name in (("default argument of", "__defaults__"), ("keyword default of", "__kwdefaults__")):
        if defaults := getattr(function, name):
            yield Variable(kind, path, module, function, name, defaults, function)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the cell is empty
            yield Variable(f"variable {name} of", path, module, cell, "cell_contents", cell.cell_contents, function)


def is_cache(value: Any) -> bool:
    """Whether functools.cache or lru_cache made it."""
    return type(value).__name__ == "_lru_cache_wrapper" or (
        isinstance(value, staticmethod | classmethod) and is_cache(value.__func__)
    )


def cached_results(cache: Any) -> list[Any]:
    """A cache offers no way to list them, but it must show them to the garbage collector."""
    cache = getattr(cache, "__func__", cache)
    held = [each for each in gc.get_referents(cache) if each is not vars(cache)]
    if cache.cache_info().maxsize is None:
        return [result for each in held if isinstance(each, dict) for result in each.values()]
    keys = {id(key) for each in held if _is_index(each) for key in each}
    return [each for each in held if id(each) not in keys and not _is_index(each)]


def _is_index(held: Any) -> bool:
    return isinstance(held, dict) and type(next(iter(held.values()), None)).__name__ == "_lru_list_elem"


class Fingerprint:
    """What a value of any type held when it was first seen.

    Libraries fill in attributes of their objects on first use. So an object counts only by those attributes that
    objects of its type had then, other than None.
    """

    def __init__(self, value: Any) -> None:
        self.was_empty = value is None or (isinstance(value, dict) and not value)
        self._value = value
        self._attributes: dict[type, set[str]] = {}
        self._checksum_of(value, notes_attributes=True)
        first = self._checksum_of(value)
        self._checksum = first.value
        self.size = first.size

    def fits(self, value: Any) -> bool:
        if value is self._value and isinstance(value, _NEVER_CHANGE):
            return True
        return self._checksum_of(value).value == self._checksum

    def _checksum_of(self, value: Any, notes_attributes: bool = False) -> "_Checksum":
        checksum = _Checksum()
        pickler = _AnyPickler(checksum, pickle.HIGHEST_PROTOCOL)
        pickler.attributes = self._attributes
        pickler.notes_attributes = notes_attributes
        with suppress(RecursionError, pickle.PicklingError):  # it then counts by its first part
            pickler.dump(value)
        return checksum


class _Checksum:
    """A file that keeps only the checksum of what is written."""

    value = 0
    size = 0

    def write(self, data: Any) -> None:
        view = pickle.PickleBuffer(data).raw()
        self.value = zlib.crc32(view, self.value)
        self.size += len(view)


class _AnyPickler(pickle.Pickler):
    """Takes what Pickle would refuse. Nobody can load its output."""

    attributes: dict[type, set[str]]
    notes_attributes: bool

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        if isinstance(value, DEFINITIONS):
            return tuple, (getattr(value, "__qualname__", value.__name__),)
        if isinstance(value, Iterator):
            return tuple, (repr(value),)
        if is_global(value):  # SciPy's distributions hold it, and the caller may draw from it
            return tuple, ()
        try:
            reduced = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:  # such as a lock, or a session of a C library
            return tuple, ()
        if isinstance(reduced, str):
            return tuple, (reduced,)
        _, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        if isinstance(state, dict):
            state = self._that_count(type(value), state)
        # As a state and not as arguments, so that Pickle copes with an object that refers to itself.
        return tuple, (), (arguments, state, list(items or ()), list(pairs or ()))

    def _that_count(self, kind: type, state: dict[Any, Any]) -> dict[Any, Any]:
        if self.notes_attributes:
            filled = (name for name, value in state.items() if value is not None and "cache" not in str(name))
            self.attributes.setdefault(kind, set()).update(filled)
        counted = self.attributes.get(kind, state)
        return {name: value for name, value in state.items() if name in counted}
