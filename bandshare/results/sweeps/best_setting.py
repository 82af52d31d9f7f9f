"""The best setting of a sweep, and the settings that its runs cannot tell apart from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bandshare.display.tables import with_interval
from bandshare.display.words import listed, with_unit
from bandshare.metrics.metric import MODEL_UNIT, MODEL_UNIT_SUMMED, Metric
from bandshare.metrics.significance import sure_sign
from bandshare.results.comparisons.central import central_labels, central_note
from bandshare.results.comparisons.claims import chance_among_all, few_runs_note, metrics_to_try, too_few_runs
from bandshare.results.comparisons.criterion import with_its_rounds
from bandshare.results.comparisons.handicaps import OUTSIDE, outsiders_note
from bandshare.results.null_reasons import reason_for
from bandshare.results.sweeps.labels import label_of, numbers_of, varied_keys, world_keys
from bandshare.results.sweeps.setting_metrics import limits_of, means, metric_in, metrics_in, scale_of
from bandshare.results.sweeps.summary_file import Summary
from bandshare_channel.arrays import Floats
from bandshare_protocol.errors import InputError

MOST_NAMED = 4
_ENDS = ("highest", "lowest")


@dataclass(frozen=True, repr=False)
class BestSetting:
    metric: str
    setting: int
    """Its row in the sweep's `table`."""
    labels: dict[str, Any]
    """The value of each varied key."""
    tied: list[int]
    """The rows that cannot be told apart from it, the better ones first."""
    is_clear: bool
    """Whether any other setting is surely worse, without being outside its rule's assumptions."""
    text: str
    called: str = "Best"
    """It is "Highest" or "Lowest" where the settings are different worlds, among which nobody chooses."""

    def __repr__(self) -> str:
        return self.text


def best_setting(summary: Summary, by_seed: Callable[[str], Floats], metric: str | None = None) -> BestSetting:
    """By default in the scenario's criterion, or else in the first further metric in which a setting is surely worse.

    `by_seed` gives a metric of each run: [setting, seed]. "highest:" or "lowest:" before `metric` says what is best.
    """
    settings = summary["settings"]
    if len(settings) < 2:
        raise InputError("This sweep has only one setting, so none is the best. Vary a key with --vary.")
    metrics = metrics_in(settings)
    known = [name for name in settings[0]["figures"] if name in metrics and _is_comparable(settings, metrics[name])]
    if metric is not None:
        asked = _asked_for(settings, metric, known)
        return _best_in(summary, asked, by_seed(asked.name))
    usual = [name for name in metrics_to_try(summary) if name in known] or ["switches_per_user"]
    found = []
    for name in usual:
        found.append(_best_in(summary, metrics[name], by_seed(name)))
        if len(found[-1].tied) < len(settings) - 1:
            return found[-1]
    return found[0]


def _asked_for(settings: list[Summary], asked: str, known: list[str]) -> Metric:
    """The metric, with `cost` as the user means it."""
    end, _, name = str(asked).rpartition(":")
    if name not in known or end not in ("", *_ENDS):
        reason = next(filter(None, (reason_for(each, name) for each in settings)), "")
        refusal = f"The settings cannot be ranked by '{asked}'. {reason}".strip()
        raise InputError(f"{refusal} Choose from: {', '.join(known)}.")
    metric = metric_in(settings, name)
    if metric.of_the_model and not end:
        raise InputError(
            f"The model does not say whether more of '{name}' is better. Ask for highest:{name} or lowest:{name}."
        )
    return replace(metric, cost=end == "lowest") if end else metric


def ranked(metric: Metric, values: Floats) -> list[int]:
    """The settings, from the best mean to the worst."""
    mean = values.mean(axis=1)
    return list(np.argsort(mean if metric.cost else -mean, kind="stable").tolist())


