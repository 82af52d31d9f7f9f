"""Holds the central baselines against their references, and times `central` beside the full search.

python -m benchmarks.central
"""

from time import process_time

import numpy as np

from bandshare.scenarios import open_scenario
from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.side_by_side import side_by_side
from bandshare_channel.planning.optimum import optimum_of
from bandshare_channel.planning.wmmse import wmmse
from bandshare_experiment.experiment import Experiment

LINKS = 20
MEGAHERTZ = 10
RUNS_AT_ONCE = 200


def cells(rule, rounds, **parameters):
    group = {"count": LINKS, "rule": rule, "power_dbm": {"low": -20, "high": 38}, **parameters}
    return Experiment.build(open_scenario("cells", {"rounds": rounds, "groups": [group]}))


def play_a_round(medium):
    """Each user's throughput. The plan replaces whatever users choose."""
    users = medium.network.graph.size
    chosen = Actions(np.zeros(users, np.int64), None, medium.network.usual_controls())
    return medium.play(chosen, Announcements.none(users)).row["throughput"]


def gaussian_sum_rate(links, draws):
    """The mean, with all gains CN(0, 1), noise 1 and power 1."""
    gains = np.random.RandomState(links).standard_exponential((draws, links, links))
    ones = np.ones((draws, links))
    received = gains * wmmse(gains, 0 * ones, ones, ones)[:, None]
    total = 1 + received.sum(axis=2)
    return np.log2(total / (total - np.einsum("rll->rl", received))).sum(axis=1).mean()


def wmmse_on_cells(layouts, age):
    """In bit/s/Hz for a link, from the second round of each layout."""
    experiment = cells("wmmse", 2, age=age)
    rates = []
    for first in range(0, layouts, RUNS_AT_ONCE):
        runs = [experiment.with_seed(seed) for seed in range(first, min(first + RUNS_AT_ONCE, layouts))]
        medium = side_by_side([(run.network, run.roster) for run in runs])
        play_a_round(medium)
        rates.append(play_a_round(medium))
    return np.concatenate(rates).mean() / MEGAHERTZ


def central_on_cells(layouts=20, rounds=41, sampled_every=20):
    """Its welfare over the full search's in the sampled rounds, and the CPU seconds of a round and of that search."""
    experiment = cells("central", rounds)
    planned, searched, round_seconds, search_seconds = [], [], [], []
    for seed in range(layouts):
        medium = experiment.with_seed(seed).medium(Judging.NONE)
        play_a_round(medium)
        for round_ in range(1, rounds):
            began = process_time()
            welfare = play_a_round(medium).sum()
            round_seconds.append(process_time() - began)
            if round_ % sampled_every == 0:
                began = process_time()
                searched.append(optimum_of(medium.game.model.network, np.ones(1), np.ones(LINKS, bool)).welfare)
                search_seconds.append(process_time() - began)
                planned.append(welfare)
    return sum(planned) / sum(searched), np.mean(round_seconds), np.mean(search_seconds)


def central_baselines(lab=None):
    """Yields (what, measured, reference, tolerance). Each tolerance is about four standard errors of the difference."""
    yield "WMMSE: sum rate of 10 Gaussian links", gaussian_sum_rate(10, 10_000), 2.81, 0.06
    yield "WMMSE: sum rate of 20 Gaussian links", gaussian_sum_rate(20, 10_000), 3.65, 0.06
    yield "WMMSE on cells, bit/s/Hz", wmmse_on_cells(4000, age=0), 2.300, 0.03
    yield "WMMSE on cells, a round late", wmmse_on_cells(4000, age=1), 2.176, 0.03


if __name__ == "__main__":
    for what, measured, reference, tolerance in central_baselines():
        print(f"{what}: {measured:.3f}, against {reference} ± {tolerance}", flush=True)
    share, a_round, a_search = central_on_cells()
    print(f"central on cells: {share:.2%} of the full search, in {a_round * 1e3:.0f} ms against {a_search * 1e3:.0f}")
