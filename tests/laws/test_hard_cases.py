"""Combinations that are easy to get wrong. They meet the laws on every seed, whatever Hypothesis draws."""

import pytest

from tests.laws.agreement import check_against_the_simulator
from tests.laws.case import MODELS, PLACES, RADIO_MODELS, SCANS, Case, User
from tests.laws.checks import check_last_user_is_as_if_absent, check_mean_throughput_is_welfare, check_one_winner
from tests.laws.drawing.groups import RESTLESS, SCRIPTED
from tests.laws.drawing.spectrum import APART, NESTED, OVERLAPPING
from tests.laws.variants import with_last_user_blocked

GIVEN_PHYSICS = {"propagation.reference_db": 44, "propagation.noise_dbm": -91}


def on(*bands, **keys):
    return {"rule": SCRIPTED, "bands": list(bands), **keys}


def neighbours(model, groups, settings):
    """Users in a row, who all interfere. Only `settings` leave a radio model's loss and noise to their defaults."""
    tables = {
        "rounds": 60,
        "seed": 5,
        "payoff": {"model": model},
        "spectrum": {"bands": APART[:1], "availability": [1.0], "slots": 4},
        "topology": {"kind": "file", "path": PLACES, "radius": 50},
        "metrics": {"optimum": False},
    }
    case = Case(tables, [User(group, place=(7 * number, 0)) for number, group in enumerate(groups)])
    if model not in RADIO_MODELS:
        return case.changed(settings)
    for user in case.users:
        user.receiver = (user.place[0], 6)
    return case.changed(GIVEN_PHYSICS | settings)


def test_the_default_loss_follows_the_carrier():
    check_against_the_simulator(neighbours("sinr", [on(0)], {"propagation.reference_db": None}))


def test_the_default_noise_follows_each_bands_width():
    settings = {"spectrum.bands": NESTED, "spectrum.availability": [1, 1, 1], "propagation.noise_dbm": None}
    check_against_the_simulator(neighbours("sinr", [on(0, 1, 2)], settings))


@pytest.mark.parametrize("model", MODELS)
def test_a_link_that_a_primary_always_blocks_disturbs_nobody(model):
    case = neighbours(model, [on(0), on(0, 1)], {"spectrum.bands": APART[:2], "spectrum.availability": [1, 1]})
    check_last_user_is_as_if_absent(with_last_user_blocked(case))


def test_links_that_take_turns_do_not_collide():
    turns = [on(0, powers=[20], silences=silences) for silences in ([0, 1], [1, 0])]
    check_against_the_simulator(neighbours("sinr", turns, {}))


def test_a_link_on_an_overlapping_band_interferes_only_while_its_own_is_free():
    settings = {"spectrum.bands": OVERLAPPING[:2], "spectrum.availability": [0.8, 0.3]}
    check_against_the_simulator(neighbours("sinr", [on(0), on(1)], settings))


@pytest.mark.parametrize("model", RADIO_MODELS)
@pytest.mark.parametrize(
    "settings",
    [{"propagation.fading": "rayleigh", "spectrum.false_alarm": 0.3}, {"spectrum.burst": [40]}],
    ids=["fading", "burst"],
)
def test_demand_caps_each_round_after_its_draws(model, settings):
    demand = 45 if model == "sinr" else 6
    settings = settings | {"rounds": 240, "spectrum.availability": [0.6]}
    check_mean_throughput_is_welfare(neighbours(model, [on(0, demand_mbps=demand)] * 2, settings))


def test_a_sampled_welfare_is_good_to_one_percent():
    """Fading, demand and quiet slots together leave no formula. A blocked user must not move the sample either."""
    settings = {
        "rounds": 3,
        "spectrum": {"bands": OVERLAPPING[:2], "availability": [0.5, 0.5], "slots": 30, "false_alarm": 0.3},
        "propagation": {"model": "umi-nlos", "fading": "rayleigh", "noise_dbm": -88},
        "primaries": [{"band": 1, "activity": 0.6, "reach": 0.5, "x": 0, "y": 0}],
    }
    case = neighbours("sinr", [on(0, demand_mbps=60), on(1)], settings)
    case.users[0].receiver = (-14, 5)
    check_last_user_is_as_if_absent(with_last_user_blocked(case))


def test_a_replayed_share_holds_in_a_round_of_as_many_slots_as_scans():
    recording = {"path": SCANS, "use": "replay", "ones": "free", "sweeps_per_round": 2}
    case = neighbours("congestion", [on(0)], {"spectrum": {"slots": 2}, "recording": recording})
    case.scans = [[1, 1], [0, 1]]
    check_against_the_simulator(case)


def test_a_demand_cuts_the_fades_of_a_round_that_has_one_slot():
    settings = {"spectrum": {"bands": [[2402e6, 2422e6]], "availability": [0.5], "slots": 1}}
    case = neighbours("sinr", [on(0) | {"demand_mbps": 60}, on(0)], settings | {"propagation.fading": "rayleigh"})
    check_against_the_simulator(case)


def test_false_alarms_leave_a_slot_one_winner():
    settings = {"payoff.mac": "contention", "spectrum.false_alarm": 0.1}
    check_one_winner(neighbours("congestion", [on(0)] * 3, settings))


def test_a_rule_that_follows_the_bursts_is_judged_by_them():
    spectrum = {"availability": [0.4, 0.4, 0.4], "burst": [20, 20, 20], "slots": 1}
    settings = {"rounds": 240, "spectrum": spectrum}
    check_mean_throughput_is_welfare(neighbours("congestion", [{"rule": RESTLESS}], settings))
