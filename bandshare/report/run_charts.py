"""A run's charts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from bandshare.display.bins import Bins
from bandshare.display.charts import Axis, Chart, Heatmap, Picture, Series
from bandshare.display.style import COLOURS, INK, MUTED, colour
from bandshare.display.words import lowered
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.metric import Condition, Metric
from bandshare.report.history import MOST_BANDS_AS_LINES, MOST_GAMES_SOLVED, History
from bandshare.results.comparisons.central import NOT_COUNTED, central_rules
from bandshare.results.sweeps.axis_words import NORMALIZED, band_names
from bandshare.theory.judging.optima import SearchedWorld
from bandshare_channel.arrays import Floats
from bandshare_channel.planning.objectives import SUM
from bandshare_experiment.scenario.fixed_users import left_out_in_words

MOST_STEPS = 200
_HUES = {"nash": 2, "switches": 5}
_MESSAGES = {
    "peer_publishes": "Announcements sent",
    "peer_deliveries": "Announcements delivered",
    "medium_publishes": "Channel model's messages",
}


def bands_chart(history: History) -> Picture:
    bins = history.bins["occupancy"]
    bands = history.run.world.bands
    title = "Users on each band"
    if bands > MOST_BANDS_AS_LINES:
        across = Axis("Round", -0.5, len(bins.middles) * bins.width - 0.5, whole=True)
        note = f"Each column is the mean of {bins.width:,} rounds." if bins.width > 1 else ""
        return Heatmap("bands", title, across, _band_axis(history, 0.5), bins.mean.T, "Users", note=note, wide=True)
    names = band_names(history.run.world.spectrum, bands)
    series = [_line(names[band], bins, band, band) for band in range(bands)]
    keys = []
    notes = []
    if history.run.network.fixed is not None:
        notes += left_out_in_words(history.run.network)
    if history.has_equilibria:
        x = history.equilibria.middles
        fewest, highest = history.equilibria.mean.T.reshape(2, bands, -1)
        tied = [band for band in range(bands) if (fewest[band] < highest[band]).any()]
        for levels, shown, end in ((fewest, range(bands), "Equilibrium"), (highest, tied, "Fullest equilibrium")):
            series += [
                Series("", x, levels[band], colour=colour(band), reference=True, called=f"{end}, {names[band]}")
                for band in shown
            ]
        keys = [Series("Equilibrium", [], [], colour=MUTED, reference=True)]
        if tied:
            notes.append("There are several equilibria, which lie between two dashed lines.")
        if np.isnan(fewest).any():
            notes.append(f"The equilibrium is drawn for at most {MOST_GAMES_SOLVED} states of the world.")
    up = Axis("Users", 0, whole=True)
    note = " ".join([*notes, _thinned(bins)])
    return Chart("bands", title, _rounds(history), up, series, keys, note=note, wide=True, smoothable=True)


def last_round_chart(history: History) -> Chart:
    """For more bands than lines can show."""
    users = history.reading.last["occupancy"]
    spans = history.last_equilibria()
    bands = np.arange(len(users))
    series = [Series("Users", bands, users, mark="bars", colour=COLOURS[4])]
    if spans is not None:
        low, high = spans
        series.append(Series("Equilibrium", bands, (low + high) / 2, low=low, high=high, mark="points", colour=INK))
    note = "There are too many equilibria to list." if history.has_equilibria and spans is None else ""
    across = _band_axis(history, 0.6)
    up = Axis("Users", 0, whole=True)
    return Chart("last-round", "Users on each band in the last round", across, up, series, note=note)


def _band_axis(history: History, margin: float) -> Axis:
    world = history.run.world
    names = [*map(str, world.spectrum.channels)] or None
    return Axis("Channel" if names else "Band", -margin, world.bands - 1 + margin, whole=True, names=names)


def axis_label(metric: Metric, unit: str, words: str = "") -> str:
    return metric.heading(unit, words).replace(f"{NORMALIZED} × rounds", NORMALIZED)


def axis_of(metric: Metric, unit: str, words: str = "") -> Axis:
    """For a value in each round. An amount is drawn from 0, and a state is fitted to its data."""
    low = None if metric.over_rounds == "last" or math.isinf(metric.low) else metric.low
    high = None if math.isinf(metric.high) or metric.unit == "%" else metric.high
    words = words or metric.axis or metric.label
    if metric.cumulative and not metric.unit:
        words += " so far"
    return Axis(axis_label(metric, unit, words), low, high)


def curve_definition(metric: Metric) -> str:
    if metric.of_the_model:
        return f"{metric.definition} Each round has the mean over the users on the air.".lstrip()
    return metric.definition


def metric_charts(history: History, unit: str) -> list[Chart]:
    """One for each metric that has a figure and applies. Net throughput and messages share a chart with others."""
    charts = []
    rounds = _rounds(history)
    metrics = {metric.name: metric for metric in history.reading.metrics}
    for name in dict.fromkeys(["jain", *history.bins]):
        metric = metrics.get(name)
        bins = history.bins.get(name)
        if not (metric and metric.figure and bins) or name in ("net_throughput", "peer_publishes"):
            continue
        if metric.is_rare and not np.any(bins.high > 0):
            continue
        if name == "welfare" and history.reading.delays:  # it is the throughput
            continue
        if metric.needs is Condition.OPTIMUM and not _has_optima(history):
            continue
        metric = metric.worded_for(history.reading.objective)
        if not history.run.network.traits.has_expected:
            metric = metric.without_expected()
        if history.reading.is_never_still:
            metric = metric.never_still()
        up = replace(axis_of(metric, unit), whole=metric.whole)
        note = curve_definition(metric)
        if name == "jain" and np.isnan(bins.mean).any():
            note += " The curve has a gap wherever nobody got anything in a round."
        remark = ""
        line = _line(metric.axis or metric.label, bins, _HUES.get(name, 0), scale=100 if metric.unit == "%" else 1)
        series = [line]
        thinned = _thinned(bins)
        title = metric.title
        if metric.over_runs == "share":
            series = [replace(line, filled=True)]
            remark = "" if np.any(line.y) else f"Never {lowered(title)}"
            up = Axis(title, -0.04, 1.04, names=["No", "Yes"]) if bins.width == 1 else Axis("Share of rounds", 0, 1)
            thinned = thinned and f"Each point is the share of {bins.width:,} rounds."
        elif name == ("welfare" if history.reading.objective is SUM else "objective_value"):
            series += _lines(history, "optimum", "Bound on the optimum") if _has_optima(history) else []
        elif metric.cumulative:
            series = [replace(line, low=None, high=None)]
            thinned = thinned and f"Each point is the mean of {bins.width:,} rounds."
            if name == "system_regret":
                series = _regret_lines(history)
                title = series[0].label
                up = axis_of(metric, unit, title)
            note += " The curve is the total so far."
        elif name == "throughput":
            line.label = "Gross"
            if history.reading.gaps:
                note += " It is of those who were heard."
            if history.run.world.prices.charged:
                series.append(replace(_line("Net", history.bins["net_throughput"], 1), dash=1))
                note += " Net is after the prices of signalling and switching."
        level = not (metric.cumulative or metric.over_runs == "share")
        chart = Chart(metric.figure, title, rounds, up, series, note=f"{note} {thinned}", remark=remark)
        chart.smoothable = chart.fitted = level
        charts.append(chart)
    return charts


def _has_optima(history: History) -> bool:
    return bool(history.reading.optima and not history.reading.optima.missing)


def _levels(history: History, metric: str, cumulative: bool) -> list[Floats]:
    """A metric's curve against the best value known and, if that is unproven, against any bound."""

    def raised_to(level: Callable[[SearchedWorld], Any]) -> Floats:
        bins = Bins(1)
        before = 0.0
        for _, rises in history.reading.by_round(lambda world: 0.0 if world.exact else level(world) - world.found):
            bins.add((before + rises.cumsum() if cumulative else rises)[:, None])
            before += rises.sum()
        return np.asarray((history.bins[metric].mean + bins.mean)[:, 0])

    unproven = history.reading.optima.unproven if history.reading.optima else []
    bounded = bool(unproven) and all(world.bound is not None for world in unproven)
    levels = ("best", "bound") if bounded else ("best",)
    return [raised_to(attrgetter(level)) for level in levels]


