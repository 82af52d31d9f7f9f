"""Writing results so that a crash leaves each file whole, and no earlier result is overwritten."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from bandshare_protocol.errors import DiskError, InputError

_LAUNCHER_LOCK = ".lock"
_RECORDING_LOCK = ".recording.lock"
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def new_folder(out: Path | None, name: str, parent: Path = Path("runs")) -> Path:
    """Create `out`, which must be new or empty, or else a new folder in `parent` named for the time and `name`."""
    try:
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
            if any(out.iterdir()):
                raise InputError(f"{out} is not empty, and results are never overwritten. Give --out a new folder.")
            return out
        parent.mkdir(parents=True, exist_ok=True)
        stem = f"{datetime.now():%Y%m%d-%H%M%S}-" + re.sub(r"[^\w-]+", "-", name)[:60]
        folders = (parent / (stem if attempt == 1 else f"{stem}-{attempt}") for attempt in count(1))
        return next(filter(_claim, folders))
    except OSError as error:
        raise InputError(f"{out or parent} cannot be made: {error.strerror}. Give --out another folder.") from None


def _claim(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


@contextmanager
def replacing(path: Path, beside: Path | None = None) -> Iterator[Path]:
    """Yields a hidden draft to write, which then takes the place of `path` in one step."""
    draft = (beside or path).with_name(f".{(beside or path).name}.draft")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise DiskError(
            f"{path} cannot be written: {error.strerror or error}. Free some disk space, or give --out another folder."
        ) from None


def replace_folder(path: Path, new: Path) -> None:
    """Put the folder `new` in the place of `path`, and remove the old one.

    That is one step where the file system can exchange two names. Elsewhere the old folder is at `set_aside(path)`
    for an instant, and stays there if the process dies just then.
    """
    if _exchange(path, new):
        shutil.rmtree(new)
        return
    path.rename(set_aside(path))
    new.rename(path)
    shutil.rmtree(set_aside(path))


def set_aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.old")


def _exchange(one: Path, other: Path) -> bool:
    """Linux's renameat2, which `os` does not offer."""
    import ctypes

    rename = getattr(ctypes.pythonapi, "renameat2", None)
    return bool(rename and rename(_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other), _RENAME_EXCHANGE) == 0)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keeps a second launcher out of a folder, and any launcher out of one that a coordinator is recording into."""
    with _locked(folder / _LAUNCHER_LOCK, 0):
        with _locked(folder / _RECORDING_LOCK, 0):
            pass
        yield


def is_held(folder: Path) -> bool:
    """Whether a launcher or a coordinator is at work in a folder. Unlike `held`, it needs no right to write."""
    import fcntl

    for name in (_LAUNCHER_LOCK, _RECORDING_LOCK):
        try:
            with (folder / name).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            continue
        except OSError:  # a lock that cannot be tried may be held
            return True
    return False


def recording(folder: Path) -> AbstractContextManager[None]:
    """For the coordinator, which may have no launcher, or outlive it for a moment."""
    return _locked(folder / _RECORDING_LOCK, 5)


@contextmanager
def _locked(path: Path, seconds: float) -> Iterator[None]:
    """The system lets go when the holder dies."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(path, mode=0o666).acquire(timeout=seconds)
    except Timeout:
        raise InputError(f"{path.parent} is being written by another process. Wait for it, or stop it first.") from None
    except OSError as error:
        raise InputError(f"{path.parent} cannot be written: {error.strerror}. Copy it to a writable folder.") from None
    with lock:
        yield
