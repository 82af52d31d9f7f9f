"""Groups may give Wi-Fi links a width and a carrier-sense threshold, wherever the model can play them."""

from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare import InputError
from bandshare_protocol.world.bands import WIFI_CHANNELS
from bandshare_protocol.world.bonding import bonded
from tests.playing import experiment_of, whole_run

AX = {"payoff.standard": "802.11ax", "spectrum.bands": "wifi-5-unii-1"}
OWN_RULE = """
from bandshare import Rule

class Own(Rule):
    class Parameters(Rule.Parameters):
        width_mhz: float = 5
        carrier_sense_dbm: float = 5

    def choose(self, seen):
        return int(self.parameters.width_mhz + self.parameters.carrier_sense_dbm)
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def floor(*groups, **settings):
    return {"rounds": 4, "groups": [{"rule": "random", "count": 2} | group for group in groups]} | AX | settings


def edges_of(*channels):
    return [WIFI_CHANNELS[channel] for channel in channels]


@pytest.mark.parametrize(
    ("primary", "width", "first", "last"),
    [
        *[(40, 20, 40, 40), (40, 40, 36, 40), (44, 40, 44, 48), (44, 80, 36, 48), (64, 80, 52, 64)],
        *[(144, 80, 132, 144), (153, 40, 149, 153), (161, 80, 149, 161), (44, 79, 44, 48), (44, 160, 36, 48)],
        *[(165, 80, 165, 165), (6, 40, 6, 6), (38, 40, 38, 38)],
    ],
)
def test_channels_bond_in_the_standards_blocks(primary, width, first, last):
    assert bonded(WIFI_CHANNELS[primary], width) == [WIFI_CHANNELS[first][0], WIFI_CHANNELS[last][1]]


def test_a_run_in_which_no_group_names_them_has_no_such_columns():
    assert whole_run(experiment_of("office", floor({}))).columns.keys().isdisjoint({"width_mhz", "carrier_sense_dbm"})


def test_a_group_that_names_neither_has_20_mhz_and_the_models_threshold():
    chosen = {"width_mhz": [80, 20, 40], "carrier_sense_dbm": {"low": -82, "high": -62, "levels": 3}}
    settings = floor(chosen, {}) | {"payoff.carrier_sense_dbm": -75}
    experiment = experiment_of("office", settings)
    assert experiment.place(0).controls["width_mhz"] == (80, 20, 40)
    assert experiment.place(3).controls["width_mhz"] == (20,)
    assert experiment.place(3).controls["carrier_sense_dbm"] == (-75,)
    assert experiment.network.game.model.controls["carrier_sense_dbm"].default == -75
    bandshare.run("office", settings=settings, on="memory", out="run")
    for network in experiment.network, bandshare.load("run").network, experiment_of("run/scenario.toml").network:
        assert network.usual_controls()["carrier_sense_dbm"].tolist() == [-75] * 4
        assert network.usual_controls()["width_mhz"].tolist() == [20] * 4


@pytest.mark.parametrize(
    ("width", "settings", "words"),
    [
        (30, {}, "30 is not allowed. Give 20 or 40 or 80"),
        ({"low": 20, "high": 80}, {}, "it cannot be a range"),
        ([20, 40], {"payoff.standard": "802.11a"}, 'Set payoff.standard = "802.11ax"'),
        (40, {"spectrum.bands": "wifi-2.4"}, 'none of the bands .* Set spectrum.bands = "wifi-5"'),
        (40, {"spectrum.bands": [[5000e6, 5020e6], [5020e6, 5040e6]]}, "none of the bands"),
        (80, {"spectrum.bands": edges_of(36, 40)}, "band 0 would also send on 5210 to 5230 MHz"),
        (40, {"spectrum.availability": [1, 1, 1, 0.9]}, "spectrum.availability asks for them"),
        (40, {"changes": [{"round": 2, "availability": [1, 0, 1, 1]}]}, "changes]] asks"),
        (40, {"spectrum.by_user": [[1, 1, 1, 0.5]] * 2}, "spectrum.by_user asks"),
        (40, {"spectrum.chain": {"states": [[1, 1, 0, 1]], "transitions": [[1]]}}, "spectrum.chain asks"),
        (40, {"spectrum.false_alarm": 0.1}, "spectrum.false_alarm asks"),
    ],
)
def test_a_width_that_cannot_be_played_is_refused(width, settings, words):
    with pytest.raises(InputError, match=rf"office.*groups\.0\.width_mhz: .*{words}"):
        experiment_of("office", floor({"width_mhz": width}) | settings)


def test_a_fixed_user_may_spill_over_the_bands():
    settings = floor({"width_mhz": 40}, {"rule": "fixed", "width_mhz": 80}) | {"spectrum.bands": edges_of(36, 40)}
    assert experiment_of("office", settings).network.usual_controls()["width_mhz"].tolist() == [40, 40, 80, 80]


def test_802_11ax_needs_bands_of_20_mhz():
    with pytest.raises(InputError, match=r"payoff\.standard: .* band 0 is 40 MHz wide"):
        experiment_of("office", floor({}) | {"spectrum.bands": [[5170e6, 5210e6]]})


@pytest.mark.parametrize("key", [{"width_mhz": 40}, {"carrier_sense_dbm": -70}, {"controls": {"width_mhz": 40}}])
def test_under_another_model_the_error_names_wifi(key):
    settings = {"groups": [{"rule": "random", "count": 2} | key], "payoff.model": "sinr"}
    with pytest.raises(InputError, match=r'Set payoff\.model = "wifi"'):
        experiment_of("office", settings)


def test_a_rules_own_parameter_of_such_a_name_stays_the_rules():
    Path("own.py").write_text(OWN_RULE)
    group = {"rule": "own.py:Own", "count": 2, "width_mhz": 7, "carrier_sense_dbm": 1}
    played = whole_run(experiment_of("office", {"rounds": 3, "groups": [group]}))
    assert played.columns["band"][-1].tolist() == [8, 8]
    assert "width_mhz" not in played.columns


def test_a_threshold_of_the_model_that_no_group_has_is_refused():
    settings = floor({"carrier_sense_dbm": [-82, -62]}) | {"payoff.carrier_sense_dbm": -75}
    with pytest.raises(InputError, match=r"payoff\.carrier_sense_dbm: every group gives other thresholds"):
        bandshare.run("office", settings=settings, on="memory", out="run")


@pytest.mark.parametrize("width", [20, 40, 80])
def test_the_bound_on_a_lone_links_optimum_is_what_it_gets(width):
    experiment = experiment_of("office", floor({"count": 1, "width_mhz": width}))
    bound = experiment.network.game.model.alone(np.ones(4)).max()
    assert bound == pytest.approx(whole_run(experiment).throughput.max())


def test_a_fixed_group_cannot_be_wider_than_its_channel_allows():
    scenario = floor({}, {"rule": "fixed", "channel": 165, "width_mhz": 80})
    with pytest.raises(InputError, match=r"groups.1.width_mhz: the group's channel is not part of one of 80 MHz"):
        experiment_of("office", scenario | {"spectrum.bands": "wifi-5"})


def test_a_width_under_sinr_asks_for_wifi():
    with pytest.raises(InputError, match="width_mhz: this key needs the model wifi"):
        experiment_of("office", {"payoff.model": "sinr", "groups.0.width_mhz": 40})
