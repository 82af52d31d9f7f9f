import subprocess
import sys

import pytest

import bandshare
from bandshare.sweeps.plan import fingerprint_of
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of

STREET = "name,x,y,channel\nleft,0,0,1\n=mine,15,0,\nright,30,0,11\n007,300,0,\n"
GROUPS = [{"rule": "random"}, {"rule": "fixed"}]


def street(folder, table=STREET, groups=GROUPS, **keys):
    (folder / "street.csv").write_text(table)
    return {"topology": {"kind": "file", "path": str(folder / "street.csv"), **keys}, "groups": groups, "rounds": 20}


def test_rows_with_a_channel_keep_it_and_are_left_out(tmp_path):
    run = bandshare.run("office", settings=street(tmp_path), on="memory", out=tmp_path / "a")
    rounds = run.rounds
    assert set(rounds.query("name == 'left'").band) == {0} and set(rounds.query("name == 'right'").band) == {10}
    assert run.summary["throughput"] == pytest.approx(rounds.query("user in (1, 3)").throughput.sum() / 20)
    assert run.summary["optimum"] == pytest.approx(61, abs=0.2) and sum(run.summary["occupancy"]) == 2
    assert run.plan("best").channel[[0, 2]].tolist() == [1, 11] and 4 < run.plan("best").channel[1] < 8
    assert bandshare.load(tmp_path / "a").metrics.equals(run.metrics)
    assert bandshare.run(tmp_path / "a", on="processes", out=tmp_path / "b").summary["digest"] == run.summary["digest"]
    moved = street(tmp_path, STREET.replace(",11", ",6"))
    assert fingerprint_of(experiment_of("office", moved)) != fingerprint_of(experiment_of("office", street(tmp_path)))


def test_under_a_graph_game_every_figure_is_about_the_others(tmp_path):
    groups = [{"rule": "fixed", "count": 1, "band": 0}, {"rule": "fixed", "count": 2, "band": 0}]
    groups.append({"rule": "fixed", "count": 3, "band": 1})
    scenario = {"rounds": 4, "spectrum": {"availability": [0.9, 0.2, 0.1], "feedback": "expected"}, "groups": groups}
    summary = bandshare.run(scenario, on="memory", out=tmp_path / "a").summary
    figures = [summary[name] for name in ("welfare", "optimum", "throughput", "throughput_p5", "jain", "collisions")]
    assert figures == pytest.approx([0.3, 0.3, 0.3, 0.3, 1, 4]) and summary["nash"]


@pytest.mark.parametrize("model", ["wifi", "sinr", "anti-coordination"])
def test_the_best_plan_holds_fixed_users_and_has_the_summarys_optimum(tmp_path, model):
    scenario = {
        "rounds": 3,
        "spectrum": {"bands": "wifi-2.4-1-6-11"},
        "payoff": {"model": model},
        "topology": {"kind": "random", "side": 3 if model == "anti-coordination" else 80},
        "groups": [{"rule": "fixed", "count": 5}, {"rule": "random", "count": 9}],
    }
    run = bandshare.run(scenario, on="memory", out=tmp_path / "a")
    last, best = run.plan(), bandshare.load(tmp_path / "a").plan("best")
    assert best.band[:5].tolist() == last.band[:5].tolist() and best.fixed.sum() == 5
    totals = [plan.filter(like="expected")[5:].sum().item() for plan in (last, best)]
    assert totals == pytest.approx([run.summary["welfare"], run.summary["optimum"]]) and totals[0] < totals[1]
    assert model != "anti-coordination" or not run.summary["optimum_exact"]


def test_a_saved_plan_plays_again_with_its_names_powers_and_throughputs(tmp_path):
    table = "name,x,y,channel,Power (dBm)\n#1,0,0,1,3\n=mine,5,0,,\n007,10,0,11,\nCafé,30,0,,\n"
    settings = street(tmp_path, table.replace("#1", '"#1"'), [{"rule": "random", "power_dbm": 8}, {"rule": "fixed"}])
    best = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "a").plan("best")
    command = ["report", tmp_path / "a", "--best-plan", tmp_path / "plan.csv"]
    subprocess.run([sys.executable, "-m", "bandshare", *command], check=True)
    assert '"\'=mine"' in (tmp_path / "plan.csv").read_text() and best.power_dbm.tolist() == [3, 8, 20, 8]
    settings |= {"topology.path": str(tmp_path / "plan.csv"), "groups": [{"rule": "fixed"}]}
    again = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "b").plan()
    assert again.to_dict() == best.drop(columns="fixed").to_dict()


@pytest.mark.parametrize(
    ("table", "group", "message"),
    [
        (STREET.replace("channel", "band"), {}, "can be read in two ways"),
        (STREET.replace(",11", ",23"), {}, "line 4: there is no channel 23. Use one of 1, 2"),
        (STREET.replace("channel", "note"), {}, "needs a column headed channel or band"),
        ("x,y,channel,band\n0,0,6,6\n9,9,,\n", {}, "line 2: its channel is band 5, not 6"),
        ("x,y,channel\n0,0,6\n9,9,1\n", {}, "all users are fixed"),
        (STREET, {"at": ["007"]}, "no channel or band for '007'"),
        (STREET, {"count": 1, "band": 11}, "Use 0 to 10 .*write channel"),
        (STREET, {"count": 1, "band": 0, "channel": 1}, "Remove one of the two"),
    ],
)
def test_a_band_is_never_guessed(tmp_path, table, group, message):
    with pytest.raises(InputError, match=message):
        experiment_of("office", street(tmp_path, table, [GROUPS[0], GROUPS[1] | group]))


@pytest.mark.parametrize(
    ("rows", "rules", "message", "key"),
    [
        ("0,0,1,\n30,0,,\n", ["lastra"], "line 2: only some rows have a channel", "channel"),
        ("0,0,1,14\n30,0,,5\n", ["lastra", "fixed"], "line 3: 5 dBm counts only for a fixed user", "power_dbm"),
    ],
)
def test_a_column_that_would_be_ignored_is_refused_until_it_is_turned_off(tmp_path, rows, rules, message, key):
    (tmp_path / "points.csv").write_text("x,y,channel,tx_power_dbm\n" + rows)
    scenario = {
        "spectrum": {"bands": "wifi-2.4"},
        "payoff": {"model": "wifi"},
        "topology": {"kind": "file", "path": str(tmp_path / "points.csv")},
        "groups": [{"rule": rule} for rule in rules],
    }
    with pytest.raises(bandshare.InputError, match=message):
        experiment_of(scenario)
    assert experiment_of(scenario, {f"topology.{key}": ""}).network.controls["power_dbm"][:, 0].tolist() == [20, 20]
