"""A scenario's rules and its model, found and checked against each other. This runs the user's code."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import from_json, to_json

from bandshare_agents.assumptions import ASSUMPTIONS
from bandshare_agents.registry import BUILT_IN, EXTERNAL, FIXED, POLICY, FoundRule, open_rule, rule_in
from bandshare_agents.rule import PUBLIC_FACTS, Rule
from bandshare_channel.block import COLUMNS
from bandshare_channel.controls import Control
from bandshare_channel.models import find_model
from bandshare_channel.models.model import Model
from bandshare_channel.models.real import Real
from bandshare_channel.network import model_controls, model_parameters
from bandshare_experiment.scenario.arms import check_arms, untried_controls
from bandshare_experiment.scenario.clocks import Clock, take_clock
from bandshare_experiment.scenario.controls import (
    ControlRange,
    allowed_controls,
    built_in_controls,
    controls_in_use,
    refuse_unknown_controls,
)
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.model_methods import check_methods
from bandshare_experiment.scenario.offers import Offer
from bandshare_experiment.scenario.tables import DEMAND, Demand, Group, Scenario
from bandshare_experiment.scenario.traffic import check_traffic
from bandshare_experiment.store.migrations import FORMER_RULES, former_defaults
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.bundle import Bundle
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.declared import find_bundle
from bandshare_protocol.user_code.loading import Code, FileCode, load
from bandshare_protocol.validation import suggestion, validate
from bandshare_protocol.wire.controls import SILENT
from bandshare_protocol.wire.messages import Outcome
from bandshare_protocol.wire.seating import OverPeriod
from bandshare_protocol.world.settings import REAL, Announcing, Payoff

RESERVED_FIELDS = {*COLUMNS, *Outcome.__annotations__, *PUBLIC_FACTS, "user", "name"}
FREE_RUNNING_HEARTBEAT = 10
"""In rounds. A neighbour that was away would otherwise never hear of a change."""


@dataclass(frozen=True)
class GroupRule:
    """A group's rule, found and checked. The class is None for foreign agents."""

    rule_class: type[Rule] | None
    parameters: Rule.Parameters
    table: dict[str, Any]
    """The parameters as JSON, with their defaults."""
    announce: Announcing | None
    """None for a rule that does not talk."""
    needs: tuple[str, ...] = PUBLIC_FACTS
    """All that its users are told beside their throughput."""
    controls: dict[str, tuple[float, ...]] = field(default_factory=dict)
    name: str = EXTERNAL
    code: Code | None = None
    demand: float | None = None
    """In Mbit/s."""
    measures_neighbours: bool = False
    """Whether it needs an outcome with a value for each neighbour."""
    clock: Clock | None = None
    """None if its users decide in every round."""
    over_period: dict[str, OverPeriod] = field(default_factory=dict)
    """For those of its needs for which the model declares it."""
    assumes: tuple[str, ...] = ()
    """With these parameters."""
    tries_silence: bool = False
    """Whether the group has `silent = true`, which makes silence an arm."""
    untried: tuple[str, ...] = ()
    """The controls that have several values, and that a rule which plays arms leaves at the usual one."""
    ranges: dict[str, ControlRange] = field(default_factory=dict)
    """The controls that it may set to any number between two ends. `controls` has their levels."""

    @property
    def offered_controls(self) -> dict[str, tuple[float, ...]]:
        """What its stations are given to choose from."""
        return {name: values for name, values in self.controls.items() if name not in self.untried}

    @property
    def offered_ends(self) -> dict[str, tuple[float, float]]:
        """Of the ranges among those. A fixed user chooses nothing."""
        if self.name == FIXED:
            return {}
        return {name: (each.low, each.high) for name, each in self.ranges.items() if name not in self.untried}

    @property
    def knows_neighbours(self) -> bool:
        return self.announce is not None or "sensed" in self.needs or self.measures_neighbours

    @property
    def bundle(self) -> Bundle | None:
        """The files of a rule that is not installed."""
        return self.code.bundle if isinstance(self.code, FileCode) else None

    def for_one_of(self, users: int) -> tuple[type[Rule], Rule.Parameters, Code | None]:
        """The class, parameters and code for one user, who shares nothing that can change with the others."""
        assert self.rule_class, "a foreign agent has no station here"
        if self.code is None:
            return self.rule_class, self.parameters, None
        code = self.code.for_one_of(users)
        if code is self.code and not _can_change(self.parameters):
            return self.rule_class, self.parameters, code
        rule_class = self.rule_class if code is self.code else rule_in(code, self.name)
        with code_context.inside(code):
            return rule_class, rule_class.Parameters.model_validate(from_json(to_json(self.table))), code

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle could not find a class in a rule's helper module."""
        if self.bundle:
            return _found_again, (dict(list(vars(self).items())[2:]),)
        return GroupRule, tuple(vars(self).values())


