"""The groups whose rule is a central baseline, and the worlds in which the channel model can plan for them."""

from collections.abc import Sequence

import numpy as np

from bandshare_agents.central_rule import CENTRAL_RULES, CentralRule
from bandshare_channel.arrays import Ints
from bandshare_channel.models.model import Model
from bandshare_channel.models.simulator_model import SimulatorModel
from bandshare_channel.planning.wmmse import MAX_LINKS
from bandshare_channel.world.central_groups import WMMSE, CentralGroup, Planning
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import POWER
from bandshare_protocol.world.settings import World


def central_groups(
    rules: Sequence[GroupRule], group_of: Ints, clocks: tuple[Ints, Ints] | None, objective: str
) -> tuple[CentralGroup, ...]:
    """Groups with the same rule and parameters share one planner."""
    members: dict[Planning, list[int]] = {}
    for index, rule in enumerate(rules):
        if rule.name in CENTRAL_RULES:
            members.setdefault(Planning(rule.name, objective, **rule.table), []).append(index)
    periods, phases = clocks or (np.ones_like(group_of), np.zeros_like(group_of))
    return tuple(CentralGroup(planning, np.isin(group_of, own), periods, phases) for planning, own in members.items())


def check_central(scenario: Scenario, rules: Sequence[GroupRule], world: World, model: type[Model], users: int) -> None:
    for index, rule in enumerate(rules):
        if not (rule.rule_class and issubclass(rule.rule_class, CentralRule)):
            continue
        if fault := _fault_of(rule, world, model, users):
            raise InputError(f"groups.{index}.rule: {fault}")
        if not scenario.counted_groups[index]:
            raise InputError(f"groups.{index}.counted: {rule.name} plans for users who are counted. Remove the key.")
        age = rule.table["age"]
        if age >= world.rounds:
            raise InputError(f"groups.{index}.age: no plan would arrive in {world.rounds:,} rounds. Lower it.")
        if age and world.stop:
            cure = "Remove [stop], or set age = 0."
            raise InputError(f"groups.{index}.age: the stop rule could end the run before a plan arrives. {cure}")


def _fault_of(rule: GroupRule, world: World, model: type[Model], users: int) -> str | None:
    name = rule.name
    if name not in CENTRAL_RULES:
        return (
            f"{name} extends a central rule, but only {' and '.join(CENTRAL_RULES)} themselves are planned for. "
            "Name one of those, or subclass bandshare.Rule."
        )
    if world.radio:
        return f"{name} plans inside the channel model, which real radios do without. Use another rule."
    if name == WMMSE:
        return _fault_of_wmmse(world, model, users)
    if issubclass(model, SimulatorModel):
        return f"{name} asks the model what each plan would pay, which {model.program} cannot say. Use another rule."
    if not model.defines("expected"):
        return f"{name} asks the model what each plan would pay. Give {world.payoff.model} a method expected()."
    return None


def _fault_of_wmmse(world: World, model: type[Model], users: int) -> str | None:
    if not (world.propagation and POWER in model.controls):
        return (
            f"wmmse needs a model with gains and {POWER}, unlike {world.payoff.model}. "
            'Set payoff.model = "sinr", or use rule = "central".'
        )
    if world.bands > 1:
        return f'wmmse sets powers on one band, and there are {world.bands}. Keep one band, or use rule = "central".'
    if users > MAX_LINKS:
        return f"wmmse holds the gains of all pairs, for up to {MAX_LINKS:,} links. Use fewer than {users:,}."
    return None
