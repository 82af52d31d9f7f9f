"""Plays scenarios in memory, for tests."""

from pathlib import Path

import numpy as np

from bandshare.scenarios import open_scenario
from bandshare.theory.judging.observer import Observer, RoundMetrics
from bandshare_channel.block import Block
from bandshare_channel.medium.by_user import ByUser
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.round import Medium
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.in_memory.stations import Stations
from bandshare_experiment.store.digest import Digest
from bandshare_experiment.store.recorder import Recorder, begin_run

RADIO_RULES = ("wmmse", "interference-prices", "best-sinr")
"""The built-in rules that a graph game refuses."""


def experiment_of(scenario, settings=None):
    return Experiment.build(open_scenario(scenario, settings))


def whole_run(experiment):
    """Every round in one block."""
    (block,) = MemoryEngine(experiment).blocks(cells=1 << 40)
    return block


def plainly_played(experiment, judging=Judging.FOR_METRICS):
    """The same block with no cache and no skipping. An array that was passed on can no longer be altered."""
    medium = Medium(experiment.network, experiment.roster, judging)
    by_user = ByUser(medium)
    stations = Stations([experiment.station(user) for user in range(experiment.users)], by_user)
    stations.start()
    rows = []
    while True:
        outcomes = by_user.play(stations.choices, stations.announced())
        rows.append(outcomes.played.row)
        for values in (*outcomes.played.row.values(), *outcomes.played.told.values()):
            values.flags.writeable = False
        if medium.finished:
            return Block.of_rows(0, rows)
        stations.choose(outcomes)


def assert_same_rounds(block, other):
    assert block.columns.keys() == other.columns.keys()
    for name, values in block.columns.items():
        assert np.array_equal(values, other.columns[name]), name


def interrupted(experiment, folder=Path("run"), rounds=5):
    """The folder of a run that was killed after so many rounds."""
    folder.mkdir()
    recorder = Recorder(experiment, folder, begin_run(experiment, folder, "memory"))
    recorder.add(next(MemoryEngine(experiment, for_a_folder=True).blocks(until=rounds)), 1.0)
    return folder


def metrics_of(experiment):
    observer = Observer(experiment.network)
    return RoundMetrics.joined([observer.judge(block) for block in MemoryEngine(experiment).blocks()])


def digest_of(experiment):
    digest = Digest()
    for block in MemoryEngine(experiment).blocks():
        digest.add(block)
    return digest.hex()
