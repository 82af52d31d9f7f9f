"""Plays a plan into a folder, from the start or from where it was interrupted."""

import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from bandshare.display.progress import progress_bar
from bandshare.display.words import described
from bandshare.launch.capacity import check_memory
from bandshare.metrics.definitions import METRICS, added_metrics
from bandshare.metrics.intervals import CONFIDENCE
from bandshare.metrics.model_metrics import MODEL_METRICS, declared_by
from bandshare.results.comparisons.comparison import Comparison
from bandshare.results.comparisons.criterion import JUDGED_BY
from bandshare.results.comparisons.tuned_values import TO_PASTE, TUNING, contenders_to_paste
from bandshare.results.metric_names import refuse_taken_names
from bandshare.results.sweeps.confirmation import CONFIRMS
from bandshare.results.sweeps.summary_file import (
    CONFIRM,
    CONFIRMATION,
    DEFINITIONS,
    FORMAT,
    SUMMARY,
    TUNED,
    Summary,
    how_to_go_on,
    read_summary,
)
from bandshare.results.sweeps.sweep import Sweep
from bandshare.results.sweeps.ways import PLAYED, NotCompiledWarning, ways_of
from bandshare.sweeps import journal as journals
from bandshare.sweeps.batches import PlayedBatch, RunFold
from bandshare.sweeps.confirmation import confirmation_plan
from bandshare.sweeps.journal import Journal, open_journal
from bandshare.sweeps.local_workers import cores
from bandshare.sweeps.plan import Plan, Setting, fingerprint_of
from bandshare.sweeps.play import Player, Seeds
from bandshare.sweeps.pool import WorkerPool
from bandshare.sweeps.resumption import (
    check_by_replay,
    check_release,
    code_of,
    matching_summary,
    saved_plan,
)
from bandshare.sweeps.tuning import changes_for, tune, tuning_seeds
from bandshare_agents.registry import POLICY
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.rules import find_rules
from bandshare_experiment.store.files import new_folder, replacing, write_json
from bandshare_experiment.store.migrations import PHYSICS
from bandshare_experiment.store.record import versions
from bandshare_experiment.store.saved_scenario import INPUTS, SCENARIO, save_scenario
from bandshare_experiment.unheeded_keys import refuse_unheeded
from bandshare_protocol.errors import BandshareError, CodeError, DiskError, InputError, RunError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.bundle import copy_notice
from bandshare_protocol.user_code.context import UnrepeatableError

SETTINGS = "settings"
_NEEDED_AT_THE_END = ("pyarrow.parquet", "scipy.special")
"""Slow to import, so they load while the workers play."""


class How(NamedTuple):
    """The choices that alter no result."""

    workers: int | None
    scheduler: str | None
    progress: bool
    compiled: bool | None


def play(plan: Plan, out: str | PathLike[str] | None, how: How) -> Sweep:
    """If `out` holds this very plan, only what is missing is played."""
    experiments = [setting.experiment for setting in plan.settings]
    refuse_unheeded(experiments)
    refuse_taken_names(experiments, plan.settings[0].labels)
    wanted = None if out is None else Path(out).expanduser()
    for setting in () if how.scheduler else plan.settings:
        check_memory(setting.experiment, min(plan.runs, how.workers or cores()))
        setting.experiment.prepare_model()
    with WorkerPool(how.workers, how.scheduler) as pool:
        summary = _outline(plan)
        if wanted and (wanted / SUMMARY).exists():
            folder = wanted
            summary = matching_summary(folder, summary)
        else:
            folder = new_folder(wanted, f"{plan.name}-{plan.kind}")
            write_json(folder / SUMMARY, summary)
        if plan.confirm and not summary.get(CONFIRM):
            _ask_to_confirm(folder, summary)
        played = [] if summary["complete"] else _complete(plan, folder, summary, pool, how)
    _confirm(folder, how)
    result = _delivered(folder)
    if fallen_back := [each.way() for each in played if each.fell_back]:
        warnings.warn(" ".join(ways_of({PLAYED: fallen_back})), NotCompiledWarning, stacklevel=3)  # the API's caller
    return result


