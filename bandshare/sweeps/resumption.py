"""Whether a sweep may go on in a folder. It never removes a run: a folder that it cannot use is refused as it is."""

import hashlib
import inspect
import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from bandshare.display.words import described
from bandshare.metrics.metric import Metric
from bandshare.results.comparisons.tuned_values import TUNING
from bandshare.results.sweeps.summary_file import (
    CONFIRM,
    DEFINITIONS,
    Summary,
    added_metrics_of,
    how_to_go_on,
    read_summary,
)
from bandshare.sweeps.batches import PlayedBatch, RunRow
from bandshare.sweeps.journal import Journal
from bandshare.sweeps.plan import Plan, Setting, Tuning
from bandshare.sweeps.play import Player, Seeds
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import InputError


def saved_plan(folder: Path, stored: Summary) -> Plan:
    """From the copies of the scenario and its files that the folder holds."""
    settings = [
        Setting.build(ScenarioFile.read(folder / each["scenario"]), each["labels"], each["set"])
        for each in stored["settings"]
    ]
    tuning = Tuning(stored[TUNING]["budget"], stored[TUNING]["own_keys"]) if TUNING in stored else None
    return Plan(stored["kind"], stored["scenario"], stored["runs"], settings, tuning, stored.get(CONFIRM, False))


def code_of(metric: Metric) -> str:
    """A fingerprint of how an added metric is worked out. Its label and the like may change."""
    sources: list[str] = []
    for step in (metric.each_round, metric.over_rounds):
        if isinstance(step, str):
            sources.append(step)
        elif step is not None:
            with suppress(OSError, TypeError):  # it has no source, as a function of NumPy's
                sources.append(inspect.getsource(step))
    return hashlib.sha256(json.dumps([sources, metric.cumulative]).encode()).hexdigest()


def matching_summary(folder: Path, wanted: Summary) -> Summary:
    """The folder's summary, if it is that of the `wanted` sweep."""
    try:
        stored = read_summary(folder)
    except InputError:
        raise InputError(
            f"{folder} holds other results, which are never overwritten. Give --out a new folder."
        ) from None
    check_release(folder, stored, wanted)
    if differs := _difference(folder, stored, wanted):
        cure = "Undo that change."
        if not stored["complete"] and not added_metrics_of(stored):
            cure = f"Undo that change, or finish it from the copies in its folder: {how_to_go_on(folder, stored)}"
        raise _refusal(folder, stored, f"differs in {differs}", cure)
    _check_metrics(folder, stored, wanted)
    return stored


def check_release(folder: Path, stored: Summary, today: Summary) -> None:
    """Refuses a folder whose runs might be played or judged otherwise by what is installed."""
    if stored["complete"]:
        cure = f"Open it with `bandshare report {folder}`."
    else:
        cure = f"Finish it with the versions that began it ({described(stored['versions'])})."
    if stored.get("definitions") != DEFINITIONS:
        raise _refusal(folder, stored, "has figures that this bandshare defines otherwise", cure)
    for library in sorted(today["versions"].keys() - {"bandshare"}):
        if stored["versions"].get(library) != today["versions"][library]:
            raise _refusal(folder, stored, f"was played with another version of {library}", cure)
    if stored["versions"] != today["versions"] or stored.get("physics") != today["physics"]:
        raise _refusal(folder, stored, "was played by another bandshare", cure)


def check_by_replay(folder: Path, stored: Summary, plan: Plan, journal: Journal, player: Player[PlayedBatch]) -> None:
    """Plays each setting's latest finished run again, and refuses the folder unless that gives what it holds.

    This stands in for a fingerprint of what added metrics call.
    """
    latest = {index: plan.seeds[runs - 1] for index, runs in journal.played().items()}
    again = [Seeds(plan.settings[index].experiment, plan.settings[index].packed, [latest[index]]) for index in latest]
    for index, (_, (seed,), batch) in zip(latest, player.batches(again), strict=True):
        changed = _first_change(journal.row(index, seed), batch.rows[0])
        if not changed and journal.curve_values(index) != np.size(batch.curves.mean):
            changed = "set of curves"
        if changed:
            labels = plan.settings[index].labels
            run = f"seed {seed} with {described(labels)}" if labels else f"seed {seed}"
            cure = f"Finish it with the metrics and the versions that began it ({described(stored['versions'])})."
            raise _refusal(folder, stored, f"would now come out otherwise: {run} gets another {changed}", cure)


def _first_change(stored: RunRow, played: RunRow) -> str | None:
    """The name of a figure that differs. They are compared as the journal keeps them, where NaN equals NaN."""
    names = [name for name in stored | played if name != "notes"]
    return next((name for name in names if json.dumps(stored.get(name)) != json.dumps(played.get(name))), None)


def _difference(folder: Path, stored: Summary, wanted: Summary) -> str | None:
    """In words, the first way in which two plans differ."""
    for key in ("kind", "runs", "first_seed"):
        if stored[key] != wanted[key]:
            return f"its {key.replace('_', ' ')}: {stored[key]}, not {wanted[key]}"
    if [each["labels"] for each in stored["settings"]] != [each["labels"] for each in wanted["settings"]]:
        return "its varied keys, their values or its contenders"
    if (had := _tuning_of(stored)) != (has := _tuning_of(wanted)):
        return "the keys that its contenders set" if had[0] == has[0] else f"its tuning: {had[0]}, not {has[0]}"
    for began, setting in zip(stored["settings"], wanted["settings"], strict=True):
        if began["fingerprint"] != setting["fingerprint"]:
            where = f" ({described(setting['labels'])})" if setting["labels"] else ""
            return f"its scenario, a rule's code or an input file{where}"
    return None


def _tuning_of(summary: Summary) -> tuple[str, list[set[str]]]:
    """The budget in words, and the keys that are kept from tuning."""
    if TUNING not in summary:
        return "none", []
    return f"{summary[TUNING]['budget']} candidates", [set(keys) for keys in summary[TUNING]["own_keys"]]


def _check_metrics(folder: Path, stored: Summary, wanted: Summary) -> None:
    if stored["metrics"] == wanted["metrics"]:
        for name, code in stored.get("metric_code", {}).items():
            if code != wanted["metric_code"][name]:
                raise _refusal(folder, stored, f"differs in the code of the metric '{name}'", "Undo that change.")
        return
    had, has = (", ".join(added_metrics_of(each)) or "none" for each in (stored, wanted))
    if had == has:
        reason = "has other built-in metrics than this bandshare"
        cure = f"Finish it with the release that began it ({described(stored['versions'])})."
    else:
        reason = f"has other added metrics ({had}) than this process ({has})"
        cure = "Add the same ones." if stored["complete"] else f"To go on: {how_to_go_on(folder, stored)}"
    raise _refusal(folder, stored, reason, cure)


def _refusal(folder: Path, stored: Summary, reason: str, cure: str) -> InputError:
    return InputError(
        f"{folder} holds a {stored['kind']} that {reason}. Its runs are left as they are.\n"
        f"{cure}\nTo start anew instead, give the first command a new folder as --out."
    )
