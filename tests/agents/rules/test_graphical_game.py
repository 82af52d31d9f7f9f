import math

import numpy as np
import pytest

from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.actions import Announcement
from tests.agents.rules import measuring
from tests.agents.rules.driving import started
from tests.agents.rules.measuring import MILD, STEEP, UNIFORM, assert_agrees, seeded
from tests.playing import digest_of, experiment_of, metrics_of, whole_run

SMALL_CHEATER = {"groups.0.count": 24, "topology.side": 5}


@pytest.mark.parametrize(
    ("quality", "mean", "error"), [(UNIFORM, 1.26, 0.08), (MILD, 10.18, 0.28), (STEEP, 17.78, 0.52)]
)
def test_conflicts_on_the_lattice_meet_the_reference(quality, mean, error):
    assert_agrees(measuring.conflicts_on_the_lattice(quality, runs=8), mean, error)


def test_band_shares_are_ordered_as_quality_and_not_proportional_to_it():
    assert_agrees(measuring.band_shares(MILD, runs=8), [0.033, 0.434, 0.533], 0.003)


@pytest.mark.parametrize(("radius", "reference"), [(0.8, [0.1059, 0.3176]), (2, [0.0529, 0.2480])])
def test_volatility_and_normalized_payoff_meet_the_reference(radius, reference):
    assert_agrees(measuring.volatility_and_normalized_payoff(radius, runs=8), reference, [0.0007, 0.0011])


def test_scores_weigh_each_edge_and_keep_the_latest_band_heard():
    station = started("exponential", weights=(2.0, 0.5, 1.0))
    station.step(0, 0.0, [Announcement(1, 0, 0), Announcement(2, 0, 2)])
    assert station.rule.scores == [0.25 * 1.5, 0.25 * 3.5, 0.5 * 3.0]
    station.step(1, 0.0, [Announcement(2, 1, 1)])
    assert station.rule.scores == [0.25 * 3.0, 0.25 * 6.5, 0.5 * 6.5]


def test_announcing_only_changes_gives_the_same_run():
    quiet = experiment_of("graphical", {"groups.0.announce": "change"})
    assert digest_of(quiet) == digest_of(experiment_of("graphical"))


def test_an_isolated_user_hops_for_ever():
    station = started("exponential", gamma="proposition-1")
    assert_agrees(np.eye(3)[[station.step(round_, 0.0) for round_ in range(600)]], 1 / 3)


def test_proposition_1_sets_the_rate_from_the_horizon_and_the_largest_payoff():
    station = started("exponential", weights=(1.0, 3.0), gamma="proposition-1")
    assert station.rule.gamma == pytest.approx(math.sqrt(8 * math.log(3) / 100) / (0.5 * 4))


@pytest.mark.parametrize(
    ("key", "value", "cure"),
    [("gamma", "fast", '"proposition-1"'), ("gamma", -1, "from 0 up"), ("jam_at", 3, "least 15")],
)
def test_a_bad_parameter_is_refused_with_its_cure(key, value, cure):
    with pytest.raises(InputError, match=f"^graphical: groups.0.{key}: .*{cure}"):
        experiment_of("graphical", {f"groups.0.{key}": value})


@pytest.mark.parametrize(
    ("settings", "reference"),
    [
        ({"groups.1.rule": "exponential"}, [0.56, 0.56, 0.60, 0.65, 0.68, 0.74]),
        ({"groups.0.punish": False}, [0.75, 1.27, 1.41, 1.43, 1.46, 1.47]),
        ({}, [0.75, 1.27, 1.41, 0.64, 0, 0]),
    ],
    ids=["honest", "unpunished", "punished"],
)
def test_the_cheaters_payoff_meets_the_reference(settings, reference):
    payoffs = [cheater[[0, 9, 14, 19, 24, 49]] for cheater, _ in measuring.cheating(SMALL_CHEATER | settings, runs=30)]
    assert_agrees(payoffs, reference, 0.02)


def test_a_cheaters_weight_turns_negative_at_15_and_it_is_jammed_from_25():
    station, gains, bands = started("exponential", weights=(1.0,), gamma=0), [], []
    for round_ in range(40):
        before = station.rule.scores[0]
        bands.append(station.step(round_, 0.0, [Announcement(1, round_, 1)], {"sensed": {1: (1, 2)}}))
        gains.append((station.rule.scores[0] - before) / 0.25)
    assert gains == [1] * 14 + list(range(-1, -11, -1)) + [0] * 16
    assert set(bands[14:24]) == {0, 1, 2}
    assert set(bands[24:]) == {1}


def test_a_cheater_that_reforms_is_forgiven():
    station = started("exponential", weights=(1.0,))
    for round_ in range(60):
        station.step(round_, 0.0, [Announcement(1, round_, 1)], {"sensed": {1: (1, 2) if round_ < 30 else (1,)}})
    assert station.rule.suspicion.scores == {}


def test_a_cheater_is_caught_through_late_announcements():
    for cheater, _ in measuring.cheating(SMALL_CHEATER | {"peer_links.delay": 3}, runs=3):
        assert cheater[10:15].all() and not cheater[35:].any()


def test_loss_brings_false_accusations_only_without_regular_announcements():
    def accused_share(announce):
        settings = {"peer_links.loss": 0.05, "groups.0.announce": announce}
        accused, links = np.sum(list(measuring.accusations(settings, runs=3)), axis=0)
        return accused / links

    assert accused_share("every-round") == 0
    assert accused_share("change") == pytest.approx(0.056, abs=0.025)
    assert accused_share({"heartbeat": 5}) < 0.002


@pytest.mark.parametrize("rule", ["proportional-imitation", "random"])
def test_an_honest_neighbour_that_keeps_hopping_is_not_suspected_when_late_or_silent(rule):
    settings = SMALL_CHEATER | {"groups.1": {"rule": rule, "count": 10}, "peer_links.delay": 2}
    lenient = experiment_of("cheater", settings | {"groups.0.punish": False})
    strict = experiment_of("cheater", settings | {"groups.0.accuse_at": 1})
    assert digest_of(strict) == digest_of(lenient)


def test_best_response_makes_the_reference_count_of_announcements():
    runs = seeded("graphical", {"groups.0.rule": "best-response"}, 10)
    assert_agrees([np.count_nonzero(whole_run(run).announced_bytes) for run in runs], 188, 3)


@pytest.mark.parametrize(
    "payoff",
    [{"model": "anti-coordination"}, *({"mac": mac} for mac in ("equal", "aloha", "csma", "collision"))],
    ids=str,
)
def test_best_response_comes_to_rest_at_an_equilibrium(payoff):
    metrics = metrics_of(experiment_of("graphical", {"groups.0.rule": "best-response", "payoff": payoff}))
    assert metrics.nash[-20:].all() and not metrics.switches[-20:].any()


def test_best_response_stays_on_a_tie_that_floats_would_break():
    station = started("best-response", quality=(0.1, 0.3, 0.0), weights=(1.0, 1.0), move=1)
    assert 0.3 * (1 / 3) != 0.1
    station.band = 1
    assert station.step(0, 0.0, [Announcement(1, 0, 1), Announcement(2, 0, 1)]) == 1


def test_a_round_is_scored_by_its_own_quality_and_not_by_the_next():
    station = started("exponential", quality=(0.2, 0.8), weights=[1.0])
    station.rule.quality = (0.9, 0.1)
    station.step(0, 0.0)
    assert station.rule.scores == [0.2, 0.8]
    station.step(1, 0.0)
    assert station.rule.scores == pytest.approx([1.1, 0.9])
