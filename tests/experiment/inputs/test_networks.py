"""Rows with the same network are the stations of one access point, and a row may give a fixed user's width."""

from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare import InputError
from bandshare_channel.actions import Actions
from tests.playing import experiment_of

ROWS = "network,station,x,y,rx_x,rx_y\nhall,a,0,0,4,3\nlab,a,30,5,33,1\nhall,b,0,0,-9,12\n"
NEIGHBOURS = "network,x,y,rx_x,rx_y,channel,width\nmine,0,0,4,3,,\n"
AX = {"payoff.standard": "802.11ax"}
WITH_FIXED = {"groups": [{"rule": "random"}, {"rule": "fixed"}]}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scenario_of(rows):
    Path("floor.csv").write_text(rows)
    return {
        "rounds": 3,
        "spectrum": {"bands": "wifi-5-unii-1"},
        "payoff": {"model": "wifi"},
        "topology": {"kind": "file", "path": "floor.csv"},
        "groups": [{"rule": "random"}],
    }


def read(rows, settings=None):
    return experiment_of(scenario_of(rows), settings)


def stations_of(graph):
    names = [(graph.name(user), graph.station_name(at)) for at, user in enumerate(graph.station_owners)]
    return list(zip(names, graph.station_places.tolist(), strict=True))


def test_the_rows_of_a_network_need_not_be_adjacent():
    graph = read(ROWS).graph
    assert stations_of(graph) == [(("hall", "a"), [4, 3]), (("hall", "b"), [-9, 12]), (("lab", "a"), [33, 1])]
    assert graph.positions.tolist() == [[0, 0], [30, 5]]
    assert graph.receivers.tolist() == [[-9, 12], [33, 1]]


@pytest.mark.parametrize(
    ("heading", "cells", "names"),
    [
        ("ap", ["x", "x", "y"], [("x", "0"), ("x", "1"), ("y", "0")]),
        ("id", ["p", "q", "r"], [("7", "p"), ("7", "q"), ("8", "r")]),
        ("client", ["p", "", "r"], [("7", "p"), ("7", "1"), ("8", "r")]),
    ],
)
def test_a_column_of_names_is_about_the_users_only_if_their_rows_agree(heading, cells, names):
    rows = "network,{},x,y,rx_x,rx_y\n7,{},0,0,1,1\n7,{},0,0,2,2\n8,{},9,9,3,3\n".format(heading, *cells)
    assert [name for name, _ in stations_of(read(rows).graph)] == names


def test_later_rows_may_leave_the_access_point_out_and_units_hold_for_stations():
    graph = read("Network,x (ft),y (ft),rx_x,rx_y\na,10,0,10,10\na,,,20,0\nA,10.0,0,0,0\n").graph
    assert graph.names == ["a"]
    assert np.allclose(graph.station_places, np.multiply([[10, 10], [20, 0], [0, 0]], 0.3048))


def test_stations_in_degrees_are_on_their_access_points_map():
    graph = read("network,lat,lon,rx_lat,rx_lon\na,47,8,47.0001,8\na,47,8,46.9998,8\nb,47.001,8,47.001,8\n").graph
    assert np.hypot(*graph.station_offsets.T) == pytest.approx([11.1, 22.2, 0], abs=0.1)


def test_users_who_are_left_out_take_their_stations_along():
    rows = "network,x,y,rx_x,rx_y,channel\nlost,,,1,1,\nfar,5,5,6,6,149\nfar,5,5,7,7,\nlost,,,2,2,\n"
    rows += "mine,0,0,3,3,\nnear,9,0,9,1,36\nmine,0,0,4,4,\n"
    graph = read(rows, WITH_FIXED | {"topology.skip_missing": True}).graph
    assert stations_of(graph) == [(("mine", "0"), [3, 3]), (("mine", "1"), [4, 4]), (("near", "0"), [9, 1])]


