"""What cannot be played is refused before the run. None of these needs ns-3."""

from pathlib import Path

import pytest

import bandshare
from bandshare.launch.containers.image import check_fits_containers
from bandshare_channel.models.ns3 import Ns3, limits
from tests.channel_model.models.ns3.worlds import SMALL
from tests.playing import experiment_of

BUSY = [0.5] * 11


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"spectrum.availability": BUSY}, "spectrum.availability: ns-3 plays no primaries"),
        ({"changes": [{"round": 2, "availability": BUSY}]}, "changes: ns-3 plays no primaries"),
        ({"spectrum.by_user": [BUSY, [1] * 11, BUSY]}, "spectrum.by_user: ns-3 plays no primaries"),
        ({"spectrum.false_alarm": 0.1}, "spectrum.false_alarm: ns-3 senses"),
        ({"propagation.fading": "rayleigh"}, "propagation.fading: ns-3 is given"),
        ({"mobility": {"model": "walk", "speed": 1}}, "mobility: nobody moves"),
        ({"groups.0.traffic": {"mbps": 2}}, "traffic: .* only demand_mbps"),
        ({"peer_links.physical": True}, "peer_links.physical: announcements"),
        ({"pacing.round_ms": 10}, "pacing: ns-3 cannot keep up"),
        ({"stop": {}}, "stop: ns3 keeps state"),
        ({"round_ms": 1}, "round_ms: .* at least 10"),
        ({"spectrum.bands": [[2402e6, 2422e6], [5170e6, 5190e6]]}, "2.4 GHz or 5 GHz"),
        ({"spectrum.bands": [[2402e6, 2412e6]]}, "band 0, 2402 to 2412 MHz, is not a Wi-Fi channel"),
        ({"groups.0.count": 101}, "202 access points and stations"),
        ({"groups.0.rule": "cheater"}, "groups.0.rule: cheater sends on two bands"),
        ({"groups.0.rule": "central"}, "which ns-3 cannot say"),
    ],
)
def test_what_ns3_cannot_honour_is_refused(settings, words):
    with pytest.raises(bandshare.InputError, match=f"^office: .*{words}"):
        experiment_of("office", SMALL | settings)


def test_a_parameter_of_wifi_that_ns3_is_not_given_is_refused():
    class Later(Ns3.Parameters):
        further: int = 0

    network = experiment_of("office", SMALL).network
    assert not list(limits.refusals(network, Later()))
    assert [key for key, _ in limits.refusals(network, Later(further=1))] == ["payoff.further"]


def test_a_sweep_is_refused_although_another_of_its_models_would_heed_the_key(tmp_path):
    settings = {"rounds": 2, "propagation.fading": "rayleigh"}
    with pytest.raises(bandshare.InputError, match="do not fade"):
        bandshare.sweep("office", 1, vary={"payoff.model": ["wifi", "ns3"]}, settings=settings, out=tmp_path / "out")


def test_a_rule_is_checked_under_wifi_instead():
    with pytest.raises(bandshare.InputError, match="--model wifi"):
        bandshare.check_rule("lastra", model="ns3")


def test_containers_are_refused():
    with pytest.raises(bandshare.InputError, match=r"image has no ns-3\. Use .*--on processes"):
        check_fits_containers(experiment_of("office", SMALL))


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_without_a_compiler_nothing_starts_and_the_message_says_what_to_install(on, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tmp_path / "no-compiler"))
    with pytest.raises(bandshare.InputError, match=r"no-compiler cannot be run.*apt install libns3-dev g\+\+"):
        bandshare.run("office", settings=SMALL, on=on, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_scenario_is_inspected_without_ns3(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tmp_path / "no-compiler"))
    scenario = tmp_path / "floor.toml"
    office = Path(bandshare.__file__).parent / "scenarios" / "office.toml"
    scenario.write_text(office.read_text().replace('model = "wifi"', 'model = "ns3"'))
    assert bandshare.inspect(scenario)[0].summary["format"] == "links under ns3"
