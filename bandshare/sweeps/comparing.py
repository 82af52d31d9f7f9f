"""`bandshare.compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

from bandshare.scenarios import ScenarioLike, open_scenario
from bandshare.sweeps.comparison import Comparison
from bandshare.sweeps.contenders import entrants, refuse_idle_keys
from bandshare.sweeps.plan import Plan, Setting, Vary, grid
from bandshare.sweeps.playing import play
from bandshare.sweeps.values import described
from bandshare_protocol.errors import InputError


def compare(
    scenario: ScenarioLike,
    rules: str | Sequence[str] | None = None,
    runs: int = 100,
    *,
    vary: Vary | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Comparison:
    """Play several rules in the first group's place, on the same seeds, primaries and graphs.

    `rules` are names of rules or labels of the scenario's [[contenders]], all of which take part if it is left
    out. Differences are from the first. The other arguments are those of `sweep`.
    """
    if isinstance(rules, str):
        rules = [rule.strip() for rule in rules.split(",") if rule.strip()]
    file = open_scenario(scenario, settings)
    points, labels, seen = [], None, dict[tuple[str, ...], str]()
    for point, changes in grid(vary, settings or {}, runs, len(rules or file.table.get("contenders") or "..")):
        chosen = entrants(file.with_settings(changes), rules)
        refuse_idle_keys([*(settings or {}), *changes], chosen)
        labels = labels or [each.label for each in chosen]
        if len(chosen) != len(labels):
            raise InputError("--vary: the number of contenders differs between settings. Vary their keys instead.")
        shared = {key: value for key, value in changes.items() if not key.startswith(("groups.0.", "contenders"))}
        for label, each in zip(labels, chosen, strict=True):
            named = replace(file, source=f"{file.source}, contender '{label}'")
            points.append(Setting.build(named, point | {"contender": label}, shared | {"groups.0": each.group}))
        if (prints := tuple(each.fingerprint for each in points[-len(labels) :])) in seen:
            raise InputError(
                f"--vary: {described(point)} changes no contender from {seen[prints]}. "
                "Vary a key that one of them uses."
            )
        seen[prints] = described(point)
    plan = Plan("comparison", Path(file.source).stem, int(runs), points)
    return cast(Comparison, play(plan, out, workers, scheduler, progress))