def play_rest(folder: Path, how: How) -> Sweep:
    """Plays the plan that a folder holds."""
    summary = read_summary(folder)
    if CONFIRMS in summary and (folder.absolute().parent / SUMMARY).exists():
        return play_rest(folder.absolute().parent, how)
    if summary["complete"]:
        _confirm(folder, how)
        return _delivered(folder)
    if "scenario" not in summary["settings"][0]:
        raise InputError(f"{folder} was interrupted before its scenario was saved. Give the first command again.")
    check_release(folder, summary, _release())
    return play(saved_plan(folder, summary), folder, how)


def _complete(plan: Plan, folder: Path, summary: Summary, pool: WorkerPool, how: How) -> list[Seeds]:
    fold_of = partial(RunFold, added=added_metrics(), priced=plan.kind == "comparison")
    with open_journal(folder) as journal:
        if "scenario" not in summary["settings"][0]:
            _save_scenarios(plan, folder, summary)
            if how.progress:
                sys.stderr.write(copy_notice(folder))
        try:
            tuned = plan
            records = list[Summary]()
            if plan.tuning:
                tuned, records = tune(plan, journal, pool, how.compiled, how.progress)
            if added_metrics():
                check_by_replay(folder, summary, tuned, journal, Player(pool, fold_of, PlayedBatch.of, compiled=False))
            with ThreadPoolExecutor(1) as meanwhile:
                meanwhile.map(import_module, _NEEDED_AT_THE_END)
                played = _play_the_rest(tuned, journal, Player(pool, fold_of, PlayedBatch.of, how.compiled), how)
            summary[PLAYED] = [each.way() for each in played]
            from bandshare.sweeps.aggregates import finish

            _note_tuning(summary, records)
            finish(tuned, journal, folder, summary)
        except KeyboardInterrupt:
            print(f"Interrupted. To go on: {how_to_go_on(folder, summary)}", file=sys.stderr)
            raise
        except (CodeError, UnrepeatableError):
            raise
        except RunError as error:
            raise RunError(f"{error}\nThen, to go on: {how_to_go_on(folder, summary)}") from None
    return played


def _note_tuning(summary: Summary, records: list[Summary]) -> None:
    """Only a finished summary has the values. Until then it holds the plan, from which a resumed tuning starts."""
    for entry, record in zip(summary["settings"], records, strict=False):
        changed = {name: record["values"][name] for name in record["changed"]}
        entry |= {TUNED: record, "set": entry["set"] | changes_for(changed)}


def _ask_to_confirm(folder: Path, summary: Summary) -> None:
    """Of a sweep that began without it. The files that hold its old headline are written again at the end."""
    summary[CONFIRM] = True
    write_json(folder / SUMMARY, summary)
    for name in ("table.tex", "report.html"):
        (folder / name).unlink(missing_ok=True)


def _confirm(folder: Path, how: How) -> None:
    summary = read_summary(folder)
    if summary.get(CONFIRM) and not Sweep(folder).confirmation:
        check_release(folder, summary | {"complete": False}, _release())
        play(confirmation_plan(folder, summary), folder / CONFIRMATION, how)


def _delivered(folder: Path) -> Sweep:
    """Opens a finished folder, and adds the files that follow from its results, unless they are there."""
    (folder / journals.NAME).unlink(missing_ok=True)
    result = (Comparison if read_summary(folder)["kind"] == "comparison" else Sweep)(folder)
    for table in (result.folder / "table.csv", result.folder / "table.tex"):
        if not table.exists():
            result.save_table(table)
    if TUNING in result.summary and not (folder / TO_PASTE).exists():
        with replacing(folder / TO_PASTE) as draft:
            draft.write_text(contenders_to_paste(result.summary), encoding="utf-8")
    return result


