"""Runs a user's code from a copy of its bundle.

While the code runs, the process is inside that copy: the working folder, the import path and the helper modules are
the bundle's. They belong to the whole process, so one thread is inside at a time.
"""

import builtins
import io
import os
import re
import shutil
import site
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from bandshare_protocol.credentials import RULES
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.user_code import generators
from bandshare_protocol.user_code.bundle import MANIFEST, Bundle, digest
from bandshare_protocol.validation import suggestion

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share", "/usr/local/lib", "/lib", "/System", "/Library")
_IMPORTS_NUMPY = re.compile(rb"^[ \t]*(import|from) .*\b(numpy|scipy)\b", re.MULTILINE)

Base = TypeVar("Base")


class UnrepeatableError(RunError):
    """The code did something that would give different results on different engines."""


class Code:
    """Code that is installed. It has no files to bring, and is only kept from the global generators."""

    def __init__(self, name: str) -> None:
        self.name = name

    def enter(self) -> None:
        pass

    def leave(self) -> None:
        pass

    def opening(self, name: str, flags: int) -> None:
        pass

    def renaming(self, name: str, new_name: str) -> None:
        pass

    def in_users_terms(self, message: str) -> str:
        return message


class FileCode(Code):
    """A bundle that has been loaded. It is pickled as its fingerprint, so load the bundle before unpickling."""

    def __init__(self, bundle: Bundle, folder: Path) -> None:
        super().__init__(Path(bundle.layout.entry).name)
        self.bundle, self.folder, layout = bundle, folder.resolve(), bundle.layout
        self.module = ModuleType(f"bandshare_code_{bundle.fingerprint}")
        self.helpers: dict[str, ModuleType] = {}
        self._entry, self._working = self.folder / layout.entry, self.folder / layout.working_folder
        self._import_path = [str(self.folder / each) for each in layout.import_folders]
        self._written = set[Path]()
        # Where one folder is both the code's and the working one, a full path is the code's if __file__ may give it.
        sources = (text for name, text in bundle.contents.items() if name.endswith(".py"))
        self._full_paths_lead_beside = self._working == self._entry.parent and any(b"__file__" in s for s in sources)
        self._working.mkdir(parents=True, exist_ok=True)
        self._changed = self._working.stat().st_mtime_ns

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
        self._outside = os.getcwd(), sys.path[:], sys.dont_write_bytecode  # noqa: PTH109  (an agent enters in each round)
        self._hidden = self._take_helpers() if any(map(sys.modules.get, self.bundle.layout.helpers)) else {}
        sys.modules.update(self.helpers)
        self._modules = len(sys.modules)
        sys.path[:0], sys.dont_write_bytecode = self._import_path, True
        os.chdir(self._working)
        self._usual_open = builtins.open
        vars(builtins)["open"] = vars(io)["open"] = self._open

    def leave(self) -> None:
        home, import_path, sys.dont_write_bytecode = self._outside
        vars(builtins)["open"] = vars(io)["open"] = self._usual_open
        os.chdir(home)
        if len(sys.path) != len(import_path) + len(self._import_path):
            self._import_path = [each for each in sys.path if each not in import_path]
        sys.path[:] = import_path
        if len(sys.modules) != self._modules:
            self.helpers = self._take_helpers()
        for name in self.helpers:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)
        if self._changed != (changed := self._working.stat().st_mtime_ns):
            self._changed = changed
            with suppress(OSError):  # as in a container, whose files are read-only
                self._deliver(Path(home))

    def _open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        """The built-in open. Mode "x" follows no link, so it has to be given the user's own path."""
        mine = stage.current is self and stage.thread == threading.get_ident()
        if not (mine and "x" in mode and isinstance(file, str | bytes | os.PathLike)):
            return self._usual_open(file, mode, *arguments, **options)
        original = self._located(os.fsdecode(file))[1]
        if Path(os.fsdecode(file)).parent.is_dir():
            original.parent.mkdir(parents=True, exist_ok=True)
        opened = self._usual_open(original, mode, *arguments, **options)
        with suppress(OSError):
            self.opening(os.fsdecode(file), os.O_CREAT)
        return opened

    def opening(self, name: str, flags: int) -> None:
        """What the code writes goes where the user expects it. What it reads must have travelled."""
        path, original = self._located(name)
        inside = path.is_relative_to(self.folder)
        cached = path.parent.name == "__pycache__"  # an import looks there first, and then reads the source
        if flags & os.O_CREAT:
            self._written.add(path)
            # These would fail on a link, so such a file reaches the user later, by `renaming` or `_deliver`.
            unlinked = flags & getattr(os, "O_NOFOLLOW", 0) or (flags & os.O_EXCL and not original.exists())
            if original != path and not _is_link(path, original) and not unlinked:
                for each in (original, path):
                    each.parent.mkdir(parents=True, exist_ok=True)
                path.unlink(missing_ok=True)
                _link(path, original)
        elif path in self._written or str(path) in self.bundle.layout.pinned or (inside and (path.exists() or cached)):
            return
        elif original.is_file() and path.name != ".pdbrc" and (inside or not self._is_a_librarys(path)):
            stage.refuse(
                f"{self.name} reads {original}, which did not travel with it. Write that file's name as text in the "
                "code, or give it as a parameter. Credentials, keys, hidden files and other runs never travel."
            )

    def renaming(self, name: str, new_name: str) -> None:
        """Moves the content to where the user expects it, and leaves a link to be renamed."""
        draft, (path, original) = Path(name), self._located(new_name)
        if original != path and draft.is_file() and not original.is_dir():
            original.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft.resolve(), original)
            draft.unlink(missing_ok=True)
            _link(draft, original)

    def in_users_terms(self, message: str) -> str:
        return message.replace(str(self._entry.parent), str(self.bundle.origin.parent))

    def _located(self, name: str) -> tuple[Path, Path]:
        """The path that a name leads to, and the user's own that it stands for. They differ inside the copy."""
        path = Path(os.path.abspath(name))  # noqa: PTH100  (resolve would follow links)
        if not path.is_relative_to(self.folder):
            return path, path
        beside = Path(name).is_absolute() and (self._full_paths_lead_beside or self._working not in path.parents)
        copy, real = (self._entry.parent, self.bundle.origin.parent) if beside else (self._working, self._outside[0])
        return path, Path(os.path.normpath(Path(real, os.path.relpath(path, copy))))

    def _is_a_librarys(self, path: Path) -> bool:
        if belongs_to_the_system(path) or any(part in (".cache", ".config") for part in path.parts):
            return True
        if path.suffix in (".py", ".pyc") or path.parent.suffix in (".dist-info", ".egg-info"):
            return True
        packages = [folder for folder in path.parents if (folder / "__init__.py").exists()]
        return bool(packages) and packages[-1].name in sys.modules and self.bundle.origin.parent not in path.parents

    def _deliver(self, home: Path) -> None:
        """Hands over the files that a C library has made, which `opening` does not see."""
        for path in self._working.rglob("*"):
            name = path.relative_to(self.folder).as_posix()
            target = home / path.relative_to(self._working)
            if path.is_file() and not _is_link(path, target) and name not in (*self.bundle.contents, MANIFEST):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(path, target)
                _link(path, target)

    def _take_helpers(self) -> dict[str, ModuleType]:
        tops = self.bundle.layout.helpers
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}

    def _import(self) -> None:
        module, sources = self.module, self.bundle.contents
        module.__file__, module.__package__ = str(self._entry), module.__name__
        module.__path__ = [str(self._entry.parent)]
        sys.modules[module.__name__] = module
        with_numpy = any(_IMPORTS_NUMPY.search(text) for name, text in sources.items() if name.endswith(".py"))
        try:
            program = compile(sources[self.bundle.layout.entry], self._entry, "exec")
            with stage.inside(self, may_draw=True), generators.seeded(with_numpy):
                exec(program, vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[module.__name__]
            raise InputError(f"{self.bundle.origin} does not load:\n{described(error, self)}") from error


def _link(path: Path, original: Path) -> None:
    try:
        path.symlink_to(original)
    except OSError:  # Windows keeps symbolic links for administrators
        original.touch()
        path.hardlink_to(original)


def _is_link(path: Path, original: Path) -> bool:
    return path.is_symlink() or (path.exists() and original.exists() and path.samefile(original))


class _Stage:
    """Whose code this process is inside."""

    def __init__(self) -> None:
        self.current: Code | None = None
        self.thread: int | None = None
        self.allows_draws = False
        """Set by a process that looks for draws from the global generators itself."""
        self._lock, self._tripwire = threading.RLock(), generators.Tripwire(self._on_draw)
        self._may_draw = self._busy = False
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
            if self._refusal:  # the code caught it
                raise UnrepeatableError(self._refusal)
            if not self._may_draw and generators.numpy_drew_since(before):
                raise UnrepeatableError(f"A rule used the global generator of numpy.random, {generators.CURE}")

    def switch(self, code: Code | None) -> None:
        if code is not self.current:
            last, self.current = self.current, None
            if last:
                last.leave()
            if code:
                code.enter()
            self.current = code

    def refuse(self, message: str) -> NoReturn:
        self._refusal = message
        raise UnrepeatableError(message)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.rename") or self.thread != threading.get_ident() or self._busy:
            return
        if self.current and not isinstance(name := arguments[0], int):
            self._busy = True
            try:
                with suppress(OSError):  # the call itself will say so
                    if event == "open":
                        self.current.opening(os.fsdecode(name), arguments[2])
                    elif arguments[2:] == (-1, -1):  # neither name starts from a folder's descriptor
                        self.current.renaming(os.fsdecode(name), os.fsdecode(arguments[1]))
            finally:
                self._busy = False

    def _on_draw(self) -> None:
        if self.thread == threading.get_ident() and self.current and not self._may_draw:
            self.refuse(f"{self.current.name} drew from the global generator of the module random, {generators.CURE}")


stage = _Stage()
_loaded: dict[str, FileCode] = {}
_loading = threading.RLock()


def load(bundle: Bundle, folder: Path | None = None) -> FileCode:
    """Imports a bundle, once for each fingerprint. `folder` is a private copy of it, if there is one already."""
    for name, wanted in bundle.layout.pinned.items():
        if not (Path(name).is_file() and digest(Path(name).read_bytes()) == wanted):
            raise InputError(
                f"{bundle.origin.name} names {name}, which is missing here or has changed. An absolute path in the "
                "code is not copied. Give it as a parameter, or write the path from the code's own folder."
            )
    with _loading:
        if code := _loaded.get(bundle.fingerprint):
            code.bundle = bundle
            return code
        _watch_opens()
        try:
            if folder is None:
                bundle.write(folder := Path(tempfile.mkdtemp(dir=_scratch().name)))
            code = FileCode(bundle, folder)
        except OSError as error:
            raise InputError(f"{bundle.origin} cannot be copied: {error}. Free some space, or set TMPDIR.") from None
        code._import()
        return _loaded.setdefault(bundle.fingerprint, code)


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
        trace.stack[:] = [frame for frame in trace.stack if not belongs_to_the_system(Path(frame.filename))]
        text = "".join([*trace.stack.format(), str(error)])
    else:
        text = "".join(trace.format()).rstrip()
    return code.in_users_terms(text) if code else text


def belongs_to_the_system(path: Path) -> bool:
    return any(map(path.is_relative_to, _system_folders()))


@cache
def _system_folders() -> list[str]:
    shared = [f"{prefix}/share" for prefix in (sys.prefix, sys.base_prefix)]
    shared += filter(None, [os.environ.get("SYSTEMROOT")])
    return [*_SYSTEM, *shared, str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]


def _loaded_as(fingerprint: str) -> FileCode:
    return _loaded[fingerprint]


@cache
def _watch_opens() -> None:
    sys.addaudithook(stage.audit)


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="bandshare-code-", ignore_cleanup_errors=True)
