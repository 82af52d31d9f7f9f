"""The runs that an unfinished sweep has played. SQLite keeps it whole through a crash, and to one writer."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bandshare.metrics.intervals import Moments
from bandshare.sweeps.batches import PlayedBatch, RunRow
from bandshare_channel.arrays import Floats, Ints, Numbers, unpack_arrays
from bandshare_protocol.errors import InputError, RunError

NAME = "unfinished.sqlite"
SECONDS_BETWEEN_SAVES = 1.0
WORK_PER_SAVE = 20
"""Long curves are slow to save, so saves are also this many times their own length apart."""
ROWS_AT_ONCE = 2000
USERS_AT_ONCE = 20_000

_TABLES = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS runs (setting INTEGER, seed INTEGER, row TEXT, PRIMARY KEY (setting, seed));
    CREATE TABLE IF NOT EXISTS curves (setting INTEGER PRIMARY KEY, runs INTEGER, mean BLOB, squares BLOB);
    CREATE TABLE IF NOT EXISTS details (
        setting INTEGER, seed INTEGER, throughputs BLOB, raisable TEXT, PRIMARY KEY (setting, seed)
    );
    CREATE TABLE IF NOT EXISTS scores (setting INTEGER, candidate TEXT, score REAL);
    CREATE INDEX IF NOT EXISTS by_candidate ON scores (setting, candidate);
    COMMIT;
"""


class Journal:
    """Takes batches in order. A save holds the rows and the curves of the same runs."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._setting = -1
        self._curves = Moments()
        self._next_save = 0.0
        self._is_whole = True
        """False while a batch is only partly added."""
        self.revise: Callable[[RunRow], RunRow] = lambda row: row
        """What `rows` does to each row, once it is known what the other runs found."""

    def played(self) -> dict[int, int]:
        """The number of runs of each setting that has any."""
        return dict(self._database.execute("SELECT setting, runs FROM curves"))

    def add(self, setting: int, batch: PlayedBatch) -> None:
        self._is_whole = False
        if setting != self._setting:
            self._store_curves()
            self._setting = setting
            self._curves = self.curves(setting, len(np.atleast_2d(batch.curves.mean)))
        self._curves += batch.curves
        rows = [(setting, row["seed"], json.dumps(row)) for row in batch.rows]
        self._database.executemany("INSERT INTO runs VALUES (?, ?, ?)", rows)
        details = [(setting, row["seed"], *each) for row, each in zip(batch.rows, batch.details, strict=True)]
        self._database.executemany("INSERT INTO details VALUES (?, ?, ?, ?)", details)
        self._is_whole = True
        if time.monotonic() >= self._next_save:
            self.save()

    def add_scores(self, setting: int, candidate: str, scores: Iterable[float | None]) -> None:
        """Those of a candidate for tuning, on its next seeds."""
        self._database.executemany("INSERT INTO scores VALUES (?, ?, ?)", [(setting, candidate, s) for s in scores])
        if time.monotonic() >= self._next_save:
            self.save()

    def scores(self, setting: int, candidate: str) -> list[float | None]:
        query = "SELECT score FROM scores WHERE setting = ? AND candidate = ? ORDER BY rowid"
        return [score for (score,) in self._database.execute(query, [setting, candidate])]

    def save(self) -> None:
        """Does nothing after an interruption in the middle of `add`, so that the last save stands."""
        if not self._is_whole:
            return
        started = time.monotonic()
        self._store_curves()
        self._database.commit()
        self._next_save = started + max(SECONDS_BETWEEN_SAVES, WORK_PER_SAVE * (time.monotonic() - started))

    def curves(self, setting: int, count: int) -> Moments:
        """The moments of a setting's `count` curves."""
        stored = self._database.execute("SELECT runs, mean, squares FROM curves WHERE setting = ?", [setting])
        for runs, *arrays in stored.fetchall():
            return Moments(runs, *(np.frombuffer(array, "<f8").reshape(count, -1) for array in arrays))
        return Moments()

    def curve_values(self, setting: int) -> int:
        """How many means its curves hold in all."""
        query = "SELECT length(mean) / 8 FROM curves WHERE setting = ?"
        return int(self._database.execute(query, [setting]).fetchone()[0])

    def row(self, setting: int, seed: int) -> RunRow:
        query = "SELECT row FROM runs WHERE setting = ? AND seed = ?"
        return dict(json.loads(self._database.execute(query, [setting, seed]).fetchone()[0]))

    def rows(self, setting: int) -> Iterator[list[RunRow]]:
        """A setting's rows, in the order of their seeds, a few at a time."""
        cursor = self._database.execute("SELECT row FROM runs WHERE setting = ? ORDER BY seed", [setting])
        while texts := cursor.fetchmany(ROWS_AT_ONCE):
            yield list(map(self.revise, json.loads(f"[{','.join(text for (text,) in texts)}]")))

    def throughputs(self, setting: int, users: int) -> Iterator[tuple[Ints, Floats]]:
        """Some seeds at a time, with each user's mean throughput: [seed, user]."""
        query = "SELECT seed, throughputs FROM details WHERE setting = ? ORDER BY seed"
        cursor = self._database.execute(query, [setting])
        while found := cursor.fetchmany(max(1, USERS_AT_ONCE // users)):
            seeds, packed = zip(*found, strict=True)
            yield np.array(seeds), np.frombuffer(b"".join(packed), "<f8").reshape(-1, users)

    def raisable(self, setting: int, seed: int) -> dict[str, Numbers]:
        """The curves of a run that rest on unproven optima, and the rounds of each row that it `spent` in each."""
        query = "SELECT raisable FROM details WHERE setting = ? AND seed = ?"
        return unpack_arrays(self._database.execute(query, [setting, seed]).fetchone()[0])

    def _store_curves(self) -> None:
        if self._setting >= 0:
            arrays = (np.asarray(array, "<f8").data for array in (self._curves.mean, self._curves.squares))
            self._database.execute(
                "REPLACE INTO curves VALUES (?, ?, ?, ?)", (self._setting, self._curves.count, *arrays)
            )


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """What was added since the last save is dropped on leaving."""
    database = None
    try:
        database = sqlite3.connect(folder / NAME, timeout=0)
        database.executescript(_TABLES)
        yield Journal(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{folder} is being played by another process. Wait for it, or stop it.") from None
        raise RunError(
            f"{folder / NAME} cannot be used: {error}. It holds the finished runs, so keep it. Free some disk space "
            "and try again, or give --out a new folder if the file is damaged."
        ) from None
    finally:
        if database:
            database.close()
