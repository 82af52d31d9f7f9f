"""A finished comparison, opened from its folder. It claims a lead only where the paired interval leaves out zero."""

import math
from collections import defaultdict
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING

from bandshare.display.tables import Table
from bandshare.display.words import listed
from bandshare.metrics.definitions import METRICS
from bandshare.results.break_even_tables import key_tables, price_tables, prices_of
from bandshare.results.key_leads import BY_KEY, NET, break_evens
from bandshare.results.sweep import CONTENDER, TIE, Summary, Sweep, in_a_sentence, key_label, means
from bandshare.results.sweep_tables import differences_table, knowledge_table, means_table, modes_table
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from bandshare.display.drawing import Plot
    from bandshare.display.sizes import Width

MOST_RIVALS_NAMED = 6
HEADLINERS = ("welfare", "throughput", "nash_share", "jain", "switches_per_user")
"""The figures that may head a comparison, the most important first."""
REGRET = "system_regret"
CONNECTED = "connected_welfare"
HARM = "primary_collision_share"
_HIGHER = "higher", "lower"
_SIDES = {"nash_share": ("more", "less"), "switches_per_user": ("more", "fewer")}


class Comparison(Sweep):
    """A sweep whose last key is `contender`.

    In `table`, `x_diff`, `x_diff_low` and `x_diff_high` are the paired difference from the first contender.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        super().__init__(folder)
        if self.summary["kind"] != "comparison":
            raise InputError(f"{folder} holds a sweep, not a comparison. Open it with bandshare.load.")

    @property
    def contenders(self) -> list[str]:
        return list(self.summary["contenders"])

    @cached_property
    def break_even(self) -> "DataFrame":
        """For each setting, `talker` and `silent`, the `price` in slots per air bit from which silence wins.

        Its interval is from `price_low` to `price_high`. Infinity means that no price is high enough.
        `talker_senses` and `silent_senses` say whether that side also learns about other users for nothing.
        """
        import pandas as pd

        keys = ("talker", "silent", "talker_senses", "silent_senses")
        rows = [
            [*each["labels"].values(), *map(each.get, keys[:2]), *prices_of(each), *map(each.get, keys[2:])]
            for each in self.summary["break_even"]
        ]
        return pd.DataFrame(rows, columns=[*self.keys[:-1], *keys[:2], "price", "price_low", "price_high", *keys[2:]])

    def break_even_of(self, key: str | None = None, metric: str = NET, rival: str | None = None) -> "DataFrame":
        """The `value` of a varied key at which each contender's mean `metric` equals the rival's.

        By default it is of every numeric key, and the rival is the first contender. The interval is from `value_low`
        to `value_high`, and an end is infinite if the interval reaches that end of the values that were played.
        """
        import pandas as pd

        rows = []
        for each in break_evens(self.folder, self.summary, key, metric, rival):
            beyond = math.nan if each["finding"] == "holds" or self.summary["runs"] < 2 else math.inf
            low, high = (far if each[end] is None else each[end] for end, far in (("low", -beyond), ("high", beyond)))
            rows.append(each | each["labels"] | {"value_low": low, "value_high": high})
        held = [name for name in self.keys[:-1] if any(name in row for row in rows)]
        columns = ["key", *held, CONTENDER, "rival", "metric", "finding", "value", "value_low", "value_high"]
        return pd.DataFrame(rows, columns=[*columns, "higher_below", "higher_above", "method"]).astype({"value": float})

    def plot_break_even(
        self, key: str | None = None, metric: str = NET, rival: str | None = None, *, width: "Width | None" = None
    ) -> "Plot":
        """The figure of `break_even_of`. By default it is of the numeric key with the most values."""
        from bandshare.report import plot_break_even

        return plot_break_even(self, key, metric, rival, width)

    @cached_property
    def headline(self) -> str:
        """Who leads in the metric that tells the contenders apart, and who harms the primaries more."""
        return verdict(self.summary)

    @cached_property
    def _usual_tables(self) -> list[Table]:
        summary, first = self.summary, telling_figure(self.summary)
        by_key = summary[BY_KEY] if BY_KEY in summary else break_evens(self.folder, summary)  # 0.1.0 wrote none
        evens = [*price_tables(summary), *key_tables(by_key, summary["runs"], partial(key_label, summary["settings"]))]
        further = [*evens, *modes_table(summary), *knowledge_table(summary)]
        return [means_table(summary, first), differences_table(summary, first), *further]


def telling_figure(summary: Summary) -> str:
    """The first figure that tells any two contenders apart."""
    figures = _candidates(summary)
    return next((figure for figure in figures if any(map(any, _leads(summary, figure).values()))), figures[0])


def verdict(summary: Summary) -> str:
    if summary["runs"] < 2:
        return "One run gives no confidence interval, so it cannot tell the contenders apart."
    usual, figure = _candidates(summary)[0], telling_figure(summary)
    called = in_a_sentence(summary["settings"], figure)
    sentences = [f"{METRICS[usual].title} does not tell the contenders apart."] * (figure != usual)
    sentences.append(_ranking(summary, figure, called, _SIDES.get(figure, _HIGHER)))
    if isolated_users_decide(summary):
        ranking = _ranking(summary, CONNECTED, "welfare")
        sentences.append(f"Among users with a neighbour: {ranking}")
    if None not in (harm := means(summary["settings"], HARM)) and any(harm):
        sentences.append(f"Harm to primaries: {_ranking(summary, HARM, 'collisions with them', ('more', 'fewer'))}")
    return " ".join(sentences + ["The tables have the rest."] * (len(summary["contenders"]) > MOST_RIVALS_NAMED + 1))


def isolated_users_decide(summary: Summary) -> bool:
    """Whether the contenders rank otherwise without the users who interfere with nobody."""
    figures = [each["figures"] for each in summary["settings"]]
    has_both = any(each.get(CONNECTED, {}).get("mean") not in (None, 0, each["welfare"]["mean"]) for each in figures)
    return has_both and _leads(summary, CONNECTED) != _leads(summary, "welfare")


def _candidates(summary: Summary) -> list[str]:
    """In a world that changes, the last round's welfare says little about the rest.

    Where the bands must be learnt, good rules all end near the optimum, and differ in what they lost on the way.
    """
    settings = summary["settings"]
    learnt = not any(each.get("known", True) for each in settings) and None not in means(settings, REGRET)
    changing = any(each.get("changing") for each in settings)
    return [REGRET] * learnt + [figure for figure in HEADLINERS if not (changing and figure == "welfare")]


def _leads(summary: Summary, figure: str) -> dict[str, list[int]]:
    """For each contender but the first, and each setting: 1 if it is surely ahead, −1 if behind, and else 0."""
    leads: dict[str, list[int]] = {name: [] for name in summary["contenders"][1:]}
    for each in summary["settings"]:
        if "differences" in each:
            lead, tie = each["differences"][figure], TIE * abs(each["figures"][figure]["mean"] or 0)
            sign = 0 if lead["low"] is None else (lead["low"] > tie) - (lead["high"] < -tie)
            leads[each["labels"][CONTENDER]].append(sign)
    return leads


def _ranking(summary: Summary, figure: str, subject: str, sides: tuple[str, str] = _HIGHER) -> str:
    """How the first contender stands against the others."""
    base, beaten, unclear = summary["contenders"][0], defaultdict[str, list[str]](list), []
    for name, signs in list(_leads(summary, figure).items())[:MOST_RIVALS_NAMED]:
        for side, sign in zip(sides, (-1, 1), strict=True):
            share = f" (in {signs.count(sign)} of {len(signs)} settings)" * (len(signs) > 1)
            beaten[side] += [name + share] * (sign in signs)
        unclear += [name] * (not any(signs))
    found = [(side, listed(names)) for side, names in beaten.items() if names]
    if not found:
        return f"{base} cannot be told apart from {listed(unclear, 'or')} in {subject}."
    clauses = ", and ".join(f"{side} {subject} than {names}" for side, names in found)
    return f"{base} has {clauses}." + (f" It cannot be told apart from {listed(unclear, 'or')}." if unclear else "")
