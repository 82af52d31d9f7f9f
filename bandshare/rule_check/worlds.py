"""The small worlds in which a rule is tried with all users in one process, and the state that they could share."""

import math
import random
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from bandshare.compiler.check import verdict_on
from bandshare.rule_check.checks import TrialError
from bandshare.rule_check.noting import Notes, NotingStation
from bandshare.rule_check.traces import Evidence, Trace, TracedStation, Trial
from bandshare.rule_check.trial_traffic import with_traffic
from bandshare.rule_check.trial_wifi import USUAL_BANDS, with_bonding
from bandshare_agents.registry import open_rule
from bandshare_agents.rule import Rule
from bandshare_agents.station import Station
from bandshare_channel.models import BUILT_IN, find_model
from bandshare_channel.models.model import Model
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.models.simulator_model import SimulatorModel
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.rules import find_payoff, is_parameter
from bandshare_experiment.scenario.tables import DEMAND
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.user_code.generators import numpy_state
from bandshare_protocol.user_code.loading import Code
from bandshare_protocol.wire.controls import POWER, WIDTH

_KEEP_ON_SELF = "Set up state on self in start(), or use functools.cache for a pure function."
_USE_OWN_STREAM = "Draw from self.rng, or from a generator that start() seeds from it."
RADIO_POWERS = list(range(-10, 31))
"""So that a rule may name any usual power."""


class _Watch:
    """What has changed outside the users since it began, in the words that report it."""

    def __init__(self, code: Code | None) -> None:
        self._state = code.state if code else None
        self._generators = self._generators_now()
        self._parameters: Sequence[Rule.Parameters] = ()
        self._parameters_before: list[str] = []

    def watch_parameters(self, parameters: Sequence[Rule.Parameters]) -> None:
        self._parameters = parameters
        self._parameters_before = list(map(repr, parameters))

    def report_to(self, evidence: Evidence) -> None:
        for module, state in self._generators_now().items():
            if state != self._generators[module]:
                _add(evidence.shared, f"The global generator of {module} was used. {_USE_OWN_STREAM}")
        if self._parameters_before != list(map(repr, self._parameters)):
            _add(evidence.shared, "self.parameters changed. Copy the value in start().")
        if self._state:
            for variable in self._state.changes():
                findings = evidence.filled if self._state.was_empty(variable) else evidence.shared
                _add(findings, f"The {variable} changed, but users cannot share state. {_KEEP_ON_SELF}")

    @staticmethod
    def _generators_now() -> dict[str, object]:
        return {"the module random": random.getstate(), "numpy.random": numpy_state()}


def _add(findings: list[str], finding: str) -> None:
    if finding not in findings:
        findings.append(finding)


class _TracedExperiment(Experiment):
    def station(self, user: int) -> Station:
        rule = self.rule_of(user)
        assert rule.rule_class is not None
        station = NotingStation if rule is self.rules[0] else TracedStation
        return station(self.place(user), self.public(user), rule.rule_class, rule.parameters, rule.code)


def trial_worlds(group: dict[str, Any], bands: int | None = None) -> dict[str, dict[str, Any]]:
    """Scenarios by their descriptions. `group` has the rule and its parameters."""

    def rising(usual: int) -> list[float]:
        count = bands or usual
        return [(band + 1) / (count + 1) for band in range(count)]

    worlds = {
        "a complete graph under congestion": {
            "rounds": 200,
            "spectrum": {"availability": rising(3), "slots": 100},
            "payoff": {"mac": "contention"},
            "groups": [group | {"count": 6}],
        },
        "a sparse graph with isolated users, under anti-coordination": {
            "rounds": 50,
            "spectrum": {"availability": rising(5), "feedback": "expected"},
            "payoff": {"model": "anti-coordination"},
            "topology": {"kind": "random", "side": 5, "radius": 1.2},
            "groups": [group | {"count": 16}],
        },
        "a changing world with lost and late announcements, sensing, and other rules": {
            "rounds": 60,
            "spectrum": {"availability": rising(2)},
            "payoff": {"mac": "aloha"},
            "changes": [{"round": 30, "availability": rising(2)[::-1]}],
            "peer_links": {"loss": 0.3, "delay": 2},
            "groups": [
                group | {"count": 2, "sensing": True},
                group | {"count": 2, "join": 10},
                group | {"count": 1, "leave": 20},
                *({"count": 1, "rule": other} for other in ("lastra", "cheater", "proportional-imitation")),
            ],
        },
    }
    if bands is None:
        worlds["one user on one band"] = {
            "rounds": 20,
            "spectrum": {"availability": [0.5]},
            "groups": [group | {"count": 1}],
        }
    return worlds


def radio_keys() -> set[str]:
    """Those of a group that only the built-in radio models take."""
    return {DEMAND}.union(*(find_model(name).controls for name in BUILT_IN))


def model_class(payoff: dict[str, Any]) -> type[Model]:
    table = {"spectrum": {"availability": [1.0]}, "payoff": payoff, "groups": [{"rule": "random", "count": 1}]}
    file = ScenarioFile(table, payoff["model"], Path.cwd())
    model = find_model(payoff["model"], find_payoff(file, file.scenario())[1])
    refuse_simulator(model)
    return model


