"""Which users of a scenario learn, and what they are told."""

import operator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bandshare.environment.layouts import announcing_of, needs_to_observe
from bandshare.environment.rewards import needs_of_reward
from bandshare.environment.task import Task
from bandshare_agents.registry import FIXED
from bandshare_channel.arrays import Ints
from bandshare_channel.world.roster import Roster
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.unheeded_keys import refuse_unheeded
from bandshare_protocol.errors import InputError


def _learning_groups(experiment: Experiment) -> list[bool]:
    """The external ones, or else the counted ones that are not fixed, or else all that may be counted."""
    external = [rule.rule_class is None for rule in experiment.rules]
    groups = experiment.scenario.groups
    choosing = [group.rule != FIXED and group.counted is not False for group in groups]
    if any(external):
        return external
    return choosing if any(choosing) else [group.counted is not False for group in groups]


class WithLearners(Experiment):
    @classmethod
    def for_an_environment(cls, file: ScenarioFile, task: Task) -> "WithLearners":
        """A learner is told what its task needs."""
        built = cls.build(file)
        rules = list(built.rules)
        for group in np.flatnonzero(_learning_groups(built)).tolist():
            rule = rules[group]
            if rule.clock if rule.rule_class else rule.table.get("period", 1) != 1:
                raise InputError(
                    f"{file.source}: groups.{group}.period: a learner acts in every step. Set it to 1 and repeat "
                    'actions yourself, or add a group with rule = "external" to learn among these users.'
                )
            needs = (*needs_to_observe(built, group, task), *needs_of_reward(built, group, task))
            announce = announcing_of(built, group, task)
            rules[group] = replace(rule, needs=tuple(dict.fromkeys(needs)), announce=announce, untried=())
        built = replace(built, rules=rules)
        refuse_unheeded([built], learners=True)
        built.prepare_model()
        return built

    @cached_property
    def learners(self) -> Ints:
        """Groups may differ in their controls, and a seed may move them, so then learners go by group."""
        users = np.flatnonzero(np.array(_learning_groups(self))[self.group_of])
        return users[np.argsort(self.group_of[users], kind="stable")] if self.network.controls else users

    @cached_property
    def roster(self) -> Roster:
        """Nobody plans for learners who take the place of a central rule."""
        roster = super().roster
        return replace(roster, central=[group for group in roster.central if not group.users[self.learners].any()])


def checked_seed(seed: Any) -> int:
    if not hasattr(seed, "__index__") or operator.index(seed) < 0:
        raise InputError(f"The seed is {seed!r:.60}. Give a whole number from 0 up.")
    return int(seed)
