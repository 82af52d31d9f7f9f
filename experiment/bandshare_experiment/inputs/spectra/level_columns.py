"""Levels with a row for each frequency, as rtl_power_fftw and spectrum analysers write them.

The first column is the frequency, and each other column is a sweep. Where the first frequency comes again, further
sweeps begin.
"""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.table import TableRow, TextTable, is_number, loose_number, numbers
from bandshare_experiment.inputs.files.text import fault, head, shown
from bandshare_experiment.inputs.spectra.energy import LOUDEST, MAX_BINS

MAX_LEVELS = 50_000_000
CELLS_AT_ONCE = 1 << 16
HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_UNIT = re.compile(r"[kmg]?hz(?![a-z])")
_FREQUENCY = re.compile(r"^\W*freq|(?<![a-z])f?[kmg]?hz\W*$")
_FFTW_HEADING = "# frequency [Hz] power spectral density"
RADIO_HERTZ = 1e5, 1e12
_UNMEASURED = re.compile(r"[-+]?(nan|inf)", re.IGNORECASE)
_NOT_A_SWEEP = re.compile(r"(?<![a-z])(max|min|av[eg]|mean|peak|phase|limit|freq|time(?![a-z]*\W*\d)|date)")
_NOT_DECIBELS = re.compile(r"[(\[_][munpµ]?[wv]([)\]/]|$)|%|linear")


class LevelLayout(NamedTuple):
    line: int
    """The line of the first levels."""
    width: int
    headings: list[str]


def find_level_columns(table: TextTable) -> LevelLayout | None:
    rows = table.head
    data = [row for row in rows if not row.comment and is_number(row.cells[0]) and any(row.cells[1:])]
    levels = [level for row in data for level in map(loose_number, row.cells[1:]) if math.isfinite(level)]
    if all(level in (0, 1) for level in levels):
        return None
    width = max(column + 1 for row in data for column, cell in enumerate(row.cells) if cell)
    start = rows.index(data[0])
    while start and _has_bad_frequency(rows[start - 1], width):
        start -= 1
    above = [_headings(row, table) for row in rows[max(0, start - 2) : start]] or [[""]]
    headings = above[-1]
    if ["freq" in cells[0].lower() for cells in above] == [True, False] and _are_headings(above[0], width):
        headings = [f"{heading} ({unit})" for heading, unit in zip_longest(*above, fillvalue="")]  # a row of units
    if _FFTW_HEADING in head(table.path):
        headings = ["Hz"]
    if _FREQUENCY.search(headings[0].lower()):
        return LevelLayout(rows[start].line, width, headings)
    if _are_headings(headings, width) and not rows[start - 1].comment:
        return None
    low, high = RADIO_HERTZ
    in_hertz = all(low <= loose_number(row.cells[0]) < high for row in data[:-1] or data)  # the last may be cut short
    in_decibels = any(level < 0 or level % 1 for level in levels) and np.median(np.abs(levels)) <= LOUDEST
    return LevelLayout(rows[start].line, width, []) if in_hertz and in_decibels else None


def _are_headings(cells: list[str], width: int) -> bool:
    return len(cells) >= width and all(cells[:width]) and not any(map(is_number, cells))


def _has_bad_frequency(row: TableRow, width: int) -> bool:
    """A row of levels with a bad frequency, which must not pass for a title."""
    levels = row.cells[1:width]
    return not row.comment and len(levels) == width - 1 and all(loose_number(cell) < 0 for cell in levels)


def _headings(row: TableRow, table: TextTable) -> list[str]:
    if table.separator != " ":
        return row.cells
    # A unit in brackets belongs to the word before it.
    return re.findall(r"[^\s(\[]+(?: ?[(\[][^)\]]*[)\]])?", " ".join(row.cells)) or [""]


