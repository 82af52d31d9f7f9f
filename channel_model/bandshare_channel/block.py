"""Rounds as arrays: what the users did, and what came of it.

COLUMNS is the one list of what a round holds. A model's own controls and outcomes join it as columns of floats.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count
from operator import is_not
from typing import Any, NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers

CELLS_IN_A_BLOCK = 1 << 17
"""A size, in users times rounds, at which numpy's overhead is gone and a block still fits the cache."""


class Column(NamedTuple):
    dtype: type[np.generic]
    absent: int = 0
    """The value of a user who is off the air."""
    recorded: bool = True
    """Whether it is a column of rounds.parquet. The others are sizes and times of messages."""
    by_station: bool = False
    """Whether it has a value for each station, and not for each user."""


COLUMNS = {
    "band": Column(np.int16, OFF_AIR),
    "throughput": Column(np.float64),
    "second_band": Column(np.int16, OFF_AIR),
    "net_throughput": Column(np.float64),
    "late": Column(np.bool_),
    "unheard": Column(np.bool_),  # in free running, where nothing is known of such a user's round
    # Where rounds are judged as they are played, so that opening a run's folder runs none of a user's code.
    "expected": Column(np.float64),
    "best_alternative": Column(np.float64),
    "at_equilibrium": Column(np.bool_),  # in place of best_alternative, and the same for all users
    "expected_as_found": Column(np.float64),  # given that round's bursts, and the airtime left for data
    "in_collision": Column(np.bool_),  # if the model says who collided
    # Where a round has a length. Airtime goes to the frames that a user sends or listens to, lost or not.
    "sent_bits": Column(np.int32),
    "heard_bits": Column(np.int64),
    "airtime_bits": Column(np.int64),
    # Where users move, in a run that has a folder.
    "at_x": Column(np.float64),
    "at_y": Column(np.float64),
    "rx_at_x": Column(np.float64),
    "rx_at_y": Column(np.float64),
    # Where some user has several stations, in a run that has a folder.
    "station_throughput": Column(np.float64, by_station=True),
    "announced_bytes": Column(np.int32, recorded=False),
    "air_bits": Column(np.int32, recorded=False),
    "heard": Column(np.int32, recorded=False),  # the neighbours who heard this user
    "listeners_in_range": Column(np.int32, recorded=False),  # where users move
    "charged_bits": Column(np.int64, recorded=False),  # under prices or movement: own and neighbours' bits
    "transmission_bytes": Column(np.int32, recorded=False),
    "outcome_bytes": Column(np.int32, recorded=False),
    "latency": Column(np.float32, recorded=False),  # seconds from the go-ahead until the user's transmission came
}
SIGNALLING = ("sent_bits", "heard_bits", "airtime_bits")
_OF_A_MODEL = Column(np.float64)
Row = dict[str, Any]
"""One round: for each column in use, a value for each user."""


def rounds_in_a_block(users: int, cells: int = CELLS_IN_A_BLOCK) -> int:
    """Every engine cuts a sweep's run alike, so that its sums keep their order."""
    return max(1, cells // users)


def column_of(name: str) -> Column:
    return COLUMNS.get(name, _OF_A_MODEL)


class Block:
    """Consecutive rounds. Each column is an attribute, [round, user]. One of COLUMNS that is not in use is None."""

    def __init__(self, first: int, band: Ints, throughput: Floats, **others: Numbers | None) -> None:
        self.first = first
        self.band = band
        self.throughput = throughput
        self.rounds = len(band)
        self.end = first + len(band)
        self.columns: dict[str, Numbers] = {"band": band, "throughput": throughput}
        self.columns |= {name: values for name, values in others.items() if values is not None}

    def __getattr__(self, name: str) -> Any:
        if name != "columns" and (name in COLUMNS or name in self.columns):
            return self.columns.get(name)
        raise AttributeError(f"A block has no column '{name}'.")

    def actions(self, controls: Iterable[str] = ()) -> Actions:
        return Actions(self.band, self.columns.get("second_band"), {name: self.columns[name] for name in controls})

    def of_the_model(self) -> Iterator[tuple[str, Numbers]]:
        """The columns that a model added, by name."""
        return ((name, self.columns[name]) for name in sorted(self.columns.keys() - COLUMNS))

    def since(self, round_: int) -> "Block":
        return Block(round_, **{name: values[round_ - self.first :] for name, values in self.columns.items()})

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        """Of consecutive blocks. A column that only some of them have is absent in the others."""
        columns = {}
        for name in set[str]().union(*(block.columns for block in blocks)):
            dtype, absent, *_ = column_of(name)
            parts = [each.columns.get(name, np.broadcast_to(dtype(absent), each.band.shape)) for each in blocks]
            columns[name] = np.concatenate(parts)
        return cls(blocks[0].first, **columns)

    @classmethod
    def of_rows(cls, first: int, rows: Sequence[Row]) -> "Block":
        """A column that only some of the rounds have is absent in the others. A row may stand many times."""
        users = len(rows[0]["band"])
        new = [0, *compress(count(1), map(is_not, rows[1:], rows))]
        times = np.diff(new, append=len(rows))
        distinct = [rows[index] for index in new]
        columns = {}
        for name in set[str]().union(*distinct):
            dtype, absent, *_ = column_of(name)
            nobody = np.full(users, absent)
            values = np.concatenate([row.get(name, nobody) for row in distinct])
            values = values.astype(dtype, copy=False).reshape(len(distinct), -1)
            columns[name] = values.repeat(times, axis=0) if len(distinct) < len(rows) else values
        return cls(first, **columns)
