"""The numbers that a figure shows, as rows for a file or a data frame."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandshare.display.charts import Axis, Chart, GraphPicture, Grid, Heatmap, Panels, Picture
from bandshare_channel.arrays import OFF_AIR

Rows = list[list[Any]]


def rows_of(picture: Picture) -> Rows:
    """The first row has the headings. A gap is NaN or None."""
    if isinstance(picture, Chart):
        return _chart_rows(picture)
    if isinstance(picture, Panels):
        return _panel_rows(picture)
    if isinstance(picture, GraphPicture):
        return _network_rows(picture)
    if isinstance(picture, Grid):
        return _grid_rows(picture)
    return _heatmap_rows(picture)


def _chart_rows(chart: Chart) -> Rows:
    smoothed = any(series.unsmoothed is not None for series in chart.series)
    header = ["series", chart.x.label, chart.y.label or chart.title, "low", "high"]
    if smoothed:
        header.append("unsmoothed")
    rows: Rows = [header]
    for series in chart.series:
        if not (name := series.called or series.label):
            continue
        further: list[ArrayLike | None] = [None, None] if series.filled else [series.low, series.high]
        if smoothed:
            further.append(series.unsmoothed)
        columns = [np.full(np.size(series.x), np.nan) if each is None else each for each in further]
        for x, *values in np.column_stack([series.x, series.y, *columns]).tolist():
            rows.append([name, x if series.reference else _place(chart.x, x), *values])
    return rows


def _panel_rows(panels: Panels) -> Rows:
    """A panel goes by the label of its y axis."""
    rows: Rows = [["panel", "series", panels.charts[0].x.label, "value", "low", "high"]]
    for chart in panels.charts:
        rows += [[chart.y.label, *row] for row in _chart_rows(chart)[1:]]
    return rows


def _grid_rows(grid: Grid) -> Rows:
    rows: Rows = [[grid.x.label, grid.y.label, grid.unit, "low", "high", "mark"]]
    for row, column in product(*map(range, grid.values.shape)):
        values = (float(each[row, column]) for each in (grid.values, grid.low, grid.high))
        mark = next((label for label, cells in grid.marks if (row, column) in cells), None)
        rows.append([_place(grid.x, column), _place(grid.y, row), *values, mark])
    return rows


def _heatmap_rows(heatmap: Heatmap) -> Rows:
    assert heatmap.x.low is not None and heatmap.x.high is not None
    edges = np.linspace(heatmap.x.low, heatmap.x.high, heatmap.values.shape[1] + 1)
    middles = ((edges[1:] + edges[:-1]) / 2).tolist()
    cells = (
        [x, _place(heatmap.y, row), value]
        for row, values in enumerate(heatmap.values.tolist())
        for x, value in zip(middles, values, strict=True)
    )
    return [[heatmap.x.label, heatmap.y.label, heatmap.unit], *cells]


def _network_rows(network: GraphPicture) -> Rows:
    """A row for each user, or for each of its stations."""
    bands = network.frames[-1].band.tolist()
    ground = network.ground
    fixed = set(network.fixed)
    nodes = list(range(len(network.places)))
    if ground:
        places = np.hstack([ground.in_metres(network.places), ground.in_metres(ground.receivers)])
        owners = network.places[ground.station_nodes]
        stations = np.hstack([ground.in_metres(owners), ground.in_metres(owners + ground.station_offsets)])
        places = np.vstack([places, stations])
        nodes += ground.station_nodes
        coordinates = ["x_m", "y_m", "rx_x_m", "rx_y_m"]
    else:
        places = network.places
        coordinates = ["x", "y"]
    rows: Rows = [["user", *coordinates, "band", "band_name", "fixed"]]
    for node, place in sorted(zip(nodes, places.tolist(), strict=True), key=lambda row: row[0]):
        band = [None, None] if bands[node] == OFF_AIR else [bands[node], network.band_names[bands[node]]]
        rows.append([network.names[node].rpartition("\n")[0] or node, *place, *band, node in fixed])
    return rows


def _place(axis: Axis, value: float) -> str | float:
    if axis.names:
        return axis.names[round(value)]
    if axis.whole and value % 1 == 0:
        return int(value)
    return value
