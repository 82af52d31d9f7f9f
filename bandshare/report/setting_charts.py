"""Charts with one point or cell for each setting: a metric against a varied key, and a heat map over two."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from bandshare.display.charts import Axis, Chart, Grid, Series
from bandshare.display.words import lowered, plain
from bandshare.report.run_charts import axis_label
from bandshare.report.sweep_charts import look_of, means_note, most_series, rivals_in
from bandshare.results.comparisons.handicaps import own_labels
from bandshare.results.sweeps.best_setting import BestSetting
from bandshare.results.sweeps.labels import CONTENDER, key_label, label_of, numbers_of, values_of_key, varied_keys
from bandshare.results.sweeps.setting_metrics import axis_unit_in, means, metric_in, name_of, scale_of, title_of
from bandshare.results.sweeps.summary_file import Summary

WIDE_RANGE = 50
"""A key's values that span this factor go on a logarithmic axis."""
WIDE_COUNTS = 200
"""So do counts of messages that span this one."""
COUNTS = {"peer_publishes": "Announcements per run", "peer_air_bits": "Signalling per run (bits)"}
RATES = {"sent_bps": "Sent", "heard_bps": "Heard"}


def against_key(summary: Summary, metric: str, name: str, best: BestSetting | None = None) -> Chart:
    """Over the varied key with the most values, or else the contenders, with a line for each choice of the rest."""
    settings = summary["settings"]
    rivals = rivals_in(summary)
    key = next(iter(_keys_by_size(summary)), CONTENDER)
    values = values_of_key(summary, key)
    numeric = len(numbers_of(summary, key)) == len(values)
    lines = defaultdict[str, list[Summary]](list)
    for each in sorted(settings, key=lambda each: each["labels"][key]) if numeric else settings:
        lines[label_of({other: value for other, value in each["labels"].items() if other != key})].append(each)
    series = []
    most = most_series(rivals)
    title = title_of(settings, metric)
    for index, (label, members) in enumerate(list(lines.items())[:most]):
        places = [each["labels"][key] if numeric else values.index(each["labels"][key]) for each in members]
        x = np.add(places, 0 if numeric else 0.5 * ((index + 0.5) / min(len(lines), most) - 0.5))
        estimates = [each["figures"][metric] for each in members]
        look = look_of(index, rivals, in_one_setting=len(lines) <= rivals)
        series.append(points(label or title, look, x, estimates, members, numeric, scale_of(metric)))
    across = key_axis(summary, key) if numeric else _named_axis(summary, key, values)
    note = means_note(summary) + (f" {best.text}" if best and best.metric == metric else "")
    if len(lines) > most:
        note += f" Only the first {most} of {len(lines):,} lines are drawn."
    return Chart(
        name, f"{title} by {subject_of(settings, key)}", across, metric_axis(settings, metric), series, note=note
    )


def signalling_chart(summary: Summary) -> Chart:
    """What the mean user sends and hears, in bits a second."""
    settings = summary["settings"]
    if varied_keys(summary):
        return against_key(summary, "sent_bps", "signalling")
    series = []
    for index, (metric, label) in enumerate(RATES.items()):
        x = np.arange(len(settings)) + 0.3 * index - 0.15
        estimates = [each["figures"][metric] for each in settings]
        series.append(points(label, look_of(index), x, estimates, settings, joined=False))
    up = count_axis("Signalling per user (bit/s)", [rate for metric in RATES for rate in means(settings, metric)])
    across = _named_axis(summary, CONTENDER, summary["contenders"])
    return Chart("signalling", "Signalling by contender", across, up, series, note=means_note(summary))


