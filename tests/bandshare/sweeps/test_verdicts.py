"""What a sweep or a comparison claims, about which rounds, and how often it is wrong."""

import json

import numpy as np
import pytest
from scipy import stats

import bandshare
from bandshare.metrics.significance import sign_flip_p_value, student_p_value, sure_sign
from bandshare.report import page_of
from benchmarks.verdicts import SHAPES, false_share, found_share
from tests.playing import experiment_of, metrics_of

CROWD = {
    "rounds": 40,
    "spectrum": {"availability": [0.3, 0.6, 0.9]},
    "payoff": {"model": "anti-coordination"},
    "topology": {"kind": "random", "side": 3},
    "groups": [{"rule": "exponential", "count": 20}],
}


def test_both_p_values_are_scipys():
    leads = np.array([64.0, 30, -12, 41, 0, 7, -25, 52, 19])
    flipped = stats.permutation_test([leads], np.mean, permutation_type="samples")
    assert sign_flip_p_value(leads) == pytest.approx(flipped.pvalue)
    assert student_p_value(leads) == pytest.approx(stats.ttest_1samp(leads, 0).pvalue)


@pytest.mark.parametrize(
    ("own", "other", "sign"),
    [
        ([1, 1, 1], [0, 0, 0], 0),
        ([0, 0, 0, 0], [1, 1, 1, 1], -1),
        ([2, 12, 22, 32, 42], [1, 11, 21, 31, 41], 0),
        ([2, 12, 22, 32, 42, 52], [1, 11, 21, 31, 41, 51], 1),
        ([1] * 5 + [0] * 95, [0] * 100, 0),
        ([0.3000000001] * 50, [0.3] * 50, 0),
        ([3e-12] * 50, [2e-12] * 50, 1),
    ],
    ids=["three tosses", "no overlap", "five seeds", "six seeds", "five seeds differ", "rounding", "small units"],
)
def test_equal_differences_are_not_taken_for_certainty(own, other, sign):
    assert sure_sign(np.array(own, float), np.array(other, float), 0.05) == sign


@pytest.mark.parametrize("kind", ["sweep", "comparison"])
@pytest.mark.parametrize(("settings", "trials"), [(2, 200), (10, 100), (50, 40)])
def test_equals_are_told_apart_in_at_most_one_verdict_of_twenty(kind, settings, trials):
    shares = [false_share(kind, draw, settings, runs, trials) for draw in SHAPES.values() for runs in (3, 20)]
    assert np.mean(shares[0::2]) == 0
    assert np.mean(shares[1::2]) <= 0.05


def test_a_long_tail_is_not_taken_for_a_lead():
    runs = np.random.default_rng(1).exponential(size=(2000, 20))
    assert np.mean([sure_sign(own, np.ones(20), 0.032) != 0 for own in runs]) <= 0.05


@pytest.mark.parametrize("settings", [2, 10, 50])
def test_a_real_lead_is_found(settings):
    assert found_share(settings, 20, 2.0, 30) >= 0.9


@pytest.mark.parametrize("more", [{"rounds": 41, "prices.air_bit": 0.01, "spectrum.slots": 50}, {"stop.beta": 1e-9}])
def test_the_second_half_is_that_of_the_planned_rounds(more):
    world = CROWD | {"topology": {}, "groups": [{"rule": "best-response", "count": 4}]}
    row = bandshare.sweep(world, 1, settings=more, workers=1).runs.iloc[0]
    played = metrics_of(experiment_of(world, more))
    planned = more.get("rounds", 40)
    assert (row["rounds"] < planned) == ("stop.beta" in more)
    for name in ("welfare", "throughput", "net_throughput"):
        values = np.append(getattr(played, name), [played.welfare[-1]] * (planned - row["rounds"]))
        assert row[f"second_half_{name}"] == pytest.approx(values[20:].mean())
    assert row["welfare"] == pytest.approx(played.welfare[-1])


def test_a_headline_goes_by_what_is_left_after_prices():
    prices = {"prices.air_bit": 1, "spectrum.slots": 10}
    free, dear = (bandshare.compare(CROWD, "exponential,random", 8, settings=each, workers=1) for each in ({}, prices))
    assert free.headline == "exponential has higher welfare over rounds 20 to 39 than random."
    assert dear.headline == "exponential has lower net throughput over rounds 20 to 39 than random."


def test_a_folder_without_the_second_half_is_judged_over_all_its_rounds():
    result = bandshare.compare(CROWD, "exponential,random", 8, workers=1)
    del result.summary["judged_by"]
    for setting in result.summary["settings"]:
        setting["figures"] = {name: each for name, each in setting["figures"].items() if "second_half" not in name}
    (result.folder / "summary.json").write_text(json.dumps(result.summary))
    headline = page_of(bandshare.load(result.folder)).headline
    assert headline == "exponential has higher throughput over rounds 0 to 39 than random."


def test_too_few_runs_are_named_as_the_reason():
    result = bandshare.compare(CROWD, "exponential,random", 3, workers=1)
    assert result.headline == "3 runs are too few to tell these contenders apart. Play at least 6."


def test_a_contender_outside_its_assumptions_is_marked_everywhere_and_not_beaten():
    result = bandshare.compare(CROWD, "exponential,random,mc-top-m", 10, vary={"groups.0.count": [20, 21]}, workers=1)
    assert (result.table.query("contender == 'mc-top-m'")["second_half_welfare_diff_high"] < 0).all()
    assert result.headline == (
        "exponential has higher welfare over rounds 20 to 39 than random (in 2 of 2 settings). "
        "mc-top-m is outside its rule's assumptions, so no win over it is claimed."
    )
    page = page_of(result)
    shown = [table.latex() for table in (*result.tables(), *result.tables("jain"))]
    shown += [series.label for name in page.figures for series in getattr(page.figure(name), "series", ())]
    shown = [text.replace("\n", " ") for text in shown if "mc-top-m" in text]
    assert len(shown) > 10
    assert all(text.count("mc-top-m") == text.count("(outside") for text in shown)
    assert "no more users than bands" in result.to_csv("jain")
    assert result.contenders[-1] == "mc-top-m"
    assert result.tables()[-1].header[1:3] == ["Knew", "Could choose"]


def test_the_summary_names_the_criterion_that_the_runs_left():
    world = CROWD | {"payoff": {"mac": "collision"}, "topology": {}, "metrics": {"objective": "worst"}}
    result = bandshare.compare(world, "random,lastra", 8, settings={"groups.0.count": 4}, workers=1)
    assert result.runs["second_half_objective_value"].isna().all()
    assert result.summary["judged_by"] == result.verdict.metric == "second_half_objective_of_means"


def test_a_very_large_lead_is_found_although_a_few_runs_make_it_skewed():
    mostly_at_equilibrium, hardly_ever = np.array([1.0] * 15 + [0.95, 0.9, 0.1, 0.05, 0]), np.full(20, 0.02)
    assert sure_sign(mostly_at_equilibrium, hardly_ever, 0.001) == 1
