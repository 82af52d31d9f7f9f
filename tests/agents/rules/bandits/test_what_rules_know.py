"""The built-in rules are told what they use, and no more."""

import pytest

import bandshare
from bandshare_agents.registry import BUILT_IN
from tests.playing import RADIO_RULES, experiment_of, whole_run


@pytest.mark.parametrize("rule", [rule for rule in BUILT_IN if rule not in RADIO_RULES])
def test_every_rule_runs_where_the_qualities_are_unknown(rule):
    assert whole_run(experiment_of("nine-bands", {"groups.0.rule": rule, "rounds": 20})).rounds == 20


def test_a_rule_that_learns_from_its_throughput_is_told_nothing_else():
    experiment = experiment_of("network2")
    assert experiment.rules[0].needs == () and experiment.medium().outcomes.quality_for(0) == (0.5, 0.5)


@pytest.mark.parametrize("known", [True, False])
def test_a_users_subclass_of_such_a_rule_keeps_the_public_facts(tmp_path, known):
    (tmp_path / "mine.py").write_text(
        "from bandshare_agents.rules.lastra import Lastra\nclass Mine(Lastra):\n    def start(self):\n"
        f"        assert self.users == 10 and (self.quality[0] < self.quality[1]) is {known}\n"
        "        return super().start()\n"
    )
    settings = {"groups.0.rule": f"{tmp_path}/mine.py:Mine", "rounds": 3, "spectrum.known": known}
    assert whole_run(experiment_of("network2", settings)).rounds == 3


def test_so_does_a_learner_in_its_place():
    observations, _ = bandshare.parallel_env("network2").reset()
    assert observations["learner_0"]["quality"] == pytest.approx([0.2, 0.8])
