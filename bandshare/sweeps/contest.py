"""Whether a plan is a contest between rules, and which of its settings then play one outside its assumptions."""

from collections import defaultdict
from typing import Any

from bandshare.results.comparisons.handicaps import OUTSIDE, OUTSIDE_KEYS
from bandshare.results.comparisons.knowledge import broken_assumptions
from bandshare.sweeps.plan import Plan, Setting


def handicaps_of(plan: Plan) -> list[dict[str, Any]]:
    """What each setting's summary says of them. A sweep of one rule over parameters or worlds is no contest."""
    if plan.handicaps is not None:
        return plan.handicaps
    if plan.kind == "comparison":
        return [{OUTSIDE: broken_assumptions(setting.experiment)} for setting in plan.settings]
    groups = _groups_whose_rule_differs(plan.settings)
    return [_in_a_sweep(setting, groups) if groups else {} for setting in plan.settings]


def _groups_whose_rule_differs(settings: list[Setting]) -> list[int]:
    names = defaultdict(set)
    for setting in settings:
        for group, rule in enumerate(setting.experiment.rules):
            names[group].add(rule.name)
    return [group for group in names if len(names[group]) > 1]


def _in_a_sweep(setting: Setting, groups: list[int]) -> dict[str, Any]:
    assumptions = []
    keys = []
    for group in groups:
        if group < len(setting.experiment.rules) and (broken := broken_assumptions(setting.experiment, group)):
            assumptions += broken
            keys.append(_key_of_rule(setting, group))
    return {OUTSIDE: list(dict.fromkeys(assumptions)), OUTSIDE_KEYS: list(dict.fromkeys(keys))}


def _key_of_rule(setting: Setting, group: int) -> str:
    """The varied key that gives this group its rule."""
    exact = (key for key in (f"groups.{group}.rule", f"groups.{group}", "groups") if key in setting.labels)
    texts = (key for key, value in setting.labels.items() if isinstance(value, str))  # its index is written otherwise
    return next(exact, None) or next(texts)
