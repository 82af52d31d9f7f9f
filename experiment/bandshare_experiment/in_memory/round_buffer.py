"""Collects the rounds of runs that are played side by side, and cuts each run's blocks out of them."""

from functools import lru_cache
from threading import get_ident
from typing import Any

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Numbers
from bandshare_channel.block import Block, Row, column_of


@lru_cache(1)
def _columns_for(shape: tuple[int, ...], thread: int) -> dict[str, Numbers]:
    """They are used again, since fresh memory costs more than writing to it."""
    return {}


class RoundBuffer:
    """Its columns are [run, round, user]. An array that stands in many rounds is written once for them all."""

    def __init__(self, runs: int, rounds: int, users: int) -> None:
        self.rounds = rounds
        self._shape = (runs, rounds, users)
        self._columns = _columns_for(self._shape, get_ident())
        self._open: dict[str, tuple[int, Any]] = {}
        """By column: the round since which it has been the same, and that array."""

    def write(self, round_: int, row: Row) -> None:
        names = row.keys() if row.keys() == self._open.keys() else row.keys() | self._open.keys()
        for name in names:
            values = row.get(name)
            since, before = self._open.get(name, (0, None))
            if values is not before:
                self._fill(name, since, round_, before)
                self._open[name] = round_, values

    def _fill(self, name: str, first: int, end: int, values: Any) -> None:
        if name not in self._columns:
            self._columns[name] = np.empty(self._shape, column_of(name).dtype)
        self._columns[name][:, first:end] = (
            column_of(name).absent if values is None else values.reshape(self._shape[0], 1, -1)
        )

    def blocks(self, first: int, rounds: int) -> list[Block]:
        for name, (since, values) in self._open.items():
            self._fill(name, since, rounds, values)
        blocks = []
        for run in range(self._shape[0]):
            columns = {name: self._columns[name][run, :rounds] for name in self._open}
            if "second_band" in columns and columns["second_band"].max() == OFF_AIR:  # it is another run's
                del columns["second_band"]
            blocks.append(Block(first, **columns))
        self._open = {}
        return blocks
