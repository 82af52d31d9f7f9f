"""A group's controls reach every rule, learner, contender and engine alike."""

from pathlib import Path

import pytest

import bandshare
from bandshare import InputError
from bandshare.compiler.check import verdict_on
from bandshare.scenarios import open_scenario
from bandshare.sweeps.contenders import comparison_plan
from tests.playing import experiment_of, whole_run

MODEL = """
from bandshare import Control, Model

class Dials(Model):
    controls = {"power": Control(default=1, low=0, high=9), "tilt": Control(default=0, low=0, high=9)}

    def expected(self, availability, actions):
        return actions.controls["power"] / 9
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def office(**group):
    return {"rounds": 4, "groups": [{"rule": "random", "count": 3} | group]}


def test_rules_learners_and_foreign_agents_get_the_scenarios_order():
    powers = [8, 17, 3, 11]
    settings = office(power_dbm=powers)
    assert list(experiment_of("office", settings).station(0).rule.controls["power_dbm"]) == powers
    assert bandshare.parallel_env("office", settings).controls["learner_0"]["power_dbm"] == powers
    foreign = experiment_of("office", office(rule="external", power_dbm=powers))
    assert list(foreign.place(0).controls["power_dbm"]) == powers


@pytest.mark.parametrize(("powers", "usual"), [([8, 17, 3], 17), ([23, 20, 3], 20)])
def test_a_plain_band_gets_the_default_or_else_the_highest_on_every_engine(powers, usual):
    settings = office(rule="least-congested", power_dbm=powers)
    experiment = experiment_of("office", settings)
    assert (whole_run(experiment).columns["power_dbm"] == usual).all()
    assert verdict_on(experiment, [1, 2], 4).reason == ""
    bandshare.run("office", settings=settings, on="memory", out="run")
    assert bandshare.load("run").network.usual_controls()["power_dbm"].tolist() == [usual] * 3
    assert list(experiment_of("run/scenario.toml").place(0).controls["power_dbm"]) == powers


def test_a_fixed_user_keeps_its_own_power_as_machine_code_and_is_told_it():
    Path("site.csv").write_text("name,x,y,channel,power_dbm\nours,0,0,,\nloud,12,3,6,23\nsoft,4,15,1,9\n")
    groups = [{"rule": "random"}, {"rule": "fixed"}]
    experiment = experiment_of("office", {"topology": {"kind": "file", "path": "site.csv"}, "groups": groups})
    assert [experiment.place(user).controls["power_dbm"] for user in range(3)] == [(20,), (23,), (9,)]
    assert verdict_on(experiment, [1, 2], 20).reason == ""


def contenders_of(group, *contenders, vary=None):
    Path("dials.py").write_text(MODEL)
    settings = {"payoff.model": "dials.py:Dials", "groups.0": {"count": 2} | group, "contenders": list(contenders)}
    plan = comparison_plan(open_scenario("network2", settings), None, 1, vary, {})
    return [setting.experiment.rules[0] for setting in plan.settings]


@pytest.mark.parametrize(
    "spelling",
    [
        {"power": [2, 5], "tilt": 3},
        {"controls": {"power": [2, 5], "tilt": 3}},
        {"controls": {"power": [2, 5]}, "tilt": 3},
    ],
)
def test_contenders_inherit_each_control_that_they_do_not_give(spelling):
    plain, by_key, by_table, dla = contenders_of(
        {"rule": "random"} | spelling,
        {"rule": "lastra"},
        {"rule": "exp3", "tilt": 7},
        {"rule": "thompson", "controls": {"tilt": 7}},
        {"rule": "dla", "power": 0.5},
    )
    assert plain.controls == dla.controls == {"power": (2, 5), "tilt": (3,)}
    assert by_key.controls == by_table.controls == {"power": (2, 5), "tilt": (7,)}
    assert dla.parameters.power == 0.5


def test_a_parameter_with_a_controls_name_is_not_inherited():
    rules = contenders_of({"rule": "dla", "power": 0.5}, {"rule": "lastra"}, {"rule": "exp3"})
    assert [rule.controls["power"] for rule in rules] == [(1,), (1,)]


def test_a_control_can_be_varied_for_all_contenders():
    rules = contenders_of({"rule": "random"}, {"rule": "lastra"}, {"rule": "exp3"}, vary={"groups.0.tilt": [1, 2]})
    assert [rule.controls["tilt"] for rule in rules] == [(1,), (1,), (2,), (2,)]


def test_a_control_that_the_model_lacks_is_refused_for_contenders_too():
    with pytest.raises(InputError, match="power_dbm: the model has no such control"):
        contenders_of({"rule": "random", "power_dbm": 10}, {"rule": "lastra"}, {"rule": "exp3"})
