"""Gains or losses in dB between links: a square, or rows of transmitter, receiver and value."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.formats import format_of
from bandshare_experiment.inputs.files.table import (
    HEAD_ROWS,
    NO_VALUE,
    TableRow,
    TextTable,
    is_number,
    words_of,
)
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.settings import GainSettings
from bandshare_experiment.inputs.topologies.gain_values import (
    INFINITE,
    MAX_TABLE_LINKS,
    OF_VALUES,
    RECEIVER,
    SAY_WHAT,
    TRANSMITTER,
    GainValues,
    end_columns,
)
from bandshare_experiment.inputs.topologies.headings import Headings
from bandshare_experiment.inputs.topologies.unread_columns import Samples, ask_about, ignore_line, sampled, unread

_OF_CORNER = {
    *(*OF_VALUES, *TRANSMITTER, *RECEIVER, "transmitters", "receivers", "row", "rows", "column", "columns"),
    *("link", "links", "name", "id", "user", "node", "ap", "index", "unnamed", "matrix"),
}
_ROWS_BY_CORNER = {
    "transmitters": (["tx"], ["tx", "rx"], ["transmitter"], ["transmitter", "receiver"]),
    "receivers": (["rx"], ["rx", "tx"], ["receiver"], ["receiver", "transmitter"]),
}
PAIR_THE_NODES = (
    "Pair the nodes into links in [topology]: pairs = [[1, 2], [3, 4]] says that node 1 sends to 2, and 3 to 4."
)


class _SquareParts(NamedTuple):
    corner: str
    names_above: list[str]
    names_beside: list[str]
    cells: list[list[str]]


class GainTable:
    def __init__(self, path: Path, settings: GainSettings) -> None:
        self.path = path
        self.settings = settings
        self.values = GainValues(path, settings)
        kind = format_of(path)
        if kind != "table":
            raise fault(path, None, f"this is {kind}. Give the {self.values.key} as a table, such as CSV.")
        self.names: list[str] = []
        """Empty for a bare square."""
        table = TextTable(path)
        headed = next((row for row in table.head if end_columns(row)), None)
        gains = self._listed(table, headed) if headed else self._square(table)
        self.gains_db = np.where(np.isnan(gains), -np.inf, gains)
        """[receiver, transmitter]."""

    def among(self, names: Sequence[str], source: str) -> Floats:
        """In the order of the topology file's users."""
        if len(names) != len(self.gains_db):
            cure = "Give the same links in both."
            raise fault(
                self.path, None, f"it has {len(self.gains_db):,} links, and {source} has {len(names):,}. {cure}"
            )
        index = {name: user for user, name in enumerate(self.names or names)}
        for name in names:
            if name not in index:
                raise fault(self.path, None, f"it has no link {shown(name)}, which {source} has. Use the same names.")
        order = [index[name] for name in names]
        return self.gains_db[np.ix_(order, order)]

    def _listed(self, table: TextTable, headed: TableRow) -> Floats:
        sender, receiver = end_columns(headed)
        self._check_is_between_links(table, headed)
        value = self.values.column(headed)
        self.values.check_titles(table, headed.line)
        if self.settings.rows:
            raise fault(self.path, None, "it is not a square, so it has no use for topology.rows. Remove the key.")
        # Beside a file of positions, `only` is about that file.
        settings = self.settings.model_copy(update={"only": None}) if self.settings.path else self.settings
        columns = Headings(self.path, headed.line, headed.cells, settings)
        samples: Samples = {}
        users: dict[str, int] = {}
        ends: list[int] = []
        lines = []
        cells = []
        for line, row, _ in sampled(columns, table.rows(headed.line, len(headed.cells)), samples):
            if not (row[sender] and row[receiver]):
                raise fault(self.path, line, "the transmitter or the receiver is missing. Name its link.")
            ends += users.setdefault(row[sender], len(users)), users.setdefault(row[receiver], len(users))
            lines.append(line)
            cells.append(row[value])
            if len(users) > MAX_TABLE_LINKS or len(lines) > MAX_TABLE_LINKS**2:
                raise self._too_large()
        if not lines:
            raise fault(self.path, None, "there are no rows below the headings. Check that the whole file was saved.")
        further = unread(samples, [headed.cells[column] for column in (sender, receiver, value)], settings)
        ask_about(self.path, further, settings, ["One value holds for a pair of links, on every band."])
        senders, receivers = np.reshape(ends, (-1, 2)).T
        values = self.values.gains(cells, np.array(lines), senders == receivers)
        values[np.isnan(values)] = -np.inf  # the pair has a row, so it was not forgotten
        self.names = list(users)
        gains = np.full((len(users), len(users)), np.nan)
        gains[receivers, senders] = values
        conflicts = np.flatnonzero(gains[receivers, senders] != values)
        if len(conflicts):
            raise fault(self.path, lines[conflicts[0]], "another line gives this pair another value. Keep one of them.")
        self._check_own_paths(gains)
        return self._both_ways(gains)

    def _check_is_between_links(self, table: TextTable, headed: TableRow) -> None:
        """No key can fix a table between nodes, so this comes before every other question."""
        sender, receiver = end_columns(headed)
        rows = table.rows(headed.line, len(headed.cells))
        first = next(rows, None)
        if first and all(row.cells[sender] != row.cells[receiver] for row in chain([first], rows)):
            what = (
                "this table is between nodes, and the model needs links: no row has one name at both ends, for the "
                "path from a link's transmitter to its own receiver."
            )
            raise fault(self.path, None, f"{what} {PAIR_THE_NODES}")

    def _square(self, table: TextTable) -> Floats:
        if table.width > MAX_TABLE_LINKS + 1:
            raise self._too_large()
        if self.settings.only and not self.settings.path:
            raise fault(self.path, None, "it is a square, so it has no use for topology.only. Remove the key.")
        rows = list(islice((row for row in table.all_rows() if not row.comment), MAX_TABLE_LINKS + HEAD_ROWS))
        # Titles have one cell, or none that is a number.
        while len(rows) > 1 and not any(rows[0].cells[1:]) and not is_number(rows[0].cells[0]):
            del rows[0]
        if not rows:
            raise fault(self.path, None, "it holds only comments. Check that the whole file was saved.")
        corner, above, beside, grid = self._parts(rows)
        self.values.check_titles(table, rows[0].line)
        self._check_corner(corner, rows[0].line)
        size = len(grid)
        if beside:
            order = [above.index(name) for name in beside]
            grid = [[row[column] for column in order] for row in grid]
        lines = np.repeat([row.line for row in rows[-size:]], size)
        is_own = np.eye(size, dtype=np.bool_).ravel()
        gains = self.values.gains([cell for row in grid for cell in row], lines, is_own).reshape(size, size)
        self._check_own_paths(gains)
        gains = self._both_ways(gains)
        gains[np.isnan(gains)] = -np.inf
        words = [word for word in words_of(corner) if word not in OF_VALUES]
        by_corner = next((kind for kind, forms in _ROWS_BY_CORNER.items() if words in forms), None)
        kind = self.settings.rows or by_corner
        if not kind and not np.array_equal(gains, gains.T):
            cure = 'Set topology.rows = "transmitters" or "receivers".'
            raise fault(self.path, None, f"the square is not symmetric, so it matters what its rows are. {cure}")
        return np.ascontiguousarray(gains.T) if kind == "transmitters" else gains

    def _parts(self, rows: list[TableRow]) -> _SquareParts:
        width = max(max(at for at, cell in enumerate(row.cells) if cell) for row in rows) + 1
        grid = [(row.cells + [""] * width)[:width] for row in rows]
        corner = ""
        above = []
        beside = []
        if not is_number(grid[0][0]):
            above = grid.pop(0)
            no_names = all(is_number(row[0]) or row[0].lower() in NO_VALUE | INFINITE for row in grid)
            if len(grid) < width or not no_names:
                corner = above.pop(0)
                beside = [row.pop(0) for row in grid]
        size = len(above or grid[0])
        if len(grid) != size:
            raise fault(
                self.path,
                None,
                f"it has {len(grid):,} rows and {size:,} columns of values. Give each link one row and one column, "
                f"or write three columns, headed tx, rx and a third. {SAY_WHAT}",
            )
        self.names = beside or above
        if "" in above or len(set(above)) < len(above) or set(above) != set(self.names):
            odd = ", ".join(map(shown, sorted(set(above) ^ set(self.names))[:9])) or "a repeated or missing name"
            cure = "Put the links' names in the first row and the first column, spelled alike and each once."
            raise fault(self.path, rows[0].line, f"the rows and columns differ in {odd}. {cure}")
        return _SquareParts(corner, above, beside, grid)

    def _check_corner(self, corner: str, line: int) -> None:
        if self.settings.ignores(corner):
            return
        if not _OF_CORNER.issuperset(words_of(corner)):
            cure = (
                f"{SAY_WHAT} If it says nothing about them, add to [topology]: {ignore_line([corner], self.settings)}"
            )
            raise fault(self.path, line, f"the corner {shown(corner)} leaves open what the values are. {cure}")
        self.values.check_quantity(corner, line)

    def _check_own_paths(self, gains: Floats) -> None:
        lacking = np.flatnonzero(~np.isfinite(gains.diagonal()))
        if len(lacking):
            link = int(lacking[0])
            raise fault(
                self.path,
                None,
                f"there is no value from the transmitter of {self._name(link)} to its own receiver. Add it: both go by "
                f"the link's name. Is the table between nodes? Then give it a row for each value. {PAIR_THE_NODES}",
            )

    def _both_ways(self, gains: Floats) -> Floats:
        """A pair with one value may be short for both directions, or may have been heard in only one."""
        if self.settings.mutual:
            return np.where(np.isnan(gains), gains.T, gains)
        one_way = np.isfinite(gains) & np.isnan(gains.T)
        if self.settings.mutual is None and one_way.any():
            pair = " and ".join(map(self._name, sorted(divmod(int(one_way.argmax()), len(gains)))))
            raise fault(
                self.path,
                None,
                f"{pair} have a value in one direction only (such pairs: {one_way.sum():,}). Set topology.mutual = "
                "true if it holds both ways, as in half a table, or false if nothing arrives the other way, as when a "
                "survey heard a far pair just one way. Pairs with two values keep both.",
            )
        return gains

    def _name(self, link: int) -> str:
        return shown(self.names[link]) if self.names else f"the link in row {link + 1}"

    def _too_large(self) -> Exception:
        cure = "Use a part of it, or positions and a formula of path loss."
        return fault(self.path, None, f"it has over {MAX_TABLE_LINKS:,} links, which is the limit. {cure}")
