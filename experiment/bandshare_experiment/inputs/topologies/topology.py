"""A topology from a file: which reader it needs, which kind a table is, and edge lists."""

import re
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from bandshare_channel.world.graph import Graph
from bandshare_experiment.inputs.files.formats import format_of
from bandshare_experiment.inputs.files.table import TableRow, TextTable, is_number, plain, words_of
from bandshare_experiment.inputs.files.text import POWER_ROW, fault, head, shown
from bandshare_experiment.inputs.settings import FURTHER_KEYS, FileTopology
from bandshare_experiment.inputs.spectra.level_columns import find_level_columns
from bandshare_experiment.inputs.spectra.occupancy import says_busy_or_free
from bandshare_experiment.inputs.topologies.adjacency import MAX_SQUARE_USERS, Square, find_square, read_adjacency
from bandshare_experiment.inputs.topologies.graph_file import MAX_LISTED_EDGES, GraphFile
from bandshare_experiment.inputs.topologies.graph_formats import read_dimacs, read_geojson, read_gml, read_matrix_market
from bandshare_experiment.inputs.topologies.graphml import read_graphml
from bandshare_experiment.inputs.topologies.headings import USUAL_HEADINGS, Headings, is_in_decibels
from bandshare_experiment.inputs.topologies.links import convert_to_metres
from bandshare_experiment.inputs.topologies.position_table import find_pair_column, read_positions
from bandshare_experiment.inputs.topologies.unread_columns import Samples, ask_about, differing, heights, sampled
from bandshare_protocol.world.fields import MAX_USERS

_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0+)?")
_NUMERIC = re.compile(r"[-+.]*\d[-+\d\seE]*([.,]\d[-+\d\seE]*)?")
_KINDS = {"kind", "type", "class", "record"}
_NAME_THE_COLUMNS = (
    "In [topology], set x and y, or latitude and longitude, or source and target, "
    "each to a heading or, if there are no headings, to a column's number from 1."
)


def read_topology(settings: FileTopology, folder: Path) -> Graph:
    return read_graph_file(settings, folder).graph()


def read_graph_file(settings: FileTopology, folder: Path, usual_radius: float | None = None) -> GraphFile:
    """`usual_radius` is given under path loss, where positions are needed in metres."""
    readers = {
        "GraphML": read_graphml,
        "GML": read_gml,
        "GeoJSON": read_geojson,
        "DIMACS": read_dimacs,
        "Matrix Market": read_matrix_market,
        "table": _read_table,
    }
    path = folder / (settings.path or "")
    file = readers[format_of(path)](path, settings.model_copy(update={"radius": settings.radius or usual_radius}))
    used = {"path", "ignore", *FURTHER_KEYS, *file.columns}
    if file.format in ("positions", "WiGLE positions", "edge list"):
        used.add("only")
    if file.format.endswith("positions"):
        used |= {"radius", "skip_missing"}
    for key in FileTopology.model_fields:
        if getattr(settings, key) and key not in used:
            raise fault(path, None, f"read as {file.format}, it has no use for topology.{key}. Remove the key.")
    if usual_radius:
        convert_to_metres(file)
    elif file.format.endswith("positions"):
        ask_about(path, heights(file.unread()), settings, ["Distances are measured in one plane."])
    return file


def _read_table(path: Path, settings: FileTopology) -> GraphFile:
    table = TextTable(path)
    headed = _find_headings(table, settings)
    square = None if settings.named_pair else find_square(table)
    if square and (square.named_twice or (square.is_graph and not headed and settings.radius is None)):
        return read_adjacency(table, square, settings)
    paired = find_pair_column(table, settings) if settings.named_pair or not headed else None
    if paired:
        columns, found = paired
    else:
        if not (headed or settings.named_pair):
            _refuse_other_tables(table, square)
        columns = headed or _numbered_columns(table, settings)
        found = columns.pair()
    samples: Samples = {}
    rows = sampled(columns, _without_totals(path, table.rows(columns.line or 0, len(columns.headings))), samples)
    if "source" in found:
        file = GraphFile(path, settings, "edge list", samples=samples)
        _read_edge_list(file, columns, found, rows)
        if not (headed or settings.named_pair):
            _check_not_counted(table)
    else:
        file = read_positions(columns, found, rows, samples)
        first_row = next(table.rows(columns.line or 0, len(columns.headings)))
        file.titles = [(line, text) for line, text in table.lines_above(first_row.line) if line != columns.line]
    _check_one_kind_of_row(file, columns)
    return file


