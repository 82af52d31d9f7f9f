"""A topology from a file, in whichever format it is."""

from collections.abc import Callable
from pathlib import Path

from bandshare_channel.graph import Graph
from bandshare_coordinator.inputs.dimacs import PROBLEM_LINE, read_dimacs
from bandshare_coordinator.inputs.graph_file import GraphFile
from bandshare_coordinator.inputs.graph_table import read_graph_table
from bandshare_coordinator.inputs.graphml import read_graphml
from bandshare_coordinator.inputs.settings import FileTopology
from bandshare_coordinator.inputs.text import fault, head


def read_topology(settings: FileTopology, folder: Path) -> Graph:
    return read_graph_file(settings, folder).graph()


def read_graph_file(settings: FileTopology, folder: Path) -> GraphFile:
    path = folder / (settings.path or "")
    file = (reader_of(path, head(path)) or read_graph_table)(path, settings)
    used = {"path", *file.columns, *(["radius"] if file.format.endswith("positions") else [])}
    for key in FileTopology.model_fields:
        if getattr(settings, key) and key not in used:
            raise fault(path, None, f"read as {file.format}, it has no use for topology.{key}. Remove the key.")
    return file


def reader_of(path: Path, start: str) -> Callable[[Path, FileTopology], GraphFile] | None:
    """None for a table."""
    if start.lstrip().startswith("<"):
        return read_graphml
    return read_dimacs if PROBLEM_LINE.search(start) or ".col" in path.suffixes else None
