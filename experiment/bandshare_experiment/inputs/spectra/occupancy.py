"""The plain table of busy and free: a row for each sweep, and a column for each band."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Bools
from bandshare_experiment.inputs.files.table import TableRow, TextTable, plain
from bandshare_experiment.inputs.files.text import MOST_FAULTS_NAMED, fault, faults, shown
from bandshare_protocol.world.fields import MAX_BANDS

MAX_CELLS = 50_000_000
_FREE_WORDS = {"free": True, "idle": True, "vacant": True, "busy": False, "occupied": False}
_ONES = {"1": True, "1.0": True, "1,0": True, "true": True, "0": False, "0.0": False, "0,0": False, "false": False}
_ONES |= {"yes": True, "no": False, f"{1:.18e}": True, f"{0:.18e}": False}  # the last two are numpy.savetxt's
_NEGATION = r"(?<![a-z])(?:not|non|no|never|un)[\W_]*|[!~¬] ?|(?<![a-z\d])(?:0|false) ?= ?"
_STATE_IN_HEADING = re.compile(rf"({_NEGATION})?({'|'.join(_FREE_WORDS)})(?![a-z])( ?= ?(?:0|false))?")
_DOUBT = re.compile(r"(?<![a-z])(not|non|never|inverted|inverse|negated)(?![a-z])|n['’]t|(?<![a-z\d])0 ?[=:]|!=")
_NOT_A_BAND = re.compile(
    r"|date|(date)?time(stamp)?(s|ms|utc)?|t|seconds|sweep|slot|round|index|row|unnamed0|(note|remark|comment)s?"
)


@dataclass
class Occupancy:
    free: Bools
    """[sweep, band]"""
    notes: list[str]
    """What was left out or filled in."""


def check_cells(path: Path, sweeps: int, bands: int) -> None:
    if sweeps * bands > MAX_CELLS:
        cure = "Use fewer bands, or a part of the recording."
        raise fault(path, None, f"its sweeps times {bands} bands are over the limit of {MAX_CELLS:,}. {cure}")


def read_occupancy(table: TextTable, ones: str | None) -> Occupancy:
    path = table.path
    headings, bands = _find_bands(table)
    if not 1 <= len(bands) <= MAX_BANDS:
        raise fault(
            path,
            None,
            f"this is neither a table of busy and free with a column for each of 1 to {MAX_BANDS} bands, "
            "nor the output of rtl_power, hackrf_sweep or rtl_power_fftw, nor columns of levels in dB after one headed "
            "'Frequency (Hz)', nor rows of them below their frequencies. Give one of those.",
        )
    said = [one_means(headings.cells[band]) for band in bands]
    if ones and set(said) - {ones, None}:
        raise fault(path, headings.line, f'the headings contradict recording.ones = "{ones}". Remove the key.')
    states = {band: _states(ones or meaning) for band, meaning in zip(bands, said, strict=True)}
    free = bytearray()
    wrong = []
    count = 0
    for line, cells, _ in table.rows(headings.line, len(headings.cells)):
        try:
            free.extend([known[cells[band].lower()] for band, known in states.items()])
        except KeyError:
            band = next(band for band in bands if cells[band].lower() not in states[band])
            if cells[band].lower() in _ONES:
                raise fault(path, line, 'a 1 could mean busy or free. Set recording.ones = "busy" or "free".') from None
            count += 1
            if count <= MOST_FAULTS_NAMED:
                wrong.append((line, f"{shown(cells[band])} in column {band + 1} is not busy, free, 0 or 1"))
        if len(free) > MAX_CELLS:
            check_cells(path, len(free) // len(bands), len(bands))
    if wrong:
        cure = "Mend it, or remove the line. A column that is not a band needs a heading such as 'time'."
        raise faults(path, count, wrong, cure)
    if not free:
        raise fault(path, None, "there are no rows below the headings. Check that the whole file was saved.")
    skipped = [shown(title) for band, title in enumerate(headings.cells) if title and band not in bands]
    notes = [f"Columns that are not bands: {', '.join(skipped)}."] if skipped else []
    return Occupancy(np.frombuffer(free, np.bool_).reshape(-1, len(bands)), notes)


def one_means(heading: str) -> str | None:
    """Busy or free, if the heading leaves no doubt: "not busy", "unoccupied" and "0 = busy" all make a 1 free."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()
    found = _STATE_IN_HEADING.findall(words)
    meanings = {_FREE_WORDS[word] ^ bool(before) ^ bool(after) for before, word, after in found}
    if len(meanings) != 1 or _DOUBT.search(_STATE_IN_HEADING.sub(" ", words)):
        return None
    return "free" if meanings.pop() else "busy"


