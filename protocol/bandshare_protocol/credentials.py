"""A role's private folder, as `bandshare prepare` writes it."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import Field, ValidationError

from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.messages import FreeSeat, Login, Message

FILE = "credentials.json"
RULES = "rules"
"""The folder of the rules' files. Each rule has a folder there, named for its fingerprint."""
USERNAME = "username"
"""Beside lasting credentials, the name to put in the role's client certificate."""
STATE = "state.pickle"
"""In a resumed run, the station or the medium as it was after the last recorded round. In free running, the station."""


class Credentials(Message):
    run: str = Field(pattern="^[0-9a-f]+$")
    login: Login
    token: str = Field(repr=False)
    lasting: bool = False
    seat: FreeSeat | None = None
    is_idle: bool | None = None
    """Set for the channel model of a free-running run."""

    @classmethod
    def read(cls, folder: Path) -> "Credentials":
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except OSError as error:
            cause = error.strerror
        except ValidationError:
            cause = "it is damaged"
        raise InputError(f"{folder / FILE} cannot be read: {cause}. Copy this folder from `bandshare prepare` again.")


def seat_folder(root: Path, name: str) -> Path:
    """The private folder of the seat with this name, which is a user's own text."""
    apart = _folder_apart(root, name)
    return apart if os.path.exists(apart) else root / "seats" / _folder_name(name)  # noqa: PTH110  (it cannot raise)


def set_seats_apart(root: Path, names: Iterable[str]) -> None:
    """Lab and LAB are one folder on macOS and Windows. So the first keeps it, and each other gets one with a mark."""
    present = {folder.name for folder in root.glob("seats/*/")}
    taken = {folder.lower() for folder in present}
    for name in names:
        folder = _folder_name(name)
        if folder not in present and folder.lower() in taken:
            _folder_apart(root, name).mkdir(0o700, parents=True, exist_ok=True)
        taken.add(folder.lower())


def seat_names(root: Path) -> list[str]:
    """The seats whose folders lie in `root`."""
    return sorted(unquote(folder.name.partition("+")[0]) for folder in root.glob("seats/*/"))


def _folder_name(name: str) -> str:
    safe = quote(name, safe="").replace(".", "%2E")
    return safe if 0 < len(safe) <= 100 else f"{safe[:80]}-{_mark(name)}"


def _folder_apart(root: Path, name: str) -> Path:
    return root / "seats" / f"{_folder_name(name)}+{_mark(name)[:8]}"


def _mark(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
