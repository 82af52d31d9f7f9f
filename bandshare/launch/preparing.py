"""Prepares a run whose roles somebody else will start."""

from pathlib import Path

from bandshare_coordinator.experiment import Experiment
from bandshare_coordinator.files import new_folder
from bandshare_coordinator.preparation import check_fits_a_broker, new_plan, write_credentials
from bandshare_coordinator.recorder import begin_run


def prepare(experiment: Experiment, out: Path | None, credentials: Path) -> Path:
    """Returns the run's folder."""
    check_fits_a_broker(experiment)
    folder = new_folder(out, Path(experiment.source).stem)
    begin_run(experiment, folder, "services")
    write_credentials(experiment, new_plan(experiment, folder), credentials)
    return folder
