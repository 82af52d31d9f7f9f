"""Levels with a row for each sweep, as handheld analysers log them.

The headings are frequencies. Columns beside them, such as the time, only label the sweeps.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.table import TableRow, TextTable, loose_number, words_of
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.spectra.level_columns import (
    CELLS_AT_ONCE,
    HERTZ,
    RADIO_HERTZ,
    find_level_columns,
    levels_of,
)

LOWEST_BARE_MEGAHERTZ = 300
"""A smaller number without a unit may be a channel's."""
_TIMES = {"time", "timestamp", "unix", "epoch"}
_HEADING = re.compile(r"(\d[\d.,]*(?:e\+?\d+)?) ?[(\[]?([kmg]?hz)?[)\]]?")


class RowLayout(NamedTuple):
    headings: TableRow
    columns: slice
    """The columns that hold levels."""
    numbers: list[float]
    units: list[str | None]


def find_level_rows(table: TextTable) -> RowLayout | None:
    layout = next(filter(None, map(_as_headings, table.head)), None)
    if layout is None:
        return None
    # Unix times look like a column of frequencies, so only their heading tells the two layouts apart.
    if _TIMES.isdisjoint(words_of(layout.headings.cells[0])) and find_level_columns(table):
        return None
    below = [row for row in table.first_rows if row.line > layout.headings.line]
    levels = np.array([loose_number(cell) for row in below for cell in row.cells[layout.columns]])
    levels = levels[np.isfinite(levels)]
    # Shares, percentages and milliwatts are never negative.
    return layout if len(levels) and np.median(levels) < -1 else None


def _as_headings(row: TableRow) -> RowLayout | None:
    """The layout with this row as its headings, if the row's numbers stand side by side and rise."""
    found = {column: each for column, cell in enumerate(row.cells) if (each := _HEADING.fullmatch(cell.lower()))}
    if len(found) < 2 or max(found) - min(found) >= len(found):
        return None
    numbers = [loose_number(each[1]) for each in found.values()]
    if not (np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()):
        return None
    return RowLayout(row, slice(min(found), max(found) + 1), numbers, [each[2] for each in found.values()])


class LoggedSweeps:
    """Iterate once, for blocks of [sweep, bin] in dB."""

    def __init__(self, table: TextTable, layout: RowLayout) -> None:
        self.path = table.path
        self.notes: list[str] = []
        self.characters = 0
        self._table = table
        self._layout = layout
        self.frequencies: Floats = np.array(layout.numbers) * self._hertz_in_unit()
        self.step = float(np.median(np.diff(self.frequencies)))
        self.span = max(0.0, float(self.frequencies[0]) - self.step / 2), float(self.frequencies[-1]) + self.step / 2
        self.row_bins = max(1, len(self.frequencies) // 4)

    def __iter__(self) -> Iterator[Floats]:
        headings = self._layout.headings
        source = self._table.rows(headings.line, len(headings.cells))
        while rows := list(islice(source, max(1, CELLS_AT_ONCE // len(headings.cells)))):
            self.characters += sum(len(cell) + 1 for row in rows for cell in row.cells)
            self._check_labels(rows)
            yield levels_of(self.path, rows, self._layout.columns).astype(np.float32)

    def _check_labels(self, rows: list[TableRow]) -> None:
        """A sweep has a time or a number, and a row such as "Max hold" has none."""
        for row in rows:
            label = " ".join(row.cells[: self._layout.columns.start]).strip()
            if label and not re.search(r"\d", label):
                cure = "Remove the line if it is no sweep, or else number it."
                raise fault(self.path, row.line, f"{shown(label)} is not a sweep's time or number. {cure}")

    def _hertz_in_unit(self) -> float:
        layout = self._layout
        units = set(filter(None, layout.units))
        if len(units) == 1:
            return HERTZ[units.pop()]
        if not units and layout.numbers[0] >= RADIO_HERTZ[0]:
            return 1.0
        if not units and layout.numbers[0] >= LOWEST_BARE_MEGAHERTZ:
            self.notes.append("The headings have no unit, and are read as megahertz.")
            return HERTZ["mhz"]
        cure = "Head each column of levels with its frequency, all in one unit, such as '2412 MHz'."
        raise fault(self.path, layout.headings.line, f"the headings are not plainly frequencies. {cure}")
