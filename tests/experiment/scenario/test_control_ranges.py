"""A control that a group gives as { low, high } takes any number between, and lists stand on its levels."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from jsonschema import Draft202012Validator

import bandshare
from bandshare import Action, InputError
from bandshare.compiler.check import verdict_on
from bandshare.scenarios import open_scenario
from bandshare.scenarios.schema import scenario_schema
from bandshare.sweeps.contenders import comparison_plan
from bandshare.sweeps.plan import fingerprint_of
from bandshare.theory.judging.yardsticks import yardsticks
from bandshare_channel.actions import Actions
from bandshare_channel.network import Network
from bandshare_channel.planning.objectives import OBJECTIVES
from bandshare_channel.role.open_round import OpenRound
from bandshare_protocol.errors import CodeError
from tests.playing import digest_of, experiment_of, whole_run

RANGE = {"low": -10, "high": 30}
CODE = """
from bandshare import Action, Control, Model, Rule

class Anywhere(Rule):
    def choose(self, seen):
        low, high = self.control_ranges["power_dbm"]
        return Action(self.rng.randrange(self.bands), power_dbm=low + (high - low) * self.rng.random())

class Steady(Rule):
    class Parameters(Rule.Parameters):
        name: str = "power_dbm"
        value: float | str

    def choose(self, seen):
        return Action(0, **{self.parameters.name: self.parameters.value})

class Peak(Model):
    controls = {"tilt": Control(default=0, low=0, high=9)}

    def expected(self, availability, actions):
        return 1 / (1 + (actions.controls["tilt"] - 3) ** 2)
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(CODE)


def office(rule="own.py:Anywhere", model="sinr", **group):
    group = {"rule": rule, "count": 3, "power_dbm": RANGE} | group
    return {
        "rounds": 40,
        "spectrum": {"bands": "wifi-2.4-1-6-11"},
        "payoff": {"model": model},
        "topology": {"kind": "random", "side": 60, "link_distance": [3, 15]},
        "groups": [group],
    }


def play(table, out="run", on="memory"):
    return bandshare.run(table, on=on, out=out, progress=False)


@pytest.mark.parametrize(
    ("table", "levels"),
    [(RANGE, (-10, 0, 10, 20, 30)), ({"low": 0, "high": 0.3, "levels": 4}, (0, 0.1, 0.2, 0.3))],
)
def test_rules_arms_and_environments_get_the_levels(table, levels):
    scenario = office("thompson", power_dbm=table)
    rule = experiment_of(scenario).station(0).own_rule
    assert rule.controls["power_dbm"] == levels and rule.bands == 3 * len(levels)
    assert rule.control_ranges == {"power_dbm": (table["low"], table["high"])}
    assert bandshare.vector_env(scenario, copies=2).single_action_space.nvec.tolist() == [3, len(levels), 2]


def test_a_range_with_equal_ends_is_one_value():
    place = experiment_of(office(power_dbm={"low": 7, "high": 7})).place(0)
    assert place.controls["power_dbm"] == (7,) and place.control_ranges == {"power_dbm": (7, 7)}


@pytest.mark.parametrize(("high", "usual"), [(38, 20), (17, 17)])
def test_a_plain_band_gets_the_default_if_the_range_holds_it(high, usual):
    run = play(office("least-congested", power_dbm={"low": -20, "high": high}))
    assert set(run.rounds["power_dbm"]) == {usual}
    assert bandshare.load("run").network.usual_controls()["power_dbm"].tolist() == [usual] * 3


def test_any_number_gives_one_result_on_every_engine():
    in_memory = play(office())
    assert in_memory.rounds["power_dbm"].nunique() > 100
    assert play(office(), "processes", on="processes").summary["digest"] == in_memory.summary["digest"]
    assert verdict_on(experiment_of(office()), [1, 2], 40).reason == ""