def _can_change(parameters: Rule.Parameters) -> bool:
    try:
        hash(parameters)
    except TypeError:  # it holds a list, a dict or a set
        return True
    return bool(parameters.__pydantic_private__)


def _found_again(fields: dict[str, Any]) -> GroupRule:
    rule = rule_in(fields["code"], fields["name"])
    with code_context.inside(fields["code"]):
        return GroupRule(rule, rule.Parameters.model_validate(fields["table"]), **fields)


def find_rules(file: ScenarioFile, scenario: Scenario) -> list[GroupRule]:
    payoff, code = find_payoff(file, scenario)
    model = find_model(payoff.model, code)
    groups = {f"groups.{index}": group for index, group in enumerate(scenario.groups)}
    found = {key: _opened(file, group, key) for key, group in groups.items()}
    named = {name for key, group in groups.items() for name in _named_controls(group, found[key])}
    controls = controls_in_use(model_controls(payoff, code), named)
    return [_rule(file, group, found[key], key, model, controls, scenario) for key, group in groups.items()]


def find_payoff(file: ScenarioFile, scenario: Scenario) -> tuple[Payoff, FileCode | None]:
    """The scenario's [payoff], checked, and the code of a user's own model."""
    payoff = scenario.payoff
    code = None
    try:
        if split_file_name(payoff.model):
            bundle, parameters = find_bundle(payoff.model, payoff.parameters, file.folder)
            payoff = payoff.model_copy(update=parameters)
            code = load(bundle)
        model = find_model(payoff.model, code)
    except InputError as error:
        raise InputError(f"{file.source}: payoff.model: {error}") from error
    check_methods(model, scenario, file.source)
    check_traffic(scenario, model, file.source)
    for name in {*model.controls, *model.outcomes()} & RESERVED_FIELDS:
        raise InputError(f"{file.source}: payoff.model: bandshare has a field named '{name}'. Rename the model's.")
    for name in payoff.parameters.keys() - model.Parameters.model_fields:
        cure = suggestion(name, dict.fromkeys([*Payoff.model_fields, *model.Parameters.model_fields]))
        raise InputError(f"{file.source}: payoff.{name}: unknown key. {cure}")
    with code_context.inside(code):
        table = model_parameters(model, payoff, file.source).model_dump(mode="json", exclude_none=True)
    return payoff.model_copy(update=table), code


def is_parameter(rule: str, parameters: Collection[str], key: str, value: Any) -> bool:
    """Whether a group's key is the rule's, if the model has a control of that name.

    No built-in rule takes a list or a range.
    """
    is_range = isinstance(value, dict) and bool(value.keys() & {"low", "high", "levels"})
    return key in parameters and not (rule in BUILT_IN and (is_range or isinstance(value, list)))


def _opened(file: ScenarioFile, group: Group, key: str) -> FoundRule | None:
    """None for foreign agents."""
    if group.rule == EXTERNAL:
        return None
    try:
        return open_rule(group.rule, file.folder, group.parameters)
    except InputError as error:
        raise InputError(f"{file.source}: {key}.{'network' if group.rule == POLICY else 'rule'}: {error}") from error


