"""Figures that have no meaning in a world are null, and the results say why."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import bandshare
from bandshare.report.rebuild import rebuild
from tests.bandshare.changing_worlds import COMING_AND_GOING, STILL, counted_rows, moving, under

OF_ONE_GAME = {"optimum", "gap", "price_of_anarchy", "system_regret", "regret", "potential"}
OF_ONE_GAME |= {"settling_round", "settled", "publishes_until_settling", "normalized_payoff", "equilibria"}
NASH = {"nash", "nash_share", "first_nash_round"}
BANDS = STILL["spectrum"]
VARIANTS = {
    "plain": {},
    "worst": {"metrics": {"objective": "worst"}},
    "coming and going": {"groups": COMING_AND_GOING, "metrics": {"objective": "proportional"}},
    "missed detections": {"spectrum": BANDS | {"missed_detection": 0.2}},
    "bursts": {"spectrum": BANDS | {"burst": [40] * 3}},
    "unknown bands": {"spectrum": BANDS | {"known": False}},
}
WIFI = {
    "spectrum": {"bands": "wifi-2.4-1-6-11"},
    "payoff": {"model": "wifi"},
    "topology": {"kind": "random", "side": 80},
}
TALKING = {"groups": [{"rule": "exponential", "count": 5}], "peer_links": {"physical": True}}


@pytest.fixture(autouse=True)
def no_search(monkeypatch):
    for name in ("Optima", "yardsticks", "potential_of"):
        monkeypatch.setattr(f"bandshare.metrics.summary.{name}", lambda *_: pytest.fail("It was worked out."))


def check_nulls(run, nulls, words):
    summary, reasons = run.summary, run.summary["null_reasons"]
    assert nulls <= reasons.keys()
    assert all(summary[name] is None and words in reason for name, reason in reasons.items())
    assert run.metrics[list(reasons.keys() & set(run.metrics))].isna().all(axis=None)
    page, _ = rebuild(run.folder)
    assert bandshare.load(run.folder).summary == summary
    for text in (" ".join(repr(run).split()), page.html()):
        assert text.count(words) == 1
    for text in (repr(run), page.headline, *(str(fact) for fact in page.facts)):
        assert not any(claim in text for claim in ("settled", "not settle", "unknown", "Unknown", "None", "nan"))
    return page


@pytest.mark.parametrize("more", VARIANTS.values(), ids=VARIANTS)
def test_without_expected_figures_go_by_what_users_got(play, tmp_path, more):
    run = play(under("Battery", tmp_path, **more))
    page = check_nulls(run, OF_ONE_GAME | NASH | {"usual_welfare"}, "The model has no expected()")
    by_round = counted_rows(run).groupby("round")["throughput"]
    assert np.allclose(run.metrics["welfare"], by_round.sum().reindex(range(24), fill_value=0))
    earning = by_round.sum()[by_round.sum() > 0].index
    jain = by_round.sum() ** 2 / (by_round.size() * by_round.apply(lambda values: (values**2).sum()))
    assert np.allclose(run.metrics["jain"][earning], jain[earning])
    means = counted_rows(run).groupby("user")["throughput"].mean()
    assert run.summary["jain"] == pytest.approx(means.sum() ** 2 / (len(means) * (means**2).sum()))
    if run.scenario.objective == "worst":
        assert np.allclose(run.metrics["objective_value"], by_round.min())
    assert "equilibrium" not in page.figures
    for name in {"welfare", "fairness", "objective"} & page.figures.keys():
        assert "what the users really got" in page.figure(name).note
        assert "expected" not in page.figure(name).note
    assert "nash" not in pq.read_schema(run.folder / "judged.parquet").names


@pytest.mark.parametrize("more", [*VARIANTS.values(), WIFI, WIFI | TALKING], ids=[*VARIANTS, "wifi", "airtime"])
def test_where_users_move_each_round_is_judged_and_the_run_is_not(play, tmp_path, more):
    run = play(moving(tmp_path, **more))
    page = check_nulls(run, OF_ONE_GAME, "The users move, so")
    rows = counted_rows(run)
    payoffs = rows.groupby("round")["expected_as_found" if "expected_as_found" in rows else "expected"].sum()
    assert np.allclose(run.metrics["welfare"], payoffs.reindex(range(24), fill_value=0))
    at_equilibrium = rows.groupby("round")["at_equilibrium"].all().reindex(range(24), fill_value=False)
    assert run.summary["nash_share"] == pytest.approx(at_equilibrium[12:].mean())
    assert not page.figures.keys() & {"regret"}
    assert [series.label for series in page.figure("welfare").series] == ["Welfare"]


def test_theory_searches_for_no_optimum(tmp_path):
    for world in (moving(tmp_path), under("Battery", tmp_path)):
        with pytest.raises(bandshare.InputError, match="theory needs one game"):
            bandshare.theory.optimum(world)


def test_a_model_with_state_and_expected_keeps_every_figure(play, tmp_path, monkeypatch):
    monkeypatch.undo()
    summary = play(under("Tiring", tmp_path)).summary
    assert summary["null_reasons"] == {}
    assert None not in [summary[name] for name in ("nash", "optimum", "system_regret", "settled")]


def test_users_who_never_meet_anybody_are_not_starved(play, tmp_path):
    world = moving(tmp_path, payoff={"model": "anti-coordination"}, topology={"kind": "random", "side": 20})
    run = play(world | {"groups": [{"rule": "random", "count": 8}]})
    meets = run.users["degree"] > 0
    assert meets.any() and not meets.all()
    means = run.rounds.groupby("user")["throughput"].mean()[meets]
    assert run.summary["starved_share"] == pytest.approx((means < means.mean() / 10).mean())