@pytest.mark.parametrize("value", [30.01, -11, "loud"])
def test_a_value_outside_is_refused_with_the_cure(value):
    with pytest.raises(CodeError, match=r"a number from -10.0 to 30.0. Keep it within self.control_ranges"):
        whole_run(experiment_of(office("own.py:Steady", value=value)))


def test_the_channel_model_checks_each_users_own_range():
    table = office()
    table["groups"].append({"rule": "random", "count": 1, "power_dbm": [5, 15]})
    network = experiment_of(table).network

    def accepts(user, value):
        sent = {"bands": [0], "controls": {"power_dbm": value}}
        return OpenRound(0, 4, {user}, False, 0).accept_unusual(user, sent, network, False)

    assert [accepts(0, value) for value in (-10, 7.3, 30, 30.1, math.nan)] == [True, True, True, False, False]
    assert [accepts(3, value) for value in (5, 7.3)] == [True, False]


def test_an_environment_takes_any_number_in_an_action():
    env = bandshare.parallel_env(office("random"))
    sinr = []
    for power in (3, 4.5):
        env.reset(seed=1)
        seen, *_ = env.step({agent: Action(band, power_dbm=power) for band, agent in enumerate(env.agents)})
        sinr.append(seen["learner_0"]["sinr_db"][0])
    assert sinr[1] - sinr[0] == pytest.approx(1.5, abs=0.02)
    with pytest.raises(InputError, match="Give power_dbm a number from -10 to 30"):
        env.step(dict.fromkeys(env.agents, Action(0, power_dbm=31)))


def test_the_summary_goes_by_the_levels_and_keeps_the_exact_mean():
    run = play(office())
    powers = run.rounds.query("round >= 20")["power_dbm"]
    levels = (np.round(powers / 10) * 10).value_counts(normalize=True).sort_index()
    assert np.array(run.summary["controls"]["power_dbm"]) == pytest.approx(np.column_stack((levels.index, levels)))
    assert run.summary["mean_power_dbm"] == pytest.approx(10 * np.log10((10 ** (powers / 10)).mean()), abs=1e-8)
    assert bandshare.load("run").summary["controls"] == run.summary["controls"]
    assert "nearest to 20 dBm" in " ".join(repr(run).split())


def test_a_sweep_varies_an_end_and_pools_by_the_levels():
    vary = {"groups.0.power_dbm.high": [10, 30]}
    sweep = bandshare.sweep(office(count=2), runs=4, vary=vary, out="sweep", workers=1, progress=False)
    means = sweep.runs.groupby("groups.0.power_dbm.high")["mean_power_dbm"].mean()
    for setting, mean in zip(sweep.summary["settings"], means, strict=True):
        assert len(setting["controls"]["power_dbm"]) == 5
        assert setting["controls"]["mean power_dbm"] == [[pytest.approx(mean), 1]]


def test_a_saved_scenario_and_a_fingerprint_keep_the_range():
    table = office(power_dbm=RANGE | {"levels": 3})
    run = play(table)
    again = experiment_of("run/scenario.toml")
    assert digest_of(again) == run.summary["digest"]
    assert fingerprint_of(again) == fingerprint_of(experiment_of(table))
    assert bandshare.load("run").network.range_levels["power_dbm"].tolist() == [[-10, 10, 30]] * 3
    as_a_list = office(power_dbm=[-10, 0, 10, 20, 30])
    assert fingerprint_of(experiment_of(office())) != fingerprint_of(experiment_of(as_a_list))


def test_contenders_inherit_a_range_or_give_their_own():
    contenders = [{"rule": "lastra"}, {"rule": "exp3", "power_dbm": {"low": 0, "high": 5}}]
    plan = comparison_plan(open_scenario(office() | {"contenders": contenders}), None, 1, None, {})
    ends = [setting.experiment.place(0).control_ranges["power_dbm"] for setting in plan.settings]
    assert ends == [(-10, 30), (0, 5)]


