"""Tells a file's format from its content, and names the formats that are not read."""

import codecs
import re
from pathlib import Path
from typing import Literal

from bandshare_experiment.inputs.files.text import fault, head, is_spreadsheet, opened

Format = Literal["GraphML", "GML", "GeoJSON", "DIMACS", "Matrix Market", "table"]

DIMACS_PROBLEM = re.compile(r"^[^\S\n]*p\s+[a-z]+\s+([0-9]{1,18})\s+([0-9]{1,18})\b", re.MULTILINE | re.IGNORECASE)
GML_GRAPH = re.compile(r'^(?:[^\S\n]*(?:Creator|Version)[^\S\n]+(?:"[^"\n]*"|[\d.]+))*[^\S\n]*graph\s*\[', re.MULTILINE)

SUMO_FCD = re.compile(r"\A\s*<.*<(fcd-export|timestep)\b", re.DOTALL)
NS2_COMMAND = re.compile(r"^[ \t]*\$(node_\(\d+\)\s+set\s|ns_?\s+at\s)", re.MULTILINE)
_K7 = re.compile(r"\A\s*\{.*\}\s*\n.*\bsrc\b.*\bdst\b")

_SUFFIXES: dict[str, Format] = {".geojson": "GeoJSON", ".gml": "GML", ".mtx": "Matrix Market"}
"""For a file whose start is broken, so that its own reader says what is wrong."""

_AS_GRAPH = "Export the graph as GraphML, GML or an edge list."
_AS_PLACES = "Export its points as GeoJSON, or as CSV with latitude and longitude."
_AS_TABLE = "Save the table in it as CSV or xlsx."
_AS_LEVELS = "Give levels in dB, such as the text that rtl_power or hackrf_sweep writes."
_UNPACK = "Unpack it, and give the file inside."
_AS_DATA = "Give the data as a table, such as CSV."

