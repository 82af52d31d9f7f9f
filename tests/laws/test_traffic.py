"""Queues agree with one that is played packet by packet, and no packet or bit is lost from the count."""

from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.laws import packet_queue, seeded
from tests.laws.case import MODELS
from tests.laws.drawing.choices import CHANGING_GAINS, MOVEMENT, TRAFFIC
from tests.laws.drawing.groups import SCRIPTED
from tests.laws.law import assert_near, law, product_error, show
from tests.laws.playing import play
from tests.laws.strategy import cases

BITS_PER_MS = 1000
"""At 1 Mbit/s."""
PERCENTILE_ERROR = 0.004
every_model = pytest.mark.parametrize("model", MODELS)


def packet_bits(traffic):
    if "packet_bytes" in traffic:
        return 8 * traffic["packet_bytes"]
    return traffic["mbps"] * BITS_PER_MS * traffic["every_ms"]


def extra_ms(case, traffic):
    if case.get("payoff.model") != "wifi":
        return 0
    return packet_queue.extra_ms_of_wifi(case.get("payoff.standard", "802.11a"), packet_bits(traffic))


def flows(case, played):
    """Each user with traffic, its table, and the arrivals of the packets that come while it is on the air."""
    for user, arrivals in enumerate(seeded.arrivals(case)):
        if traffic := played.groups[user].get("traffic"):
            rounds = (arrivals // case.get("round_ms")).astype(int)
            yield user, traffic, arrivals[played.on_air[rounds, user]]


def check_against_the_queue(case):
    """The links' rates and access delays are the run's."""
    show(case)
    played = play(case)
    round_ms = case.get("round_ms")
    delays = []
    delivered = []
    for user, traffic, arrivals in flows(case, played):
        rounds = np.flatnonzero(played.on_air[:, user])[-1] + 1
        capacity = packet_queue.Capacity(played.columns["service_rate"][:rounds, user] * BITS_PER_MS, round_ms)
        room = traffic.get("buffer_packets", inf)
        deadline_ms = traffic.get("deadline_ms", inf)
        access_delays = played.columns.get("access_delay_ms", np.zeros(played.on_air.shape))
        extra = extra_ms(case, traffic) + access_delays[:rounds, user]
        packets = packet_queue.play_queue(arrivals, packet_bits(traffic), capacity, room, deadline_ms, extra[-1])
        backlogs = [packet_queue.backlog_at(time, packets) for time in capacity.times[1:]]
        assert_near(f"the backlog of user {user}", played.columns["backlog"][:rounds, user], backlogs, 0)
        if deadline_ms < inf:
            ms_left = [packet_queue.ms_to_deadline(time, packets, deadline_ms) for time in capacity.times[1:]]
            assert_near(f"the deadline of user {user}", played.columns["deadline"][:rounds, user], ms_left, 1e-4)
        sent = np.diff([packet_queue.bits_sent_until(time, packets, capacity) for time in capacity.times])
        mbps = sent / round_ms / BITS_PER_MS
        assert_near(f"the throughput of user {user}", played.throughput[:rounds, user], mbps, 1e-6 * mbps.max())
        if user in played.counted:
            for packet in packets:
                its_extra = extra[capacity.round_of(packet.gone)]
                delays.append(packet_queue.delay_of(packet, capacity.times[-1], deadline_ms, its_extra))
            delivered += [not packet.is_dropped and packet.gone <= capacity.times[-1] for packet in packets]
    if not delays:
        assert played.summary["delay_ms"] is None
        return
    assert played.summary["delivered_share"] == pytest.approx(np.mean(delivered), abs=1e-6)
    assert played.summary["delay_ms"] == pytest.approx(np.mean(delays), rel=1e-5)
    least, most = np.quantile(delays, [0.95 - 1e-9, 0.95 + 1e-9], method="inverted_cdf")
    assert least * (1 - PERCENTILE_ERROR) <= played.summary["delay_ms_p95"] <= most * (1 + PERCENTILE_ERROR)


def with_traffic(models, **options):
    return cases(models, having=[TRAFFIC], **options)


def without_traffic(case, users):
    other = case.changed()
    for user in users:
        other.users[user].group.pop("traffic", None)
    return other if other.has_traffic else other.changed({"payoff.band_mbps": None})


@every_model
@law(examples=4)
@given(data=st.data())
def test_queues_without_deadlines_are_those_played_packet_by_packet(model, data):
    case = data.draw(with_traffic([model])).changed()
    for user in case.users:
        user.group.get("traffic", {}).pop("deadline_ms", None)
    check_against_the_queue(case)


@law(examples=8)
@given(with_traffic(MODELS, learning=False, without=[MOVEMENT, CHANGING_GAINS]), st.sampled_from([0.7, 1.5, 3.3]))
def test_so_is_a_queue_with_a_deadline_at_a_constant_rate(case, rounds_in_time):
    steady = {"bands": case.get("spectrum.bands"), "availability": [0.8] * case.bands, "feedback": "expected"}
    steady = {key: value for key, value in steady.items() if value}
    case = case.changed({"spectrum": steady} | dict.fromkeys(["changes", "recording", "prices", "peer_links"]))
    case.scans = []
    traffic = case.users[0].group["traffic"] | {"deadline_ms": rounds_in_time * case.get("round_ms")}
    for user in case.users:
        user.availability = None
        user.group = {"rule": SCRIPTED, "bands": [0]}
    case.users[0].group["traffic"] = traffic
    check_against_the_queue(case)


@every_model
@law(examples=3)
@given(data=st.data())
def test_the_only_link_with_traffic_sends_at_the_rate_that_it_would_have_without(model, data):
    case = data.draw(with_traffic([model], learning=False))
    case = case.changed(dict.fromkeys(["spectrum.burst", "prices", "peer_links.physical"]))
    if case.scans:
        case = case.changed({"recording": None, "spectrum.availability": np.mean(case.scans, axis=0).tolist()})
    case = without_traffic(case, range(1, len(case.users))).changed({"spectrum.feedback": "expected"})
    show(case)
    played, saturated = play(case), play(without_traffic(case, [0]))
    user = played.first_user
    wanted = saturated.throughput * case.get("payoff.band_mbps", 1)
    has_packets = (played.throughput[:, user] > 0) | (played.columns["backlog"][:, user] > 0)
    rates = np.where(has_packets, played.columns["service_rate"][:, user], wanted[:, user])
    assert_near("the rate", rates, wanted[:, user], (1e-6 + 2 * product_error(case)) * wanted.sum(axis=1))


@law(examples=10)
@given(with_traffic(MODELS))
def test_packets_are_conserved(case):
    """Each is delivered, dropped or waiting. Only one that was begun and not delivered has bits that are not whole."""
    show(case)
    played = play(case)
    arrived = waiting = left_behind = sent = 0
    has_deadlines = False
    for user, traffic, arrivals in flows(case, played):
        if user in played.counted:
            arrived += len(arrivals)
            backlog = played.columns["backlog"][played.on_air[:, user], user][-1]
            waiting += backlog
            if "deadline_ms" in traffic and not played.on_air[-1, user]:
                left_behind += backlog  # their deadlines may pass before the run ends
            sent += played.throughput[:, user].sum() * case.get("round_ms") * BITS_PER_MS / packet_bits(traffic)
            has_deadlines |= "deadline_ms" in traffic
    delivered, dropped = (arrived * (played.summary[name] or 0) for name in ("delivered_share", "dropped_share"))
    assert waiting - left_behind - 1e-3 <= arrived - delivered - dropped <= waiting + 1e-3
    begun = min(waiting, len(case.users)) + (dropped if has_deadlines else 0)
    assert delivered - 1e-3 <= sent <= delivered + begun + 1e-3
