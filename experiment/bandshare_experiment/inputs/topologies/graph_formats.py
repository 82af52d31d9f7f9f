"""Readers of DIMACS, Matrix Market, GML and GeoJSON."""

import io
import json
import re
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from bandshare_experiment.inputs.files.formats import DIMACS_PROBLEM, GML_GRAPH
from bandshare_experiment.inputs.files.text import fault, faults, lines, shown, whole_text
from bandshare_experiment.inputs.settings import FileTopology
from bandshare_experiment.inputs.topologies.graph_file import Attributes, GraphFile, use_attributes, use_names
from bandshare_experiment.inputs.topologies.headings import Headings
from bandshare_experiment.inputs.topologies.unread_columns import sample_of
from bandshare_protocol.world.fields import MAX_USERS

_BANNER = re.compile(
    r"%+ ?matrixmarket\s+matrix\s+(coordinate|array)"
    r"\s+(real|double|(?:unsigned-)?integer|pattern)\s+(general|symmetric)"
)
_INDEX = r"[0-9]{1,18}"
_REAL = r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
_VALUES = {
    "real": [_REAL],
    "double": [_REAL],
    "integer": [f"([-+]?{_INDEX})"],
    "unsigned-integer": [rf"(\+?{_INDEX})"],  # SciPy's addition to the format
    "pattern": [],
}
_TEXT_OR_BARE_MANTISSA = re.compile(r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d)')
_IN_DEGREES = re.compile(r"CRS:?84|\b(4326|4979|4269|4258)\b")  # WGS 84, NAD83 and ETRS89


def read_dimacs(path: Path, settings: FileTopology) -> GraphFile:
    """The format of graph colouring: `p edge USERS EDGES`, then `e USER USER [WEIGHT]`, counting from 1.

    The `d`, `v` and `x` lines tell how a geometric graph was made. Its edges are listed all the same.
    """
    file = GraphFile(path, settings, "DIMACS")
    ends = array("q")
    edge_lines = array("q")
    weights = []
    users = promised = problem_line = length_line = 0
    vertices: dict[int, list[str]] = {}
    for number, line in enumerate(lines(path), 1):
        match line.lower().split():
            case ["e", one, other, *weight] if problem_line and len(weight) < 2:
                for end in (one, other):
                    user = int(end) if end.isdecimal() and len(end) < 19 else 0
                    if not 1 <= user <= users:
                        cure = "Mend it or the p line."
                        raise fault(path, number, f"{shown(end)} is not a node from 1 to {users}. {cure}")
                    ends.append(user - 1)
                edge_lines.append(number)
                weights.append(weight[0] if weight else "1")
                if len(edge_lines) > promised:
                    file.check_size(users, len(edge_lines), number)
            case ["p", *_] if not problem_line and (sizes := DIMACS_PROBLEM.match(line)):
                users = int(sizes[1])
                promised = int(sizes[2])
                problem_line = number
                file.check_size(users, promised, number)
            case ["v", *coordinates] if coordinates and len(vertices) <= MAX_USERS:
                vertices[number] = coordinates
            case ["x", "minlength" | "maxlength", _]:
                length_line = number
            case [] | ["n", _, _] | ["d", _, *_] | ["x", _, *_]:  # a node's weight means nothing here
                pass
            case [word, *_] if word[0] in "c#%":
                pass
            case _:
                expected = "'e NODE NODE'" if problem_line else "'p edge NODES EDGES' before the edges"
                raise fault(path, number, f"{shown(line.strip())} is not DIMACS. Write {expected}, or a 'c' comment.")
    listed = len(edge_lines)
    if listed < promised and 2 * listed != promised:  # some published instances count both directions and list one
        message = f"it promises {promised:,} edges, and {listed:,} follow. Get the whole file, or mend the count."
        raise fault(path, problem_line, message)
    if length_line and not listed:
        cure = "List them as 'e NODE NODE', or give the positions as a table with topology.radius."
        raise fault(path, length_line, f"it gives the length of its edges, but lists none. {cure}")
    file.names = [str(user + 1) for user in range(users)]
    file.edges = np.asarray(ends, np.int64).reshape(-1, 2)
    file.edge_lines = edge_lines
    if vertices and len(vertices) == users and all(len(vertex) == 2 for vertex in vertices.values()):
        x, y = zip(*vertices.values(), strict=True)
        file.set_positions({"x": x, "y": y}, list(vertices), skip_missing=False)
    file.set_weights(weights)
    return file


