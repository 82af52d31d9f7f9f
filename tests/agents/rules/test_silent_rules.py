import math
from random import Random

import numpy as np
import pytest

from tests.agents.rules.driving import started
from tests.agents.rules.measuring import EXPECTED, assert_agrees, jains, seeded
from tests.playing import experiment_of, metrics_of, whole_run


@pytest.mark.parametrize(
    ("network", "group", "reference"),
    [
        ("network1", {"rule": "lastra"}, [0.995, 0.999]),
        ("network2", {"rule": "lastra"}, [0.973, 0.992]),
        ("network1", {"rule": "trial-and-error"}, [0.821, 0.821]),
        ("network2", {"rule": "trial-and-error"}, [0.727, 0.751]),
        ("network1", {"rule": "dla", "gamma": 10, "power": 1, "scale": "fixed"}, [0.874, 0.880]),
        ("network2", {"rule": "dla", "gamma": 100, "power": 1, "scale": "fixed"}, [0.948, 0.949]),
        ("network1", {"rule": "random"}, [0.844, 0.843]),
        ("network2", {"rule": "random"}, [0.715, 0.715]),
    ],
)
def test_fairness_in_rounds_20_and_100_meets_the_reference(network, group, reference):
    assert_agrees(jains(network, group, [20, 100], runs=30), reference, 0.001)


def test_lastra_spends_the_exact_chains_share_of_rounds_at_equilibrium():
    settings = EXPECTED | {"rounds": 2000, "groups.0.epsilon": 0.1}
    assert_agrees([metrics_of(run).nash[200:].mean() for run in seeded("network2", settings, 10)], 0.533048)


def test_lastra_freezes_without_exploration():
    for run in seeded("network1", EXPECTED | {"rounds": 100, "groups.0.epsilon": 0}, 10):
        assert not metrics_of(run).switches[50:].any()


@pytest.mark.parametrize(("payoff", "goes_back"), [(0.4, True), (0.5, False), (0.6, False)])
def test_lastra_goes_back_only_to_a_band_that_paid_strictly_more(payoff, goes_back):
    station = started("lastra", epsilon=0)
    station.band = 0
    station.step(0, 0.5)
    station.band = 1
    assert station.step(1, payoff) == (0 if goes_back else 1)


def content(mood="content", **options):
    station = started("trial-and-error", **options)
    station.band, station.rule.mood = 1, mood
    station.rule.benchmark_band, station.rule.benchmark_payoff = 1, 0.5
    return station


@pytest.mark.parametrize(
    ("mood", "above_equal_below"),
    [
        ("content", ["hopeful", "content", "watchful"]),
        ("hopeful", ["content", "content", "watchful"]),
        ("watchful", ["hopeful", "content", "discontent"]),
    ],
)
def test_trial_and_error_changes_mood_by_the_table(mood, above_equal_below):
    for payoff, expected in zip((0.6, 0.5, 0.4), above_equal_below, strict=True):
        station = content(mood)
        station.step(0, payoff)
        assert station.rule.mood == expected
        assert station.rule.benchmark_payoff == (0.6 if (mood, payoff) == ("hopeful", 0.6) else 0.5)


@pytest.mark.parametrize(
    ("mood", "payoff", "chance"),
    [("content", 0.7, 0.01 ** (0.2 * 0.8)), ("content", 0.5, 0), ("discontent", 0.1, 0.01 ** (0.2 * 0.9 / 10))],
)
def test_trial_and_error_adopts_a_band_with_the_stated_chance(mood, payoff, chance):
    def adopts(seed):
        station = content(mood, seed=seed)
        station.band = 2
        station.step(0, payoff)
        return station.rule.benchmark_band == 2

    assert_agrees(map(adopts, range(1500)), chance)


def test_dla_moves_only_the_played_bands_perception_by_a_shrinking_step():
    station = started("dla", power=0.5, scale="fixed")
    for round_, payoff in enumerate((0.8, 0.2)):
        station.band = 1
        station.step(round_, payoff)
    assert station.rule.perceptions == pytest.approx([1 / 3, 0.8 - 0.6 / math.sqrt(2), 1 / 3])


@pytest.mark.parametrize("rule", ["lastra", "dla", "trial-and-error"])
def test_a_late_joiner_counts_time_from_its_own_first_round(rule):
    settings = EXPECTED | {"groups.0.rule": rule}
    early = whole_run(experiment_of("network2", settings | {"rounds": 60}))
    late = whole_run(experiment_of("network2", settings | {"rounds": 100, "groups.0.join": 40}))
    assert np.array_equal(early.band, late.band[40:])


@pytest.mark.parametrize("epsilon", [0, 0.05, {"start": 0.5, "power": 1}])
def test_lastra_plays_the_same_as_the_slides_algorithm_that_never_rests(epsilon):
    late = {"rule": "lastra", "count": 5, "join": 30, "epsilon": epsilon}
    experiment = experiment_of("network1", {"rounds": 1200, "groups.0.epsilon": epsilon, "groups.1": late})
    block = whole_run(experiment)
    for user in (0, 17, 52):
        place = experiment.place(user)
        band, payoff = block.band[place.join :, user], block.throughput[place.join :, user]
        rng = Random(place.seed)
        assert [rng.randrange(3), rng.randrange(3)] == band[:2].tolist()
        for t in range(1, len(band) - 1):
            explores = rng.random() < (0.5 / t if isinstance(epsilon, dict) else epsilon)
            assert band[t + 1] == (rng.randrange(3) if explores else band[t - int(payoff[t - 1] > payoff[t])])
