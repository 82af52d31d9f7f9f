"""A scenario on real radios: its defaults, and the keys that it cannot have."""

import pytest

from bandshare import InputError
from bandshare_experiment.store.saved_scenario import save_scenario
from tests.playing import experiment_of

OFFICE = {
    "spectrum": {"bands": "wifi-5"},
    "pacing": {"round_ms": 1000, "free_running": True},
    "radio": {"max_mbps": 100},
    "groups": [{"count": 2, "rule": "least-congested"}, {"count": 1, "rule": "proportional-imitation"}],
}


def test_the_bands_give_the_frequencies_and_a_saved_scenario_reads_the_same(tmp_path):
    keys = {"radio.radar_channels": [52], "radio.addresses": {"2": "x"}, "groups.1.announce": "change"}
    keys |= {"radio.switch_interval": 0, "groups.0.power_dbm": 10, "groups.1.power_dbm": [5, 10]}
    experiment = experiment_of(OFFICE, keys)
    assert experiment.world.radio.frequencies[:2] == [5180e6, 5200e6]
    assert experiment.world.payoff.model == "real"
    assert experiment.place(2).announce.heartbeat == 10
    again = experiment_of(save_scenario(experiment, tmp_path))
    assert again.world == experiment.world
    assert [again.place(user) for user in range(3)] == [experiment.place(user) for user in range(3)]


def test_a_scenario_that_describes_a_game_is_still_judged_by_it():
    table = {"radio": {"frequencies": [9e8, 1e9]}, "groups": [{"count": 2, "rule": "lastra"}]}
    assert experiment_of(table).world.payoff.model == "real"
    assert experiment_of(table, {"spectrum.availability": [0.5, 1]}).world.payoff.model == "congestion"


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"payoff.model": "wifi"}, "pacing.free_running: the model wifi could not judge"),
        ({"payoff.model": "wifi", "pacing.free_running": False}, "radio.max_mbps: the model wifi could not judge"),
        ({"payoff.model": "real", "payoff.standard": "802.11ax"}, "payoff.standard: unknown key"),
        ({"radio.frequencies": [2412e6] * 25}, "radio.frequencies.0: it lies outside"),
        ({"radio.radar_channels": [5260]}, "5260 is not the channel number of one of the bands"),
        ({"radio.addresses": {"door": "x"}}, "there is no seat 'door'"),
        ({"groups.0.power_dbm": 10}, "groups.1.power_dbm: another group sets it"),
        ({"groups.0.rule": "interference-prices"}, "groups.0.power_dbm: interference-prices sets it"),
        ({"groups.0.rule": "aloha"}, "must be able to stay silent"),
        ({"groups.0.rule": "external"}, "a foreign agent plays in step"),
        ({"groups.1.join": 5}, "groups.1.join: the channel model would see to that"),
        ({"peer_links.loss": 0.1}, "peer_links.loss: the channel model would see to that"),
        ({"prices.switch": 1}, "prices: the channel model would see to that"),
        ({"propagation.exponent": 3}, "propagation: only an emulated model uses it"),
        ({"pacing.round_ms": 5}, "at least 10 ms"),
        ({"round_ms": 20}, "round_ms: in free running"),
    ],
)
def test_a_key_that_could_not_be_heeded_is_refused(keys, complaint):
    with pytest.raises(InputError, match=complaint):
        experiment_of(OFFICE, keys)


@pytest.mark.parametrize("keys", [{"payoff.model": "real"}, {"pacing": OFFICE["pacing"]}])
def test_what_needs_radios_is_refused_without_them(keys):
    with pytest.raises(InputError, match=r"Add \[radio\]"):
        experiment_of("network1", keys)
