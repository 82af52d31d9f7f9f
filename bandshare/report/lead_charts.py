"""The chart of a comparison's leads against a varied key, with the break-evens marked."""

from collections.abc import Iterable
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from bandshare.display import style
from bandshare.display.charts import Axis, Chart, Series
from bandshare.display.words import lowered, slug
from bandshare.report.run_charts import axis_label
from bandshare.report.setting_charts import key_axis
from bandshare.report.sweep_charts import look_of
from bandshare.results.sweeps.break_even_tables import interval_of, method_note, rank, value_of
from bandshare.results.sweeps.key_leads import KeyLead
from bandshare.results.sweeps.labels import CONTENDER, key_label, label_of
from bandshare.results.sweeps.setting_metrics import axis_unit_in, metric_in, name_of, scale_of
from bandshare.results.sweeps.summary_file import Summary

MOST_LINES = 6
CURVE_POINTS = 80
DIAMOND = 3


def lead_charts(summary: Summary, leads: Iterable[KeyLead]) -> list[Chart]:
    """One for each key. The first is `break-even`, and any other has its key in its name."""
    return [
        _chart(summary, list(own), f"break-even-{slug(key)}" if index else "break-even")
        for index, (key, own) in enumerate(groupby(leads, attrgetter("key")))
    ]


def _chart(summary: Summary, leads: list[KeyLead], name: str) -> Chart:
    first = leads[0]
    entries = [each.break_evens() for each in leads]
    shown = sorted(sorted(range(len(leads)), key=lambda at: min(map(rank, entries[at])))[:MOST_LINES])
    grid = first.lead.grid
    scale = scale_of(first.metric)
    runs = summary["runs"]
    spaced = np.geomspace if grid[0] > 0 else np.linspace
    steps = 2 + CURVE_POINTS // len(grid)
    fine = np.unique(np.concatenate([spaced(left, right, steps) for left, right in pairwise(grid)]))
    lines = [Series("", grid[[0, -1]], [0, 0], colour=style.MUTED, reference=True)]
    marks = []
    keys = []
    for index, at in enumerate(shown):
        each = leads[at]
        look = look_of(index if each.held else summary["contenders"].index(each.contender))
        mean, low, high = np.multiply(each.lead.along(fine), scale)
        label = label_of(each.held | {CONTENDER: each.contender})
        lines.append(Series("", fine, mean, low=low, high=high, called=label, **look))
        keys.append(Series(label, [], [], mark="line-points", **look))
        lines.append(
            Series("", grid, each.lead.on_grid.mean * scale, mark="points", called=f"{label}, as played", **look)
        )
        for entry in entries[at]:
            if entry["value"] is not None:
                marks += _marks(entry, named=len(shown) == 1)
    if marks and len(shown) > 1:
        keys.append(Series("Break-even", [], [], mark="points", shape=DIAMOND, colour=style.INK))
    note = "The markers on a line are the values that were played. "
    if runs > 1:
        note += "The shading is the 95% confidence interval of the lead, paired by seed. "
    if marks:
        note += "A black diamond marks a break-even, and its bar is the interval. "
    note += method_note([entry for at in shown for entry in entries[at]])
    if len(shown) < len(leads):
        note += f" Only the clearest {len(shown)} of {len(leads):,} lines are drawn."
    settings = summary["settings"]
    called = name_of(settings, first.metric)
    up = Axis(axis_label(metric_in(settings, first.metric), axis_unit_in(settings), f"{called} minus {first.rival}'s"))
    title = f"Break-even in {lowered(called)}, against {lowered(key_label(settings, first.key))}"
    return Chart(name, title, key_axis(summary, first.key), up, lines + marks, keys, note=note, wide=True)


def _marks(entry: Summary, named: bool) -> list[Series]:
    label = f"Break-even at {value_of(entry)} ({interval_of(entry)})"
    diamond = Series(label if named else "", [entry["value"]], [0], colour=style.INK, shape=DIAMOND, tips=[label])
    diamond.called = f"Break-even of {label_of(entry['labels'] | {CONTENDER: entry[CONTENDER]})}"
    ends = [entry[end] if entry[own] is None else entry[own] for own, end in (("low", "least"), ("high", "greatest"))]
    return [Series("", ends, [0, 0], colour=style.INK), diamond]
