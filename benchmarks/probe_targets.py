"""Measures `probe` beside `lastra` on the four targets and in some other worlds, and beside a tuned `dla`.

    python benchmarks/probe_targets.py [--runs 200] [--seed 7000] [--only-rivals]

It takes about five minutes of one core. The exit status is 1 if a target is missed.
"""

import argparse
import sys
from itertools import product
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

import bandshare
from bandshare.reproduce.slides.fairness import NOISY_DLA, TUNED_DLA
from bandshare.scenarios import open_scenario
from bandshare.theory.judging.observer import Observer, RoundMetrics
from bandshare.theory.judging.settling import settling_round
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine

RULES = ("probe", "lastra")
ROUNDS, REVERSAL = 1000, 200
EXPECTED = {"spectrum.feedback": "expected"}
CONTENTION = {"payoff.mac": "contention", "spectrum.slots": 1000}
REVERSED = {"rounds": 500, "changes": [{"round": REVERSAL, "availability": [0.8, 0.5, 0.3]}]}
GRAPH = {**EXPECTED, "groups.0.count": 100, "topology": {"kind": "random", "radius": 1.2}}
OTHER_WORLDS = {
    "measured, 10,000 slots": {},
    "aloha": {"payoff.mac": "aloha"},
    "csma": {"payoff.mac": "csma"},
    "contention, 100 slots": {**CONTENTION, "spectrum.slots": 100},
    "bursts as long as a round": {"spectrum.slots": 100, "spectrum.burst": [100, 100, 100]},
    "anti-coordination": {**EXPECTED, "payoff.model": "anti-coordination"},
    "graph": GRAPH,
    "graph, anti-coordination": {**GRAPH, "payoff.model": "anti-coordination"},
}


def play(rule, settings, seeds):
    """Each seed's metrics on Network 1, as changed by `settings`."""
    runs = []
    for seed in seeds:
        base = {"seed": seed, "rounds": ROUNDS, "groups": [{"count": 50, "rule": rule}]}
        experiment = Experiment.build(open_scenario("network1", {**base, **settings}))
        observer = Observer(experiment.network)
        runs.append(RoundMetrics.joined([observer.judge(block) for block in MemoryEngine(experiment).blocks()]))
    return runs


def mean_curve(runs, metric):
    return np.mean([getattr(run, metric) for run in runs], axis=0)


def settles(runs, metric, since=0):
    return settling_round(mean_curve(runs, metric)[since:]) or np.inf


def switches(runs):
    return np.mean([run.switches.sum() / run.users[0] for run in runs])


def grid(seed, runs):
    """Rounds off equilibrium, [network, rule]. Each of the 50 networks has its own availability and seeds."""
    rng, off = Random(seed), []
    for users, bands, _ in product((10, 25, 50, 100, 200), range(2, 7), range(2)):
        availability = [round(rng.uniform(0.1, 0.9), 2) for _ in range(bands)]
        network = {**EXPECTED, "groups.0.count": users, "spectrum.availability": availability}
        seeds = [rng.getrandbits(32) for _ in range(runs)]
        off.append([(1 - mean_curve(play(rule, network, seeds), "nash")).sum() for rule in RULES])
    return np.array(off)


def targets(seeds):
    """Yields what is measured, probe's value, LASTra's, and the most that probe's may be."""
    probe, lastra = (play(rule, EXPECTED, seeds) for rule in RULES)
    slow = settles(lastra, "nash")
    yield "Network 1: settles at equilibrium in round", settles(probe, "nash"), slow, min(slow, ROUNDS) / 3
    yield "Network 1: switches a user", switches(probe), switches(lastra), switches(lastra)
    off = grid(seeds[0], max(1, len(seeds) // 25))
    ratios = off[:, 0] / off[:, 1]
    yield "Grid: median ratio of rounds off equilibrium", np.median(ratios), 1, 0.5
    halved, worse = sum(ratios <= 0.5), sum(ratios > 1)
    print(f"  halved on {halved} of {len(off)} networks, worse on {worse}, ratio at worst {max(ratios):.2f}")
    for label, settings, since, limit in (
        ("Contention: settles as fair in round", CONTENTION, 0, 50),
        ("Reversed, contention: fair again after", CONTENTION | REVERSED, REVERSAL, 100),
        ("Reversed, expected: fair again after", EXPECTED | REVERSED, REVERSAL, 100),
    ):
        yield label, *(settles(play(rule, settings, seeds), "fair", since) for rule in RULES), limit


def show_rivals(seeds):
    """`dla` has the values that `bandshare reproduce` gives it, which were tuned for fairness in each world."""
    for label, world, tuned in (("Expected", EXPECTED, TUNED_DLA), ("Contention", CONTENTION, NOISY_DLA)):
        dla = {key: value for key, value in tuned.settings["groups.0"].items() if key != "count"}
        contenders = [{"rule": "probe"}, {"rule": "lastra"}, dla]
        settings = world | {"seed": seeds[0], "rounds": ROUNDS, "contenders": contenders, "metrics.optimum": False}
        with TemporaryDirectory() as folder:
            result = bandshare.compare("network1", runs=len(seeds), settings=settings, out=folder, workers=1)
            print(f"\n{label}, {len(seeds)} runs")
            print(result.table[["contender", "nash_from", "fair_from", "nash_share", "fair_share"]].to_string())
            for metric in ("nash_share", "fair_share"):
                print(f"{metric}, 1 if probe's is surely higher and -1 if lower: {result.verdict.signs(metric)}")


def show_other_worlds(seeds):
    print(f"\nSecond half of {len(seeds)} runs, probe / lastra")
    for label, settings in OTHER_WORLDS.items():
        both = [play(rule, settings, seeds) for rule in RULES]
        figures = {
            metric: [f"{mean_curve(runs, metric)[ROUNDS // 2 :].mean():.3f}" for runs in both]
            for metric in ("nash", "jain", "welfare")
        } | {"switches": [f"{switches(runs):.1f}" for runs in both]}
        print(f"{label:27}", *(f"{name} {' / '.join(pair)}" for name, pair in figures.items()), sep="  ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=200, help="runs for each target; a grid network gets 1 in 25")
    parser.add_argument("--seed", type=int, default=7000, help="the first seed, which also draws the grid")
    parser.add_argument("--only-rivals", action="store_true", help="only the comparison with a tuned dla")
    options = parser.parse_args()
    if options.runs < 1 or options.seed < 0:
        parser.error("use at least 1 run, and a seed of 0 or more")
    seeds, missed = range(options.seed, options.seed + options.runs), False
    show_rivals(seeds)
    if options.only_rivals:
        return 0
    print(f"\n{f'{len(seeds)} runs':46}{'probe':>8}{'lastra':>8}{'at most':>9}")
    for label, probe, lastra, limit in targets(seeds):
        missed |= probe > limit
        values = "".join(f"{value:8.3g}" for value in (probe, lastra)).replace("  inf", "never")
        print(f"{label:46}{values}{limit:9.3g}  {'MISSED' if probe > limit else 'met'}", flush=True)
    show_other_worlds(seeds[: max(1, len(seeds) // 20)])
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
