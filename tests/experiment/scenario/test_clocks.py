"""`period` and `phase` in scenarios, comparisons and environments, and on every engine."""

import jsonschema
import pytest

import bandshare
from bandshare.scenarios import open_scenario
from bandshare.scenarios.schema import scenario_schema
from bandshare.sweeps.contenders import comparison_plan
from bandshare_experiment.scenario.clocks import Clock
from bandshare_protocol.errors import InputError, RunError
from tests.brokers import needs_mosquitto
from tests.playing import experiment_of

CLOCK = {"groups.0.period": [8, 12], "groups.0.phase": "random"}
OWN_PERIOD = """
from bandshare import Rule

class Hopper(Rule):
    class Parameters(Rule.Parameters):
        period: float = 2.5

    def choose(self, seen):
        return int(seen.round / self.parameters.period) % self.bands
"""
GATED = """
import os
from bandshare_agents.rules.exponential import Exponential

class Gated(Exponential):
    def choose(self, seen):
        assert seen.round < 5 or os.path.exists({gate!r}), "the gate is shut"
        return super().choose(seen)
"""


@pytest.fixture
def hopper(tmp_path):
    (tmp_path / "hopper.py").write_text(OWN_PERIOD)
    return f"{tmp_path / 'hopper.py'}:Hopper"


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"period": 0}, r"period: 0 is not allowed. Give a whole number of rounds from 1"),
        ({"period": 2.5}, r"period: 2.5 is not allowed"),
        ({"period": True}, r"period: True is not allowed"),
        ({"period": [8, 10, 12]}, r"period: \[8, 10, 12\] is not allowed"),
        ({"period": [12, 8]}, r"period: the shorter period comes first. Write \[8, 12\]"),
        ({"period": 10, "phase": 10}, r"phase: 10 is not under the period, 10. Use at most 9"),
        ({"period": [8, 12], "phase": 9}, r"phase: 9 is not under the least period, 8"),
        ({"period": 10, "phase": "any"}, r"phase: 'any' is not allowed"),
        ({"phase": "random"}, r"phase: these users decide in every round. Add a period"),
        ({"period": 100}, r"period: .* never decide in its 100 on the air. Use a shorter period"),
        ({"period": [2, 30], "join": 50, "leave": 70}, r"period: .* never decide in its 20 on the air"),
        ({"period": 10, "rule": "fixed", "band": 0}, r"period: a fixed user never decides. Remove"),
        ({"perod": 10}, r"perod: unknown key for lastra. Did you mean 'period'"),
    ],
)
def test_a_bad_clock_is_refused_with_its_place_and_a_cure(keys, complaint):
    with pytest.raises(InputError, match=rf"^network2\S*: groups\.0\.{complaint}"):
        experiment_of("network2", {"rounds": 100, "groups.0": {"rule": "lastra", "count": 3} | keys})


def test_a_rules_own_parameter_wins(hopper):
    group = {"rule": hopper, "count": 2, "period": 4}
    (rule,) = experiment_of("network2", {"groups.0": group}).rules
    assert (rule.clock, rule.table) == (None, {"period": 4})
    with pytest.raises(InputError, match=r"groups\.0\.phase: 'period' is a parameter of"):
        experiment_of("network2", {"groups.0": group | {"phase": 1}})


def test_the_schema_knows_both_keys():
    validator = jsonschema.Draft202012Validator(scenario_schema())
    good, bad = [{"period": 10, "phase": 3}, {"period": [8, 12], "phase": "random"}], [{"period": 0}, {"phase": "any"}]
    verdicts = [validator.is_valid({"groups": [{"rule": "lastra"} | keys]}) for keys in good + bad]
    assert verdicts == [True, True, False, False]


def clocks_compared(settings, rules=None, vary=None):
    plan = comparison_plan(open_scenario("network2", settings), rules, 1, vary, settings)
    return [setting.experiment.rules[0].clock for setting in plan.settings]


