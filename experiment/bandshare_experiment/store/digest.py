"""The fingerprint of a run."""

import hashlib

import numpy as np

from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.block import Block

_CELL = [("bands", "<u4"), ("throughput", "<f8")]
"""The band is the lower half of `bands`, and the second band the upper."""
_MINUS_ZERO = np.float64(-0.0).view(np.int64)


class Digest:
    """SHA-256 over the actions and outcomes, round by round and user by user. docs/run-folder.md has the layout."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, block: Block) -> None:
        further = dict(block.of_the_model())
        cells = np.empty(block.band.shape, [*_CELL, *((name, "<f8") for name in further)])
        second = np.asarray(OFF_AIR if block.second_band is None else block.second_band).astype(np.uint16)
        cells["bands"] = block.band.astype(np.uint16) | second.astype(np.uint32) << 16
        for name, values in (("throughput", block.throughput), *further.items()):
            numbers = np.asarray(values, np.float64)
            cells[name] = numbers + 0.0 if numbers.view(np.int64).min(initial=0) == _MINUS_ZERO else numbers
        self._hash.update(cells.data)

    def hex(self) -> str:
        return self._hash.hexdigest()
