"""A metric is one entry, and the optimum and the unit follow it everywhere."""

import numpy as np
import pytest

import bandshare
from bandshare.metrics import definitions
from bandshare.metrics.definitions import METRICS, add_metric
from bandshare.metrics.summary import Metric
from bandshare.report import page_of
from bandshare.report.rebuild import rebuild
from bandshare.theory.judging.observer import Observer

HOPPING = {"rounds": 30, "spectrum": {"availability": [0.4, 0.8]}, "groups": [{"count": 4, "rule": "random"}]}


def on_the_first_band(rounds):
    return (rounds.block.band == 0).sum(axis=1)


@pytest.fixture
def crowding():
    keys = {"each_round": on_the_first_band, "over_rounds": "total", "column": True, "figure": "crowding"}
    add_metric(Metric("crowding", "Crowding", "The users on band 0.", unit="users", **keys))
    yield
    del METRICS["crowding"]


def test_an_added_metric_is_in_a_runs_summary_frame_and_page(crowding, play):
    run = play(HOPPING)
    wanted = (run.rounds["band"] == 0).groupby(run.rounds["round"]).sum()
    assert run.summary["crowding"] == wanted.sum() > 0
    assert list(run.metrics["crowding"]) == list(wanted)
    chart = page_of(run).figure("crowding")
    assert (chart.y.label, list(chart.series[0].y)) == ("Crowding (users)", list(wanted))


def test_an_added_metric_is_in_a_sweeps_frames_tables_and_page(crowding, play, tmp_path):
    sweep = bandshare.sweep(HOPPING, 3, vary={"groups.0.count": [4, 6]}, out=tmp_path / "sweep", workers=1)
    assert sweep.runs["crowding"][0] == play(HOPPING).summary["crowding"]
    assert list(sweep.table["crowding"]) == pytest.approx(list(sweep.runs.groupby("setting")["crowding"].mean()))
    assert np.allclose(sweep.curves["crowding"], sweep.curves["users_on_0"])
    assert "Crowding (users)" in sweep.to_latex()
    assert {"crowding", "crowding-by-setting"} <= set(page_of(sweep).figures)


def test_a_process_without_an_added_metric_keeps_it_in_the_summary_and_the_pages(crowding, play, tmp_path, monkeypatch):
    run, sweep = play(HOPPING), bandshare.sweep(HOPPING, 2, out=tmp_path / "sweep", workers=1)
    monkeypatch.delitem(METRICS, "crowding")
    for result in (run, sweep):
        rebuild(result.folder)
        assert "Crowding" in (result.folder / "report.html").read_text()
    assert bandshare.load(run.folder).summary["crowding"] == run.summary["crowding"]


def test_a_folder_without_a_metric_still_has_its_tables_and_page(request, tmp_path):
    sweep = bandshare.sweep(HOPPING, 2, vary={"groups.0.count": [4, 6]}, out=tmp_path / "sweep", workers=1)
    before = sweep.to_latex(), list(page_of(sweep).figures)
    request.getfixturevalue("crowding")
    assert (sweep.to_latex(), list(page_of(sweep).figures)) == before


@pytest.mark.parametrize(
    ("metric", "words"),
    [(Metric("gap", "Gap", ""), "another name"), (Metric("x", "X", "", over_rounds=lambda run: 1), "cannot import")],
)
def test_a_metric_that_cannot_work_is_refused(metric, words):
    with pytest.raises(bandshare.InputError, match=words):
        add_metric(metric)
    assert not definitions.added_metrics()


def test_a_runs_rounds_are_judged_once_for_its_summary_and_its_page(play, monkeypatch):
    judged, judge = [], Observer.judge
    monkeypatch.setattr(Observer, "judge", lambda *given: judged.append(given[1].rounds) or judge(*given))
    run = play(HOPPING)
    assert (sum(judged), (run.folder / "report.html").exists()) == (30, True)


def test_the_optimum_can_be_turned_off(play, monkeypatch, tmp_path):
    usual, off = play(HOPPING).summary, HOPPING | {"metrics": {"optimum": False}}
    monkeypatch.setattr("bandshare.metrics.summary.yardsticks", lambda *_: pytest.fail("It was worked out."))
    run = play(off)
    assert (run.summary["optimum"], run.summary["gap"], run.summary["digest"]) == (None, None, usual["digest"])
    assert f"{usual['welfare']:.4g} at the end" in repr(run)
    assert "optimum" not in repr(run).replace(str(run.folder), "")
    assert rebuild(run.folder)[0].headline
    sweep = bandshare.sweep(off, 2, out=tmp_path / "sweep", workers=1)
    assert sweep.runs["optimum"].isna().all()
    assert "Gap (%)" not in sweep.tables()[0].header
    with pytest.raises(bandshare.InputError, match="differs"):
        bandshare.sweep(HOPPING, 2, out=tmp_path / "sweep")


OWN_MODEL = """
from bandshare import Model


class Rates(Model):
    unit = "Mbit/s"

    def expected(self, availability, actions):
        return 20 * availability[actions.band] / (actions.band[:, None] == actions.band).sum(axis=1) ** 2
"""


@pytest.fixture
def in_megabits(tmp_path):
    (tmp_path / "rates.py").write_text(OWN_MODEL)
    groups = [{"count": 30, "rule": "random"}]
    return HOPPING | {"rounds": 5, "groups": groups, "payoff": {"model": f"{tmp_path / 'rates.py'}:Rates"}}


def test_a_run_keeps_its_own_models_unit_and_optimum_when_it_is_rebuilt(in_megabits, play):
    run = play(in_megabits)
    page, opened = rebuild(run.folder)[0], bandshare.load(run.folder)
    assert opened.summary == run.summary
    assert (run.summary["unit"], run.summary["optimum_exact"], run.summary["gap_bound"]) == ("Mbit/s", False, None)
    assert f"against the best found, {run.summary['optimum']:.4g} Mbit/s" in " ".join(repr(opened).split())
    assert [page.figure(name).y.label for name in ("welfare", "throughput")] == [
        "Welfare (Mbit/s)",
        "Throughput (Mbit/s)",
    ]
    assert [series.label for series in page.figure("welfare").series] == ["Welfare", "Best found"]
    assert [fact.value.endswith(" Mbit/s") for fact in page.facts[3:5]] == [True, True]
    assert "bound" not in page.headline + " ".join(fact.detail for fact in page.facts)


def test_a_comparison_shows_its_own_models_unit_and_no_bound(in_megabits, tmp_path):
    comparison = bandshare.compare(in_megabits, "random,dla", 2, out=tmp_path / "out", workers=1)
    for table in comparison.tables()[:2]:
        assert {"Welfare (Mbit/s)", "Throughput (Mbit/s)", "Gap to best found (%)"} <= set(table.header)
        assert "bound" not in " ".join([*table.header, table.note]).lower()
    assert page_of(comparison).figure("welfare").y.label == "Welfare (Mbit/s)"
