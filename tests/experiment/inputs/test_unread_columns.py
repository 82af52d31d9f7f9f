"""What may bear on the result is read in its right unit or asked about, and the answer leads to the right result."""

import io
import json
import re
import tomllib

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import bandshare
from bandshare import InputError
from tests.experiment.inputs.samples import graph_of, named_edges, names_of, primaries_of
from tests.playing import experiment_of


def radio(folder, rule="fixed", **keys):
    for key in keys.keys() & {"path", "gains", "losses"}:
        (folder / f"{key}.csv").write_text(keys[key])
        keys[key] = str(folder / f"{key}.csv")
    world = {"spectrum": {"bands": "wifi-2.4-1-6-11"}, "payoff": {"model": "sinr"}}
    return experiment_of(world | {"topology": {"kind": "file", **keys}, "groups": [{"rule": rule}]})


def advice(key, read, *arguments, **keys):
    """The first line for this key that the refusal gives, as a user would paste it."""
    with pytest.raises(InputError) as refusal:
        read(*arguments, **keys)
    return tomllib.loads(re.search(rf'{key} = (\[.*\]|"[^"]*"|-?\w+)', str(refusal.value))[0])


@pytest.mark.parametrize(
    ("heading", "cell", "key", "dbm"),
    [
        ("TX power [mW]", "50", "power_mw", 16.9897),
        ("power_mw", "1", "power_mw", 0),
        ("txPowerMw", "100", "power_mw", 20),
        ("ERP (W)", "0.2", "power_w", 23.0103),
        ("eirp_dbm", "11", "power_dbm", 11),
    ],
)
def test_a_power_is_read_in_the_unit_that_the_advice_names(tmp_path, heading, cell, key, dbm):
    table = f"x,y,channel,{heading}\n0,0,1,{cell}\n40,0,6,\n"
    experiment = radio(tmp_path, path=table, **advice(key, radio, tmp_path, path=table))
    assert experiment.network.controls["power_dbm"][:, 0] == pytest.approx([dbm, 20])


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("tx_power", (9, 9)),
        ("Leistung", (9, 12)),
        ("antenna gain (dBi)", (6, 6)),
        ("height", (12, 12)),
        ("z", (0, 30)),
        ("Floor name", ("Ground", "Roof")),
        ("role", ("AP", "client")),
        ("ht_mode", ("HT40", "HT40")),
        ("client_x", (3, 44)),
        ("azimuth", (0, 120)),
        ("", (1, 2)),
    ],
)
def test_any_other_column_is_asked_about_until_it_is_ignored(tmp_path, heading, cells):
    table = f"x,y,{heading},channel\n0,0,{cells[0]},1\n40,0,{cells[1]},6\n"
    line = advice("ignore", radio, tmp_path, path=table)
    assert line == {"ignore": [heading or "3"]}
    assert radio(tmp_path, path=table, **line).graph.positions.tolist() == [[0, 0], [40, 0]]


def test_labels_empty_columns_and_one_floor_need_no_answer(tmp_path):
    table = ",SSID,x,y,Street address,MAC,floor,width (MHz),spare,channel,Remarks\n"
    table += "0,a,0,0,1 Elm,02:01,2,20,,1,old\n1,b,9,0,3 Elm,02:02,2.0,20,n/a,6,\n"
    assert radio(tmp_path, path=table).users == 2


def test_receivers_under_other_headings_and_rows_of_stations_can_be_named(tmp_path):
    table = "role,x,y,x_rx,y_rx,channel\nAP,0,0,3,4,1\nSTA,3,4,,,1\nap,50,0,50,12,6\n"
    with pytest.raises(InputError, match=r"'role' \('AP', 'STA'\), 'x_rx'.* rx_x and rx_y.* only = "):
        radio(tmp_path, path=table)
    graph = radio(tmp_path, path=table, rx_x="x_rx", rx_y="y_rx", only={"role": "AP"}).graph
    assert graph.receivers.tolist() == [[3, 4], [50, 12]]


