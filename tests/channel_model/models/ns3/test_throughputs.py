"""What ns-3 gives. The expected figures are from a separate program, with ns-3's own path loss and no rounds."""

import numpy as np
import pytest
from pytest import approx

from tests.channel_model.models.ns3 import worlds

pytestmark = pytest.mark.ns3

AX = {"standard": "802.11ax"}
LINK = (0, 0), (0, 5)
LONE = 30.5


@pytest.fixture
def floor():
    made = []

    def make(*networks, **settings):
        made.append(worlds.Floor(*networks, **settings))
        return made[-1]

    yield make
    for each in made:
        each.game.close()


def link_at(x):
    return (x, 0), (x, 5)


@pytest.mark.parametrize(
    ("width", "metres", "mbps"), [(20, 2, 135.0), (20, 25, 64.5), (40, 10, 210.9), (80, 25, 135.6), (80, 28, 0)]
)
def test_a_lone_link_of_802_11ax(floor, width, metres, mbps):
    lone = floor(((0, 0), (0, metres)), payoff=AX, width_mhz=width, round_ms=200)
    assert lone.play(44) == approx([mbps], rel=0.02)


@pytest.mark.parametrize(
    ("bands", "channels", "metres", "total"),
    [("wifi-2.4", (1, 1), 1, 30.7), ("wifi-2.4", (1, 5), 1, 35.2), ("wifi-5", (36, 40), 1, 35.2)],
)
def test_two_links_share_their_own_and_nearby_channels(floor, bands, channels, metres, total):
    assert floor(LINK, link_at(metres), bands=bands).play(*channels, rounds=5).sum() == approx(total, rel=0.03)


def test_power_silence_and_channel_take_effect_in_their_own_round(floor):
    pair = floor(LINK, link_at(2), power_dbm=[20, -40])
    assert pair.play(36, 36).sum() == approx(LONE, rel=0.04)
    assert pair.play(36, 100) == approx([LONE, LONE], rel=0.02)
    assert pair.play(36, 100, power_dbm=[20, -40]) == approx([LONE, 0], rel=0.02)
    assert pair.play(36, 36, silent=[1, 0]) == approx([0, LONE], rel=0.02)
    assert pair.play(36, 36, silent=1).tolist() == [0, 0]
    assert pair.play(36, 36, silent=[1, 0]) == approx([0, LONE], rel=0.02)


def test_a_higher_threshold_lets_two_links_send_at_once(floor):
    pair = floor(((0, 0), (-5, 0)), ((35, 0), (40, 0)), carrier_sense_dbm=[-82, -70])
    assert pair.play(36, 36).sum() < 1.2 * LONE
    assert pair.play(36, 36, carrier_sense_dbm=-70) == approx([LONE, LONE], rel=0.03)


def test_a_station_ignores_frames_under_its_networks_threshold(floor):
    pair = floor(((0, 0), (0, 5)), ((20, 0), (20, 5)), carrier_sense_dbm=[-82, -62])
    assert pair.play(36, 36, carrier_sense_dbm=[-82, -62])[1] == approx(LONE, rel=0.03)


def test_links_on_adjacent_channels_send_at_once_with_the_standards_threshold(floor):
    pair = floor(LINK, link_at(5), payoff={"other_channel_dbm": -62})
    assert pair.play(36, 40).sum() == approx(61, rel=0.02)
    assert pair.play(36, 36).sum() == approx(LONE, rel=0.04)


def test_an_access_point_hears_its_own_station_under_its_threshold(floor):
    assert floor(LINK, payoff=AX | {"carrier_sense_dbm": -30}).play(36) == approx([135], rel=0.02)


def test_noise_walls_and_sensitivity_are_the_scenarios(floor):
    far = (0, 0), (0, 15)  # −67.8 dBm
    assert floor(far).play(36) == approx([LONE], rel=0.02)
    assert floor(far, propagation={"noise_figure_db": 21}).play(36) == approx([17.7], rel=0.02)  # at 24 Mbit/s
    assert floor(far, payoff={"sensitivity_dbm": -65}).play(36) == [0]
    walls = {"model": "enterprise", "reference_db": None, "wall_spacing": 2}
    assert floor(far, propagation=walls).play(36) == [0]


def test_a_demand_is_met_and_leaves_the_rest_to_others(floor):
    assert floor(LINK, link_at(2), demand_mbps=6).play(36, 36, rounds=2) == approx([6, 6], rel=0.03)


def test_a_slow_station_holds_the_others_back_and_one_out_of_reach_does_not(floor):
    cell = floor(((0, 0), (0, 2), (35, 0), (500, 0)))
    (total,) = cell.play(36, rounds=3)
    assert total == approx(2 / (1 / LONE + 1 / 17.7), rel=0.03)
    assert cell.game.model.station_shares(np.ones(25), cell.actions(36)) == approx([0.5, 0.5, 0], abs=0.03)


def test_a_plan_that_stays_is_never_paused(floor):
    in_parts = floor(LINK, link_at(2), round_ms=20).play(36, 36, rounds=5)
    assert in_parts == approx(floor(LINK, link_at(2), round_ms=100).play(36, 36), rel=1e-9)


def test_a_crowd_gets_no_less_when_the_plan_changes_in_every_round(floor):
    """With the least contention window at each change, it would get under 90."""
    places = np.random.RandomState(10).uniform(0, 0.7, (10, 2, 2))
    crowd = floor(*places, payoff=AX, power_dbm=[20, 19.9])
    totals = [crowd.play(*[36] * 10, power_dbm=20 - 0.1 * (round_ % 2)).sum() for round_ in range(30)]
    assert np.mean(totals) == approx(97.6, rel=0.07)


def test_a_link_is_not_punished_for_a_choice_that_it_has_left(floor):
    pair = floor(LINK, link_at(2), payoff=AX, power_dbm=[20, -40])
    assert pair.play(36, 100, power_dbm=[20, -40])[1] == 0
    assert pair.play(36, 36)[1] > 30


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("standard", ["802.11a", "802.11ax"])
def test_after_random_switching_links_get_what_they_would_from_a_fresh_start(floor, standard, seed):
    rng = np.random.RandomState(seed)
    links = [link_at(x) for x in (0, 10, 20, 30)]
    settings = {"payoff": {"standard": standard}, "seed": seed, "round_ms": 20, "power_dbm": [-30, 14, 20]}
    switching = floor(*links, **settings)
    for _ in range(6):
        switching.play(*rng.choice([36, 40, 44], 4), power_dbm=rng.choice([-30, 14, 20], 4))
    settled = switching.play(36, 36, 48, 60, rounds=20)
    fresh = floor(*links, **settings).play(36, 36, 48, 60, rounds=20)
    assert settled.sum() == approx(fresh.sum(), rel=0.04)
    assert settled == approx(fresh, rel=0.4)