def test_stations_are_drawn_only_for_users_who_have_none():
    graph = read(ROWS + "guest,,50,50,,\n,,70,70,,\n", {"topology.stations": 3}).graph
    assert np.diff(graph.first_stations).tolist() == [2, 1, 3, 3]
    assert np.hypot(*graph.station_offsets[3:].T) == pytest.approx(5)
    with pytest.raises(InputError, match=r"topology\.stations: floor\.csv gives every user's stations"):
        read(ROWS, {"topology.stations": 3})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,q,0,1,2,2,36,20,20", r"has '1' under 'y' here, and '0' on line 2\..*topology\.network = \"\""),
        ("a,q,0,0,2,2,40,20,20", "has '40' under 'channel' here, and '36' on line 2"),
        ("a,q,0,0,2,2,36,17,20", "has '17' under 'power_dbm'"),
        ("a,q,0,0,2,2,36,20,40", "has '40' under 'width'"),
        ("a,q,0,0,,,36,20,20", "this one places no station. Give its rx_x and rx_y"),
        ("a,q,0,0,2,,36,20,20", "rx_y is missing"),
        ("a,p,0,0,2,2,36,20,20", "has the station 'p' here and on line 2"),
    ],
)
def test_rows_that_contradict_each_other_are_refused(row, message):
    rows = f"network,station,x,y,rx_x,rx_y,channel,power_dbm,width\na,p,0,0,1,1,36,20,20\n{row}\n"
    with pytest.raises(InputError, match=rf"floor\.csv, line 3: .*{message}"):
        read(rows, AX | {"groups.0.rule": "fixed"})


def test_an_access_point_has_a_limit_of_stations():
    with pytest.raises(InputError, match=r"line 102: the network 'a' has 101 rows.* at most 100"):
        read("network,x,y,rx_x,rx_y\n" + "a,0,0,1,1\n" * 101)


def test_a_model_with_one_receiver_refuses_the_rows_unless_they_are_kept_apart():
    with pytest.raises(InputError, match=r'floor\.csv, line 4: .* sinr plays one receiver.*topology\.network = ""'):
        read(ROWS, {"payoff.model": "sinr"})
    assert read(ROWS, {"payoff.model": "sinr", "topology.network": ""}).users == 3


def test_a_network_is_not_read_in_a_table_without_receivers():
    rows = "network,x,y\nguest,0,0\nguest,9,0\n"
    assert read(rows, {"payoff.model": "congestion", "topology.radius": 10}).users == 2


def test_a_scenario_that_an_earlier_release_saved_keeps_a_user_for_each_row():
    assert read(ROWS, {"rule_defaults": 1}).users == 3


@pytest.mark.parametrize("width", ["80", "80 MHz", "VHT80", "HE80"])
def test_a_row_gives_a_fixed_user_its_width(width):
    experiment = read(f"{NEIGHBOURS}wide,9,0,9,4,40,{width}\nplain,0,9,4,9,44,\n", AX | WITH_FIXED)
    assert experiment.network.usual_controls()["width_mhz"].tolist() == [20, 80, 20]
    assert experiment.place(1).controls["width_mhz"] == (80,)


def test_a_wide_neighbour_is_left_out_if_its_bonded_channel_is_far_from_the_plan():
    assert read(f"{NEIGHBOURS}far,9,0,9,4,100,80\nin,0,9,4,9,44,40\n", AX | WITH_FIXED).users == 2


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        ("36,40", {}, 'not the width of its band.*payoff.standard = "802.11ax"'),
        ("52,160", AX, "no channel of 160 MHz"),
        ("165,40", AX | {"spectrum.bands": "wifi-5"}, "not part of one of 40 MHz"),
        ("3,40", AX | {"spectrum.bands": "wifi-2.4-1-6-11"}, "not part of one of 40 MHz"),
        ("36,40", AX | {"spectrum.false_alarm": 0.1}, "no sensing errors"),
        ("36,40", AX | {"groups.1.width_mhz": 80}, "which no row would use"),
        (",40", AX | {"groups": [{"rule": "random"}]}, "40 MHz counts only for a fixed user"),
    ],
)
def test_a_width_that_would_not_be_played_is_refused(cells, settings, message):
    with pytest.raises(InputError, match=rf"floor\.csv, line 3: .*{message}"):
        read(f"{NEIGHBOURS}wide,9,0,9,4,{cells}\n", WITH_FIXED | settings)


