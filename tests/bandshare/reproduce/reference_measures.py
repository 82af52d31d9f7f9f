"""The measures that only scripts/check-references needs. Its workers import them from here."""

import numpy as np


def time_averaged_jain(run):
    payoffs = run.block.throughput.mean(axis=0)
    return {"jain": payoffs.mean() ** 2 / (payoffs**2).mean()}


def fair(run):
    return {"fair": run.judged()[0].fair}


def ending(run):
    (experiment, block), (metrics, _) = run, run.judged()
    return {
        "stopped": block.rounds < experiment.world.rounds,
        "nash": metrics.nash[-1],
        "empty": not metrics.occupancy[-1].all(),
        "welfare": metrics.welfare[-1],
        "publishes": 0 if block.announced_bytes is None else np.count_nonzero(block.announced_bytes),
    }
