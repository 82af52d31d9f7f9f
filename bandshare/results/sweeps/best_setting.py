"""The best setting of a sweep, and the settings that its runs cannot tell apart from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandshare.display.tables import with_interval
from bandshare.display.words import listed, with_unit
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.significance import sure_sign
from bandshare.metrics.summary import MODEL_UNIT, MODEL_UNIT_SUMMED
from bandshare.results.comparisons.claims import chance_among_all, few_runs_note, metrics_to_try, too_few_runs
from bandshare.results.comparisons.criterion import with_its_rounds
from bandshare.results.comparisons.handicaps import OUTSIDE, outsiders_note
from bandshare.results.sweeps.sweep import Summary, label_of, means, numbers_of, scale_of, varied_keys
from bandshare_channel.arrays import Floats
from bandshare_protocol.errors import InputError

MOST_NAMED = 4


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

    def __repr__(self) -> str:
        return self.text


def best_setting(summary: Summary, by_seed: Callable[[str], Floats], metric: str | None = None) -> BestSetting:
    """By default in the scenario's criterion, or else in the first further metric in which a setting is surely worse.

    `by_seed` gives a metric of each run: [setting, seed].
    """
    settings = summary["settings"]
    if len(settings) < 2:
        raise InputError("This sweep has only one setting, so none is the best. Vary a key with --vary.")
    known = [name for name in settings[0]["figures"] if name in METRICS and _is_comparable(settings, name)]
    if metric is not None and metric not in known:
        raise InputError(f"The settings cannot be ranked by '{metric}'. Choose from: {', '.join(known)}.")
    usual = [name for name in metrics_to_try(summary) if name in known] or ["switches_per_user"]
    found = []
    for name in [metric] if metric else usual:
        found.append(_best_in(summary, name, by_seed(name)))
        if len(found[-1].tied) < len(settings) - 1:
            return found[-1]
    return found[0]


def ranked(metric: str, values: Floats) -> list[int]:
    """The settings, from the best mean to the worst."""
    mean = values.mean(axis=1)
    return list(np.argsort(mean if METRICS[metric].cost else -mean, kind="stable").tolist())


def _is_comparable(settings: list[Summary], name: str) -> bool:
    in_one_unit = len({each.get("unit") for each in settings}) == 1
    return None not in means(settings, name) and (
        in_one_unit or METRICS[name].unit not in (MODEL_UNIT, MODEL_UNIT_SUMMED)
    )


def _best_in(summary: Summary, metric: str, values: Floats) -> BestSetting:
    """A setting outside its rule's assumptions is not among the beaten, however far behind it is."""
    settings, chance = summary["settings"], chance_among_all(summary, metric)
    best, *others = ranked(metric, values)
    tied = [at for at in others if not sure_sign(values[best], values[at], chance)]
    behind = set(others) - set(tied)
    is_clear = any(not settings[at].get(OUTSIDE) for at in behind)
    too_few = too_few_runs(summary, chance, "settings")
    if is_clear:
        text = _in_words(summary, metric, best, tied)
    elif behind:
        gets = f"{label_of(settings[best]['labels'])} has {level_in_words(settings, best, metric)}."
        text = f"No setting is named the best. {gets} {_ties_in_words(settings, tied)}".strip()
    else:
        unclear = f"the {summary['runs']:,} runs cannot tell them apart in {with_its_rounds(settings, metric)}."
        text = f"No setting is clearly the best. {too_few}" if too_few else f"No setting is clearly the best: {unclear}"
    if tied and not too_few:
        text += f" {few_runs_note(summary, chance)}"
    text = f"{text.strip()} {outsiders_note(settings)}".strip()
    return BestSetting(metric, best, settings[best]["labels"], tied, is_clear, text)


def _mean_in_words(setting: Summary, metric: str) -> str:
    value = with_interval(setting["figures"][metric], scale_of(metric))
    return with_unit(value, METRICS[metric].unit_under(setting.get("unit", "")))


def level_in_words(settings: list[Summary], row: int, metric: str) -> str:
    return f"{_mean_in_words(settings[row], metric)} in {with_its_rounds(settings, metric)}"


def _ties_in_words(settings: list[Summary], tied: list[int]) -> str:
    if len(tied) > MOST_NAMED:
        return f"It cannot be told apart from {len(tied):,} of the {len(settings) - 1:,} others."
    names = [label_of(settings[at]["labels"]) for at in tied]
    names = [f"({name})" for name in names] if len(settings[0]["labels"]) > 1 else names
    return f"It cannot be told apart from {listed(names, 'or')}." if tied else ""


def _in_words(summary: Summary, metric: str, best: int, tied: list[int]) -> str:
    settings = summary["settings"]
    own, called = settings[best], with_its_rounds(settings, metric)
    extreme = "lowest" if METRICS[metric].cost else "most" if metric == "nash_share" else "highest"
    finding = f"{label_of(own['labels'])} has the {extreme} {called} ({_mean_in_words(own, metric)})"
    if tied:
        return f"Best setting: {finding}. {_ties_in_words(settings, tied)}"
    ranges = {key: numbers_of(summary, key) for key in varied_keys(summary)}
    at_an_end = any(len(tried) > 2 and own["labels"][key] in (tried[0], tried[-1]) for key, tried in ranges.items())
    beyond = " It lies at an end of the range that was tried." * at_an_end
    spared = any(each.get(OUTSIDE) for each in settings if each is not own)
    which = " within its rule's assumptions" if spared else ""
    return f"Best setting: {finding}. Every other setting{which} is clearly worse.{beyond}"
