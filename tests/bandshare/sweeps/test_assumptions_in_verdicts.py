"""No verdict claims a win over a rule outside its assumptions, and each mark is true where it stands."""

import numpy as np
import pytest

import bandshare
from bandshare.report import page_of
from bandshare.results.comparisons.verdict import Verdict

CELL = {"rounds": 40, "spectrum": {"availability": [0.3, 0.6, 0.8]}, "groups": [{"rule": "random", "count": 5}]}
MARK = " (outside assumptions)"
NOTE = "sic-mmab is outside its rule's assumptions, so no win over it is claimed."


def test_a_sweep_over_rules_and_its_confirmation_claim_no_win_over_an_outsider():
    arguments = {"vary": {"groups.0.rule": ["best-response", "sic-mmab"]}, "out": "out", "workers": 1}
    result = bandshare.sweep(CELL, 10, **arguments)
    assert result.table["second_half_welfare_low"][0] > result.table["second_half_welfare_high"][1]
    assert result.headline.startswith("No setting is named the best. rule = best-response has")
    assert result.headline.endswith(NOTE)
    assert (result.best().is_clear, result.best().tied) == (False, [])
    assert [row[0] for row in result.tables()[0].rows] == ["best-response", f"sic-mmab{MARK}"]
    assert f"rule = sic-mmab{MARK}" in [each.label for each in page_of(result).figure("welfare").series]
    assert list(result.table["broken_assumptions"].notna()) == [False, True]

    confirmed = bandshare.sweep(CELL, 10, confirm=True, **arguments)
    assert "has no close rival that is within its assumptions" in confirmed.headline
    assert confirmed.headline.endswith(NOTE)
    assert " than " not in confirmed.headline
    assert not confirmed.best().is_clear
    assert confirmed.tables()[-1].rows[0][0] == f"rule = sic-mmab{MARK}"


def test_the_rules_within_their_assumptions_are_still_beaten():
    result = bandshare.sweep(CELL, 20, vary={"groups.0.rule": ["best-response", "random", "sic-mmab"]}, workers=1)
    assert result.headline.endswith(f"Every other setting within its rule's assumptions is clearly worse. {NOTE}")


def test_the_mark_goes_on_the_group_whose_rule_is_outside():
    world = CELL | {"groups": [{"rule": "random", "count": 1}, {"rule": "random", "count": 4}]}
    vary = {"groups.0.rule": ["random", "lastra"], "groups.1.rule": ["random", "sic-mmab"]}
    result = bandshare.sweep(world, 2, vary=vary, workers=1)
    assert [row[:2] for row in result.tables()[0].rows[2:]] == [["lastra", "random"], ["lastra", f"sic-mmab{MARK}"]]
    assert result.headline.endswith(NOTE)


def test_a_sweep_of_one_rule_keeps_its_verdict():
    vary = {"spectrum.availability": [[0.1, 0.1], [0.9, 0.9]]}
    result = bandshare.sweep(CELL, 8, vary=vary, settings={"groups.0.rule": "sic-mmab"}, confirm=True, workers=1)
    assert "is confirmed as the best" in result.headline
    assert "assumptions" not in result.to_latex()


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    world = CELL | {"payoff": {"mac": "collision"}}
    out = tmp_path_factory.mktemp("twins")
    return bandshare.compare(world, {"a": "cfl", "b": "cfl"}, 8, vary={"groups.0.count": [3, 4]}, out=out, workers=1)


def test_a_rule_that_is_outside_in_one_setting_is_marked_only_there(twins):
    assert twins.headline.endswith("with groups.0.count = 4, so no win over them is claimed there.")
    assert [row[1] for row in twins.tables()[0].rows] == ["a", "b", f"a{MARK}", f"b{MARK}"]
    page = page_of(twins)
    series = page.figure("welfare").series
    assert [each.label for each in series[1:3]] == ["b, count = 3", f"a{MARK}, count = 4"]
    assert [each.called for each in series[4:]] == ["Optimum, count = 3", "Optimum, count = 4"]
    assert page.figure("welfare-by-setting").series[0].label == "a (outside assumptions in some settings)"


def test_a_win_that_is_withheld_in_one_setting_leaves_the_others_their_sentence(twins):
    far_behind_in_the_last = np.array([[1.0], [1.0], [1.0], [0.0]]).repeat(8, axis=1)
    assert Verdict(twins.summary, lambda _: far_behind_in_the_last).text.startswith(
        "a cannot be told apart from b (in 1 of 2 settings) in welfare over rounds 20 to 39."
    )


def test_a_table_says_when_contenders_are_judged_against_different_optima(twins, tmp_path):
    contenders = [{"rule": "random", "label": f"{dbm} dBm", "power_dbm": dbm} for dbm in (-10, 20)]
    settings = {"rounds": 4, "groups.0.count": 2, "contenders": contenders}
    powers = bandshare.compare("office", runs=2, settings=settings, out=tmp_path / "powers", workers=1)
    assert "optima differ" in powers.tables()[0].note and "optima differ" not in twins.tables()[0].note