def test_floors_can_be_given_by_a_table_of_losses(tmp_path):
    table = "name,x,y,floor,channel\np,0,0,1,1\nq,0,0,4,1\n"
    with pytest.raises(InputError, match=r"for several floors, give a table as topology\.losses"):
        radio(tmp_path, path=table)
    assert radio(tmp_path, path=table, losses="55,99\n99,56\n").graph.gains_db.tolist() == [[-55, -99], [-99, -56]]


def test_the_attributes_of_edges_are_asked_about_too(tmp_path):
    nodes = "node [ id 0 x 0 y 0 ] node [ id 1 x 30 y 0 ]"
    text = f"graph [ {nodes} edge [ source 0 target 1 loss 70 graphics [ width 2 ] ] ]"
    assert advice("ignore", radio, tmp_path, "random", path=text) == {"ignore": ["loss"]}


def test_the_attributes_of_features_are_asked_about_too(tmp_path):
    def feature(east, up):
        geometry = {"type": "Point", "coordinates": [east, 47, up]}
        return {"type": "Feature", "geometry": geometry, "properties": {"channel": 1, "watts": 2}}

    text = json.dumps({"type": "FeatureCollection", "features": [feature(8, 2), feature(8.001, 40)]})
    assert advice("ignore", radio, tmp_path, path=text) == {"ignore": ["watts", "z"]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"path": "x,y,channel,P (mW)\n0,0,1,5\n", "power_dbm": "P (mW)"}, 'is in milliwatts.* power_mw = "P'),
        ({"path": "x,y,channel,P (dBW)\n0,0,1,5\n", "power_dbm": "P (dBW)"}, "Write the powers in dBm"),
        ({"path": "x,y,channel,P\n0,0,1,0\n", "power_mw": "P"}, "line 2: power_mw '0' is not a number from"),
        ({"path": "x (px),y (px),channel\n0,0,1\n90,0,6\n"}, r"'x \(px\)' hold no known unit"),
        ({"path": "x,y,channel,bandwidth\n0,0,1,20\n9,0,6,40\n"}, "line 3: 40 MHz is not the width"),
        ({"path": "x,y,Channel width\n0,0,80\n", "rule": "random"}, "line 2: 80 MHz is not the width"),
        ({"path": "x,y,silent\n0,0,0\n9,0,1\n", "rule": "random"}, "line 3: silence counts only for a fixed"),
        ({"path": "x,y,channel,frequency\n0,0,1,2437\n"}, "line 2: its channel is not centred at 2437 MHz"),
        ({"path": "x,y,channel,kind\n0,0,1,a\n", "only": {"kind": "b"}}, "leaves no row"),
        ({"path": "x,y,channel\n0,0,1\n", "only": {"kind": "b"}}, "topology.only: there is no column 'kind'"),
    ],
)
def test_a_value_in_other_terms_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        radio(tmp_path, **keys)


def test_a_graph_game_asks_only_about_heights(tmp_path):
    table = "x,y,storey,kind,price\n0,0,1,cafe,3\n0,0,8,bar,4\n1,0,1,bar,4\n"
    assert advice("ignore", graph_of, tmp_path, table, radius=2) == {"ignore": ["storey"]}
    assert graph_of(tmp_path, table, radius=2, only={"storey": 1}).positions.tolist() == [[0, 0], [1, 0]]


def test_a_row_with_no_fix_has_no_position(tmp_path):
    table = "name,lat,lon\na,48.1,11.5\nlost,0.0,0.0\nb,48.1001,11.5\n"
    line = advice("skip_missing", graph_of, tmp_path, table, radius=50)
    assert names_of(graph_of(tmp_path, table, radius=50, **line)) == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "keys", "only"),
    [
        ("link 4 5\nlink 5 6\npower 4 17\n", {"source": 2, "target": 3}, {"1": "link"}),
        ("record,from,to\nlink,4,5\nlink,5,6\npower,4,17\n", {}, {"record": "link"}),
    ],
)
def test_rows_of_another_kind_do_not_become_users(tmp_path, table, keys, only):
    with pytest.raises(InputError, match=r"'link', 'power'.* only = "):
        graph_of(tmp_path, table, **keys)
    assert named_edges(graph_of(tmp_path, table, only=only, **keys)) == {"4-5": 1, "5-6": 1}


