"""Chooses the models and the group's keys that suit a rule, and tries it with them.

The first trial goes by what the rule declares. If the rule then sets or looks for something that it does not have, the
next trial has that too.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from bandshare.rule_check.checks import TrialError
from bandshare.rule_check.noting import Notes
from bandshare.rule_check.traces import Evidence, Trial
from bandshare.rule_check.trial_wifi import TRIAL_RANGES, TRIAL_VALUES
from bandshare.rule_check.worlds import RADIO_POWERS, model_class, play, radio_keys
from bandshare_agents.registry import open_rule
from bandshare_agents.rule import PUBLIC_FACTS, Rule
from bandshare_channel.models import GRAPH_GAMES, find_model
from bandshare_channel.models.common_outcomes import POSITION, QUEUE_OUTCOMES
from bandshare_experiment.scenario.tables import DEMAND
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import POWER, SILENT

RADIO_MODELS = ("sinr", "wifi")
_MODELS = (*GRAPH_GAMES, *RADIO_MODELS)
_VALUES = {**TRIAL_VALUES, SILENT: [0, 1]}
"""For the controls that a user has only if its group lists them."""
_RANGES = {POWER: {"low": RADIO_POWERS[0], "high": RADIO_POWERS[-1]}, **TRIAL_RANGES}
OPEN_END = 100
"""How far from its default a range goes, where a model sets its control no limit."""


@dataclass(frozen=True)
class Wants:
    """What a rule is known to use."""

    outcomes: frozenset[str]
    controls: frozenset[str]
    ranges: frozenset[str] = frozenset()
    links: bool = False
    """Whether it uses what only a radio model has, such as the bands' edges."""
    sensing: bool = False


def play_together(rule: str, parameters: dict[str, Any], bands: int | None, model: str | None) -> Evidence:
    """Of every trial that the rule passed. A failure counts unless another trial has more of what the rule uses."""
    rule_class = open_rule(rule, Path.cwd(), parameters).rule_class
    given = parameters.keys() - rule_class.Parameters.model_fields.keys()
    controls = _names(rule_class.needs_controls) | (given & radio_keys() - {DEMAND})
    wants = Wants(_names(rule_class.needs), controls, links=DEMAND in given)
    trial = _trial_for(rule_class, wants, given, model)
    if trial is None:
        raise InputError(_why_no_model_suits(rule, rule_class, wants))
    evidence = Evidence()
    tried = []
    while True:
        tried.append(trial)
        notes = Notes()
        failure = None
        try:
            evidence.add(play(rule, parameters, bands, trial, notes))
        except TrialError as error:
            failure = error
        for more in _further_wants(rule_class, wants, notes, has_failed=failure is not None):
            trial = _trial_for(rule_class, more, given, model)
            if trial and trial not in tried:
                wants = more
                break
        else:
            if failure:
                raise failure
            return evidence


def _further_wants(rule_class: type[Rule], wants: Wants, notes: Notes, has_failed: bool) -> Iterator[Wants]:
    """What the next trial could add, the likeliest first."""
    missed = notes.controls | notes.ranges
    for controls in (missed, missed & radio_keys()):  # it may also have looked for a control of some other model
        yield replace(wants, controls=wants.controls | controls, ranges=wants.ranges | notes.ranges)
    if not has_failed:
        yield replace(wants, outcomes=wants.outcomes | _names(rule_class.optional_needs))
        return
    # A misspelt control gets the right suggestion only under a model that has controls.
    if missed or _attributes_named(rule_class) & {"controls", "band_edges"}:
        yield replace(wants, links=True)
    if "sensed" in notes.read:
        yield replace(wants, sensing=True)


def _trial_for(rule_class: type[Rule], wants: Wants, given: set[str], model: str | None) -> Trial | None:
    """None if no built-in model suits. `given` are the group's keys that the user has set."""
    suiting = [name for name in _MODELS if _suits(name, rule_class, wants)]
    games = tuple(name for name in suiting if name in GRAPH_GAMES)
    radios = tuple(name for name in suiting if name in RADIO_MODELS)
    preferred = radios if wants.controls else games  # a game takes silence too, but only with a further key
    models = (model,) if model else preferred or tuple(suiting)
    if not models:
        return None
    offer = _built_in_controls if models[0] in _MODELS else _own_controls
    controls = {name: values for name, values in offer(models[0], wants).items() if name not in given}
    return Trial(() if models == tuple(GRAPH_GAMES) else models, controls, wants.sensing)


def _built_in_controls(model: str, wants: Wants) -> dict[str, Any]:
    wanted = wants.controls & find_model(model).controls.keys()
    if model in RADIO_MODELS:
        wanted -= {SILENT}  # these always allow it
    lists = {name: values for name, values in _VALUES.items() if name in wanted}
    return lists | {name: ends for name, ends in _RANGES.items() if name in wanted & wants.ranges}


def _own_controls(model: str, wants: Wants) -> dict[str, Any]:
    """Under a user's model, a rule may choose all that the model allows."""
    controls: dict[str, Any] = {}
    for name, control in model_class({"model": model}).controls.items():
        if control.choices and control.optional and name in wants.controls:
            controls[name] = list(control.choices)
        elif not control.choices and name in wants.ranges and control.low < control.high:
            low = control.low if math.isfinite(control.low) else control.default - OPEN_END
            high = control.high if math.isfinite(control.high) else control.default + OPEN_END
            controls[name] = {"low": low, "high": high}
    return controls


def _suits(model: str, rule_class: type[Rule], wants: Wants) -> bool:
    told = _told_by(model)
    optional = _names(rule_class.optional_needs)
    formulas = _names(rule_class.payoff_models)
    if formulas and model not in formulas and not (optional and optional <= told):
        return False
    if wants.links and model not in RADIO_MODELS:
        return False
    return wants.outcomes <= told and wants.controls <= find_model(model).controls.keys()


def _told_by(model: str) -> set[str]:
    told = {*PUBLIC_FACTS, "sensed", *QUEUE_OUTCOMES, *find_model(model).outcomes()}
    return told.union(POSITION) if model in RADIO_MODELS else told  # only their trial worlds all have places


def _why_no_model_suits(rule: str, rule_class: type[Rule], wants: Wants) -> str:
    cure = "Name your own model with --model"
    told = set[str]().union(*map(_told_by, _MODELS))
    if unknown := sorted(wants.outcomes - told):
        choices = ", ".join(sorted(told))
        return f"{rule} needs to know '{unknown[0]}', which no built-in model tells. {cure}, or choose from: {choices}."
    controls = radio_keys() - {DEMAND}
    if unknown := sorted(wants.controls - controls):
        choices = ", ".join(sorted(controls))
        return f"{rule} sets {unknown[0]}, which no built-in model takes. {cure}, or choose from: {choices}."
    formulas = " or ".join(sorted(_names(rule_class.payoff_models)))
    return f"{rule} works out its payoffs by the formula of {formulas}, which cannot play it here. {cure}."


def _names(declared: str | tuple[str, ...]) -> frozenset[str]:
    """A tuple of one name often lacks its comma."""
    return frozenset([declared] if isinstance(declared, str) else declared)


def _attributes_named(rule_class: type[Rule]) -> set[str]:
    owners = (owner for owner in rule_class.__mro__ if owner not in Rule.__mro__)
    codes = [value.__code__ for owner in owners for value in vars(owner).values() if isinstance(value, FunctionType)]
    for code in codes:  # it grows by the lambdas and comprehensions inside
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return {name for code in codes for name in code.co_names}
