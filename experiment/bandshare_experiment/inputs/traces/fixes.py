"""What every format of trace has in common: who was where at what time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_experiment.inputs.files.text import fault
from bandshare_experiment.inputs.settings import TraceSettings

MAX_FIXES = 5_000_000
NO_TRACE = "this is no trace. Give a table of time, id, x and y, the file of SUMO's --fcd-output, or ns-2's setdest."
OF_TABLES = ("time", "id", "x", "y", "latitude", "longitude", "time_unit", "skip_missing")
"""The keys that only a table uses."""


@dataclass
class Fixes:
    """A fix is one user's place at one time. They are in the file's order."""

    path: Path
    format: str
    names: list[str]
    user: Ints
    seconds: Floats
    """From the start of the trace."""
    places: Floats
    """[fix, 2], in `length_unit`. In degrees, the longitude is first."""
    lines: Ints
    length_unit: str | None
    """None if the file does not say."""
    time_is_guessed: bool = False
    timesteps: Floats | None = None
    """For a format that lists everyone who is there at each of these times."""
    present: Floats | None = None
    """[user, 2], for a format whose fixes are turning points, and do not say when a user is there."""

    @property
    def is_sampled(self) -> bool:
        return self.present is None

    def keep(self, fixes: Ints) -> None:
        self.user = self.user[fixes]
        self.seconds = self.seconds[fixes]
        self.places = self.places[fixes]
        self.lines = self.lines[fixes]

    def steps(self) -> tuple[Ints, Floats, Floats]:
        """Once sorted by user: each fix that follows one of the same user, and the seconds and the distance from it."""
        later = np.flatnonzero(self.user[1:] == self.user[:-1]) + 1
        distances = np.hypot(*(self.places[later] - self.places[later - 1]).T)
        return later, self.seconds[later] - self.seconds[later - 1], distances


def too_many_fixes(path: Path, line: int) -> Exception:
    cure = "Save a part of the trace, or fewer positions a second."
    return fault(path, line, f"there are over {MAX_FIXES:,} positions, which is the limit. {cure}")


def refuse_keys(path: Path, settings: TraceSettings, kind: str, *keys: str) -> None:
    for key in keys:
        if getattr(settings, key):
            raise fault(path, None, f"read as {kind}, it has no use for mobility.{key}. Remove the key.")
