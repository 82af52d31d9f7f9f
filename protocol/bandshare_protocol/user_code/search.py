"""Finds the files of a user's code: the modules that it imports, and the files that it or its parameters name.

Reading names, and not watching a trial run, also finds a file that is opened late, or by a C library.
"""

import glob
import os
import posixpath
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from bandshare_protocol.credentials import FILE as CREDENTIALS
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.bundle import MANIFEST, Bundle, Layout, digest
from bandshare_protocol.user_code.loading import belongs_to_the_system
from bandshare_protocol.user_code.mentions import Mention, Source

MAX_BYTES = 256 << 20
MAX_FILES = 2000

_SECRET_NAME = re.compile(
    r"(^|[-_.])(secrets?|credentials?|passwords?|passwd|token|api[-_]?keys?)($|[-_.])"
    r"|^id_(rsa|dsa|ecdsa|ed25519)|\.(pem|key|p12|pfx|jks|kdbx|env)$",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")
_MARKS_OF_OTHER_FOLDERS = (
    [CREDENTIALS],
    ["mosquitto.passwords"],
    ["pyvenv.cfg"],
    ["scenario.toml", "record.json"],
    ["scenario.toml", "summary.json"],
)
_SETTINGS_SUFFIXES = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".txt")
_MAX_SETTINGS_BYTES = 1 << 16
_NAME_IN_SETTINGS = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w*")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_NAME_IN_PICKLE = re.compile(rb"(?:c|\x8c.)([A-Za-z_][\w.]{1,200})[\n\x94]", re.DOTALL)
"""After the opcode GLOBAL or SHORT_BINUNICODE, which is how a pickle names the module of a class."""
_ELSEWHERE = "elsewhere"
"""In the working folder, the home of the files that parameters name by absolute paths."""


