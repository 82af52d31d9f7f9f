"""The files of a user's code, as they travel: in memory, or as a folder with a manifest."""

import hashlib
import json
import math
import posixpath
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from bandshare_protocol.errors import InputError

MANIFEST = "bandshare-files.json"
MOST_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Layout:
    """Paths start from the bundle's own folder."""

    entry: str
    """The Python file that the user named."""
    working_folder: str
    """Where the code's relative paths start. It is the entry's folder, except in some bundles of 0.2.0."""
    import_folders: list[str]
    helpers: list[str]
    """The top-level names of its own modules."""
    pinned: dict[str, str] = field(default_factory=dict)
    """Only in bundles of 0.2.0: the hash of each file that the code reads by an absolute path."""

    def check_pinned(self) -> None:
        for name, wanted in self.pinned.items():
            if not (Path(name).is_file() and digest(Path(name).read_bytes()) == wanted):
                raise InputError(f"{self.entry} reads {name}, which is missing here or has changed. Put it back.")


@dataclass(frozen=True)
class Bundle:
    layout: Layout
    contents: dict[str, bytes] = field(repr=False)
    origin: Path
    """Where the entry came from, for messages."""

    @cached_property
    def fingerprint(self) -> str:
        hashes = {name: digest(content) for name, content in self.contents.items()}
        return digest(json.dumps([asdict(self.layout), hashes], sort_keys=True).encode())

    def write(self, folder: Path, twin: Path | None = None) -> None:
        """With `twin`, a folder that this bundle was written to, the two share their disk space if they can."""
        for name, content in self.contents.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if twin:
                with suppress(OSError):  # another file system, or one without links
                    path.hardlink_to(twin / name)
            if not path.exists():
                path.write_bytes(content)
        (folder / self.layout.working_folder).mkdir(parents=True, exist_ok=True)
        manifest = {"layout": asdict(self.layout), "files": sorted(self.contents)}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Bundle":
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            layout = Layout(**manifest["layout"])
            names = manifest["files"]
            for path in map(Path, (*names, layout.entry, layout.working_folder)):
                if path.is_absolute() or ".." in path.parts:
                    raise ValueError(path)
            contents = {name: (folder / name).read_bytes() for name in names}
            return cls(layout, contents, folder / layout.entry)
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}. Copy {folder} again.") from None
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{folder / MANIFEST} is damaged. Copy {folder} again.") from None


def copy_notice(results: Path) -> str:
    """Tells the user which files of their code a results folder now holds. It is empty if there are none."""
    sizes: dict[str, int] = {}
    for path in results.rglob(MANIFEST):
        manifest = json.loads(path.read_bytes())
        home = posixpath.dirname(manifest["layout"]["entry"]) or "."
        sizes |= {posixpath.relpath(name, home): (path.parent / name).stat().st_size for name in manifest["files"]}
    if not sizes:
        return ""
    names = sorted(sizes)
    if len(names) > MOST_NAMES_SHOWN:
        tops = Counter(name.partition("/")[0] + "/" if "/" in name else name for name in names)
        names = [f"{top} ({count:,} files)" if top.endswith("/") else top for top, count in tops.items()]
    return f"Copied into the results ({math.ceil(sum(sizes.values()) / 1000):,} kB): {', '.join(names)}\n"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
