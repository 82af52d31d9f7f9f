"""Simple power control on the gains of `cells`, against values from an independent simulation of that world.

The prices here are the plain algorithm of Huang, Berry and Honig, with exact measurements.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bandshare.scenarios import open_scenario
from bandshare_channel.network import Network
from bandshare_channel.planning.wmmse import wmmse
from bandshare_channel.world.timeline import Timeline
from bandshare_experiment.experiment import Experiment
from benchmarks.central import LINKS, RUNS_AT_ONCE

FULL_POWER_OVER_NOISE = 10 ** ((38 + 114) / 10)
TOP_SINR = 1000
WARM_UP = 50


class Prices(NamedTuple):
    told: int
    """So many of a receiver's strongest interferers hear its price."""
    threshold_db: float
    is_late: bool = False
    """Whether a price acts two rounds after it is measured, as an announcement does in bandshare."""
    knows_own_gain: bool = True
    """That of the coming round, and not of the last."""
    chance: float = 1
    unfaded: bool = False


PRICES = {
    Prices(8, 0): (0.975, 0.37),
    Prices(8, 3): (0.967, 0.16),
    Prices(8, 3, knows_own_gain=False): (0.955, 0.15),
    Prices(8, 6): (0.952, 0.09),
    Prices(3, 3): (0.833, 0.25),
    Prices(8, 3, is_late=True, knows_own_gain=False): (0.881, 0.28),
    Prices(15, 3, is_late=True, knows_own_gain=False, chance=0.7): (0.936, 0.16),
    Prices(15, 3, is_late=True, knows_own_gain=False, chance=0.5, unfaded=True): (0.84, 0.15),
}
"""The share of WMMSE's rate, and the announcements for a link and round."""


def gains_of(seeds, rounds, **settings):
    """[round, run, receiver, sender], where the noise and full power are 1."""
    group = {"rule": "random", "count": LINKS}
    experiment = Experiment.build(open_scenario("cells", {"rounds": rounds, "groups": [group]} | settings))
    timeline = Timeline(Network.side_by_side([experiment.with_seed(seed).network for seed in seeds]), None)
    tables = [timeline.advance().layout.site.gains.table for _ in range(rounds)]
    return np.reshape(tables, (rounds, len(seeds), LINKS, LINKS)) * FULL_POWER_OVER_NOISE


def own(gains):
    return np.einsum("...ii->...i", gains)


def signal_and_rest(gains, powers):
    signal = own(gains) * powers
    return signal, (gains @ powers[..., None])[..., 0] - signal + 1


def rate(gains, powers):
    """In bit/s/Hz for a link."""
    signal, rest = signal_and_rest(gains, powers)
    return np.log2(1 + np.minimum(signal / rest, TOP_SINR)).mean()


def with_prices(way, gains, means):
    """The mean rate, and the announcements for a link and round."""
    rng = np.random.RandomState(0)
    powers = np.ones(gains.shape[1:3])
    said = np.full(powers.shape, 1e-300)
    costs = np.zeros(gains.shape[1:])
    figures = []
    for round_, now in enumerate(gains[:-1]):
        signal, rest = signal_and_rest(now, powers)
        prices = signal / (rest * (signal + rest)) + 1e-300
        announces = np.abs(10 * np.log10(prices / said)) > way.threshold_db
        figures.append((rate(now, powers), announces.mean()))
        said = np.where(announces, prices, said)
        cross = (means[round_] if way.unfaded else now) * (1 - np.eye(LINKS))
        is_told = (-cross).argsort(axis=2).argsort(axis=2) < way.told
        earlier_costs = costs
        costs = np.where(announces[..., None], prices[..., None] * cross * is_told, costs)
        cost = np.maximum((earlier_costs if way.is_late else costs).sum(axis=1), 1e-30)
        floor = rest / own(gains[round_ + way.knows_own_gain])
        best = np.minimum(1 / cost - floor, 2 * TOP_SINR * floor).clip(0, 1)
        powers = np.where(rng.random_sample(powers.shape) < way.chance, best, powers)
    return np.mean(figures[0 if way.is_late else WARM_UP :], axis=0)


def without_prices(gains):
    """The mean rate, where a link is on if its SINR would exceed 5."""
    powers = np.ones(gains.shape[1:3])
    rates = []
    for now, coming in pairwise(gains):
        rates.append(rate(now, powers))
        powers = 1.0 * (own(coming) / signal_and_rest(now, powers)[1] > 5)
    return np.mean(rates[WARM_UP:])


def power_control_on_cells(lab=None):
    """Yields (what, measured, reference, tolerance). The tolerances of the shares are ours."""
    firsts = range(0, 4000, RUNS_AT_ONCE)
    layouts = np.concatenate([gains_of(range(first, first + RUNS_AT_ONCE), 1)[0] for first in firsts])
    uniform = np.random.RandomState(0).random_sample(layouts.shape[:2])
    yield "cells at full power, bit/s/Hz", rate(layouts, np.ones_like(uniform)), 0.661, 0.02
    yield "cells at random power, bit/s/Hz", rate(layouts, uniform), 0.685, 0.02

    gains = gains_of(range(100), 401)
    means = gains_of(range(100), 401, **{"propagation.fading": "none"})
    ones = np.ones(gains.shape[1:3])
    central = np.mean([rate(each, wmmse(each, 0 * ones, ones, ones)) for each in gains[::5]])
    yield "no prices: share of WMMSE", without_prices(gains) / central, 0.650, 0.03
    for way, (share, announcements) in PRICES.items():
        found_rate, found_announcements = with_prices(way, gains, means)
        yield f"{way}: share of WMMSE", found_rate / central, share, 0.03
        tolerance = 0.04 if way.unfaded else 0.02  # that reference does not say what else was unfaded
        yield f"{way}: announcements", found_announcements, announcements, tolerance
