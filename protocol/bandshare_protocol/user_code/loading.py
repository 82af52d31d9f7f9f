"""A user's code as an object: imported from a copy of its bundle, once or for each user."""

import os
import re
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bandshare_protocol.credentials import RULES
from bandshare_protocol.errors import BandshareError, CodeError, InputError
from bandshare_protocol.user_code import generators
from bandshare_protocol.user_code.bundle import MANIFEST, Bundle, digest
from bandshare_protocol.user_code.context import UnrepeatableError, code_context
from bandshare_protocol.user_code.tracebacks import described
from bandshare_protocol.user_code.working_copy import WorkingCopy, Workplace
from bandshare_protocol.validation import suggestion

if TYPE_CHECKING:
    from bandshare_protocol.user_code.sharing.shared_state import SharedState

MOST_BYTES_IN_IMPORTS = 2 << 30
_IMPORTS_NUMPY = re.compile(rb"^[ \t]*(import|from) .*\b(numpy|scipy)\b", re.MULTILINE)

Base = TypeVar("Base")
Result = TypeVar("Result")


class Code:
    """An installed rule's. It has no files to bring, and is only kept from sharing state and the global generators."""

    def __init__(self, name: str, package: str = "") -> None:
        self.name = name
        self.package = package
        """The top-level package of the rule's class, once that is found."""
        self.kind = "rule"
        self.place: Workplace | None = None
        self.helpers: dict[str, ModuleType] = {}
        """The modules that are in sys.modules only while the process is inside this code."""
        self.original: Code | None = None
        """The code of which this is one user's own import, if it is."""
        self.is_one_file = False
        """Whether it is a loaded file with no helpers and no data, which all its users share."""
        self._helper_names: Sequence[str] = ()
        self._count_outside = 0
        self._state: SharedState | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Code, (self.name, self.package)

    @property
    def state(self) -> "SharedState":
        if self._state is None:
            from bandshare_protocol.user_code.sharing.shared_state import SharedState  # an agent needs none

            with code_context.lock:
                self._state = self._state or SharedState(self.modules, self._sources())
        return self._state

    def modules(self) -> list[ModuleType]:
        """Its own modules that are loaded."""
        if self.original:
            return list(self.helpers.values())
        is_ours = self.package.partition("_")[0] == "bandshare"
        return [] if is_ours else list(_modules_under([self.package]).values())

    def for_one_of(self, users: int) -> Self:
        """The code for one user in one run. It is a new import, if the code writes what they would share."""
        if code_context.is_examining or not self.state.written:
            return self
        if users * self.state.size > MOST_BYTES_IN_IMPORTS:
            raise InputError(
                f"{self.name} changes {self.state.written}, so each of {users:,} users would need its "
                f"own copy of the code's {self.state.size >> 20:,} MB. Keep that state on self."
            )
        return self.imported_anew()

    def imported_anew(self) -> Self:
        own = self._twin()
        own.original = self
        own.is_one_file = False
        own.helpers = {}
        own._import()
        return own

    def check_unchanged(self) -> None:
        """For a process in which several users or runs share this code."""
        with code_context.lock:
            changed = [] if code_context.is_examining else self.state.leaks()
        if changed:
            raise UnrepeatableError(
                f"{self.name} changed the {' and the '.join(map(str, changed))}, which users and seeds would share "
                "here, but not as separate processes. Keep it on self, and set it up in start()."
            )

    def can_run_inside(self, other: "Code") -> bool:
        """Whether it would find nothing amiss in the other's folder and among its modules, which saves a switch."""
        return self.helpers is other.helpers or (self.is_one_file and other.is_one_file)

    def enter(self) -> None:
        """The caller's own modules of the same names are hidden meanwhile."""
        self._hidden = {}
        if any(map(sys.modules.get, self._helper_names)):
            if len(sys.modules) != self._count_outside:  # a search at every step would be slow
                self._count_outside = len(sys.modules)
                self._names_outside = list(_modules_under(self._helper_names))
            self._hidden = {name: sys.modules.pop(name) for name in self._names_outside if name in sys.modules}
        sys.modules.update(self.helpers)
        self._module_count = len(sys.modules)

    def leave(self) -> None:
        if len(sys.modules) != self._module_count:
            self.helpers |= _modules_under(self._helper_names)
        for name in self.helpers:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)

    def in_users_terms(self, message: str) -> str:
        return message

    def advice_on(self, error: BaseException) -> str | None:
        return None

    def _twin(self) -> Self:
        twin = object.__new__(type(self))  # the module copy would go by __reduce__
        vars(twin).update(vars(self))
        return twin

    def _sources(self) -> dict[str, bytes]:
        files = [str(getattr(module, "__file__", None)) for module in self.modules()]
        return {file: Path(file).read_bytes() for file in files if file.endswith(".py") and Path(file).is_file()}

    def _import(self) -> None:
        """It only hides the package, which finding the rule then imports again."""
        self._helper_names = [self.package]


