import json
import os
import subprocess
import sys

import pytest

from bandshare_agents.registry import BUILT_IN
from bandshare_protocol.errors import InputError
from tests import ROOT
from tests.playing import experiment_of, metrics_of, whole_run

SOURCE = '''
from pydantic import Field
from bandshare import Rule

class Camper(Rule):
    """Camps on [bold]one[/oops] band.

    Not shown."""

    class Parameters(Rule.Parameters):
        band: int = Field(0, ge=0, description="Where it camps.")

    def choose(self, seen):
        return self.parameters.band
'''


def install(site, package, entry_points):
    """Lay out a distribution as an installer leaves it."""
    metadata = site / f"{package}-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[bandshare.rules]\n{entry_points}\n")
    (site / f"{package}.py").write_text(SOURCE)


@pytest.fixture
def site(tmp_path, monkeypatch):
    install(tmp_path, "lab_rules", "camper = lab_rules:Camper\nbroken = lab_rules:Missing")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "200")
    return tmp_path


def output_of(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "bandshare", *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_an_installed_rule_runs_and_its_parameters_are_checked(site):
    settings = {"rounds": 5, "groups.0.rule": "camper"}
    assert (whole_run(experiment_of("network2", settings | {"groups.0.band": 1})).band[1:] == 1).all()
    with pytest.raises(InputError, match=r"groups.0.band: -1 is not allowed"):
        experiment_of("network2", settings | {"groups.0.band": -1})
    assert output_of("check-rule", "camper").count("passed") == 3


def test_a_name_that_two_packages_claim_is_refused(site):
    install(site, "other_rules", "camper = other_rules:Camper")
    with pytest.raises(InputError, match="lab_rules:Camper and other_rules:Camper"):
        experiment_of("network2", {"groups.0.rule": "camper"})


def test_the_list_shows_installed_rules_as_written_and_survives_a_broken_one(site):
    shown = output_of("rules")
    for text in ("Camps on [bold]one[/oops] band.", "band = 0", "Where it camps.", "'broken' does not load", *BUILT_IN):
        assert text in shown
    assert "Not shown" not in shown


def test_the_list_as_json_has_defaults_and_says_who_talks():
    rules = {rule["name"]: rule for rule in json.loads(output_of("rules", "--json"))}
    assert rules["lastra"]["parameters"]["epsilon"]["default"] == {"start": 0.5, "power": 1}
    assert (rules["lastra"]["talks"], rules["exponential"]["talks"]) == (False, True)


def test_the_example_rule_ends_fair():
    assert metrics_of(experiment_of(ROOT / "examples/my_rule.toml")).fair[-1]


def test_the_built_in_rules_import_no_numpy():
    code = (
        "import sys, pathlib; from bandshare_agents.registry import *\n"
        "for name in BUILT_IN: find_rule(name, pathlib.Path())\n"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
