"""rounds.parquet, messages.parquet and values.parquet: folders of parts, each written whole or not at all.

A part is named for its first round. A merged part lists in its metadata the round at which each row group ends, and is
read a row group at a time. Readers go by round and not by file, so parts may be merged while they read.
"""

import json
import os
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bandshare_channel.arrays import OFF_AIR, Bools, Ints, Numbers
from bandshare_channel.block import COLUMNS, Block, column_of
from bandshare_experiment.store.files import replacing, set_aside
from bandshare_protocol.errors import InputError

ROUNDS = "rounds.parquet"
MESSAGES = "messages.parquet"
VALUES = "values.parquet"
FOLDERS = (VALUES, MESSAGES, ROUNDS)
"""In the order in which they are merged."""
COUNTS = ("publishes", "deliveries", "payload_bytes", "wire_bytes", "resends", "heard", "air_bits")
MESSAGES_SCHEMA = pa.schema(
    [
        ("plane", pa.string()),
        ("round", pa.int32()),
        ("user", pa.int32()),
        *((name, pa.int64()) for name in COUNTS),
        ("latency", pa.float32()),
    ]
)
GROUP_ENDS = b"row_group_ends"
_PART = re.compile(r"part-(\d{10})\.parquet")
_RESTORE = "Restore it from a copy, or run the scenario again."


class Stretch(NamedTuple):
    """The rows of the rounds from `first` until `end`. Some of those rounds may have none."""

    first: int
    end: int
    table: pa.Table


def part_name(first_round: int) -> str:
    return f"part-{first_round:010}.parquet"


def encoding(schema: pa.Schema) -> dict[str, Any]:
    """The options of a Parquet writer."""
    counters = [name for name in ("round", "user") if name in schema.names]
    return {
        "compression": "zstd",
        "use_dictionary": [name for name in schema.names if name not in (*counters, "latency", "value")],
        "column_encoding": dict.fromkeys(counters, "DELTA_BINARY_PACKED"),
        "write_statistics": ["round"],
    }


def write_part(path: Path, table: pa.Table) -> None:
    # Polars takes every file in a folder for a part, so the draft lies outside.
    with replacing(path, beside=path.parent if path.parent.name in FOLDERS else path) as draft:
        if path.parent.name == VALUES:  # made with the first value
            path.parent.mkdir(exist_ok=True)
        pq.write_table(table, draft, **encoding(table.schema))


def read_part(path: Path) -> pa.Table:
    with reading(path):
        return pq.ParquetFile(path, read_dictionary=_coded(path)).read(use_threads=False)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check who may read it.") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged: {error}. {_RESTORE}") from None


def _coded(path: Path) -> list[str]:
    return ["plane"] if MESSAGES in path.parent.name else []


def column(values: Numbers, nulls: Bools | None = None) -> pa.Array:
    """pa.array would import pandas, which takes longer than a whole short run."""
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else np.ascontiguousarray(values)
    valid = None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, pa.py_buffer(data)])


def values_of(table: pa.Table, name: str, null: int = 0) -> Numbers:
    """A column as a numpy array, likewise without pandas."""
    array = table[name].combine_chunks()
    count = len(table)
    valid, data = array.buffers()
    dtype = np.dtype(array.type.to_pandas_dtype())
    if not count:
        return np.empty(0, dtype)
    values = _bits(data, count) if dtype == np.bool_ else np.frombuffer(data, dtype, count)
    return np.where(_bits(valid, count), values, dtype.type(null)) if array.null_count else values


def planes_of(table: pa.Table) -> dict[str, Bools]:
    """Which rows of a part of messages.parquet are on each plane."""
    planes = table["plane"].combine_chunks()
    codes = values_of(pa.table({"code": planes.indices}), "code")
    return {plane: codes == code for code, plane in enumerate(planes.dictionary.to_pylist())}


def _bits(buffer: pa.Buffer, count: int) -> Bools:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), count=count, bitorder="little").view(np.bool_)


def _cells(first: int, kept: Bools) -> dict[str, pa.Array]:
    rounds, users = (_among(np.asarray(each), kept) for each in np.indices(kept.shape, np.int32))
    return {"round": column(rounds + np.int32(first)), "user": column(users)}


def _among(values: Numbers, kept: Bools) -> Numbers:
    return values.ravel() if kept.all() else values[kept]


