"""The measurements that the rules' reference values are stated in. Each takes the number of runs to average."""

import numpy as np

from bandshare.theory.judging.observer import Observer
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.playing import experiment_of, metrics_of, whole_run

EXPECTED = {"spectrum.feedback": "expected"}
UNIFORM, MILD, STEEP = [0.5, 0.5, 0.5], [0.2, 0.3, 0.5], [0.1, 0.2, 0.7]


def seeded(scenario, settings, runs):
    experiment = experiment_of(scenario, settings)
    return (experiment.with_seed(seed) for seed in range(runs))


def mean_and_error(samples):
    samples = np.array(list(samples), dtype=float)
    return samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def assert_agrees(samples, reference, reference_error=0.0):
    """The mean is within 4 standard errors of the reference, counting those of both."""
    mean, error = mean_and_error(samples)
    assert (np.abs(mean - reference) <= 4 * np.hypot(error, reference_error)).all(), (mean, error)


def jains(network, group, rounds, runs):
    """Jain's index in each of `rounds`, counted from 1."""
    count = {"network1": 50, "network2": 10}[network]
    settings = EXPECTED | {"rounds": max(rounds), "groups.0": group | {"count": count}}
    return [metrics_of(run).jain[np.array(rounds) - 1] for run in seeded(network, settings, runs)]


def conflicts_on_the_lattice(quality, runs):
    for run in seeded("lattice", {"spectrum.availability": quality}, runs):
        low, high = whole_run(run).band[-1][run.graph.edges.T]
        yield 100 * (low == high).mean()


def band_shares(quality, runs):
    settings = {"spectrum.availability": quality, "topology.radius": 1}
    return [metrics_of(run).occupancy[-1] / 100 for run in seeded("graphical", settings, runs)]


def volatility_and_normalized_payoff(radius, runs):
    for run in seeded("graphical", {"topology.radius": radius}, runs):
        observer = Observer(run.network)
        welfare = observer.judge(whole_run(run)).welfare[-1]
        yield observer.volatility(), welfare / run.graph.degrees.sum()


def cheating(settings, runs):
    """For each run, the cheater's payoff and its neighbours' mean payoff in each round."""
    for run in seeded("cheater", settings, runs):
        (cheater,) = np.flatnonzero(run.group_of == 1)
        throughput = whole_run(run).throughput
        yield throughput[:, cheater], throughput[:, run.graph.neighbours(cheater)].mean(axis=1)


def accusations(settings, runs):
    """For each run among honest users who sense, the links that were ever accused, and all links."""
    for run in seeded("graphical", {"groups.0.sensing": True, "spectrum.availability": [0.5] * 4} | settings, runs):
        engine, accused = MemoryEngine(run), set()
        for _ in engine.blocks(cells=1):
            for user, station in enumerate(engine.stations.all):
                accused.update((user, other) for other, z in station.rule.suspicion.scores.items() if z >= 15)
        yield len(accused), 2 * run.graph.edge_count
