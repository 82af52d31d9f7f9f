"""Tells whether a run is over, and sums it up once it is."""

import json
import math
import os
from pathlib import Path
from time import time
from typing import Any

from bandshare.results.runs.run import Run
from bandshare.results.runs.run_summary import REPORT, SUMMARY, summarize
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.files import held, is_held, write_json
from bandshare_experiment.store.judged import writing_judged
from bandshare_experiment.store.merger import merge_parts
from bandshare_experiment.store.record import RECORD
from bandshare_protocol.errors import DiskError, Failure, InputError

AFTER_A_LAUNCHER = 1.5
"""Seconds in which a launcher's roles may still write after its death."""
_ALWAYS_LOCKED = ("memory", "processes")


def is_going(run: Run) -> bool:
    """The record of a killed run looks like that of a live one.

    A launcher holds the folder's lock. Under Compose the folder may be read-only here, so silence has to tell."""
    if seconds_until_dead(run) > 0:
        return True
    if run.record.engine not in _ALWAYS_LOCKED:
        return False
    if not os.access(run.folder, os.W_OK):
        return is_held(run.folder)
    try:
        with held(run.folder):
            return False
    except InputError:
        return True


def seconds_until_dead(run: Run) -> float:
    """How much longer the record must stay as it is before its writer can be taken for gone."""
    record = run.record
    allowed = AFTER_A_LAUNCHER
    if record.phase == "ended":
        return 0
    if record.engine not in _ALWAYS_LOCKED:
        if record.phase != "running":
            return math.inf  # the roles may take any time to start
        world = run.world
        a_round = max(world.pacing.round_ms / 1000 if world.pacing else 0, world.radio.dwell if world.radio else 0)
        allowed += 2 * ((record.patience or world.patience) + a_round)
    return max(0, allowed - (time() - (run.folder / RECORD).stat().st_mtime))


def sum_up(folder: Path, experiment: Experiment | None = None, cause: Failure | None = None) -> Run:
    """Merges the parts, ends the record and writes the summary. `cause` is what a launcher saw end the run."""
    run = Run(folder, experiment)
    record = run.record
    if run.old_physics and (saved := run.saved_summary):  # today's model would put other figures in its place
        if saved != json.loads((folder / SUMMARY).read_bytes()):  # it held a broker's token, and so does the page
            (folder / REPORT).unlink(missing_ok=True)
            record.save()
            write_json(folder / SUMMARY, saved)
        return run
    record.blame(cause)
    merge_parts(folder, record.users)
    run.summary = summary = _summary_with_judged_rounds(run)
    record.rounds = summary["rounds"]
    try:
        record.end(None if summary["complete"] else record.failure or Failure(summary["reason"]))
        write_json(folder / SUMMARY, summary)
    except DiskError as error:
        rest = run.failure or f"All rounds are kept: run `bandshare report {folder}` then."
        raise DiskError(rest if record.failure_kind == "disk" else f"{error}\n{rest}") from None
    return run


def _summary_with_judged_rounds(run: Run) -> dict[str, Any]:
    try:
        with writing_judged(run.folder) as writer:
            return summarize(run, writer)
    except DiskError:  # the summary matters more, and reports a full disk itself
        return summarize(run)
