"""Follows a run's folder, or the newest of a folder of runs. Heavy imports wait until somebody looks."""

import hashlib
from contextlib import suppress
from pathlib import Path
from threading import Lock
from time import monotonic, sleep, thread_time
from typing import TYPE_CHECKING

from bandshare_protocol.errors import BandshareError, InputError

if TYPE_CHECKING:
    from bandshare.report.history import History
    from bandshare.report.page import Page
    from bandshare.results.runs.run import Run

# Named again here, since their modules load pydantic and numpy.
_RECORD = "record.json"
_SUMMARY = "summary.json"
_FIRST_FILE = "scenario.toml"
POLL_SECONDS = 0.5
REST = 15
"""After a second of work on a page, this many pass before the next."""
LONGEST_REST = 10.0


class Follower:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give a run's folder, or one that holds runs, such as runs/.")
        if (folder / _SUMMARY).exists() and not (folder / _RECORD).exists():
            raise InputError(f"{folder} is not a run, and only a run has a live page. Try `bandshare report`.")
        self.folder = folder
        self._run: tuple[tuple[Path, int], Run] | None = None
        self._history: History | None = None
        self._state: object = None
        self._page = ("", b"")
        self._rested_at = 0.0
        self._lock = Lock()

    def page(self) -> tuple[str, bytes, bool]:
        """The page's version, its HTML, and whether the run is over. It is drawn anew only if the run has moved on."""
        from bandshare.report.page import Page

        with self._lock:
            try:
                run = self._current()
                ended = bool(run and _has_ended(run))
                state = run and (run, run.record, ended, ended and _changed_at(run.folder / _SUMMARY))
                if not self._page[1] or (state != self._state and (ended or monotonic() >= self._rested_at)):
                    self._redraw(run, ended)
                    self._state = state
            except (BandshareError, OSError) as error:
                self._run = self._history = None
                self._state = error
                ended = False
                self._show(Page("Live run", str(self.folder), alert=str(error), refreshes=True))
            return *self._page, ended

    def wait_for_the_end(self, linger: float | None) -> None:
        """Returns `linger` seconds after the run has ended, unless another has begun by then. None waits for ever."""
        ended: tuple[Run, float] | None = None
        while linger is None or not ended or monotonic() < ended[1] + linger:
            sleep(3600 if linger is None else POLL_SECONDS)
            with self._lock, suppress(BandshareError, OSError):
                if not ((run := self._current()) and _has_ended(run)):
                    ended = None
                elif not ended or ended[0] is not run:
                    ended = run, monotonic()

    def _current(self) -> "Run | None":
        """With its record as it is now. It stays the same object for as long as it is the same run."""
        from bandshare.results.runs.run import Run
        from bandshare_experiment.store.record import Record

        folders = [file.parent for pattern in (_RECORD, f"*/{_RECORD}") for file in self.folder.glob(pattern)]
        if not folders:
            return None
        begun = [(folder, _changed_at(folder / _FIRST_FILE)) for folder in folders]
        newest = begun[0] if folders[0] == self.folder else max(begun, key=lambda each: each[::-1])
        if not self._run or self._run[0] != newest:
            self._run = (newest, Run(newest[0]))
            self._history = None
        run = self._run[1]
        run.record = Record.read(run.folder)
        vars(run).pop("summary", None)
        return run

    def _redraw(self, run: "Run | None", ended: bool) -> None:
        from bandshare.report.history import History
        from bandshare.report.page import Page
        from bandshare.report.run_page import run_page

        if run is None:
            return self._show(Page("Live run", str(self.folder), headline="Waiting for a run.", refreshes=True))
        began = thread_time()
        first = self._history is None
        self._history = self._history or History(run)
        summary = run.summary if ended else None
        self._history.read(until=summary["rounds"] if summary else run.record.rounds)
        page = run_page(self._history, summary)
        page.refreshes = not (ended and run.folder == self.folder and run.record.complete)
        self._show(page)
        self._rested_at = monotonic() + (0 if first else min(LONGEST_REST, REST * (thread_time() - began)))
        return None

    def _show(self, page: "Page") -> None:
        html = page.html().encode(errors="replace")
        self._page = f'"{hashlib.sha256(html).hexdigest()[:16]}"', html


def _has_ended(run: "Run") -> bool:
    """Or was killed. A summary that is on its way is waited for, rather than worked out twice."""
    from bandshare.results.runs.completion import is_going

    return (run.record.phase == "ended" and (run.folder / _SUMMARY).exists()) or not is_going(run)


def _changed_at(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
