"""Delays under `wifi`, against ns-3's and against the timing of a lone packet."""

from pathlib import Path

import pytest

import bandshare
from bandshare import InputError
from benchmarks.wifi_delays import cases, delay_in_ns3, delay_under_wifi, mixed_cases
from tests.playing import assert_same_rounds, experiment_of, interrupted, plainly_played, whole_run

OWN_MODEL = """
from bandshare import Model

class Far(Model):
    def expected(self, availability, actions):
        return availability[actions.band]

    @classmethod
    def extra_delay_ms(cls, parameters, packet_bits):
        return {}
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lone_link(settings, **traffic):
    group = {"rule": "random", "count": 1, "traffic": {"every_ms": 100} | traffic}
    return {"rounds": 10, "round_ms": 20, "groups": [group]} | settings


def beside_a_saturated_link(**traffic):
    """User 0 hops among four channels. The links are too far apart to hear each other on adjacent ones."""
    Path("links.csv").write_text("name,x,y,rx_x,rx_y\na,0,0,0,2\nb,20,0,20,2\n")
    hopping = {"rule": "random", "count": 1, "traffic": {"every_ms": 2, "packet_bytes": 1500} | traffic}
    return {
        "rounds": 30,
        "round_ms": 20,
        "seed": 1,
        "spectrum": {"bands": "wifi-5-unii-1"},
        "payoff": {"model": "wifi", "standard": "802.11ax"},
        "topology": {"kind": "file", "path": "links.csv"},
        "groups": [hopping, {"rule": "fixed", "channel": 36, "count": 1}],
    }


@pytest.mark.parametrize("scene", ["one", "two", "five", "row"])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_802_11a_is_within_30_percent_of_ns3(scene, share):
    links = cases()["802.11a", scene, share]
    assert delay_under_wifi("802.11a", links, seconds=1) == pytest.approx(delay_in_ns3(links), rel=0.3)


@pytest.mark.parametrize("scene", ["one", "two", "five", "row"])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_802_11ax_is_within_a_factor_of_1_5_of_ns3(scene, share):
    links = cases()["802.11ax", scene, share]
    assert 1 / 1.5 < delay_under_wifi("802.11ax", links, seconds=0.4) / delay_in_ns3(links) < 1.5


@pytest.mark.parametrize(
    "scene", ["light_beside_saturated", "light_beside_three_saturated", "unequal_rates", "two_on_80", "four_stations"]
)
def test_so_are_unequal_links_wide_channels_and_several_stations(scene):
    links = mixed_cases()[scene]
    assert 1 / 1.5 < delay_under_wifi("802.11ax", links, seconds=0.4) / delay_in_ns3(links) < 1.5


def test_the_wait_for_aggregates_does_not_depend_on_the_length_of_a_round():
    links = cases()["802.11ax", "two", 0.6]
    short, long = (delay_under_wifi("802.11ax", links, round_ms, seconds=0.1) for round_ms in (1, 50))
    assert short == pytest.approx(long, rel=0.1)


def test_a_packet_waits_for_aggregates_only_in_the_rounds_in_which_it_shares_their_channel():
    block = whole_run(experiment_of(beside_a_saturated_link()))
    shares = block.band[:, 0] == block.band[:, 1]
    assert 3 < shares.sum() < 15
    assert block.access_delay_ms[shares, 0].min() > 5.484
    assert block.access_delay_ms[~shares, 0].max() < 0.05


def test_that_wait_counts_against_a_deadline():
    run = bandshare.run(beside_a_saturated_link(deadline_ms=5), on="memory", out="run")
    bands = run.rounds["band"].to_numpy().reshape(-1, 2)
    assert run.summary["delivered_share"] == pytest.approx((bands[:, 0] != bands[:, 1]).mean(), abs=0.01)
    assert run.summary["delivered_delay_ms"] < 0.3
    sent = run.rounds.query("user == 0")["throughput"].mean()
    assert sent == pytest.approx(run.summary["delivered_share"] * 6, rel=0.01)


def test_it_is_the_same_without_caches_after_a_resume_as_processes_and_in_sweeps():
    world = beside_a_saturated_link(deadline_ms=9)
    assert_same_rounds(whole_run(experiment_of(world)), plainly_played(experiment_of(world)))
    first = bandshare.run(world, on="memory", out="first").summary
    resumed = bandshare.resume(interrupted(experiment_of(world), rounds=17), on="processes").summary
    sweeps = [bandshare.sweep(world, 2, workers=1, compiled=compiled) for compiled in (False, True)]
    assert sweeps[1].summary["played"][0]["compiled"] == 2
    names = ("digest", "delay_ms", "delivered_share")
    for other in (resumed, *(sweep.runs.iloc[0] for sweep in sweeps)):
        assert [other[name] for name in names] == [first[name] for name in names]


@pytest.mark.parametrize(
    ("standard", "packet_bytes", "microseconds"),
    [("802.11a", 1500, 34 + 248), ("802.11a", 100, 54 + 15), ("802.11ax", 1500, 87 + 86)],
)
def test_a_lone_packet_takes_the_gap_the_preamble_and_its_bits(standard, packet_bytes, microseconds):
    world = {"payoff.standard": standard, "spectrum.bands": "wifi-5", "topology.link_distance": 2}
    run = bandshare.run("office", settings=lone_link(world, packet_bytes=packet_bytes), on="memory", out="run")
    assert 1000 * run.summary["delay_ms"] == pytest.approx(microseconds, abs=2)
    assert ("access_delay_ms" in run.rounds) == (standard == "802.11ax")
    assert bandshare.load("run").network.traffic["extra_ms"] == run.network.traffic["extra_ms"]


def test_a_users_own_model_may_add_a_delay(tmp_path):
    (tmp_path / "far.py").write_text(OWN_MODEL.format("7"))
    world = {"payoff.model": "far.py:Far", "spectrum.availability": [1], "topology.kind": "complete"}
    run = bandshare.run("network2", settings=lone_link(world, packet_bytes=125), on="memory", out="run")
    assert run.summary["delivered_delay_ms"] == pytest.approx(1 + 7)


@pytest.mark.parametrize("returned", ["float('nan')", "[1, 2]", "1 / 0"])
def test_a_delay_that_is_no_number_is_refused(tmp_path, returned):
    (tmp_path / "far.py").write_text(OWN_MODEL.format(returned))
    with pytest.raises(InputError, match=r"payoff\.model: extra_delay_ms.* finite number"):
        experiment_of("network2", lone_link({"payoff.model": "far.py:Far"}, packet_bytes=125)).network  # noqa: B018
