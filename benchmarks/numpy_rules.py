"""What a sweep costs beyond the calls of a rule that uses NumPy. Run: python -m benchmarks.numpy_rules [WORD...]

Only the cases whose name has all the words are played. All figures are µs of CPU for a user and round. The sweep's are
those of `bandshare.sweep` with one worker, less those of a sweep of two rounds, which is its start and its report. The
rule's own come from calling fresh instances with what the rule saw in real runs.
"""

import resource
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from time import process_time
from unittest.mock import patch

import numpy as np

import bandshare
from bandshare.scenarios import open_scenario
from bandshare.sweeps.batches import RunFold
from bandshare.sweeps.play import fold_seeds
from bandshare.theory.judging.observer import Observer
from bandshare_channel.medium.round import Medium
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.policies import save_random_policy

UCB = """
import numpy as np
from bandshare import Rule

class Ucb(Rule):
    def start(self):
        self.plays = np.full(self.bands, 1e-9)
        self.earned = np.zeros(self.bands)
        return self.rng.randrange(self.bands)

    def choose(self, seen):
        self.plays[seen.band] += 1
        self.earned[seen.band] += seen.throughput / self.max_throughput
        bonus = np.sqrt((1 + self.rng.random()) * np.log(seen.round + 2) / self.plays)
        return np.argmax(self.earned / self.plays + bonus)

class TalkingUcb(Ucb):
    talks = True

    def choose(self, seen):
        for said in seen.heard:
            self.earned[said.band] -= 0.01
        return super().choose(seen)
"""
MLP = """
from functools import partial
from pathlib import Path
import numpy as np
from bandshare import Action, Rule

WEIGHTS = np.load(Path(__file__).with_name("weights.npy"))

class Mlp(Rule):
    files = ("weights.npy",)

    def start(self):
        self.history = np.zeros(64, np.float32)
        return self.rng.randrange(self.bands)

    def choose(self, seen):
        latest = np.zeros(16, np.float32)
        latest[seen.band % 16] = seen.throughput / self.max_throughput - 0.5
        self.history = layer = np.concatenate([self.history[16:], latest])
        for weights in WEIGHTS:
            layer = np.tanh(weights @ layer + 0.1)
        chances = np.exp(layer[: self.bands] - layer[: self.bands].max()).cumsum()
        band = min(int(chances.searchsorted(self.rng.random() * chances[-1])), self.bands - 1)
        if powers := self.controls.get("power_dbm"):
            return Action(band, power_dbm=powers[np.argmax(layer[-len(powers) :])])
        return band

class TalkingMlp(Mlp):
    talks = True

    def choose(self, seen):
        for said in seen.heard:
            self.history[-1 - said.band] -= 0.1
        return super().choose(seen)
"""
WORLDS = {
    "hopping": (1, 100, 5000),
    "network2": (10, 50, 1000),
    "nine-bands": (6, 20, 5000),
    "network1": (50, 20, 500),
    "graphical": (100, 40, 100),
    "office": (12, 30, 500),
    "cells": (20, 30, 400),
}
"""Each scenario's own users, the runs of its sweep, and its own rounds."""
TALKING = ("graphical",)
RADIO = ("office", "cells")
REPLAYED_CALLS = 30_000


def settings_of(scenario, rule, folder):
    name = f"Talking{rule.title()}" if scenario in TALKING else rule.title()
    group = {"rule": f"{Path(folder, rule)}.py:{name}", "count": WORLDS[scenario][0]}
    settings = {"groups.0": group}
    if scenario in RADIO:
        settings = {"groups.0": group | {"power_dbm": [5, 12, 20]}, "metrics.optimum": False}
    return with_a_policy(scenario, settings, Path(folder, "policy.onnx")) if rule == "policy" else settings


def with_a_policy(scenario, settings, path):
    """A small network with random weights, which sees its last four rounds."""
    group = settings["groups.0"]
    task = {"observe": ["band", "throughput"], "history": 4}
    if scenario in TALKING:
        task |= {"observe": ["band", "throughput", "heard"], "messages": 4}
    learners = settings | {"groups.0": group | {"rule": "external"}}
    save_random_policy(bandshare.parallel_env(scenario, learners, **task), path)
    return settings | {"groups.0": group | {"rule": "policy", "network": str(path)}}


def cpu_seconds():
    return process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def sweep_seconds(scenario, runs, settings):
    with tempfile.TemporaryDirectory() as out:
        began = cpu_seconds()
        bandshare.sweep(scenario, runs, settings=settings, out=out, workers=1, progress=False)
        return cpu_seconds() - began


def seen_in(run):
    """What each user's rule was given, in the order of the calls."""
    calls = []
    engine = MemoryEngine(run)
    for user, station in enumerate(engine.stations.all):

        def noted(seen, user=user, choose=station.rule.choose):
            calls.append((user, seen))
            return choose(seen)

        station.rule.choose = noted
    for _ in engine.blocks():
        pass
    return calls


def own_microseconds(experiment):
    seconds = 0.0
    runs = max(1, REPLAYED_CALLS // (experiment.users * experiment.world.rounds))
    for run in map(experiment.with_seed, range(runs)):
        rules = [run.station(user).rule for user in range(run.users)]
        calls = [(rules[user].choose, seen) for user, seen in seen_in(run)]
        began = process_time()
        for rule in rules:
            rule.quality = (1 / rule.bands,) * rule.bands
            rule.start()
        for choose, seen in calls:
            choose(seen)
        seconds += process_time() - began
    return 1e6 * seconds / (runs * experiment.users * experiment.world.rounds)


class InThisProcess:
    """Stands in for a pool of one worker."""

    size = 1

    def map_batches(self, work):
        return (function(packed.open(), seeds) for function, packed, seeds in work)


def model_seconds(experiment, runs):
    """Of playing a sweep's rounds in the medium, and of judging them."""
    spent = []

    def timed(function):
        def call(*arguments):
            began = process_time()
            result = function(*arguments)
            spent.append(process_time() - began)
            return result

        return call

    with patch.object(Medium, "play", timed(Medium.play)), patch.object(Observer, "judge", timed(Observer.judge)):
        list(fold_seeds(InThisProcess(), partial(RunFold, added=[], priced=False), experiment, range(runs), False))
    return sum(spent)


def line_of(scenario, settings):
    users, runs, rounds = WORLDS[scenario]
    per_call = 1e6 / (users * runs * rounds)
    experiment = Experiment.build(open_scenario(scenario, settings))
    own_before = own_microseconds(experiment)
    start = sweep_seconds(scenario, 2, settings | {"rounds": 2})
    sweep = per_call * (sweep_seconds(scenario, runs, settings) - start)
    own = (own_before + own_microseconds(experiment)) / 2  # the machine's speed drifts
    line = f"sweep {sweep:.1f}, own calls {own:.1f}, allowed {1.5 * own + 3:.1f}"
    if scenario in RADIO:
        line += f", the model's share {per_call * model_seconds(experiment, runs):.1f}"
    return line


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # that these rules are not compiled
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ucb.py").write_text(UCB)
        Path(folder, "mlp.py").write_text(MLP)
        np.save(Path(folder, "weights.npy"), np.random.default_rng(0).normal(0, 0.2, (4, 64, 64)).astype(np.float32))
        sweep_seconds("network2", 2, {"rounds": 2})  # loads what a report needs
        for rule in ("ucb", "mlp", "policy"):
            for scenario in WORLDS:
                name = f"{scenario}, {rule}"
                if all(word in name for word in sys.argv[1:]):
                    print(f"{name}: {line_of(scenario, settings_of(scenario, rule, folder))}", flush=True)