def _named_controls(group: Group, found: FoundRule | None) -> set[str]:
    """The group's keys that would set a control of their name, and the control that its rule cannot do without."""
    taken = {} if found is None else found.rule_class.Parameters.model_fields
    named = {key for key, value in group.parameters.items() if not is_parameter(group.rule, taken, key, value)}
    named.update(group.controls or {})
    if _needs_silence(found):
        named.add(SILENT)
    return named


def _needs_silence(found: FoundRule | None) -> bool:
    return found is not None and found.rule_class.needs_silence


def _allow_silence(stated: dict[str, Any], offer: Offer, rule: str, where: str) -> None:
    """For a rule that cannot work without it."""
    if SILENT not in offer.sets:
        raise InputError(
            f"{where}.rule: {rule} must be able to stay silent, which {offer.source} does not allow. Use another rule."
        )
    if stated.setdefault(SILENT, [0, 1]) not in (True, [0, 1], [1, 0]):
        raise InputError(f"{where}.{SILENT}: {rule} chooses for itself when to stay silent. Remove the key.")


def _rule(
    file: ScenarioFile,
    group: Group,
    found: FoundRule | None,
    key: str,
    model: type[Model],
    in_use: Mapping[str, Control],
    scenario: Scenario,
) -> GroupRule:
    taken = {} if found is None else found.rule_class.Parameters.model_fields
    given = group.parameters if found is None else found.parameters
    named = [name for name in model.controls if name in given]
    shorthand = {name: given.pop(name) for name in named if not is_parameter(group.rule, taken, name, given[name])}
    offer = Offer.of(scenario, model, group)
    where = f"{file.source}: {key}"
    if not scenario.was_saved:  # that lists every control, and --set must be able to replace one
        for name in sorted(shorthand.keys() & (group.controls or {}).keys()):
            raise InputError(f"{where}.{name}: controls.{name} is set too. Remove one of the two.")
    stated = offer.settable(model, (group.controls or {}) | shorthand, where)
    if _needs_silence(found):
        _allow_silence(stated, offer, group.rule, where)
    is_former = scenario.rule_defaults == FORMER_RULES
    # A fixed user chooses nothing, so there `true` says that it is silent.
    tries_silence = stated.get(SILENT) is True and group.rule != FIXED and not is_former
    if tries_silence:
        stated[SILENT] = [0, 1]
    refuse_unknown_controls(model.controls, stated, where)
    if scenario.payoff.model == REAL and (unset := in_use.keys() - stated.keys()):
        raise InputError(
            f"{where}.{min(unset)}: another group sets it, and no real radio is given a default. Set it here too."
        )
    controls, ranges = allowed_controls(in_use, stated, file.source, key)
    needs: tuple[str, ...] = ("sensed",) if group.sensing else ()
    demand = None
    if DEMAND in given and DEMAND not in taken:
        demand = validate(Demand, {DEMAND: given.pop(DEMAND)}, file.source, key).demand_mbps
    clock = take_clock(given, taken, group, scenario.rounds, file.source, key)
    if found is None:
        needs = (*PUBLIC_FACTS, *needs)
        return GroupRule(None, Rule.Parameters(), given, group.announce, needs, controls, demand=demand, ranges=ranges)
    shown = f"the policy {given['network']}" if group.rule == POLICY and found.code else group.rule
    needs += offer.needs_of(found.rule_class, shown, where)
    for name in found.rule_class.needs_controls:
        offer.check_control(name, name in controls, shown, where)
    if is_former:
        found = found._replace(parameters=former_defaults(found.rule_class) | found.parameters)
    if scenario.mobility or scenario.fading_has_memory or scenario.radio:  # real levels drift too
        found = found._replace(parameters={**found.rule_class.moving_defaults, **found.parameters})
    with code_context.inside(found.code):
        checked = _checked(file, found, group, key, offer.model is None)
    needs += tuple(name for name in found.rule_class.uses_with(checked.parameters) if offer.tells(name))
    outcomes = {name: each for name, each in offer.outcomes.items() if name in needs}
    rule = replace(
        checked,
        tries_silence=tries_silence,
        needs=tuple(dict.fromkeys(needs)),
        controls=controls,
        ranges=ranges,
        demand=demand,
        measures_neighbours=any(outcome.per_neighbour for outcome in outcomes.values()),
        clock=clock,
        over_period={name: outcome.over_period for name, outcome in outcomes.items() if outcome.over_period},
    )
    if scenario.free_running and rule.announce and rule.announce.on == "change" and not rule.announce.heartbeat:
        rule = replace(rule, announce=rule.announce.model_copy(update={"heartbeat": FREE_RUNNING_HEARTBEAT}))
    if found.rule_class.plays_arms:
        bands_only = is_former and group.rule in BUILT_IN
        rule = replace(rule, untried=untried_controls(controls, tries_silence, bands_only))
        check_arms(found.rule_class, model, scenario.bands or 1, rule.offered_controls, where)
    return rule


