"""Reads columns of a sweep's Parquet files a few rows at a time, and without pandas."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bandshare.results.sweeps.labels import column_of
from bandshare.results.sweeps.summary_file import Summary
from bandshare_channel.arrays import Floats
from bandshare_experiment.store.parts import values_of
from bandshare_protocol.errors import InputError


@contextmanager
def opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {error}. Restore it from a copy, or play the sweep again.") from None


def column_names(path: Path) -> list[str]:
    with opened(path) as file:
        return list(file.schema_arrow.names)


def read_columns(path: Path, settings: Iterable[int], columns: list[str]) -> Iterator[tuple[int, Floats]]:
    """These settings' rows, in the order of the file: [row, column], with NaN for null."""
    wanted = set(settings)
    with opened(path) as file:
        for group in range(file.num_row_groups):
            setting_of = values_of(file.read_row_group(group, ["setting"], use_threads=False), "setting")
            if present := wanted & set(np.unique(setting_of).tolist()):
                table = file.read_row_group(group, list(dict.fromkeys(columns)), use_threads=False)
                values = np.column_stack([values_of(table, name, np.nan) for name in columns])  # type: ignore[arg-type]
                for setting in sorted(present):
                    yield setting, values[setting_of == setting].astype(np.float64)


def by_seed(folder: Path, summary: Summary, metric: str) -> Floats:
    """[setting, seed]."""
    settings = summary["settings"]
    parts = read_columns(folder / "runs.parquet", range(len(settings)), [column_of(metric, settings[0]["labels"])])
    return np.concatenate([values for _, values in parts]).reshape(len(settings), -1)