class FileCode(Code):
    """A bundle that has been loaded. It is pickled as its fingerprint, so load the bundle before unpickling."""

    place: Workplace

    def __init__(self, bundle: Bundle, place: Workplace) -> None:
        super().__init__(bundle.origin.name)
        self.bundle = bundle
        self.place = place
        self._with_numpy = any(map(_IMPORTS_NUMPY.search, self._sources().values()))
        self._stays_loaded = False
        self._import()
        self._stays_loaded = not bundle.layout.helpers and len(self._sources()) == 1
        """A lone module has a name of its own, and so need not be hidden from other code."""
        self.is_one_file = len(bundle.contents) == 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded_as, (self.bundle.fingerprint, self.kind)

    def modules(self) -> list[ModuleType]:
        return list(self.helpers.values())

    def as_kind(self, kind: str) -> "FileCode":
        """The same import under another name in messages, since one file may hold a rule and a model."""
        twin = self._twin()
        twin.kind = kind
        return twin

    def for_one_run(self, kind: str) -> "FileCode":
        """The code of a channel model or of a mobility model."""
        self.check_unchanged()  # by an earlier run
        return self.for_one_of(1).as_kind(kind)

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
        if self._stays_loaded and not self.original:
            return
        sys.modules.pop(self.module.__name__, None)
        super().enter()

    def leave(self) -> None:
        if self._stays_loaded and not self.original:
            return
        super().leave()
        shared = self.original if isinstance(self.original, FileCode) else self
        sys.modules[self.module.__name__] = shared.module  # where pydantic and inspect look for it

    def in_users_terms(self, message: str) -> str:
        return message.replace(str(self.place.entry.parent), str(self.bundle.origin.parent))

    def advice_on(self, error: BaseException) -> str | None:
        return self.place.advice_on(error, self.bundle.origin.parent)

    def _sources(self) -> dict[str, bytes]:
        return {str(self.place.root / name): text for name, text in self.bundle.contents.items() if name[-3:] == ".py"}

    def _import(self) -> None:
        name = f"bandshare_code_{self.bundle.fingerprint}"
        self._helper_names = [*self.bundle.layout.helpers, name]
        module = ModuleType(name)
        self.module: ModuleType = module
        self.helpers[name] = module
        module.__file__ = str(self.place.entry)
        module.__package__ = name
        module.__path__ = [str(self.place.entry.parent)]
        extensions = self._extension_keys()
        self.helpers |= {top: _extensions[key] for top, key in extensions.items() if key in _extensions}
        try:
            if not self.original:
                self._program = compile(self.bundle.contents[self.bundle.layout.entry], self.place.entry, "exec")
            with code_context.inside(self, may_draw=True), generators.seeded(self._with_numpy):
                exec(self._program, vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.bundle.origin} does not load:\n{described(error, self)}") from error
        _extensions.update({key: self.helpers[top] for top, key in extensions.items() if top in self.helpers})

    def _extension_keys(self) -> dict[str, tuple[str, str]]:
        """For each compiled helper, its name and the hash of its file."""
        files = {os.path.basename(name): text for name, text in self.bundle.contents.items()}  # noqa: PTH119
        names = product(self.bundle.layout.helpers, EXTENSION_SUFFIXES)
        return {top: (top, digest(files[top + suffix])) for top, suffix in names if top + suffix in files}


def _modules_under(tops: Sequence[str]) -> dict[str, ModuleType]:
    return {name: module for name, module in list(sys.modules.items()) if name.partition(".")[0] in tops}


_loaded: dict[str, FileCode] = {}
_extensions: dict[tuple[str, str], ModuleType] = {}
"""Compiled helpers, which all imports share, since many cannot be loaded twice in one process."""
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


def call_inside(code: Code, name: str, caller: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls a model among its files. Its exceptions become errors that name it, without the frames under `caller`."""
    try:
        if code_context.is_inside(code):
            return function(*arguments)
        with code_context.inside(code):
            return function(*arguments)
    except BandshareError:
        raise
    except (Exception, SystemExit) as error:
        raise CodeError(f"The {code.kind} {name} failed:\n{described(error, code, caller)}") from error


def _loaded_as(fingerprint: str, kind: str) -> FileCode:
    code = _loaded[fingerprint]
    return code if kind == code.kind else code.as_kind(kind)
