"""Refuses a model's metric whose name already means something else in a summary, a frame or a page."""

import re
from collections.abc import Iterable, Sequence

from bandshare.metrics.definitions import METRICS
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import InputError

# fmt: off
_OF_A_SUMMARY = {
    "format", "physics", "kind", "name", "versions", "role_versions", "version_differences", "complete", "reason",
    "engine", "broker", "link", "isolation", "resumed_at", "bands", "seed", "planned_rounds", "unit", "digest",
    "added_metrics", "model_metrics", "null_reasons", "no_system_regret", "not_judged", "optima", "objective",
    "controls", "seconds", "agent_rounds_per_second", "messages", "round_latency_ms", "missed_share", "departures",
    "lost_connections", "dropped", "unreported", "delay_cdf",
}
_OF_A_FRAME = {
    "round", "first_round", "user", "setting", "contender", "runs", "on_target", "nash_from", "fair_from",
    "on_target_from", "knew", "chose", "pooled_throughput_p5", "two_modes", "broken_assumptions", "tuned",
    "notes", "airtime", "medium_publishes", "first", "central_rules",
}
_OF_A_FIGURE = {"graph", "overhead", "signalling", "talk", "tradeoff"}
# fmt: on
_BY_BAND = re.compile(r"(band|users_on)_\d+")
_PARTS = ("", "_diff", "_played")
"""A sweep adds these to a metric's name, and then the end of an interval."""


def refuse_taken_names(experiments: Sequence[Experiment], varied_keys: Iterable[str] = ()) -> None:
    """`experiments` share one table, so a name must also mean the same in all of them."""
    folds: dict[str, tuple[str, str]] = {}
    names = {name for experiment in experiments for name in experiment.network.traits.metrics}
    keys = set(varied_keys)
    for experiment in experiments:
        model = experiment.world.payoff.model
        for name, declared in experiment.network.traits.metrics.items():
            start = f"{experiment.source}: payoff.model: {model} makes its outcome '{name}' a metric"
            if owner := "a varied key" if name in keys else _owner_of(name, names):
                raise InputError(
                    f"{start}, and that is already the name of {owner}. Rename the method, for example to own_{name}."
                )
            fold, other = folds.setdefault(name, (declared.fold, model))
            if fold != declared.fold:
                raise InputError(
                    f'{start} with metric="{declared.fold}", and {other} does so with metric="{fold}". '
                    "One column cannot hold both. Use the same in both models, or rename one of the methods."
                )


def _owner_of(name: str, model_metrics: set[str]) -> str | None:
    if name in METRICS:
        return "another metric"
    if name in _OF_A_SUMMARY:
        return "a key of summary.json"
    if name in _OF_A_FRAME or _BY_BAND.fullmatch(name) or _is_derived(name, model_metrics):
        return "a column of the results"
    if name in _OF_A_FIGURE or any(name == metric.figure for metric in METRICS.values()):
        return "a figure"
    return None


def _is_derived(name: str, model_metrics: set[str]) -> bool:
    waits = [metric.name for metric in METRICS.values() if metric.over_runs == "wait"]
    if any(name in (f"{wait}_median", f"{wait}_share") for wait in waits):
        return True
    stems = {name.removesuffix(end).removesuffix(part) for end in ("", "_low", "_high") for part in _PARTS}
    return any(
        stem in METRICS or stem in model_metrics or stem == "on_target" or _BY_BAND.fullmatch(stem)
        for stem in stems - {name}
    )
