"""The metrics of a sweep's settings: which there are, which are shown, and what they are called."""

from collections import defaultdict
from typing import Any

from bandshare.display.tables import UNLIMITED, with_interval
from bandshare.display.words import lowered
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.metric import Metric
from bandshare.metrics.model_metrics import MODEL_METRICS, metrics_from
from bandshare.results.null_reasons import is_never_still, lacks_expected
from bandshare.results.sweeps.labels import CONTENDER
from bandshare.results.sweeps.summary_file import Summary
from bandshare_channel.planning.objectives import OBJECTIVES, SUM, Objective

ENDS = ("", "_low", "_high")
CROWDED = 0.9
"""Where this share of all user-rounds collide, sharing a band is the norm and their count says nothing."""
DERIVED = ("gap", "gap_bound", "optimum_bound", "system_regret_bound")
"""These follow from welfare and regret, so two groups of runs are not reported for them again."""


def with_two_modes(settings: list[Summary]) -> list[str]:
    """The shown figures whose mean hides two modes in some setting."""
    shown = (name for name in shown_figures(settings) if name not in DERIVED)
    return [name for name in shown if any("modes" in each["figures"][name] for each in settings)]


def shown_figures(settings: list[Summary]) -> list[str]:
    """A table leaves out what is empty, what repeats another column, and counts that say nothing."""
    mean = {name: means(settings, name) for name, metric in metrics_in(settings).items() if metric.column}
    hidden = {name for name, values in mean.items() if set(values) == {None}}
    hidden |= {"gap_bound", "optimum_bound", "system_regret_bound"} if _is_proven(settings) else set()
    repeats = {"connected_welfare": "welfare", "net_throughput": "throughput"}
    hidden |= {name for name, other in repeats.items() if mean[name] == mean[other]}
    if "net_throughput" in hidden:
        hidden.add("second_half_net_throughput")
    if mean["second_half_welfare"] == mean["welfare"]:
        hidden.add("second_half_welfare")
    if mean["second_half_objective_value"] == mean["objective_value"]:
        hidden.add("objective_value")
    signalling = "peer_air_bits", "sent_bps", "heard_bps", "airtime_share"
    hidden |= {
        name for name in ("connected_welfare", "starved_share", "collisions", *signalling) if not any(mean[name])
    }
    if not any(mean["silent_share"]):
        hidden.add("silent_share")
    if CONTENDER not in settings[0]["labels"] and not any(mean["peer_publishes"]):
        hidden.add("peer_publishes")
    counts = zip(settings, mean["collisions"], strict=True)
    if all((count or 0) >= CROWDED * each["users"] * each["rounds"] for each, count in counts):
        hidden.add("collisions")
    return [name for name in mean if name not in hidden]


def means(settings: list[Summary], name: str) -> list[Any]:
    """None where a setting has none, as in a folder that is older than the metric."""
    return [each["figures"].get(name, {}).get("mean") for each in settings]


def scale_of(metric: str) -> int:
    """A share is kept as such, and shown as a percentage."""
    return 100 if metric in METRICS and METRICS[metric].unit == "%" else 1


def limits_of(name: str, is_difference: bool = False) -> tuple[float, float]:
    """What a share, or the difference of two, must lie between. Other figures keep their ± wherever it reaches."""
    metric = METRICS.get(name)
    if metric is None or metric.low != 0 or not (metric.high == 1 or metric.unit == "%"):
        return UNLIMITED
    highest = 1 if metric.over_runs == "share" else metric.high
    return -highest if is_difference else 0, highest


def unit_in(settings: list[Summary]) -> str:
    units = {each.get("unit", "") for each in settings}
    return units.pop() if len(units) == 1 else "in each model's unit"


def axis_unit_in(settings: list[Summary]) -> str:
    return unit_in(settings) or str(settings[0].get("words", {}).get("unit", ""))


def objective_in(settings: list[Summary]) -> Objective | None:
    """None if the settings have different ones."""
    names = {each.get("objective", SUM.name) for each in settings}
    return OBJECTIVES[names.pop()] if len(names) == 1 else None


def metrics_in(settings: list[Summary]) -> dict[str, Metric]:
    """Those of this process, and those of the settings' models."""
    declared = {name: each for setting in settings for name, each in setting.get(MODEL_METRICS, {}).items()}
    return METRICS | metrics_from(declared)


def metric_in(settings: list[Summary], name: str) -> Metric:
    """In the words of the settings' objective and models."""
    metric = metrics_in(settings)[name].worded_for(objective_in(settings) or SUM)
    lacking = [lacks_expected(each) for each in settings]
    if any(lacking):
        metric = metric.without_expected(everywhere=all(lacking))
    restless = [is_never_still(each) for each in settings]
    return metric.never_still(everywhere=all(restless)) if any(restless) else metric


def name_of(settings: list[Summary], name: str) -> str:
    metric = metric_in(settings, name)
    return metric.label if _is_proven(settings) else metric.unproven_label or metric.label


def heading(settings: list[Summary], name: str) -> str:
    return metric_in(settings, name).heading(unit_in(settings), name_of(settings, name))


def title_of(settings: list[Summary], name: str) -> str:
    metric = metric_in(settings, name)
    return metric.title if _is_proven(settings) else metric.unproven_label or metric.title


def in_a_sentence(settings: list[Summary], name: str) -> str:
    return lowered(name_of(settings, name))


def unproven_note(settings: list[Summary]) -> str:
    note = "" if objective_in(settings) else " The optimum, gap and regret are by each setting's own objective."
    if _contenders_differ_in_optimum(settings):
        note += " The contenders' optima differ, as where their controls do. Each gap and regret goes by its own."
    if _is_proven(settings):
        return note
    best = "the best welfare found" if objective_in(settings) is SUM else "the best value found"
    if None in means(settings, "optimum_bound"):
        return f"{note} The optimum is not proven in every run: it is at least {best}."
    return f"{note} The optimum is not proven in every run: it lies between {best} and the bound."


def _contenders_differ_in_optimum(settings: list[Summary]) -> bool:
    in_a_world = defaultdict[str, set[float | None]](set)
    for setting, optimum in zip(settings, means(settings, "optimum"), strict=True):
        world = {key: value for key, value in setting["labels"].items() if key != CONTENDER}
        in_a_world[repr(world)].add(optimum and float(f"{optimum:.6g}"))
    return any(len(optima - {None}) > 1 for optima in in_a_world.values())


def _is_proven(settings: list[Summary]) -> bool:
    exact = (each["figures"].get(name) for each in settings for name in ("optimum_exact", "system_regret_exact"))
    return all(figure["mean"] == 1 or not figure["runs"] for figure in exact if figure)


def estimate(name: str, figure: dict[str, Any], signed: bool = False) -> str:
    mark = " †" if "modes" in figure and name not in DERIVED else ""
    return with_interval(figure, scale_of(name), signed, limits_of(name, is_difference=signed)) + mark
