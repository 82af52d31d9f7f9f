"""Each contender's lead over a rival along a varied key, and the values of the key at which that lead is gone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bandshare.metrics.crossings import Lead, Tie, is_geometric
from bandshare.metrics.significance import enough_runs, leads_of, sure_sign
from bandshare.results.comparisons.central import is_central
from bandshare.results.comparisons.claims import chance_against_one
from bandshare.results.comparisons.criterion import earnings_in
from bandshare.results.null_reasons import reason_for
from bandshare.results.sweeps.labels import CONTENDER, numbers_of, varied_keys
from bandshare.results.sweeps.summary_file import Summary
from bandshare_channel.arrays import Floats
from bandshare_protocol.errors import InputError

BY_KEY = "break_even_by_key"
"""Its name in summary.json."""
NET = "net_throughput"
AIR_BIT = "prices.air_bit"


@dataclass(frozen=True)
class KeyLead:
    key: str
    held: dict[str, Any]
    """The values of the other varied keys."""
    contender: str
    rival: str
    metric: str
    lead: Lead
    logarithmic: bool
    price: Summary | None
    """The pair's exact break-even price, if that is what the key and the metric ask for."""
    runs_needed: int | None = None
    """The runs that make a lead on every seed sure, if fewer were played."""

    def break_evens(self) -> list[Summary]:
        """An entry for each stretch in which the two may be equal, or else one that says who is always ahead."""
        ties = list(self.lead.ties())
        grid = self.lead.grid.tolist()
        method = "logarithmic" if self.logarithmic else "linear"
        if len(ties) == 1 and (exact := self._exactly(ties[0])):
            ties = [exact]
            method = "exact"
        names = {1: self.contender, -1: self.rival, 0: None}
        sign = self.lead.signs[0]
        entries = []
        for tie in ties or [Tie(None, None, None, sign, sign)]:
            finding = "holds" if sign and not ties else self._finding(tie)
            entries.append(
                {"key": self.key, "labels": self.held, CONTENDER: self.contender, "rival": self.rival}
                | {"metric": self.metric, "finding": finding}
                | {"value": tie.value, "low": tie.low, "high": tie.high, "may_tie": bool(ties)}
                | {"higher_below": names[tie.below], "higher_above": names[tie.above]}
                | {"runs_needed": self.runs_needed if finding == "unclear" else None}
                | {"method": method, "least": grid[0], "greatest": grid[-1]}
            )
        return entries

    def _finding(self, tie: Tie) -> str:
        if tie.below or tie.above:
            return "reverses" if tie.below * tie.above < 0 else "fades"
        return "unclear" if np.nan_to_num(self.lead.on_grid).any() else "equal"

    def _exactly(self, tie: Tie) -> Tie | None:
        """The exact price in place of each interpolated one, so that a page never gives two answers."""
        if self.price is None:
            return None
        ends = [None if own is None else self.price[end] for own, end in zip(tie, ("price", "low", "high"))]  # noqa: B905
        found = [end for own, end in zip(tie, ends, strict=False) if own is not None]
        if found and all(end is not None and self.lead.grid[0] <= end <= self.lead.grid[-1] for end in found):
            return tie._replace(value=ends[0], low=ends[1], high=ends[2])
        return None


def numeric_keys(summary: Summary) -> list[str]:
    """The varied keys that a lead can be followed along, from the one with the most values."""
    counts = {key: len(numbers_of(summary, key)) for key in varied_keys(summary)}
    return sorted((key for key, count in counts.items() if count > 1), key=lambda key: -counts[key])


def key_leads(
    folder: Path, summary: Summary, key: str | None = None, metric: str = NET, rival: str | None = None
) -> Iterator[KeyLead]:
    """By default along every numeric key, and over the first contender."""
    settings = summary["settings"]
    keys = numeric_keys(summary)
    rival = summary["contenders"][0] if rival is None else rival
    _refuse_unknown("varied key with two numbers or more", key, keys)
    _refuse_unknown("contender", rival, summary["contenders"])
    if not keys:
        return
    figures = _figures(folder, summary, metric)
    chance = chance_against_one(summary, earnings_in(settings) if metric == NET else metric)
    needed = enough_runs(chance) if summary["runs"] < enough_runs(chance) else None
    for along in keys if key is None else [key]:
        grid = numbers_of(summary, along)
        logarithmic = is_geometric(np.array(grid)) and not along.startswith("prices.")  # a price costs in proportion
        others = [other for other in varied_keys(summary) if other != along]
        lines = defaultdict[tuple[Any, ...], dict[Any, int]](dict)
        for index, labels in enumerate(each["labels"] for each in settings):
            lines[*(labels[other] for other in others), labels[CONTENDER]][labels[along]] = index
        prices = _prices(summary, others) if (along, metric) == (AIR_BIT, NET) else {}
        for *held, name in (line for line in lines if line[-1] != rival):
            if along == AIR_BIT and any(is_central(settings[lines[*held, side][grid[0]]]) for side in (name, rival)):
                continue  # it pays for no signalling
            own, base = (figures[[lines[*held, side][value] for value in grid]] for side in (name, rival))
            sure = [sure_sign(*pair, chance) for pair in zip(own, base, strict=True)]
            lead = Lead.interpolated(np.array(grid, np.float64), leads_of(own, base), sure, logarithmic)
            price = prices.get((*held, name, rival)) or prices.get((*held, rival, name))
            labels = dict(zip(others, held, strict=True))
            yield KeyLead(along, labels, name, rival, metric, lead, logarithmic, price, needed)


def break_evens(folder: Path, summary: Summary, *choices: Any) -> list[Summary]:
    """The entries of all `key_leads`."""
    return [entry for lead in key_leads(folder, summary, *choices) for entry in lead.break_evens()]


def _prices(summary: Summary, others: list[str]) -> dict[tuple[Any, ...], Summary]:
    pairs = summary["break_even"]
    return {(*(each["labels"][key] for key in others), each["talker"], each["silent"]): each for each in pairs}


def _figures(folder: Path, summary: Summary, metric: str) -> Floats:
    """[setting, seed]."""
    from bandshare.results.sweeps.sweep_columns import by_seed

    settings = summary["settings"]
    whole = [name for name in settings[0]["figures"] if all(e["figures"][name]["mean"] is not None for e in settings)]
    if reason := next(filter(None, (reason_for(each, metric) for each in settings)), None):
        raise InputError(f"There is no break-even in '{metric}'. {reason} Choose from: {', '.join(whole)}.")
    _refuse_unknown("metric that every run has", metric, whole)
    return by_seed(folder, summary, metric)


def _refuse_unknown(kind: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        advice = f"Choose from: {', '.join(known)}." if known else "This comparison has none."
        raise InputError(f"A break-even needs a {kind}, and '{name}' is not one. {advice}")