def find_bundle(path: Path, parameters: Mapping[str, Any], scenario_folder: Path) -> tuple[Bundle, dict[str, Any]]:
    """Also returns the parameters, in which an absolute path now leads to the file's copy."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113  (Path.is_file can raise)
        raise InputError(f"There is no file {path} that can be read. Paths start from the scenario's folder.")
    path = Path(os.path.normpath(path.absolute()))
    search = _Search(path, parameters, scenario_folder)
    for folder in path.parents:
        if (folder / MANIFEST).is_file() and (saved := Bundle.read(folder)).origin == path:
            return search.add_to(saved)
    return search.whole()


class _Search:
    def __init__(self, entry: Path, parameters: Mapping[str, Any], scenario_folder: Path) -> None:
        self.entry, self.parameters = entry, parameters
        self.starts = list(dict.fromkeys([Path.cwd(), scenario_folder.absolute(), entry.parent]))
        """Where a relative path is looked for, in order."""
        self.beside: dict[str, Path] = {}
        """By their paths from the entry's folder."""
        self.working: dict[str, Path] = {}
        """By their paths from the working folder."""
        self.pinned: dict[str, Path] = {}
        self.contents: dict[Path, bytes] = {}
        self.sources: dict[Path, Source] = {}
        self.mentions: dict[Mention, None] = {}
        self.import_folders, self.helpers = {".": None}, set[str]()
        self.searched: list[str] = []

    def whole(self) -> tuple[Bundle, dict[str, Any]]:
        self._take(self.beside, self.entry.name, self.entry)
        self._follow_imports()
        parameters = self._follow_parameters([])
        known = None
        while known != (known := len(self.contents)):
            self._follow_mentions(last=False)
            self._follow_imports()
        self._follow_mentions(last=True)
        self._follow_imports()
        # One folder serves as both, unless a name means one file beside the code and another where the user is.
        depth = max(name.split("/").count("..") for name in (*self.beside, *self.working, *self.import_folders))
        code = working = "/".join(["inner"] * depth)
        if any(self.beside.get(name, path) != path for name, path in self.working.items()):
            code, working = _joined("code", code), _joined("working", working)
        layout = Layout(
            entry=_joined(code, self.entry.name),
            working_folder=_joined(working),
            import_folders=[_joined(code, folder) for folder in self.import_folders],
            helpers=sorted(self.helpers),
            pinned={name: digest(self.contents[path]) for name, path in sorted(self.pinned.items())},
        )
        contents = self._placed(code, self.beside) | self._placed(working, self.working)
        return Bundle(layout, contents, self.searched, self.entry), parameters

    def add_to(self, saved: Bundle) -> tuple[Bundle, dict[str, Any]]:
        """A run's own copy is complete wherever it is opened. Only a parameter that was set anew can add to it."""
        source = self.sources[self.entry] = Source(saved.contents[saved.layout.entry], self.entry.stem, self.parameters)
        parameters = self._follow_parameters(saved.searched)
        if self.searched:  # as in f"{self.parameters.model}.npy"
            new = [glob.escape(text) for text in self.searched if text]
            self.mentions |= {each: None for each in source.mentions() if any(text in each.pattern for text in new)}
        self._follow_mentions(last=True)
        added = self._placed(saved.layout.working_folder, self.working)
        for name in (name for name in added if name.startswith("../")):
            raise InputError(f"{name} lies outside the saved copy of {self.entry.name}. Give its absolute path.")
        return replace(saved, contents=added | saved.contents, searched=saved.searched + self.searched), parameters

    def _placed(self, folder: str, files: dict[str, Path]) -> dict[str, bytes]:
        return {_joined(folder, name): self.contents[path] for name, path in files.items()}

    def _follow_parameters(self, already_searched: list[str]) -> dict[str, Any]:
        outputs = {name for source in self.sources.values() for name in source.outputs}

        def followed(value: Any) -> Any:
            if isinstance(value, list):
                return [followed(item) for item in value]
            if isinstance(value, dict):
                return {key: item if key in outputs else followed(item) for key, item in value.items()}
            if isinstance(value, str) and value not in already_searched:
                if os.path.isabs(value):  # noqa: PTH117
                    value = self._fetch(value)
                else:
                    self.mentions[Mention(glob.escape(value), whole=True)] = None
                self.searched.append(value)
            return value

        return dict(followed(dict(self.parameters)))

    def _fetch(self, text: str) -> str:
        """Takes what an absolute path names, and returns the path to its copy."""
        path = Path(os.path.normpath(text))
        if not _matches(path.parent, glob.escape(path.name)) or self._is_barred(path) or self._holds_a_start(path):
            return text
        name = f"{_ELSEWHERE}/{digest(os.fsencode(path))[:8]}/{path.name}"
        known = len(self.working)
        self._take(self.working, name, path)
        return name + "/" * text.endswith("/") if len(self.working) > known else text

    def _follow_imports(self) -> None:
        done = set[Path]()
        while waiting := self.sources.keys() - done:
            done |= waiting
            for path in sorted(waiting):
                for level, name in self.sources[path].imports():
                    if level:
                        self._take_module(path.parents[min(level, len(path.parents)) - 1], name)
                    elif re.match(r"\w", name):
                        if not (path == self.entry and name.partition(".")[0] == path.stem):
                            self._take_helper(name)
                    elif (path.parent / "__init__.py").exists():  # a package that picks among its own modules
                        self._take_module(path.parent, "*")
                    else:  # any text may be the name
                        for mention in [each for each in self.mentions if each.pattern.isidentifier()]:
                            self._take_helper(mention.pattern)

    def _take_helper(self, name: str) -> None:
        top, home = name.partition(".")[0], self.entry.parent
        if top in sys.stdlib_module_names or top.partition("_")[0] == "bandshare":
            return
        folders = [home, *self.starts]
        if any(source.extends_the_path for source in self.sources.values()):
            named = [each.pattern for each in self.mentions if re.fullmatch(r"[\w./-]+", each.pattern)]
            folders += [home.parent, *(start / text for start in (*folders, home.parent) for text in named)]
        # A package on the import path counts as installed, and a loose module there as the user's own.
        folders += [Path(folder).absolute() for folder in sys.path if _matches(Path(folder), f"{top}.py")]
        for folder in folders:
            if not belongs_to_the_system(folder) and (found := self._take_module(folder, name)):
                self.helpers |= found
                self.import_folders[self._from_entry(folder)] = None
                return

    def _take_module(self, folder: Path, name: str) -> set[str]:
        """Takes each module and package along a dotted name, and returns their top-level names."""
        found = set()
        for stem in accumulate(name.split("."), "{}/{}".format):
            for pattern in (f"{stem}.py", f"{stem}/__init__.py", f"{stem}.so", f"{stem}.*.so"):
                for match in _matches(folder, pattern):
                    self._take(self.beside, self._from_entry(folder / match), folder / match)
                    found.add(re.split(r"[./]", match)[0])
        return found

    def _follow_mentions(self, last: bool) -> None:
        """At the last, a folder is taken whole if the code names it and nothing in it."""
        placed = any(source.knows_its_place for source in self.sources.values())
        homes = list(dict.fromkeys(path.parent for path in self.sources)) if placed else []
        folders: dict[tuple[Path, str, bool], bool] = {(start, "", False): False for start in self.starts}
        folders |= {(home, "", True): False for home in homes}
        if any(source.climbs for source in self.sources.values()):
            folders |= {(home, "..", True): False for home in homes}
        queue = list(folders)
        for start, prefix, from_file in queue:
            for mention in list(self.mentions):
                # A bare star would match whatever happens to lie there.
                if (mention.beside and not from_file) or not re.search(r"\w", mention.pattern):
                    continue
                for match in _matches(start / prefix, _without_open_start(mention.pattern)):
                    name = _joined(prefix, match)
                    path, key = Path(os.path.normpath(start / name)), (start, name, from_file)
                    if not path.is_dir():
                        if not mention.output:
                            self._take_named(start, name, from_file)
                    elif not self._is_barred(path) and name.count("/") < 8 and "*" not in mention.pattern:
                        if key not in folders:
                            queue.append(key)
                        folders[key] = folders.get(key, False) or (mention.whole and not mention.output)
        for (start, name, from_file), whole in folders.items() if last else ():
            path, taken = Path(os.path.normpath(start / name)), self.beside if from_file else self.working
            narrowed = any(path in file.parents for file in taken.values())
            if whole and not (narrowed or posixpath.isabs(name) or self._holds_a_start(path)):
                self._take_named(start, name, from_file)

    def _take_named(self, start: Path, name: str, from_file: bool) -> None:
        if posixpath.isabs(name):
            self._take(self.pinned, name, Path(name))
        elif from_file:
            self._take(self.beside, self._from_entry(start / name), start / name)
        else:
            self._take(self.working, name, start / name)

    def _take(self, files: dict[str, Path], name: str, path: Path) -> None:
        path = Path(os.path.normpath(path))
        if name in files or (path != self.entry and self._is_barred(path)):
            return
        if path.is_dir():
            for child in _matches(path, "*"):
                if not ((path / child).is_symlink() and (path / child).is_dir()):
                    self._take(files, f"{name}/{child}", path / child)
        elif path in self.contents or self._read(path):
            files[name] = path

    def _read(self, path: Path) -> bool:
        if not (path.is_file() and os.access(path, os.R_OK)):
            return False
        size = path.stat().st_size + sum(map(len, self.contents.values()))
        if size > MAX_BYTES or len(self.contents) >= MAX_FILES:
            raise InputError(
                f"With {path}, the files of {self.entry.name} are over the limit of {MAX_BYTES >> 20} MB or "
                f"{MAX_FILES:,} files. Name fewer or smaller files, or install the code and its data as a package."
            )
        content = path.read_bytes()
        if path != self.entry and _PRIVATE_KEY.search(content, 0, _MAX_SETTINGS_BYTES):
            return False
        self.contents[path] = content
        if path.suffix == ".py":
            source = self.sources[path] = Source(content, path.stem, self.parameters)
            self.mentions |= dict.fromkeys(source.mentions())
        elif path.suffix in _SETTINGS_SUFFIXES and len(content) <= _MAX_SETTINGS_BYTES:
            self.mentions |= dict.fromkeys(map(Mention, _NAME_IN_SETTINGS.findall(content.decode(errors="replace"))))
        elif path.suffix in _PICKLE_SUFFIXES:
            for name in sorted(set(_NAME_IN_PICKLE.findall(content, 0, _MAX_SETTINGS_BYTES))):
                self._take_helper(name.decode())
        return True

    def _is_barred(self, path: Path) -> bool:
        """Credentials, keys, hidden files, other runs and installed libraries stay, also behind a link."""
        for each in {path, path.resolve()}:
            if belongs_to_the_system(each) or (each.suffix != ".py" and _SECRET_NAME.search(each.name)):
                return True
            for part in (each, *each.parents):
                if self._holds_a_start(part):
                    break
                if part.name.startswith((".", "__pycache__")) or part.name in ("secrets", "credentials"):
                    return True
                if any(all(_matches(part, mark) for mark in marks) for marks in _MARKS_OF_OTHER_FOLDERS):
                    return True
        return False

    def _holds_a_start(self, folder: Path) -> bool:
        return any(start.is_relative_to(folder) for start in self.starts)

    def _from_entry(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.entry.parent)).as_posix()


def _matches(folder: Path, pattern: str) -> list[str]:
    if len(pattern) > 1000 or "\0" in pattern:
        return []
    return sorted(islice(glob.iglob(pattern, root_dir=folder), MAX_FILES + 1))  # noqa: PTH207  (it takes `..`)


def _without_open_start(pattern: str) -> str:
    """In f"{folder}/weights.npy" the folder is one that the code names elsewhere, and not any folder."""
    return re.sub(r"^(\*/)+", "", pattern)


def _joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))
