"""A cap on the SINR, the 802.15.4 radio, and how busy a radio finds each band."""

import numpy as np
import pytest

import bandshare
from bandshare_channel.actions import Actions
from tests.playing import experiment_of, whole_run

PAIR = {
    "rounds": 1,
    "spectrum": {"bands": [[2404e6, 2406e6]]},
    "payoff": {"model": "sinr"},
    "propagation": {"exponent": 3, "reference_db": 40, "noise_dbm": -100},
    "topology": {"kind": "lattice", "spacing": 18, "link_distance": 10},
    "groups": [{"rule": "random", "count": 2, "power_dbm": -20}],
}


@pytest.mark.parametrize(("snr_db", "bit_errors"), [(20, 0), (0, 1.615e-4), (-1, 1.149e-3), (-6, 0.5)])
def test_an_802_15_4_link_gets_250_kbit_s_less_its_lost_frames(snr_db, bit_errors):
    lone = {"payoff.rate": "802.15.4", "groups.0.count": 1, "groups.0.power_dbm": snr_db - 30}
    wanted = 0.25 * (1 - bit_errors) ** (8 * 127)
    assert whole_run(experiment_of(PAIR, lone)).throughput[0, 0] == pytest.approx(wanted, abs=3e-4)


@pytest.mark.parametrize("curve", [{"payoff.rate": "802.15.4"}, {"payoff.max_sinr_db": 4, "payoff.gap_db": 2}])
@pytest.mark.parametrize(
    "further", [{}, {"spectrum.false_alarm": 0.3, "spectrum.slots": 4}, {"groups.0.demand_mbps": 0.2}]
)
def test_welfare_is_the_mean_of_what_fading_links_get(curve, further):
    experiment = experiment_of(PAIR, {"rounds": 1500, "propagation.fading": "rayleigh"} | curve | further)
    block = whole_run(experiment)
    expected = experiment.network.game.expected(np.ones(1), block.actions(experiment.network.controls)[0])
    errors = block.throughput.std(axis=0) / 1500**0.5
    assert (np.abs(block.throughput.mean(axis=0) - expected) < 4 * errors + 0.005 * expected).all()
    assert (block.throughput.max(axis=0) <= np.add(experiment.max_throughputs, 1e-6)).all()


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"payoff.max_sinr_db": 9}, "has one rate"), ({"spectrum.bands": "wifi-5"}, "needs bands of 2 MHz")],
)
def test_what_an_802_15_4_radio_would_ignore_is_refused(settings, words, play):
    with pytest.raises(bandshare.InputError, match=words):
        play(PAIR, {"payoff.rate": "802.15.4"} | settings)


@pytest.mark.parametrize(("model", "demand", "held"), [("sinr", 99, 1), ("wifi", 99, 0.828), ("wifi", 6, 0.163)])
def test_a_band_is_busy_while_a_primary_or_another_link_holds_it(model, demand, held):
    """A lone Wi-Fi link holds the air for 326 µs of every 393.5, or for 500 frames a second at 6 Mbit/s."""
    settings = {"spectrum.bands": "wifi-2.4-1-6-11", "payoff.model": model, "groups.0.power_dbm": 20}
    network = experiment_of(PAIR, settings | {"groups.0.demand_mbps": demand}).network
    actions = Actions(np.array([0, 1]), None, network.usual_controls())
    busy = network.game.outcome("busy", np.array([1, 1, 0.25]), actions)
    assert busy == pytest.approx(np.array([[0, held, 0.75], [held, 0, 0.75]]), abs=0.002)
