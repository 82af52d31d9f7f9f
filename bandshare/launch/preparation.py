"""Prepares a run whose roles are processes or containers, and follows its progress."""

import secrets
import shutil
from pathlib import Path

from bandshare.display.progress import Advance
from bandshare.launch.snapshot import Snapshot
from bandshare.results.metric_names import refuse_taken_names
from bandshare_coordinator.credentials import CredentialPlan, check_fits_a_broker, new_plan, write_credentials
from bandshare_coordinator.lasting_credentials import installed_plan, next_plan
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.files import held, new_folder
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import begin_run
from bandshare_experiment.unheeded_keys import refuse_unheeded
from bandshare_protocol.errors import InputError


def prepare(
    experiment: Experiment, out: Path | None, credentials: Path, lasting: bool = False, new_rules: bool = False
) -> Path:
    """Returns the run's folder. Lasting credentials that are already there are reused, whatever `lasting` says."""
    plan = _plan(experiment, credentials, lasting, new_rules)
    folder = new_folder(out, Path(experiment.source).stem)
    begin_run(experiment, folder, "services")
    try:
        _hand_out(experiment, plan, folder, credentials)
    except InputError:
        shutil.rmtree(folder, ignore_errors=True)  # it was new or empty, and a second try needs it so
        raise
    return folder


def prepare_rest(
    experiment: Experiment, folder: Path, credentials: Path, lasting: bool, new_rules: bool, advance: Advance
) -> int:
    """Prepares the rest of the interrupted run in `folder`, and returns the round in which it goes on."""
    with held(folder):
        record = Record.read(folder)
        plan = _plan(experiment, credentials, lasting, new_rules)
        snapshot = None if record.complete else Snapshot.replay(experiment, folder, record, advance)
        if snapshot is None or snapshot.engine.medium.finished:
            raise InputError(f"{folder} has all its rounds. `bandshare run --resume {folder}` writes its summary.")
        _hand_out(experiment, plan, folder, credentials)
        snapshot.write(credentials)
        record.reopen()
        record.assign("services")
    return record.rounds


def _plan(experiment: Experiment, credentials: Path, lasting: bool, new_rules: bool) -> CredentialPlan:
    """Whatever can be refused is refused here, before anything is written."""
    refuse_unheeded([experiment])
    refuse_taken_names([experiment])
    check_fits_a_broker(experiment)
    radio = experiment.world.radio
    pacing = experiment.world.pacing
    if radio and pacing and 1000 * radio.dwell >= pacing.round_ms:
        raise InputError(
            f"{experiment.source}: radio.dwell: {radio.dwell:g} s fills a round of {pacing.round_ms:g} ms, so every "
            "radio would be late. Shorten it, or raise pacing.round_ms."
        )
    if installed := installed_plan(credentials):
        return next_plan(experiment, installed, new_rules)
    lasting = lasting or experiment.world.free_running  # its broker, too, has nobody to tell it when to end
    if new_rules and not lasting:
        raise InputError(f"--new-rules: {credentials} holds no lasting credentials. Make them with --lasting.")
    return new_plan(experiment, Path(), lasting)


def _hand_out(experiment: Experiment, plan: CredentialPlan, folder: Path, credentials: Path) -> None:
    plan.folder = str(folder.resolve())
    if experiment.world.free_running:
        plan.epoch = secrets.token_hex(4)
    write_credentials(experiment, plan, credentials)


def furnish(experiment: Experiment, folder: Path, snapshot: Snapshot | None, scratch: Path) -> None:
    """Writes each role's private folder into `scratch`, for a launcher that starts the roles itself."""
    write_credentials(experiment, new_plan(experiment, folder), scratch)
    if snapshot:
        snapshot.write(scratch)


def show_progress(folder: Path, advance: Advance) -> None:
    record = Record.read(folder)
    if record.phase in ("prepared", "waiting"):
        advance("Seating agents", record.seated, record.users)
    else:
        advance("Playing rounds", record.rounds, record.planned_rounds)
