"""The fingerprint of a run."""

import hashlib
from functools import lru_cache
from threading import get_ident

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Numbers
from bandshare_channel.block import Block

_CELL = [("band", "<i2"), ("second_band", "<i2"), ("throughput", "<f8")]
_MINUS_ZERO = np.float64(-0.0).view(np.int64)


class Digest:
    """SHA-256 over the actions and outcomes, round by round and user by user. docs/run-folder.md has the layout."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, block: Block) -> None:
        further = dict(block.of_the_model())
        cells = _blank_cells(block.band.shape, tuple(further), get_ident())
        cells["band"] = block.band
        if block.second_band is not None:
            cells = cells.copy()
            cells["second_band"] = block.second_band
        for name, values in (("throughput", block.throughput), *further.items()):
            numbers = np.asarray(values, np.float64)
            cells[name] = numbers + 0.0 if numbers.view(np.int64).min(initial=0) == _MINUS_ZERO else numbers
        self._hash.update(cells.data)

    def hex(self) -> str:
        return self._hash.hexdigest()


@lru_cache(2)
def _blank_cells(shape: tuple[int, ...], further: tuple[str, ...], thread: int) -> Numbers:
    """A thread's cells for blocks of this shape, with no second band. Making them anew costs a third of the hash."""
    cells = np.empty(shape, [*_CELL, *((name, "<f8") for name in further)])
    cells["second_band"] = OFF_AIR
    return cells