NONE = -np.inf
BOTH_WAYS = [[-55, -80], [-80, -65]]


@pytest.mark.parametrize(
    ("keys", "message", "answer", "gains"),
    [
        ({"gains": "RSS,p,q\np,-40,-65\nq,-65,-50\n"}, "sent_dbm", {"sent_dbm": 15}, BOTH_WAYS),
        ({"gains": "Levels in dBm\n-40,-65\n-65,-50\n"}, "line 1: .*sent_dbm", {"sent_dbm": 15}, BOTH_WAYS),
        ({"gains": "tx,rx,gain (dBm)\np,p,-40\n"}, "sent_dbm", {"sent_dbm": 15}, [[-55]]),
        ({"gains": "Pegel,p\np,-55\n"}, r'ignore = \["Pegel"\]', {"ignore": ["Pegel"]}, [[-55]]),
        ({"losses": "55,0\n80,65\n", "rows": "receivers"}, "no_path = 0", {"no_path": 0}, [[-55, NONE], [-80, -65]]),
        ({"losses": "55,-1\n-1,65\n"}, "no_path = -1", {"no_path": -1}, [[-55, NONE], [NONE, -65]]),
        ({"losses": ",p,q\np,55,\nq,80,65\n"}, "mutual = true", {"mutual": True}, BOTH_WAYS),
        ({"losses": "rx,p,q\np,55,\nq,80,65\n"}, "or false", {"mutual": False}, [[-55, NONE], [-80, -65]]),
        (
            {"losses": "tx,rx,loss\np,p,50\nq,q,51\nr,r,52\np,q,70\nq,r,71\n"},
            "mutual = true",
            {"mutual": True},
            [[-50, -70, NONE], [-70, -51, -71], [NONE, -71, -52]],
        ),
        (
            {"losses": "tx,rx,loss\np,p,50\nq,q,51\nr,r,52\np,q,70\nq,p,72\nr,q,95\n"},
            "'q' and 'r' have a value in one direction only",
            {"mutual": True},
            [[-50, -72, NONE], [-70, -51, -95], [NONE, -95, -52]],
        ),
        ({"losses": "tx,rx,loss\np,p,55\nq,q,65\np,q,80\n"}, "a survey", {"mutual": False}, [[-55, NONE], [-80, -65]]),
        (
            {"losses": "tx in columns,p,q\np,55,70\nq,80,65\n"},
            "topology.rows",
            {"rows": "receivers"},
            [[-55, -70], [-80, -65]],
        ),
        (
            {"gains": "from,to,ch,avg RSSI\np,p,1,-50\np,p,6,-58\n", "sent_dbm": 5},
            "'ch' is never 11.*only = ",
            {"only": {"ch": 6}},
            [[-63]],
        ),
    ],
)
def test_a_doubtful_table_of_gains_is_right_once_it_is_explained(tmp_path, keys, message, answer, gains):
    with pytest.raises(InputError, match=message):
        radio(tmp_path, "random", **keys)
    assert radio(tmp_path, "random", **keys, **answer).graph.gains_db.tolist() == gains


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"losses": "2e5,3e8\n3e8,2e5\n"}, "plain ratios"),
        ({"losses": "0,10,20\n10,55,80\n20,80,65\n"}, "empty the corner"),
        ({"losses": "Distances\n5,80\n80,5\n"}, "does not stand for dB"),
        ({"losses": "tx,rx,loss (linear)\np,p,90\n"}, "no column plainly holds the losses"),
        ({"losses": "Gain (dB),p\np,55\n"}, "topology.gains"),
        ({"gains": "tx,rx,gain_db\np,p,-55\n", "sent_dbm": 10}, "Remove topology.sent_dbm"),
        ({"gains": "src,dst,rssi\nn1,n2,-55\nn2,n1,-56\n", "sent_dbm": 0}, "Pair the nodes into links"),
        ({"gains": "src,dst,ch,rssi\nn1,n2,1,-55\nn1,n2,6,-56\n", "sent_dbm": 0}, "between nodes, .* pairs = "),
    ],
)
def test_a_table_that_holds_no_gains_between_links_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        radio(tmp_path, "random", **keys)