def _check_one_kind_of_row(file: GraphFile, columns: Headings[FileTopology]) -> None:
    """Without headings, any further column that varies may tell kinds of row apart."""
    further = differing(file.unread())
    for key in FURTHER_KEYS:
        further.pop(getattr(file.settings, key), None)
    if columns.line is not None:
        has_edges = file.format == "edge list"
        further = {heading: of for heading, of in further.items() if has_edges and _KINDS & set(words_of(heading))}
    elif file.settings.weight == "":
        further = {heading: of for heading, of in further.items() if not all(map(is_number, of))}
    key = "weight" if file.format == "edge list" else "name"
    ask_about(file.path, further, file.settings, [f"Name a column that is to be read, as with topology.{key}."])


def holds_topology(table: TextTable) -> bool:
    """Whether headings or a square of numbers say so. A bare edge list does not."""
    if says_busy_or_free(table):
        return False
    if _find_headings(table, FileTopology()) or find_pair_column(table, FileTopology()):
        return True
    square = find_square(table)
    return square is not None and square.is_graph


def _refuse_other_tables(table: TextTable, square: Square | None) -> None:
    """Refuse the tables that could be mistaken for an edge list with no headings."""
    if POWER_ROW.search(head(table.path)) or find_level_columns(table) or says_busy_or_free(table):
        raise fault(table.path, None, "this is a recording, and not a topology. Name it in [recording].")
    first = table.first_rows[0].cells if table.first_rows else []
    if any(map(is_in_decibels, first)) and any(plain(cell).startswith("freq") for cell in first):
        cure = "Put the frequency first and the levels after it, all as plain numbers."
        raise fault(table.path, None, f"this looks like a recording of levels, in a form that is not read. {cure}")
    if table.width > MAX_SQUARE_USERS:
        cure = "Give a graph of this size as an edge list or in Matrix Market."
        raise fault(table.path, None, f"it has over {MAX_SQUARE_USERS:,} users in a row, which is the limit. {cure}")
    if square and square.may_be_graph and not square.is_graph:
        raise fault(
            table.path,
            square.rows[0].line,
            "it is square, but not symmetric with a zero diagonal. If it is an adjacency table, write the users' names "
            f"above and beside it. If not: {_NAME_THE_COLUMNS}",
        )


def _check_not_counted(table: TextTable) -> None:
    """Many programs start an edge list with its numbers of users and edges, which look like one more edge."""
    rows = (row for row in table.all_rows() if not row.comment)
    first = next(rows)
    counts = [int(cell) if cell.isdecimal() and len(cell) < 19 else -1 for cell in first.cells if cell]
    if len(counts) < 2 or len(set(counts[:-1])) > 1:  # a matrix gives the users twice, as its rows and columns
        return
    users = counts[0]
    edges = counts[-1]
    names: set[str] = set()
    listed = entries = 0
    for row in rows:
        names.update(filter(None, row.cells[:2]))
        listed += 1
        entries += sum(map(bool, row.cells))
        if len(names) > users:
            return
    is_metis = listed <= users and entries == 2 * edges  # a line of neighbours for each user
    if listed and (listed in (edges, 2 * edges) or is_metis):
        raise fault(
            table.path,
            first.line,
            f"this may be an edge, or a count of {users:,} users and {edges:,} edges. If it is an edge, set source = 1 "
            "and target = 2 in [topology]. If not, remove it, and give each edge, and each user without one, a line.",
        )


def _find_headings(table: TextTable, settings: FileTopology) -> Headings[FileTopology] | None:
    """The first row that has a pair of usual headings, or the pair that the scenario names."""
    named = {getattr(settings, key).casefold() for key in settings.named_pair}
    for line, cells, _ in table.head:
        by_name = named and not any(map(str.isdecimal, named)) and named <= {cell.casefold() for cell in cells}
        if by_name or (Headings(table.path, line, cells, FileTopology()).pairs() and _could_be_headings(cells, table)):
            return Headings(table.path, line, cells, settings)
    return None


