"""Availability that differs from user to user: a row for each user, and a column for each band."""

import re
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.formats import format_of
from bandshare_experiment.inputs.files.table import (
    TableRow,
    TextTable,
    decimals,
    loose_number,
    not_a_number,
    plain,
    words_of,
)
from bandshare_experiment.inputs.files.text import fault, faults, shown
from bandshare_experiment.inputs.spectra.occupancy import one_means
from bandshare_protocol.world.fields import MAX_BANDS

MAX_CELLS = 5_000_000
LOWEST_MEGAHERTZ = 1000
"""Under a Wi-Fi plan, a heading's number from here on is a frequency, and not a channel."""
_NAMES = ("", "name", "user", "id", "userid", "node", "link", "ap", "index")
_FREE = {"free", "idle", "vacant", "available", "availability", "availabilities", "avail"}
_NEUTRAL = {
    *("band", "bands", "ch", "chan", "channel", "channels", "hz", "khz", "mhz", "ghz", "wifi", "users", *_NAMES),
    *("share", "shares", "fraction", "percent", "probability", "time", "of", "the", "per", "by", "for", "each", "and"),
    *("site", "station", "location", "place", "room", "label", "unnamed"),
}
"""With those of `_FREE` and single letters, the words that cannot reverse a share's meaning."""


