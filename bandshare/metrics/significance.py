"""Whether one setting's runs are surely above another's, on the same seeds.

A lead must pass two tests. Student's paired test asks whether the means differ, with and without a correction for
skew. It is too bold with a few runs of a metric that takes few values, since equal differences then look like
certainty. So an exact test must agree, which assumes nothing about the shape of the distribution.

Both use only scipy.special. Importing scipy.stats takes longer than a small sweep.
"""

import math
from itertools import count

import numpy as np

from bandshare_channel.arrays import Floats

ROUNDING = 2e-9
"""Of a figure's size. Figures are kept to ten digits, so equal ones may differ by this much."""
MOST_FLIPPED = 200
"""With more seeds that differ, Student's test is as good as the exact one."""
WEIGHT_STEPS = 64
BEYOND_DOUBT = 1e-4
"""So far below the allowed chance, skew is no excuse. Hall's correction levels off, and would hide large leads."""


def sure_sign(own: Floats, other: Floats, chance: float) -> int:
    """1 if `own` is surely higher, −1 if surely lower, and else 0. Equals get a sign with at most this `chance`."""
    leads = leads_of(own, other)
    if len(leads) < 2 or not leads.any() or np.isnan(leads).any():
        return 0
    if (p_value := student_p_value(leads)) > chance:
        return 0
    if p_value > BEYOND_DOUBT * chance and skew_corrected_p_value(leads) > chance:
        return 0
    if np.count_nonzero(leads) <= MOST_FLIPPED and _exact_p_value(own, other, leads) > chance:
        return 0
    return int(np.sign(leads.mean()))


def leads_of(own: Floats, other: Floats) -> Floats:
    """The differences, seed by seed, without those that are only rounding."""
    leads = own - other
    return np.where(np.abs(leads) <= ROUNDING * np.maximum(np.abs(own), np.abs(other)), 0.0, leads)


def fewest_runs(chance: float) -> int:
    """With fewer, no lead is sure, however large it is."""
    return next(runs for runs in count(2) if _p_value_of_no_overlap(runs) <= chance)


def enough_runs(chance: float) -> int:
    """With fewer, a lead on every seed is still not sure if the two settings' runs overlap."""
    return math.ceil(math.log2(2 / chance))


def student_p_value(leads: Floats) -> float:
    from scipy.special import stdtr

    error = leads.std(ddof=1) / math.sqrt(len(leads))
    return float(2 * stdtr(len(leads) - 1, -abs(leads.mean()) / error)) if error else 0.0


def skew_corrected_p_value(leads: Floats) -> float:
    """Student's test with Hall's transformation. A few runs of a long-tailed metric tend to miss its tail."""
    from scipy.special import stdtr

    runs = len(leads)
    spread = leads.std(ddof=1)
    if spread <= ROUNDING * abs(leads.mean()):
        return 0.0
    t = leads.mean() / spread * math.sqrt(runs)
    skewness = np.mean(((leads - leads.mean()) / spread) ** 3)
    bend = skewness / (3 * math.sqrt(runs))
    corrected = t + bend * t**2 + bend**2 * t**3 / 3 + bend / 2
    return float(2 * stdtr(runs - 1, -abs(corrected)))


def sign_flip_p_value(leads: Floats) -> float:
    """Fisher's randomization test: among equals, each seed's lead is as likely to have the other sign.

    The sizes are rounded up to whole steps, so that all 2ⁿ choices of signs can be counted. The test stays exact.
    """
    leads = leads[leads != 0]
    weights = np.ceil(np.abs(leads) / np.abs(leads).max() * WEIGHT_STEPS).astype(int)
    against = int(weights[np.sign(leads) != np.sign(leads.mean())].sum())
    chance_of_sum = np.zeros(against + 1)
    chance_of_sum[0] = 1
    for weight in weights:
        chance_of_sum[weight:] += chance_of_sum[:-weight].copy()
        chance_of_sum /= 2
    return min(1.0, 2 * float(chance_of_sum.sum()))


def _exact_p_value(own: Floats, other: Floats, leads: Floats) -> float:
    """Runs that do not overlap are rarer than a lead on every seed, so a large lead shows in fewer runs."""
    if leads.all() and (own.min() > other.max() or own.max() < other.min()):
        return _p_value_of_no_overlap(len(leads))
    return sign_flip_p_value(leads)


def _p_value_of_no_overlap(runs: int) -> float:
    """That every run of one setting beats every run of its equal. A seed that helps both only makes this rarer."""
    return 2 / math.comb(2 * runs, runs)
