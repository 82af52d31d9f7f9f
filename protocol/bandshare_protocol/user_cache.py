"""Where machine code is kept between commands."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("BANDSHARE_CACHE") or user_cache_path("bandshare", appauthor=False)) / name


def is_private(folder: Path) -> bool:
    """What it holds is run as code, so nobody else may write to it."""
    status = folder.stat()
    return not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
