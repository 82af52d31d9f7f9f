"""The measures that only scripts/check-references needs. Its workers import them from here."""

import numpy as np

from bandshare.reproduce.measures import play


def time_averaged_jain(experiment):
    payoffs = play(experiment)[0].throughput.mean(axis=0)
    return {"jain": payoffs.mean() ** 2 / (payoffs**2).mean()}


def fair(experiment):
    return {"fair": play(experiment)[1].fair}


def ending(experiment):
    block, metrics, _ = play(experiment)
    return {
        "stopped": block.rounds < experiment.world.rounds,
        "nash": metrics.nash[-1],
        "empty": not metrics.occupancy[-1].all(),
        "welfare": metrics.welfare[-1],
        "publishes": 0 if block.announced_bytes is None else np.count_nonzero(block.announced_bytes),
    }
