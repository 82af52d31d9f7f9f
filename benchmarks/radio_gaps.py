"""How far rules end from the best allocation found in `office`. Run: python -m benchmarks.radio_gaps"""

import numpy as np
from scipy import stats

from bandshare import theory
from bandshare.scenarios import open_scenario
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.memory_engine import MemoryEngine

SEEDS = range(2000, 2020)
RULES = ("anneal", "lastra", "exponential", "least-congested", "random")
WORLDS = {
    "wifi, 11 channels": {},
    "wifi, channels 1, 6 and 11": {"spectrum.bands": "wifi-2.4-1-6-11"},
    "sinr, 11 channels": {"payoff.model": "sinr"},
}


def final_welfare(world, rule, seed):
    settings = world | {"seed": seed, "groups.0.rule": rule, "spectrum.feedback": "expected"}
    *_, last = MemoryEngine(Experiment.build(open_scenario("office", settings))).blocks()
    return last.throughput[-1].sum()


if __name__ == "__main__":
    for name, world in WORLDS.items():
        welfare = np.array([[final_welfare(world, rule, seed) for seed in SEEDS] for rule in RULES])
        searched = [theory.optimum("office", seed=seed, settings=world).welfare for seed in SEEDS]
        for rule, gaps in zip(RULES, 100 * (1 - welfare / np.maximum(searched, welfare.max(axis=0))), strict=True):
            margin = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)
            print(f"{name}: {rule} {gaps.mean():.1f} ± {margin:.1f}%", flush=True)
