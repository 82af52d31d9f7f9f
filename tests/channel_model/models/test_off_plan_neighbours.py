"""Neighbours on channels that the users cannot choose."""

import numpy as np
import pytest

import bandshare
from bandshare_channel.actions import Actions
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of

NEAR = "name,x,y,rx_x,rx_y,channel\nours,0,0,4,0,\nshop,25,0,25,6,4\nflat,0,30,5,30,9\nalso ours,40,9,44,9,\n"
FAR = "hotel,5,5,6,6,44\n"


def street(folder, table=NEAR + FAR, model="sinr", bands="wifi-2.4-1-6-11", **propagation):
    (folder / "street.csv").write_text(table)
    return {
        "rounds": 6,
        "spectrum": {"bands": bands},
        "payoff": {"model": model},
        "propagation": {"reference_db": 46.68, "noise_dbm": -93.97, **propagation},
        "topology": {"kind": "file", "path": str(folder / "street.csv")},
        "groups": [{"rule": "random"}, {"rule": "fixed"}],
    }


@pytest.mark.parametrize("fading", ["none", "rayleigh"])
@pytest.mark.parametrize("model", ["sinr", "wifi"])
def test_everyone_gets_what_a_plan_with_all_channels_gives(tmp_path, model, fading):
    few = experiment_of(street(tmp_path, model=model, fading=fading))
    every = experiment_of(street(tmp_path, NEAR, model, "wifi-2.4", fading=fading))
    assert few.world.bands == 3
    for one, other in np.ndindex(3, 3):
        found = []
        for experiment, step in ((few, 1), (every, 5)):
            band = experiment.fixed["band"].copy()
            band[[0, 3]] = one * step, other * step
            actions = Actions(band, None, experiment.network.usual_controls())
            free, game = np.ones(experiment.world.bands), experiment.network.game
            figures = [
                game.expected(free, actions),
                game.model.sinr_db(free, actions),
                game.model.collided(free, actions),
            ]
            for by_band in (game.model.alternatives, game.model.load, game.model.interference_dbm):
                figures.append(by_band(free, actions)[[0, 3], ::step].ravel())
            found.append(np.concatenate(figures))
        assert found[0] == pytest.approx(found[1], rel=1e-5)


def test_a_neighbour_disturbs_each_band_by_its_overlap(tmp_path):
    experiment = experiment_of(street(tmp_path, "x,y,rx_x,rx_y,channel\n0,0,10,0,\n20,0,25,0,3\n"))
    actions = Actions(np.array([2, 0]), None, experiment.network.usual_controls())
    received = 10 ** ((20 - 46.68 - 35) / 10)  # both are 10 m from the receiver
    right = 20 * np.log2(1 + received / (10**-9.397 + received * np.array([0.5, 0.25, 0])))
    assert experiment.network.game.model.alternatives(np.ones(3), actions)[0] == pytest.approx(right, rel=1e-5)


@pytest.mark.parametrize("model", ["sinr", "wifi"])
def test_a_neighbour_keeps_quiet_for_the_primary_of_its_nearest_band(tmp_path, model):
    def on_channel_1(availability):
        scenario = street(tmp_path, "x,y,rx_x,rx_y,channel\n0,0,10,0,\n12,0,15,0,4\n", model)
        network = experiment_of(scenario, {"spectrum.availability": availability}).network
        actions = Actions(np.array([0, 1]), None, network.usual_controls())
        return network.game.expected(np.array(availability), actions)[0]

    disturbed, clear = on_channel_1([1.0, 1.0, 1.0]), on_channel_1([1.0, 0.0, 1.0])
    assert disturbed < 0.8 * clear
    assert on_channel_1([0.5, 0.25, 1.0]) == pytest.approx(0.5 * (0.25 * disturbed + 0.75 * clear), rel=1e-5)


def test_the_run_says_what_it_left_out_and_its_plan_keeps_the_channels(tmp_path):
    run = bandshare.run(street(tmp_path, model="wifi"), on="processes", out=tmp_path / "a", progress=False)
    opened = bandshare.load(tmp_path / "a")
    assert "since their channels (44) overlap no band: 1." in repr(opened)
    assert bandshare.run(run.folder, on="memory", out=tmp_path / "b").summary["digest"] == run.summary["digest"]
    users = bandshare.inspect(run.folder, progress=False)[1].summary["users"]
    assert [user["fixed_on"] for user in users] == [None, "Channel 4", "Channel 9", None]
    plan = opened.plan("best")
    assert plan.name.tolist() == ["ours", "shop", "flat", "also ours"] and plan.channel[[1, 2]].tolist() == [4, 9]
    again = street(tmp_path, model="wifi") | {
        "groups": [{"rule": "fixed", "at": ["ours", "also ours"]}, {"rule": "fixed"}]
    }
    opened.save_plan(tmp_path / "street.csv", "best")
    welfare = bandshare.run(again, on="memory", out=tmp_path / "c").summary["welfare"]
    assert welfare == pytest.approx(run.summary["optimum"])


