"""`interference-prices` against `wmmse` on fresh layouts of `cells`: python -m benchmarks.interference_prices"""

from functools import partial

import numpy as np

from bandshare.reproduce.measures import WholeRun
from bandshare.sweeps.play import interpreted
from benchmarks.central import MEGAHERTZ, cells

ROUNDS = 400
FIRST_SEED = 5000
"""The rule was tuned on seeds below 1000."""


def rate_and_announcements(run):
    _, block = run
    announcements = 0.0 if block.announced_bytes is None else (block.announced_bytes > 0).mean()
    return block.throughput.mean() / MEGAHERTZ, announcements


def played(rule, layouts):
    """For each layout, the bit/s/Hz of a link, and its announcements in a round."""
    experiment = cells(rule, ROUNDS)
    fold_of = partial(WholeRun, rate_and_announcements)
    seeds = range(FIRST_SEED, FIRST_SEED + layouts)
    return np.array([interpreted(fold_of, experiment.with_seed(seed)) for seed in seeds]).T


def against_wmmse(layouts):
    """Its share of WMMSE's rate with the standard error of that, and its announcements for a link and round."""
    ours, announcements = played("interference-prices", layouts)
    central, _ = played("wmmse", layouts)
    share = ours.mean() / central.mean()
    error = np.std(ours - share * central, ddof=1) / central.mean() / np.sqrt(layouts)
    return share, error, announcements.mean()


def interference_prices(lab=None):
    """Yields (what, measured, reference, tolerance). Each tolerance is about four standard errors."""
    share, _, announcements = against_wmmse(60)
    yield "interference-prices on cells: share of WMMSE", share, 0.956, 0.025
    yield "interference-prices on cells: announcements for a link and round", announcements, 0.098, 0.008


if __name__ == "__main__":
    share, error, announcements = against_wmmse(300)
    print(f"{share:.4f} ± {error:.4f} of WMMSE, with {announcements:.4f} announcements for a link and round")