def test_contenders_share_the_clock_unless_they_give_their_own():
    contenders = [{"rule": "probe"}, {"rule": "dla", "phase": 0}, {"rule": "fixed", "band": 0}]
    shared = Clock(period=[8, 12], phase="random")
    assert clocks_compared(CLOCK | {"contenders": contenders}) == [shared, Clock(period=[8, 12]), None]
    varied = clocks_compared({}, "probe,dla", {"groups.0.period": [1, 5]})
    assert varied == [None, None, Clock(period=5), Clock(period=5)]


def test_a_comparison_never_takes_a_parameter_for_a_clock_nor_a_clock_for_a_parameter(hopper):
    own = {"groups.0": {"rule": hopper, "count": 2, "period": 4}}
    assert clocks_compared(own, [hopper, "probe"]) == [None, None]
    with pytest.raises(InputError, match="cannot share this clock"):
        clocks_compared(CLOCK, [hopper, "probe"])


def test_learners_have_no_clock_and_the_users_around_them_keep_theirs():
    with pytest.raises(InputError, match=r"groups\.0\.period: a learner acts in every step"):
        bandshare.parallel_env("network2", CLOCK)
    groups = [{"rule": "random", "count": 9, "period": 4}, {"rule": "external", "count": 1}]
    env = bandshare.parallel_env("network2", {"groups": groups, "spectrum.feedback": "expected"})
    env.reset(seed=1)
    rewards = [env.step({"learner_0": 0})[1]["learner_0"] for _ in range(24)]
    assert rewards == [reward for reward in rewards[::4] for _ in range(4)]
    assert len(set(rewards)) > 1


@needs_mosquitto
def test_processes_resume_in_the_middle_of_a_period_and_give_the_digest_of_memory(tmp_path):
    (tmp_path / "gated.py").write_text(GATED.format(gate=str(gate := tmp_path / "gate")))
    clock = {"count": 2, "period": [3, 6], "phase": "random"}
    groups = [
        clock | {"rule": f"{tmp_path / 'gated.py'}:Gated", "sensing": True, "gamma": 0.001},
        clock | {"rule": "proportional-imitation", "announce": {"heartbeat": 2}},
        clock | {"rule": "pool", "join": 7, "leave": 70},
        {"rule": "lastra", "count": 1, "period": 7, "phase": 2},
    ]
    settings = {"rounds": 90, "patience": 60, "groups": groups, "peer_links": {"loss": 0.2, "delay": 2}}
    with pytest.raises(RunError, match="the gate is shut"):
        bandshare.run("network1", settings=settings, on="memory", out=tmp_path / "run")
    gate.touch()
    summary = bandshare.resume(tmp_path / "run", on="processes").summary
    memory = bandshare.run("network1", settings=settings, on="memory", out=tmp_path / "whole").summary
    assert (summary["engine"], len(summary["resumed_at"])) == ("processes", 1)
    assert summary["digest"] == memory["digest"]
    assert summary["messages"]["peer"]["heard"] == memory["messages"]["peer"]["heard"] > 0


def test_a_foreign_agent_gets_the_keys_as_parameters_and_a_learner_is_refused_them():
    settings = {"groups.0": {"rule": "external", "count": 2, "period": 10}}
    place = experiment_of("network1", settings).place(0)
    assert (place.parameters, place.clock) == ({"period": 10}, None)
    with pytest.raises(bandshare.InputError, match="a learner acts in every step"):
        bandshare.parallel_env("network1", settings)


def test_a_rule_that_never_settles_does_not_seem_to_on_a_slow_clock(tmp_path):
    settings = {
        "rounds": 400,
        "groups.0": {"rule": "random", "count": 1, "period": 50},
        "spectrum.availability": [1, 1],
    }
    assert not bandshare.run("network1", settings=settings, on="memory", out=tmp_path / "run").summary["settled"]
