"""Writing results so that a crash leaves each file whole, and no earlier result is overwritten."""

import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from bandshare_protocol.errors import InputError, RunError

_RECORDING_LOCK = ".recording.lock"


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
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which then takes the place of `path` in one step.

    The draft's name starts with a dot, which Parquet readers skip.
    """
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise RunError(
            f"{path} cannot be written: {error.strerror or error}. Free some disk space, or give --out another folder."
        ) from None


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keeps a second launcher out of a folder, and any launcher out of one that a coordinator is recording into."""
    with _locked(folder / ".lock", 0):
        with _locked(folder / _RECORDING_LOCK, 0):
            pass
        yield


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
        raise InputError(f"{path.parent} cannot be written: {error.strerror}. Copy it to a place that can.") from None
    with lock:
        yield
