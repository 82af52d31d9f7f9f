"""Makes curves over the rounds readable: it smooths the noisy ones, fits the axis to them, and says what it did."""

from dataclasses import replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from bandshare.display.charts import Chart, Picture, Series
from bandshare.display.words import figure
from bandshare_channel.arrays import Floats
from bandshare_protocol.errors import InputError

FEWEST_POINTS_SMOOTHED = 100
NOISY = 0.015
"""Smoothing starts at this scatter from point to point, as a share of the axis."""
CALM = 0.005
"""Smoothing aims for this scatter."""
WIDEST_WINDOW = OPENING = 0.05
"""Shares of the rounds."""
MARGIN = 0.06
MOST_SHADE = 0.5
"""A share of the axes' area. More shading than this hides the curves, above all in grey."""


def readable(chart: Picture, smooth: int | None = None) -> Picture:
    """`smooth` is the moving mean's length in rounds. With None it follows the noise, and with 0 there is none."""
    if smooth is not None and (smooth is True or not isinstance(smooth, Integral) or smooth < 0):
        raise InputError(f"smooth: {smooth!r:.40} is not a number of rounds. Give a whole number, or 0 for none.")
    if not isinstance(chart, Chart):
        return chart
    if chart.smoothable:
        chart = _smoothed(chart, smooth)
    if chart.fitted:
        chart = _fitted(chart)
    return _barred(chart) if chart.barrable else chart


def moving_mean(values: Floats, reach: int) -> Floats:
    """Over `reach` points on each side. It narrows at the start, where curves are steep, and keeps any gap."""
    places = np.arange(len(values))
    known = ~np.isnan(values)
    side = np.minimum(places // 2, reach)
    first = places - side
    end = np.minimum(places + side + 1, len(values))
    sums, counts = (np.append(0, part.cumsum()) for part in (np.where(known, values, 0), known))
    return np.where(known, (sums[end] - sums[first]) / np.maximum(1, counts[end] - counts[first]), np.nan)


def _smoothed(chart: Chart, rounds: int | None) -> Chart:
    curves = [each for each in chart.series if not each.reference and np.size(each.x) > 2]
    if not curves:
        return chart
    longest = max((np.asarray(each.x) for each in curves), key=len)
    step = _step(longest)
    points = len(longest)
    reach = _reach_for_noise(curves, points) if rounds is None else int(min(rounds / step, 2 * points) // 2)
    if not reach:
        return chart

    def smoothed(series: Series) -> Series:
        if series.reference or np.size(series.x) < 3:
            return series
        own = round(reach * step / _step(series.x))
        ends = (series.y, series.low, series.high)
        y, low, high = (None if each is None else moving_mean(np.asarray(each), own) for each in ends)
        return replace(series, y=np.asarray(y), low=low, high=high, unsmoothed=series.y)

    how = f"moving mean over {(2 * reach + 1) * step:,.0f} rounds"
    x_axis = replace(chart.x, label=f"{chart.x.label} ({how})")
    note = f"{chart.note} Curves and their ranges are smoothed by a {how}."
    return replace(chart, x=x_axis, series=[*map(smoothed, chart.series)], note=note)


def _step(rounds: ArrayLike) -> float:
    return float(np.ptp(np.asarray(rounds)) / (np.size(rounds) - 1))


def _reach_for_noise(curves: list[Series], points: int) -> int:
    """A second difference ignores a trend, and its upper quartile ignores a few true steps."""
    low, high = _span([_after_opening(each.y) for each in curves])
    if points < FEWEST_POINTS_SMOOTHED or not high - low > 1e-9 * abs(high):
        return 0
    bends = (np.sort(np.nan_to_num(np.abs(np.diff(np.asarray(each.y), 2)))) for each in curves)
    noise = max(each[len(each) * 3 // 4] for each in bends) / 2.8 / (high - low)
    return int(min((noise / CALM) ** 2, WIDEST_WINDOW * points) // 2) if noise > NOISY else 0


def _fitted(chart: Chart) -> Chart:
    """Fits the y axis to the curves. Their first rounds and a reference are in view only if that leaves enough room."""
    curves = [each for each in chart.series if not each.reference]
    low, high = _span([np.asarray(each.y) for each in curves])
    if not high - low > 1e-9 * abs(high):
        return chart
    notes = []
    series: list[Series] = []
    late_low, late_high = _span([_after_opening(each.y) for each in curves])
    if len(curves) > 1 and 0.02 < (late_high - late_low) / (high - low) < 0.5:
        low, high = late_low, late_high
        notes.append("The first rounds lie outside the axis.")
    room = 2 * (high - low)
    for each in chart.series:
        wider = _span([np.asarray(each.y), np.array([low, high])]) if each.reference else (low, high)
        if wider[1] - wider[0] <= room or len(curves) == 1:
            low, high = wider
            series.append(each)
        elif each.label:
            notes.append(f"{each.label}, off the axis: {figure(float(np.nanmean(np.asarray(each.y))))}.")
    ends = [_after_opening(end) for each in curves for end in (each.low, each.high) if end is not None]
    wider = _span([np.array([low, high]), *ends])
    if wider[1] - wider[0] <= room or len(curves) == 1:
        low, high = wider
    else:
        notes.append("Some intervals reach beyond the axis.")
    margin = MARGIN * (high - low)
    y_axis = replace(chart.y, low=low - margin, high=high + margin)
    return replace(chart, y=y_axis, series=series, note=" ".join([chart.note, *notes]))


def _barred(chart: Chart) -> Chart:
    ranged = [each for each in chart.series if each.low is not None and each.markers_from is not None]
    low, high = _span([np.asarray(each.y) for each in chart.series if not each.reference])
    shade = sum(np.nan_to_num(np.subtract(np.asarray(each.high), np.asarray(each.low))).mean() for each in ranged)
    if not shade > MOST_SHADE * (high - low):
        return chart
    series = [replace(each, barred=each.markers_from is not None) for each in chart.series]
    return replace(chart, series=series, note=f"{chart.note} The intervals are drawn as bars at the markers.")


def _after_opening(values: ArrayLike) -> Floats:
    return np.asarray(values)[int(OPENING * np.size(values)) :]


def _span(parts: list[Floats]) -> tuple[float, float]:
    values = np.concatenate([np.empty(0), *parts])
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
