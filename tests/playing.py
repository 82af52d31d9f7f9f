"""Plays scenarios in memory, for tests."""

from bandshare.scenarios import open_scenario
from bandshare.theory.judging.observer import Observer, RoundMetrics
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.memory_engine import MemoryEngine
from bandshare_experiment.store.digest import Digest


def experiment_of(scenario, settings=None):
    return Experiment.build(open_scenario(scenario, settings))


def whole_run(experiment):
    """Every round in one block."""
    (block,) = MemoryEngine(experiment).blocks(cells=1 << 40)
    return block


def metrics_of(experiment):
    observer = Observer(experiment.network)
    return RoundMetrics.joined([observer.judge(block) for block in MemoryEngine(experiment).blocks()])


def digest_of(experiment):
    digest = Digest()
    for block in MemoryEngine(experiment).blocks():
        digest.add(block)
    return digest.hex()
