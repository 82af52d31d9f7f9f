"""A comparison's break-evens in words: the price of an air bit, and the value of each varied key."""

import math
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from bandshare.display.tables import MISSING, Table
from bandshare.display.words import counted, figure, lowered, with_minus
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.significance import enough_runs
from bandshare.results.comparisons.claims import chance_of_a_price
from bandshare.results.sweeps.axis_words import key_in_words
from bandshare.results.sweeps.key_leads import AIR_BIT, BY_KEY
from bandshare.results.sweeps.labels import CONTENDER, key_label, varied_keys
from bandshare.results.sweeps.summary_file import Summary

MOST_ROWS = 12
TALK_PAYS = "free_talk_pays"
"""The key of a break-even price that says whether the talker is surely ahead at a price of 0, by a verdict's test.

It is null if the rival is outside its assumptions, and a folder from 0.2.0 lacks it.
"""
TOO_FEW = "too few runs to tell"
METHODS = {
    "linear": "Between the values that were played, the lead is interpolated linearly.",
    "logarithmic": "Between the values that were played, the lead is interpolated on a logarithmic scale.",
    "exact": "The break-even price of a talking and a silent contender is exact.",
}


def prices_of(pair: Summary) -> list[float]:
    return [math.inf if pair[end] is None else pair[end] for end in ("price", "low", "high")]


def price_tables(summary: Summary) -> list[Table]:
    """Empty unless one contender talks and another is silent."""
    pairs = summary["break_even"]
    rows = []
    if not pairs:
        return []
    needed = enough_runs(chance_of_a_price(summary, len(pairs)))
    claims = {True: "yes", False: TOO_FEW if summary["runs"] < needed else "not shown", None: MISSING}
    keys = [key for key in varied_keys(summary) if key != AIR_BIT]  # the break-even does not depend on the price
    for each in pairs:
        price, low, high = ("∞" if math.isinf(value) else f"{value:.4g}" for value in prices_of(each))
        sides = [
            f"{each[side]} (senses)" if each.get(f"{side}_senses") else each[side] for side in ("talker", "silent")
        ]
        rows.append(
            [
                *(str(each["labels"][key]) for key in keys),
                *sides,
                price,
                f"{low} to {high}" if summary["runs"] > 1 else MISSING,
                claims[each.get(TALK_PAYS)],
            ]
        )
    rows = [*map(list, dict.fromkeys(map(tuple, rows)))]
    note = "At this price or above, the rival has at least the net throughput of the rule that talks."
    note += " A price of 0 means that the rival does so even when messages cost nothing, and ∞ that it never does."
    note += " Each interval holds for its own row."
    if any(row[-1] != MISSING for row in rows):
        note += " Whether free talk pays is a claim, so it must pass the stricter test of a verdict."
    if any(row[-1] == TOO_FEW for row in rows):
        note += f" Play at least {needed} runs for that."
    if any(each.get("talker_senses") or each.get("silent_senses") for each in pairs):
        note += " A rule that senses learns about other users, and pays nothing for it."
    rival = "Rival" if any(each.get("silent_senses") for each in pairs) else "Silent rival"
    header = [
        *(key_label(summary["settings"], key) for key in keys),
        "Talking rule",
        rival,
        "Price",
        "95% interval",
        "Free talk pays",
    ]
    return [Table("Break-even price of signalling, in slots per air bit", header, rows, len(header) - 3, note).pruned()]


def key_tables(entries: list[Summary], runs: int, words: Callable[[str], str] = key_in_words) -> list[Table]:
    """One for each key. `words` gives a key's heading."""
    return [_key_table(list(own), runs, words) for _, own in groupby(entries, itemgetter("key"))]