def _lines(history: History, name: str, bound_label: str) -> list[Series]:
    metric = METRICS[name].worded_for(history.reading.objective)
    optima = history.reading.optima
    labels = metric.unproven_label if optima and optima.unproven else metric.label, bound_label
    levels = _levels(history, name, metric.cumulative)
    x = history.bins[name].middles
    return [
        Series(label, x, level, colour=ink, reference=True, dash=dash)
        for label, level, ink, dash in zip(labels, levels, (MUTED, INK), (0, 2), strict=False)
    ]


def _regret_lines(history: History) -> list[Series]:
    to_bound = METRICS["system_regret_bound"].worded_for(history.reading.objective)
    regret, *bound = _lines(history, "system_regret", to_bound.label)
    return [replace(regret, colour=colour(0), reference=False, dash=0), *bound]


def cdf(label: str, values: Floats, **look: Any) -> Series:
    """The share of the values that are at most x, in up to MOST_STEPS steps. The least and the greatest are kept."""
    ranks = np.unique(np.linspace(0, len(values) - 1, min(len(values), MOST_STEPS)).round().astype(np.int64))
    shares = np.append(0, ranks + 1).repeat(2)[1:-1] / max(1, len(values))
    return Series(label, np.sort(values)[ranks].repeat(2), shares, **look)


