"""`check-rule` tries a rule where it has what it uses, and names the check that it fails."""

from pathlib import Path

import pytest

import bandshare
from bandshare.rule_check.trials import play_together


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(choice, inside=""):
    lines = ["from bandshare import Action, Rule", "class Mine(Rule):", f"    {inside}", "    def choose(self, seen):"]
    Path("mine.py").write_text("\n".join([*lines, f"        return {choice}"]))
    return "mine.py:Mine"


WITH_WIDTHS = " under wifi, given width_mhz in its group"
SUITED = {
    "a declared control": (["Action(0, width_mhz=40)", "needs_controls = ('width_mhz',)"], [WITH_WIDTHS]),
    "a control that it gets": (["Action(0, width_mhz=max(self.controls.get('width_mhz', ())))"], [WITH_WIDTHS]),
    "a control that it can do without": (["int('width_mhz' in self.controls)"], ["", WITH_WIDTHS]),
    "any power": (
        ["Action(0, power_dbm=self.rng.uniform(5, 20))"],
        [" under sinr and wifi, given a range of power_dbm in its group"],
    ),
    "silence in its own game": (
        ["Action(0, silent=seen.round % 2)", "payoff_models = ('congestion',)"],
        [" under congestion, given silent in its group"],
    ),
    "optional needs": (["0", "optional_needs = ('sinr_db',)"], ["", " under sinr and wifi"]),
    "the bands' edges": (["min(range(self.bands), key=lambda band: self.band_edges[band])"], [" under sinr and wifi"]),
}


@pytest.mark.parametrize(("source", "trials"), SUITED.values(), ids=SUITED)
def test_a_rule_is_tried_with_what_it_uses(source, trials):
    assert [str(trial) for trial in play_together(written(*source), {}, None, None).trials] == trials


def test_a_control_of_no_built_in_model_asks_for_the_model():
    with pytest.raises(bandshare.InputError, match=r"sets beam, which no built-in model takes.*--model"):
        play_together(written("0", "needs_controls = ('beam',)"), {}, None, None)


OWN_MODEL = """
from bandshare import Control, Model

class Loud(Model):
    controls = {"power": Control(default=1, low=0)}

    def expected(self, availability, actions):
        return availability[actions.band] * actions.controls["power"] / (1 + actions.controls["power"])
"""


def test_a_rule_may_choose_what_its_own_model_allows_unless_its_group_lists_less():
    Path("loud.py").write_text(OWN_MODEL)
    rule = written("Action(0, power=4)")
    (trial,) = play_together(rule, {}, None, "loud.py:Loud").trials
    assert str(trial) == " under loud.py:Loud, given a range of power in its group"
    with pytest.raises(bandshare.RunError, match="set power=4"):
        play_together(rule, {"power": [1, 2]}, None, "loud.py:Loud")


def test_compiling_is_judged_with_the_range_that_the_rule_reads():
    rule = written("Action(0, power_dbm=self.control_ranges['power_dbm'][0] + 0.5)")
    assert bandshare.check_rule(rule)[-1].check == "large sweeps compile it"


FAULTS = {
    "valid bands": ["Action(99, power_dbm=10)"],
    "valid controls": ["Action(0, width_mhz=33) if 'width_mhz' in self.controls else 0"],
    "valid announcements": ["0", "talks = True\n    def announce(self, band): return 99"],
    "it reads only what it lists in `needs`": ["int(seen.sinr_db > 3)"],
    "it runs without an error": ["1 // 0"],
}


@pytest.mark.parametrize(("check", "source"), FAULTS.items(), ids=FAULTS)
def test_the_check_that_failed_is_named(check, source):
    with pytest.raises(bandshare.RunError) as caught:
        bandshare.check_rule(written(*source))
    report = str(caught.value)
    assert [line for line in report.splitlines() if line.startswith("FAILED")] == [f"FAILED   {check}"]
    assert "noting.py" not in report