# Each is what marks a format, its name, and the way to a format that is read.
_UNREAD_BINARY = (
    (rb"PK\x03\x04.*opendocument", "an OpenDocument file", _AS_TABLE),
    (rb"PK\x03\x04.*xl/", "a workbook whose name does not end in .xlsx", "Save it as .xlsx."),
    (rb"PK\x03\x04.*\.npy", "a NumPy archive", _AS_TABLE),
    (rb"PK\x03\x04.*\.kml", "KMZ", _AS_PLACES),
    (rb"PK\x03\x04", "a ZIP archive", _UNPACK),
    (rb"\x1f\x8b", "gzip data whose name does not end in .gz", "Add .gz to its name."),
    (rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", "an archive", _UNPACK),
    (rb"\xd0\xcf\x11\xe0", "an old or encrypted Office file, such as .xls", _AS_TABLE),
    (rb"PAR1\x15", "Parquet", _AS_TABLE),
    (rb"ARROW1\0", "an Arrow file", _AS_TABLE),
    (rb"MATLAB \d\.\d MAT", "a MATLAB file", _AS_TABLE),
    (rb"\x89HDF", "HDF5", _AS_TABLE),
    (rb"\x93NUMPY", "a NumPy array", _AS_TABLE),
    (rb"\x80[\x02-\x05]", "a Python pickle", _AS_TABLE),
    (rb"SQLite format 3\0", "an SQLite database, such as a GeoPackage or a Kismet log", _AS_TABLE),
    (rb"\0\0\x27\x0a", "a shapefile", _AS_PLACES),
    (rb"\xd4\xc3\xb2\xa1|\x0a\x0d\x0d\x0a.{4}\x4d\x3c", "a packet capture", _AS_DATA),
    (rb"%PDF-", "PDF", _AS_DATA),
    (rb"\x89PNG|\xff\xd8\xff", "a picture", _AS_DATA),
    (rb"RIFF.{4}WAVE", "a WAV file of samples", _AS_LEVELS),
)
_UNREAD_TEXT = (
    (r"\A\s*(<[?!][^>]*>\s*)*<gexf\b", "GEXF", _AS_GRAPH),
    (r"\A\s*(<[?!][^>]*>\s*)*<kml\b", "KML", _AS_PLACES),
    (r"\A\s*(<[?!][^>]*>\s*)*<gpx\b", "GPX", _AS_PLACES),
    (r"\A\s*(<[?!][^>]*>\s*)*<osm\b", "OpenStreetMap XML", _AS_PLACES),
    (r"\A\s*<(!doctype )?html\b", "a web page", "Download the data file itself."),
    (r"\Aversion https://git-lfs", "a Git LFS pointer", "Fetch the file itself with git lfs pull."),
    (r'\A\s*\{.*"core:datatype"', "SigMF, which describes raw samples", _AS_LEVELS),
    (r'\A\s*\{(?=.*"nodes"\s*:)', "a graph in JSON", _AS_GRAPH),
    (r'\A\s*(\{\s*["}]|\[\s*[\[{])', "JSON other than GeoJSON", _AS_TABLE),
    (r"^\*vertices\s+\d", "a Pajek network", _AS_GRAPH),
    (r'^[ \t]*(strict\s+)?(di)?graph(\s+\w+|\s+"[^"\n]*")?\s*\{(?![\'}])', "Graphviz DOT", _AS_GRAPH),
    (r"^LEDA\.GRAPH", "a LEDA graph", _AS_GRAPH),
    (r"\A\s*dl[\s,]+n\s*=", "UCINET DL", _AS_GRAPH),
    (r"\Anodedef>", "GDF", _AS_GRAPH),
    (r"\A>>(graph|sparse|digraph)6<<", "graph6", _AS_GRAPH),
    (r"\A#[^\n]*\n# GMT ", "a networkx adjacency list", _AS_GRAPH),
    (r"^(NODE_COORD|EDGE_WEIGHT)_SECTION", "TSPLIB", _AS_TABLE),
    (r"^p (w?cnf|sp|max|min|asn) +\d+ +\d", "a DIMACS problem other than colouring", _AS_GRAPH),
)
_UNREAD_SUFFIXES = (
    ((".adjlist", ".metis"), "an adjacency list", _AS_GRAPH),
    ((".g6", ".s6"), "graph6", _AS_GRAPH),
    ((".tgf",), "Trivial Graph Format", _AS_GRAPH),
    ((".col.b", ".clq.b"), "binary DIMACS", _AS_GRAPH),
    ((".iq", ".cu8", ".cs8", ".cs16", ".cf32", ".cfile", ".sigmf-data"), "raw I/Q samples", _AS_LEVELS),
)


def format_of(path: Path) -> Format:
    """Every recording is a table."""
    if is_spreadsheet(path):
        return "table"
    _refuse_binary(path)
    start = head(path)
    first = start.lstrip()
    if SUMO_FCD.match(start) or NS2_COMMAND.search(start):
        raise fault(path, None, "this is a trace of movement. Name it as mobility.path in a scenario.")
    if _K7.match(start):
        raise fault(path, None, "this is a k7 survey. Name it as topology.gains in a scenario, with topology.pairs.")
    if first.startswith("{") and re.search(r'"(features|Feature|FeatureCollection)"', start):
        return "GeoJSON"
    if re.match(r"%+ ?MatrixMarket", first, re.IGNORECASE):
        return "Matrix Market"
    if "<graphml" in start and first.startswith("<"):
        return "GraphML"
    for mark, name, cure in _UNREAD_TEXT:
        if re.search(mark, start, re.IGNORECASE | re.MULTILINE | re.DOTALL):
            raise _not_read(path, name, cure)
    if first.startswith("<"):
        return "GraphML"
    if GML_GRAPH.search(start):
        return "GML"
    if DIMACS_PROBLEM.search(start) or ".col" in path.suffixes:
        return "DIMACS"
    for suffix in path.suffixes[-2:]:
        if suffix in _SUFFIXES:
            return _SUFFIXES[suffix]
    return "table"


def start_of(path: Path) -> str:
    """For telling the formats that only one key takes."""
    if not is_spreadsheet(path):
        _refuse_binary(path)
    return head(path)


def is_k7(path: Path) -> bool:
    """A table of measured levels, below one line of JSON."""
    return bool(_K7.match(start_of(path)))


def _refuse_binary(path: Path) -> None:
    with opened(path) as file:
        start = file.buffer.read(4096)
    for suffixes, name, cure in _UNREAD_SUFFIXES:
        if path.name.lower().removesuffix(".gz").endswith(suffixes):
            raise _not_read(path, name, cure)
    for mark, name, cure in _UNREAD_BINARY:
        if re.match(mark, start, re.DOTALL):
            raise _not_read(path, name, cure)
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if b"\0" in start and "\ufffd" in start.decode(errors="replace")[:-1] and not is_utf16:
        raise _not_read(path, "binary data", "Export it as text from the program that wrote it.")


def _not_read(path: Path, name: str, cure: str) -> Exception:
    return fault(path, None, f"this is {name}, which bandshare does not read. {cure}")