def _states(ones: str | None) -> dict[str, bool]:
    """Whether a band is free, by the text of its cell."""
    if not ones:
        return _FREE_WORDS
    one_is_free = ones == "free"
    return _FREE_WORDS | {text: is_one == one_is_free for text, is_one in _ONES.items()}


def says_busy_or_free(table: TextTable) -> bool:
    """Whether every band's heading, or every cell, has such a word."""
    headings, bands = _find_bands(table)
    rows = [row.cells for row in table.head if row.line > headings.line and not row.comment]
    in_cells = all(cell.lower() in _FREE_WORDS for cells in rows for band in bands for cell in cells[band : band + 1])
    return bool(bands) and (in_cells or all(one_means(headings.cells[band]) for band in bands))


def _is_state(cell: str) -> bool:
    return cell.lower() in _FREE_WORDS or cell.lower() in _ONES


def holds_states(table: TextTable) -> bool:
    """Whether this looks like busy and free, and not like a list of edges between users 0, 1, 2 and so on."""
    headings, bands = _find_bands(table)
    cells = [
        cell for row in table.head if row.line > headings.line for band in bands for cell in row.cells[band : band + 1]
    ]
    has_words = any(word in cell.lower() for cell in {*cells, *headings.cells} for word in ("busy", "free_", "idle"))
    return has_words or sum(map(_is_state, cells)) > 0.9 * len(cells)


def _find_bands(table: TextTable) -> tuple[TableRow, list[int]]:
    """The headings, which are empty if the table has none, and the columns that are bands."""
    rows = table.head
    start = next((index for index, row in enumerate(rows) if not row.comment and any(map(_is_state, row.cells))), None)
    if start is None:
        return TableRow(0, []), []
    if start + 1 < len(rows) and _heads(rows[start].cells, rows[start + 1].cells):
        start += 1
    data = [row.cells for row in rows[start:] if not row.comment]
    width = max(table.width, len(rows[start].cells))
    used = [column for column in range(width) if any(any(cells[column : column + 1]) for cells in data)]
    titles = rows[start - 1].cells if start else []
    if len(titles) < table.width or sum(map(bool, titles)) < max(1, len(used) - 1):
        return TableRow(rows[start].line - 1, [""] * width), used
    bands = []
    for column, title in enumerate(titles):
        # A first column with no heading is the index that pandas and R write.
        is_band = not _NOT_A_BAND.fullmatch(plain(title)) if title else column > 0 and column in used
        if is_band:
            bands.append(column)
    return rows[start - 1], bands


def _heads(cells: list[str], below: list[str]) -> bool:
    """Whether a row with a state in it is headings after all: "busy" above 0 and 1, or bands by number."""
    if all(cell.lower() in _FREE_WORDS for cell in cells):
        return all(cell.lower() in _ONES for cell in below)
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
    if not numbers or numbers != sorted(set(numbers)):
        return False
    labelled = bool(_NOT_A_BAND.fullmatch(plain(cells[0])))
    above_words = len(numbers) == len(cells) and any(cell.lower() in _FREE_WORDS for cell in below)
    return labelled or above_words or (len(numbers) == len(cells) and numbers[-1] > 1)
