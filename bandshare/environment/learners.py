"""Which users of a scenario learn, and the spaces of what they do and see."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from bandshare_agents.registry import FIXED
from bandshare_agents.rule import PUBLIC_FACTS
from bandshare_channel.arrays import Ints
from bandshare_channel.models import find_model
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.propagation import WIDEST_SHADOW, path_loss
from bandshare_channel.world.roster import Roster
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.unheeded_keys import refuse_unheeded
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import POWER
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM

LEVELS = ("sinr_db", "interference_dbm")
"""What a learner is also told under a radio model."""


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
    def for_an_environment(cls, file: ScenarioFile) -> "WithLearners":
        """A learner is told the public facts and any levels, also in place of a rule that does without them."""
        built = cls.build(file)
        radio = issubclass(find_model(built.world.payoff.model, built.model_code), RadioModel)
        told = (*PUBLIC_FACTS, *LEVELS) if radio else PUBLIC_FACTS
        learning = _learning_groups(built)
        periodic = [rule.clock if rule.rule_class else rule.table.get("period", 1) != 1 for rule in built.rules]
        for index in (index for index, learns in enumerate(learning) if learns and periodic[index]):
            raise InputError(
                f"{file.source}: groups.{index}.period: a learner acts in every step. Set it to 1 and repeat actions "
                'yourself, or add a group with rule = "external" to learn among these users.'
            )
        rules = [
            replace(rule, needs=tuple(dict.fromkeys(told + rule.needs))) if learns else rule
            for rule, learns in zip(built.rules, learning, strict=True)
        ]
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

    def controls_of(self, group: int) -> dict[str, list[float]]:
        """For each control of the model, the values to which an action's indices point."""
        return {name: list(values) for name, values in self.rules[group].controls.items()}


def checked_seed(seed: Any) -> int:
    if not hasattr(seed, "__index__") or operator.index(seed) < 0:
        raise InputError(f"The seed is {seed!r:.60}. Give a whole number from 0 up.")
    return int(seed)


def action_space(bands: int, controls: Mapping[str, Sequence[float]]) -> spaces.Space[Any]:
    sizes = [len(values) for values in controls.values()]
    return spaces.MultiDiscrete([bands, *sizes]) if math.prod(sizes) > 1 else spaces.Discrete(bands)


def observation_space(experiment: Experiment) -> spaces.Dict:
    """Its bounds are finite, as wrappers that normalize need, and hold for the topology of any seed."""
    users = experiment.users
    bands = experiment.world.bands
    game = experiment.network.game
    levels: dict[str, Any] = {}
    if isinstance(game.model, RadioModel):
        network = experiment.network
        gain = _greatest_gain_db(game.model)
        power = network.controls[POWER].max()
        noise = network.world.noise_dbm
        all_at_once = np.ceil(max(power + gain + 10 * np.log10(2 * users), *noise) + 4)  # with the noise on top
        levels["sinr_db"] = spaces.Box(NO_SIGNAL_DBM, max(math.ceil(power + gain - min(noise)) + 1, 0), (1,))
        levels["interference_dbm"] = spaces.Box(math.floor(min(noise)), float(all_at_once), (bands,))
        if not network.own_model:  # no link of any seed is better than this one
            best = Graph(1).having({"gains_db": np.array([[gain]])})
            anybodys_values = {name: np.unique(values)[None] for name, values in network.controls.items()}
            game = Network(network.world, best, controls=anybodys_values).game
    graph_varies = experiment.scenario.topology.kind == "random" or experiment.network.moves
    if graph_varies and game.exact and isinstance(game.model, GraphGame):
        most = np.max(game.model.on(Graph(users)).max_throughput())
    else:
        most = np.max(game.ask(game.model.max_throughput))
    return spaces.Dict(
        band=spaces.MultiBinary(bands),
        throughput=spaces.Box(0, float(most) * (experiment.world.payoff.band_mbps or 1), (1,)),
        quality=spaces.Box(0, 1, (bands,)),
        neighbours=spaces.Box(0, users, (bands,)),
        **levels,
    )


def _greatest_gain_db(model: RadioModel) -> float:
    """Between any two places, on any seed."""
    if model.graph.gains_db is not None:
        return max(float(model.graph.gains_db.max()), NO_SIGNAL_DBM)
    settings = model.gains.settings
    nearest = float(path_loss(settings, model.network.world.frequency, np.ones(1))[0])
    return max(settings.antenna_gain_db, 0) + WIDEST_SHADOW * max(model.gains.shadowing_db) - nearest