def users_chart(series: list[Series], unit: str, note: str = "") -> Chart:
    across = Axis(METRICS["throughput"].heading(unit, "Mean throughput of a user"))
    note = f"The share of users whose mean throughput is at most this much. {note}"
    return Chart("users", "Throughput of each user", across, Axis("Share of users (CDF)", 0, 1), series, note=note)


def delay_cdf(label: str, saved: Mapping[str, list[float]], **look: Any) -> Series:
    """From a summary's `delay_cdf`."""
    return Series(label, saved["ms"], saved["share"], **look)


def delay_chart(series: list[Series], note: str = "") -> Chart:
    note = f"The share of packets with at most this delay. Those that were dropped or still wait count too. {note}"
    across = Axis("Delay (ms)", scale="log")
    return Chart("delay-cdf", "Delay of each packet", across, Axis("Share of packets (CDF)", 0, 1), series, note=note)


def messages_chart(history: History) -> Chart:
    bins = history.bins["peer_publishes"]
    has_medium = history.run.record.engine != "memory" and not history.run.world.free_running
    names = [*_MESSAGES][: 3 if has_medium else 2]
    series = [replace(_line(_MESSAGES[name], history.bins[name], hue), dash=hue) for hue, name in enumerate(names)]
    note = "Radios would put only the announcements on the air."
    if has_medium:
        note += " The messages to and from the channel model stand in for physics."
    up = Axis("Messages per round", 0, whole=True)
    note = f"{note} {_thinned(bins)}"
    remark = "" if any(np.any(each.y) for each in series) else "No messages are sent"
    if central_rules(history.run.scenario):
        note = f"{NOT_COUNTED} {note}"
        remark = remark and "Not counted"
    return Chart("messages", "Messages", _rounds(history), up, series, note=note, remark=remark, smoothable=True)


def _rounds(history: History) -> Axis:
    return Axis("Round", 0, max(history.rounds, 1), whole=True)


def _line(label: str, bins: Bins, hue: int = 0, column: int = 0, scale: int = 1) -> Series:
    low, high = (bins.low[:, column] * scale, bins.high[:, column] * scale) if bins.width > 1 else (None, None)
    return Series(label, bins.middles, bins.mean[:, column] * scale, low=low, high=high, colour=colour(hue))


def _thinned(bins: Bins) -> str:
    if bins.width == 1:
        return ""
    return f"Each point is the mean of {bins.width:,} rounds, shaded from their lowest to their highest."
