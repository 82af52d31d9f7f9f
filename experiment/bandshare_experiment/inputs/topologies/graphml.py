"""GraphML, read and written as a stream.

networkx holds the whole document in memory, merges nodes that share an id, and cannot name the line of a fault.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path
from xml.parsers import expat

import numpy as np

from bandshare_channel.world.graph import Graph
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.files.xml_stream import parse_xml
from bandshare_experiment.inputs.settings import FileTopology
from bandshare_experiment.inputs.topologies.graph_file import Attributes, GraphFile, use_attributes

_EDGES_AT_ONCE = 1 << 16


def write_graphml(graph: Graph, path: Path) -> None:
    """Nodes are in user order, and their ids are the users' names."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_document(graph))


def _document(graph: Graph) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    keys = (("x", "node", graph.positions), ("y", "node", graph.positions), ("weight", "edge", graph.weights))
    for key, owner, values in keys:
        if values is not None:
            yield f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="double"/>\n'
    yield '<graph edgedefault="undirected">\n'
    ids = [escape(graph.name(user)) for user in range(graph.size)]
    if graph.positions is None:
        yield "".join(f'<node id="{name}"/>\n' for name in ids)
    else:
        for name, (x, y) in zip(ids, graph.positions.tolist(), strict=True):
            yield f'<node id="{name}"><data key="x">{x!r}</data><data key="y">{y!r}</data></node>\n'
    for first in range(0, graph.edge_count, _EDGES_AT_ONCE):
        part = slice(first, first + _EDGES_AT_ONCE)
        sources, targets = graph.edges[part].T.tolist()
        endings = ["/>"] * len(sources)
        if graph.weights is not None:
            endings = [f'><data key="weight">{weight!r}</data></edge>' for weight in graph.weights[part].tolist()]
        edges = zip(sources, targets, endings, strict=True)
        yield "".join([f'<edge source="{ids[one]}" target="{ids[other]}"{ending}\n' for one, other, ending in edges])
    yield "</graph>\n</graphml>\n"


def read_graphml(path: Path, settings: FileTopology) -> GraphFile:
    file = GraphFile(path, settings, "GraphML")
    document = _Document(file)
    document.parse()
    file.names = list(document.node_lines)
    file.edges = document.edges()
    file.edge_lines = document.edge_lines
    nodes = document.attributes("node", len(file.names))
    edges = document.attributes("edge", len(file.edges))
    use_attributes(file, nodes, edges, list(document.node_lines.values()))
    return file


class _Document:
    def __init__(self, file: GraphFile) -> None:
        self.file = file
        self.parser = expat.ParserCreate()
        self.keys: dict[str, tuple[str, str]] = {}
        """The name of each attribute, and what it is for."""
        self.defaults: dict[str, str] = {}
        self.data: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        self.node_lines: dict[str, int] = {}
        self.mentioned: dict[str, int] = {}
        self.ends = array("q")
        self.edge_lines = array("q")
        self.drawn_labels: dict[int, str] = {}
        """yEd keeps a node's label in its drawing, and not as an attribute."""
        self._owner = ""
        self._key = ""
        self._graphs = 0
        self._text: list[str] = []

    def parse(self) -> None:
        parser = self.parser
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parse_xml(self.file.path, parser)
        if not self._graphs:
            cure = "Export a graph as GraphML, or a table as CSV."
            raise fault(self.file.path, None, f"this XML has no GraphML <graph>, and bandshare reads no other. {cure}")

    def edges(self) -> np.typing.NDArray[np.int64]:
        users = {name: user for user, name in enumerate(self.node_lines)}
        ends = np.array([users.get(name, -1) for name in self.mentioned], np.int64)[np.asarray(self.ends, np.int64)]
        unknown = np.flatnonzero(ends < 0)
        if len(unknown):
            end = unknown[0]
            name = shown(list(self.mentioned)[self.ends[end]])
            raise fault(
                self.file.path, self.edge_lines[end // 2], f"no node has the id {name}. Add it, or mend the edge."
            )
        return ends.reshape(-1, 2)

    def attributes(self, owner: str, count: int) -> Attributes:
        found = Attributes(count)
        for key, (heading, used_for) in self.keys.items():
            if used_for in (owner, "all"):
                # networkx declares an attribute once for each type of value that it holds.
                found.given.setdefault(heading, {}).update(self.data[owner, key])
                if key in self.defaults:
                    found.defaults.setdefault(heading, self.defaults[key])
        if owner == "node" and self.drawn_labels:
            found.given["label"] = self.drawn_labels | found.given.get("label", {})
        return found

    def _refuse(self, message: str) -> None:
        raise fault(self.file.path, self.parser.CurrentLineNumber, message)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        line = self.parser.CurrentLineNumber
        match tag:
            case "edge":
                self._owner = tag
                mentioned = self.mentioned
                self.ends.append(mentioned.setdefault(attributes["source"], len(mentioned)))
                self.ends.append(mentioned.setdefault(attributes["target"], len(mentioned)))
                self.edge_lines.append(line)
            case "data" | "default":
                if tag == "data":
                    self._key = attributes["key"]
                self._text = []
                self.parser.CharacterDataHandler = self._text.append
            case "y:NodeLabel" | "y:Label.Text":
                self._text.clear()
            case "node":
                name = attributes["id"]
                if name in self.node_lines:
                    self._refuse(f"the id {shown(name)} is also on line {self.node_lines[name]}. Make ids unique.")
                self._owner = tag
                self.node_lines[name] = line
            case "key":
                self._key = attributes["id"]
                self.keys[self._key] = attributes.get("attr.name", self._key), attributes.get("for", "all")
            case "graph" if not self._graphs:
                self._graphs = 1
            case "graph" | "hyperedge":
                self._refuse("a topology is one plain graph. Remove further graphs, groups and hyperedges.")

    def _end(self, tag: str) -> None:
        if tag in ("node", "edge"):
            self._owner = ""
            if not (len(self.edge_lines) + len(self.node_lines)) % _EDGES_AT_ONCE:
                self.file.check_size(max(len(self.node_lines), len(self.mentioned)), len(self.edge_lines))
        elif tag in ("y:NodeLabel", "y:Label.Text"):
            label = "".join(self._text).strip()
            if self._owner == "node" and label:
                self.drawn_labels.setdefault(len(self.node_lines) - 1, label)
        elif tag in ("data", "default"):
            self.parser.CharacterDataHandler = None
            value = "".join(self._text).strip()
            if tag == "default":
                self.defaults[self._key] = value
            elif self._owner and value:
                item = len(self.node_lines if self._owner == "node" else self.edge_lines) - 1
                self.data[self._owner, self._key][item] = value
