"""The powers and other controls that users chose are reported, where they had a choice."""

import pytest

import bandshare

RULE = """
from bandshare import Action, Rule

class Cycle(Rule):
    played = 0  # round 0 comes from start()

    def choose(self, *told):
        self.played += 1
        if self.played < 8:
            return Action(0, power_dbm=20)
        return Action(0, power_dbm=(5, 5, 20, 20)[self.played % 4], silent=self.played % 4 == 3)
"""


MEAN_DBM = 15.4950
"""Of 3.162, 3.162 and 100 mW."""


@pytest.fixture
def links(tmp_path):
    (tmp_path / "cycle.py").write_text(RULE)
    return {
        "rounds": 16,
        "spectrum": {"bands": "wifi-2.4-1-6-11"},
        "payoff": {"model": "sinr"},
        "topology": {"kind": "random", "side": 60, "link_distance": [3, 10]},
        "groups": [
            {"count": 2, "rule": f"{tmp_path / 'cycle.py'}:Cycle", "power_dbm": [5, 20]},
            {"count": 1, "rule": "fixed", "band": 1, "power_dbm": 30},
        ],
    }


def test_a_run_reports_the_second_halfs_powers_and_silence(tmp_path, links):
    run = bandshare.run(links, on="memory", out=tmp_path / "run", progress=False)
    assert run.summary["mean_power_dbm"] == pytest.approx(MEAN_DBM, abs=1e-3)
    assert run.summary["silent_share"] == 0.25
    for text in (" ".join(repr(run).split()), (run.folder / "report.html").read_text()):
        assert "67% at 5 dBm, 33% at 20 dBm" in text
        assert "25.0%" in text


def test_a_comparison_reports_each_contenders_powers(tmp_path, links):
    rules = {"cycle": links["groups"][0]["rule"], "random": "random"}
    result = bandshare.compare(links, rules, 2, out=tmp_path / "both", workers=1, progress=False)
    assert result.runs.groupby("contender")["mean_power_dbm"].mean()["cycle"] == pytest.approx(MEAN_DBM, abs=1e-3)
    assert "67% at 5 dBm, 33% at 20 dBm" in (result.folder / "report.html").read_text()


def test_nothing_is_said_of_a_power_that_nobody_could_choose(tmp_path, links):
    links["groups"][0] = {"count": 2, "rule": "random"}
    run = bandshare.run(links, on="memory", out=tmp_path / "run", progress=False)
    assert run.summary["mean_power_dbm"] is None
    assert "Mean power" not in repr(run) and "Silent" not in repr(run)


def test_a_run_whose_group_chose_silence_opens_again(play):
    run = play("office", {"rounds": 10, "groups.0.count": 3, "groups.0.silent": True, "groups.0.rule": "random"})
    opened = bandshare.load(run.folder)
    assert opened.metrics.equals(run.metrics) and opened.plan("best").equals(run.plan("best"))
