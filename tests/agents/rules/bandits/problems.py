"""Bandit problems, and what a rule scores on them."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandshare.reproduce.measures import WholeRun
from bandshare.sweeps.interpreting import interpreted
from bandshare.sweeps.play import fold_seeds
from tests.playing import experiment_of

LOSSY = {"peer_links": {"loss": 0.1, "delay": 1}}

HELD_OUT_SEEDS = range(7000, 7020)
HELD_OUT = {
    "2 users, 5 bands": (2, [0.35, 0.8, 0.15, 0.6, 0.5]),
    "4 users, 6 bands": (4, [0.55, 0.2, 0.9, 0.4, 0.75, 0.3]),
    "8 users, 9 bands": (8, [0.5, 0.1, 0.7, 0.3, 0.9, 0.2, 0.6, 0.4, 0.8]),
    "5 users, 5 bands": (5, [0.3, 0.9, 0.5, 0.1, 0.7]),
    "4 users, 10 close bands": (4, [0.52, 0.44, 0.6, 0.48, 0.56, 0.42, 0.58, 0.5, 0.46, 0.54]),
    "3 users, 8 busy bands": (3, [0.05, 0.2, 0.02, 0.12, 0.25, 0.08, 0.16, 0.03]),
    "5 users, 12 idle bands": (5, [0.9, 0.72, 0.98, 0.8, 0.86, 0.7, 0.95, 0.76, 0.83, 0.92, 0.74, 0.88]),
    "4 users, 12 bands of two kinds": (4, [0.7, 0.3, 0.3, 0.3, 0.7, 0.7, 0.3, 0.3, 0.3, 0.7, 0.3, 0.7]),
    "10 users, 17 bands": (10, [(7 * band % 17 + 1) / 18 for band in range(17)]),
    "6 users, 40 bands": (6, [(11 * band % 40 + 1) / 41 for band in range(40)]),
}
"""Users and availability. These and their seeds were fixed before `pool` was written. Tune nothing on them."""

REFERENCES = {
    "mc-top-m": ((364, 6), (380, 9), (212, 3)),
    "kl-ucb": ((678, 10), (934, 16), (215, 3)),
    "rho-rand": ((2232, 40), (3061, 59), (377, 9)),
    "musical-chairs": ((2676, 75), (2691, 4), (1360, 37)),
    "sic-mmab": ((8241, 30), (3048, 15), (4966, 17)),
}
"""On nine-bands, from SMPyBandits 0.9.7 and independent simulations: the regret and the collisions of six users, and
the regret of three. Each is a mean of 100 runs, with its standard error."""

BOLDER = f"{Path(__file__).with_name('bolder.py')}:Bolder"


class Scores(NamedTuple):
    """One entry for each run."""

    regret: np.ndarray
    collisions: np.ndarray
    announcements: np.ndarray
    """Of the mean user."""
    most_announcements: np.ndarray


def problem(users, availability=None):
    return {"groups.0.count": users} | ({"spectrum.availability": availability} if availability else {})


def score(run):
    (experiment, block), (judged, _) = run, run.judged()
    optimum = sum(sorted(experiment.world.spectrum.availability)[-experiment.users :])
    said = np.zeros(1) if block.announced_bytes is None else (block.announced_bytes > 0).sum(axis=0)
    return (optimum - judged.welfare).sum(), judged.occupancy[judged.occupancy > 1].sum(), said.mean(), said.max()


def scores(rule, seeds, settings=None, workers=None):
    """On nine-bands with these settings. There must be no more users than bands."""
    experiment = experiment_of("nine-bands", {"groups.0.rule": rule} | (settings or {}))
    fold_of = partial(WholeRun, score)
    alone = (interpreted(fold_of, experiment.with_seed(seed)) for seed in seeds)
    rows = fold_seeds(workers, fold_of, experiment, seeds) if workers else alone
    return Scores(*np.array(list(rows)).T)