@pytest.mark.parametrize(
    "start",
    ["Survey (feet)\nx,y\n", "# unit = km\nx,y\n", "x,y\n# ft,ft\n", "# units: cubits\nx,y\n", "In yards\nx_m,y_m\n"],
)
def test_a_title_that_may_give_positions_another_unit_is_asked_about(tmp_path, start):
    table = start + "0,0\n100,0\n"
    line = advice("ignore", radio, tmp_path, "random", path=table)
    assert radio(tmp_path, "random", path=table, **line).graph.positions[1, 0] == 100
    assert graph_of(tmp_path, table, radius=100).edge_count == 1


@pytest.mark.parametrize(
    ("start", "metres"),
    [("Survey (feet)\nx (ft),y (ft)\n", 30.48), ("# units: meters\nx,y\n", 100), ("Hall 2 at 20 dBm\nx,y\n", 100)],
)
def test_a_title_that_agrees_with_the_headings_needs_no_answer(tmp_path, start, metres):
    assert radio(tmp_path, "random", path=start + "0,0\n100,0\n").graph.positions[1, 0] == pytest.approx(metres)


def shares(folder, text, **keys):
    (folder / "shares.csv").write_text(text + "0.25,0.5\n1,0.1\n")
    spectrum = {"by_user": str(folder / "shares.csv"), **keys}
    return {"rounds": 2, "spectrum": spectrum, "groups": [{"rule": "random", "count": 2}]}


@pytest.mark.parametrize(
    "above",
    ["Airtime used\nch1,ch6\n", "# duty cycles\n", "CU 1,CU 6\n", "belegt 1,belegt 2\n", "not free 1,!free 6\n"],
)
def test_shares_that_may_be_of_busy_time_are_asked_about(tmp_path, above):
    with pytest.raises(InputError, match=r'line 1: .* by_user_shares = "busy"'):
        experiment_of(shares(tmp_path, above))
    experiment = experiment_of(shares(tmp_path, above, by_user_shares="busy"))
    assert experiment.by_user.among(experiment.graph).tolist() == [[0.75, 0.5], [0, 0.9]]


def test_headings_that_say_free_settle_it_under_any_title(tmp_path):
    assert experiment_of(shares(tmp_path, "Survey of the lab\nfree 1,free 6\n")).by_user.common == [1, 0.5]
    with pytest.raises(InputError, match="contradict"):
        experiment_of(shares(tmp_path, "free 1,free 6\n", by_user_shares="busy"))


def test_a_folder_whose_shares_were_never_explained_opens_and_is_not_played_again(tmp_path):
    scenario = shares(tmp_path, "load 1,load 6\n", by_user_shares="free")
    run = bandshare.run(scenario, on="memory", out=tmp_path / "a", progress=False)
    saved = run.folder / "scenario.toml"
    saved.write_text(saved.read_text().replace('by_user_shares = "free"', ""))
    assert bandshare.load(run.folder).metrics.equals(run.metrics)
    with pytest.raises(InputError, match="leaves open"):
        bandshare.run(run.folder, on="memory", out=tmp_path / "b")


