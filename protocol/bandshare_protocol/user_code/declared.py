"""Gathers the files of a rule or a model: its local modules, its `files`, and what its Path parameters name.

To learn what a class declares, its file is imported once where it lies. It is played only from its copy.
"""

import os
import posixpath
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.bundle import MANIFEST, Bundle, Layout, digest
from bandshare_protocol.user_code.data_files import DeclaredFiles, files_matching
from bandshare_protocol.user_code.file_probes import refuse_probes
from bandshare_protocol.user_code.imports import LocalModules
from bandshare_protocol.user_code.loading import FileCode, load
from bandshare_protocol.user_code.path_parameters import relocated
from bandshare_protocol.user_code.tracebacks import is_installed
from bandshare_protocol.user_code.working_copy import Workplace

_OUR_PACKAGES = ("bandshare_agents.", "bandshare_channel.")
_ELSEWHERE = "elsewhere"
"""Beside the code, the home of the files that parameters name outside its folder."""


def find_bundle(name: str, parameters: Mapping[str, Any], scenario_folder: Path) -> tuple[Bundle, dict[str, Any]]:
    """`name` is like "my_rule.py:MyRule". Also returns the parameters, in which a path now leads to the file's copy."""
    file, _, class_name = name.rpartition(":")
    path = scenario_folder / file
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113  (Path.is_file can raise)
        raise InputError(f"There is no file {path} that can be read. Paths start from the scenario's folder.")
    entry = _normal(path)
    starts = [Path.cwd(), _normal(scenario_folder), entry.parent]
    try:
        for folder in entry.parents:
            if (folder / MANIFEST).is_file() and (saved := Bundle.read(folder)).origin == entry:
                return _from_saved(saved, folder, class_name, parameters, starts)
        return _from_original(entry, class_name, parameters, starts)
    except OSError as error:
        raise InputError(f"{error.filename}, a file of {entry.name}, cannot be read: {error.strerror}.") from None


def _from_original(
    entry: Path, class_name: str, parameters: Mapping[str, Any], starts: list[Path]
) -> tuple[Bundle, dict[str, Any]]:
    original = _imported_in_place(entry, starts)
    declarer = vars(original.code.module).get(class_name)
    declared = DeclaredFiles(entry)
    for path in _listed_files(declarer, entry, original.code):
        declared.add(_name_from(entry.parent, path), path)
    table = _PathParameters(declared, entry.parent, starts).fetch(declarer, parameters)
    modules = _local_modules(entry, original.folders, original.modules)
    if isinstance(declarer, type) and not declared.paths and not _states_its_files(declarer):
        refuse_probes(sorted(path for path in modules.files if path.suffix == ".py"), class_name)
    for path in [path for path in declared.paths.values() if path.suffix == ".py"]:
        modules.add_file(path)
        if entry.parent in path.parents and path != entry:
            modules.add_module(".".join(path.relative_to(entry.parent).with_suffix("").parts))
    for path in sorted(modules.files):
        declared.add(_name_from(entry.parent, path), path)
    return _bundle(entry, declared, modules), table


def _states_its_files(declarer: type) -> bool:
    own_classes = (each for each in declarer.__mro__ if not each.__module__.startswith(_OUR_PACKAGES))
    return any("files" in vars(each) for each in own_classes)


def _from_saved(
    saved: Bundle, folder: Path, class_name: str, parameters: Mapping[str, Any], starts: list[Path]
) -> tuple[Bundle, dict[str, Any]]:
    """A run's own copy is complete, whatever its class declares. Only a parameter that is set anew can add to it."""
    working = saved.layout.working_folder
    declared = DeclaredFiles(saved.origin)
    paths = _PathParameters(declared, _normal(folder / working), starts, saved=folder)
    table = paths.fetch(vars(load(saved).module).get(class_name), parameters)
    added = {_joined(working, name): path.read_bytes() for name, path in declared.paths.items()}
    return replace(saved, contents=saved.contents | added), table


def _bundle(entry: Path, declared: DeclaredFiles, modules: LocalModules) -> Bundle:
    homes = [_name_from(entry.parent, folder) for folder in (entry.parent, *modules.homes.values())]
    depth = max(name.split("/").count("..") for name in (*declared.paths, *homes))
    inner = "/".join(["inner"] * depth)  # so that a path with .. stays in the bundle
    layout = Layout(
        entry=_joined(inner, entry.name),
        working_folder=_joined(inner),
        import_folders=[_joined(inner, home) for home in dict.fromkeys(homes)],
        helpers=sorted(modules.homes),
    )
    return Bundle(layout, {_joined(inner, name): path.read_bytes() for name, path in declared.paths.items()}, entry)


