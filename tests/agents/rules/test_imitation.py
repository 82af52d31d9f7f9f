import numpy as np
import pytest

from bandshare_agents.rules.imitation import Result
from bandshare_protocol.wire.actions import Announcement
from tests.agents.rules.driving import started
from tests.agents.rules.measuring import EXPECTED, assert_agrees, jains
from tests.playing import experiment_of, whole_run

PAYOFFS = np.array([0.1, 0.5, 0.9])


def next_bands(rule, population, **parameters):
    """One-hot choices of users whose (previous band, present band) are as in `population`, many times over."""
    heard = [Announcement(user, 1, now, (before, PAYOFFS[before])) for user, (before, now) in enumerate(population)]
    station, choices = started(rule, **parameters), []
    for before, now in population * 2000:
        station.rule.last, station.band = Result(before, PAYOFFS[before]), now
        choices.append(station.step(1, 0.0, heard))
    return np.eye(3)[choices]


def replicated(shares, speed=1.0):
    return shares * (1 + speed * (PAYOFFS - shares @ PAYOFFS))


SHARES = np.array([0.5, 0.3, 0.2])
POPULATION = [(0, 0)] * 5 + [(1, 0)] * 3 + [(2, 0)] * 2


@pytest.mark.parametrize("sigma", [1, 0.5])
def test_proportional_imitation_drifts_as_the_replicator(sigma):
    assert_agrees(next_bands("proportional-imitation", POPULATION, sigma=sigma), replicated(SHARES, sigma))


@pytest.mark.parametrize("sigma", [1, 0.5])
def test_double_imitation_drifts_as_the_aggregate_monotone_dynamics(sigma):
    speed = sigma * (2 - SHARES @ PAYOFFS)
    assert_agrees(next_bands("double-imitation", POPULATION, sigma=sigma), replicated(SHARES, speed))


def test_same_band_sampling_replicates_within_each_present_band():
    population = [(0, 0)] * 4 + [(1, 0)] + [(1, 1)] * 2 + [(2, 1)] * 3
    within = (replicated(np.array([0.8, 0.2, 0])) + replicated(np.array([0, 0.4, 0.6]))) / 2
    assert_agrees(next_bands("proportional-imitation", population, sample="same-band"), within)


def test_same_band_sampling_is_the_double_replicator_when_even_and_odd_rounds_are_independent():
    population = [(before, now) for before, _ in POPULATION for now in (0, 2)]
    assert_agrees(next_bands("proportional-imitation", population, sample="same-band"), replicated(SHARES))


def test_proportional_imitation_is_as_fair_as_the_reference():
    assert_agrees(jains("network1", {"rule": "proportional-imitation"}, [20, 100], runs=20), [0.911, 0.989], 0.001)


@pytest.mark.parametrize("rule", ["proportional-imitation", "double-imitation"])
def test_users_who_copy_nobody_alternate_between_their_first_two_bands(rule):
    band = whole_run(
        experiment_of("network2", EXPECTED | {"rounds": 20, "groups.0.rule": rule, "groups.0.sigma": 0})
    ).band
    assert np.array_equal(band[2:], band[:-2])
    assert (band[0] != band[1]).any()


@pytest.mark.parametrize("values", [(), (7.0, 9.0), (1.5, 9.0), (-1.0, 9.0), (1.0, 9.0, 9.0)])
def test_another_rules_numbers_are_not_taken_for_a_result(values):
    station = started("proportional-imitation")
    station.rule.last = Result(0, 0.0)
    assert station.step(1, 0.0, [Announcement(1, 1, 2, values)]) == 0