class AvailabilityTable:
    """A column may name the users. Without one, the rows are in the users' order."""

    def __init__(self, path: Path, shares: str | None) -> None:
        """`shares` is "free" or "busy", if the scenario says which they are."""
        self.path = path
        kind = format_of(path)
        if kind != "table":
            raise fault(path, None, f"this is {kind}. Give the availability as a table, such as CSV.")
        table = TextTable(path)
        if table.width > MAX_BANDS + 1:
            raise fault(path, None, f"it has over {MAX_BANDS:,} bands, which is the limit. Give each band one column.")
        most = MAX_CELLS // table.width
        rows = list(islice((row for row in table.all_rows() if not row.comment), most + 1))
        if len(rows) > most:
            raise fault(path, None, f"it has over {MAX_CELLS:,} values, which is the limit. Use fewer users or bands.")
        headed = (at for row in table.first_rows[:9] for at, cell in enumerate(row.cells) if plain(cell) in _NAMES[1:])
        at = next(headed, 0)
        if at:  # the column of names moves to the front
            rows = [
                row._replace(cells=[*row.cells[at : at + 1], *row.cells[:at], *row.cells[at + 1 :]]) for row in rows
            ]
        with_a_share = (at for at, row in enumerate(rows) if any(0 < _share(cell) < 1 for cell in row.cells))
        first = next(chain((at for at, row in enumerate(rows) if _holds_shares(row)), with_a_share), None)
        if first is None:
            cure = "Write the share of the time that each band is free, from 0 to 1, as in 0.8 or 80%."
            raise fault(path, None, f"no row holds availabilities. {cure}")
        above = [row for row in rows[:first] if any(row.cells[1:])]
        rows = rows[first:]
        if above and _has_number(above[-1]):  # those below the headings are rows with a wrong value
            rows = [*above[1:], *rows]
            above = above[:1]
        width = max(max(at for at, cell in enumerate(row.cells) if cell) for row in [*above[-1:], *rows]) + 1
        grid = [(row.cells + [""] * width)[:width] for row in rows]
        named = width > 1 and (
            (bool(above) and plain(above[-1].cells[0]) in _NAMES) or all(np.isnan(_share(row[0])) for row in grid)
        )
        first_band = 1 if named else 0
        self._headings = TableRow(above[-1].line, above[-1].cells[first_band:width]) if above else TableRow(1, [])
        self.names = [row.pop(0) for row in grid] if named else []
        cells = [cell for row in grid for cell in row]
        lines = np.repeat([row.line for row in rows], width - first_band)
        self.availability = self._shares(cells, lines.tolist()).reshape(len(grid), -1)
        """[row, band]."""
        if shares is None:
            self._check_plainly_free(table, rows[0].line)
        elif {one_means(heading) for heading in self._headings.cells} - {shares, None}:
            message = f'the headings contradict spectrum.by_user_shares = "{shares}". Mend one of the two.'
            raise fault(path, self._headings.line, message)
        if shares == "busy":
            self.availability = np.round(1 - self.availability, 12)

    def _check_plainly_free(self, table: TextTable, first_line: int) -> None:
        """Busy shares look just like free ones, so the words above them must leave no doubt."""
        headings = self._headings.cells
        said = [(self._headings.line, heading) for heading in headings]
        if not (headings and all(_FREE.intersection(words_of(heading)) for heading in headings)):
            said += table.lines_above(first_line)
        for line, text in said:
            words = {word for word in words_of(text) if len(word) > 1}
            if not words <= _FREE | _NEUTRAL or (words & _FREE and one_means(text) == "busy"):
                cure = 'In [spectrum], set by_user_shares = "free" or by_user_shares = "busy".'
                message = f"{shown(text)} leaves open whether these are shares of free or of busy time. {cure}"
                raise fault(self.path, line, message)

    def check_order(self, channels: list[int]) -> None:
        """Columns are taken in order, so numbers in their headings must agree with that, and with any plan."""
        found = [re.findall(r"\d+(?:\.\d+)?", heading) for heading in self._headings.cells]
        if len(found) < 2 or not all(len(each) == 1 for each in found):
            return
        numbers = [float(each[0]) for each in found]
        counting = numbers[0] in (0, 1) and set(np.diff(numbers)) == {1}
        if channels and numbers[-1] < LOWEST_MEGAHERTZ:
            in_order = numbers == channels
            wanted = f"the channels {channels}"
        else:
            in_order = bool((np.diff(numbers) >= 0).all())
            wanted = "the bands in rising order"
        if not (counting or in_order):
            message = f"the columns are numbered {', '.join(each[0] for each in found[:12])}, and must be {wanted}."
            raise fault(self.path, self._headings.line, f"{message} Reorder them, or change spectrum.bands.")

    def among(self, names: Sequence[str]) -> Floats:
        """In the order of the scenario's users."""
        if len(names) != len(self.availability):
            count = f"it has {len(self.availability):,} rows of values, and the scenario has {len(names):,} users"
            raise fault(self.path, None, f"{count}. Give each user one row, and each band one column.")
        row_of = {name: row for row, name in enumerate(self.names or names)}
        row_of = {name.removesuffix(".0"): row for name, row in row_of.items()} | row_of  # as pandas may write 7
        for name in names:
            if name not in row_of:
                cure = "Use the scenario's names, or remove the column of names to go by the order of the rows."
                raise fault(self.path, None, f"it has no row for the user {shown(name)}. {cure}")
        return self.availability[[row_of[name] for name in names]]

    def _shares(self, cells: list[str], lines: list[int]) -> Floats:
        values = decimals(self.path, "the availability", [cell.rstrip("% ") for cell in cells], lines.__getitem__)
        values = np.where([cell.endswith("%") for cell in cells], (values / 100).round(14), values)
        wrong = np.flatnonzero(~((values >= 0) & (values <= 1)))
        if len(wrong):
            listed = ((lines[at], not_a_number("the availability", cells[at], 0, 1)) for at in wrong.tolist())
            cure = 'Write a share, as in 0.8 or 80%. Keep only the bands, and a column of users headed "user".'
            raise faults(self.path, len(wrong), listed, cure)
        return values


def _share(cell: str) -> float:
    return loose_number(cell.rstrip("% ")) / (100 if cell.endswith("%") else 1)


def _has_number(row: TableRow) -> bool:
    return not np.isnan([_share(cell) for cell in row.cells[1:]]).all()


def _holds_shares(row: TableRow) -> bool:
    """Headings may be numbers too, of bands or of channels."""
    cells = [cell for cell in row.cells[1:] if cell] or row.cells[:1]
    numbers_bands = cells == ["0", "1"][: len(cells)] and plain(row.cells[0]) in _NAMES
    return not numbers_bands and all(0 <= _share(cell) <= 1 for cell in cells)
