import json
import os
import runpy
import sys
from dataclasses import replace

import pytest

from bandshare.__main__ import main
from bandshare.reproduce import experiments
from bandshare.reproduce.slides import fairness
from tests import ROOT

ELSEWHERE = """
import os
from bandshare import Rule

class Elsewhere(Rule):
    def choose(self, seen):
        return 0 if os.getpid() == {pid} else {band}
"""


@pytest.fixture
def reproduce(monkeypatch, tmp_path, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["bandshare", "reproduce", "--out", str(tmp_path / "out"), *arguments])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return command


def test_an_experiment_is_judged_drawn_and_rerun_over_the_embedded_broker(reproduce, tmp_path):
    status, out, _ = reproduce("--quick", "--only", "trial-and-error", "--broker", "embedded", "--workers", "1")
    assert status == 0
    assert "1 of 1 digests agree. 1 of the reruns covered only the first rounds." in out
    folder = tmp_path / "out"
    assert {path.suffix for path in folder.glob("figures/trial-and-error.*")} == {".pdf", ".svg", ".csv"}
    assert "only the first 100 of 1,000" in (folder / "report.html").read_text(encoding="utf-8")
    (experiment,) = json.loads((folder / "results.json").read_bytes())["experiments"].values()
    assert experiment["claims"]["fairer-than-trial-and-error"]["verdict"] == "holds"
    summary = json.loads((folder / "reruns/trial-and-error/summary.json").read_bytes())
    assert summary["digest"] == experiment["rerun"]["in_memory"]
    assert summary["messages"]["medium"]["publishes"] >= 2000


@pytest.mark.parametrize(("band", "problem"), [(1, "gave another digest"), (99, "failed")])
def test_a_rerun_that_goes_wrong_is_exit_status_1_and_on_the_page(reproduce, monkeypatch, tmp_path, band, problem):
    (tmp_path / "odd.py").write_text(ELSEWHERE.format(pid=os.getpid(), band=band))
    settings = {"rounds": 5, "groups.0": {"count": 2, "rule": f"{tmp_path / 'odd.py'}:Elsewhere"}}
    study = experiments.Study("", "", [], [], replace(fairness.SMALL_LASTRA, settings=settings))
    monkeypatch.setitem(experiments.EXPERIMENTS, "odd", lambda lab: study)
    status, out, err = reproduce("--only", "odd", "--json")
    assert status == 1 and json.loads(out)["digests_agree"] is False
    message = f"The rerun of odd over the broker {problem}"
    assert message in err and message in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [(["--only", "fig2"], "fig2"), (["--broker", "other"], "mosquitto or embedded"), (["--workers", "0"], "Leave it")],
)
def test_bad_options_are_refused_before_anything_is_made(reproduce, tmp_path, arguments, cure):
    status, _, err = reproduce(*arguments)
    assert status == 2 and cure in err
    assert not (tmp_path / "out").exists()


def test_earlier_results_are_never_overwritten(reproduce, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    assert reproduce("--quick")[0] == 2
    assert (tmp_path / "out/report.html").read_text() == "mine"


def test_check_references_counts_a_missed_value(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    script = runpy.run_path(str(ROOT / "scripts/check-references"))

    def one_off(lab):
        yield "near", [1, 2.05], [1, 2], 0.1
        yield "far", [1, 2.2], [1, 2], 0.1
        yield "unknown", float("nan"), 1, 0.1

    assert script["check"]([script["exact_values"], one_off], None) == 2
