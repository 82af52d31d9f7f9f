"""Writes a scenario with its defaults filled in and its input files beside it, so that it can be run again."""

import shutil
from pathlib import Path
from typing import Any

import tomli_w

from bandshare_agents.registry import split_file_rule
from bandshare_coordinator.experiment import DEFAULT_RADIUS, DEFAULT_SIDE, Experiment
from bandshare_coordinator.files import replacing

SCENARIO = "scenario.toml"
INPUTS = "inputs"


def save_scenario(experiment: Experiment, folder: Path) -> Path:
    """A recording is kept as its table of busy and free, since the original may be gigabytes."""
    scenario, copies = experiment.scenario, dict[Path, str]()

    def copy(name: str) -> str:
        original = (experiment.folder / name).resolve()
        if original not in copies:
            copies[original] = _unused(folder, Path(name).name)
            with replacing(folder / copies[original]) as draft:
                shutil.copyfile(original, draft)
        return copies[original]

    table = {key: value for key, value in scenario.model_dump(exclude_none=True).items() if value != []}
    table["topology"] = scenario.topology.model_dump(exclude_defaults=True) | {"kind": scenario.topology.kind}
    if scenario.topology.kind == "random":
        table["topology"] = {"side": DEFAULT_SIDE, "radius": DEFAULT_RADIUS} | table["topology"]
    if scenario.topology.path:
        table["topology"]["path"] = copy(scenario.topology.path)
    if scenario.recording and experiment.primaries:
        kept = _unused(folder, "primaries.csv")
        with replacing(folder / kept) as draft:
            experiment.primaries.save(draft)
        table["recording"] = {"path": kept} | scenario.recording.model_dump(include={"use", "sweeps_per_round"})
    for group, rule in zip(table["groups"], experiment.rules, strict=True):
        group.update(rule.table)
        if rule.announce:
            group["announce"] = rule.announce.model_dump(exclude_none=True)
    entry: dict[str, Any]
    for entry in (*table["groups"], *table.get("contenders", ())):
        if (parts := split_file_rule(entry["rule"])) and (experiment.folder / parts[0]).is_file():
            entry["rule"] = f"{copy(parts[0])}:{parts[1]}"
    with replacing(folder / SCENARIO) as draft:
        draft.write_text(tomli_w.dumps(table), encoding="utf-8")
    return folder / SCENARIO


def _unused(folder: Path, name: str) -> str:
    (folder / INPUTS).mkdir(exist_ok=True)
    path, number = f"{INPUTS}/{name}", 1
    while (folder / path).exists():
        number += 1
        path = f"{INPUTS}/{number}-{name}"
    return path