def test_a_saved_plan_is_played_again_with_its_stations_widths_and_thresholds(play):
    group = {"rule": "random", "width_mhz": 40, "carrier_sense_dbm": -70}
    run = play(scenario_of(ROWS.replace("hall", "=hall").replace(",b,", ",@b,")), AX | {"groups": [group]})
    saved = run.save_plan("plan.csv").read_text()
    assert '''"'=hall","'@b"''' in saved
    settings = AX | {"groups": [{"rule": "fixed"}], "topology.path": "plan.csv"}
    again = bandshare.load(play(scenario_of(""), settings).folder)
    assert again.plan().drop(columns="fixed", errors="ignore").equals(run.plan())
    assert again.stations.drop(columns="throughput").equals(run.stations.drop(columns="throughput"))


def test_stations_without_a_column_of_networks_are_asked_about():
    rows = "ap,station,x,y,rx_x,rx_y\na,one,0,0,4,3\na,two,0.0,0,-4,3\n"
    with pytest.raises(InputError, match=r'line 3: .*on line 2.*topology.network = "ap".*topology.network = ""'):
        read(rows)
    assert read(rows, {"topology.network": "ap"}).graph.size == 1
    assert read(rows, {"topology.network": ""}).graph.size == 2
    assert read("ap,x,y,rx_x,rx_y\na,0,0,4,3\na,0,0,-4,3\n").graph.size == 2


def test_a_merged_cell_of_networks_is_refused():
    with pytest.raises(InputError, match=r"line 3: this row has no network.*repeat the network's name"):
        read("network,x,y,rx_x,rx_y\nhall,0,0,4,3\n,0,0,-4,3\n")
    assert read("network,x,y,rx_x,rx_y\nhall,0,0,4,3\n,0,9,-4,3\n").graph.size == 2


@pytest.mark.parametrize(("channel", "width"), [(52, 20), (52, 80), (64, 80)])
def test_a_neighbour_that_only_leaks_in_costs_what_it_does_in_a_wider_plan(channel, width):
    rows = f"name,x,y,rx_x,rx_y,channel,width\nme,0,0,0,3,48,20\nnext,1,0,1,3,{channel},{width}\nfar,9,0,9,3,149,20\n"
    settings = AX | {"groups": [{"rule": "fixed", "at": ["me"], "counted": True}, {"rule": "fixed"}]}
    few = read(rows, settings)
    assert few.graph.size == 2
    assert few.network.tuning.nearest_band[-1] == 3
    rates = []
    for experiment in (few, read(rows, settings | {"spectrum.bands": "wifi-5"})):
        actions = Actions(experiment.fixed["band"], None, experiment.network.usual_controls())
        rates.append(experiment.network.game.expected(np.ones(experiment.world.bands), actions)[0])
    assert rates[0] == pytest.approx(rates[1], rel=1e-3)


@pytest.mark.parametrize(
    ("cells", "message"),
    [("42,80", "primary channel, which is one of 36, 40, 44, 48"), ("40,HT40+", "with the one below. Write -")],
)
def test_a_wide_channel_must_be_the_standards(cells, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read(f"{NEIGHBOURS}next,9,0,9,3,{cells}\n", AX | WITH_FIXED)
    assert read(f"{NEIGHBOURS}next,9,0,9,3,40,HT40-\n", AX | WITH_FIXED).graph.size == 2


def test_an_unread_column_is_explained_for_a_table_of_stations():
    with pytest.raises(InputError, match=r"Each row is one station.*carrier_sense_dbm"):
        read("network,x,y,rx_x,rx_y,cca\nhall,0,0,4,3,-70\nlab,9,0,9,3,-80\n")
