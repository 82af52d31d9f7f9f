"""Finds a rule by name: built in, installed as an entry point, or in a file that was given to this process."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bandshare_agents.rule import Rule
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.loading import Code, FileCode, load
from bandshare_protocol.validation import suggestion

ENTRY_POINT_GROUP = "bandshare.rules"
EXTERNAL = "external"
"""The rule of a seat that a foreign agent takes."""
FIXED = "fixed"
POLICY = "policy"
"""Built in too, but it plays only with a file, and that travels as a user's code does."""

BUILT_IN = {
    "lastra": "lastra.Lastra",
    "exponential": "exponential.Exponential",
    "trial-and-error": "trial_and_error.TrialAndError",
    "dla": "dla.Dla",
    "proportional-imitation": "proportional_imitation.ProportionalImitation",
    "double-imitation": "double_imitation.DoubleImitation",
    "random": "random_hopping.RandomHopping",
    "aloha": "aloha.Aloha",
    "best-response": "best_response.BestResponse",
    "cheater": "cheater.Cheater",
    "anneal": "anneal.Anneal",
    "probe": "probe.Probe",
    "kl-ucb": "kl_ucb.KlUcb",
    "thompson": "thompson.Thompson",
    "exp3": "exp3.Exp3",
    "q-learning": "q_learning.QLearning",
    "rho-rand": "rho_rand.RhoRand",
    "mc-top-m": "mc_top_m.McTopM",
    "musical-chairs": "musical_chairs.MusicalChairs",
    "sic-mmab": "sic_mmab.SicMmab",
    "cfl": "cfl.Cfl",
    "least-congested": "least_congested.LeastCongested",
    "best-sinr": "best_sinr.BestSinr",
    "acs": "acs.Acs",
    "pool": "pool.Pool",
    "wmmse": "wmmse.Wmmse",
    "central": "central.Central",
    "interference-prices": "interference_prices.InterferencePrices",
    FIXED: "fixed.Fixed",
}


def rule_names() -> list[str]:
    from importlib.metadata import entry_points  # slow to import, and built-in rules do not need it

    return list(dict.fromkeys([*BUILT_IN, POLICY, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]))


class FoundRule(NamedTuple):
    rule_class: type[Rule]
    code: Code | None
    """None for a built-in rule."""
    parameters: dict[str, Any]
    """As they were given, except that a path leads to the file's copy."""


def find_rule(name: str, folder: Path) -> type[Rule]:
    """The rule with this name. A file is looked for from `folder`."""
    return open_rule(name, folder, {}).rule_class


def open_rule(name: str, folder: Path, parameters: Mapping[str, Any]) -> FoundRule:
    """The rule with the files that it needs, which its parameters may name."""
    if name == POLICY:
        return _open_policy(folder, parameters)
    code = None if name in BUILT_IN else Code(name)
    if split_file_name(name):
        from bandshare_protocol.user_code.declared import find_bundle  # an agent is given its bundle

        bundle, parameters = find_bundle(name, parameters, folder)
        code = load(bundle)
    return FoundRule(rule_in(code, name), code, dict(parameters))


def _open_policy(folder: Path, parameters: Mapping[str, Any]) -> FoundRule:
    """Without a file it can still be described, and its parameters be refused."""
    from bandshare_agents.rules.policy import Policy, policy_bundle

    network = parameters.get("network")
    if not isinstance(network, str | Path):
        return FoundRule(Policy, None, dict(parameters))
    code = load(policy_bundle(str(network), folder))
    return FoundRule(rule_in(code, POLICY), code, {**parameters, "network": Path(network).name})


def rule_in(code: Code | None, name: str) -> type[Rule]:
    if code is None:
        module, class_name = BUILT_IN[name].split(".")
        found = getattr(importlib.import_module(f"bandshare_agents.rules.{module}"), class_name)
    elif isinstance(code, FileCode):
        found = code.subclass("Policy" if name == POLICY else name.rpartition(":")[2], Rule)
    else:
        with code_context.inside(code, may_draw=True):
            found = _from_entry_point(name)
        code.package = getattr(found, "__module__", "").partition(".")[0]
    if not (isinstance(found, type) and issubclass(found, Rule)):
        raise InputError(f"'{name}' is not a rule. Make it a subclass of bandshare.Rule.")
    if not issubclass(found.Parameters, Rule.Parameters):
        raise InputError(f"The parameters of '{name}' cannot be checked. Write class Parameters(Rule.Parameters).")
    return found


def _from_entry_point(name: str) -> object:
    from importlib.metadata import entry_points

    entries = entry_points(group=ENTRY_POINT_GROUP, name=name)
    if len(targets := sorted({entry.value for entry in entries})) > 1:
        raise InputError(f"The name '{name}' is installed for {' and '.join(targets)}. Uninstall all but one.")
    for entry in entries:
        try:
            return entry.load()
        except Exception as error:
            raise InputError(f"The installed rule '{name}' does not load: {error!r}. Reinstall it.") from error
    if name.endswith(".py"):
        raise InputError(f"'{name}' names no class. Write \"{name}:MyRule\".")
    raise InputError(f"There is no rule '{name}'. {suggestion(name, [*rule_names(), EXTERNAL])}")
