"""State that the instances of a user's class would share in one process, and that agents would each have alone.

Code that is seen to write such state is imported anew for each user and each run, which is what processes do. All other
code is imported once, and watched: if its state changes after all, the run is refused.
"""

import ast
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from importlib import import_module
from time import perf_counter
from types import ModuleType
from typing import Any

from bandshare_protocol.user_code.sharing.levels import levels_of
from bandshare_protocol.user_code.sharing.variables import (
    Fingerprint,
    Variable,
    cached_results,
    is_cache,
    variables_of,
)
from bandshare_protocol.user_code.sharing.writes import Writes

LARGE_BYTES = 100_000
LOOKS_ALWAYS_TAKEN = 4
MOST_SHARE_OF_THE_TIME = 0.03
"""A look at caches and large values is slow, so after the first few it is taken only this often."""
_DATA = ("list", "dict", "set", "deque", "defaultdict", "Counter", "ndarray", "Random", "Generator")

Key = tuple[str, str, str]


class SharedState:
    def __init__(self, modules: Callable[[], list[ModuleType]], sources: dict[str, bytes]) -> None:
        """`modules` gives those that are loaded, and `sources` has the text of all, by their files."""
        self._modules = modules
        self._ignored: set[Key] = set()
        self._in_libraries: set[Key] = set()
        """Data that a library holds too, so that no new import of the code has its own."""
        for variable in variables_of(modules()):
            if library := _library_with(variable, modules()):
                is_data = type(variable.value).__name__ in _DATA and library not in sys.stdlib_module_names
                (self._in_libraries if is_data else self._ignored).add(variable.key)
        variables = self._variables_of(modules())
        files = {getattr(module, "__file__", None) for module in modules()}
        trees = dict(_parsed(sources))
        loaded = [tree for file, tree in trees.items() if file in files]
        unloaded = [tree for file, tree in trees.items() if file not in files]
        writes = Writes(loaded, unloaded, variables)
        self.written = writes.first()
        """A shared variable that the code writes, if there is one."""
        self.fills_late = bool(unloaded or writes.lazy or any(is_cache(each.value) for each in variables))
        """Whether some of its state appears only as it runs."""
        self._lazy = writes.lazy
        self._first: dict[Key, Fingerprint] = {}
        self._cached: dict[Key, dict[int, Fingerprint]] = {}
        """For each cache, its results by their ids."""
        self._modules_seen: set[str] = set()
        self._looks = 0
        self._next_look = 0.0
        self.changes()
        self.size = sum(each.size for each in self._first.values())
        """In bytes, just after the import."""

    def changes(self, thorough: bool = True) -> list[Variable]:
        """The variables that are not as they were first seen."""
        modules = self._modules()
        variables = [each for each in self._variables_of(modules) if thorough or not self._is_slow(each)]
        changed = list(filter(self._has_changed, variables))
        self._modules_seen = {module.__name__ for module in modules}
        return changed

    def leaks(self) -> list[Variable]:
        """The changes that other users or runs would see."""
        if self.written and not self._in_libraries:
            return []
        began = perf_counter()
        thorough = began >= self._next_look
        changed = [each for each in self.changes(thorough) if not self.written or each.key in self._in_libraries]
        self._looks += 1
        if thorough and self._looks > LOOKS_ALWAYS_TAKEN and not changed:
            self._next_look = began + (perf_counter() - began) / MOST_SHARE_OF_THE_TIME
        return changed

    def was_empty(self, variable: Variable) -> bool:
        """Whether it began as a memo or a lazily loaded table does."""
        return variable.key in self._first and self._first[variable.key].was_empty

    def to_hand_over(self, modules: list[ModuleType]) -> dict[Key, Any]:
        """The values that bring a new import to where these `modules`, another import of the code, are now."""
        values = {}
        for variable in self._variables_of(modules):
            value = variable.value
            if is_cache(value) and any(map(levels_of, cached_results(value))):
                raise ValueError(f"it may have changed what the {variable} has cached")
            first = self._first.get(variable.key)
            has_changed = first is not None and not first.fits(value)
            # One that has not changed yet goes too, since the instance may hold the same object.
            if has_changed or ((first is None or levels_of(value)) and _can_be_pickled(value)):
                values[variable.key] = value
        return values

    def _variables_of(self, modules: list[ModuleType]) -> list[Variable]:
        return [each for each in variables_of(modules) if each.key not in self._ignored]

    def _is_slow(self, variable: Variable) -> bool:
        first = self._first.get(variable.key)
        return is_cache(variable.value) or (first is not None and first.size > LARGE_BYTES)

    def _has_changed(self, variable: Variable) -> bool:
        if is_cache(variable.value):
            return self._has_changed_results(variable)
        if first := self._first.get(variable.key):
            return not first.fits(variable.value)
        if variable.attribute in self._lazy:
            if variable.value is None:
                return False
        elif variable.module in self._modules_seen and not isinstance(variable.value, ModuleType):
            return True  # the code has made it since
        self._first[variable.key] = Fingerprint(variable.value)
        return False

    def _has_changed_results(self, cache: Variable) -> bool:
        known = self._cached.get(cache.key, {})
        results = {id(each): each for each in cached_results(cache.value) if levels_of(each)}
        self._cached[cache.key] = {at: known.get(at) or Fingerprint(result) for at, result in results.items()}
        return not all(known[at].fits(results[at]) for at in results.keys() & known.keys())


def take_over(values: dict[Key, Any]) -> None:
    """Puts the values from `SharedState.to_hand_over` into the import that the process is inside."""
    by_name = {name: import_module(name) for name, _, _ in values}
    left = dict(values)
    for variable in variables_of(by_name.values()):
        if variable.key in left:
            setattr(variable.holder, variable.attribute, left.pop(variable.key))
    for (module, kind, path), value in left.items():  # the code made these as it ran
        if kind in ("module global", "class attribute", "function attribute"):
            *owners, name = path.split(".")
            setattr(reduce(getattr, owners, by_name[module]), name, value)


def _parsed(sources: dict[str, bytes]) -> Iterator[tuple[str, ast.Module]]:
    for file, text in sources.items():
        with suppress(SyntaxError, ValueError):  # such a file cannot run either
            yield file, ast.parse(text)


def _library_with(variable: Variable, own: list[ModuleType]) -> str | None:
    """The package that a global was imported from, as by `from os import environ`."""
    if not (isinstance(variable.holder, ModuleType) and (levels_of(variable.value) or is_cache(variable.value))):
        return None
    for name, module in list(sys.modules.items()):
        is_a_library = type(module) is ModuleType and module not in own and name != "__main__"
        if is_a_library and vars(module).get(variable.attribute) is variable.value:
            return name.partition(".")[0]
    return None


def _can_be_pickled(value: Any) -> bool:
    try:
        pickle.dumps(value)
    except Exception:
        return False
    return True
