"""Every verdict comes from the data: other data give another one."""

import numpy as np
import pytest

from bandshare.reproduce.paper import evolution
from bandshare.reproduce.study import (
    Check,
    Claim,
    Interval,
    Verdict,
    exact,
    jackknife,
    mean_of,
    near_zero,
    positive,
    share_of,
)
from bandshare.reproduce.trials import MILD
from tests.bandshare.reproduce.made_up import CASES

MET, MISSED, UNCLEAR = (Check("", Interval(*ends), least=0) for ends in [(2, 1, 3), (-2, -3, -1), (1, -1, 3)])


@pytest.mark.parametrize(
    ("judge", "data", "verdict"),
    [
        pytest.param(judge, data, verdict, id=f"{name}, {verdict}")
        for name, (judge, cases) in CASES.items()
        for verdict, data in cases.items()
    ],
)
def test_a_verdict_follows_the_data(judge, data, verdict):
    assert judge(*data).verdict == verdict


@pytest.mark.parametrize("name", CASES)
def test_each_claim_is_seen_to_hold_and_to_fail(name):
    judge, cases = CASES[name]
    assert {"holds", "fails"} <= cases.keys()
    claim = judge(*cases["holds"])
    assert claim.name == name
    assert ("holds with conditions" in cases) == bool(claim.wider)
    assert "undecided" in cases or not claim.controls


@pytest.mark.parametrize(
    ("core", "wider", "controls", "verdict"),
    [
        ([MET], [MET], [MET], Verdict.HOLDS),
        ([MET], [UNCLEAR, MISSED], [], Verdict.CONDITIONAL),
        ([MET], [UNCLEAR], [], Verdict.UNDECIDED),
        ([MET, UNCLEAR], [MISSED], [], Verdict.UNDECIDED),
        ([UNCLEAR, MISSED], [MET], [], Verdict.FAILS),
        ([MET], [], [MISSED], Verdict.UNDECIDED),
        ([MISSED], [], [UNCLEAR], Verdict.UNDECIDED),
    ],
)
def test_checks_combine_into_a_verdict(core, wider, controls, verdict):
    assert Claim("", "", "", core, wider=wider, controls=controls).verdict == verdict


def test_a_tie_is_no_win_and_few_runs_prove_no_equality():
    assert positive("", exact(0)).met is False
    assert near_zero("", mean_of([-0.1, 0.1]), 0.05).met is None
    assert near_zero("", mean_of([0.0]), 0.05).met is None
    assert Check("", share_of([1] * 10), least=0.95).met is None


def test_the_jackknife_of_a_mean_is_students_interval():
    samples = np.random.default_rng(0).normal(size=(30, 1))
    assert jackknife(lambda means: means[0], samples) == pytest.approx(mean_of(samples[:, 0]))


def test_the_jackknife_covers_a_ratio_as_often_as_it_says():
    random = np.random.default_rng(0)
    found = [jackknife(lambda means: means[0] / means[1], random.gamma([2, 4], size=(40, 2))) for _ in range(300)]
    assert np.mean([low < 0.5 < high for _, low, high in found]) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("quality", [MILD, [0.1, 0.2, 0.7], [0.25] * 4])
def test_no_band_beats_the_mixed_equilibrium(quality):
    chances = np.array(evolution.mixed_equilibrium(quality))
    payoffs = quality * (1 - chances)
    assert chances.sum() == pytest.approx(1)
    assert payoffs.max() == pytest.approx(chances @ payoffs)
