"""Tables for the terminal, a notebook, LaTeX and spreadsheets. A label is only ever text in them."""

import csv
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Any

from bandshare.display.latex import BETWEEN_TABULARS, SHORTEST_HEADING_LINE, note_on_fonts, tabular
from bandshare.display.words import with_minus

if TYPE_CHECKING:
    from rich.console import Console

MISSING = "–"
TERMINAL_COLUMNS = 100
LATEX_CHARACTERS = 90
"""As many as fit across a two-column page in a 10-point font."""
NARROWED_LABEL = 24
"""A longer label may be wrapped to this many characters."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_INTERVAL = re.compile(r"±|\d \(\S+ to \S+\)")
UNLIMITED = (-math.inf, math.inf)

Length = Callable[[str], int]


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int
    """The first columns hold this many labels, and the rest figures."""
    note: str = ""
    names: list[str] = field(default_factory=list)
    """Of the figures' columns, if a user can pick them."""
    priority: list[str] = field(default_factory=list)
    """The same names, the most important first. A table that is too wide loses the last ones."""

    def __post_init__(self) -> None:
        self.title = _printable(self.title)
        self.note = _printable(self.note).strip()
        self.header, *self.rows = ([_printable(cell) for cell in row] for row in [self.header, *self.rows])

    def pruned(self, constants: bool = False) -> "Table":
        """Drops empty and repeated columns, and with `constants` those that never change. The note says what went."""
        kept = []
        seen: dict[tuple[str, ...], str] = {}
        repeats = []
        steady = []
        for index in range(self.labels, len(self.header)):
            heading = self.header[index]
            cells = tuple(row[index] for row in self.rows)
            if set(cells) == {MISSING}:
                continue
            if constants and len(cells) > 1 and len(set(cells)) == 1 and not _INTERVAL.search(cells[0]):
                steady.append(f"{heading}: {cells[0]}")
            elif len(cells) > 1 and cells in seen:
                repeats.append(f" {heading} equals {seen[cells]}.")
            else:
                seen[cells] = heading
                kept.append(index)
        if not kept and steady:
            return self.pruned()
        note = f" The same in every row: {'; '.join(steady)}." if steady else ""
        return self._having(kept, note + "".join(repeats))

    def blocks(self, room: int, least: int = 0) -> list["Table"]:
        """Every column, in a width of `room` characters: as it is, transposed, or in parts that repeat the labels.

        A heading takes at least `least` characters.
        """
        parts = self._split(room, least)
        if len(parts) > 1:
            for table in self._transposed():
                transposed_parts = table._split(room, least)
                if len(transposed_parts) == 1:
                    return transposed_parts
        return parts

    def fitted(self, room: int, length: Length = len) -> "Table":
        """One block in a width of `room` characters: as it is, transposed, or without the least important columns."""
        for table in (self, *self._transposed()):
            if table._width(length) <= room:
                return table
        kept: list[int] = []
        for index in (self.labels + self.names.index(name) for name in self.priority):
            if not kept or self._having([*kept, index])._width(length) <= room:
                kept = sorted([*kept, index])
        left_out = [name for index, name in enumerate(self.names, self.labels) if index not in kept]
        note = f" No room for: {', '.join(left_out)}. Pick columns with --columns, or see table.csv."
        return self._having(kept, note) if left_out else self

    def show(self, console: "Console") -> None:
        from rich import box, table, text
        from rich.cells import cell_len

        own = self.fitted(console.width, cell_len)
        widths = own._widths(cell_len)
        spare = console.width - own._width(cell_len, narrowed=False)
        shown = table.Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
        for index, heading in enumerate(own.header):
            more = max(0, min(spare, min(cell_len(heading), SHORTEST_HEADING_LINE) - widths[index]))
            spare -= more
            if index < own.labels:
                shown.add_column(text.Text(heading), max_width=widths[index] + more, overflow="fold")
            else:
                shown.add_column(text.Text(heading), justify="right", width=widths[index] + more, overflow="fold")
        for row in own.rows:
            shown.add_row(*map(text.Text, row))
        notes = [text.Text(own.note, "dim")] if own.note else []
        console.print(text.Text(own.title, "bold"), shown, *notes, sep="\n")
        console.print()

    def html(self) -> str:
        lines = (
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for tag, row in [("th", self.header), *(("td", row) for row in self.rows)]
        )
        body = f"<caption>{escape(self.title)}</caption>{''.join(lines)}"
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table><p>{escape(self.note)}</p>'

    def latex(self, whole: bool = False) -> str:
        """Unless it must stay whole, a table that is wider than a page is transposed, or becomes several."""
        parts = [self] if whole else self.blocks(LATEX_CHARACTERS, SHORTEST_HEADING_LINE)
        room = LATEX_CHARACTERS // 2 if whole else LATEX_CHARACTERS  # picked columns may be meant for a text column
        tabulars = BETWEEN_TABULARS.join(part._tabular(room) + "\n" for part in parts)
        return "".join(f"% {line}\n" for line in (self.title, self.note, note_on_fonts(tabulars)) if line) + tabulars

    def _tabular(self, room: int) -> str:
        """The longest labels are broken into lines, if the table would otherwise take more than `room` characters."""
        widths = self._widths(len, SHORTEST_HEADING_LINE)
        room -= sum(widths[self.labels :]) + 2 * len(widths)
        longest = max(widths)
        while longest > NARROWED_LABEL and sum(min(width, longest) for width in widths[: self.labels]) > room:
            longest -= 1
        return tabular(self.header, self.rows, self.labels, max(longest, SHORTEST_HEADING_LINE))

    def _split(self, room: int, least: int) -> list["Table"]:
        widths = [width + 2 for width in self._widths(len, least)]
        parts: list[list[int]] = [[]]
        for index in range(self.labels, len(widths)):
            if parts[-1] and sum(widths[at] for at in [*range(self.labels), *parts[-1], index]) > room:
                parts.append([])
            parts[-1].append(index)
        return [*map(self._having, parts)]

    def _having(self, figures: Sequence[int], note: str = "") -> "Table":
        header, *rows = ([*row[: self.labels], *(row[at] for at in figures)] for row in [self.header, *self.rows])
        names = [self.names[at - self.labels] for at in figures if self.names]
        priority = [name for name in self.priority if name in names]
        return Table(self.title, header, rows, self.labels, self.note + note, names, priority)

    def _transposed(self) -> list["Table"]:
        """The table transposed, with a row for each figure. Empty if its columns have no names, or it is too long."""
        if not self.names or len(self.rows) > TERMINAL_COLUMNS // 4:
            return []
        header = [", ".join(row[: self.labels]) for row in [self.header, *self.rows]]
        rows = [*map(list, zip(self.header, *self.rows, strict=True))][self.labels :]
        return [
            replace(self, header=header if self.labels else ["", "Mean"], rows=rows, labels=1, names=[], priority=[])
        ]

    def _widths(self, length: Length, least: int = 0) -> list[int]:
        """A heading is wrapped between its words, but not to fewer than `least` characters."""
        columns = zip(self.header, *self.rows, strict=True)
        return [max(map(length, [heading[:least], *heading.split(), *cells])) for heading, *cells in columns]

    def _width(self, length: Length, narrowed: bool = True) -> int:
        widths = self._widths(length)
        labels = [min(width, NARROWED_LABEL) if narrowed else width for width in widths[: self.labels]]
        return sum(labels) + sum(widths[self.labels :]) + 2 * len(widths)


