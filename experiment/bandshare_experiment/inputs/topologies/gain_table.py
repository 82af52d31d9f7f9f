"""Gains or losses in dB between links: a square, or rows of transmitter, receiver and value."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_experiment.inputs.files.formats import format_of
from bandshare_experiment.inputs.files.table import (
    HEAD_ROWS,
    NO_VALUE,
    TableRow,
    TextTable,
    decimals,
    is_number,
    plain,
    words_of,
)
from bandshare_experiment.inputs.files.text import fault, faults, shown
from bandshare_experiment.inputs.settings import GainSettings
from bandshare_experiment.inputs.topologies.headings import Headings
from bandshare_experiment.inputs.topologies.unread_columns import Samples, ask_about, ignore_line, sampled, unread

MAX_TABLE_LINKS = 2000
LEAST_LOSS_DB = 1
"""A smaller number is a plain ratio, or a mark for no value."""
MOST_OWN_LOSS_DB = 250
"""Of a link's own path. Between links, any greater loss is as good as no path."""
_TRANSMITTER = ("transmitter", "tx", "txid", "txname", "source", "src", "from")
_RECEIVER = ("receiver", "rx", "rxid", "rxname", "target", "dst", "to")
_QUANTITIES = {
    "levels": {"dbm", "rssi", "rss", "rsrp", "signal", "level", "levels", "power", "received", "strength"},
    "losses": {"loss", "losses", "pathloss", "lossdb", "pathlossdb", "attenuation"},
    "gains": {"gain", "gains", "pathgain", "gaindb", "pathgaindb"},
}
_OF_VALUES = {"db", "value", "path", "mean", "median", "average", "avg", "in"}.union(*_QUANTITIES.values())
_OF_CORNER = {
    *(*_OF_VALUES, *_TRANSMITTER, *_RECEIVER, "transmitters", "receivers", "row", "rows", "column", "columns"),
    *("link", "links", "name", "id", "user", "node", "ap", "index", "unnamed", "matrix"),
}
_OTHER_UNITS = {"dbw", "mw", "watts", "linear", "ratio", "ratios", "snr", "sinr", "distance", "distances"}
_ROWS_BY_CORNER = {
    "transmitters": (["tx"], ["tx", "rx"], ["transmitter"], ["transmitter", "receiver"]),
    "receivers": (["rx"], ["rx", "tx"], ["receiver"], ["receiver", "transmitter"]),
}
_INFINITE = {"inf", "-inf"}
_SAY_WHAT = (
    "Head gains gain_db, and losses loss_db. Head received levels rssi_dbm, and set topology.sent_dbm to the power "
    "at which they were sent. Convert any other unit to one of these."
)
_PAIR_THE_NODES = (
    "Pair the nodes into links, name each node by its link, and keep only the values from a transmitter to a receiver. "
    "If node 1 sends to 2 as link A, and 3 to 4 as link B, then 1,2 becomes A,A and 1,4 becomes A,B, and 2,1 is "
    'removed. The manual has an example, under "A survey between nodes" in docs/your-data.md.'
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
        self.key = "gains" if settings.gains else "losses"
        kind = format_of(path)
        if kind != "table":
            raise fault(path, None, f"this is {kind}. Give the {self.key} as a table, such as CSV.")
        self.names: list[str] = []
        """Empty for a bare square."""
        table = TextTable(path)
        headed = next((row for row in table.head if _ends(row)), None)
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
        sender, receiver = _ends(headed)
        self._check_is_between_links(table, headed)
        value = self._value_column(headed)
        self._check_titles(table, headed.line)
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
        values = self._gains(cells, np.array(lines), senders == receivers)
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
        sender, receiver = _ends(headed)
        rows = table.rows(headed.line, len(headed.cells))
        first = next(rows, None)
        if first and all(row.cells[sender] != row.cells[receiver] for row in chain([first], rows)):
            what = (
                "this table is between nodes, and the model needs links: no row has one name at both ends, for the "
                "path from a link's transmitter to its own receiver."
            )
            raise fault(self.path, None, f"{what} {_PAIR_THE_NODES}")

    def _value_column(self, headed: TableRow) -> int:
        """Of those with a known heading, the one that holds what the scenario asks for."""
        known = []
        for column, heading in enumerate(headed.cells):
            words = set(words_of(heading)) - {"rx"}
            names_a_value = words <= _OF_VALUES and not words <= {"path", "in"}
            if names_a_value and not self.settings.ignores(heading):
                known.append(column)
        if not known:
            raise fault(self.path, headed.line, f"no column plainly holds the {self.key}. {_SAY_WHAT}")
        column = next((column for column in known if _quantity(headed.cells[column]) == self._wanted), known[0])
        self._check_quantity(headed.cells[column], headed.line)
        return column

    @property
    def _wanted(self) -> str:
        return self.key if self.settings.sent_dbm is None else "levels"

    def _check_quantity(self, text: str, line: int, or_else: str = "") -> None:
        quantity = _quantity(text)
        if quantity in (None, self._wanted):
            return
        if quantity == "levels":
            cure = "Set topology.sent_dbm to the power at which they were sent"
            cure += "." if self.key == "gains" else ", and name the file as topology.gains."
        elif self._wanted == "levels":
            cure = f"Remove topology.sent_dbm, and name the file as topology.{quantity}."
        else:
            cure = f"Name the file as topology.{quantity}."
        raise fault(self.path, line, f"{shown(text)} stands for {quantity}, not {self._wanted}. {cure}{or_else}")

    def _check_titles(self, table: TextTable, first_line: int) -> None:
        """A title may say anything but that the values are something else."""
        for line, title in table.lines_above(first_line):
            words = set(words_of(title))
            if self.settings.ignores(title) or (_QUANTITIES[self._wanted] & words and "dbm" not in words):
                continue
            or_else = f" If the line is about something else, add to [topology]: {ignore_line([title], self.settings)}"
            if words & _OTHER_UNITS:
                raise fault(self.path, line, f"{shown(title)} does not stand for dB. Convert the values.{or_else}")
            if _quantity(title) == "levels":
                self._check_quantity(title, line, or_else)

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
        self._check_titles(table, rows[0].line)
        self._check_corner(corner, rows[0].line)
        size = len(grid)
        if beside:
            order = [above.index(name) for name in beside]
            grid = [[row[column] for column in order] for row in grid]
        lines = np.repeat([row.line for row in rows[-size:]], size)
        is_own = np.eye(size, dtype=np.bool_).ravel()
        gains = self._gains([cell for row in grid for cell in row], lines, is_own).reshape(size, size)
        self._check_own_paths(gains)
        gains = self._both_ways(gains)
        gains[np.isnan(gains)] = -np.inf
        words = [word for word in words_of(corner) if word not in _OF_VALUES]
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
            no_names = all(is_number(row[0]) or row[0].lower() in NO_VALUE | _INFINITE for row in grid)
            if len(grid) < width or not no_names:
                corner = above.pop(0)
                beside = [row.pop(0) for row in grid]
        size = len(above or grid[0])
        if len(grid) != size:
            raise fault(
                self.path,
                None,
                f"it has {len(grid):,} rows and {size:,} columns of values. Give each link one row and one column, "
                f"or write three columns, headed tx, rx and a third. {_SAY_WHAT}",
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
                f"{_SAY_WHAT} If it says nothing about them, add to [topology]: {ignore_line([corner], self.settings)}"
            )
            raise fault(self.path, line, f"the corner {shown(corner)} leaves open what the values are. {cure}")
        self._check_quantity(corner, line)

    def _gains(self, cells: list[str], lines: Ints, is_own: Bools) -> Floats:
        """NaN for an empty cell, and −inf where the table says that there is no path."""
        values = decimals(self.path, "the value", cells, lambda at: int(lines[at]))
        not_finite = np.flatnonzero(~np.isfinite(values)).tolist()
        wrong = [at for at in not_finite if cells[at].lower() not in NO_VALUE | _INFINITE]
        if wrong:
            listed = ((int(lines[at]), f"{shown(cells[at])} is not a number") for at in wrong)
            raise faults(self.path, len(wrong), listed, "Write plain decibels, or nothing where no signal arrives.")
        gains = values - (self.settings.sent_dbm or 0) if self.key == "gains" else -values
        gains[np.isinf(values) | (values == self.settings.no_path)] = -np.inf
        # A level of 0 dBm is a mark too, whatever was sent.
        too_strong = np.isfinite(gains) & ((gains >= -LEAST_LOSS_DB) | (values == 0))
        too_weak = np.isfinite(gains) & is_own & (gains < -MOST_OWN_LOSS_DB)
        wrong_own = (too_strong | too_weak) & is_own
        impossible = np.flatnonzero(wrong_own if wrong_own.any() else too_strong)  # a link's own path is named first
        if len(impossible):
            at = impossible[0]
            raise fault(self.path, int(lines[at]), self._why_not(cells[at], values[at], gains[at], is_own[at]))
        return gains

    def _why_not(self, cell: str, value: float, gain: float, is_own: bool) -> str:
        """The message for a value that no real path has, with what it may mean instead."""
        if not is_own:
            cure = f"If it means that no signal arrives, set topology.no_path = {value:g}. If not, mend it."
        elif value == 0:
            cure = (
                "The diagonal needs the value from each link's transmitter to its own receiver. If the first row and "
                "column number the links, empty the corner."
            )
        elif LEAST_LOSS_DB < gain < MOST_OWN_LOSS_DB:
            other = "losses" if self.key == "gains" else "gains"
            cure = f"If these are {other}, name the file as topology.{other}. If not, mend the sign."
        else:
            cure = "If these are plain ratios, write 10 lg of each."
        return f"{shown(cell)} would be a loss of {0 - gain:g} dB, which no real path has. {cure}"

    def _check_own_paths(self, gains: Floats) -> None:
        lacking = np.flatnonzero(~np.isfinite(gains.diagonal()))
        if len(lacking):
            link = int(lacking[0])
            raise fault(
                self.path,
                None,
                f"there is no value from the transmitter of {self._name(link)} to its own receiver. Add it: both go by "
                f"the link's name. Is the table between nodes? {_PAIR_THE_NODES}",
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


def _ends(row: TableRow) -> list[int]:
    """The columns of the transmitter and the receiver, if these are the headings of a list."""
    plains = list(map(plain, row.cells))
    if sum(map(bool, plains)) < 3 or (row.comment and _OF_VALUES.isdisjoint(words_of(" ".join(row.cells)))):
        return []
    found = [[plains.index(name) for name in names if name in plains] for names in (_TRANSMITTER, _RECEIVER)]
    return [columns[0] for columns in found] if all(found) else []


def _quantity(text: str) -> str | None:
    """Whatever is in dBm is a level, even under the name of a gain."""
    words = set(words_of(text))
    if "dbm" in words:
        return "levels"
    return next((quantity for quantity in ("gains", "losses", "levels") if words & _QUANTITIES[quantity]), None)
