"""A sweep's or a comparison's curves over the rounds, and its distributions over users and runs."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bandshare.display import style
from bandshare.display.bins import Bins
from bandshare.display.charts import Axis, Chart, Series
from bandshare.display.words import counted, lowered
from bandshare.metrics.delays import DELAY_CDF
from bandshare.metrics.distributions import Sample
from bandshare.metrics.intervals import CONFIDENCE
from bandshare.report.run_charts import axis_label, axis_of, cdf, curve_definition, delay_cdf, delay_chart, users_chart
from bandshare.results.comparisons.handicaps import own_labels
from bandshare.results.null_reasons import reason_for
from bandshare.results.sweeps.labels import column_of, label_of
from bandshare.results.sweeps.setting_metrics import (
    ENDS,
    axis_unit_in,
    means,
    metric_in,
    metrics_in,
    name_of,
    objective_in,
    scale_of,
    shown_figures,
    title_of,
)
from bandshare.results.sweeps.summary_file import Summary
from bandshare.results.sweeps.sweep_columns import column_names, read_columns
from bandshare_channel.planning.objectives import SUM

MOST_SERIES = 16
MOST_SETTINGS = 10
MOST_SETTINGS_OF_RIVALS = 4
MOST_CURVE_POINTS = 500
MOST_NAMED_OPTIMA = 4


def curve_charts(folder: Path, summary: Summary, shown: list[int]) -> list[Chart]:
    """Means over the runs, round by round, with a line for each setting."""
    settings = summary["settings"]
    rivals = rivals_in(summary)
    bands = settings[0]["bands"] if len(settings) == 1 and settings[0]["bands"] <= len(style.COLOURS) else 0
    path = folder / "curves.parquet"
    columns = column_names(path)
    known = metrics_in(settings)
    metrics = [metric for metric in known.values() if metric.has_curve and metric.figure and metric.name in columns]
    names = [*(metric.name for metric in metrics), *(f"users_on_{band}" for band in range(bands))]
    if "optimum" in columns:
        names.append("optimum")
    wanted = ["first_round" if "first_round" in columns else "round", "round"]
    wanted += [name + end for name in names for end in ENDS]
    curves = {setting: Bins(len(wanted), MOST_CURVE_POINTS) for setting in shown}
    for setting, values in read_columns(path, shown, wanted):
        curves[setting].add(values)
    rounds = Axis("Round", 0, max(settings[at]["rounds"] for at in shown), whole=True)
    note = means_note(summary)
    if (width := max(int(bins.high[0, 1]) + 1 for bins in curves.values())) > 1:
        note += f" Each point is the mean of up to {width:,} rounds."
    note = f"{note} {_thinned(len(shown), len(settings))}".strip()
    binned = {setting: bins.mean.T for setting, bins in curves.items()}

    def curve(label: str, setting: int, name: str, index: int) -> Series:
        first, last = binned[setting][:2]
        column = wanted.index(name)
        mean, low, high = binned[setting][column : column + len(ENDS)] * scale_of(name)
        x = last if name in known and known[name].cumulative else (first + last) / 2
        return Series(label, x, mean, low=low, high=high, **look_of(index, rivals, len(shown) <= rivals))

    def optimum_lines() -> list[Series]:
        """One in grey if all settings share it, and else one in the colour of the first setting that has it.

        A few are each named in the legend. More would crowd it, so they share one key.
        """
        sharing = defaultdict[bytes, list[int]](list)
        for at in shown if "optimum" in names else ():
            values = np.asarray(curve("", at, "optimum", 0).y)
            if not np.isnan(values).all():
                sharing[np.round(values, 8).tobytes()].append(at)
        label = title_of(settings, "optimum")
        called = _names_in_common(label, [[settings[at] for at in group] for group in sharing.values()])
        lines: list[Series] = []
        for (first, *_), name in zip(sharing.values(), called, strict=True):
            line = curve("", first, "optimum", shown.index(first))
            ink = line.colour if len(sharing) > 1 else style.MUTED
            look: dict[str, Any] = {"colour": ink, "reference": True}
            if len(sharing) == 1:
                lines.append(Series(label, line.x, line.y, **look))
            elif len(sharing) <= MOST_NAMED_OPTIMA:
                lines.append(Series(name, line.x, line.y, dash=1 + len(lines), called=name, **look))
            else:
                lines.append(Series("" if lines else label, line.x, line.y, called=name, **look))
        bounds = {each["figures"].get("optimum_bound", {}).get("mean") for each in (settings[at] for at in shown)}
        steady = not any(each.get("changing") for each in settings)
        if len(lines) == len(bounds) == 1 and steady and "optimum_bound" in shown_figures(settings):
            level = [*bounds] * np.size(lines[0].x)
            lines.append(Series("Bound on the optimum", lines[0].x, level, colour=style.INK, reference=True, dash=2))
        return lines

    charts = {}
    if bands:
        called = settings[0].get("words", {}).get("bands") or [f"Band {band}" for band in range(bands)]
        series = [curve(called[band], 0, f"users_on_{band}", band) for band in range(bands)]
        up = Axis("Users", 0)
        charts["bands"] = Chart(
            "bands", "Users on each band", rounds, up, series, note=note, wide=True, smoothable=True
        )
    judged = {SUM: "welfare", None: None}.get(objective_in(settings), "objective_value")
    for metric in (metric_in(settings, each.name) for each in metrics):
        name = metric.name
        title = title_of(settings, metric.name)
        shared = metric.over_runs == "share"
        if metric.needs and set(means(settings, name)) == {None}:
            continue
        up = axis_of(metric, axis_unit_in(settings), name_of(settings, name) if metric.cumulative else "")
        up = Axis(f"Share of runs {lowered(title)}", 0, 1) if shared else up
        series = [
            curve(label_of(own_labels(settings[at])) or title, at, name, index)
            for index, at in enumerate(shown)
            if not reason_for(settings[at], name)
        ]
        if all(np.isnan(np.asarray(each.y)).all() for each in series):
            continue
        series += optimum_lines() if name == judged else []
        totals = "The curves are totals so far. " if metric.cumulative else ""
        own = f"{curve_definition(metric)} {totals}{note}"
        if any(each.reference and not each.label for each in series):
            own += f" {title_of(settings, 'optimum')} is a thin line in the colour of the first curve that has it."
        if name == "jain" and any(np.isnan(np.asarray(each.y)).any() for each in series):
            own += " A curve has a gap wherever nobody got anything in a round of some run."
        level = not metric.cumulative
        chart = Chart(metric.figure, title, rounds, up, series, note=own, smoothable=level, fitted=level, barrable=True)
        charts[name] = _without_idle_intervals(chart, summary["runs"]) if shared else chart
    if means(settings, "net_throughput") == means(settings, "throughput"):
        del charts["net_throughput"]
    if not any(means(settings, "peer_publishes")):
        charts.pop("peer_publishes", None)  # there is none if every rule is central
    return list(charts.values())


def _names_in_common(title: str, groups: list[list[Summary]]) -> list[str]:
    """For lines that each stand for a group of settings: by the labels that those share, if that tells them apart."""
    names = []
    for first, *others in groups:
        shared = {key for key, value in first["labels"].items() if all(e["labels"][key] == value for e in others)}
        names.append(label_of({key: value for key, value in own_labels(first).items() if key in shared}))
    if len(set(names)) < len(names):
        names = [label_of(own_labels(group[0])) for group in groups]
    return [f"{title}, {name}" if name else title for name in names]


def users_cdf(folder: Path, summary: Summary, shown: list[int]) -> Chart:
    (series,), note = _cdfs(folder / "users.parquet", summary, shown, ["throughput"])
    return users_chart(series, axis_unit_in(summary["settings"]), f"It has the users of all runs. {note}")


def delay_cdfs(summary: Summary, shown: list[int]) -> list[Chart]:
    """One chart, or none if no setting has packets."""
    settings = summary["settings"]
    rivals = rivals_in(summary)
    series = []
    for index, setting in enumerate(settings[at] for at in shown):
        if DELAY_CDF in setting:
            label = label_of(own_labels(setting)) or "Packets"
            series.append(delay_cdf(label, setting[DELAY_CDF], **look_of(index, rivals, len(shown) <= rivals)))
    note = f"It has the packets of all runs. {_thinned(len(shown), len(settings))}"
    return [delay_chart(series, note)] if series else []


def spread_charts(folder: Path, summary: Summary, shown: list[int], names: list[str]) -> list[Chart]:
    """Each metric's distribution over the runs."""
    settings = summary["settings"]
    charts = []
    lines, thinned = _cdfs(folder / "runs.parquet", summary, shown, names)
    note = f"The share of runs with at most this value. A long flat part separates two groups of runs. {thinned}"
    for name, series in zip(names, lines, strict=True):
        called = f"{name.replace('_', '-')}-spread"
        title = f"{title_of(settings, name)} of each run"
        across = Axis(axis_label(metric_in(settings, name), axis_unit_in(settings), name_of(settings, name)))
        charts.append(Chart(called, title, across, Axis("Share of runs (CDF)", 0, 1), series, note=note))
    return charts