def _could_be_headings(cells: list[str], table: TextTable) -> bool:
    """False for a title with "from" and "to" in it, and for the edge from u to v among users named by letters."""
    if table.separator == " " and len(cells) != table.width:
        return False
    letters = {cell for cell in cells[:2] if len(cell) == 1}
    return sum(bool(letters.intersection(row.cells[:2])) for row in table.head) <= 1


def _numbered_columns(table: TextTable, settings: FileTopology) -> Headings[FileTopology]:
    """For a table with no known headings, which is an edge list only if it can be nothing else."""
    wide = [row for row in table.first_rows if sum(map(bool, row.cells)) > 1]
    if not wide:
        raise fault(table.path, None, "no row has two values. Give a table of positions or of edges.")
    first = wide[0]
    width = max(len(row.cells) for row in wide)
    numbers = [str(number + 1) for number in range(width)]
    named = [getattr(settings, key) for key in settings.named_pair]
    if not all(map(str.isdecimal, named)):
        return Headings(table.path, first.line, first.cells, settings)
    if named:
        return Headings(table.path, None, numbers, settings)
    width = max(index + 1 for row in wide for index, cell in enumerate(row.cells) if cell)
    ends = [cell for row in wide for cell in row.cells[:2] if cell]
    keys = USUAL_HEADINGS.keys() - {*FURTHER_KEYS, "network", "station_name"}
    usual = {name for key in keys for name in USUAL_HEADINGS[key] if len(name) > 1}
    # Among names, a first row whose users never come again may be headings, and a number may be a coordinate.
    are_names = bool(set(ends[:2]) & set(ends[2:])) and not any(map(_NUMERIC.fullmatch, ends))
    if (
        settings.radius is not None
        or width > 3
        or first is not table.first_rows[0]
        or not (are_names or all(map(_WHOLE.fullmatch, ends)))
        or usual.intersection(map(plain, first.cells))
    ):
        cells = ", ".join(map(shown, first.cells[:12]))
        raise fault(table.path, first.line, f"it is not clear what the columns are: {cells}. {_NAME_THE_COLUMNS}")
    read = {"source": "1", "target": "2"}
    if width == 3 and settings.weight is None:
        read["weight"] = "3"
    return Headings(table.path, None, numbers[:width], settings.model_copy(update=read))


def _without_totals(path: Path, rows: Iterable[TableRow]) -> Iterator[TableRow]:
    row = None
    for row in rows:
        yield row
    if row is None:
        return
    label = next(filter(None, row.cells))
    if plain(label) in ("total", "totals", "grandtotal", "sum", "average"):
        raise fault(path, row.line, f"{shown(label)} looks like a sum and not a user. Remove the line, or rename it.")


def _read_edge_list(
    file: GraphFile, columns: Headings[FileTopology], found: dict[str, int], rows: Iterable[TableRow]
) -> None:
    """A row with one end is a user who may have no edge."""
    settings = file.settings
    weight = columns.find("weight")
    if weight is not None:
        found = found | {"weight": weight}
        heading = columns.headings[weight]
        if is_in_decibels(heading) and not settings.weight:
            cure = 'Write them as plain ratios, or set topology.weight = "" to use none.'
            raise fault(file.path, columns.line, f"the weights in {shown(heading)} are in decibels. {cure}")
    file.columns = {key: columns.headings[index] for key, index in found.items()}
    others = [heading for index, heading in enumerate(columns.headings) if heading and index not in found.values()]
    if others and "weight" not in found and settings.weight is None:
        file.notes.append(f"Every weight is 1. For others, set weight to one of: {', '.join(map(shown, others[:9]))}.")
    users: dict[str, int] = {}
    ends = array("q")
    lines = array("q")
    weights = []
    source, target = found["source"], found["target"]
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
    file.names = list(users)
    file.edges = np.asarray(ends, np.int64).reshape(-1, 2)
    file.edge_lines = lines
    if users and all(map(_WHOLE.fullmatch, users)):
        # Numbered users keep their order, and 7 is the 7.0 that pandas writes in a column with gaps.
        numbers, renumbered = np.unique([int(name.partition(".")[0]) for name in users], return_inverse=True)
        file.names = list(map(str, numbers.tolist()))
        file.edges = renumbered[file.edges]
    if weight is not None:
        if blank := weights.count(""):
            file.notes.append(f"Edges with no weight, taken as 1: {blank:,}.")
        file.set_weights(cell or "1" for cell in weights)
