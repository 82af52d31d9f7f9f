"""Keeps translations and machine code between commands. Without a cache, a sweep only starts later."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from bandshare_protocol.user_cache import cache_folder, is_private

MOST_FILES = 200
HASH_BYTES = 32


def cached(key: bytes, make: Callable[[], bytes]) -> bytes:
    """A file begins with the hash of its key and its content, so a damaged one is made again."""
    name = hashlib.sha256(key).hexdigest()
    folder = cache_folder("compiled")
    with suppress(OSError):
        stored = (folder / name).read_bytes()
        content = stored[HASH_BYTES:]
        if stored == _with_hash(name, content) and is_private(folder):
            with suppress(OSError):
                (folder / name).touch()
            return content
    content = make()
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if is_private(folder):
            draft = folder / hashlib.sha256(uuid4().bytes).hexdigest()  # other workers may be making the same
            draft.write_bytes(_with_hash(name, content))
            draft.replace(folder / name)
            for old in sorted(folder.glob("[0-9a-f]" * len(name)), key=os.path.getmtime)[:-MOST_FILES]:
                old.unlink()
    return content


def _with_hash(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest() + content
