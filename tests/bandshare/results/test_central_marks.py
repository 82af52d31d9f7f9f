"""A central baseline is marked wherever it shows, and its signalling never reads as free."""

import pytest

import bandshare
from bandshare.cli.catalogue import rules_command
from bandshare.results.terminal_summary import summary_text

GROUP = {"count": 5, "rule": "wmmse", "power_dbm": {"low": -20, "high": 38}}
SETTINGS = {"rounds": 8, "groups": [GROUP]}
NOT_COUNTED = "signalling is not counted"


def page_of(result):
    return (result.folder / "report.html").read_text(encoding="utf-8")


def compared(tmp_path, rules, **options):
    return bandshare.compare("cells", rules, 3, settings=SETTINGS, out=tmp_path / "out", workers=1, **options)


def test_a_run_names_it_and_has_no_figure_for_its_signalling(play):
    run = play("cells", SETTINGS)
    assert run.summary["central_rules"] == ["wmmse"]
    assert run.summary["peer_publishes"] is run.summary["sent_bps"] is None
    for text in (summary_text(run), page_of(run)):
        assert "wmmse (central)" in text and "not counted" in text
        assert "no signalling" not in text and "none on the air" not in text


def test_the_announcements_of_another_group_are_still_counted(play):
    run = play("cells", SETTINGS | {"groups": [GROUP, {"count": 3, "rule": "anneal"}]})
    assert run.summary["peer_publishes"] > 0
    assert NOT_COUNTED in page_of(run)


def test_a_comparison_marks_it_under_any_label_and_has_no_price_against_it(tmp_path):
    comparison = compared(tmp_path, {"talker": "anneal", "quiet": "random", "oracle": "wmmse"})
    assert comparison.break_even[["talker", "silent"]].to_numpy().tolist() == [["talker", "quiet"]]
    assert comparison.table["sent_bps"].isna().tolist() == [False, False, True]
    assert comparison.runs.query("contender == 'oracle'")["peer_publishes"].isna().all()
    assert NOT_COUNTED in comparison.headline
    for text in (comparison.to_latex(), page_of(comparison)):
        assert "oracle (central)" in text and "quiet (central)" not in text
    assert "oracle (central)" in [label.get_text() for label in comparison.plot("tradeoff").figure.legends[0].texts]


@pytest.mark.parametrize(("key", "rivals"), [("prices.air_bit", {"random"}), ("prices.switch", {"random", "wmmse"})])
def test_no_break_even_along_the_price_of_signalling_is_against_it(tmp_path, key, rivals):
    comparison = compared(tmp_path, ["anneal", "random", "wmmse"], vary={key: [0.0, 1.0]})
    assert set(comparison.break_even_of()["contender"]) == rivals


def test_a_verdict_marks_it(tmp_path):
    comparison = bandshare.compare("cells", "wmmse,random", 12, settings=SETTINGS, out=tmp_path / "out", workers=1)
    assert comparison.headline.startswith("wmmse (central) has higher welfare")


def test_a_sweep_marks_the_label_that_names_it_or_else_its_title(tmp_path):
    def swept(vary):
        return bandshare.sweep("cells", 2, vary=vary, settings=SETTINGS, out=tmp_path / next(iter(vary)), workers=1)

    by_rule = swept({"groups.0.rule": ["anneal", "wmmse"]})
    assert [row[0] for row in by_rule.tables()[0].rows] == ["anneal", "wmmse (central)"]
    by_age = swept({"groups.0.age": [0, 1]})
    assert by_age.tables()[0].title.startswith("cells with wmmse (central)")
    assert NOT_COUNTED in by_age.headline
    assert "wmmse (central)" in page_of(by_rule) and "wmmse (central)" in page_of(by_age)


def test_a_confirmation_marks_it(tmp_path):
    vary = {"groups.0.rule": ["anneal", "wmmse"]}
    sweep = bandshare.sweep("cells", 3, vary=vary, settings=SETTINGS, confirm=True, out=tmp_path / "out", workers=1)
    assert "chose rule = wmmse (central)." in sweep.headline


def test_the_list_of_rules_and_the_check_of_a_rule_mark_it(capsys):
    rules_command("wmmse")
    assert f"wmmse  (central: its {NOT_COUNTED})" in capsys.readouterr().out
    assert "it is central" in bandshare.check_rule("wmmse")[0].check
