"""The pages and figures of models with metrics."""

import numpy as np
import pytest

import bandshare
from bandshare.report import page_of
from bandshare.report.history import History
from bandshare.report.run_page import run_page
from tests.bandshare.changing_worlds import COMING_AND_GOING, DOCSTRING, outcomes_of, under


def test_a_runs_page_draws_the_models_metrics_with_their_docstring_as_text(play, visit, tmp_path):
    run = play(under("Battery", tmp_path, groups=COMING_AND_GOING))
    page = visit(run)
    assert DOCSTRING in page.locator("#charge_left figcaption").inner_text()
    assert page.locator("#charge_left svg path").count() > 0
    assert "NaN" not in page.locator("#charge_left").inner_html()
    assert np.allclose(run.plot("energy").data["Energy so far"], run.metrics["energy"])


def test_a_live_page_has_the_models_metrics_so_far(play, tmp_path):
    run = play(under("Battery", tmp_path))
    history = History(run)
    history.read(until=24)
    page = run_page(history, None)
    facts = {fact.label: fact.value for fact in page.facts}
    assert facts["Energy"] == f"{outcomes_of(run)['energy']:.4g}"
    assert "At equilibrium" not in facts and "no expected()" in page.note


def test_a_sweeps_page_says_nothing_of_settling_and_draws_a_models_metric_in_every_way(visit, tmp_path):
    vary = {"groups.0.count": [3, 6], "rounds": [10, 20]}
    sweep = bandshare.sweep(under("Battery", tmp_path), 3, vary=vary, workers=1, out=tmp_path / "out")
    assert "settle" not in visit(sweep).locator("header").inner_text()
    page = page_of(sweep)
    assert {"energy", "energy-by-setting"} <= page.figures.keys()
    heat_map = page.figure("charge_left-heat-map")
    assert sorted(heat_map.values.ravel()) == pytest.approx(sorted(sweep.table["charge_left"]))
    assert not heat_map.marks
    assert sweep.plot("energy-spread").data["Energy"].max() == pytest.approx(sweep.runs["energy"].max())
