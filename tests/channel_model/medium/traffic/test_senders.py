"""Links with traffic that get in each other's way, under each kind of model."""

import numpy as np
import pytest

from tests.playing import assert_same_rounds, experiment_of, plainly_played, whole_run
from tests.traffic import figures_in, links, one_band, own, senders

ALWAYS = {"rule": "random", "count": 1}
QUIET = senders(every_ms=1e9)


def rounds_of(world):
    return whole_run(experiment_of(world))


def under(model, *groups, **keys):
    if model in ("sinr", "wifi"):
        return links(model, [0, 2], *groups, **keys)
    return one_band(*groups, payoff={"model": model if model == "congestion" else own(model)}, **keys)


@pytest.mark.parametrize("model", ["congestion", "sinr", "wifi", "Shared", "Counting"])
def test_a_link_with_nothing_to_send_does_not_interfere(model):
    def mean_rate(other):
        return rounds_of(under(model, ALWAYS, other, duration_ms=50)).throughput[:, 0].mean()

    assert mean_rate(QUIET) == pytest.approx(mean_rate(ALWAYS | {"join": 4}) * 5 / 4 - mean_rate(ALWAYS) / 4)
    assert mean_rate(QUIET) > 1.8 * mean_rate(ALWAYS)


def test_a_saturated_link_gets_what_a_link_with_traffic_leaves():
    block = rounds_of(one_band(ALWAYS, senders(mbps=0.2), round_ms=50, duration_ms=5000))
    assert block.throughput.mean(axis=0) == pytest.approx([0.8, 0.2], abs=0.02)


@pytest.mark.parametrize("users", [3, 20])
def test_an_overloaded_band_carries_its_rate_and_no_more(users):
    carried = rounds_of(one_band(senders(users, mbps=1.2 / users), round_ms=50, duration_ms=3000)).throughput.sum(
        axis=1
    )
    assert 0.96 < carried.mean() < 1.005


@pytest.mark.parametrize(
    ("model", "mbps", "packet_bytes"), [("congestion", 0.25, 125), ("sinr", 12, 3000), ("wifi", 8, 6000)]
)
def test_a_long_round_gives_about_the_delay_of_a_fine_one(model, mbps, packet_bytes):
    group = senders(2, mbps=mbps, packet_bytes=packet_bytes)
    fine, coarse = (figures_in(under(model, group, round_ms=ms, duration_ms=200))[0] for ms in (0.25, 20))
    assert coarse == pytest.approx(fine, rel=0.25)


def test_under_anti_coordination_an_idle_neighbour_is_a_clear_link():
    world = one_band(ALWAYS, QUIET, QUIET, payoff={"model": "anti-coordination"}, duration_ms=30)
    assert rounds_of(world).throughput.tolist() == [[2, 0, 0]] * 3


def test_a_model_with_step_is_stepped_once_in_every_round():
    assert rounds_of(under("Counting", senders(3, mbps=0.2))).stepped[:, 0].tolist() == [*range(1, 101)]


def test_the_rate_of_a_band_scales_service_and_the_most_that_a_round_pays():
    world = one_band(senders(every_ms=5), payoff={"band_mbps": 4})
    assert figures_in(world) == pytest.approx(0.25, rel=0.01)
    assert experiment_of(world).max_throughputs == [4]


def test_prices_take_their_time_from_the_queue():
    spectrum = {"availability": [1.0, 1.0], "slots": 10}
    block = rounds_of(one_band(senders(mbps=0.3), spectrum=spectrum, prices={"switch": 5}))
    switched = np.append(False, np.diff(block.band[:, 0]) != 0)
    busy = block.throughput[:, 0] > 0
    assert block.service_rate[busy, 0].tolist() == np.where(switched, 0.5, 1)[busy].tolist()
    assert np.array_equal(block.net_throughput, block.throughput)


def test_a_lone_link_meets_the_fading_that_is_drawn_in_each_round():
    def rates(group):
        return rounds_of(links("sinr", [0], group, propagation={"fading": "rayleigh"}, duration_ms=200))

    assert np.allclose(rates(senders(mbps=5)).service_rate, rates(ALWAYS).throughput)


def test_two_rules_on_one_seed_are_given_the_same_packets():
    def given(rule):
        block = rounds_of(one_band(senders(4, rule, mbps=0.4), spectrum={"availability": [0.5, 0.9]}))
        return np.floor(10 * block.throughput.sum(axis=0) + 1e-6) + block.backlog[-1], block.backlog[-1]

    (packets, backlog), (other_packets, other_backlog) = given("random"), given("thompson")
    assert packets.tolist() == other_packets.tolist()
    assert backlog.tolist() != other_backlog.tolist()


def test_packets_arrive_only_while_their_user_is_on_the_air():
    block = rounds_of(one_band(senders(every_ms=0.5) | {"join": 2, "leave": 5}, duration_ms=70))
    assert block.backlog[:, 0].tolist() == [0, 0, 11, 21, 31, 0, 0]


@pytest.mark.parametrize("model", ["congestion", "sinr", "Shared"])
def test_caches_change_no_round(model):
    experiment = experiment_of(under(model, senders(2, mbps=0.3, deadline_ms=15), duration_ms=200))
    assert_same_rounds(whole_run(experiment), plainly_played(experiment))


@pytest.mark.parametrize("model", ["congestion", "sinr"])
def test_a_user_collides_with_another_only_in_rounds_in_which_both_send(play, model):
    rounds = play(under(model, ALWAYS, senders(every_ms=50), duration_ms=200)).rounds
    saturated, periodic = (rounds[rounds["user"] == user] for user in (0, 1))
    assert saturated["in_collision"].tolist() == (periodic["throughput"] > 0).tolist()
    assert 0 < saturated["in_collision"].mean() < 0.5


def test_a_user_who_stays_silent_sends_nothing_and_keeps_its_packets():
    block = rounds_of(one_band(senders(2, own("Shy"), every_ms=2) | {"silent": True}, round_ms=1, duration_ms=200))
    silent = block.silent > 0
    assert 0.2 < silent.mean() < 0.8
    assert not block.throughput[silent].any()
    assert (np.diff(block.backlog, axis=0)[silent[1:]] >= 0).all()


def test_what_idle_rivals_leave_takes_no_link_past_the_bands_rate():
    """A link that wins the round's only slot already has all there is."""
    spectrum = {"availability": [1.0], "slots": 1}
    block = rounds_of(one_band(senders(3, mbps=0.1), payoff={"mac": "contention"}, spectrum=spectrum))
    assert block.service_rate.max() == 1


def test_nor_past_its_demand():
    groups = ALWAYS | {"demand_mbps": 20}, senders(mbps=5, packet_bytes=1500)
    block = rounds_of(links("sinr", [0, 6], *groups, propagation={"fading": "rayleigh"}))
    assert block.throughput[:, 0].max() == pytest.approx(20)


def test_the_rate_told_of_an_untried_band_is_not_that_of_the_first_fade():
    experiment = experiment_of(links("sinr", [0], QUIET, propagation={"fading": "rayleigh", "doppler_hz": 5}))
    assert whole_run(experiment).service_rate[0] == pytest.approx(experiment.max_throughputs)
