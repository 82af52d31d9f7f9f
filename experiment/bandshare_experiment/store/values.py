"""values.parquet: a row for each number that a rule recorded. A run has this folder of parts only if a rule did."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from bandshare_experiment.store import parts
from bandshare_protocol.wire.recorded_values import Entry

SCHEMA = pa.schema(
    [
        ("round", pa.int32()),
        ("user", pa.int32()),
        ("label", pa.string()),
        ("position", pa.int32()),
        ("value", pa.float64()),
    ]
)


def values_table(entries: Sequence[Entry]) -> pa.Table:
    """`position` is a number's place in its list, and null for a number on its own."""
    codes: dict[str, int] = {}
    keys: list[int] = []
    numbers: list[float] = []
    for round_, user, values in entries:
        for label, value in values.items():
            is_list = isinstance(value, list)
            numbers += (listed := value if isinstance(value, list) else [value])
            keys += round_, user, codes.setdefault(label, len(codes)), is_list, len(listed)
    table = np.array(keys, np.int32).reshape(-1, 5)
    counts = table[:, -1]
    rounds, users, labels, in_list, _ = table.repeat(counts, axis=0).T
    positions = np.arange(len(numbers)) - (counts.cumsum() - counts).repeat(counts)
    columns = [
        parts.column(rounds),
        parts.column(users),
        _texts(list(codes)).take(parts.column(labels)),
        parts.column(positions.astype(np.int32), in_list == 0),
        parts.column(np.array(numbers, np.float64)),
    ]
    return pa.table(columns, schema=SCHEMA)


def _texts(texts: list[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def whole_values(folder: Path, rounds: int) -> pa.Table:
    """Those of the first `rounds` rounds. A killed run may have written more."""
    tables = [parts.within(table, 0, rounds) for table in parts.each_row_once(folder / parts.VALUES)]
    return pa.concat_tables([SCHEMA.empty_table(), *tables])
