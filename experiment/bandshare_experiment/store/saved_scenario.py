"""Writes a scenario with its defaults filled in and its input files beside it, so that it can be run again."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from bandshare_agents.registry import POLICY
from bandshare_agents.rules.policy import NETWORK, policy_bundle
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.placement import DEFAULT_RADIUS, DEFAULT_SIDE
from bandshare_experiment.store.files import replacing
from bandshare_protocol.errors import DiskError, InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.bundle import Bundle
from bandshare_protocol.user_code.declared import find_bundle
from bandshare_protocol.wire.controls import SILENT

SCENARIO = "scenario.toml"
INPUTS = "inputs"


def save_scenario(experiment: Experiment, folder: Path) -> Path:
    """A recording is kept as its table of busy and free, since the original may be gigabytes."""
    scenario = experiment.scenario
    copies: dict[Path, str] = {}

    def copy(name: str) -> str:
        original = (experiment.folder / name).resolve()
        if original not in copies:
            copies[original] = _unused(folder, Path(name).name)
            with replacing(folder / copies[original]) as draft:
                shutil.copyfile(original, draft)
        return copies[original]

    table = {key: value for key, value in scenario.model_dump(exclude_none=True).items() if value != []}
    table["topology"] = scenario.topology.model_dump(exclude_defaults=True) | {"kind": scenario.topology.kind}
    if scenario.topology.kind == "random" and not scenario.propagation:
        table["topology"] = {"side": DEFAULT_SIDE, "radius": DEFAULT_RADIUS} | table["topology"]
    if scenario.metrics and scenario.objective == "sum":
        del table["metrics"]["objective"]
    if experiment.world.spectrum.bands:  # a recording's are not in its saved table
        table["spectrum"]["bands"] = experiment.world.spectrum.bands
    table["topology"] |= {key: copy(path) for key, path in scenario.topology.files.items()}
    for key, path in scenario.trace_files.items():
        table["mobility"][key] = copy(path)
    if isinstance(scenario.spectrum.by_user, str):
        table["spectrum"]["by_user"] = copy(scenario.spectrum.by_user)
    if scenario.recording and experiment.primaries:
        kept = _unused(folder, "primaries.csv")
        with replacing(folder / kept) as draft:
            experiment.primaries.save(draft)
        table["recording"] = {"path": kept} | scenario.recording.model_dump(include={"use", "sweeps_per_round"})
    for group, rule in zip(table["groups"], experiment.rules, strict=True):
        for name in rule.controls:
            group.pop(name, None)
        group.update(rule.table)
        if rule.controls:
            group["controls"] = rule.controls | {name: each.model_dump() for name, each in rule.ranges.items()}
        if rule.tries_silence:
            group["controls"][SILENT] = True
        if rule.announce:
            group["announce"] = rule.announce.model_dump(exclude_none=True)
    bundles = [(group, rule.bundle) for group, rule in zip(table["groups"], experiment.rules, strict=True)]
    for contender in table.get("contenders", ()):
        with suppress(InputError):  # it is not played here, and a comparison that plays it says so
            bundles.append((contender, _bundle_of(contender, experiment.folder)))
    if experiment.model_code:
        bundles.append((table["payoff"], experiment.model_code.bundle))
    if experiment.mobility_code:
        bundles.append((table["mobility"], experiment.mobility_code.bundle))
    _save_bundles([(entry, bundle) for entry, bundle in bundles if bundle], folder)
    with replacing(folder / SCENARIO) as draft:
        draft.write_text(tomli_w.dumps(table), encoding="utf-8")
    return folder / SCENARIO


def _bundle_of(contender: dict[str, Any], scenario_folder: Path) -> Bundle | None:
    """Points the contender's paths at the copies in it."""
    if contender["rule"] == POLICY:
        return policy_bundle(str(contender.get("network")), scenario_folder)
    if not split_file_name(contender["rule"]):
        return None
    keys = {key: value for key, value in contender.items() if key not in ("rule", "label")}
    bundle, keys = find_bundle(contender["rule"], keys, scenario_folder)
    contender.update(keys)
    return bundle


def _save_bundles(bundles: list[tuple[dict[str, Any], Bundle]], folder: Path) -> None:
    """Points the `rule`, `model` or `network` of each table at its copy. Tables that have the same files share one."""
    homes = dict[str, str]()
    for entry, bundle in bundles:
        is_new = bundle.fingerprint not in homes
        home = homes.setdefault(bundle.fingerprint, _unused(folder, Path(bundle.layout.entry).stem))
        try:
            if entry.get("rule") == POLICY:  # its few lines of code are not the user's, and may change with bandshare
                entry["network"] = f"{home}/{Path(entry['network']).name}"
                (folder / home).mkdir(exist_ok=True)
                (folder / entry["network"]).write_bytes(bundle.contents[NETWORK])
                continue
            if is_new:
                bundle.write(folder / home)
        except OSError as error:
            raise DiskError(f"{folder / home} cannot be written: {error.strerror}. Free some disk space.") from None
        key = "rule" if "rule" in entry else "model"
        entry[key] = f"{home}/{bundle.layout.entry}:{entry[key].rpartition(':')[2]}"


def _unused(folder: Path, name: str) -> str:
    (folder / INPUTS).mkdir(exist_ok=True)
    path = f"{INPUTS}/{name}"
    number = 1
    while (folder / path).exists():
        number += 1
        path = f"{INPUTS}/{number}-{name}"
    return path
