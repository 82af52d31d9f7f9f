"""Array types, look-ups by band and by run, and the form of arrays inside a JSON message."""

import base64
import io
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Numbers = NDArray[Any]

OFF_AIR = -1
"""In place of a band, for a user who has not joined or has left, and for an unused second band."""
_NOTHING = np.zeros(1, np.int8)


def on_own_band(values: Numbers, band: Ints) -> Numbers:
    """For each user, the value of its band, from [band], [run, band] or [user, band]. It is 0 off the air."""
    if values.ndim == 1:
        return np.concatenate((values, _NOTHING)).take(band)  # OFF_AIR indexes the last entry
    return in_cells(values).take(cells_of(band, *values.shape))


def on_band(table: Floats, entries: Any, band: Any) -> Floats:
    """From [band, entry], which has one row for all bands if those are alike. `entries` and `band` broadcast."""
    return np.asarray(table[0][entries] if len(table) == 1 else table[band, entries])


def in_cells(values: Numbers) -> Numbers:
    """Puts a 0 before the bands of each row, for those who are off the air."""
    if values.ndim == 1:
        return np.concatenate((_NOTHING, values))
    cells = np.zeros((len(values), values.shape[1] + 1), values.dtype)
    cells[:, 1:] = values
    return cells


def cells_of(band: Ints, rows: int, bands: int) -> Ints:
    """Each user's flat index into `in_cells`, where each of the rows is for equally many users in turn."""
    return band + _first_cells(len(band), rows, bands)


@lru_cache(16)
def _first_cells(users: int, rows: int, bands: int) -> Ints:
    return np.arange(1, rows * (bands + 1), bands + 1).repeat(users // rows)


def items_of(first: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """Owner k has the items from first[k] up to first[k + 1]. Returns the items of `owners`, and whose each is."""
    starts = first[owners]
    counts = first[owners + 1] - starts
    whose = np.arange(len(owners)).repeat(counts)
    return whose, np.arange(len(whose)) + (starts + counts - counts.cumsum())[whose]


def are_listed(rising: Ints, values: Ints) -> Bools:
    """Like `np.isin` for values of at least 0, and quicker."""
    return np.asarray(np.append(rising, -1)[rising.searchsorted(values)] == values)


def fold_by_owner(operation: np.ufunc, owners: Ints, values: Numbers, count: int, empty: float) -> Numbers:
    """For each of `count` owners, the sum, product or the like of its rows of `values`. The owners rise."""
    folded = np.full((count, *values.shape[1:]), empty, values.dtype)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    folded[owners[firsts]] = operation.reduceat(values, firsts)
    return folded


def distinct_rows(rows: Numbers) -> tuple[Numbers, Ints]:
    """Each row once, and for each of `rows` its place among those."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts], places


def run_by_run(function: Callable[..., Numbers], runs: Ints, *arrays: Numbers) -> Numbers:
    """Calls the function with each run and its entries of the arrays, in order. Each answer takes its entry's place."""
    if not len(runs):
        return np.zeros(0)
    order = np.argsort(runs, kind="stable")
    runs = runs[order]
    sorted_arrays = [array[order] for array in arrays]
    bounds = [0, *(np.flatnonzero(np.diff(runs)) + 1).tolist(), len(runs)]
    answers = np.concatenate(
        [function(int(runs[low]), *[array[low:high] for array in sorted_arrays]) for low, high in pairwise(bounds)]
    )
    answers[order] = answers.copy()
    return answers


def pack_arrays(arrays: Mapping[str, Numbers | None], compress: bool = False) -> str:
    """NumPy's .npz format, in base64."""
    file = io.BytesIO()
    save: Any = np.savez_compressed if compress else np.savez
    save(file, **{name: array for name, array in arrays.items() if array is not None})
    return base64.b64encode(file.getbuffer()).decode()


def unpack_arrays(text: str) -> dict[str, Numbers]:
    with np.load(io.BytesIO(base64.b64decode(text))) as arrays:
        return dict(arrays)
