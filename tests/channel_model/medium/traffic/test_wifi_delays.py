"""Delays under `wifi`, against ns-3's and against the timing of a lone packet."""

import pytest

import bandshare
from bandshare import InputError
from benchmarks.wifi_delays import cases, delay_in_ns3, delay_under_wifi
from tests.playing import experiment_of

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
    group = {"rule": "random", "count": 1, "traffic": {"every_ms": 20} | traffic}
    return {"rounds": 10, "round_ms": 20, "groups": [group]} | settings


@pytest.mark.parametrize("scene", ["one", "two", "five", "row"])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_802_11a_is_within_30_percent_of_ns3(scene, share):
    links = cases()["802.11a", scene, share]
    assert delay_under_wifi("802.11a", links, seconds=1) == pytest.approx(delay_in_ns3(links), rel=0.3)


@pytest.mark.parametrize(
    ("standard", "packet_bytes", "microseconds"),
    [("802.11a", 1500, 34 + 248), ("802.11a", 100, 54 + 15), ("802.11ax", 1500, 87 + 86)],
)
def test_a_lone_packet_takes_the_gap_the_preamble_and_its_bits(standard, packet_bytes, microseconds):
    world = {"payoff.standard": standard, "spectrum.bands": "wifi-5", "topology.link_distance": 2}
    run = bandshare.run("office", settings=lone_link(world, packet_bytes=packet_bytes), on="memory", out="run")
    assert 1000 * run.summary["delay_ms"] == pytest.approx(microseconds, abs=2)
    assert ("far too short" in (run.folder / "report.html").read_text()) == (standard == "802.11ax")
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
