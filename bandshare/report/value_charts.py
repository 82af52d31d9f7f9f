"""Charts of the values that a run's rules recorded, read a part at a time."""

import math
from collections import defaultdict

import numpy as np

from bandshare.display.bins import MOST_POINTS
from bandshare.display.charts import Axis, Chart, Series
from bandshare.display.words import counted, slug
from bandshare.report.network import user_name
from bandshare.report.sweep_charts import MOST_SERIES, look_of
from bandshare.results.runs.run import Run
from bandshare_channel.arrays import Floats, Ints
from bandshare_experiment.store import parts
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

MOST_USERS = 7
"""More users than this are drawn as a mean and a range."""
MOST_LABELS = 16
"""On a page."""
ALONE = -1
"""The position of a number that is in no list."""


class _Curve:
    """The mean and the range of some values, in bins of rounds."""

    def __init__(self) -> None:
        self.sums, self.counts = np.zeros((2, MOST_POINTS))
        self.low, self.high = np.full((2, MOST_POINTS), np.nan)

    def add(self, bins: Ints, values: Floats) -> None:
        bins = bins[np.isfinite(values)]
        values = values[np.isfinite(values)]
        self.sums += np.bincount(bins, values, MOST_POINTS)
        self.counts += np.bincount(bins, minlength=MOST_POINTS)
        np.fmin.at(self.low, bins, values)
        np.fmax.at(self.high, bins, values)

    def series(self, label: str, index: int, width: int, ranged: bool) -> Series:
        at = np.flatnonzero(self.counts)
        low, high = (self.low[at], self.high[at]) if ranged else (None, None)
        x = at * width + (width - 1) / 2
        mean = self.sums[at] / self.counts[at]
        return Series(label, x, mean, low=low, high=high, **look_of(index))


class _Recorded:
    """What was recorded under one label."""

    def __init__(self) -> None:
        self.users: set[int] = set()
        self.by_position = defaultdict[int, _Curve](_Curve)
        self.by_user = defaultdict[int, _Curve](_Curve)

    def add(self, bins: Ints, users: Ints, positions: Ints, values: Floats) -> None:
        self.users.update(np.unique(users).tolist())
        groupings = [(self.by_position, positions)]
        if len(self.users) <= MOST_USERS:
            groupings.append((self.by_user, users))
        for curves, keys in groupings:
            for key in np.unique(keys).tolist():
                curves[key].add(bins[keys == key], values[keys == key])


def value_charts(run: Run) -> list[Chart]:
    """For a run's page."""
    charts: dict[str, Chart] = {}
    for label, recorded in _read(run).items():
        chart = _chart(run, label, recorded)
        while chart.name in charts:
            chart.name += "-"
        charts[chart.name] = chart
    return [*charts.values()]


def value_chart(run: Run, label: str | None, user: int | str | None) -> Chart:
    """By default of the first label, and of all users."""
    if not (labels := _labels(run)):
        raise InputError('No rule recorded a value in this run. Call self.record_value("epsilon", x) in its choose().')
    label = labels[0] if label is None else label
    if label not in labels:
        raise InputError(f"No rule recorded {label!r} in this run. {suggestion(str(label), labels[:20])}")
    names = [run.topology.name(each) for each in range(run.record.users)]
    if isinstance(user, str):
        number: int | None = names.index(user) if user in names else -1
    else:
        number = user
    if not (recorded := _read(run, label, number).get(label)):
        users = sorted(_read(run, label)[label].users)[:20]
        raise InputError(
            f"User {user!r} did not record {label!r}. {suggestion(str(user), [names[at] for at in users])}"
        )
    return _chart(run, label, recorded)


def _labels(run: Run) -> list[str]:
    tables = (parts.within(table, 0, run.summary["rounds"]) for table in parts.each_row_once(run.folder / parts.VALUES))
    return [*dict.fromkeys(label for table in tables for label in table["label"].unique().to_pylist())]


def _read(run: Run, only: str | None = None, user: int | None = None) -> dict[str, _Recorded]:
    found = defaultdict[str, _Recorded](_Recorded)
    for whole in parts.each_row_once(run.folder / parts.VALUES):
        table = parts.within(whole, 0, run.summary["rounds"])
        labels = table["label"].combine_chunks().dictionary_encode()
        codes = parts.values_of(table.append_column("code", labels.indices), "code")
        rounds, users, values = (parts.values_of(table, name) for name in ("round", "user", "value"))
        positions = parts.values_of(table, "position", ALONE)
        for code, label in enumerate(labels.dictionary.to_pylist()):
            rows = (codes == code) & (user is None or users == user)
            if rows.any() and only in (None, label) and (label in found or len(found) < MOST_LABELS):
                found[label].add(rounds[rows] // _width(run), users[rows], positions[rows], values[rows])
    return dict(found)


def _width(run: Run) -> int:
    return max(1, math.ceil(int(run.summary["rounds"]) / MOST_POINTS))


def _chart(run: Run, label: str, recorded: _Recorded) -> Chart:
    users = len(recorded.users)
    width = _width(run)
    whose = f"Of user {run.topology.name(min(recorded.users))}." if users == 1 else ""
    note = whose or f"The mean over the {counted(users, 'user')} who recorded it."
    if recorded.by_position.keys() != {ALONE}:
        curves = {
            label if at == ALONE else f"{label}[{at}]": curve for at, curve in sorted(recorded.by_position.items())
        }
        note += " Each position in the list has a curve."
    elif 1 < users <= MOST_USERS:
        curves = {user_name(run.topology, at): curve for at, curve in sorted(recorded.by_user.items())}
        note = "Each user has a curve."
    else:
        curves = {label: recorded.by_position[ALONE]}
    ranged = len(curves) == 1 and (users > 1 or width > 1)
    if width > 1:
        note += f" Each point is the mean of {width:,} rounds."
    if ranged:
        note += " The shading goes from the lowest value to the highest."
    series = [curve.series(name, index, width, ranged) for index, (name, curve) in enumerate(curves.items())]
    for each in series if len(series) > MOST_SERIES else ():
        each.called = each.label
        each.label = ""
    name = f"values-{slug(label)}"
    across = Axis("Round", 0, run.summary["rounds"], whole=True)
    is_a_mean = users > 1 and not note.startswith("Each user")
    up = Axis(f"{label}, mean of {users:,} users" if is_a_mean else label)
    return Chart(name, f"Recorded by the rule: {label}", across, up, series, note=note, smoothable=True, fitted=True)
