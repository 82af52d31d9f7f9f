"""The folder in which a user's code runs: entering it, what the code misses there, and what it writes there."""

import errno
import os
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.bundle import Bundle, Layout

_HOW_TO_WRITE = "Write to an absolute path, which a parameter of type str can give, or use self.record_value."
_READ_ONLY = 0o444


class Outside:
    """The working folder and the import path that the process had before it entered a user's code."""

    def __init__(self) -> None:
        self.folder = os.getcwd()  # noqa: PTH109  (an agent enters in each round)
        self.import_path = sys.path[:]
        self._bytecode = sys.dont_write_bytecode

    def restore(self) -> None:
        os.chdir(self.folder)
        sys.path[:] = self.import_path
        sys.dont_write_bytecode = self._bytecode


class Workplace:
    """A working folder and an import path, which the process takes on while the code runs."""

    def __init__(self, root: Path, layout: Layout) -> None:
        self.root = root
        self.entry = root / layout.entry
        self.working_folder = root / layout.working_folder
        self._working_folder_name = str(self.working_folder)
        self.import_path = [os.path.normpath(root / each) for each in layout.import_folders]
        """With the folders that the code itself has added to sys.path."""

    def enter(self, outside: Outside) -> None:
        os.chdir(self._working_folder_name)
        sys.path[:] = self.import_path + outside.import_path
        sys.dont_write_bytecode = True

    def note_import_path(self, outside: Outside) -> None:
        """Call it before the process goes elsewhere."""
        if len(sys.path) != len(outside.import_path) + len(self.import_path):
            added = [str(Path(each).absolute()) for each in sys.path if each not in outside.import_path]
            self.import_path = list(dict.fromkeys([*added, *self.import_path]))

    def hand_over_files(self, outside: Outside) -> str | None:
        """Returns a reason to stop the run, if the code gave one."""
        return None

    def advice_on(self, error: BaseException, original_folder: Path) -> str | None:
        """What to do about an error of the code, if it comes from running here."""
        if isinstance(error, FileNotFoundError):
            return f"A relative path starts from {original_folder}. Put the file there, and list it in `files`."
        return None


class WorkingCopy(Workplace):
    """A copy of a bundle. It does not outlast the run, so a file that the code makes in it is handed to the user."""

    def __init__(self, bundle: Bundle, folder: Path | None) -> None:
        """`folder` holds the bundle already, if it is given."""
        try:
            if folder is None:
                folder = Path(tempfile.mkdtemp(dir=_scratch().name))
                bundle.write(folder)
            super().__init__(folder.resolve(), bundle.layout)
            self.working_folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{bundle.origin} cannot be copied: {error}. Free some space, or set TMPDIR.") from None
        if os.name == "posix":  # Windows would not delete them
            for name in bundle.contents:
                with suppress(OSError):  # as in a container, where they are read-only already
                    (self.root / name).chmod(_READ_ONLY)
        self._inodes = {path: path.lstat().st_ino for path in self.root.rglob("*")}
        self._folders = [self.root, *filter(Path.is_dir, self._inodes)]
        self._changed_at = self._times()
        self._handed_over: dict[Path, Path] = {}

    def hand_over_files(self, outside: Outside) -> str | None:
        if self._times() == self._changed_at:
            return None
        for path in [path for folder in self._folders for path in folder.iterdir() if self._is_new(path)]:
            try:
                self._hand_over(path, outside.folder)
            except OSError as error:
                reason = error.strerror or error
                return f"{self.entry.name} wrote {path.name}, which cannot be kept: {reason}. {_HOW_TO_WRITE}"
        self._changed_at = self._times()
        return None

    def advice_on(self, error: BaseException, original_folder: Path) -> str | None:
        for name in _names_in(error):
            path = Path(os.path.normpath(self.working_folder / name))
            beside = Path(os.path.relpath(path, self.entry.parent)).as_posix()
            if isinstance(error, PermissionError) and path in self._inodes:
                return f"The files that travel with the code are read-only. {_HOW_TO_WRITE}"
            if not os.path.exists(path) and os.path.exists(os.path.normpath(original_folder / beside)):  # noqa: PTH110
                return f"{beside} did not travel with the code, since only declared files do. {_line_to_add(beside)}"
            if isinstance(error, FileNotFoundError) and path.is_relative_to(self.root) and name == error.filename:
                return f"If {beside} lies beside {self.entry.name}, it must be declared. {_line_to_add(beside)}"
        if isinstance(error, FileNotFoundError):
            return "Only declared files travel with the code. List each in the `files` of its class."
        if isinstance(error, ModuleNotFoundError):
            return "A module of your own that no import statement names must be listed in the `files` of the class."
        return None

    def _times(self) -> list[int]:
        return [folder.stat().st_mtime_ns for folder in self._folders]

    def _is_new(self, path: Path) -> bool:
        return not path.is_symlink() and path.name != "__pycache__" and path.stat().st_ino != self._inodes.get(path)

    def _hand_over(self, path: Path, home: str) -> None:
        """Renaming keeps an open file valid, and the link leads the code there when it opens the file again."""
        if path not in self._handed_over:
            wanted = Path(os.path.normpath(Path(home, os.path.relpath(path, self.working_folder))))
            self._handed_over[path] = _claimed(wanted, path.is_dir())
            if self._handed_over[path] != wanted:
                print(f"{wanted} exists, so {self.entry.name} writes {self._handed_over[path]}.", file=sys.stderr)
        _move(path, self._handed_over[path])
        try:
            path.symlink_to(self._handed_over[path])
        except OSError:  # Windows keeps symbolic links for administrators
            path.hardlink_to(self._handed_over[path])
            self._inodes[path] = path.stat().st_ino


def _move(path: Path, target: Path) -> None:
    """A file that is still open must not be copied to another disk, since what follows would be lost."""
    try:
        path.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV or _is_open(path):
            raise
        if target.is_dir():
            target.rmdir()
        shutil.move(path, target)


def _is_open(path: Path) -> bool:
    """Also true where the system does not tell."""
    descriptors = Path("/dev/fd")
    files = [each.stat() for each in (path, *path.rglob("*"))]
    for descriptor in descriptors.glob("*"):
        with suppress(OSError):  # such as that of the listing itself
            if any(os.path.samestat(os.fstat(int(descriptor.name)), each) for each in files):
                return True
    return not descriptors.is_dir()


def _claimed(wanted: Path, is_folder: bool) -> Path:
    """Makes an empty file or folder of this name, or of the next that is free. Other agents may be doing the same."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    path = wanted
    for number in count(2):
        with suppress(FileExistsError):
            if is_folder:
                path.mkdir()
            else:
                path.touch(exist_ok=False)
            break
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path


def _line_to_add(name: str) -> str:
    return f'Add this line to the class, or the name to its list:\n    files = ("{name}",)'


def _names_in(error: BaseException) -> list[str]:
    """What may be the file that an error is about. Many libraries name it only in their message."""
    if isinstance(error, OSError) and isinstance(error.filename, str):
        return [error.filename]
    if isinstance(error, ModuleNotFoundError) and error.name:
        stem = error.name.replace(".", "/")
        return [f"{stem}.py", stem]
    words = [word.rstrip(".:") for word in re.findall(r"[\w./\\:-]+", str(error)[:2000])]
    return [word for word in words if re.search(r"\w[./\\]\w", word)]


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="bandshare-code-", ignore_cleanup_errors=True)
