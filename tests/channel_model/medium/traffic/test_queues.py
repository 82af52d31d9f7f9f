"""Arrivals and queues, at rates that are given."""

import numpy as np
import pytest

from bandshare_channel.medium.traffic.queues import Queues
from bandshare_channel.medium.traffic.service import DROPPED, STAYS, Link, serve_one
from bandshare_channel.world.arrivals import FLOW, Arrivals, Packets
from tests.traffic import M_D_1, figures_in, lone_queues, one_band, senders


def flows(count=1, load=0.5, every_ms=0, deadline_ms=np.inf, room=10_000, extra_ms=0):
    """At 1 Mbit/s, a packet takes 1 ms."""
    return np.array([(1000, load, every_ms, deadline_ms, room, extra_ms, np.inf)] * count, FLOW)


def served(flows, round_ms, rates):
    """The delivered packets as rising (user, arrival, delay), the number dropped, and the queues."""
    arrivals = Arrivals(flows, 1, round_ms)
    queues = Queues(flows, round_ms)
    rows = []
    dropped = 0
    for mbps in rates:
        queues.admit(arrivals.advance(), np.ones(len(flows), bool))
        gone = queues.finish(queues.service(np.broadcast_to(mbps, len(flows))))
        rows += zip(*gone.delivered, gone.delays, strict=True)
        dropped += len(gone.dropped.users)
    return np.array(sorted(rows)), dropped, queues


@pytest.mark.parametrize("load", M_D_1)
@pytest.mark.parametrize("round_ms", [25, 1000])
def test_a_constant_rate_gives_m_d_1(load, round_ms):
    assert figures_in(lone_queues(load, round_ms, 5000)) == pytest.approx(M_D_1[load], rel=0.04)


@pytest.mark.parametrize("limits", [{}, {"deadline_ms": 3.3}, {"room": 3}, {"deadline_ms": 2.5, "room": 2}])
def test_at_a_constant_rate_each_packet_has_the_same_fate_for_every_length_of_round(limits):
    each = np.concatenate([flows(2, 0.8, **limits), flows(1, 1.5, **limits), flows(1, 3 / 3.7, 3.7, **limits)])
    whole, dropped, _ = served(each, 120, [1.0])
    assert len(whole) > 250
    assert (dropped > 0) == bool(limits)
    for round_ms in (0.3, 1, 7.5):
        cut, also_dropped, _ = served(each, round_ms, [1.0] * round(120 / round_ms))
        assert np.allclose(cut, whole)
        assert also_dropped == dropped


def test_at_changing_rates_a_packet_leaves_when_the_capacity_so_far_covers_its_last_bit():
    rates = np.random.RandomState(0).choice([0, 0.3, 1, 2.5], 200)
    each = flows(3, 0.7)
    delivered, _, _ = served(each, 2, rates)
    edges = 2.0 * np.arange(201)
    capacity = np.append(0, 2 * rates.cumsum())
    users, times = Arrivals(each, 1, 400).advance()
    wanted = []
    for user in range(3):
        done = 0
        for arrival in times[users == user]:
            done = max(done, np.interp(arrival, edges, capacity)) + 1
            if done <= capacity[-1] + 1e-9:
                last = capacity.searchsorted(done - 1e-9) - 1
                wanted.append((user, arrival, edges[last] + (done - capacity[last]) / rates[last] - arrival))
    assert np.allclose(delivered, wanted)


@pytest.mark.parametrize(
    "limits", [{"deadline_ms": 6}, {"deadline_ms": 40}, {"room": 12}, {"deadline_ms": 9, "room": 5}]
)
def test_serving_all_queues_at_once_is_as_serving_every_packet_in_turn(limits):
    each = flows(4, 0.9, **limits)
    arrivals = Arrivals(each, 2, 3)
    queues = Queues(each, 3)
    heads = np.zeros(4)
    best = np.zeros(4)
    for rates in np.random.RandomState(1).choice([0, 0.1, 0.8, 2], (150, 4)):
        queues.admit(arrivals.advance(), np.ones(4, bool))
        service = queues.service(rates)
        leaving = np.full(len(queues.times), STAYS)
        leaving[service.places] = service.leaving
        users, times = queues.waiting()
        best = np.maximum(best, rates)
        for user in range(4):
            link = Link(rates[user], best[user], heads[user], each["deadline_ms"][0], each["buffer_packets"][0])
            wanted, sent, heads[user] = serve_one(link, list(times[users == user] - queues.start_ms), 3)
            assert list(leaving[users == user]) == pytest.approx(wanted)
            assert service.sent[user] == pytest.approx(sent, abs=1e-9)
        queues.finish(service)


def test_a_packet_that_cannot_be_in_time_makes_way_for_the_next():
    leaving, sent, _ = serve_one(Link(1, 1, 0, 1.5, 10), [0, 0.2, 0.6], 10)
    assert (leaving, sent) == ([1, DROPPED, 2], 2)


def test_a_slow_round_does_not_drop_what_a_good_one_could_still_deliver():
    assert serve_one(Link(0.01, 1, 0, 20, 10), [0, 1], 5)[0] == [STAYS, STAYS]


def test_a_buffer_of_one_packet_loses_what_erlangs_formula_says():
    (share,) = figures_in(
        one_band(senders(mbps=0.8, buffer_packets=1), duration_ms=20_000, round_ms=500), ["dropped_share"]
    )
    assert share == pytest.approx(0.8 / 1.8, abs=0.01)


def test_periodic_users_have_their_period_their_bursts_and_phases_of_their_own():
    arrivals = Arrivals(flows(5, 2 / 7, every_ms=7), 1, 10)
    users, times = Packets.joined([arrivals.advance() for _ in range(7)])
    for user in range(5):
        assert np.allclose(np.diff(times[users == user]), [0, 7] * 9 + [0])
    assert len(np.unique((times % 7).round(6))) == 5


def test_an_overloaded_queue_stops_growing():
    _, dropped, queues = served(flows(2, 50, room=1000), 10, [1.0] * 20)
    assert 1990 < len(queues.times) <= 2000
    assert dropped > 17_000


@pytest.mark.parametrize("extra_ms", [-0.3, 0.4])
def test_an_extra_delay_counts_against_the_deadline(extra_ms):
    plain, dropped, _ = served(flows(2, 0.8, deadline_ms=2.5 - extra_ms), 3, [1.0] * 40)
    later, also_dropped, _ = served(flows(2, 0.8, deadline_ms=2.5, extra_ms=extra_ms), 3, [1.0] * 40)
    assert dropped == also_dropped > 0
    assert np.allclose(later - plain, [0, 0, extra_ms])
    assert 2.4 < later[:, 2].max() <= 2.5


def test_no_delay_is_negative():
    delivered, _, _ = served(flows(extra_ms=-1.5), 3, [1.0] * 40)
    assert delivered[:, 2].min() == 0
