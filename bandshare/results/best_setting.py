"""The best setting of a sweep, and the settings that its runs cannot tell apart from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bandshare.display.tables import with_interval
from bandshare.display.words import listed, with_unit
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.intervals import Moments
from bandshare.metrics.summary import MODEL_UNIT, MODEL_UNIT_SUMMED
from bandshare.results.sweep import (
    TIE,
    Summary,
    in_a_sentence,
    label_of,
    means,
    numbers_of,
    scale_of,
    varied_keys,
)
from bandshare.results.sweep_columns import by_seed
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
    text: str

    def __repr__(self) -> str:
        return self.text


def best_setting(folder: Path, summary: Summary, metric: str | None = None) -> BestSetting:
    """By default in the first of the usual metrics in which any setting is surely worse than the best."""
    settings = summary["settings"]
    if len(settings) < 2:
        raise InputError("This sweep has only one setting, so none is the best. Vary a key with --vary.")
    known = [name for name in settings[0]["figures"] if name in METRICS and _is_comparable(settings, name)]
    if metric is not None and metric not in known:
        raise InputError(f"The settings cannot be ranked by '{metric}'. Choose from: {', '.join(known)}.")
    learnt = not any(each.get("known", True) for each in settings)
    earned = "throughput" if means(settings, "throughput") == means(settings, "net_throughput") else "net_throughput"
    usual = [name for name in (*["system_regret"] * learnt, earned, "nash_share", "jain") if name in known]
    found = []
    for name in [metric] if metric else usual or ["switches_per_user"]:
        found.append(_best_in(folder, summary, name))
        if len(found[-1].tied) < len(settings) - 1:
            return found[-1]
    return found[0]


def _is_comparable(settings: list[Summary], name: str) -> bool:
    in_one_unit = len({each.get("unit") for each in settings}) == 1
    return None not in means(settings, name) and (
        in_one_unit or METRICS[name].unit not in (MODEL_UNIT, MODEL_UNIT_SUMMED)
    )


def _best_in(folder: Path, summary: Summary, metric: str) -> BestSetting:
    """Each setting is held against the best mean, paired by seed.

    The best of many means is partly luck, so the chance of an error is shared among the comparisons (Bonferroni).
    """
    scores, runs = by_seed(folder, summary, metric) * (-1 if METRICS[metric].cost else 1), summary["runs"]
    best, *others = np.argsort(-scores.mean(axis=1), kind="stable").tolist()
    tied = others
    if runs > 1:
        leads = Moments.of((scores[best] - scores[others]).T).of_mean(comparisons=len(others))
        tied = np.array(others)[leads.low <= TIE * abs(scores[best].mean())].tolist()
    return BestSetting(metric, best, summary["settings"][best]["labels"], tied, _in_words(summary, metric, best, tied))


def _in_words(summary: Summary, metric: str, best: int, tied: list[int]) -> str:
    settings, cost = summary["settings"], METRICS[metric].cost
    own, called = settings[best], in_a_sentence(settings, metric)
    value = with_interval(own["figures"][metric], scale_of(metric))
    value = with_unit(value, METRICS[metric].unit_under(own.get("unit", "")))
    extreme = "lowest" if cost else "most" if metric == "nash_share" else "highest"
    finding = f"{label_of(own['labels'])} has the {extreme} {called} ({value})"
    if summary["runs"] < 2:
        return f"The setting {finding}, but one run cannot show whether that is chance."
    if len(tied) == len(settings) - 1:
        return f"No setting is clearly the best: the {summary['runs']:,} runs cannot tell them apart in {called}."
    if len(tied) > MOST_NAMED:
        return (
            f"Best setting: {finding}. It cannot be told apart from {len(tied):,} of the {len(settings) - 1:,} others."
        )
    if tied:
        names = [label_of(settings[at]["labels"]) for at in tied]
        names = [f"({name})" for name in names] if len(own["labels"]) > 1 else names
        return f"Best setting: {finding}. It cannot be told apart from {listed(names, 'or')}."
    ranges = {key: numbers_of(summary, key) for key in varied_keys(summary)}
    at_an_end = any(len(tried) > 2 and own["labels"][key] in (tried[0], tried[-1]) for key, tried in ranges.items())
    beyond = " It lies at an end of the range that was tried." * at_an_end
    return f"Best setting: {finding}. Every other setting is clearly worse.{beyond}"