def _checked(file: ScenarioFile, found: FoundRule, group: Group, key: str, on_radios: bool) -> GroupRule:
    rule = found.rule_class
    known = [*rule.Parameters.model_fields, *Group.model_fields, *Clock.model_fields]
    for name in found.parameters:
        if name in known:
            continue
        if name in Real.controls and on_radios:
            raise InputError(f'{file.source}: {key}.{name}: a real radio sets it only under payoff.model = "{REAL}".')
        if models := built_in_controls().get(name):
            kind = "a radio model" if len(models) > 1 and name != SILENT else "another model"
            if "wifi" in models and "sinr" not in models:
                kind = "the model wifi"
            cure = "Set payoff.model = " + " or ".join(f'"{model}"' for model in models)
            raise InputError(f"{file.source}: {key}.{name}: this key needs {kind}. {cure}.")
        raise InputError(f"{file.source}: {key}.{name}: unknown key for {group.rule}. {suggestion(name, known)}")
    for name in rule.Parameters.model_fields.keys() & Group.model_fields.keys():
        raise InputError(f"{file.source}: {key}.rule: '{name}' is a key of every group. Rename that parameter.")
    if group.announce and not rule.talks:
        cure = "Remove the key." if group.rule in BUILT_IN else "Set talks = True in its class, or remove the key."
        if group.rule == POLICY:
            cure = "Train it with this key, or remove the key."
        raise InputError(f"{file.source}: {key}.announce: {group.rule} sends no announcements. {cure}")
    parameters = validate(rule.Parameters, found.parameters, file.source, key)
    table = parameters.model_dump(mode="json", exclude_none=True)
    saved = validate(rule.Parameters, table, file.source, key)
    for name in (name for name, value in parameters if value != getattr(saved, name)):
        raise InputError(
            f"{file.source}: {key}.{name}: {getattr(parameters, name)!r:.60} does not survive being saved and read "
            "again, so agents would get another value. Give a plain finite value, and convert it in start()."
        )
    announce = rule.announcing_with(parameters, group.announce or rule.announcing) if rule.talks else None
    assumes = _assumptions(rule, parameters, f"{file.source}: {key}.rule")
    return GroupRule(rule, parameters, table, announce, name=group.rule, code=found.code, assumes=assumes)


def _assumptions(rule: type[Rule], parameters: Rule.Parameters, where: str) -> tuple[str, ...]:
    stated = rule.assumes_with(parameters)
    names = (stated,) if isinstance(stated, str) else tuple(stated)
    for name in names:
        if name not in ASSUMPTIONS:
            cure = suggestion(str(name), ASSUMPTIONS)
            raise InputError(f"{where}: {rule.__name__} assumes {name!r:.60}, which bandshare cannot check. {cure}")
    return names
