"""Signalling in bits a second and airtime, real frames, and announcements that share the air with the data."""

import numpy as np
import pytest

import bandshare
from bandshare_channel.medium.by_user import ByUser
from bandshare_channel.models.wifi.standards import RATES_OF_A, TIMES_OF_A
from bandshare_protocol.world.frames import FRAMES, air_bits
from tests.brokers import needs_mosquitto
from tests.playing import digest_of, experiment_of, whole_run


def row_of_three(**tables):
    return {
        "rounds": 50,
        "round_ms": 100,
        "spectrum": {"availability": [0.3, 0.5, 0.8]},
        "topology": {"kind": "lattice", "columns": 3},
        "groups": [{"rule": "exponential", "count": 3}],
    } | tables


def links(tmp_path, places, model, **tables):
    """All on one band, each with its receiver 2 m away."""
    (tmp_path / "links.csv").write_text("x,y,rx_x,rx_y\n" + "".join(f"{x},0,{x},2\n" for x in places))
    return {
        "rounds": 4,
        "round_ms": 10,
        "spectrum": {"bands": [[2402e6, 2422e6]], "feedback": "expected"},
        "payoff": {"model": model},
        "peer_links": {"physical": True, "frame": "802.11"},
        "topology": {"kind": "file", "path": str(tmp_path / "links.csv"), "radius": 500},
        "groups": [{"rule": "exponential"}],
    } | tables


def hears(scenario):
    """For each user, the others whom it hears when all announce."""
    experiment = experiment_of(scenario)
    everyone_announces = dict.fromkeys(range(experiment.users), (20, 0))
    return ByUser(experiment.medium()).play([0] * experiment.users, everyone_announces).heard


@pytest.mark.parametrize(("rate", "with_the_gaps"), list(zip(RATES_OF_A.tolist(), TIMES_OF_A.tolist(), strict=True)))
def test_an_802_11_frame_lasts_as_long_as_in_ns3(rate, with_the_gaps):
    acknowledgement = 44 if rate < 12 else 32 if rate < 24 else 28
    assert FRAMES["802.11"].size(8 * 1492, rate) / rate == with_the_gaps - 34 - 16 - acknowledgement  # DIFS, SIFS


def test_the_frames_of_a_bare_announcement():
    assert [air_bits(name, frame.usual_rate, 3, 0) for name, frame in FRAMES.items()] == [42, 76 * 6, 19 * 8]


def test_802_15_4_splits_what_its_127_octets_cannot_hold():
    assert [air_bits("802.15.4", 0.25, 3, values) // 8 for values in (28, 29)] == [17 + 114, 2 * 17 + 118]


def test_each_users_signalling(tmp_path):
    run = bandshare.run(row_of_three(peer_links={"frame": "802.15.4"}), on="memory", out=tmp_path / "run")
    users = bandshare.load(run.folder).signalling
    assert users["sent_bps"].tolist() == pytest.approx([1520] * 3)
    assert users["heard_bps"].tolist() == pytest.approx([1520, 3040, 1520])
    assert users["airtime_share"].tolist() == pytest.approx([0.01216, 0.01824, 0.01216])
    figures = [run.summary[name] for name in ("heard_bps", "heard_bps_worst", "airtime_share_worst")]
    assert figures == pytest.approx([1520 * 4 / 3, 3040, 0.01824])
    assert "22,800 bits on the air" in repr(run)
    assert "3,040 bit/s for the worst" in repr(run)
    assert "Signalling on the air" in (run.folder / "report.html").read_text()


def test_a_lost_frame_is_not_heard_and_still_takes_airtime(tmp_path):
    summary = bandshare.run(row_of_three(peer_links={"loss": 1}), on="memory", out=tmp_path / "run").summary
    assert (summary["heard_bps_worst"], summary["airtime_share_worst"]) == (0, pytest.approx(3 * 420e-6))


def test_rates_are_over_a_users_own_time_on_the_air(tmp_path):
    groups = [{"rule": "exponential", "count": 2}, {"rule": "exponential", "count": 1, "join": 40}]
    users = bandshare.run(row_of_three(groups=groups), on="memory", out=tmp_path / "run").signalling
    assert users["heard_bps"].tolist() == pytest.approx([420, 420 * 1.2, 420])


def test_a_silent_rule_has_none_and_a_round_without_a_length_has_no_figure(tmp_path):
    silent = row_of_three(groups=[{"rule": "lastra", "count": 3}])
    assert bandshare.run(silent, on="memory", out=tmp_path / "silent").summary["airtime_share_worst"] == 0
    del silent["round_ms"]
    run = bandshare.run(silent, on="memory", out=tmp_path / "untimed")
    assert run.summary["sent_bps"] is None
    with pytest.raises(bandshare.InputError, match="needs round_ms"):
        _ = run.signalling


def test_distance_loses_an_announcement(tmp_path):
    # Wi-Fi detects nothing under −82 dBm, which is at 58 m. The noise allows 117 m.
    found = [[hears(links(tmp_path, [0, far], model))[0] for far in (57, 60, 115, 119)] for model in ("wifi", "sinr")]
    assert found == [[[1], [], [], []], [[1], [1], [1], []]]


def test_interference_loses_an_announcement_unless_its_source_waits(tmp_path):
    assert hears(links(tmp_path, [0, 10, 20], "sinr")) == [[1], [], [1]]
    assert hears(links(tmp_path, [0, 10, 20], "wifi")) == [[1, 2], [0, 2], [0, 1]]
    assert hears(links(tmp_path, [0, 30, 60], "wifi")) == [[1], [], [1]]  # the ends are hidden from each other


@pytest.mark.parametrize(("model", "feedback"), [("wifi", "expected"), ("sinr", "measured")])
def test_airtime_is_taken_from_the_data_of_those_in_range(tmp_path, model, feedback):
    scenario, settings = links(tmp_path, [0, 10, 400], model), {"spectrum.feedback": feedback}
    shared = whole_run(experiment_of(scenario, settings)).throughput
    free = whole_run(experiment_of(scenario, settings | {"peer_links.physical": False})).throughput
    assert shared == pytest.approx(free * (1 - np.array([2, 2, 1]) * 76e-6 / 10e-3))


def test_a_link_with_time_to_spare_still_gets_its_demand(tmp_path):
    scenario = links(tmp_path, [0, 10], "wifi", groups=[{"rule": "exponential", "demand_mbps": 5}])
    assert whole_run(experiment_of(scenario)).throughput == pytest.approx(np.full((4, 2), 5))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"peer_links.physical": True}, 'needs payoff.model = "sinr" or "wifi"'),
        ({"peer_links.frame": "802.11", "peer_links.rate_mbps": 7}, "not sent at 7 Mbit/s"),
    ],
)
def test_what_cannot_be_heeded_is_refused(tmp_path, settings, message):
    with pytest.raises(bandshare.InputError, match=message):
        bandshare.run(row_of_three(), settings=settings, on="memory", out=tmp_path / "run")


@needs_mosquitto
def test_processes_lose_the_same_announcements_as_memory(tmp_path):
    settings = {"rounds": 30, "groups.0.rule": "anneal", "round_ms": 20, "propagation.fading": "rayleigh"}
    settings |= {"peer_links.physical": True, "peer_links.delay": 1}
    run = bandshare.run("office", settings=settings, out=tmp_path / "run")
    assert run.summary["digest"] == digest_of(experiment_of("office", settings))
    peer = run.summary["messages"]["peer"]
    assert 0 < peer["heard"] < peer["deliveries"]
    assert run.rounds["sent_bits"].sum() == peer["air_bits"]