def _key_table(entries: list[Summary], runs: int, words: Callable[[str], str]) -> Table:
    first = entries[0]
    shown = set(sorted(range(len(entries)), key=lambda at: rank(entries[at]))[:MOST_ROWS])
    rows = [
        [*map(str, each["labels"].values()), each[CONTENDER], who_leads(each), value_of(each), interval_of(each)]
        for each in (entries[at] for at in sorted(shown))
    ]
    header = [
        *map(words, (*first["labels"], CONTENDER)),
        "Who is ahead",
        "Break-even",
        "95% interval",
    ]
    note = f"{method_note(entries)} Nothing is known outside {_number(first['least'])} to {_number(first['greatest'])}."
    if needed := max(each["runs_needed"] or 0 for each in entries):
        note += f" Who is ahead must pass the stricter test of a verdict. Play at least {needed} runs for that."
    elif any(each["finding"] == "unclear" for each in entries):
        note += f" A lead that is not clear in {counted(runs, 'run')} may be so in more."
    if len(shown) < len(entries):
        note += f" These are the clearest {len(shown)} of {len(entries):,} rows: {BY_KEY} in summary.json has all."
    compared = METRICS[first["metric"]].label.lower()
    title = f"Break-even of {lowered(words(first['key']))}: where {compared} equals that of {first['rival']}"
    return Table(title, header, rows, len(header) - 2, note).pruned()


def rank(entry: Summary) -> tuple[bool, bool]:
    """A lead that surely changes sides comes first, and then any other whose mean reaches zero."""
    return entry["finding"] != "reverses", entry["value"] is None


def method_note(entries: list[Summary]) -> str:
    return " ".join(note for method, note in METHODS.items() if any(each["method"] == method for each in entries))


def who_leads(entry: Summary) -> str:
    below, above = entry["higher_below"], entry["higher_above"]
    unclear = "no clear lead on either side" if _has_an_end(entry) else "no clear lead anywhere"
    if entry["runs_needed"]:
        unclear = TOO_FEW
    throughout = {"holds": f"{below} throughout", "unclear": unclear, "equal": "equal throughout"}
    sides = (f"{name} {side}" for name, side in ((below, "below"), (above, "above")) if name is not None)
    return throughout.get(entry["finding"]) or (f"{below} on both sides" if below == above else ", ".join(sides))


def finding_in_words(entry: Summary, unit: str = "") -> tuple[str, str]:
    """Where the break-even is, and who is ahead. `unit` is the key's."""
    unit = f" {unit}" if unit else ""
    if entry["value"] is not None:
        interval = f" ({interval_of(entry)})" if _has_an_end(entry) else ""
        where = f"Break-even at {value_of(entry)}{unit}{interval}"
    elif _has_an_end(entry):
        where = f"A tie is possible from {interval_of(entry)}{unit}"
    else:
        tried = f"from {_number(entry['least'])} to {_number(entry['greatest'])}{unit}"
        where = f"A tie is possible {tried}" if entry["may_tie"] else f"No break-even {tried}"
    leader = entry["higher_below"] or entry["higher_above"]
    if not leader:
        return where, who_leads(entry).capitalize()
    who = f"{leader} is ahead{who_leads(entry).removeprefix(leader)}"
    if entry["finding"] == "fades" and entry["value"] is not None and entry["higher_below"] != entry["higher_above"]:
        who += f", neither clearly {'above' if entry['higher_below'] else 'below'}"
    return where, who


def value_of(entry: Summary) -> str:
    if entry["value"] is not None:
        return _number(entry["value"], entry)
    return "not reached" if _has_an_end(entry) or not entry["may_tie"] else MISSING


def interval_of(entry: Summary) -> str:
    if not _has_an_end(entry):
        return MISSING
    low = f"≤ {_number(entry['least'])}" if entry["low"] is None else _number(entry["low"], entry)
    high = f"≥ {_number(entry['greatest'])}" if entry["high"] is None else _number(entry["high"], entry)
    return f"{low} to {high}"


def _has_an_end(entry: Summary) -> bool:
    return entry["low"] is not None or entry["high"] is not None


def _number(value: float, entry: Summary | None = None) -> str:
    """A value that was played in full. One that was found has three digits, or more if the key's range is narrow."""
    if entry is None:
        return with_minus(f"{value:,.10g}")
    more = math.log10(max(1, abs(value) / (entry["greatest"] - entry["least"])))
    return with_minus(figure(value, 3 + math.ceil(more)))
