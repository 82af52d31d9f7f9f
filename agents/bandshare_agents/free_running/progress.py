"""What a free-running agent keeps in its seat's folder: two files, which are replaced and never grow with time."""

import os
import sys
from pathlib import Path

from pydantic import ValidationError

from bandshare_agents.radios.log import log
from bandshare_agents.station import Station
from bandshare_protocol.errors import InputError
from bandshare_protocol.roles.state import read_state, write_state
from bandshare_protocol.user_code.loading import Code
from bandshare_protocol.wire.messages import Band, FreeSeat, Message, Totals
from bandshare_protocol.world.fields import Round

COUNTS = "counts.json"


class Counts(Message):
    epoch: str
    next_round: Round = 0
    band: Band | None = None
    totals: Totals


class Progress:
    def __init__(self, folder: Path, seat: FreeSeat, code: Code | None) -> None:
        self.folder = folder
        self.code = code
        _claim(folder)
        self.counts = _read_counts(folder / COUNTS, seat)
        self.counts.totals.starts += 1
        self._complaint = ""
        try:
            self._write_counts()
        except OSError as error:
            raise InputError(
                f"{folder} cannot be written: {error.strerror}. "
                "A free-running agent keeps what it has learnt there, so put the credentials where it may write."
            ) from None

    def station(self) -> Station | None:
        """As it was last saved, if it can be had."""
        if not self.counts.next_round:
            return None
        try:
            station: Station = read_state(self.folder, self.counts.epoch, self.code)
        except Exception:  # unpickling may raise anything, as after a power cut or an upgrade
            log.warning(f"What the rule had learnt cannot be read from {self.folder}, so it starts afresh.")
            return None
        return station

    def save(self, station: Station) -> None:
        """A full disk, or a rule that cannot be pickled, costs only what a restart would have kept."""
        try:
            self._write_counts()
            write_state(self.folder, self.counts.epoch, station, self.code)
        except Exception as error:
            if (complaint := f"{type(error).__name__}: {error}") != self._complaint:
                self._complaint = complaint
                log.warning(f"What the rule has learnt cannot be saved, so a restart would lose it. {complaint}")

    def _write_counts(self) -> None:
        draft = (self.folder / COUNTS).with_suffix(".draft")
        draft.write_text(self.counts.model_dump_json(indent=2), encoding="utf-8")
        draft.replace(self.folder / COUNTS)


def _claim(folder: Path) -> None:
    """The lock lasts until the process ends, however that happens."""
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another agent plays the seat in {folder}. Stop that one first.") from None


def _read_counts(path: Path, seat: FreeSeat) -> Counts:
    """Those of an earlier `prepare` are of another run."""
    try:
        counts = Counts.model_validate_json(path.read_bytes())
        if counts.epoch == seat.epoch and (counts.band or 0) < seat.public.bands:
            return counts
    except FileNotFoundError:
        pass
    except (OSError, ValidationError):
        log.warning(f"{path} cannot be read, so the agent starts from its first round.")
    return Counts(epoch=seat.epoch, totals=Totals())
