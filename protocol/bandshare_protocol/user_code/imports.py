"""The local modules that a user's code imports: those that are neither Python's nor installed."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from bandshare_protocol.user_code.tracebacks import is_installed

_ENDINGS = ("/__init__.py", ".py", *EXTENSION_SUFFIXES)


class LocalModules:
    """Follows import statements, also those in functions that have not run yet."""

    def __init__(self, entry: Path, folders: Iterable[Path]) -> None:
        """A module is looked for in `folders`, in order."""
        self.files: set[Path] = set()
        self.homes: dict[str, Path] = {}
        """For each top-level module or package, the folder that it is imported from."""
        self._entry = entry
        self._folders = [folder for folder in folders if not is_installed(folder)]
        self.add_file(entry)

    def add_file(self, path: Path) -> None:
        if path in self.files:
            return
        self.files.add(path)
        if path.suffix != ".py":
            return
        for level, name in _import_statements(path):
            if level:
                self._add_from(path.parents[min(level, len(path.parents)) - 1], name)
            elif path != self._entry or name.partition(".")[0] != path.stem:  # else a library of the file's own name
                self.add_module(name)

    def add_module(self, name: str) -> None:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or top.partition("_")[0] == "bandshare":
            return
        # A package on the import path counts as installed, and a loose module there as the user's own.
        loose = [folder for folder in map(Path, sys.path) if (folder / f"{top}.py").is_file()]
        for folder in [*self._folders, *(each.absolute() for each in loose if not is_installed(each))]:
            if self._add_from(folder, name):
                self.homes[top] = folder
                return

    def _add_from(self, folder: Path, name: str) -> bool:
        """Adds each package and module along a dotted name. Returns whether there was one."""
        found = False
        for part in name.split("."):
            candidates = (Path(folder, part + ending) for ending in _ENDINGS)
            if path := next(filter(Path.is_file, candidates), None):
                self.add_file(path)
                found = True
            folder /= part
        return found


def _import_statements(path: Path) -> Iterator[tuple[int, str]]:
    """The number of leading dots, and the dotted name, of all that the file imports."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, OSError):  # importing it will say so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            yield from ((node.level, prefix + alias.name) for alias in node.names)