def test_a_folder_is_not_played_again_with_fewer_users(tmp_path):
    (tmp_path / "log.csv").write_text("lat,lon\n48,11\n48.0001,11\n7,7\n")
    topology = {"kind": "file", "path": str(tmp_path / "log.csv"), "radius": 50, "skip_missing": True}
    scenario = {"rounds": 2, "spectrum": {"availability": [1, 1]}, "topology": topology, "groups": [{"rule": "random"}]}
    folder = bandshare.run(scenario, on="memory", out=tmp_path / "a", progress=False).folder
    (folder / "inputs/log.csv").write_text("lat,lon\n48,11\n48.0001,11\n0,0\n")
    with pytest.raises(InputError, match=r"played with 3 users, and .* now gives 2"):
        bandshare.run(folder, on="memory", out=tmp_path / "b")


def test_a_folder_is_not_played_again_with_other_positions(tmp_path):
    (tmp_path / "map.csv").write_text("x,y\n0,0\n30,0\n")
    settings = {"topology": {"kind": "file", "path": str(tmp_path / "map.csv")}, "groups": [{"rule": "random"}]}
    folder = bandshare.run("office", settings=settings, rounds=2, on="memory", out=tmp_path / "a").folder
    (folder / "inputs/map.csv").write_text("x (ft),y (ft)\n0,0\n30,0\n")
    with pytest.raises(InputError, match="played with other positions"):
        bandshare.run(folder, on="memory", out=tmp_path / "b")


@pytest.mark.parametrize(
    "headings",
    [
        "time,868 MHz,869 MHz,870 MHz,871 MHz",
        "Log\nUnix time,868e6,869e6,870e6,871e6",
        "timestamp,0868.0,0869.0,0870.0,0871.0",
    ],
)
def test_levels_may_have_a_row_for_each_scan(tmp_path, headings):
    rows = "\n1714989600,-95,-96,-50,-51\n1714989610,-95,-95.5,-96,\n1714989620,-40,-96,-96,-95\n"
    primaries = primaries_of(tmp_path, headings + rows, bands=2)
    assert primaries.free.tolist() == [[True, False], [True, True], [False, True]]
    assert primaries.edges == [[867.5e6, 869.5e6], [869.5e6, 871.5e6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,36,40\n10:00,-95,-50\n", "line 1: the headings are not plainly frequencies"),
        ("time,868,869,note\n10:00,-95,-50,rain\nPeak,-90,-50,\n", "line 3: 'Peak' is not a sweep"),
    ],
)
def test_channel_numbers_and_summaries_are_not_taken_for_frequencies_and_scans(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        primaries_of(tmp_path, text, bands=2)


def test_a_span_above_a_column_of_frequencies_is_not_taken_for_headings(tmp_path):
    text = "Span,100000000,101000000\n100000000,-90,-90\n101000000,-50,-90\n"
    assert primaries_of(tmp_path, text, bands=2).free.tolist() == [[True, False], [True, True]]


def test_matrix_market_may_have_plus_signs_and_unsigned_integers(tmp_path):
    signed = "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 +1.0\n3 2 +2.5e+0\n"
    assert named_edges(graph_of(tmp_path, signed)) == {"1-2": 1, "2-3": 2.5}
    scipy.io.mmwrite(file := io.BytesIO(), scipy.sparse.coo_array(np.array([[0, 3], [3, 0]], np.uint32)))
    assert b"unsigned-integer" in file.getvalue()
    assert named_edges(graph_of(tmp_path, file.getvalue())) == {"1-2": 3}


def test_gml_positions_may_be_in_graphics(tmp_path):
    node = 'node [ id {0} {2} graphics [ x {1} y -4.0 w 30.0 fill "#ccc" ] LabelGraphics [ text "n" ] ]'
    drawn = f"graph [ {node.format(0, 1.5, '')} {node.format(1, 20, '')} ]"
    assert radio(tmp_path, "random", path=drawn).graph.positions.tolist() == [[1.5, -4], [20, -4]]
    placed = f"graph [ {node.format(0, 1.5, 'x 7 y 8')} ]"
    assert graph_of(tmp_path, placed, radius=1).positions.tolist() == [[7, 8]]