def _cdfs(path: Path, summary: Summary, shown: list[int], names: list[str]) -> tuple[list[list[Series]], str]:
    """For each column a line for each setting, and a note if some settings are left out."""
    settings = summary["settings"]
    rivals = rivals_in(summary)
    samples = {setting: Sample() for setting in shown}
    columns = [column_of(name, settings[0]["labels"]) for name in names]
    for setting, values in read_columns(path, samples, columns) if names else ():
        samples[setting].add(values)
    lines: list[list[Series]] = [[] for _ in names]
    for column, name in enumerate(names):
        for index, (at, sample) in enumerate(samples.items()):
            values = sample.rows.reshape(-1, len(names))[:, column] * scale_of(name)
            label = label_of(own_labels(settings[at]))
            look = look_of(index, rivals, len(samples) <= rivals)
            lines[column].append(cdf(label or name_of(settings, name), values[~np.isnan(values)], **look))
    return lines, _thinned(len(samples), len(settings))


def means_note(summary: Summary) -> str:
    return "Means over the runs, with 95% confidence intervals." if summary["runs"] > 1 else "One run of each."


def _thinned(shown: int, settings: int) -> str:
    return f"Only {shown} of the {settings:,} settings are drawn." if shown < settings else ""


def look_of(index: int, rivals: int = 1, in_one_setting: bool = True) -> dict[str, Any]:
    """A contender keeps its colour in every setting, and the dash then tells the settings apart."""
    if rivals == 1 or in_one_setting:
        return {"colour": style.colour(index), "shape": index, "dash": style.second_look(index)}
    setting, rival = divmod(index, rivals)
    return {"colour": style.colour(rival), "shape": style.second_look(index), "dash": setting}