def rounds_table(block: Block, owners: Ints | None = None) -> pa.Table:
    """A row for each user who was on the air, late for it, or not heard. A column by station needs each one's user."""
    kept = block.band != OFF_AIR
    for missing in (block.late, block.unheard):
        if missing is not None:
            kept = kept | missing
    unknown = None if block.unheard is None else _among(block.unheard, kept).astype(np.bool_)
    band = _among(block.band, kept)
    second = np.full_like(band, OFF_AIR) if block.second_band is None else _among(block.second_band, kept)
    columns = _cells(block.first, kept) | {
        "band": column(band),
        "throughput": column(_among(block.throughput, kept), unknown),
        "second_band": column(second, second == OFF_AIR),
    }
    for name in sorted(block.columns.keys() - columns, key=lambda name: ([*COLUMNS, name].index(name), name)):
        if column_of(name).by_station:
            assert owners is not None
            columns[name] = _lists(block.columns[name], kept, owners)
        elif column_of(name).recorded:
            columns[name] = column(_among(block.columns[name], kept), None if name == "unheard" else unknown)
    return pa.table(columns, metadata={"first": str(block.first), "rounds": str(block.rounds)})


def _lists(by_station: Numbers, kept: Bools, owners: Ints) -> pa.Array:
    """For each kept round and user, the list of its stations' values."""
    lengths = np.bincount(owners)[np.nonzero(kept)[1]]
    values = by_station[kept[:, owners]] if len(kept) else by_station.ravel()
    return pa.ListArray.from_arrays(column(np.append(0, lengths.cumsum()).astype(np.int32)), column(values))


def messages_table(plane: str, first: int, counts: Mapping[str, Numbers]) -> pa.Table:
    """A row for each round and user with any traffic on this plane."""
    kept = counts["publishes"] > 0 if "heard" not in counts else (counts["publishes"] > 0) | (counts["heard"] > 0)
    return traffic_rows(plane, _cells(first, kept), {name: values[kept] for name, values in counts.items()})


def traffic_rows(plane: str, cells: dict[str, pa.Array], counts: Mapping[str, Numbers]) -> pa.Table:
    rows = len(cells["user"])
    offsets = np.arange(rows + 1, dtype=np.int32) * len(plane)
    planes = pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(plane.encode() * rows))
    zeros = column(np.zeros(rows, np.int64))
    columns = {name: column(counts[name].astype(np.int64)) if name in counts else zeros for name in COUNTS}
    latency = column(counts["latency"]) if "latency" in counts else pa.nulls(rows, pa.float32())
    return pa.table({"plane": planes, **cells, **columns, "latency": latency}, schema=MESSAGES_SCHEMA)


def list_parts(parts: Path) -> tuple[Path, list[int]]:
    """Where a folder of parts is at this moment, and the first round of each part."""
    for place in (parts, set_aside(parts)) * 3:
        with suppress(FileNotFoundError):
            before = place.stat()
            names = [path.name for path in place.iterdir()]
            if os.path.samestat(before, place.stat()):  # or else it was replaced, and is being emptied
                return place, sorted(int(found[1]) for name in names if (found := _PART.fullmatch(name)))
    return parts, []


def stretches(parts: Path, start: int = 0, listed: list[int] | None = None) -> Iterator[Stretch]:
    """In order, from the one that holds round `start`. `listed` saves listing the folder, while those parts last."""
    place, firsts = (parts, listed) if listed else list_parts(parts)
    index = max(0, bisect_right(firsts, start) - 1)
    while index < len(firsts):
        path = place / part_name(firsts[index])
        following = firsts[index + 1] if index + 1 < len(firsts) else sys.maxsize
        with reading(path):
            try:
                file = pa.OSFile(os.fsencode(path))
            except FileNotFoundError:  # merged since it was listed
                if (now := list_parts(parts)) == (place, firsts) and not path.exists():
                    raise
                place, firsts = now
                index = max(0, bisect_right(firsts, start) - 1)
                continue
            with file:
                for stretch in _stretches_in(file, path, firsts[index], following, start):
                    yield stretch
                    start = stretch.end
        index = max(index + 1, bisect_right(firsts, start) - 1)


