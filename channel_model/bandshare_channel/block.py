"""Finished rounds, as the channel model hands them on."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers

CELLS_IN_A_BLOCK = 1 << 17
"""A size, in users times rounds, at which numpy's overhead is gone and a block still fits the cache."""

_TYPES = {
    "band": np.int16,
    "second_band": np.int16,
    "throughput": np.float64,
    "net_throughput": np.float64,
    "latency": np.float32,
    "late": np.bool_,
}


@dataclass
class Block:
    """Consecutive rounds. Every array is [round, user], and is None if it has nothing to say."""

    first: int
    band: Ints
    throughput: Floats
    second_band: Ints | None = None
    net_throughput: Floats | None = None
    late: Bools | None = None
    announced_bytes: Ints | None = None
    air_bits: Ints | None = None
    heard: Ints | None = None
    """The neighbours who heard this user in the round."""
    transmission_bytes: Ints | None = None
    outcome_bytes: Ints | None = None
    latency: Floats | None = None
    """Seconds from the go-ahead until the user's transmission came."""

    @property
    def rounds(self) -> int:
        return len(self.band)

    @property
    def end(self) -> int:
        return self.first + self.rounds

    def arrays(self) -> dict[str, Numbers]:
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}


class BlockBuilder:
    """Collects rounds, a row at a time."""

    def __init__(self) -> None:
        self.first = 0
        self.rows: defaultdict[str, list[Numbers | list[int] | list[float] | list[bool]]] = defaultdict(list)
        self.second_bands: dict[int, Ints] = {}

    def __len__(self) -> int:
        return len(self.rows["band"])

    def take(self) -> Block:
        """The rounds since the last call."""
        arrays: dict[str, Numbers] = {
            name: np.array(rows, _TYPES.get(name, np.int32)) for name, rows in self.rows.items()
        }
        if self.second_bands:
            arrays["second_band"] = np.full_like(arrays["band"], OFF_AIR)
            for round_, row in self.second_bands.items():
                arrays["second_band"][round_ - self.first] = row
        block = Block(self.first, **arrays)
        self.first, self.rows, self.second_bands = block.end, defaultdict(list), {}
        return block
