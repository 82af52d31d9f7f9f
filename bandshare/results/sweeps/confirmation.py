"""A sweep's best setting, judged on fresh seeds. The first seeds only chose it, and make no claim of their own."""

from bandshare.metrics.definitions import METRICS
from bandshare.results.comparisons.central import central_labels
from bandshare.results.comparisons.comparison import Comparison
from bandshare.results.sweeps.best_setting import BestSetting, level_in_words
from bandshare.results.sweeps.labels import label_of
from bandshare.results.sweeps.summary_file import Summary

CONFIRMS = "confirms"
"""The key of a confirmation's summary.json that lists its contenders' rows in the sweep."""


def confirmed_best(summary: Summary, fresh: Comparison) -> BestSetting:
    best, *rivals = fresh.summary[CONFIRMS]
    metric = fresh.verdict.criterion
    labels = summary["settings"][best]["labels"]
    better = -1 if METRICS[metric].cost else 1
    signs = fresh.verdict.signs(metric)
    unclear = fresh.verdict.unclear(metric)
    tied = [row for row, name in zip(rivals, signs, strict=True) if name in unclear]
    leads = [better * sign for name, (sign,) in signs.items() if sign or name in unclear]  # no win that is withheld
    is_confirmed = 1 in leads and -1 not in leads
    chosen = label_of(central_labels(summary["settings"][best]))
    text = (
        f"Seeds {_seeds(summary)} chose {chosen}. On the fresh seeds {_seeds(fresh.summary)} it gets "
        f"{level_in_words(fresh.summary['settings'], 0, metric)}, and {_finding(leads, len(rivals))}. {fresh.headline}"
    )
    return BestSetting(metric, best, labels, tied, is_confirmed, text)


def _finding(leads: list[int], rivals: int) -> str:
    if -1 in leads:
        return "is not the best"
    if not leads:
        return "has no close rival that is within its assumptions"
    if all(leads):
        return (
            "is confirmed as the best"
            if len(leads) == rivals
            else "beats each close rival that is within its assumptions"
        )
    return "beats some of its closest rivals" if any(leads) else "is not confirmed as the best"


def _seeds(summary: Summary) -> str:
    return f"{summary['first_seed']} to {summary['first_seed'] + summary['runs'] - 1}"
