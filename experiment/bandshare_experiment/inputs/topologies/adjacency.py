"""An adjacency table: a row and a column for each user, in which any number but 0 is an edge with that weight."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.table import TableRow, TextTable, is_number, loose_number
from bandshare_experiment.inputs.files.text import fault, faults, shown
from bandshare_experiment.inputs.settings import FileTopology
from bandshare_experiment.inputs.topologies.graph_file import GraphFile

MAX_SQUARE_USERS = 5_000
_MOST_TITLES = 20
_WORDS = {"": "0", "true": "1", "false": "0"}


@dataclass
class Square:
    rows: list[TableRow]
    """Without their names."""
    names: list[str]
    named_twice: bool
    """The same names stand above and beside it, so it can be nothing but an adjacency table."""
    values: Floats

    @property
    def is_graph(self) -> bool:
        return self.named_twice or (not self.values.diagonal().any() and np.array_equal(self.values, self.values.T))

    @property
    def may_be_graph(self) -> bool:
        is_binary = bool(np.isin(self.values, (0, 1)).all())
        return len(self.rows) > 2 and (is_binary or not self.values.diagonal().any())


def find_square(table: TextTable) -> Square | None:
    """The table's numbers, if they have as many rows as columns."""
    width = max((len(row.cells) for row in table.head[-3:]), default=0)
    if width > MAX_SQUARE_USERS + 1:
        return None
    most_rows = width + _MOST_TITLES
    rows = list(islice((row for row in table.all_rows() if not row.comment), most_rows + 1))
    if not 2 <= len(rows) <= most_rows:
        return None
    while width and not any(any(row.cells[width - 1 :]) for row in rows if len(row.cells) <= width + 1):
        width -= 1
    square = _named_twice(rows) or _named_at_most_once(rows, width, 0) or _named_at_most_once(rows, width - 1, 1)
    if not square:
        _check_names_agree(table, rows)
    return square


def _check_names_agree(table: TextTable, rows: list[TableRow]) -> None:
    """For an adjacency table that has lost or gained a row or a column."""
    start = next((at for at, row in enumerate(rows) if any(row.cells[1:])), 0)
    first, *body = rows[start:]
    corner, *headings = first.cells
    above = set(headings) - {""}
    beside = {row.cells[0] for row in body}
    if not corner and sum(not is_number(name) for name in above & beside) > 1:
        odd = ", ".join(map(shown, sorted(above ^ beside)[:9])) or "a repeated name, or a value with no heading"
        cure = "Give each user one row and one column."
        raise fault(table.path, first.line, f"the rows and columns of this adjacency table differ in {odd}. {cure}")


def _named_twice(rows: list[TableRow]) -> Square | None:
    for start in range(1, min(_MOST_TITLES, len(rows) - 1)):
        names = [row.cells[0] for row in rows[start:]]
        above = list(rows[start - 1].cells)
        while not above[-1]:
            above.pop()
        size = len(names)
        corner = above[:-size]
        headings = above[-size:]
        if len(corner) > 1 or any(map(is_number, corner)) or sorted(headings) != sorted(set(names)):
            continue
        if len(headings) < size or any(any(row.cells[size + 1 :]) for row in rows[start:]):
            continue
        # The first row of any symmetric table equals its first column, so numbers are names only if they count up.
        if all(map(is_number, names)) and (np.diff(list(map(loose_number, headings))) <= 0).any():
            continue
        # Without a corner, the first row of an edge list could pass for the names.
        if not corner and (size < 3 or any(len(row.cells) <= size for row in rows[start:])):
            continue
        column_of = {name: column + 1 for column, name in enumerate(headings)}
        padded = ((row.line, row.cells + [""] * size) for row in rows[start:])
        body = [TableRow(line, [cells[column_of[name]] for name in names]) for line, cells in padded]
        return Square(body, names, True, _values(body))
    return None


def _named_at_most_once(rows: list[TableRow], size: int, first_column: int) -> Square | None:
    if not 2 <= size <= len(rows):
        return None
    above = rows[:-size]
    body = [TableRow(row.line, row.cells[first_column:][:size]) for row in rows[-size:]]
    if not all(len(row.cells) == size and all(row.cells) for row in body):
        return None
    names = [row.cells[0] for row in rows[-size:]] if first_column else []
    if any(map(is_number, names)):
        return None
    headings = [cell for cell in above[-1].cells if cell] if above else []
    counts_up = size > 2 and headings in ([str(user + first) for user in range(size)] for first in (0, 1))
    if len(set(headings)) == len(headings) == size and (counts_up or not all(map(is_number, headings))):
        names = names or headings
        above = above[:-1]
    if any(all(map(is_number, filter(None, row.cells))) for row in above):
        return None
    values = _values(body)
    if np.isnan(values).any():
        return None
    return Square(body, names or [str(user) for user in range(size)], False, values)


def _values(rows: list[TableRow]) -> Floats:
    known = {cell: _WORDS.get(cell.lower(), cell) for row in rows for cell in set(row.cells)}
    numbers = {cell: loose_number(text) for cell, text in known.items()}
    return np.array([np.array([numbers[cell] for cell in row.cells]) for row in rows])


def read_adjacency(table: TextTable, square: Square, settings: FileTopology) -> GraphFile:
    rows = square.rows
    values = square.values.copy()
    values[np.diag_indices_from(values)] = np.nan_to_num(values.diagonal())  # a diagonal is often struck out
    wrong = np.argwhere(np.isnan(values))
    if len(wrong):
        listed = ((rows[row].line, f"{shown(rows[row].cells[column])} is not a number") for row, column in wrong)
        raise faults(table.path, len(wrong), listed, "Write a weight for an edge, and 0 or nothing for none.")
    file = GraphFile(table.path, settings, "adjacency table", square.names)
    is_symmetric = np.array_equal(values, values.T)
    if not is_symmetric:
        file.notes.append("The table is not symmetric. An entry in either direction is an edge.")
    file.edges = np.argwhere(np.triu(values) if is_symmetric else values)
    file.edge_lines = [rows[row].line for row in file.edges[:, 0].tolist()]
    cells = (rows[row].cells[column] if row != column else "1" for row, column in file.edges.tolist())
    file.set_weights(_WORDS.get(cell.lower(), cell) for cell in cells)
    return file
