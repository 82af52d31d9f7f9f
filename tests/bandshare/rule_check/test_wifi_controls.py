"""`check-rule` finds a world for a rule that chooses a width or a carrier-sense threshold."""

import pytest

import bandshare
from bandshare_protocol.errors import RunError

RULES = """
from bandshare import Action, Rule

class Widest(Rule):
    def choose(self, seen):
        return Action(seen.band, width_mhz=max(self.controls["width_mhz"]), carrier_sense_dbm=-72)

class Deafest(Rule):
    def choose(self, seen):
        return Action(seen.band, carrier_sense_dbm=self.control_ranges["carrier_sense_dbm"][1] - 0.5)

class TooWide(Rule):
    def choose(self, seen):
        return Action(seen.band, width_mhz=160)
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.py").write_text(RULES)


def test_a_rule_is_given_the_controls_that_it_reads_or_sets():
    valid, *_ = bandshare.check_rule("rules.py:Widest")
    assert "under wifi, given width_mhz and carrier_sense_dbm in its group" in str(valid)


def test_a_width_that_its_group_does_not_allow_fails():
    with pytest.raises(RunError, match=r"width_mhz=160, and this user may choose from \[20.0, 40.0\]"):
        bandshare.check_rule("rules.py:TooWide", {"width_mhz": [20, 40]})


def test_a_rule_is_given_the_range_of_thresholds_that_it_reads():
    valid, *_ = bandshare.check_rule("rules.py:Deafest")
    assert "under wifi, given a range of carrier_sense_dbm in its group" in str(valid)
