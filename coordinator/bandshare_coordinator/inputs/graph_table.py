"""Topologies in tables: positions, or an edge list."""

import re
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from bandshare_coordinator.inputs.columns import USUAL_HEADINGS, Columns, as_toml
from bandshare_coordinator.inputs.graph_file import MAX_LISTED_EDGES, GraphFile
from bandshare_coordinator.inputs.settings import COLUMN_PAIRS, FileTopology
from bandshare_coordinator.inputs.table import Row, Table, plain
from bandshare_coordinator.inputs.text import fault, shown
from bandshare_protocol.settings import MAX_USERS

_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0+)?")
_NUMERIC = re.compile(r"[-+.]*\d[-+\d\seE]*([.,]\d[-+\d\seE]*)?")
_NAME_THE_COLUMNS = (
    "In [topology], set x and y, or latitude and longitude, or source and target, "
    "each to a heading or, if there are no headings, to a column's number from 1."
)


def read_graph_table(path: Path, settings: FileTopology) -> GraphFile:
    table = Table(path)
    columns = find_headings(table, settings) or _numbered_columns(table, settings)
    found = columns.pair()
    extra = "weight" if "source" in found else "name"
    if (index := columns.find(extra)) is not None:
        found[extra] = index
    file = GraphFile(path, "edge list" if "source" in found else "positions")
    file.columns = {key: columns.headings[index] for key, index in found.items()}
    rows = _without_totals(path, table.rows(columns.line or 0, len(columns.headings)))
    if "source" not in found:
        _read_positions(file, rows, found)
        if "x" in found and not settings.x:
            _check_not_degrees(file, settings.radius)
        if "z" in map(plain, columns.headings):
            file.notes.append("The z column is not used: distances are in the plane.")
        file.join_within(settings.radius)
        return file
    others = [heading for index, heading in enumerate(columns.headings) if heading and index not in found.values()]
    if others and "weight" not in found and settings.weight is None:
        file.notes.append(f"Every weight is 1. For others, set weight to one of: {', '.join(map(shown, others[:9]))}.")
    _read_edges(file, rows, found)
    return file


def find_headings(table: Table, settings: FileTopology) -> Columns | None:
    """The first row that has a pair of usual headings, or the pair that the scenario names."""
    named = {getattr(settings, key).casefold() for pair in COLUMN_PAIRS for key in pair if getattr(settings, key)}
    for line, cells, _ in table.head:
        by_name = named and not any(map(str.isdecimal, named)) and named <= {cell.casefold() for cell in cells}
        if by_name or (Columns(table.path, line, cells, FileTopology()).pairs() and _could_be_headings(cells, table)):
            return Columns(table.path, line, cells, settings)
    return None


def _could_be_headings(cells: list[str], table: Table) -> bool:
    """Not so for a title with "from" and "to" in it, or for the edge from u to v among users named by letters."""
    if table.separator == " " and len(cells) != table.width:
        return False
    letters = {cell for cell in cells[:2] if len(cell) == 1}
    return sum(bool(letters.intersection(row.cells[:2])) for row in table.head) <= 1


def _numbered_columns(table: Table, settings: FileTopology) -> Columns:
    """For a table with no known headings, which is an edge list only if it can be nothing else."""
    rows = [row for row in table.head if not row.comment]
    wide = [row for row in rows if sum(map(bool, row.cells)) > 1]
    if not wide:
        raise fault(table.path, None, "no row has two values. Give positions, an edge list, DIMACS or GraphML.")
    first, width = wide[0], max(len(row.cells) for row in wide)
    numbers = [str(number + 1) for number in range(width)]
    named = [getattr(settings, key) for pair in COLUMN_PAIRS for key in pair if getattr(settings, key)]
    if not all(map(str.isdecimal, named)):
        return Columns(table.path, first.line, first.cells, settings)
    if named:
        return Columns(table.path, None, numbers, settings)
    width = max(index + 1 for row in wide for index, cell in enumerate(row.cells) if cell)
    ends = [cell for row in wide for cell in row.cells[:2] if cell]
    usual = {heading for headings in USUAL_HEADINGS.values() for heading in headings if len(heading) > 1}
    # Among names, a first row whose users never come again may be headings, and a number may be a coordinate.
    are_names = bool(set(ends[:2]) & set(ends[2:])) and not any(map(_NUMERIC.fullmatch, ends))
    if (
        settings.radius is not None
        or width > 3
        or first is not rows[0]
        or not (are_names or all(map(_WHOLE.fullmatch, ends)))
        or usual.intersection(map(plain, first.cells))
    ):
        cells = ", ".join(map(shown, first.cells[:12]))
        raise fault(table.path, first.line, f"it is not clear what the columns are: {cells}. {_NAME_THE_COLUMNS}")
    keys = {"source": "1", "target": "2"} | ({"weight": "3"} if width == 3 and settings.weight is None else {})
    return Columns(table.path, None, numbers[:width], settings.model_copy(update=keys))