@pytest.mark.parametrize("objective", OBJECTIVES.values(), ids=OBJECTIVES)
def test_only_a_bound_proves_an_optimum_over_levels(objective):
    def is_proven(users, powers):
        table = office(count=users, power_dbm=powers) | {"spectrum": {"bands": [[2402e6, 2422e6]]}}
        return yardsticks(experiment_of(table).network, np.ones(1), np.ones(users, bool), objective).optimum.exact

    assert is_proven(2, [-10, 0, 10, 20, 30])
    assert not is_proven(2, RANGE)
    assert is_proven(1, RANGE)


def test_a_round_between_the_levels_that_beats_them_has_no_negative_gap():
    group = {"rule": "own.py:Steady", "count": 2, "name": "tilt", "value": 3, "tilt": {"low": 0, "high": 8}}
    table = {"rounds": 6, "spectrum": {"availability": [1.0]}, "payoff": {"model": "own.py:Peak"}, "groups": [group]}
    for summary in play(table).summary, bandshare.load("run").summary:
        assert (summary["optimum"], summary["gap"], summary["optimum_exact"]) == (2, 0, False)
        assert summary["system_regret"] == pytest.approx(1.8)
    row = bandshare.sweep(table, runs=2, out="sweep", workers=1, progress=False).runs.iloc[0]
    assert (row["optimum"], row["gap"]) == (2, 0)


def test_wifi_between_the_levels_is_wifi_with_those_powers_listed():
    table = office(count=30, power_dbm={"low": -5, "high": 10, "levels": 2})
    table["topology"] = {"kind": "random", "side": 250, "link_distance": [3, 12]}
    for seed in range(4):
        ranged = experiment_of(table | {"seed": seed, "payoff": {"model": "wifi", "sensitivity_dbm": -92}}).network
        powers = np.random.RandomState(seed).uniform(-5, 10, 30)
        listed = np.column_stack((powers, np.full(30, 10.0)))
        exact = Network(ranged.world, ranged.graph, controls=ranged.controls | {"power_dbm": listed})
        actions = Actions(np.zeros(30, int), None, ranged.usual_controls() | {"power_dbm": powers})
        assert ranged.game.expected(np.ones(3), actions) == pytest.approx(exact.game.expected(np.ones(3), actions))
        loads = (network.game.outcome("load", np.ones(3), actions) for network in (ranged, exact))
        assert np.array_equal(*loads)


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"power_dbm": {"low": 9, "high": 2}}, "power_dbm.low: 9 is above high = 2. Swap the two."),
        ({"power_dbm": {"low": 0, "high": 99}}, "power_dbm.high: 99 is not allowed. Give a number from -60 to 80."),
        ({"power_dbm": RANGE | {"level": 3}}, "power_dbm.level: unknown key. Did you mean 'levels'?"),
        ({"power_dbm": {"low": 0}}, "power_dbm.high: this key is required."),
        ({"power_dbm": {"low": math.nan, "high": 2}}, "power_dbm.low: nan is not allowed. It must be a finite number."),
        ({"power_dbm": RANGE | {"levels": 1}}, "power_dbm.levels: 1 is not allowed."),
        ({"silent": {"low": 0, "high": 1}}, "silent: it cannot be a range. Give 0 or 1, or leave it out."),
        ({"controls": {"silent": {"low": 0, "high": 1}}}, "silent: it cannot be a range."),
        ({"controls": {"power_dbm": "loud"}}, "controls.power_dbm: 'loud' is not allowed. Give a number, a list"),
    ],
)
def test_a_bad_range_is_refused(keys, error):
    with pytest.raises(InputError, match=re.escape(f"groups.0.{error}")):
        experiment_of(office(**keys))


def test_the_schema_knows_ranges():
    validator = Draft202012Validator(scenario_schema())
    assert validator.is_valid(office("lastra", controls={"power_dbm": RANGE | {"levels": 3}}))
    assert not validator.is_valid(office("lastra", power_dbm={"low": 0, "top": 3}))


def test_the_rule_check_gives_a_range_to_a_rule_that_reads_one():
    bandshare.check_rule("own.py:Anywhere")
