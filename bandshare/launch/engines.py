"""Chooses an engine, and plays a new run or the rest of an interrupted one on it."""

import sys
from pathlib import Path
from typing import Protocol

from bandshare.display.progress import Advance, progress_bar
from bandshare.launch.memory import InMemory
from bandshare.launch.snapshot import Snapshot
from bandshare.results.metric_names import refuse_taken_names
from bandshare.results.runs.completion import sum_up
from bandshare.results.runs.old_physics import replay_notice
from bandshare.results.runs.run import Run
from bandshare.scenarios import open_scenario
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.files import held, new_folder
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import begin_run
from bandshare_experiment.unheeded_keys import refuse_unheeded
from bandshare_protocol.errors import Failure, InputError
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.user_code.bundle import copy_notice
from bandshare_protocol.validation import suggestion

ENGINES = ("processes", "docker", "memory")


class Engine(Protocol):
    def notice(self, experiment: Experiment) -> str | None:
        """What was chosen, to tell the user before the run."""

    def assign(self, record: Record) -> None:
        """Tell the record the engine, the broker and the link."""

    def play(self, experiment: Experiment, folder: Path, advance: Advance, snapshot: Snapshot | None) -> Failure | None:
        """Play into a prepared folder. Returns what ended the run early, if the record may not say."""


def choose_engine(experiment: Experiment, on: str, broker: str | Endpoint | None, link: str | None) -> Engine:
    if on not in ENGINES:
        raise InputError(f"--on: there is no engine '{on}'. {suggestion(on, ENGINES)}")
    refuse_unheeded([experiment])
    refuse_taken_names([experiment])
    if on != "docker":
        experiment.prepare_model()
    if on == "processes":
        from bandshare.launch.processes import Processes

        return Processes.choose(experiment, broker, link)
    if on == "docker":
        from bandshare.launch.containers.docker_engine import DockerEngine

        return DockerEngine.choose(experiment, broker, link)
    if broker or link:
        raise InputError("--on memory uses no broker and no link. Remove --broker and --link.")
    return InMemory(experiment)


def play_new(experiment: Experiment, engine: Engine, out: Path | None, progress: bool) -> Run:
    if notice := replay_notice(experiment):
        print(notice, file=sys.stderr)
    folder = new_folder(out, Path(experiment.source).stem)
    with held(folder), progress_bar(progress) as advance:
        record = begin_run(experiment, folder, "")
        if progress:
            sys.stderr.write(copy_notice(folder))
        return _play(experiment, engine, folder, record, advance, None)


def play_rest(folder: Path, on: str | None, broker: str | Endpoint | None, link: str | None, progress: bool) -> Run:
    Record.read(folder)  # before a lock is put in a folder that is not a run's
    with held(folder), progress_bar(progress) as advance:
        record = Record.read(folder)
        if record.complete:
            return sum_up(folder)
        experiment = Experiment.build(open_scenario(folder))
        snapshot = Snapshot.replay(experiment, folder, record, advance)
        usual = "memory" if record.engine == "memory" else "processes"
        engine = choose_engine(experiment, on or usual, broker, link)
        record.reopen()
        if snapshot.engine.medium.finished:
            record.end(None)
            return sum_up(folder, experiment)
        return _play(experiment, engine, folder, record, advance, snapshot if record.rounds else None)


def _play(
    experiment: Experiment, engine: Engine, folder: Path, record: Record, advance: Advance, snapshot: Snapshot | None
) -> Run:
    engine.assign(record)
    cause = engine.play(experiment, folder, advance, snapshot)
    advance("Summing up", 0, 1)
    return sum_up(folder, experiment, cause)
