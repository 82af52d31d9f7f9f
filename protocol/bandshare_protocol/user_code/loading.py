"""Runs a user's code in a copy of its bundle.

While the code runs, the process is inside that copy: the working folder, the import path and the helper modules are
the bundle's. They belong to the whole process, so one thread is inside at a time.
"""

import os
import re
import site
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from bandshare_protocol.credentials import RULES
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.user_code import generators
from bandshare_protocol.user_code.bundle import MANIFEST, Bundle
from bandshare_protocol.user_code.working_copy import WorkingCopy, Workplace
from bandshare_protocol.validation import suggestion

_IMPORTS_NUMPY = re.compile(rb"^[ \t]*(import|from) .*\b(numpy|scipy)\b", re.MULTILINE)

Base = TypeVar("Base")


class UnrepeatableError(RunError):
    """The code did something that would give different results on different engines."""


class Code:
    """Code that is installed. It has no files to bring, and is only kept from the global generators."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.place: Workplace | None = None

    def enter(self) -> None:
        pass

    def leave(self) -> None:
        pass

    def in_users_terms(self, message: str) -> str:
        return message

    def advice_on(self, error: BaseException) -> str | None:
        return None


class FileCode(Code):
    """A bundle that has been loaded. It is pickled as its fingerprint, so load the bundle before unpickling."""

    place: Workplace

    def __init__(self, bundle: Bundle, place: Workplace) -> None:
        super().__init__(bundle.origin.name)
        self.bundle = bundle
        self.place = place
        self.module = ModuleType(f"bandshare_code_{bundle.fingerprint}")
        self.helpers: dict[str, ModuleType] = {}
        self._import()

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded_as, (self.bundle.fingerprint,)

    def subclass(self, name: str, base: type[Base]) -> type[Base]:
        """The class of this name in the file, which must be a rule or a model as `base` says."""
        fitting = {
            key: each for key, each in vars(self.module).items() if isinstance(each, type) and base in each.__mro__[1:]
        }
        if name not in vars(self.module):
            raise InputError(f"{self.bundle.origin} has no class {name}. {suggestion(name, fitting)}")
        if name not in fitting:
            kind = base.__name__
            raise InputError(f"'{self.name}:{name}' is not a {kind.lower()}. Make it a subclass of bandshare.{kind}.")
        return fitting[name]

    def enter(self) -> None:
        """The caller's own modules of the same names are hidden meanwhile."""
        self._hidden = self._take_helpers() if any(map(sys.modules.get, self.bundle.layout.helpers)) else {}
        sys.modules.update(self.helpers)
        self._module_count = len(sys.modules)

    def leave(self) -> None:
        if len(sys.modules) != self._module_count:
            self.helpers = self._take_helpers()
        for name in self.helpers:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)

    def in_users_terms(self, message: str) -> str:
        return message.replace(str(self.place.entry.parent), str(self.bundle.origin.parent))

    def advice_on(self, error: BaseException) -> str | None:
        return self.place.advice_on(error, self.bundle.origin.parent)

    def _take_helpers(self) -> dict[str, ModuleType]:
        tops = self.bundle.layout.helpers
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}

    def _import(self) -> None:
        module = self.module
        module.__file__ = str(self.place.entry)
        module.__package__ = module.__name__
        module.__path__ = [str(self.place.entry.parent)]
        sys.modules[module.__name__] = module
        sources = self.bundle.contents
        with_numpy = any(_IMPORTS_NUMPY.search(text) for name, text in sources.items() if name.endswith(".py"))
        try:
            program = compile(sources[self.bundle.layout.entry], self.place.entry, "exec")
            with stage.inside(self, may_draw=True), generators.seeded(with_numpy):
                exec(program, vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[module.__name__]
            raise InputError(f"{self.bundle.origin} does not load:\n{described(error, self)}") from error


class _Stage:
    """Whose code this process is inside."""

    def __init__(self) -> None:
        self.current: Code | None = None
        self.thread: int | None = None
        self.allows_draws = False
        """Set by a process that looks for draws from the global generators itself."""
        self._lock, self._tripwire = threading.RLock(), generators.Tripwire(self._on_draw)
        self._may_draw = False
        self._refusal: str | None = None

    @contextmanager
    def inside(self, code: Code | None, may_draw: bool = False) -> Iterator[None]:
        """Within it, `switch` goes to another's code at less cost than leaving and entering."""
        if code is None:
            yield
            return
        with self._lock:
            if self.thread is not None:
                self.switch(code)
                yield
                return
            self._may_draw, self._refusal = may_draw or self.allows_draws, None
            before = generators.numpy_state()
            self.switch(code)
            self.thread = threading.get_ident()
            self._tripwire.set()
            try:
                yield
            finally:
                self._tripwire.lift()
                self.thread = None
                self.switch(None)
            if self._refusal:  # also one that the code caught
                raise UnrepeatableError(self._refusal)
            if not self._may_draw and generators.numpy_drew_since(before):
                raise UnrepeatableError(f"A rule used the global generator of numpy.random, {generators.CURE}")

    def switch(self, code: Code | None) -> None:
        last = self.current
        if code is last:
            return
        self.current = None
        last_place = last.place if last else None
        place = code.place if code else None
        if last:
            last.leave()
        if last_place and last_place is not place:
            self._refusal = last_place.leave() or self._refusal
        if place and place is not last_place:
            place.enter()
        if code:
            code.enter()
        self.current = code

    def refuse(self, message: str) -> NoReturn:
        self._refusal = message
        raise UnrepeatableError(message)

    def _on_draw(self) -> None:
        if self.thread == threading.get_ident() and self.current and not self._may_draw:
            self.refuse(f"{self.current.name} drew from the global generator of the module random, {generators.CURE}")


stage = _Stage()
_loaded: dict[str, FileCode] = {}
_loading = threading.RLock()


def load(bundle: Bundle, folder: Path | None = None) -> FileCode:
    """Imports a bundle, once for each fingerprint. `folder` is a private copy of it, if there is one already."""
    bundle.layout.check_pinned()
    with _loading:
        if bundle.fingerprint not in _loaded:
            _loaded[bundle.fingerprint] = FileCode(bundle, WorkingCopy(bundle, folder))
        code = _loaded[bundle.fingerprint]
        code.bundle = bundle  # the same files may now come from another place
        return code


def load_given(folder: Path, fingerprint: str | None, name: str) -> FileCode:
    """Loads what `prepare` put into a role's private folder. A message can only pick among those."""
    folder = (folder / RULES / (fingerprint or "none")).absolute()
    bundle = Bundle.read(folder) if (folder / MANIFEST).is_file() else None
    if not bundle or bundle.fingerprint != fingerprint:
        raise InputError(f"This process lacks the run's version of {name}. Copy its credentials folder again.")
    return load(bundle, folder)


def described(error: BaseException, code: Code | None, *own_files: str) -> str:
    """The traceback of an error in a user's code, without bandshare's frames."""
    trace = traceback.TracebackException.from_exception(error)
    hidden = (str(Path(__file__).parent), "<frozen", *own_files)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(hidden)]
    if type(error).__name__ == "BdbQuit":  # importing bdb would slow every start
        return "The debugger was quit."
    if isinstance(error, UnrepeatableError):
        trace.stack[:] = [frame for frame in trace.stack if not is_installed(Path(frame.filename))]
        text = "".join([*trace.stack.format(), str(error)])
    else:
        text = "".join(trace.format()).rstrip()
    if code is None:
        return text
    advice = code.advice_on(error)
    return code.in_users_terms(text) + (f"\n{advice}" if advice else "")


def is_installed(path: Path) -> bool:
    return any(map(path.is_relative_to, _library_folders()))


@cache
def _library_folders() -> list[str]:
    return [str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]


def _loaded_as(fingerprint: str) -> FileCode:
    return _loaded[fingerprint]