def read_matrix_market(path: Path, settings: FileTopology) -> GraphFile:
    """An adjacency matrix, whose users count from 1.

    SciPy's reader takes 0,5 for 0, fills up a short array with zeros, and can crash on a letter after the last number.
    """
    file = GraphFile(path, settings, "Matrix Market")
    lines = ((number, line.strip()) for number, line in enumerate(io.StringIO(whole_text(path).lower()), 1))
    number, line = next(entry for entry in lines if entry[1])
    if not (banner := _BANNER.fullmatch(line)):
        example = "'%%MatrixMarket matrix coordinate real symmetric'"
        raise fault(path, number, f"a graph is a general or symmetric matrix of real numbers. Start with {example}.")
    layout, field, symmetry = banner.groups()
    sparse = layout == "coordinate"
    data = (entry for entry in lines if entry[1] and entry[1][0] != "%")
    size_line, line = next(data, (number, ""))
    size_words = ["ROWS", "COLUMNS", "ENTRIES"] if sparse else ["ROWS", "COLUMNS"]
    if not re.fullmatch(r"\s+".join([_INDEX] * len(size_words)), line):
        raise fault(path, size_line, f"the size is missing. Write {' '.join(size_words)} here.")
    users, columns, *stated = map(int, line.split())
    if users != columns or not users:
        cure = "Give a row and a column for each user, or save positions as a table with x and y."
        raise fault(path, size_line, f"a matrix of {users:,} by {columns:,} is not an adjacency matrix. {cure}")
    symmetric = symmetry == "symmetric"
    if sparse:
        promised = stated[0]
    elif symmetric:
        promised = users * (users + 1) // 2
    else:
        promised = users * users
    file.check_size(users, promised, size_line)
    index_words = ["ROW", "COLUMN"] if sparse else []
    entry = re.compile(r"\s+".join([f"({_INDEX})"] * len(index_words) + _VALUES[field]))
    # An array goes down each column, and starts it at the diagonal if it is symmetric.
    cells = ((row, column) for column in range(users) for row in range(column if symmetric else 0, users))
    ends = array("q")
    weights = array("d")
    listed = 0
    for number, line in data:
        if not (found := entry.fullmatch(line)):
            form = " ".join(index_words if field == "pattern" else [*index_words, "VALUE"])
            raise fault(path, number, f"{shown(line)} is no entry of this {field} matrix. Write {form}.")
        row, column = (int(found[1]) - 1, int(found[2]) - 1) if sparse else next(cells, (0, 0))
        if not (0 <= row < users and 0 <= column < users):
            cure = "If the file counts from 0, add 1 to every row and column."
            raise fault(path, number, f"{shown(line)} is outside rows and columns 1 to {users:,}. {cure}")
        listed += 1
        weight = 1 if field == "pattern" else float(found.groups()[-1])
        if weight and listed <= promised:
            ends.extend((row, column))
            weights.append(weight)
    if listed != promised:
        message = f"it promises {promised:,} entries, and {listed:,} follow. Get the whole file, or mend the count."
        raise fault(path, size_line, message)
    file.names = [str(user + 1) for user in range(users)]
    file.edges = np.asarray(ends, np.int64).reshape(-1, 2)
    file.set_weights(map(str, weights))
    return file


