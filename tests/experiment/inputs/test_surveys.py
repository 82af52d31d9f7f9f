"""A survey between nodes gives the gains between links, by band and by time."""

import gzip

import numpy as np
import pytest

import bandshare
from bandshare import InputError
from tests.experiment.inputs.samples import K7, names_of, surveyed, write

NODES = "src,dst,rssi\n1,2,-60\n3,4,-65\n1,4,-80\n"


def entries(experiment, at_transmitter=False):
    """For each user, other and band, the times and the gains."""
    found = {}
    for seconds, user, other, band, end, gain in zip(*vars(experiment.graph.measurements).values(), strict=True):
        if end == at_transmitter and (user != other or not end):
            found.setdefault((user, other, band), []).append((seconds, gain))
    return found


@pytest.mark.parametrize(
    ("content", "file"),
    [(gzip.compress(K7.encode(), mtime=0), "hall.k7.gz"), ("\n".join(K7.splitlines()[-2:1:-1]), "")],
    ids=["k7", "plain and backwards"],
)
def test_each_band_has_its_gains_from_their_times_on(tmp_path, content, file):
    if not file:
        content = "Timestamp,TX,RX,Ch,RSSI (dBm),PDR,tx_count\n" + content
    experiment = surveyed(tmp_path, content, file or "hall.csv")
    assert names_of(experiment.graph) == ["1-2", "3-4"]
    assert entries(experiment) == {
        (0, 0, 0): [(0, -60), (120, -50)],
        (0, 0, 1): [(0, -70)],
        (1, 1, 0): [(0, -65)],
        (1, 1, 1): [(0, -65)],
        (1, 0, 0): [(0, -80), (120, -np.inf)],
    }
    assert entries(experiment, at_transmitter=True) == {(1, 0, 0): [(0, -85)]}
    means = np.array([[(1e-6 + 1e-5) / 4 + 1e-7 / 2, 0], [1e-8 / 4, 10**-6.5]])
    assert 10 ** (experiment.graph.gains_db / 10) == pytest.approx(means, rel=1e-5, abs=0)


def test_a_run_and_an_inspection_meet_the_measured_levels(tmp_path):
    write(tmp_path, "time,src,dst,channel,rssi\n0,1,2,11,-60\n0,1,2,,-60\n120,1,2,11,-130\n", "fade.csv")
    (tmp_path / "fade.toml").write_text(
        'rounds = 4\nround_ms = 60000\nspectrum.bands = "802.15.4"\npayoff.model = "sinr"\n'
        'topology = { kind = "file", gains = "fade.csv", sent_dbm = 0, pairs = [[1, 2]] }\n'
        'groups = [{ rule = "fixed", channel = 11, power_dbm = 0 }]'
    )
    run = bandshare.run(tmp_path / "fade.toml", on="memory", out=tmp_path / "run", progress=False)
    assert run.rounds.throughput.tolist() == pytest.approx([0.25, 0.25, 0, 0], abs=1e-6)
    (link,) = bandshare.inspect(tmp_path / "fade.toml", progress=False)[-1].summary["links"]
    assert link["signal_dbm"] == -60


def test_a_plain_survey_has_one_gain_for_all_bands(tmp_path):
    graph = surveyed(tmp_path, NODES).graph
    assert graph.gains_db.tolist() == [[-60, -np.inf], [-80, -65]]
    assert graph.measurements is None and graph.sensing_gains_db is None


def test_a_node_in_two_links_hears_itself(tmp_path):
    relay = "src,dst,rssi\n1,2,-60\n2,3,-65\n1,3,-80\n"
    graph = surveyed(tmp_path, relay, pairs=[[1, 2], [2, 3], [1, 3]], mutual=False).graph
    assert graph.gains_db.tolist() == [[-60, 0, -60], [-80, -65, -80], [-80, -65, -80]]


def test_one_direction_stands_for_both_if_it_is_mutual(tmp_path):
    text = NODES + "2,3,-90\n"
    with pytest.raises(InputError, match=r"line 5: '2' and '3' have a value in one direction only"):
        surveyed(tmp_path, text)
    assert surveyed(tmp_path, text, mutual=True).graph.gains_db[0, 1] == -90
    assert surveyed(tmp_path, text, mutual=False).graph.gains_db[0, 1] == -np.inf


def test_links_may_differ_by_band_and_follow_a_file_of_positions(tmp_path):
    positions = str(tmp_path / write(tmp_path, "name,x,y\nB,0,0\nA,9,0\n"))
    text = "tx,rx,band,rssi\nA,A,0,-50\nA,A,1,-55\nB,B,,-60\nA,A,2,-40\n"
    found = entries(surveyed(tmp_path, text, pairs=None, path=positions))
    assert found == {(0, 0, 0): [(0, -60)], (0, 0, 1): [(0, -60)], (1, 1, 0): [(0, -50)], (1, 1, 1): [(0, -55)]}


def test_a_fixed_user_keeps_its_channel_of_802_15_4(tmp_path):
    positions = str(tmp_path / write(tmp_path, "x,y,channel\n0,0,26\n9,0,12\n"))
    scenario = {"spectrum": {"bands": "802.15.4"}, "groups": [{"rule": "fixed"}]}
    experiment = surveyed(tmp_path, NODES, scenario=scenario, path=positions)
    assert experiment.world.spectrum.edges[15] == [2479e6, 2481e6]
    assert experiment.fixed["band"].tolist() == [15, 1]


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (K7, {"pairs": None}, r"between nodes.* pairs = \[\[1, 2\]"),
        (K7, {"pairs": [[1, 9]]}, "pairs.0: there is no node '9'. Its nodes are '1', '2', '3', '4'"),
        (K7, {"pairs": [[1, 2], [3, 2]]}, "pairs.1: '2' never heard '3'.* a node that heard it: '4'"),
        (K7, {"pairs": [[2, 1]]}, "No node did.*mutual = true"),
        (K7, {"pairs": [[1, 2], [1, 2]]}, "pairs.1: give each link once"),
        (K7, {"sent_dbm": None}, "Set topology.sent_dbm"),
        (K7, {"scenario": {"rounds": 5}}, "it covers 240 s.* Set rounds = 4"),
        (K7, {"scenario": {"round_ms": None}}, "Add round_ms"),
        (
            K7.replace("3,4,,", "3,4,12,"),
            {"scenario": {"spectrum": {"bands": "802.15.4"}}},
            "'channel' is never 13, 14",
        ),
        (K7, {"scenario": {"spectrum": {"bands": [[900e6, 901e6]]}}}, "Name a plan"),
        (NODES + "1,2,-61\n", {}, "line 5: line 2 gives this pair another value"),
        ("src,dst,rssi,antenna\n1,2,-60,a\n3,4,-65,b\n", {}, "are not read: 'antenna'"),
    ],
    ids=lambda _: "",
)
def test_a_survey_that_cannot_play_says_why(tmp_path, content, keys, message):
    with pytest.raises(InputError, match=message):
        surveyed(tmp_path, content, **keys)