def rivals_in(summary: Summary) -> int:
    return len(summary.get("contenders", ())) or 1


def most_series(rivals: int) -> int:
    return min(MOST_SERIES, rivals * MOST_SETTINGS_OF_RIVALS) if rivals > 1 else MOST_SERIES


def _without_idle_intervals(chart: Chart, runs: int) -> Chart:
    """Where no run is in the state, the interval only tells the number of runs, and would look like data."""
    idle = [np.mean(np.asarray(each.y) == 0) > 0.5 for each in chart.series]
    if not any(idle):
        return chart
    pairs = zip(chart.series, idle, strict=True)
    series = [replace(each, low=None, high=None) if own else each for each, own in pairs]
    note = f"{chart.note} A curve that is mostly 0 is drawn without its interval: with {counted(runs, 'run')},"
    note += f" its true share may still be up to {1 - ((1 - CONFIDENCE) / 2) ** (1 / runs):.0%}."
    never = not any(np.any(each.y) for each in series)
    remark = f"No run is ever {lowered(chart.title)}" if never else ""
    return replace(chart, series=series, note=note, remark=remark)


def drawn_settings(summary: Summary, best: int | None) -> list[int]:
    """Evenly from first to last, with the best among them, and the contenders of one setting kept together."""
    rivals = rivals_in(summary)
    groups = len(summary["settings"]) // rivals
    most = most_series(rivals) // rivals if rivals > 1 else MOST_SETTINGS
    chosen = np.linspace(0, groups - 1, min(groups, max(1, most))).round().astype(int)
    if best is not None:
        chosen[np.abs(chosen - best).argmin()] = best
    return [group * rivals + rival for group in chosen.tolist() for rival in range(rivals)][:MOST_SERIES]
