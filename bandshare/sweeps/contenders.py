"""Who is compared: each contender takes the place of the first group's rule."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bandshare.display.words import assignments, described, toml_value
from bandshare.scenarios import plain
from bandshare.sweeps.plan import Plan, Setting, Tuning, Vary, grid
from bandshare_agents.registry import FIXED, open_rule
from bandshare_channel.models import find_model
from bandshare_experiment.scenario.clocks import Clock
from bandshare_experiment.scenario.controls import built_in_controls
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.rules import find_payoff, find_rules, is_parameter
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name

USUAL_BUDGET = 32
MAX_BUDGET = 1000
_SEATS = ("count", "at", "at_degree", "join", "leave", "counted")
"""The keys of a group that say who its users are. They are the same for every contender."""
_EQUIPMENT = ("sensing", "demand_mbps", "traffic")
"""The keys of a group that a contender inherits, unless it gives its own. So it does each of the group's controls."""
_CLOCK = tuple(Clock.model_fields)
"""It inherits these likewise, unless they are parameters of the group's rule."""


@dataclass(frozen=True)
class Entrant:
    label: str
    group: dict[str, Any]
    """The first group's table, with this contender's rule in it."""
    inherits: bool
    """Whether it is the group's own rule, with the group's parameters."""


def comparison_plan(
    file: ScenarioFile,
    rules: str | Sequence[str] | Mapping[str, str] | None,
    runs: int,
    vary: Vary | None,
    fixed: Mapping[str, Any],
    tune: bool | int = False,
) -> Plan:
    """A setting for each point of the grid and each contender, who moves fastest."""
    if isinstance(rules, str):
        rules = [rule.strip() for rule in rules.split(",") if rule.strip()]
    points = []
    labels = None
    seen: dict[tuple[str, ...], str] = {}
    budget = _budget(tune)
    own_keys = []
    for point, changes in grid(vary, fixed, runs, len(rules or file.table.get("contenders") or "..")):
        changed = file.with_settings(changes)
        chosen = _entrants(changed, rules)
        clock = _shared_keys(changed, _CLOCK)
        controls = _shared_controls(changed)
        _refuse_idle_keys([*fixed, *changes], chosen, [*clock, "controls", *controls])
        labels = labels or [each.label for each in chosen]
        if len(chosen) != len(labels):
            raise InputError("--vary: the number of contenders differs between settings. Vary their keys instead.")
        shared = {key: value for key, value in changes.items() if not key.startswith(("groups.0.", "contenders"))}
        for label, each in zip(labels, chosen, strict=True):
            named = replace(file, source=f"{file.source}, contender '{label}'")
            group = _with_clock(each.group, clock, named)
            if not each.inherits:
                group = _with_controls(group, controls, named)
            points.append(Setting.build(named, point | {"contender": label}, shared | {"groups.0": group}))
            if budget:
                own_keys.append(_own_keys(each, points[-1], varied=changes))
        if (prints := tuple(each.fingerprint for each in points[-len(labels) :])) in seen:
            raise InputError(
                f"--vary: {described(point)} changes no contender from {seen[prints]}. "
                "Vary a key that one of them uses."
            )
        seen[prints] = described(point)
    return Plan("comparison", Path(file.source).stem, int(runs), points, Tuning(budget, own_keys) if budget else None)


def _own_keys(entrant: Entrant, setting: Setting, varied: Collection[str]) -> dict[str, str]:
    """Each with its line of TOML. A saved scenario spells out its rule's defaults, which nobody chose."""
    keys = [key for key in entrant.group if key not in _SEATS]
    if entrant.inherits:
        pinned = {key.split(".")[2] for key in varied if key.startswith("groups.0.")}
        keys = [key for key in keys if key in pinned or not _is_at_its_default(setting, key)]
    return {key: assignments({key: entrant.group[key]}) for key in keys}


def _is_at_its_default(setting: Setting, key: str) -> bool:
    """Whether this key of the first group is a parameter of its rule, and could be left out."""
    rule = setting.experiment.rules[0]
    group = setting.file.table["groups"][0]
    if not is_parameter(rule.name, type(rule.parameters).model_fields, key, group[key]):
        return False
    without = setting.file.with_settings({"groups.0": {name: group[name] for name in group if name != key}})
    try:
        return find_rules(without, without.scenario())[0].table == rule.table
    except InputError:  # it has no default
        return False


def _budget(tune: bool | int) -> int:
    """0 stands for no tuning."""
    tune = plain(tune)
    if isinstance(tune, bool):
        return USUAL_BUDGET if tune else 0
    if not isinstance(tune, int) or not 2 <= tune <= MAX_BUDGET:
        raise InputError(f"--budget: {tune!r} is not a number of candidates. Give one from 2 to {MAX_BUDGET:,}.")
    return tune


