"""judged.parquet: what each round was judged to be, so that opening the folder later needs no model."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bandshare_channel.arrays import Numbers
from bandshare_experiment.store import parts
from bandshare_experiment.store.files import replacing

JUDGED = "judged.parquet"


class JudgedWriter:
    def __init__(self, path: Path, exits: ExitStack) -> None:
        self._path = path
        self._exits = exits
        self._writer: Any = None

    def add(self, first: int, columns: Mapping[str, Numbers]) -> None:
        rounds = np.arange(first, first + len(next(iter(columns.values()))), dtype=np.int32)
        table = pa.table({name: parts.column(values) for name, values in {"round": rounds, **columns}.items()})
        if self._writer is None:
            draft = self._exits.enter_context(replacing(self._path))
            writer = pq.ParquetWriter(draft, table.schema, **parts.encoding(table.schema))
            self._writer = self._exits.enter_context(writer)
        self._writer.write_table(table)


@contextmanager
def writing_judged(folder: Path) -> Iterator[JudgedWriter]:
    """The file appears in the end, whole. A run without a round has none."""
    with ExitStack() as exits:
        yield JudgedWriter(folder / JUDGED, exits)


class JudgedReader:
    """Gives the rounds in order."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / JUDGED
        with parts.reading(self._path):
            self._footer = pq.read_metadata(self._path)
        self.rounds: int = self._footer.num_rows
        self._groups_read = 0
        self._ahead: dict[str, Numbers] = {}

    def take(self, rounds: int) -> dict[str, Numbers]:
        while len(self._ahead.get("round", ())) < rounds:
            self._read_on()
        taken = {name: values[:rounds] for name, values in self._ahead.items()}
        self._ahead = {name: values[rounds:] for name, values in self._ahead.items()}
        return taken

    def _read_on(self) -> None:
        with parts.reading(self._path), pq.ParquetFile(self._path, metadata=self._footer) as file:
            table = file.read_row_group(self._groups_read, use_threads=False)
        self._groups_read += 1
        for name in table.column_names:
            values = parts.values_of(table, name)
            self._ahead[name] = np.concatenate((self._ahead.get(name, values[:0]), values))
