"""`bandshare report`: the summary and the page of any folder, afresh."""

import os
from pathlib import Path
from time import sleep

from bandshare.report import REPORT, keeps_its_page, page_of
from bandshare.report.history import History
from bandshare.report.page import Page
from bandshare.report.run_page import run_page
from bandshare.results.loading import load
from bandshare.results.runs.completion import is_going, seconds_until_dead, sum_up
from bandshare.results.runs.run import Run
from bandshare_experiment.store.files import held
from bandshare_experiment.store.record import Record
from bandshare_protocol.errors import Failure, InputError

KILLED = Failure("The run was killed.")
LONGEST_WAIT = 2.0


def is_read_only(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and not os.access(folder, os.W_OK)


def rebuild(folder: Path, graph_round: int | None = None) -> tuple[Page, bool]:
    """Returns the page to take figures from, and whether the run is still going. Of such a run, only the page is
    written: its record and its summary belong to whoever plays it. In a read-only folder nothing is written."""
    result = load(folder)
    writes = not is_read_only(result.folder)
    if not isinstance(result, Run):
        if graph_round is not None:
            raise InputError(f"--round is for a run's graph, and {folder} holds a {result.summary['kind']}.")
        page = page_of(result)
        if writes and not keeps_its_page(result):
            page.write(result.folder / REPORT)
        return page, False
    if (wait := seconds_until_dead(result)) <= LONGEST_WAIT:
        sleep(wait)  # a launcher's roles outlive it by a moment
    run = Run(result.folder)
    if going := run.record.phase != "ended" and is_going(run):
        history = History(run)
        history.read(until=run.record.rounds)
        page = run_page(history, None)
        page.kind = "Snapshot of a run that is still going"
        if writes:
            page.write(run.folder / REPORT)
        if Record.read(run.folder).phase == "ended":
            return rebuild(folder, graph_round)  # the snapshot may have replaced the final page
    elif not writes:
        if run.record.phase != "ended":
            run.record.reason = KILLED.reason
        page = page_of(run)
    else:
        with held(run.folder):
            run = sum_up(run.folder, cause=None if run.record.phase == "ended" else KILLED)
            page = page_of(run)
            if not keeps_its_page(run):
                page.write(run.folder / REPORT)
    return page if graph_round is None else page_of(run, graph_round), going