def _is_comparable(settings: list[Summary], metric: Metric) -> bool:
    if None in means(settings, metric.name):
        return False
    in_one_unit = len({each.get("unit") for each in settings}) == 1
    return in_one_unit or metric.unit not in (MODEL_UNIT, MODEL_UNIT_SUMMED)


def _best_in(summary: Summary, by: Metric, values: Floats) -> BestSetting:
    """A setting outside its rule's assumptions is not among the beaten, however far behind it is."""
    settings = summary["settings"]
    metric = by.name
    chance = chance_among_all(summary, metric)
    best, *others = ranked(by, values)
    tied = [at for at in others if not sure_sign(values[best], values[at], chance)]
    behind = set(others) - set(tied)
    is_clear = any(not settings[at].get(OUTSIDE) for at in behind)
    too_few = too_few_runs(summary, chance, "settings")
    called = _extreme(by) if world_keys(summary) else "best"
    if is_clear:
        text = _in_words(summary, by, best, tied)
    elif behind:
        gets = f"{label_of(central_labels(settings[best]))} has {level_in_words(settings, best, metric)}."
        text = f"No setting is named the {called}. {gets} {_ties_in_words(settings, tied)}".strip()
    else:
        unclear = f"the {summary['runs']:,} runs cannot tell them apart in {with_its_rounds(settings, metric)}."
        text = f"No setting is clearly the {called}" + (f". {too_few}" if too_few else f": {unclear}")
    if tied and not too_few:
        text += f" {few_runs_note(summary, chance)}"
    text = " ".join(filter(None, (text.strip(), outsiders_note(settings), central_note(*settings))))
    return BestSetting(metric, best, settings[best]["labels"], tied, is_clear, text, called.capitalize())


def _extreme(metric: Metric) -> str:
    return "lowest" if metric.cost else "highest"


def _mean_in_words(setting: Summary, metric: Metric) -> str:
    value = with_interval(setting["figures"][metric.name], scale_of(metric.name), limits=limits_of(metric.name))
    return with_unit(value, metric.unit_under(setting.get("unit", "")))


def level_in_words(settings: list[Summary], row: int, metric: str) -> str:
    return f"{_mean_in_words(settings[row], metric_in(settings, metric))} in {with_its_rounds(settings, metric)}"


def _ties_in_words(settings: list[Summary], tied: list[int]) -> str:
    if len(tied) > MOST_NAMED:
        return f"It cannot be told apart from {len(tied):,} of the {len(settings) - 1:,} others."
    names = [label_of(central_labels(settings[at])) for at in tied]
    names = [f"({name})" for name in names] if len(settings[0]["labels"]) > 1 else names
    return f"It cannot be told apart from {listed(names, 'or')}." if tied else ""


def _in_words(summary: Summary, metric: Metric, best: int, tied: list[int]) -> str:
    settings = summary["settings"]
    own = settings[best]
    called = with_its_rounds(settings, metric.name)
    extreme = "most" if metric.name == "nash_share" and not metric.cost else _extreme(metric)
    finding = f"{label_of(central_labels(own))} has the {extreme} {called} ({_mean_in_words(own, metric)})"
    of_the_world = world_keys(summary)
    opening = (
        f"The settings differ in the world ({listed(of_the_world)}), so none is a best choice."
        if of_the_world
        else "Best setting:"
    )
    if tied:
        return f"{opening} {finding}. {_ties_in_words(settings, tied)}"
    ranges = {key: numbers_of(summary, key) for key in varied_keys(summary)}
    at_an_end = any(len(tried) > 2 and own["labels"][key] in (tried[0], tried[-1]) for key, tried in ranges.items())
    beyond = " It lies at an end of the range that was tried." if at_an_end else ""
    spared = any(each.get(OUTSIDE) for each in settings if each is not own)
    which = " within its rule's assumptions" if spared else ""
    behind = "worse"
    if of_the_world:
        behind = "higher" if metric.cost else "lower"
    return f"{opening} {finding}. Every other setting{which} is clearly {behind}.{beyond}"
