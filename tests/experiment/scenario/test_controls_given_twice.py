import pytest

import bandshare
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of

BOTH = {"count": 2, "power_dbm": 5, "controls": {"power_dbm": [10, 20]}}
RULE = """
from bandshare import Rule

class Mine(Rule):
    class Parameters(Rule.Parameters):
        power_dbm: float = 0
"""


def test_a_key_beside_its_entry_in_controls_is_refused():
    with pytest.raises(InputError, match=r"groups\.0\.power_dbm: controls\.power_dbm is set too"):
        experiment_of("office", {"groups": [BOTH | {"rule": "random"}]})


def test_a_rules_own_parameter_may_have_that_name(tmp_path):
    (tmp_path / "mine.py").write_text(RULE)
    (rule,) = experiment_of("office", {"groups": [BOTH | {"rule": f"{tmp_path}/mine.py:Mine"}]}).rules
    assert rule.parameters.power_dbm == 5 and rule.controls["power_dbm"] == (10, 20)


def test_a_saved_run_can_be_played_again_at_another_power(tmp_path):
    settings = {"rounds": 2, "groups": [{"rule": "random", "count": 2}]}
    bandshare.run("office", settings=settings, on="memory", out=tmp_path / "run")
    assert experiment_of(tmp_path / "run", {"groups.0.power_dbm": 5}).rules[0].controls["power_dbm"] == (5,)