def refuse_simulator(model: type[Model] | None) -> None:
    if model and issubclass(model, SimulatorModel):
        raise InputError(
            f"{model.program} cannot play the trials, which have primaries and fading. Check a rule with --model wifi, "
            "which tells it the same. `bandshare check-ns3` compares the two models."
        )


def trial_controls(model: type[Model]) -> dict[str, list[float]]:
    """A group's keys that give each free control a second value, a little way from its default."""
    keys = {}
    for name, control in model.controls.items():
        ends = [end for end in (control.low, control.high) if math.isfinite(end) and end != control.default]
        step = (ends[0] - control.default) / 8 if ends else 1 if control.high > control.default else -1
        if not control.choices and control.low < control.high:
            keys[name] = [control.default, control.default + step]
    return keys


def with_model(world: dict[str, Any], payoff: dict[str, Any]) -> dict[str, Any]:
    """The same world under another model. One with path loss gets metres, and bands that overlap by a quarter."""
    model = model_class(payoff)
    if not model.propagates:
        return world | {"payoff": payoff}
    topology: dict[str, Any] = {
        "kind": "random",
        "side": 100 * world["topology"]["side"] if "topology" in world else 40,
    }
    if model.serves_stations and "topology" in world:
        topology["stations"] = [1, 3]
    lows = (5000e6 + 15e6 * band for band in range(len(world["spectrum"]["availability"])))
    return world | {
        "payoff": payoff,
        "spectrum": world["spectrum"] | {"bands": [[low, low + 20e6] for low in lows]},
        "propagation": {"fading": "none" if "topology" in world else "rayleigh"},
        "topology": topology,
    }


def _worlds_of(trial: Trial, group: dict[str, Any], bands: int | None) -> dict[str, dict[str, Any]]:
    """The models take turns. With none, the worlds keep their graph games."""
    if trial.sensing:
        group = group | {"sensing": True}
    if trial.controls:
        group = group | {"controls": trial.controls | group.get("controls", {})}
    has_width = WIDTH in group.get("controls", {}) or not _not_given({WIDTH: None}, group)
    bonds = has_width and trial.models == ("wifi",)
    worlds = with_traffic(trial_worlds(group, bands or (USUAL_BANDS if bonds else None)), group)
    changed = {}
    for table, name in zip(worlds.values(), cycle(trial.models)):
        model = model_class({"model": name})
        controls = {POWER: RADIO_POWERS} if issubclass(model, RadioModel) else trial_controls(model)
        groups = [
            each | {"controls": _not_given(controls, each) | each.get("controls", {})} for each in table["groups"]
        ]
        words = f"a network of {sum(each['count'] for each in groups)} under {name}"
        if "changes" in table:
            words += ", with losses" if bonds else ", with changes and losses"
        world = with_model(table | {"groups": groups}, {"model": name})
        changed[words] = with_bonding(world) if bonds else world
    return changed or worlds


def _not_given(controls: dict[str, Any], group: dict[str, Any]) -> dict[str, Any]:
    """Those controls to which the group's own keys give no values."""
    taken = open_rule(group["rule"], Path.cwd(), {}).rule_class.Parameters.model_fields
    given = {name for name in controls.keys() & group if not is_parameter(group["rule"], taken, name, group[name])}
    return {name: values for name, values in controls.items() if name not in given}


def play(rule: str, parameters: dict[str, Any], bands: int | None, trial: Trial, notes: Notes) -> Evidence:
    """It fills in `notes`, also if the rule fails."""
    NotingStation.notes = notes
    evidence = Evidence(trials=[trial])
    folder = Path.cwd()
    found = open_rule(rule, folder, parameters)
    watch = _Watch(found.code)
    for world, table in _worlds_of(trial, parameters | {"rule": rule}, bands).items():
        experiment = _TracedExperiment.build(ScenarioFile(table, rule, folder))
        watch.watch_parameters([group.parameters for group in experiment.rules])
        try:
            engine = MemoryEngine(experiment, for_a_folder=True)
            for _ in engine.blocks():
                pass
        except RunError as error:
            failure = TrialError(f"{error}\nThe world was {world}. Its bands: {experiment.world.bands}.")
            failure.check = notes.failed_check
            raise failure from None
        for station in engine.stations.all:
            if isinstance(station, TracedStation) and station.place.rule == rule:
                evidence.traces.append(Trace(world, station.place, station.public, station.calls))
        watch.report_to(evidence)
    evidence.unheard = "heard" in notes.read and not found.rule_class.talks
    return evidence


def obstacle_to_compiling(group: dict[str, Any], bands: int | None, trial: Trial) -> str:
    """What keeps the first world from being played as machine code, if anything."""
    table = next(iter(_worlds_of(trial, group, bands).values()))
    return verdict_on(Experiment.build(ScenarioFile(table, group["rule"], Path.cwd())), [1, 2], table["rounds"]).reason
