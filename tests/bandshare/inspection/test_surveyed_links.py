"""The map, inspect and learners on a table of gains, and among fixed users."""

import pytest

import bandshare
from bandshare.report import page_of

START = 'rounds = 2\nspectrum.bands = "wifi-2.4-1-6-11"\npayoff.model = "wifi"\npropagation.noise_dbm = -93.97\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gains.csv").write_text("tx,rx,gain_db\nA,A,-60\nB,B,-70\nA,B,-72\n")
    (tmp_path / "street.csv").write_text("name,x,y,channel,power_dbm\nTheirs,0,0,6,10\nMine,8,0,,\n")
    (tmp_path / "survey.toml").write_text(
        START + 'topology = { kind = "file", gains = "gains.csv", mutual = false }\n'
        'groups = [{ rule = "fixed", band = 0 }]'
    )
    (tmp_path / "street.toml").write_text(
        START + 'topology = { kind = "file", path = "street.csv" }\ngroups = [{ rule = "lastra" }, { rule = "fixed" }]'
    )


def test_a_table_of_gains_is_inspected_drawn_and_learned_on():
    links = bandshare.inspect("survey.toml", progress=False)[-1].summary["links"]
    assert [(link["snr_db"], link["hears"], link["metres"]) for link in links] == [
        (53.97, [], None),
        (43.97, ["A"], None),
    ]
    run = bandshare.run("survey.toml", on="memory", progress=False)
    assert page_of(run).figure("graph").frames[-1].hurts.tolist() == [[0, 1]]
    assert not run.plot("graph").axes[0].get_xticks().size
    env = bandshare.parallel_env("survey.toml")
    env.reset()
    assert env.step(dict.fromkeys(env.agents, 1))[0]["learner_1"]["sinr_db"] == pytest.approx(2, abs=0.01)


def test_fixed_users_keep_their_power_and_are_no_learners():
    links = bandshare.inspect("street.toml", progress=False)[-1].summary["links"]
    assert [link["power_dbm"] for link in links] == [10, 20]
    env = bandshare.parallel_env("street.toml")
    assert [info["user"] for info in env.reset()[1].values()] == ["Mine"]
    assert env.step({"learner_0": 0})[0]["learner_0"]["interference_dbm"].argmax() == 1
