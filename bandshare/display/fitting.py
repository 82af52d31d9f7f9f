"""Fits a figure's legend, labels and ticks to the size that it has whenever it is drawn, so also after a resize."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, SymmetricalLogLocator

from bandshare.display import fonts

FONT_SIZE = 8
SMALLER_FONTS = (FONT_SIZE, 7, 6, 5)
LEGEND_SHARE = 0.36
"""A share of the figure's height. The legend may take more if it leaves INCHES_FOR_AXES."""
INCHES_FOR_AXES = 2.1
MOST_LINES = 3
LONGEST_NAME = 24
_GAPS = {"handletextpad": 0.5, "columnspacing": 1.1, "labelspacing": 0.3, "borderpad": 0, "borderaxespad": 0.3}
"""In font sizes."""

Entries = list[tuple[Artist, str]]


class LegendPlan(NamedTuple):
    height: float
    font_size: float
    columns: int
    labels: list[str]


class FittedLayout(ConstrainedLayoutEngine):
    """Lengths are in points. What the figure's user has set or removed since stays as they left it."""

    def __init__(self) -> None:
        super().__init__(w_pad=0.03, h_pad=0.03)
        self.entries: Entries = []
        self.handle_length = 2.6
        self.titles: list[Text] = []
        self.cells: list[Text] = []
        """Numbers in a grid's cells, which are hidden where they do not fit."""
        self._named: dict[Any, tuple[Sequence[str], FixedLocator]] = {}
        self._counted: dict[Any, Any] = {}
        self._wrapped: dict[Text, tuple[str, str]] = {}
        self._legend: Legend | None = None
        self._legend_plan: LegendPlan | None = None

    def name_ticks(self, axis: Any, names: Sequence[str]) -> None:
        axis.set_ticks([])
        self._named[axis] = [_shortened(name, LONGEST_NAME) for name in names], axis.get_major_locator()

    def count_ticks(self, axis: Any) -> None:
        self._counted[axis] = axis.get_major_locator()

    def legend_inches(self, figure: Figure) -> float:
        """The height that the legend needs at the figure's width."""
        return self._plan_legend(figure, 100).height / 72 if self.entries else 0

    def execute(self, fig: Figure) -> Any:
        self.fit_legend(fig)
        fitted: list[Any] = []
        grid = None
        for _ in range(4):  # a label's room follows from the axes, whose room follows from the labels
            before = fitted
            fitted = [self._fit_axes(axes) for axes in fig.axes]
            if fitted == before:
                break
            fonts.add_fallbacks(fig)  # the ticks may have new names
            grid = super().execute(fig)
        if self.cells:
            self._fit_cells(fig.axes[0])
        return grid

    def fit_legend(self, figure: Figure) -> None:
        if not self.entries or (self._legend and self._legend not in figure.legends):
            return
        room = max(LEGEND_SHARE * figure.get_figheight(), figure.get_figheight() - INCHES_FOR_AXES)
        plan = self._plan_legend(figure, 72 * room)
        if plan == self._legend_plan:
            return
        visible = not self._legend or self._legend.get_visible()
        if self._legend:
            self._legend.remove()
        _, size, columns, labels = plan
        handles = [handle for handle, _ in self.entries]
        blanks = [" "] * len(labels)  # matplotlib would drop a label such as "_a"
        look: Any = _GAPS | {"fontsize": size, "handlelength": self.handle_length, "markerscale": size / FONT_SIZE}
        self._legend = figure.legend(handles, blanks, loc="outside lower center", ncols=columns, frameon=False, **look)
        self._legend.set_visible(visible)
        self._legend_plan = plan
        for text, label in zip(self._legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)
        fonts.add_fallbacks(self._legend)

    def _plan_legend(self, figure: Figure, room: float) -> LegendPlan:
        """The font shrinks before any label is shortened."""
        whole = [label for _, label in self.entries]
        across = 72 * figure.get_figwidth() - 8
        if self._legend and self._legend_plan:
            texts = [text.get_text() for text in self._legend.get_texts()]
            shown = zip(whole, self._legend_plan.labels, texts, strict=True)
            whole = [label if now == planned else now for label, planned, now in shown]
            self.entries = [(handle, label) for (handle, _), label in zip(self.entries, whole, strict=True)]
        tries = [(size, 1000) for size in SMALLER_FONTS] + [(SMALLER_FONTS[-1], most) for most in (60, 28, 16, 9, 5)]
        for size, most in tries:
            labels = [_shortened(label, most) for label in whole]
            beside = size * (self.handle_length + _GAPS["handletextpad"] + _GAPS["columnspacing"])
            widths = np.array([_width(figure, label, size) + beside for label in labels])
            for rows in range(1, len(labels) + 1):
                columns = math.ceil(len(labels) / rows)
                height = rows * size * (1.05 + _GAPS["labelspacing"])
                total = sum(part.max() for part in np.array_split(widths, columns)) - size * _GAPS["columnspacing"]
                if total <= across and height <= room:
                    return LegendPlan(height, size, columns, labels)
        return LegendPlan(height, size, columns, labels)

    def _fit_axes(self, axes: Axes) -> list[Any]:
        """Wraps the labels and thins the ticks. Returns its choices, to tell when they stop changing."""
        figure: Any = axes.figure
        box = axes.get_position(original=True)
        whole = 72 * figure.get_figwidth()
        width, height = box.size * 72 * figure.get_size_inches()
        middle = (box.x0 + box.x1) / 2
        rooms = {axes.xaxis.label: 2 * whole * min(middle, 1 - middle) - 6, axes.yaxis.label: height + 6}
        rooms |= {title: whole * (1 - box.x0) - 4 for title in self.titles if title in axes.get_children()}
        chosen: list[Any] = [self._wrap(figure, text, room) for text, room in rooms.items()]
        for axis, length in ((axes.xaxis, width), (axes.yaxis, height)):
            if axis in self._named and axis.get_major_locator() is self._named[axis][1]:
                chosen.append(self._fit_names(figure, axis, length))
            elif axis.get_major_locator() is self._counted.get(axis):
                chosen.append(_fit_numbers(axis, length))
        return chosen

    def _wrap(self, figure: Figure, text: Text, room: float) -> str:
        whole, shown = self._wrapped.get(text, ("", ""))
        if shown != text.get_text():
            whole = text.get_text()
        lines = whole.split("\n")
        size = float(text.get_fontsize())
        bold = text.get_fontweight()
        if text.get_parse_math() and "$" in whole:
            return whole
        most = max(map(len, lines))
        while most > 8:
            widest = max(_width(figure, line, size, bold) for line in lines)
            if widest <= room:
                break
            most = max(8, min(most - 1, int(max(map(len, lines)) * room / widest) + 1))
            lines = [line for part in whole.split("\n") for line in _lines(part, most)]
        shown = "\n".join(lines)
        text.set_text(shown)
        self._wrapped[text] = whole, shown
        return shown

    def _fit_names(self, figure: Figure, axis: Any, length: float) -> tuple[int, bool]:
        """Names that do not fit side by side are slanted, and then only every few are shown."""
        names = self._named[axis][0]
        across = axis.axis_name == "x"
        place = length / len(names)
        widest = max(_width(figure, name, FONT_SIZE) for name in names) + 4
        slanted = across and place < widest and max(map(len, names)) > 3
        if slanted:
            needed = 2.1 * FONT_SIZE
            look = {"rotation": 35, "ha": "right"}
        elif across:
            needed = widest
            look = {"rotation": 0, "ha": "center"}
        else:
            needed = 1.3 * FONT_SIZE
            look = {}
        every = math.ceil(needed / place)
        axis.set_ticks(range(0, len(names), every), names[::every], parse_math=False, rotation_mode="anchor", **look)
        self._named[axis] = names, axis.get_major_locator()
        return every, slanted

    def _fit_cells(self, axes: Axes) -> None:
        figure: Any = axes.figure
        cell = np.abs(np.diff(axes.transData.transform([(0, 0), (1, 1)]), axis=0)[0]) * 72 / figure.dpi
        longest = max((text.get_text() for text in self.cells), key=len)
        sizes = [size for size in SMALLER_FONTS if _width(figure, longest, size) + 5 < cell[0] and size + 3 < cell[1]]
        for text in self.cells:
            text.set(visible=bool(sizes), fontsize=max(sizes, default=FONT_SIZE))


