"""Quick versions of probe's targets, and its manners. benchmarks/probe_targets.py measures the targets in full."""

from random import Random

import numpy as np
import pytest

from bandshare.theory.judging.settling import settling_round
from bandshare_agents.rule import Observation
from bandshare_agents.rules.probe import Home, Probe
from tests.agents.rules.driving import started
from tests.agents.rules.measuring import EXPECTED, seeded
from tests.playing import metrics_of

CONTENTION = {"payoff.mac": "contention", "spectrum.slots": 1000}


def played(settings, rounds, runs, rule="probe", users=50):
    settings = {"rounds": rounds, "groups": [{"count": users, "rule": rule}]} | settings
    return [metrics_of(run) for run in seeded("network1", settings, runs)]


def mean_of(metric, runs):
    return np.mean([getattr(run, metric) for run in runs], axis=0)


def bands_chosen(station, pays, rounds):
    """Drives a lone user, who is paid `pays(round, band)`."""
    return [station.step(round_, pays(round_, station.band)) for round_ in range(rounds)]


def test_it_settles_on_network_1_before_lastra_and_switches_less():
    probe, lastra = (played(EXPECTED, 300, 20, rule) for rule in ("probe", "lastra"))
    assert mean_of("nash", probe)[150:200].mean() >= 0.88
    assert settling_round(mean_of("nash", lastra)) is None
    assert mean_of("switches", probe).sum() < mean_of("switches", lastra).sum()


def test_it_halves_lastras_rounds_off_equilibrium_on_the_median_network():
    rng, ratios = Random(0), []
    for users, bands in [(10, 6), (15, 3), (25, 5), (40, 4), (120, 2)]:
        network = EXPECTED | {"spectrum.availability": [round(rng.uniform(0.1, 0.9), 2) for _ in range(bands)]}
        probe, lastra = (1 - mean_of("nash", played(network, 1000, 3, rule, users)) for rule in ("probe", "lastra"))
        ratios.append(probe.sum() / lastra.sum())
    assert np.median(ratios) <= 0.5


def test_under_contention_it_is_fair_within_50_rounds_and_again_within_100_of_a_reversal():
    reversal = {"changes": [{"round": 80, "availability": [0.8, 0.5, 0.3]}]}
    fair = mean_of("fair", played(CONTENTION | reversal, 180, 30))
    assert fair[40:80].mean() >= 0.9
    assert fair[80] == 0
    assert fair[150:].mean() >= 0.9


@pytest.mark.parametrize("mac", ["aloha", "csma"])
def test_it_becomes_fair_under_other_macs(mac):
    assert mean_of("fair", played({"payoff.mac": mac}, 100, 4))[70:].mean() >= 0.9


@pytest.mark.parametrize("model", ["congestion", "anti-coordination"])
def test_on_a_graph_it_gains_on_its_random_start(model):
    world = EXPECTED | {"payoff.model": model, "topology": {"kind": "random", "radius": 1.2}}
    welfare = mean_of("welfare", played(world, 150, 3, users=100))
    assert welfare[-1] > 1.15 * welfare[0]


def test_a_crowd_that_joins_late_finds_the_new_equilibrium():
    groups = [{"count": 20, "rule": "probe"}, {"count": 30, "rule": "probe", "join": 150}]
    assert mean_of("nash", played(EXPECTED | {"groups": groups}, 400, 6))[350:].mean() >= 0.8


def test_it_needs_only_the_number_of_bands_and_its_own_throughput():
    rule, noise = Probe(), Random(0)
    rule.parameters, rule.rng, rule.bands = Probe.Parameters(), Random(0), 3
    band, visits = rule.start(), []
    for round_ in range(300):
        best = 0 if round_ < 100 else 2
        band = rule.choose(Observation(None, band, (5 if band == best else 1) + noise.random(), None, None))
        visits.append(band)
    assert visits[80:100].count(0) > 15
    assert visits[280:].count(2) > 15


def test_a_band_that_only_ties_is_left_after_one_round():
    station = started("probe", quality=(0.5, 0.5), seed=1)
    home = station.band
    away = np.array(bands_chosen(station, lambda *_: 1 / 30, 500)) != home
    assert away.any()
    assert not (away[1:] & away[:-1]).any()


def test_it_still_finds_a_band_that_gets_better_unseen():
    station = started("probe", quality=(0.5, 0.5))
    bands = bands_chosen(station, lambda round_, band: 0.5 if band == 0 else float(round_ > 500), 30_000)
    assert (bands[490], bands[-1]) == (0, 1)


@pytest.mark.parametrize("throughput", [0.0, 0.3, 12.0])
def test_a_user_with_nothing_to_gain_calms_down(throughput):
    bands = bands_chosen(started("probe"), lambda *_: throughput, 1000)
    assert np.count_nonzero(np.diff(bands[200:])) <= 4


def test_with_one_band_it_stays_there():
    assert set(bands_chosen(started("probe", quality=(1.0,)), lambda round_, _: round_ % 7, 50)) == {0}


def test_home_tells_a_user_who_stays_from_one_who_probes():
    home = Home(0, [1 / 9] * 10)
    assert not any(home.record(1 / users) for users in (10, 9, 9, 8, 9, 9, 9, 9, 9, 9))
    assert home.level == 1 / 9
    assert [home.record(1 / 10) for _ in range(4)] == [0, 0, pytest.approx(1 / 10), 0]
    assert home.level == 1 / 10


def test_home_does_not_take_a_band_that_seldom_pays_for_a_dead_one():
    assert Home(0, [0, 0, 1, 0]).level == 0.25