def terminal() -> "Console":
    """Output that goes to a file or a pipe is TERMINAL_COLUMNS wide."""
    from rich.console import Console

    console = Console(highlight=False)
    if not (console.is_terminal or "COLUMNS" in os.environ):
        console.width = TERMINAL_COLUMNS
    return console


def with_interval(
    figure: dict[str, Any], scale: float = 1, signed: bool = False, limits: tuple[float, float] = UNLIMITED
) -> str:
    """A mean, to the digits that its interval supports, and the longer side of that interval.

    Where ± would reach past the `limits` of the figure's values, it gives the interval's ends, as in "0 (0 to 53)".
    """
    if figure["mean"] is None:
        return MISSING
    mean = figure["mean"] * scale
    half = 0.0 if figure["low"] is None else max(figure["high"] * scale - mean, mean - figure["low"] * scale)
    decimals = min(_decimals(half, 2), _decimals(max(abs(mean), half), 4)) if half else _decimals(mean, 4)
    sign = "+" if signed and round(mean, decimals) else ""
    shown = with_minus(f"{mean:{sign}z,.{decimals}f}")
    if not half:
        return shown.rstrip("0").rstrip(".") if decimals else shown
    half = _rounded_up(half, decimals)
    lowest, highest = (limit * scale for limit in limits)
    middle = round(mean, decimals)
    if lowest <= round(middle - half, decimals) and round(middle + half, decimals) <= highest:
        return f"{shown} ± {half:,.{decimals}f}"
    low = max(lowest, -_rounded_up(-figure["low"] * scale, decimals))
    high = min(highest, _rounded_up(figure["high"] * scale, decimals))
    return with_minus(f"{shown} ({low:z,.{decimals}f} to {high:z,.{decimals}f})")


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """NaN is left empty. Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_cell, row) for row in rows)
    return text.getvalue()


def _as_cell(cell: object) -> object:
    if isinstance(cell, float):
        return None if math.isnan(cell) else cell
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def _rounded_up(value: float, decimals: int) -> float:
    steps: int = 10**decimals
    return math.ceil(round(value * steps, 6)) / steps


def _decimals(value: float, digits: int) -> int:
    return min(6, max(0, digits - 1 - math.floor(math.log10(abs(value))))) if value else 0


def _printable(text: str) -> str:
    return text if text.isprintable() else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