def _fit_numbers(axis: Any, length: float) -> int:
    locator = axis.get_major_locator()
    room = 1.9 * FONT_SIZE
    if axis.axis_name == "x":
        low, high = axis.get_view_interval()
        digits = len(f"{max(-low, high):,.0f}") + (low < 0) + max(0, 2 - math.floor(math.log10(abs(high - low) or 1)))
        room = FONT_SIZE * (2 + 0.65 * digits if isinstance(locator, MaxNLocator) else 4.5)
    count = int(np.clip(length / room, 2, 8))
    if isinstance(locator, LogLocator | SymmetricalLogLocator):
        locator.set_params(numticks=count + 1)
    else:
        locator.set_params(nbins=count)
    return count


def _lines(text: str, most: int) -> list[str]:
    """A unit in brackets gets a line of its own, if two lines are then enough."""
    words, bracket, unit = text.rpartition(" (")
    if len(text) > most and bracket and max(len(words), len(unit) + 1) <= most:
        return [words, f"({unit}"]
    return textwrap.wrap(text, most, max_lines=MOST_LINES, placeholder="…") or [""]


def _shortened(text: str, most: int) -> str:
    """Cuts out the middle, since labels tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


def _width(figure: Figure, text: str, size: float, weight: Any = "normal") -> float:
    probe = Text(text=text, fontsize=size, fontweight=weight, parse_math=False)
    probe.set_figure(figure)
    fonts.add_fallbacks(probe)
    with fonts.no_font_warnings():
        return probe.get_window_extent().width * 72 / figure.dpi
