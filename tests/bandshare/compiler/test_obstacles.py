"""An obstacle names a line that the rule's author can change."""

import linecache
from pathlib import Path

from bandshare.compiler.translations import program_for
from bandshare_agents.registry import ENTRY_POINT_GROUP
from tests.playing import experiment_of

INSTALLED_RULE = """from bandshare import Rule
from printing_helper import report

class Loud(Rule):
    def choose(self, seen):
        if seen.round == 5:
            print(seen.band)
        report(seen.band)
        return 0
"""


def test_an_obstacle_inside_pydantic_is_blamed_on_the_line_of_the_rule():
    obstacles = program_for(experiment_of("d2d", {"groups.0": {"rule": "anneal", "count": 20}})).obstacles
    assert [each for each in obstacles if "pydantic" in Path(each.file).parts] == []
    blamed = [each for each in obstacles if "__pydantic_extra__" in each.reason]
    assert blamed and all("bandshare_agents" in Path(each.file).parts for each in blamed)
    assert all("payoff.parameters" in linecache.getline(each.file, each.line) for each in blamed)


def test_an_installed_rule_is_blamed_on_its_own_lines_and_not_on_its_librarys(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    (details := folder / "loud_rule-1.dist-info").mkdir(parents=True)
    (details / "METADATA").write_text("Name: loud_rule\nVersion: 1\n")
    (details / "entry_points.txt").write_text(f"[{ENTRY_POINT_GROUP}]\nloud = loud_rule:Loud\n")
    (folder / "loud_rule.py").write_text(INSTALLED_RULE)
    (folder / "printing_helper.py").write_text("def report(band):\n    print(band)\n")
    monkeypatch.syspath_prepend(folder)
    obstacles = program_for(experiment_of("network2", {"groups.0": {"rule": "loud", "count": 2}})).obstacles
    assert [str(each) for each in obstacles if "print()" in each.reason] == [
        f"{folder / 'loud_rule.py'}, line 7: print() is not compiled",
        f"{folder / 'loud_rule.py'}, line 8: inside printing_helper.report(), print() is not compiled",
    ]
