"""A rule that goes by reward alone chooses among all that its group allows."""

from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare import Action, InputError, Rule, RunError
from bandshare.results.comparisons.knowledge import choices_of
from bandshare_agents.station import Station
from bandshare_protocol.wire.seating import Place, Public
from bandshare_protocol.world.settings import Payoff
from tests.bandshare.compiler.test_engine import assert_as_interpreted
from tests.playing import digest_of, experiment_of, whole_run

LEARNERS = ("lastra", "trial-and-error", "dla", "probe", "kl-ucb", "thompson", "exp3", "q-learning", "random")
FOUR_NETWORKS = {
    "rounds": 600,
    "spectrum": {"availability": [1, 1, 1]},
    "payoff": {"model": f"{Path(__file__).with_name('four_networks.py')}:FourNetworks"},
    "groups": [{"rule": "random", "count": 4, "power": [-15, 0, 15, 30]}],
}


def links(rule, **keys):
    world = {"rounds": 40, "spectrum": {"bands": "wifi-2.4-1-6-11"}, "payoff": {"model": "sinr"}}
    return world | {"topology": {"kind": "random"}, "groups": [{"rule": rule, "count": 8} | keys]}


def played(scenario, control):
    return set(np.unique(whole_run(experiment_of(scenario)).columns[control]).tolist())


def own_rule(folder, body, parent="Rule"):
    imports = "from bandshare import Rule\nfrom bandshare_agents.rules.thompson import Thompson"
    (folder / "own.py").write_text(f"{imports}\n\n\nclass Own({parent}):\n    {body}\n")
    return f"{folder / 'own.py'}:Own"


class Counting(Rule):
    plays_arms = True

    def start(self):
        self.told = []
        return 0

    def choose(self, seen):
        self.told.append(seen.band)
        return (seen.band + 1) % self.bands


def counting(controls, clock=None):
    place = Place(0, "0", 1, "counting", {}, (), (), 0, 100, controls=controls, clock=clock)
    return Station(place, Public(1, 2, 100, Payoff()), Counting, Counting.Parameters())


def test_each_arm_is_another_action_and_silence_is_one():
    station = counting({"power": (5.0, 1.0), "silent": (0.0, 1.0), "width": (20.0, 40.0)})
    actions = [station.start((0.5, 0.5)), *(station.step(round_, 0.0) for round_ in range(9))]
    loud = [Action(band, power=power, width=width) for width in (20, 40) for power in (5, 1) for band in (0, 1)]
    assert actions == [*loud, Action(1, silent=1), loud[0]]
    assert station.own_rule.told == list(range(9))


def test_a_late_choice_is_not_credited_with_the_round():
    station = counting({"power": (5.0, 1.0)})
    station.start((0.5, 0.5))
    station.step(0, 0.0)
    station.keep(0)
    station.step(1, 0.0)
    assert station.own_rule.told == [0, 0]


def test_an_arm_is_kept_for_a_whole_period():
    station = counting({"power": (5.0, 1.0)}, clock=(2, 0))
    actions = [station.start((0.5, 0.5)), *(station.step(round_, 0.0) for round_ in range(5))]
    assert actions == [Action(band, power=power) for band, power in [(0, 5), (1, 5), (0, 1)] for _ in range(2)]


@pytest.mark.parametrize("rule", LEARNERS)
def test_a_learner_chooses_its_power_and_is_not_silent_unasked(rule):
    scenario = links(rule, power_dbm=[5, 20])
    assert played(scenario, "power_dbm") == {5, 20}
    assert played(scenario, "silent") == {0}
    assert choices_of(experiment_of(scenario)) == ["band", "power_dbm"]


@pytest.mark.parametrize(
    ("rule", "silent", "values"),
    [("kl-ucb", True, {0, 1}), ("kl-ucb", False, {0}), ("kl-ucb", 1, {1}), ("fixed", True, {1}), ("cfl", True, {0})],
)
def test_silence(rule, silent, values):
    scenario = links(rule, silent=silent)
    assert played(scenario, "silent") == values
    assert ("silence" in choices_of(experiment_of(scenario))) == (len(values) == 2)


@pytest.mark.parametrize("keys", [{"silent": True}, {}])
def test_a_saved_scenario_has_the_same_arms(keys, tmp_path):
    run = bandshare.run(links("thompson", power_dbm=[5, 20], **keys), on="memory", out=tmp_path / "run")
    assert digest_of(experiment_of(run.folder)) == run.summary["digest"]


def test_agents_play_the_same_arms(tmp_path):
    scenario = links("thompson", count=2, power_dbm=[5, 20], silent=True)
    run = bandshare.run(scenario, on="processes", out=tmp_path / "run")
    assert run.summary["digest"] == digest_of(experiment_of(scenario))


def test_under_the_former_defaults_a_learner_keeps_its_power_and_true_is_always_silent():
    scenario = links("lastra", power_dbm=[5, 20], silent=True) | {"rule_defaults": 1}
    assert played(scenario, "power_dbm") == {20}
    assert played(scenario, "silent") == {1}


def test_arms_compile():
    assert_as_interpreted(links("lastra", power_dbm=[5, 20], silent=True))


def test_a_subclass_keeps_its_bands_and_gains_its_parents_parameters(tmp_path):
    rule = own_rule(tmp_path, "class Parameters(Rule.Parameters):\n        salt: int = 0", "Thompson")
    scenario = links(rule, power_dbm=[5, 20], salt=1, scale="fixed")
    assert played(scenario, "power_dbm") == {20}
    assert choices_of(experiment_of(scenario)) == ["band", "perhaps power_dbm", "perhaps silence"]


@pytest.mark.parametrize(
    ("more", "words"),
    [("", "cannot need 'quality'"), ("needs = ('load',)", "cannot need 'load'"), ("talks = True", "or talks")],
)
def test_a_rule_that_would_take_an_arm_for_a_band_is_refused(more, words, tmp_path):
    with pytest.raises(InputError, match=words):
        experiment_of(links(own_rule(tmp_path, f"plays_arms = True\n    {more}")))


def test_an_arm_that_does_not_exist_is_an_error(tmp_path):
    rule = own_rule(tmp_path, "plays_arms = True\n    needs = ()\n    def choose(self, seen): return self.bands")
    with pytest.raises(RunError, match="An arm is a whole number from 0 to 5"):
        whole_run(experiment_of(links(rule, power_dbm=[5, 20])))


def test_a_list_is_the_controls_where_a_parameter_has_its_name():
    experiment = experiment_of(FOUR_NETWORKS, {"groups.0.rule": "dla"})
    assert choices_of(experiment) == ["band", "power"]
    assert experiment.rules[0].table["power"] == 0.5


@pytest.mark.parametrize(("rule", "least", "most"), [("random", 330, 348), ("dla", 400, 440.84)])
def test_four_networks(rule, least, most):
    run = whole_run(experiment_of(FOUR_NETWORKS, {"groups.0.rule": rule}))
    assert least < run.throughput.sum(axis=1).mean() < most