def heat_map(summary: Summary, metric: str, name: str, best: BestSetting | None, held: dict[str, Any]) -> Grid:
    """Over the two keys with the most values. Any other key is as in `held`, or else as in the first setting."""
    settings = summary["settings"]
    keys = _keys_by_size(summary)[:2]
    scale = scale_of(metric)
    held = {key: value for key, value in (settings[0]["labels"] | held).items() if key not in keys}
    across, up = (_in_order(summary, key) for key in keys)
    cells = {
        index: (up.index(each["labels"][keys[1]]), across.index(each["labels"][keys[0]]))
        for index, each in enumerate(settings)
        if held.items() <= each["labels"].items()
    }
    ends = np.full((3, len(up), len(across)), np.nan)
    for index, (row, column) in cells.items():
        ends[:, row, column] = [settings[index]["figures"][metric][end] for end in ("mean", "low", "high")]
    everywhere = [mean * scale for mean in means(settings, metric) if mean is not None]
    marks = []
    note = f"Means over the runs{', with ' + label_of(held) if held else ''}. {best.text if best else ''}"
    if best and best.is_clear:
        marked = {best.called: [best.setting], "Cannot be told apart from it": best.tied}
        marks = [(label, [cells[at] for at in own if at in cells]) for label, own in marked.items()]
    title = f"{title_of(settings, metric)} by {' and '.join(subject_of(settings, key) for key in keys)}"
    return Grid(
        name,
        title + (f": {held[CONTENDER]}" if CONTENDER in held else ""),
        _named_axis(summary, keys[0], across),
        _named_axis(summary, keys[1], up),
        values=ends[0] * scale,
        low=ends[1] * scale,
        high=ends[2] * scale,
        unit=(f"{held[CONTENDER]}: " if CONTENDER in held else "") + metric_axis(settings, metric).label,
        span=(min(everywhere), max(everywhere)),
        marks=marks,
        note=note,
    )


def has_two_keys(summary: Summary) -> bool:
    return sum(len(values_of_key(summary, key)) > 1 for key in varied_keys(summary)) > 1


def points(
    label: str,
    look: dict[str, Any],
    x: Any,
    estimates: list[Summary],
    settings: list[Summary],
    joined: bool,
    scale: float = 1,
) -> Series:
    mean, low, high = (np.array([each[end] for each in estimates], float) * scale for end in ("mean", "low", "high"))
    tips = [label_of(own_labels(each)) for each in settings]
    return Series(label, x, mean, low=low, high=high, mark="line-points" if joined else "points", tips=tips, **look)


def metric_axis(settings: list[Summary], metric: str) -> Axis:
    if metric in COUNTS:
        return count_axis(COUNTS[metric], means(settings, metric))
    label = axis_label(metric_in(settings, metric), axis_unit_in(settings), name_of(settings, metric))
    return count_axis(label, means(settings, metric)) if metric in RATES else Axis(label)


def count_axis(label: str, counts: list[float]) -> Axis:
    """For messages, which differ by powers of ten between rules, and are 0 for a silent one."""
    sent = [count for count in counts if count]
    wide = sent and max(sent) >= WIDE_COUNTS * max(1, min(sent))
    return Axis(label, scale="symlog" if wide else "linear", whole=max(sent, default=2) >= 2)


def key_axis(summary: Summary, key: str) -> Axis:
    values = numbers_of(summary, key)
    wide = min(values) > 0 and max(values) >= WIDE_RANGE * min(values)
    whole = all(type(value) is int for value in values)
    return Axis(key_label(summary["settings"], key), scale="log" if wide else "linear", whole=whole)


def _named_axis(summary: Summary, key: str, values: list[Any]) -> Axis:
    names = [*map(plain, values)]
    return Axis(key_label(summary["settings"], key), -0.5, len(values) - 0.5, names=names)


def subject_of(settings: list[Summary], key: str) -> str:
    return lowered(re.sub(r" \(.*\)", "", key_label(settings, key)))


def _keys_by_size(summary: Summary) -> list[str]:
    return sorted(varied_keys(summary), key=lambda key: -len(values_of_key(summary, key)))


def _in_order(summary: Summary, key: str) -> list[Any]:
    numbers = numbers_of(summary, key)
    values = values_of_key(summary, key)
    return numbers if len(numbers) == len(values) else values