def _without_totals(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    row = None
    for row in rows:
        yield row
    if row and plain(label := next(filter(None, row.cells))) in ("total", "totals", "grandtotal", "sum", "average"):
        raise fault(path, row.line, f"{shown(label)} looks like a sum and not a user. Remove the line, or rename it.")


def _check_not_degrees(file: GraphFile, radius: float | None) -> None:
    """Mapping programs export longitude and latitude as X and Y, which a radius in metres would all join."""
    assert file.positions is not None
    across, reach = np.hypot(*np.ptp(file.positions, axis=0)), np.abs(file.positions).max(axis=0)
    if radius and (reach <= (180, 90)).all() and 0 < 10 * across < min(radius, np.hypot(*reach)):
        x, y = file.columns["x"], file.columns["y"]
        ways = f"{as_toml({'longitude': x, 'latitude': y})} if they are, or {as_toml({'x': x, 'y': y})} if not"
        raise fault(file.path, None, f"x and y look like degrees. In [topology], set {ways}.")


def _read_positions(file: GraphFile, rows: Iterable[Row], found: dict[str, int]) -> None:
    lines: list[int] = []
    cells: dict[str, list[str]] = {key: [] for key in found}
    for row in rows:
        lines.append(row.line)
        for key, index in found.items():
            cells[key].append(row.cells[index])
        if len(lines) > MAX_USERS:
            file.check_size(len(lines), 0, row.line)
    if not lines:
        raise fault(file.path, None, "there are no rows below the headings. Check that the whole file was saved.")
    file.names = cells.get("name") or [str(user) for user in range(len(lines))]
    if "x" in found:
        file.set_plane(cells["x"], cells["y"], lines)
    else:
        file.set_globe(cells["latitude"], cells["longitude"], lines)


def _read_edges(file: GraphFile, rows: Iterable[Row], found: dict[str, int]) -> None:
    """A row with one end is a user who may have no edge."""
    users: dict[str, int] = {}
    ends, lines, weights = array("q"), array("q"), []
    source, target, weight = found["source"], found["target"], found.get("weight")
    for line, cells, _ in rows:
        if not cells[source]:
            raise fault(file.path, line, "the source is missing. Name a user there, or remove the line.")
        user = users.setdefault(cells[source], len(users))
        if cells[target]:
            ends.extend((user, users.setdefault(cells[target], len(users))))
            lines.append(line)
            if weight is not None:
                weights.append(cells[weight])
        if len(users) > MAX_USERS or len(lines) > MAX_LISTED_EDGES:
            file.check_size(len(users), len(lines), line)
    file.names, file.edges, file.edge_lines = list(users), np.asarray(ends, np.int64).reshape(-1, 2), lines
    if users and all(map(_WHOLE.fullmatch, users)):
        # Numbered users keep their order, and 7 is the 7.0 that pandas writes in a column with gaps.
        numbers, renumbered = np.unique([int(name.partition(".")[0]) for name in users], return_inverse=True)
        file.names, file.edges = list(map(str, numbers.tolist())), renumbered[file.edges]
    if weight is not None:
        if blank := weights.count(""):
            file.notes.append(f"Edges with no weight, taken as 1: {blank:,}.")
        file.set_weights([cell or "1" for cell in weights])
