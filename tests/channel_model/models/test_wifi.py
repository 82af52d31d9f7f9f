"""The model `wifi` against ns-3's results, and on small cases whose outcome follows from the standard."""

import numpy as np
import pytest

from bandshare_channel.actions import Actions
from bandshare_channel.planning.local_search import Judge, LocalSearch
from bandshare_channel.planning.objectives import SUM
from bandshare_channel.planning.optimum import optimum_of
from bandshare_channel.planning.search import moves_of
from bandshare_protocol.world.bands import WIFI_CHANNELS
from bandshare_protocol.world.masks import leak
from benchmarks.wifi_accuracy import errors_of, family, separate_bands
from tests.channel_model.models.links import AS_IN_NS3, links_at, on, payoffs
from tests.playing import experiment_of

FREE = np.ones(4)


def networks(places, stations=None, standard="802.11ax", widths=(20, 40, 80), **parameters):
    """On channels 36 to 48. `stations` has a list of places for each, and by default each has one 5 m away."""
    payoff = {"model": "wifi", "standard": standard, **parameters}
    network = links_at(places, payoff=payoff, bands="wifi-5-unii-1", **AS_IN_NS3)
    if standard == "802.11ax":
        network.controls["width_mhz"] = np.tile(np.array(widths, float), (len(places), 1))
    network.controls["carrier_sense_dbm"] = np.tile([-82.0, -62], (len(places), 1))
    if stations is None:
        return network
    owners = np.repeat(np.arange(len(places)), [len(each) for each in stations])
    graph = network.graph.with_stations(owners, np.concatenate(stations).astype(float))
    return type(network)(network.world, graph, controls=network.controls)


def each(*values):
    return np.array(values, float)


@pytest.mark.parametrize(("name", "total", "network"), [("floors24", 0.03, 0.06), ("bonding", 0.08, 0.09)])
def test_floors_are_close_to_ns3(name, total, network):
    errors = errors_of(family(name))
    assert errors.median_total < total and errors.mean_network < network and errors.same_order > 0.9


@pytest.mark.parametrize("name", ["crowd, 802.11a", "crowd, 802.11ax", "spacing, 802.11a", "spacing, 802.11ax"])
def test_every_crowd_and_spacing_is_close_to_ns3(name):
    assert errors_of(family(name)).worst_total < (0.05 if name.startswith("crowd") else 0.1)


def test_lone_links_and_separate_bands_are_close_to_ns3():
    assert errors_of(family("lone")).mean_network < 0.005
    errors = errors_of(separate_bands(12))
    assert errors.median_total < 0.013 and errors.mean_network * 30.5 < 1.35


def test_the_masks_leak_as_those_of_ns3():
    shares = [leak(WIFI_CHANNELS[1], WIFI_CHANNELS[channel], "802.11a") for channel in range(1, 9)]
    assert 10 * np.log10(shares) == pytest.approx([0, -1.1, -3.0, -6.7, -24.9, -29.6, -35.1, -42.1], abs=0.1)
    assert 10 * np.log10(leak(WIFI_CHANNELS[36], WIFI_CHANNELS[40], "802.11ax")) == pytest.approx(-24.5, abs=0.05)
    assert leak(WIFI_CHANNELS[36], WIFI_CHANNELS[44], "802.11ax") == 0


def test_links_take_turns():
    assert payoffs(links_at([[0, 0]], **AS_IN_NS3)) == pytest.approx([30.5], abs=0.05)
    assert payoffs(links_at([[0, 0]], [[0, 39]], **AS_IN_NS3)) == [0]  # −82.4 dBm
    assert payoffs(links_at([[0, 0]] * 2)) == pytest.approx([15.5] * 2, abs=0.3)
    assert payoffs(links_at([[0, 0], [30, 0], [60, 0]], **AS_IN_NS3)) == pytest.approx([27.6, 4.1, 27.6], abs=2)


@pytest.mark.parametrize(("standard", "lone"), [("802.11a", 30.5), ("802.11ax", 135)])
def test_a_link_leaves_the_air_that_it_does_not_need(standard, lone):
    network = links_at([[0, 0]] * 2, payoff={"model": "wifi", "standard": standard}, demand=[lone / 8, np.inf])
    light, heavy = payoffs(network) / lone
    assert light == pytest.approx(1 / 8) and 0.8 < heavy < 0.92


def test_close_links_on_adjacent_channels_defer_unless_that_takes_the_standards_level():
    totals = [
        payoffs(networks([[0, 0], [3, 0]], standard="802.11a", **keys), [0, 1]).sum()
        for keys in ({}, {"other_channel_dbm": -62})
    ]
    assert totals == pytest.approx([35.3, 61], abs=0.7)
    on_one_channel = networks([[0, 0], [30, 0]], standard="802.11a", other_channel_dbm=-62)
    assert payoffs(on_one_channel).sum() < 37


def test_a_network_sends_on_the_widest_part_that_is_free():
    network = networks([[0, 0], [15, 0]], [[[0, 2]], [[15, 2]]])
    wide_beside = [payoffs(network, [0, band], width_mhz=each(80, 20))[0] for band in (1, 2, 3)]
    assert wide_beside == pytest.approx([135, 260, 260], rel=0.06)
    assert payoffs(network, [0, 0], width_mhz=each(80, 80)) == pytest.approx([260, 260], rel=0.1)


