"""How a folder's 5% chance of a false claim is shared among all that its verdict, tables and page may claim.

The scenario's criterion gets most of it, and the side questions share the rest. Each share is then split among the
pairs of settings that are tested (Bonferroni). Whatever makes a new kind of claim must be counted here.
A little is left unspent, since Student's test is only approximate.
"""

import math

from bandshare.metrics.significance import enough_runs, fewest_runs
from bandshare.results.comparisons.criterion import DELAY, DELIVERED, criterion_in, earnings_in
from bandshare.results.sweeps.summary_file import Summary

FOR_THE_CRITERION = 0.032
FOR_SIDE_QUESTIONS = 0.01
_FALLBACKS = {"sweep": ("nash_share", "jain"), "comparison": ("nash_share", "jain", "switches_per_user")}
_FURTHER_QUESTIONS = {"sweep": (), "comparison": ("users with a neighbour", "harm to primaries", "break-even price")}


def metrics_to_try(summary: Summary) -> list[str]:
    """The criterion, and then those that a verdict turns to if it shows no difference."""
    criterion = criterion_in(summary)
    first = [DELIVERED, DELAY] if criterion == DELIVERED else [criterion]
    names = [*first, earnings_in(summary["settings"]), *_FALLBACKS[summary["kind"]]]
    return list(dict.fromkeys(names))


def chance_among_all(summary: Summary, metric: str) -> float:
    """For each pair of settings. The best is picked after the runs are seen, so any pair could have been tested."""
    return _share_of(summary, metric) / math.comb(len(summary["settings"]), 2)


def chance_against_one(summary: Summary, metric: str) -> float:
    """For each contender and setting, against a rival that was named before the runs."""
    settings = len(summary["settings"])
    return _share_of(summary, metric) / (settings - settings // len(summary["contenders"]))


def chance_of_a_price(summary: Summary, pairs: int) -> float:
    """For each pair of a talking and a silent contender."""
    return _side_share(summary) / pairs


def too_few_runs(summary: Summary, chance: float, who: str) -> str:
    """Empty if a large enough lead would be sure."""
    runs = summary["runs"]
    if runs >= fewest_runs(chance):
        return ""
    played = "One run is" if runs == 1 else f"{runs} runs are"
    return f"{played} too few to tell these {who} apart. Play at least {enough_runs(chance)}."


def few_runs_note(summary: Summary, chance: float) -> str:
    """For a verdict that leaves some settings untold apart. Empty with enough runs."""
    if summary["runs"] >= enough_runs(chance):
        return ""
    return f"With fewer than {enough_runs(chance)} runs, even a lead on every seed may be chance."


def _share_of(summary: Summary, metric: str) -> float:
    return FOR_THE_CRITERION if metric == criterion_in(summary) else _side_share(summary)


def _side_share(summary: Summary) -> float:
    """One question is the whole run's earnings, which the break-evens of varied keys ask too."""
    kind = summary["kind"]
    return FOR_SIDE_QUESTIONS / (1 + len(_FALLBACKS[kind]) + len(_FURTHER_QUESTIONS[kind]))
