"""`interference-prices` against `wmmse` on fresh layouts of `cells`: python -m benchmarks.interference_prices"""

from functools import partial
from importlib import import_module

import numpy as np

from bandshare.reproduce.measures import WholeRun
from bandshare.sweeps.interpreting import interpreted
from bandshare.sweeps.play import fold_seeds
from bandshare.sweeps.pool import WorkerPool
from benchmarks.central import MEGAHERTZ, cells

ROUNDS = 400
FIRST_SEED = 5000
"""The rule was tuned on seeds below 1000."""


def rate_and_announcements(run):
    _, block = run
    announcements = 0.0 if block.announced_bytes is None else (block.announced_bytes > 0).mean()
    return block.throughput.mean() / MEGAHERTZ, announcements


def played(rule, layouts, pool):
    """For each layout, the bit/s/Hz of a link, and its announcements in a round."""
    experiment = cells(rule, ROUNDS)
    fold_of = partial(WholeRun, rate_and_announcements)
    seeds = range(FIRST_SEED, FIRST_SEED + layouts)
    alone = (interpreted(fold_of, experiment.with_seed(seed)) for seed in seeds)
    return np.array(list(fold_seeds(pool, fold_of, experiment, seeds) if pool else alone)).T


def against_wmmse(layouts, pool=None):
    """Its share of WMMSE's rate with the standard error of that, and its announcements for a link and round."""
    ours, announcements = played("interference-prices", layouts, pool)
    central, _ = played("wmmse", layouts, pool)
    share = ours.mean() / central.mean()
    error = np.std(ours - share * central, ddof=1) / central.mean() / np.sqrt(layouts)
    return share, error, announcements.mean()


def interference_prices(lab):
    """Yields (what, measured, reference, tolerance). Each tolerance is about four standard errors."""
    share, _, announcements = against_wmmse(100, lab.pool)
    yield "interference-prices on cells: share of WMMSE", share, 0.958, 0.02
    yield "interference-prices on cells: announcements for a link and round", announcements, 0.099, 0.008


def main():
    with WorkerPool(1) as pool:
        share, error, announcements = against_wmmse(300, pool)
    print(f"{share:.4f} ± {error:.4f} of WMMSE, with {announcements:.4f} announcements for a link and round")


if __name__ == "__main__":
    import_module("benchmarks.interference_prices").main()  # workers cannot import a function of __main__