def test_a_frequency_tells_a_6_ghz_channel_from_its_namesake(tmp_path):
    table = "name,x,y,channel,frequency\nours,0,0,,\nold,9,0,1,2412\nnew,5,5,1,5955\nhigh,7,7,233,7115\n"
    assert experiment_of(street(tmp_path, table)).graph.names == ["ours", "old"]


def test_a_wide_neighbour_is_refused_unless_it_is_out_of_reach(tmp_path):
    table = "x,y,channel,width\n0,0,,\n9,0,36,20\n5,5,{},160\n"
    assert experiment_of(street(tmp_path, table.format(100), bands="wifi-5-unii-1")).users == 2
    with pytest.raises(InputError, match="line 4: 160 MHz is not the width"):
        experiment_of(street(tmp_path, table.format(60), bands="wifi-5-unii-1"))


def test_a_row_for_each_band_stands_for_a_wide_neighbour(tmp_path):
    rows = "x,y,rx_x,rx_y,channel,share\n0,0,10,0,,\n20,0,25,0,36,50\n20,0,25,0,40,50\n"
    network = experiment_of(street(tmp_path, rows, bands="wifi-5-unii-1"), {"topology.power_mw": "share"}).network
    actions = Actions(np.array([3, 0, 1]), None, network.usual_controls())
    received = 10 ** ((20 - 46.68 - 35) / 10)  # of 100 mW, half of which falls into each of its two bands
    right = 20 * np.log2(1 + received / (10**-9.397 + received * np.array([0.5, 0.5, 0, 0])))
    assert network.game.model.alternatives(np.ones(4), actions)[0] == pytest.approx(right, rel=1e-5)


def test_a_graph_game_leaves_out_far_channels_and_refuses_overlap(tmp_path):
    def graph_game(table):
        scenario = street(tmp_path, table, "congestion")
        del scenario["propagation"]
        return experiment_of(scenario, {"topology.radius": 10})

    graph = graph_game("name,x,y,channel\nfar,1,0,149\nours,0,0,\nshop,5,0,6\n").graph
    assert graph.names == ["ours", "shop"] and graph.edges.tolist() == [[0, 1]]
    with pytest.raises(InputError, match="line 3: channel 2 is not of the plan"):
        graph_game("x,y,channel\n0,0,\n5,0,2\n")


def test_a_measured_user_off_the_plan_is_refused_and_both_cures_work(tmp_path):
    scenario = street(tmp_path, "name,x,y,channel\nhome,0,0,11\nshop,25,0,8\n") | {"groups": [{"rule": "fixed"}]}
    with pytest.raises(InputError, match=r"not of the plan: 8\. To measure them"):
        experiment_of(scenario)
    assert experiment_of(scenario, {"spectrum.bands": "wifi-2.4"}).network.counted.tolist() == [True, True]
    groups = [{"rule": "fixed", "at": ["home"]}, {"rule": "fixed"}]
    assert experiment_of(scenario, {"groups": groups}).network.counted.tolist() == [True, False]


@pytest.mark.parametrize(
    ("heading", "narrow", "wide"),
    [
        ("width", "HT20", "HT40+"),
        ("width", "he20", "VHT40"),
        ("bandwidth", "20MHz", "40 MHz"),
        ("width (kHz)", "20000", "40000"),
        ("width [GHz]", "0.02", "40 mhz"),
    ],
)
def test_widths_are_read_as_people_write_them(tmp_path, heading, narrow, wide):
    table = f"x,y,channel,frequency (GHz),{heading}\n0,0,,,\n9,0,6,2.437,"
    assert experiment_of(street(tmp_path, table + narrow)).fixed["band"][1] == 1
    with pytest.raises(InputError, match="line 3: 40 MHz is not the width of its band"):
        experiment_of(street(tmp_path, table + wide))


@pytest.mark.parametrize(
    ("heading", "cell", "message"),
    [
        ("width", "wide", "like 40, 40 MHz or HT40.* plays every user as wide as its band"),
        ("width (ft)", "20", r"is in feet. Put a unit such as \(MHz\)"),
        ("width (max)", "20", r"no known unit. Put the unit there, such as \(MHz\)"),
    ],
)
def test_the_advice_on_a_width_is_about_widths(tmp_path, heading, cell, message):
    with pytest.raises(InputError, match=message):
        experiment_of(street(tmp_path, f"x,y,channel,{heading}\n0,0,,\n9,0,6,{cell}\n"))
