"""Tells somebody who plays a saved scenario again if the physics has changed since."""

from pathlib import Path

from bandshare.results.runs.run import Run
from bandshare.results.sweeps.summary_file import Summary, read_summary
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.migrations import changed_code, changed_physics
from bandshare_experiment.store.record import RECORD
from bandshare_experiment.store.saved_scenario import SCENARIO
from bandshare_protocol.errors import InputError


def replay_notice(experiment: Experiment) -> str | None:
    """What to tell somebody who plays a folder's saved scenario, if it may not give that folder's result."""
    if Path(experiment.source).name != SCENARIO:
        return None
    saved_in = experiment.folder.absolute()
    if (saved_in / RECORD).exists():
        run = Run(saved_in)
        reason = run.old_physics or changed_code(experiment.scenario, run.record.physics)
        return reason and f"This run uses today's physics, so it may differ from the one in {saved_in}. {reason}"
    for folder in (saved_in, saved_in.parent.parent):  # a setting may have its own copy, in settings/N/
        try:
            summary = read_summary(folder)
        except InputError:
            continue
        if folder != saved_in and not _names(summary, (saved_in / SCENARIO).relative_to(folder)):
            return None
        physics = summary.get("physics", 1)
        reason = changed_physics(experiment.scenario, physics) or changed_code(experiment.scenario, physics)
        return reason and f"This run uses today's physics, so it may differ from the {summary['kind']}'s. {reason}"
    return None


def _names(summary: Summary, scenario: Path) -> bool:
    return any(setting.get("scenario") == scenario.as_posix() for setting in summary["settings"])
