"""The files that a declared name, folder or pattern stands for, and the limits on them."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from bandshare_protocol.credentials import FILE as CREDENTIALS
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.bundle import MANIFEST

MAX_BYTES = 256 << 20
MAX_FILES = 2000

_MARKS_OF_OTHER_FOLDERS = (
    [CREDENTIALS],
    [MANIFEST],
    ["mosquitto.passwords"],
    ["pyvenv.cfg"],
    ["scenario.toml", "record.json"],
    ["scenario.toml", "summary.json"],
)
"""A folder that holds all the files of one line has credentials, libraries or results."""
_SECRET_NAME = re.compile(
    r"(^|[-_.])(secrets?|credentials?|passwords?|passwd|token|api[-_]?keys?)($|[-_.])"
    r"|^id_(rsa|dsa|ecdsa|ed25519)|\.(pem|key|p12|pfx|jks|kdbx|env)$",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")
_BYTES_SEARCHED_FOR_A_KEY = 1 << 16


def files_matching(folder: Path, pattern: str) -> Iterator[Path]:
    """A file that is named in full is always taken. A folder or a wildcard leaves out what `_may_be_swept_up` says."""
    parts = list(Path(pattern).parts)
    start = folder
    while parts and (os.path.lexists(start / parts[0]) or parts[0] == ".."):
        start = Path(os.path.normpath(start / parts.pop(0)))
    if start.is_dir():
        yield from _matches(start, parts, start.resolve())
    elif start.is_file() and not parts:
        yield start


def _matches(path: Path, parts: Sequence[str], bounds: Path) -> Iterator[Path]:
    """`parts` is what is left of the pattern. With none left, a folder stands for all that is in it."""
    if not path.is_dir():
        if path.is_file() and set(parts) <= {"**"} and not _holds_a_private_key(path):
            yield path
        return
    any_depth = bool(parts) and parts[0] == "**"
    if any_depth:
        yield from _matches(path, parts[1:], bounds)
    for child in path.iterdir():
        if (not parts or fnmatchcase(child.name, parts[0])) and _may_be_swept_up(child, bounds):
            if not any_depth:
                yield from _matches(child, parts[1:], bounds)
            elif child.is_dir():
                yield from _matches(child, parts, bounds)


def _may_be_swept_up(path: Path, bounds: Path) -> bool:
    """Results are published, so hidden files, secrets, other results and whatever a link leads out to stay behind."""
    if path.name.startswith((".", "__pycache__")) or (path.suffix != ".py" and _SECRET_NAME.search(path.name)):
        return False
    if path.is_symlink():
        if not (path.is_file() and path.resolve().is_relative_to(bounds)):
            return False
        target = path.resolve()
        on_the_way = [each for each in (target, *target.parents) if bounds in each.parents]
        return all(_may_be_swept_up(each, bounds) for each in on_the_way)
    return not (path.is_dir() and any(_has_all(path, marks) for marks in _MARKS_OF_OTHER_FOLDERS))


def _has_all(folder: Path, names: list[str]) -> bool:
    return all((folder / name).exists() for name in names)


def _holds_a_private_key(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_PRIVATE_KEY.search(file.read(_BYTES_SEARCHED_FOR_A_KEY)))


class DeclaredFiles:
    """The files that are to travel, by their paths from the code's folder. None is read until all are known to fit."""

    def __init__(self, entry: Path) -> None:
        self.paths: dict[str, Path] = {}
        self._entry = entry
        self._bytes = 0

    def add(self, name: str, path: Path) -> None:
        if name in self.paths:
            return
        self.paths[name] = path
        self._bytes += path.stat().st_size
        if self._bytes > MAX_BYTES or len(self.paths) > MAX_FILES:
            raise InputError(
                f"With {path}, the files of {self._entry.name} are over the limit of {MAX_BYTES >> 20} MB or "
                f"{MAX_FILES:,} files. Name fewer or smaller files, or install the code and its data as a package."
            )
        if path.suffix != ".py" and (path.name.startswith(".") or _holds_a_private_key(path)):
            raise InputError(
                f"{path} is hidden or holds a private key, and would be copied into the results. "
                "If it is no secret, give it a plain name. Otherwise do not declare it."
            )