def _entrants(file: ScenarioFile, rules: Sequence[str] | Mapping[str, str] | None) -> list[Entrant]:
    """The scenario's [[contenders]], or else `rules`: each the label of one of those, or the name of a rule."""
    scenario = file.scenario()
    if scenario.groups[0].counted is False:
        raise InputError(
            f"{file.source}: groups.0.counted: a comparison replaces the first group's rule, and this group is not "
            "counted. Put the users whose rules you compare first."
        )
    group = file.table["groups"][0]
    others_count = any(
        other.counted or (other.counted is None and other.rule != FIXED) for other in scenario.groups[1:]
    )
    tables = file.table.get("contenders", [])
    users = {key: group[key] for key in (*_SEATS, *_EQUIPMENT) if key in group}
    declared = []
    for index, (label, table) in enumerate(zip(_labels(tables), tables, strict=True)):
        for key in table.keys() & _SEATS:
            raise InputError(f"{file.source}: contenders.{index}.{key}: all contenders share it. Set it in groups.0.")
        declared.append(Entrant(label, users | {key: table[key] for key in table if key != "label"}, False))
    if rules is None:
        chosen = declared
    else:
        by_label = {each.label: each for each in [Entrant(group["rule"], group, True), *declared]}
        chosen = []
        for label, rule in rules.items() if isinstance(rules, Mapping) else zip(rules, rules, strict=True):
            entrant = by_label.get(rule) or Entrant(rule, users | {"rule": _located(rule, file)}, False)
            chosen.append(replace(entrant, label=label))
    if len(chosen) < 2:
        raise InputError(
            f"{file.source}: a comparison needs two contenders or more. "
            "Name them, as in --rules lastra,exponential, or add [[contenders]] to the scenario."
        )
    for each in chosen:
        if each.group["rule"] == FIXED and others_count and not group.get("counted"):
            raise InputError(
                f"{file.source}, contender '{each.label}': fixed users are left out of the metrics, so its figures "
                "would be those of the other groups. Leave it out, or make the other groups fixed too."
            )
    for label, count in Counter(each.label for each in chosen).items():
        if count > 1:
            raise InputError(f"{file.source}: {count} contenders are named '{label}'. Give each a label of its own.")
    return chosen


def _shared_keys(file: ScenarioFile, keys: Iterable[str]) -> dict[str, Any]:
    """Those of these keys that the first group has, but for the parameters of its rule."""
    group = file.table["groups"][0]
    given = {key: group[key] for key in keys if key in group}
    taken = _parameters_of(group["rule"], file) if given else ()
    return {key: value for key, value in given.items() if not is_parameter(group["rule"], taken, key, value)}


def _shared_controls(file: ScenarioFile) -> dict[str, Any]:
    """The first group's controls, whether they are in its table `controls` or are keys of their own."""
    payoff, code = find_payoff(file, file.scenario())
    names = [*find_model(payoff.model, code).controls, *built_in_controls()]  # a power under a graph game is refused
    return (file.table["groups"][0].get("controls") or {}) | _shared_keys(file, names)


def _with_controls(group: dict[str, Any], controls: dict[str, Any], file: ScenarioFile) -> dict[str, Any]:
    """They go into the table `controls`, since a key of the group could be taken for a parameter of this rule."""
    own = group.get("controls", {})
    if not controls or not isinstance(own, dict):  # building the setting refuses what is not a table
        return group
    taken = _parameters_of(group["rule"], file)
    replaced = {name for name in controls.keys() & group if not is_parameter(group["rule"], taken, name, group[name])}
    return group | {"controls": {name: controls[name] for name in controls if name not in replaced} | own}


def _with_clock(group: dict[str, Any], clock: dict[str, Any], file: ScenarioFile) -> dict[str, Any]:
    if not clock or group["rule"] == FIXED:
        return group
    for key in sorted(clock.keys() & _parameters_of(group["rule"], file)):
        raise InputError(
            f"{file.source}: groups.0.{key}: '{key}' is a parameter of {group['rule']}, so it cannot share this "
            "clock. Rename that parameter, or give the key to each of the other [[contenders]]."
        )
    return group | {key: value for key, value in clock.items() if key not in group}


def _parameters_of(rule: str, file: ScenarioFile) -> Collection[str]:
    """A rule that cannot be found has none. If it takes part, building its setting reports that."""
    try:
        return open_rule(rule, file.folder, {}).rule_class.Parameters.model_fields
    except InputError:
        return ()


def _refuse_idle_keys(keys: Iterable[str], chosen: list[Entrant], shared: Collection[str]) -> None:
    """A key that was set or varied for a rule that does not take part would change nothing, unnoticed."""
    for key in keys:
        match key.split("."):
            case ["groups", "0", "rule"]:
                raise InputError(f"{key}: a comparison takes this from --rules or [[contenders]]. Name it there.")
            case ["groups", "0", name, *_] if name not in (*_SEATS, *_EQUIPMENT, *shared) and not any(
                each.inherits for each in chosen
            ):
                raise InputError(
                    f"{key}: every contender replaces the group's rule, so this would change nothing. "
                    f"Give it to one of [[contenders]], as in contenders.0.{name}."
                )


def _labels(tables: list[dict[str, Any]]) -> list[str]:
    """Without a label, a contender goes by its rule, and by its other keys too if that rule comes twice."""
    uses = Counter(table["rule"] for table in tables if not table.get("label"))
    labels = []
    for table in tables:
        keys = [f"{key}={toml_value(value)}" for key, value in table.items() if key not in ("rule", "label")]
        labels.append(table.get("label") or " ".join([table["rule"], *(keys if uses[table["rule"]] > 1 else [])]))
    return labels


def _located(rule: str, file: ScenarioFile) -> str:
    """A rule's file is looked for beside the scenario, and then where the user is."""
    parts = split_file_name(rule)
    if parts and not (file.folder / parts[0]).is_file() and Path(parts[0]).is_file():
        return f"{Path(parts[0]).resolve()}:{parts[1]}"
    return rule