def levels_of(path: Path, rows: list[TableRow], columns: slice) -> Floats:
    """[row, column] in dB. NaN where nothing was measured."""
    cells = [cell for row in rows for cell in row.cells[columns]]
    width = len(cells) // len(rows)
    unmeasured = [not cell or (cell[-1] in "nNfF" and bool(_UNMEASURED.fullmatch(cell))) for cell in cells]
    cells = ["0" if skipped else cell for cell, skipped in zip(cells, unmeasured, strict=True)]
    levels = numbers(path, "level", cells, lambda index: rows[index // width].line, -LOUDEST, LOUDEST)
    levels[unmeasured] = np.nan
    return levels.reshape(-1, width)


class ColumnSweeps:
    """Iterate once, for blocks of [sweep, bin] in dB."""

    def __init__(self, table: TextTable, layout: LevelLayout) -> None:
        self.path = table.path
        self.notes: list[str] = []
        self.characters = 0
        self._check_headings(layout)
        self._passes = self._split(self._blocks(table, layout))
        self._first = next(self._passes)
        listed = self._first[:, 1] * self._hertz_in_unit(layout)
        self._order = np.argsort(listed, kind="stable")
        self.frequencies: Floats = listed[self._order]
        steps = np.abs(np.diff(listed))
        if not steps.any():
            raise fault(self.path, layout.line, "a sweep has only one frequency. Give a row for each bin.")
        self.step = float(np.median(steps[steps > 0]))
        self.span = max(0.0, float(self.frequencies[0]) - self.step / 2), float(self.frequencies[-1]) + self.step / 2
        self.row_bins = max(1, len(listed) // 4)  # so that a short sweep still has a quiet part to give the floor
        if not layout.headings and self.step < 1000 and 1e9 < self.span[0] < 2.2e9 and not (listed % 1).any():
            cure = "If they are frequencies, add the heading 'Frequency (Hz)'. "
            cure += "If they are times, head it 'time', and each other column with its frequency, such as '2412 MHz'."
            raise fault(self.path, None, f"its first column may hold times or frequencies. {cure}")

    def __iter__(self) -> Iterator[Floats]:
        listed = self._first[:, 1]
        short = None
        for rows in chain([self._first], self._passes):
            shared = min(len(rows), len(listed))
            differing = np.flatnonzero(rows[:shared, 1] != listed[:shared])
            if short is not None or len(differing) or len(rows) > len(listed):
                first_wrong = differing[0] if len(differing) else shared
                line = short or rows[first_wrong, 0]
                cure = "Give one recording, made with one setting."
                raise fault(self.path, int(line), f"the frequencies differ from those of the first sweep. {cure}")
            if len(rows) < len(listed):
                short = rows[-1, 0]
            else:
                yield rows[self._order, 2:].T.astype(np.float32)
        if short is not None:
            self.notes.append("The last sweep is unfinished, and is left out.")

    def _check_headings(self, layout: LevelLayout) -> None:
        for heading in layout.headings[1:]:
            if _NOT_DECIBELS.search(heading.lower()):
                raise fault(self.path, None, f"the column {shown(heading)} is not in dB. Export the levels in dB.")
            if layout.width > 2 and _NOT_A_SWEEP.search(heading.lower()):
                cure = "Keep only the frequency, and a column of levels for each sweep."
                raise fault(self.path, None, f"the column {shown(heading)} is not a sweep in time. {cure}")

    def _hertz_in_unit(self, layout: LevelLayout) -> float:
        unit = _UNIT.search(layout.headings[0].lower()) if layout.headings else None
        if unit:
            return HERTZ[unit[0]]
        if self._first[:, 1].max() < RADIO_HERTZ[0]:
            cure = "Put the unit in the heading, such as 'Frequency (MHz)'."
            raise fault(self.path, layout.line, f"the frequencies are too low to be in hertz. {cure}")
        return 1.0

    def _blocks(self, table: TextTable, layout: LevelLayout) -> Iterator[Floats]:
        """[row, (line, frequency, levels...)]"""
        width = layout.width
        source = table.rows(layout.line - 1, width)
        size = max(2, CELLS_AT_ONCE // width)
        following = list(islice(source, size))
        while following:
            rows = following
            following = list(islice(source, size))
            if not following and not rows[-1].cells[-1] and rows[-1].line > layout.line:
                cut_short = rows.pop()
                self.notes.append(f"The last line, {cut_short.line:,}, is cut short and left out.")
            if rows:
                yield self._parse(rows)

    def _parse(self, rows: list[TableRow]) -> Floats:
        lines = [row.line for row in rows]
        self.characters += sum(len(cell) + 1 for row in rows for cell in row.cells)
        frequencies = numbers(self.path, "frequency", [row.cells[0] for row in rows], lines.__getitem__, 0, 1e15)
        return np.column_stack((lines, frequencies, levels_of(self.path, rows, slice(1, None))))

    def _split(self, blocks: Iterator[Floats]) -> Iterator[Floats]:
        """The rows of each pass over the frequencies."""
        first = next(blocks)
        held: list[Floats] = []
        for block in chain([first], blocks):
            ending, *openings = np.split(block, np.flatnonzero(block[:, 1] == first[0, 1]))
            held.append(ending)
            for opening in openings:
                rows = np.concatenate(held)
                if len(rows):
                    yield rows
                held = [opening]
            bins = sum(map(len, held))
            if bins > MAX_BINS or bins * (block.shape[1] - 2) > MAX_LEVELS:
                limits = f"{MAX_BINS:,} frequencies or {MAX_LEVELS:,} levels"
                raise fault(self.path, None, f"its columns hold over {limits}, which is the limit. Use a part of it.")
        yield np.concatenate(held)
