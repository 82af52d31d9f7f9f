"""The comparison that confirms a finished sweep's best setting: it meets its closest rivals again, on fresh seeds."""

from functools import partial
from pathlib import Path

from bandshare.metrics.definitions import METRICS
from bandshare.results.comparisons.handicaps import OUTSIDE
from bandshare.results.sweeps.best_setting import best_setting, ranked
from bandshare.results.sweeps.labels import CONTENDER, label_of
from bandshare.results.sweeps.summary_file import Summary
from bandshare.results.sweeps.sweep_columns import by_seed
from bandshare.sweeps.plan import Plan, Setting
from bandshare_experiment.scenario.file import ScenarioFile

MOST_RIVALS = 4


def confirmation_plan(folder: Path, summary: Summary) -> Plan:
    metric = best_setting(summary, partial(by_seed, folder, summary)).metric
    rows = ranked(METRICS[metric], by_seed(folder, summary, metric))[: 1 + MOST_RIVALS]
    fresh = {"seed": summary["first_seed"] + summary["runs"]}
    settings = []
    handicaps = []
    for row in rows:
        entry = summary["settings"][row]
        label = label_of(entry["labels"])
        if len(entry["labels"]) > 1:
            label = f"({label})"
        file = ScenarioFile.read(folder / entry["scenario"])
        settings.append(Setting.build(file, {CONTENDER: label}, entry["set"] | fresh))
        handicaps.append({OUTSIDE: entry[OUTSIDE]} if OUTSIDE in entry else {})
    return Plan(
        "comparison",
        summary["scenario"],
        summary["runs"],
        settings,
        judged_by=metric,
        confirms=rows,
        handicaps=handicaps,
    )