def _outline(plan: Plan) -> Summary:
    outline = {
        "format": FORMAT,
        "definitions": DEFINITIONS,
        "metrics": list(METRICS),
        "metric_code": {metric.name: code_of(metric) for metric in added_metrics()},
        "kind": plan.kind,
        "complete": False,
        **_release(),
        "scenario": plan.name,
        "runs": plan.runs,
        "first_seed": plan.seeds[0],
        "confidence": CONFIDENCE,
        JUDGED_BY: plan.criterion,
        "settings": [_outline_of_setting(setting) for setting in plan.settings],
    }
    if plan.tuning:
        seeds = tuning_seeds(plan)
        outline[TUNING] = asdict(plan.tuning) | {"seeds": [seeds[0], seeds[-1]], JUDGED_BY: plan.criterion}
    if plan.confirm:
        outline[CONFIRM] = True
    if plan.confirms:
        outline[CONFIRMS] = plan.confirms
    return outline


def _outline_of_setting(setting: Setting) -> Summary:
    outline: Summary = {"labels": setting.labels, "fingerprint": setting.fingerprint}
    if declared := declared_by(setting.experiment.network):
        outline[MODEL_METRICS] = declared
    return outline


def _release() -> Summary:
    return {"versions": versions(), "physics": PHYSICS}


def _save_scenarios(plan: Plan, folder: Path, summary: Summary) -> None:
    """The first setting is the folder's scenario. Another gets a copy of its own only if --set cannot reach it."""
    for unfinished in (INPUTS, SETTINGS):
        shutil.rmtree(folder / unfinished, ignore_errors=True)  # left by an attempt that was interrupted
    saved = ScenarioFile.read(save_scenario(plan.settings[0].experiment, folder))
    for index, (setting, entry) in enumerate(zip(plan.settings, summary["settings"], strict=True)):
        news = {key: value for key, value in setting.changes.items() if value != plan.settings[0].changes.get(key)}
        if setting.changes and _is_reached(saved, setting.changes, setting):
            entry |= {"scenario": SCENARIO, "set": setting.changes}
        elif index == 0 or (news and _is_reached(saved, news, setting)):
            entry |= {"scenario": SCENARIO, "set": news}
        else:
            own = save_scenario(setting.experiment, new_folder(folder / SETTINGS / str(index), plan.name))
            entry |= {"scenario": own.relative_to(folder).as_posix(), "set": {}}
    write_json(folder / SUMMARY, summary)


def _is_reached(saved: ScenarioFile, changes: dict[str, Any], setting: Setting) -> bool:
    try:
        file = saved.with_settings(changes)
        if None in changes.values() or not _file_names(file) <= _file_names(saved):
            return False
        return fingerprint_of(Experiment.build(file)) == setting.fingerprint and _rule_files(file) <= _rule_files(saved)
    except InputError:
        return False


def _rule_files(file: ScenarioFile) -> set[str]:
    return {rule.bundle.fingerprint for rule in find_rules(file, file.scenario()) if rule.bundle}


def _file_names(file: ScenarioFile) -> set[str]:
    scenario = file.scenario()
    names = [scenario.payoff.model, *(group.rule for group in scenario.groups)]
    if scenario.mobility and scenario.mobility.model:
        names.append(scenario.mobility.model)
    rules = {parts[0] for name in names if (parts := split_file_name(name))}
    networks = {str(group.parameters.get("network")) for group in scenario.groups if group.rule == POLICY}
    return scenario.files | rules | networks


def _play_the_rest(plan: Plan, journal: Journal, player: Player[PlayedBatch], how: How) -> list[Seeds]:
    played = journal.played()
    seeds = [
        Seeds(each.experiment, each.packed, plan.seeds, played.get(at, 0), described(each.labels))
        for at, each in enumerate(plan.settings)
    ]
    done = sum(played.values())
    total = plan.runs * len(plan.settings)
    if done and how.progress:
        print(f"Resuming: {done:,} of {total:,} runs were already played.", file=sys.stderr)
    with progress_bar(how.progress) as advance:
        advance("Runs", done, total)
        try:
            for index, batch_seeds, batch in player.batches(seeds):
                journal.add(index, batch)
                done += len(batch_seeds)
                advance("Runs", done, total)
        except DiskError:
            raise
        except (BandshareError, KeyboardInterrupt):
            journal.save()
            raise
    journal.save()
    return seeds
