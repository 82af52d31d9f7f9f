"""Keeps translations and machine code between commands. Without a cache, a sweep only starts later."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

MOST_FILES = 200
HASH_BYTES = 32


def cached(key: bytes, make: Callable[[], bytes]) -> bytes:
    """A file begins with the hash of its key and its content, so a damaged one is made again."""
    name = hashlib.sha256(key).hexdigest()
    folder = Path(os.environ.get("BANDSHARE_CACHE") or user_cache_path("bandshare", appauthor=False)) / "compiled"
    with suppress(OSError):
        stored = (folder / name).read_bytes()
        content = stored[HASH_BYTES:]
        if stored == _with_hash(name, content) and _is_private(folder):
            with suppress(OSError):
                (folder / name).touch()
            return content
    content = make()
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(folder):
            draft = folder / hashlib.sha256(uuid4().bytes).hexdigest()  # other workers may be making the same
            draft.write_bytes(_with_hash(name, content))
            draft.replace(folder / name)
            for old in sorted(folder.glob("[0-9a-f]" * len(name)), key=os.path.getmtime)[:-MOST_FILES]:
                old.unlink()
    return content


def _is_private(folder: Path) -> bool:
    """What it holds is run as code, so nobody else may write to it."""
    status = folder.stat()
    return not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def _with_hash(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest() + content
