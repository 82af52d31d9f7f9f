"""What a sweep's round costs beyond a user's own code. Run: python -m benchmarks.own_models

The sweep's time is the CPU time of the whole command, less that of the same command with a fifth of the runs. The plain
loop calls the same rules and the same model, and keeps nothing.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time
from types import SimpleNamespace

import numpy as np
import tomli_w

from bandshare import Action, Actions
from bandshare.scenarios import open_scenario
from bandshare_experiment.experiment import Experiment

ROOT = Path(__file__).parents[1]
ROUNDS = 10_000
RUNS = 10
MODEL = """
import numpy as np
from bandshare import Model

class Queues(Model):
    def start(self):
        self.backlog = np.zeros(self.users)

    def step(self, round, availability, actions):
        self.backlog += self.rng.poisson(0.3, self.users)
        alone = np.bincount(actions.band, minlength=self.bands)[actions.band] == 1
        sent = np.minimum(self.backlog, alone)
        self.backlog -= sent
        return sent
"""
RULE = """
from bandshare import Rule

class Restless(Rule):
    def choose(self, seen):
        return seen.band if seen.throughput else self.rng.randrange(self.bands)
"""
FILES = {
    "model.py": MODEL,
    "rule.py": RULE,
    "both.py": MODEL + RULE,
    "large.py": "import helper" + RULE + "    files = ('table.txt',)",
    "helper.py": "",
    "table.txt": "",
}
FOUR_NETWORKS = f"{ROOT / 'tests/agents/four_networks.py'}:FourNetworks"
CASES = {
    "step, built-in rule": ("model.py:Queues", {"rule": "random"}),
    "step, rule in the model's file": ("both.py:Queues", {"rule": "both.py:Restless"}),
    "step, rule in another file": ("model.py:Queues", {"rule": "rule.py:Restless"}),
    "step, rule with a helper module and data": ("model.py:Queues", {"rule": "large.py:Restless"}),
    "expected, 12 random arms": (FOUR_NETWORKS, {"rule": "random", "power": [-15, 0, 15, 30]}),
    "expected, 12 arms learnt": (FOUR_NETWORKS, {"rule": "thompson", "power": [-15, 0, 15, 30]}),
}


def sweep_seconds(scenario, way, runs):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as out:
        options = ["--runs", str(runs), "--workers", "1", way, "--out", out]
        subprocess.run(
            [sys.executable, "-m", "bandshare", "sweep", scenario, *options], check=True, capture_output=True
        )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def plain_loop_seconds(scenario):
    """Of the rules' and the model's own calls in one run."""
    experiment = Experiment.build(open_scenario(scenario))
    model = experiment.network.new_game().model
    stations = [experiment.station(user) for user in range(experiment.users)]
    rules = [station.rule for station in stations]
    availability = np.ones(model.bands)
    choices = [station.start((1 / model.bands,) * model.bands) for station in stations]
    seen = SimpleNamespace()
    began = process_time()
    for seen.round in range(ROUNDS):
        bands = [choice.band if isinstance(choice, Action) else choice for choice in choices]
        controls = {name: np.array([each.controls[name] for each in choices]) for name in model.controls}
        actions = Actions(np.array(bands), None, controls)
        if model.defines("step"):
            throughputs = model.step(seen.round, availability, actions)
        else:
            throughputs = model.expected(availability, actions)
        for user, (seen.band, seen.throughput) in enumerate(zip(bands, throughputs.tolist(), strict=True)):
            choices[user] = rules[user].choose(seen)
    return process_time() - began


def microseconds(scenario, way):
    """Of a round in a sweep."""
    few = RUNS // 5
    sweep_seconds(scenario, way, 1)  # fills the caches
    return 1e6 * (sweep_seconds(scenario, way, RUNS) - sweep_seconds(scenario, way, few)) / (RUNS - few) / ROUNDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        for name, (model, group) in CASES.items():
            table = {"rounds": ROUNDS, "spectrum": {"availability": [1, 1, 1]}, "payoff": {"model": model}}
            scenario = Path(folder, "case.toml")
            scenario.write_text(tomli_w.dumps(table | {"groups": [group | {"count": 4}]}))
            plain = 1e6 * statistics.median(plain_loop_seconds(scenario) for _ in range(3)) / ROUNDS
            compiled, interpreted = (microseconds(scenario, way) for way in ("--compiled", "--interpreted"))
            print(f"{name}: {plain:.0f} µs in a plain loop, {compiled:.0f} compiled, {interpreted:.0f} interpreted")
