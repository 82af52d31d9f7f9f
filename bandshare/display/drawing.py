"""Draws a figure's description with matplotlib. It never touches pyplot, and leaves matplotlib's settings alone."""

import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from bandshare.display import style
from bandshare.display.charts import Axis, Chart, GraphPicture, Grid, Heatmap, Panels, Picture, Series
from bandshare.display.figure_data import rows_of
from bandshare.display.fitting import FONT_SIZE, Entries, FittedLayout
from bandshare.display.network_drawing import draw_network
from bandshare.display.portable_figure import PortableFigure
from bandshare.display.sizes import FORMATS, Width, inches_of
from bandshare.display.tables import as_csv
from bandshare.display.words import with_minus
from bandshare_experiment.store.files import replacing
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

SCREEN_INCHES = 6.4
MOST_NUMBERED_CELLS = 400
PANEL_SHARE = 0.85
"""Of a chart's height, since a panel needs no x axis of its own."""
_UNDATED: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_RAMP = LinearSegmentedColormap.from_list("ramp", style.RAMP)


class Plot(PortableFigure):
    """A matplotlib figure that knows its numbers."""

    picture: Picture

    @property
    def caption(self) -> str:
        """What it shows, and how: the intervals, and any smoothing or thinning."""
        return " ".join(f"{self.picture.title}. {self.picture.note}".split())

    @property
    def data(self) -> "DataFrame":
        """A row for each point that is drawn."""
        import pandas as pd

        header, *rows = rows_of(self.picture)
        return pd.DataFrame(rows, columns=header)

    def save(self, path: str | PathLike[str], *, data: bool = True) -> Path:
        """As .pdf, .svg or .png, with its numbers beside it as .csv. A path that ends in .csv gets only those."""
        path = Path(path).expanduser()
        if (kind := path.suffix[1:].lower()) not in FORMATS or not path.parent.is_dir() or path.is_dir():
            raise InputError(f"{path} cannot be saved. Name a .pdf, .svg, .png or .csv file in a folder that exists.")
        if kind != "csv":
            with replacing(path) as draft:
                self.savefig(draft, format=kind, dpi=300, metadata=_UNDATED.get(kind))
        if data or kind == "csv":
            with replacing(path if kind == "csv" else path.with_suffix(".csv")) as draft:
                draft.write_text(as_csv(rows_of(self.picture)), encoding="utf-8", errors="replace", newline="")
        return path

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain Figure only once pyplot has been loaded."""
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def draw(picture: Picture, width: Width | None = None) -> Plot:
    """A figure with a width is meant for a paper, where a caption takes the place of its title."""
    inches = SCREEN_INCHES if width is None else inches_of(width)
    layout = FittedLayout()
    figure = Plot(figsize=(inches, inches), layout=layout)
    figure.picture = picture
    axes = _add_axes(figure, picture)
    title = picture.title if width is None else ""
    layout.titles = [axes.set_title(title, loc="left", fontsize=FONT_SIZE + 2, fontweight="bold", parse_math=False)]
    height = 1.55 + 0.19 * inches
    if isinstance(picture, GraphPicture):
        layout.entries = draw_network(axes, picture)
        layout.handle_length = 1.2
        _set_ground(axes, layout, picture)
        height = 0.6 + min(inches - 0.6, 4.6) * float(np.clip(picture.corner[1] / max(picture.corner[0], 0.1), 0.45, 1))
    elif isinstance(picture, Panels):
        layout.entries = _draw_panels(figure, layout, picture)
        height *= PANEL_SHARE * sum(picture.heights)
        height += 0.15 * sum(len(chart.title.splitlines()) for chart in picture.charts)
    else:
        if isinstance(picture, Chart):
            layout.entries = _draw_chart(axes, picture)
        else:
            layout.entries = _draw_cells(axes, layout, picture)
        _set_axis(axes, layout, "x", picture.x)
        _set_axis(axes, layout, "y", picture.y, padded=isinstance(picture, Chart))
    height += layout.legend_inches(figure)
    if title:
        height += 0.25
    figure.set_figheight(max(2.6, round(height, 1)))
    layout.fit_legend(figure)
    return figure


def _add_axes(figure: Figure, picture: Picture) -> Axes:
    """Returns the uppermost."""
    heights = picture.heights if isinstance(picture, Panels) else [1]
    figure.subplots(len(heights), sharex=True, height_ratios=heights)
    return figure.axes[0]


def _draw_panels(figure: Figure, layout: FittedLayout, panels: Panels) -> Entries:
    for axes, chart in zip(figure.axes, panels.charts, strict=True):
        _draw_chart(axes, chart)
    for axes, chart in zip(figure.axes, panels.charts, strict=True):  # once the shared axis has all the data
        _set_axis(axes, layout, "x", chart.x)
        _set_axis(axes, layout, "y", chart.y, padded=True)
        axes.label_outer()
        if chart.title:
            layout.titles.append(axes.set_title(chart.title, loc="left", fontsize=FONT_SIZE, pad=3, parse_math=False))
    figure.align_ylabels()
    return _entries(panels.legend)


def _entries(legend: list[Series]) -> Entries:
    return [(Line2D([], [], **_pen(series)), series.label) for series in legend]


def _draw_chart(axes: Axes, chart: Chart) -> Entries:
    axes.grid(axis="y", color=style.GRID, lw=0.6)
    axes.set_axisbelow(True)
    opacity = style.RANGE_OPACITY * (0.6 if len(chart.legend) > 4 else 1)
    for series in chart.series:
        x, y = np.asarray(series.x), np.asarray(series.y)
        shift = ScaledTranslation(series.shift / 72, 0, axes.figure.dpi_scale_trans)
        place: Any = {"transform": axes.transData + shift} if series.shift else {}
        marked = _marked_points(series)
        if series.low is not None and series.high is not None:
            low = np.asarray(series.low)
            high = np.asarray(series.high)
            at = marked if series.barred else slice(None)
            if series.mark == "line" and not series.barred:
                axes.fill_between(x, low, high, color=series.colour, alpha=opacity, lw=0)
            else:
                bars: Any = {"lw": 0.5, "alpha": 0.65} if series.barred else {"lw": 1}
                axes.vlines(x[at], low[at], high[at], color=series.colour, **bars, **place)
                axes.update_datalim(np.column_stack((np.tile(x[at], 2), np.append(low[at], high[at]))))
        if series.mark == "bars":
            axes.bar(x, y, color=series.colour, label=series.label)
        else:
            axes.plot(x, y, label=series.label, markevery=marked, **_pen(series), **place)
            axes.update_datalim(np.column_stack((x, y)))
    if most := max(abs(series.shift) for series in chart.series):
        axes.set_xmargin(0.05 + most / 150)
    if chart.remark:
        axes.text(0.5, 0.5, chart.remark, transform=axes.transAxes, ha="center", size=FONT_SIZE, parse_math=False)
    return _entries(chart.legend)


def _marked_points(series: Series) -> list[int] | None:
    points = np.size(series.x)
    if series.markers_from is None or not points:
        return None
    shares = (np.arange(style.MARKERS_ON_A_LINE) + series.markers_from) / style.MARKERS_ON_A_LINE
    return sorted({int(share * points) for share in shares})


def _pen(series: Series) -> dict[str, Any]:
    dashes = style.DASHES[series.dash % len(style.DASHES)]
    line: object = "none"
    if series.mark.startswith("line"):
        line = (0, dashes) if dashes else "-"
    if series.mark == "line" and series.markers_from is None:
        marker = "none"
    elif series.mark == "bars":
        marker = "s"
    else:
        marker = style.marker(series.shape)
    size = 6 if series.mark == "points" and np.size(series.x) <= 12 else 4.9
    if series.shape % len(style.SHAPES) > 1:  # a pointed shape covers less
        size *= 1.3
    look = {"color": series.colour, "lw": 0.8 if series.reference else 1.1, "ls": line, "marker": marker, "ms": size}
    return look | {"mec": "white", "mew": 0.35}


def _draw_cells(axes: Axes, layout: FittedLayout, cells: Heatmap | Grid) -> Entries:
    extent: Any = cells.x.low, cells.x.high, cells.y.low, cells.y.high
    least, most = cells.span if isinstance(cells, Grid) else (0, cells.values.max() or 1)
    look: Any = {"aspect": "auto", "origin": "lower", "interpolation": "none", "vmin": least, "vmax": most}
    image = axes.imshow(cells.values, _RAMP, extent=extent, **look)
    bar = axes.figure.colorbar(image, pad=0.02, fraction=0.05, aspect=25)
    _set_axis(bar.ax, layout, "y", Axis(cells.unit))
    if isinstance(cells, Heatmap):
        return []
    inks = np.where(np.ma.filled(image.norm(cells.values), 0) > 0.6, "white", style.INK)
    for (row, column), text in zip(np.ndindex(inks.shape), cells.texts, strict=True):
        if inks.size <= MOST_NUMBERED_CELLS:
            layout.cells.append(axes.text(column, row, text, color=inks[row, column], ha="center", va="center"))
            layout.cells[-1].set_in_layout(False)
    entries: Entries = []
    for (label, marked), (dashes, width) in zip(cells.marks, (("-", 1.6), ((0, (3, 2)), 0.8)), strict=False):
        pen: Any = {"fill": False, "ls": dashes, "lw": width}
        for row, column in marked:
            axes.add_patch(Rectangle((column - 0.45, row - 0.43), 0.9, 0.86, ec=inks[row, column], **pen))
        if marked:
            entries.append((Rectangle((0, 0), 1, 1, ec=style.INK, **pen), label))
    layout.handle_length = 1.6
    return entries


def _set_ground(axes: Axes, layout: FittedLayout, network: GraphPicture) -> None:
    caption = network.frames[-1].caption
    if network.ground:
        _set_axis(axes, layout, "x", Axis(f"{network.ground.x.label}\n{caption}"))
        _set_axis(axes, layout, "y", Axis(network.ground.y.label))
    else:
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.set_xlabel(caption, fontsize=FONT_SIZE, parse_math=False)


def _set_axis(axes: Axes, layout: FittedLayout, which: str, axis: Axis, padded: bool = False) -> None:
    """A padded axis shows the whole of a line that runs along its end."""
    line = getattr(axes, f"{which}axis")
    line.set_label_text(axis.label, fontsize=FONT_SIZE)
    if axis.scale != "linear":
        options = {"linthresh": 1} if axis.scale == "symlog" else {}
        getattr(axes, f"set_{which}scale")(axis.scale, **options)
    elif not axis.names:
        fewest_ticks = 1 if axis.whole else 2
        line.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.whole, min_n_ticks=fewest_ticks))
    low, high = np.abs(line.get_data_interval())
    if not axis.names and (axis.scale == "linear" or (high < 1e5 and (low > 1e-4 or axis.scale == "symlog"))):
        line.set_major_formatter(FuncFormatter(lambda value, _: with_minus(f"{round(value, 12) + 0:,.10g}")))
        line.set_minor_formatter(NullFormatter())
    if axis.names:
        layout.name_ticks(line, axis.names)
    else:
        layout.count_ticks(line)
    line.label.set_parse_math("$" not in axis.label)  # a label that the user sets later may be mathematics
    axes.autoscale_view()
    low, high = getattr(axes, f"get_{which}lim")()
    if (axis.low, axis.high) != (None, None) or (axis.whole and high < 1):
        low = low if axis.low is None else axis.low
        high = max(high, axis.whole) if axis.high is None else axis.high
        pad = 0.02 * (high - low) if padded and axis.scale == "linear" else 0.0
        axes.set(**{f"{which}lim": (low - pad, high + pad)})
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set(color=style.MUTED, linewidth=0.6)
    axes.tick_params(which="both", labelsize=FONT_SIZE, color=style.MUTED, width=0.6, pad=2)