def test_a_channel_that_the_standard_does_not_bond_stays_narrow():
    network = links_at([[0, 0]], [[0, 2]], {"model": "wifi", "standard": "802.11ax"}, "wifi-5-no-dfs")
    network.controls["width_mhz"] = np.array([[80.0]])
    assert [payoffs(network, band)[0] for band in (7, 8)] == pytest.approx([505, 135], rel=0.01)  # 161 and 165


def test_a_higher_threshold_wins_airtime_from_one_who_still_defers():
    network = networks([[0, 0], [30, 0]], [[[0, 1]], [[30, 1]]])
    polite, one_sided, bold = (
        payoffs(network, carrier_sense_dbm=each(*dbm)) for dbm in ((-82, -82), (-62, -82), (-62, -62))
    )
    assert polite == pytest.approx([72, 72], abs=3) and bold == pytest.approx([133, 133], abs=2)
    assert one_sided[0] == pytest.approx(133, abs=2) and 50 < one_sided[1] < 100
    told = network.game.outcome("collided", FREE, on(network, carrier_sense_dbm=each(-62, -82)))
    assert told.tolist() == [False, True]


@pytest.mark.parametrize(("station", "in_ns3"), [([30, 3], [18, 31]), ([25, 3], [25, 5])])
def test_a_loud_link_that_does_not_hear_a_quiet_one_loses_if_its_station_does(station, in_ns3):
    network = networks([[0, 0], [30, 0]], [[[0, 3]], [station]], standard="802.11a")
    assert payoffs(network, power_dbm=each(15, 20)) == pytest.approx(in_ns3, abs=3.5)


def test_a_station_ignores_frames_under_its_networks_threshold():
    network = networks([[0, 0], [20, 0]], [[[0, 5]], [[20, 5]]], standard="802.11a")
    assert payoffs(network, carrier_sense_dbm=each(-82, -62)) == pytest.approx([18, 31], abs=1.5)  # from ns-3


def test_a_slow_station_holds_the_others_back_and_one_out_of_reach_does_not():
    def shares_and_total(*metres):
        network = networks([[0, 0]], [[[0, each] for each in metres]])
        return network.game.model.station_shares(FREE, on(network)).tolist(), payoffs(network)[0]

    shares, total = shares_and_total(2, 25)
    assert shares == pytest.approx([0.5, 0.5], abs=1e-3) and total == pytest.approx(2 / (1 / 135 + 1 / 64.5), rel=0.01)
    assert shares_and_total(2, 60) == ([1, 0], pytest.approx(135, abs=0.2))


def test_a_hidden_link_is_felt_at_any_station():
    near, far = ([[[0, 3], [x, 0]], [[45, 3]]] for x in (20, -20))
    hit, spared = (networks([[0, 0], [45, 0]], stations) for stations in (near, far))
    assert payoffs(hit)[0] < 0.5 * payoffs(spared)[0]
    assert hit.game.outcome("collided", FREE, on(hit))[0]


def test_outcomes_count_every_band_that_a_wide_network_covers():
    network = networks([[0, 0], [10, 0]])
    actions = on(network, [0, 3], width_mhz=each(20, 40))
    told = {name: network.game.outcome(name, FREE, actions) for name in ("interference_dbm", "load", "busy", "sinr_db")}
    level = 20 - 46.68 - 35 * np.log10(np.hypot(10, 5))
    assert told["interference_dbm"][0, 2:] == pytest.approx([level - 3] * 2, abs=0.1)
    assert told["load"][0].tolist() == [0, 0, 1, 1] and (told["busy"][0] > 0.9).tolist() == [False, False, True, True]
    assert told["sinr_db"][1] == pytest.approx(20 - 46.68 - 35 * np.log10(5) + 93.97 - 3.01, abs=0.01)


@pytest.mark.parametrize(("side", "common"), [(25, 20), (900, 80)])
def test_the_optimum_widens_channels_where_there_is_room(side, common):
    table = {
        "spectrum": {"bands": "wifi-5-unii-1"},
        "payoff": {"model": "wifi", "standard": "802.11ax"},
        "topology": {"kind": "random", "side": side, "link_distance": [2, 6]},
        "groups": [{"count": 8, "rule": "random", "width_mhz": [20, 40, 80], "silent": False}],
    }
    everyone = np.ones(8, bool)
    best = optimum_of(experiment_of(table).network, FREE, everyone, 0.3)
    for width in (20, 40, 80):
        network = experiment_of(table, {"groups.0.width_mhz": width}).network
        assert best.welfare >= 0.98 * optimum_of(network, FREE, everyone, 0.3).welfare
    assert np.median(best.controls["width_mhz"]) >= common


def test_no_local_search_beats_the_optimum_where_neighbours_must_change_together():
    rng = np.random.RandomState(6)
    places = rng.uniform(0, 40, (4, 2))
    counts = rng.randint(1, 4, 4)
    offsets = np.exp(1j * rng.uniform(0, 6.3, counts.sum())) * rng.uniform(2, 12, counts.sum())
    stations = places.repeat(counts, axis=0) + np.column_stack((offsets.real, offsets.imag))
    network = networks(places, np.split(stations, counts.cumsum()[:-1]))
    everyone = np.ones(4, bool)
    best = optimum_of(network, FREE, everyone)
    judge = Judge(lambda plans: network.game.expected_in_rounds(np.ones((len(plans.band), 4)), plans), SUM, everyone)
    search = LocalSearch(judge, {user: moves_of(network.game, user) for user in range(4)})
    further = search.best(Actions(best.bands, None, best.controls), range(4))
    assert network.game.expected(FREE, further).sum() <= 1.01 * best.welfare
