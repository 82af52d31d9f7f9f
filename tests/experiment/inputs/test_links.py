import shutil

import numpy as np
import pytest

import bandshare
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of

GAINS = [[-60, -90], [-100, -70]]
SQUARE = "tx/rx,a,b\na,-60,-100\nb,-90,-70\n"


def settings_of(folder, **keys):
    for key in keys.keys() & {"path", "gains", "losses"}:
        (folder / f"{key}.csv").write_text(keys[key])
        keys[key] = str(folder / f"{key}.csv")
    return {"topology": {"kind": "file", **keys}, "groups": [{"rule": "random"}], "rounds": 5}


def graph_of(folder, **keys):
    return experiment_of("office", settings_of(folder, **keys)).graph


@pytest.mark.parametrize(
    ("table", "lengths", "apart"),
    [
        ("x,y,rx_x,rx_y\n0,0,3,4\n40,0,40,12\n9,9,,\n", [5, 12, 5], 40),
        ("x (km),y (km),rx_x,rx_y\n0,0,0.003,0.004\n0.04,0,0.04,0.012\n", [5, 12], 40),
        ("tx_lat,tx_lon,rx_lat,rx_lon\n60,10,60.0001,10\n60,10.001,60,10.0012\n60,10,,\n", [11.14, 11.16, 5], 55.8),
    ],
)
def test_links_are_in_metres(tmp_path, table, lengths, apart):
    graph = graph_of(tmp_path, path=table)
    assert np.hypot(*(graph.receivers - graph.positions).T) == pytest.approx(lengths, rel=0.003)
    assert np.hypot(*(graph.positions[1] - graph.positions[0])) == pytest.approx(apart, rel=0.003)


def test_a_row_that_is_left_out_takes_its_receiver_along(tmp_path):
    graph = graph_of(tmp_path, path="x,y,rx_x,rx_y\n,,7,7\n0,0,3,4\n", skip_missing=True)
    assert graph.receivers.tolist() == [[3, 4]]


@pytest.mark.parametrize(
    "keys",
    [
        {"gains": SQUARE},
        {"gains": "-60,-90\n-100,-70\n", "rows": "receivers"},
        {"losses": ",b,a\na,100,60\nb,70,90\n", "rows": "transmitters"},
        {"losses": "tx,rx,Path loss (dB)\na,a,60\na,b,100\nb,a,90\nb,b,70\n"},
        {"gains": "rx/tx,b,a\nb,-70,-100\na,-90,-60\n", "path": "name,x,y\na,0,0\nb,900,0\n"},
    ],
)
def test_every_form_of_a_table_gives_the_same_gains(tmp_path, keys):
    graph = graph_of(tmp_path, **keys)
    assert graph.gains_db.tolist() == GAINS and graph.edges.tolist() == [[0, 1]]


def test_a_folder_runs_again_without_the_table(tmp_path):
    (given := tmp_path / "given").mkdir()
    settings = settings_of(given, gains="tx,rx,gain\na,a,-60\nb,b,-70\nb,a,-90\n", mutual=False)
    settings |= {"payoff.model": "sinr", "spectrum.bands": [[2402e6, 2422e6]], "propagation": {"noise_dbm": -90}}
    run = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "a")
    shutil.rmtree(given)
    assert run.summary["welfare"] == pytest.approx(20 * np.log2(1 + 1e5 / 101) + 20 * np.log2(1 + 1e4))
    assert bandshare.load(tmp_path / "a").metrics.welfare.iloc[-1] == pytest.approx(run.summary["welfare"])
    assert bandshare.run(tmp_path / "a", on="processes", out=tmp_path / "b").summary["digest"] == run.summary["digest"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"path": "x,y\n8.541,47.376\n8.542,47.377\n"}, "look like degrees"),
        ({"path": "a,b\n8.541,47.376\n8.542,47.377\n", "x": "a", "y": "b"}, "If they are degrees"),
        ({"path": "x,y,rx_x,rx_y\n0,0,1,\n"}, "line 2: rx_y is missing. Give both"),
        ({"path": "x,y,rx_x\n0,0,1\n"}, "Add the column rx_y"),
        ({"path": "x,y,rx_lat,rx_lon\n0,0,1,1\n"}, "Give the receivers as rx_x and rx_y"),
        ({"path": "lat,lon,rx_lat,rx_lon\n47,8,8,47\n"}, "km away.* not swapped"),
        ({"path": "x,y\n" + "0,0\n" * 20_001}, "limit"),
        ({"gains": "60,90\n90,70\n"}, "line 1: .* topology.losses"),
        ({"losses": "tx,rx,gain\na,a,-60\n"}, "topology.gains"),
        ({"gains": "1e-6,1e-9\n1e-9,1e-7\n"}, "plain ratios"),
        ({"gains": "-60,-90,-80\n-90,-70,-80\n"}, "2 rows and 3 columns"),
        ({"gains": "-60,-90\n-100,-70\n"}, "topology.rows"),
        ({"gains": "0,-90\n-90,0\n"}, "diagonal"),
        ({"gains": "tx,rx,gain\na,b,-60\n"}, "its own receiver"),
        ({"gains": "tx,rx,gain\na,a,-60\na,a,-61\n"}, "another value"),
        ({"gains": SQUARE, "path": "x,y\n0,0\n9,9\n50,0\n"}, "it has 2 links, and .* has 3"),
        ({"gains": SQUARE, "path": "name,x,y\na,0,0\nc,9,9\n"}, "no link 'c'"),
        ({"gains": ",".join(["-60"] * 2500) + "\n"}, "over 2,000 links"),
    ],
)
def test_impossible_links_get_their_cause(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        graph_of(tmp_path, **keys)