def read_gml(path: Path, settings: FileTopology) -> GraphFile:
    """The Graph Modelling Language, as networkx, igraph, Gephi and yEd write it."""
    import networkx as nx

    # networkx refuses a repeated edge outside a multigraph, and reads 1e-5 as 1 with an attribute e of -5.
    text = GML_GRAPH.sub(r"\g<0> multigraph 1 ", whole_text(path), count=1)
    text = _TEXT_OR_BARE_MANTISSA.sub(lambda found: f"{found[1]}.0" if found[1] else found[0], text)
    try:
        network = nx.parse_gml(text, label=None)
    except nx.NetworkXError as error:
        raise fault(path, None, f"this GML is broken: {str(error)!r:.200}. Mend it, or export it again.") from None
    except (TypeError, ValueError, AttributeError, LookupError, RecursionError):
        cure = "Give each node one id, and each edge one source and one target, or export it again."
        raise fault(path, None, f"this GML is not a list of nodes and edges. {cure}") from None
    file = GraphFile(path, settings, "GML", list(map(str, network)))
    users = {node: user for user, node in enumerate(network)}
    edges = list(network.edges(data=True))
    file.edges = np.array([(users[one], users[other]) for one, other, _ in edges], np.int64).reshape(-1, 2)
    nodes = _gml_nodes(file, [data for _, data in network.nodes(data=True)])
    places = [f"node {shown(name)}" for name in file.names]
    use_attributes(file, nodes, Attributes.of([_without_style(data) for *_, data in edges]), places)
    return file


def _without_style(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if not key.lower().endswith("graphics")}


def _gml_nodes(file: GraphFile, nodes: list[dict[str, Any]]) -> Attributes:
    """Where the nodes have no positions of their own, those of their `graphics` count."""
    own = list(map(_without_style, nodes))
    attributes = Attributes.of(own)
    headings = Headings(file.path, None, list(attributes.given), file.settings)
    if any(all(map(headings.matches, pair)) for pair in headings.pairs()):
        return attributes
    for node, kept in zip(nodes, own, strict=True):
        drawn = node.get("graphics")
        if isinstance(drawn, dict):
            kept.update({axis: drawn[axis] for axis in ("x", "y", "z") if axis in drawn})
    return Attributes.of(own)


def read_geojson(path: Path, settings: FileTopology) -> GraphFile:
    """RFC 7946: a user for each Point, whose coordinates are longitude and then latitude."""
    features = _features(path)
    file = GraphFile(path, settings, "GeoJSON positions")
    file.check_size(len(features), 0)
    places = [f"feature {number + 1}" for number in range(len(features))]
    points = list(map(_point, features))
    others = [(place, "it is not one Point") for place, point in zip(places, points, strict=True) if not point]
    if others:
        cure = "A user has one place. Remove lines and areas, or export their centroids."
        raise faults(path, len(others), others, cure)
    file.names = [str(feature.get("id") or user) for user, feature in enumerate(features)]
    given = (feature.get("properties") for feature in features)
    properties = [each if isinstance(each, dict) else {} for each in given]
    use_names(file, Attributes.of(properties))
    cells = {"latitude": [point[1] for point in points], "longitude": [point[0] for point in points]}
    file.samples["z"] = sample_of([*file.samples.get("z", ()), *(point[2] for point in points if len(point) > 2)])
    file.set_positions(cells, places, settings.skip_missing)
    file.join_within_radius()
    return file


def _features(path: Path) -> list[Any]:
    try:
        document = json.loads(whole_text(path), parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise fault(path, error.lineno, f"this JSON is broken: {error.msg}. Mend it, or export it again.") from None
    except RecursionError:
        document = None
    match document:
        case {"crs": {"properties": {"name": str(system)}}} if not _IN_DEGREES.search(system):
            raise fault(path, None, f"its coordinates are in {shown(system)}. Export it in WGS 84 (EPSG:4326).")
        case {"type": "FeatureCollection", "features": [_, *_] as features}:
            return list(features)
        case {"type": "Feature"}:
            return [document]
    raise fault(path, None, "this JSON holds no GeoJSON features. Export the users as a FeatureCollection of Points.")


def _point(feature: Any) -> list[str]:
    """Longitude, latitude and any altitude, or two blanks for a feature with no place. Nothing for other geometry."""
    match feature:
        case {"geometry": None | {"type": "Point", "coordinates": []}}:
            return ["", ""]
        case {
            "geometry": {"type": "Point", "coordinates": [east, north, *up]}
            | {"type": "MultiPoint", "coordinates": [[east, north, *up]]}
        }:
            return ["" if value is None else str(value) for value in (east, north, *up)]
    return []
