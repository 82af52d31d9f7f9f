"""The coordinator's process."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic

from bandshare_coordinator.credentials import CredentialPlan
from bandshare_coordinator.free_running import FreeRunningCoordinator
from bandshare_coordinator.service import Coordinator, patience_in
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.store.files import recording
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import Recorder
from bandshare_experiment.store.saved_scenario import SCENARIO
from bandshare_protocol.credentials import Credentials
from bandshare_protocol.errors import Failure, InputError, RunError
from bandshare_protocol.links import LinkDown
from bandshare_protocol.roles.runner import RoleProcess, Runner, connect, new_client_id


def try_login(process: RoleProcess) -> None:
    """A coordinator that fails ends its prepared run, and a mistyped --ca should not cost that."""
    login = process.read_credentials(process.credentials / "coordinator").login
    with suppress(LinkDown):
        connect(process.endpoint, login, new_client_id()).close(cleanly=True)


def main(process: RoleProcess) -> tuple[Path, Experiment]:
    """It only records. Whoever started it sums up the folder that it returns."""
    credentials = process.read_credentials(process.credentials / "coordinator")
    plan = CredentialPlan.read(process.credentials)
    folder = Path(plan.folder)
    Record.read(folder)  # says so plainly if the folder is gone
    with recording(folder):
        return folder, _record(process, credentials, plan, folder)


def _record(process: RoleProcess, credentials: Credentials, plan: CredentialPlan, folder: Path) -> Experiment:
    record = Record.read(folder)
    experiment = Experiment.build(ScenarioFile.read(folder / SCENARIO))
    is_free = experiment.world.free_running
    if is_free and record.complete:
        raise InputError(f"{folder} has all its rounds. Run `bandshare prepare` for a new run.")
    if is_free and record.phase not in ("prepared", "waiting"):
        record.reopen()
    if record.phase not in ("prepared", "waiting"):
        raise InputError(
            f"{folder} already holds a run. Run `bandshare prepare` for a new one, "
            f"or finish this one with `bandshare prepare --resume {folder}`."
        )
    record.await_roles(process.endpoint.address, process.endpoint.link, patience_in(experiment))
    recorder = Recorder(experiment, folder, record)
    endpoint = replace(process.endpoint, link="aiomqtt", mqtt="5" if process.endpoint.mqtt5 else None)
    role = FreeRunningCoordinator if is_free else Coordinator
    coordinator = role(experiment, plan, recorder, endpoint.mqtt5, process.wait, monotonic())
    coordinator.rules_leak = endpoint.login is not None  # a broker cannot tell roles apart that share a login
    try:
        Runner(coordinator, endpoint, credentials.login, process.interruption).run()
    except (InputError, RunError) as error:
        coordinator.failure, coordinator.failure_kind = Failure.of(error)
    finally:
        coordinator.close()
    return experiment