def _stretches_in(file: pa.OSFile, path: Path, first: int, following: int, start: int) -> Iterator[Stretch]:
    stat = os.fstat(file.fileno())
    kept = _footer_of((path, stat.st_ino, stat.st_size, stat.st_mtime_ns))
    part = pq.ParquetFile(file, metadata=kept.get("footer"), read_dictionary=_coded(path))
    if not kept:
        kept.update(footer=part.metadata, notes=part.metadata.metadata or {})
    if GROUP_ENDS in (notes := kept["notes"]):
        edges = [first, *json.loads(notes[GROUP_ENDS])]
        for group in range(max(0, bisect_right(edges, start) - 1), len(edges) - 1):
            yield Stretch(edges[group], edges[group + 1], part.read_row_group(group, use_threads=False))
    elif (end := first + int(notes[b"rounds"]) if b"rounds" in notes else following) > start:
        yield Stretch(first, end, part.read(use_threads=False))


@lru_cache(maxsize=4)
def _footer_of(version: tuple[Path, int, int, int]) -> dict[str, Any]:
    """A place to keep a file's footer. That of a merged part is long, and is needed for each of its row groups."""
    return {}


def read_blocks(folder: Path, users: int, start: int = 0, owners: Ints | None = None) -> Iterator[Block]:
    """The recorded rounds in order, from round `start`. Without each station's user, they have no column by station."""
    for first, end, table in _unbroken(folder / ROUNDS, start):
        yield _block(table, first, (end - first, users), owners).since(max(first, start))
        start = end


def _unbroken(parts: Path, start: int) -> Iterator[Stretch]:
    for stretch in stretches(parts, start):
        if stretch.first > start:
            raise InputError(f"{parts / part_name(start)} is missing. {_RESTORE}")
        yield stretch
        start = stretch.end


def read_messages(folder: Path, block: Block) -> pa.Table:
    """The traffic of a recorded block's rounds."""
    parts = folder / MESSAGES
    tables = []
    for stretch in stretches(parts, block.first, [block.first] * (parts / part_name(block.first)).exists()):
        tables.append(within(stretch.table, block.first, block.end))
        if stretch.end >= block.end:
            break
    return pa.concat_tables(tables) if tables else MESSAGES_SCHEMA.empty_table()


def all_messages(folder: Path) -> Iterator[pa.Table]:
    """Every row of messages.parquet once, a stretch at a time."""
    yield from each_row_once(folder / MESSAGES)
    yield from loose_messages(folder)


def each_row_once(parts: Path) -> Iterator[pa.Table]:
    start = 0
    for first, end, table in stretches(parts):
        yield table if first >= start else within(table, start, end)
        start = end


def loose_messages(folder: Path) -> Iterator[pa.Table]:
    """Control traffic and resends, which `read_messages` leaves out."""
    return map(read_part, sorted(list_parts(folder / MESSAGES)[0].glob("rest-*.parquet")))


def whole_messages(folder: Path) -> pa.Table:
    return pa.concat_tables([MESSAGES_SCHEMA.empty_table(), *(t.cast(MESSAGES_SCHEMA) for t in all_messages(folder))])


def whole_rounds(folder: Path) -> pa.Table:
    tables = []
    start = 0
    for first, end, table in _unbroken(folder / ROUNDS, 0):
        tables.append(table if first >= start else within(table, start, end))
        start = end
    return pa.concat_tables(tables or [read_part(folder / ROUNDS / part_name(0))]).replace_schema_metadata()


def within(table: pa.Table, first: int, end: int) -> pa.Table:
    round_ = values_of(table, "round").astype(np.int64)
    kept = (round_ >= first) & (round_ < end)
    return table if kept.all() else table.filter(column(kept))


def _block(table: pa.Table, first: int, shape: tuple[int, int], owners: Ints | None) -> Block:
    cells = None
    if len(table) < shape[0] * shape[1]:
        cells = values_of(table, "round") - first, values_of(table, "user")
    arrays = {}
    for name in table.column_names[2:]:
        if name == "second_band" and table[name].null_count == len(table):
            continue
        if column_of(name).by_station:
            if owners is not None:
                arrays[name] = _by_station(table, name, first, shape, owners)
            continue
        values = values_of(table, name, column_of(name).absent)
        if cells is None:
            arrays[name] = values.reshape(shape)
        else:
            arrays[name] = np.full(shape, column_of(name).absent, values.dtype)
            arrays[name][cells] = values
    return Block(first, **arrays)


def _by_station(table: pa.Table, name: str, first: int, shape: tuple[int, int], owners: Ints) -> Numbers:
    """[round, station], from a list in each row."""
    kept = np.zeros(shape, np.bool_)
    kept[values_of(table, "round") - first, values_of(table, "user")] = True
    values = np.zeros((shape[0], len(owners)))
    values[kept[:, owners]] = values_of(pa.table({name: table[name].combine_chunks().flatten()}), name)
    return values