def _listed_files(declarer: object, entry: Path, code: FileCode) -> Iterable[Path]:
    """A list starts from the folder of the file that it is written in."""
    owner = next((each for each in getattr(declarer, "__mro__", ()) if "files" in vars(each)), None)
    if owner is None:
        return
    patterns = vars(owner)["files"]
    where = f"{entry.name}: {owner.__name__}.files"
    if isinstance(patterns, str | Path):
        patterns = [patterns]
    if not (isinstance(patterns, tuple | list | set) and all(isinstance(each, str | Path) for each in patterns)):
        raise InputError(f'{where}: {patterns!r:.60} is not a list of paths. Write it like files = ("table.npy",).')
    module = code.helpers.get(owner.__module__, code.module)
    folder = Path(str(module.__file__)).parent
    for pattern in map(str, patterns):
        if Path(pattern).is_absolute() and not Path(pattern).is_relative_to(folder):
            raise InputError(f"{where}: {pattern} is absolute. Give its path from {folder}, or use a Path parameter.")
        matches = files_matching(folder, pattern)
        if not (pattern and (first := next(matches, None))):
            raise InputError(
                f"{where}: '{pattern}' matches no file in {folder}. Correct it, or remove it. Folders and patterns "
                "leave out hidden files, secrets, results, and links that lead outside."
            )
        yield first
        yield from matches


@dataclass
class _PathParameters:
    declared: DeclaredFiles
    home: Path
    """The folder from which the code will open them."""
    starts: list[Path]
    """Where a relative path is looked for, in order."""
    saved: Path | None = None
    """The folder of a run's own copy of the code."""

    def fetch(self, declarer: object, parameters: Mapping[str, Any]) -> dict[str, Any]:
        model = getattr(declarer, "Parameters", None)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            return dict(parameters)
        return relocated(model, parameters, self._fetch_one)

    def _fetch_one(self, key: str, text: str, by_user: bool) -> str:
        insists = by_user and not self.saved
        starts = self.starts if insists else [self.home, *self.starts]
        candidates = [_normal(start / os.path.expanduser(text)) for start in starts]  # noqa: PTH111
        path = next(filter(os.path.exists, candidates), None)
        if path == self.home:  # what is needed there is in `files`
            return "."
        if path is None or any(start.is_relative_to(path) for start in self.starts):
            if not insists:
                return text
            fault = "holds your working folder, the scenario or the code" if path else "is in none of these folders"
            raise InputError(
                f"{key}: a Path parameter names a file or folder to copy, from your working folder, the scenario's or "
                f"the code's, and '{text}' {fault}. Correct it. For a path that the code writes to, use the type str."
            )
        name = _name_from(self.home, path)
        if self.saved and path.is_relative_to(self.saved):
            return name
        if name.split("/")[0] == "..":
            name = f"{_ELSEWHERE}/{digest(os.fsencode(name))[:8]}/{path.name}"
        for file in files_matching(path.parent, path.name):
            self.declared.add(_joined(name, _name_from(path, file)), file)
        return name


@dataclass
class _Original:
    """A user's file, imported where it lies."""

    code: FileCode
    folders: list[Path]
    """Where its local modules are looked for."""
    modules: list[str]
    """All that its import brought in, also by importlib or through a pickle."""
    sources: dict[Path, bytes]

    def is_current(self) -> bool:
        return all(path.is_file() and path.read_bytes() == text for path, text in self.sources.items())


_originals: dict[tuple[Path, ...], _Original] = {}
"""A sweep asks for each of its settings."""


def _imported_in_place(entry: Path, starts: list[Path]) -> _Original:
    key = (entry, *starts)
    if key in _originals and _originals[key].is_current():
        return _originals[key]
    folders = [entry.parent, *starts]
    stated = LocalModules(entry, folders)
    homes = [str(folder) for folder in dict.fromkeys([entry.parent, *stated.homes.values()])]
    # Its own path is part of its layout, so that its module's name is not that of the copy.
    layout = Layout(str(entry), str(entry.parent), homes, sorted(stated.homes))
    sources = {path: path.read_bytes() for path in stated.files}
    place = Workplace(entry.parent, layout)
    before = set(sys.modules)
    try:
        code = FileCode(Bundle(layout, {str(path): text for path, text in sources.items()}, entry), place)
    finally:
        folders = [*map(_normal, map(Path, place.import_path)), *folders]
        brought = sorted(sys.modules.keys() - before)
        found = _local_modules(entry, folders, brought)
        # Left in sys.modules, they would stand in for those of another rule.
        taken = {name: sys.modules.pop(name) for name in brought if name.partition(".")[0] in found.homes}
    code.helpers |= taken
    sources |= {path: path.read_bytes() for path in found.files}
    _originals[key] = _Original(code, folders, list(code.helpers), sources)
    return _originals[key]


def _local_modules(entry: Path, folders: list[Path], names: Iterable[str]) -> LocalModules:
    modules = LocalModules(entry, dict.fromkeys(folders))
    for name in names:
        file = getattr(sys.modules.get(name), "__file__", None)
        if not (file and is_installed(Path(file))):
            modules.add_module(name)
    return modules


def _normal(path: Path) -> Path:
    """Absolute, and with links left as they are."""
    return Path(os.path.normpath(path.absolute()))


def _name_from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))
