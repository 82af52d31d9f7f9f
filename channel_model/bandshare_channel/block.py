"""Rounds as arrays: what the users did, and what came of it.

COLUMNS is the one list of what a round holds. A model's own controls and outcomes join it as columns of floats.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import is_not
from typing import Any, NamedTuple

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers

CELLS_IN_A_BLOCK = 1 << 17
"""A size, in users times rounds, at which numpy's overhead is gone and a block still fits the cache."""


class Column(NamedTuple):
    dtype: type[np.generic]
    absent: int = 0
    """The value of a user who is off the air."""
    recorded: bool = True
    """Whether it is a column of rounds.parquet. The others are sizes and times of messages."""


COLUMNS = {
    "band": Column(np.int16, OFF_AIR),
    "throughput": Column(np.float64),
    "second_band": Column(np.int16, OFF_AIR),
    "net_throughput": Column(np.float64),
    "late": Column(np.bool_),
    # Under a user's own model, so that judging a run's folder runs none of its code.
    "expected": Column(np.float64),
    "best_alternative": Column(np.float64),
    "expected_as_found": Column(np.float64),  # under bursts: given the primaries of that round
    "in_collision": Column(np.bool_),  # if the model has the outcome `collided`
    # Where a round has a length. Airtime goes to the frames that a user sends or listens to, lost or not.
    "sent_bits": Column(np.int32),
    "heard_bits": Column(np.int64),
    "airtime_bits": Column(np.int64),
    "announced_bytes": Column(np.int32, recorded=False),
    "air_bits": Column(np.int32, recorded=False),
    "heard": Column(np.int32, recorded=False),  # the neighbours who heard this user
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


@dataclass(slots=True)
class Actions:
    """What everyone does. Each array is [user] for one round, or [round, user]. A user off the air has the band −1."""

    band: Ints
    second_band: Ints | None = None
    """None if nobody is on two bands."""
    controls: Mapping[str, Floats] = field(default_factory=dict)
    blocked: Bools | None = None
    """Those whose first band is never free for them, where that has been looked up."""

    @property
    def on_air(self) -> Bools:
        return np.not_equal(self.band, OFF_AIR)

    @property
    def transmitting(self) -> Bools:
        """On the air, and not silent."""
        return self.on_air & (self.controls["silent"] == 0) if "silent" in self.controls else self.on_air

    @property
    def unblocked_band(self) -> Ints:
        """`band`, as other users feel it."""
        return self.band if self.blocked is None else np.where(self.blocked, OFF_AIR, self.band)

    def without_blocked(self) -> "Actions":
        """A blocked user is off the air, or on its second band alone."""
        if self.blocked is None or self.second_band is None:
            return Actions(self.unblocked_band, self.second_band, self.controls)
        band = np.where(self.blocked, self.second_band, self.band)
        return Actions(band, np.where(self.blocked, OFF_AIR, self.second_band), self.controls)

    def among(self, kept: Bools) -> "Actions":
        """With all other users off the air."""
        second = None if self.second_band is None else np.where(kept, self.second_band, OFF_AIR)
        return Actions(np.where(kept, self.band, OFF_AIR), second, self.controls)

    def as_sensed(self) -> "Actions":
        """Only the bands on which users really send."""
        return self.without_blocked().among(self.transmitting)

    def __getitem__(self, rounds: Any) -> "Actions":
        second = None if self.second_band is None else self.second_band[rounds]
        return Actions(self.band[rounds], second, {name: values[rounds] for name, values in self.controls.items()})

    def moved(self, user: int | Ints, band: int | Ints, controls: Mapping[str, float | Floats]) -> "Actions":
        """These actions, but with this user on this band alone, and with these controls.

        In many rounds, the users are flat indices.
        """

        def altered(values: Numbers, value: float | Numbers) -> Numbers:
            values = values.copy()
            values.flat[user] = value
            return values

        second = None if self.second_band is None else altered(self.second_band, OFF_AIR)
        changed = {name: altered(self.controls[name], value) for name, value in controls.items()}
        return Actions(altered(self.band, band), second, {**self.controls, **changed})

    def occupancy(self, bands: int) -> Ints:
        """Users on each band: [round, band]."""
        rounds, width = len(self.band), bands + 1
        cells = self.band + np.arange(1, rounds * width, width)[:, None]
        counts = np.bincount(cells.ravel(), minlength=rounds * width).reshape(rounds, width)[:, 1:]
        return counts if self.second_band is None else counts + Actions(self.second_band).occupancy(bands)


class Block:
    """Consecutive rounds. Each column is an attribute, [round, user]. One of COLUMNS that is not in use is None."""

    def __init__(self, first: int, band: Ints, throughput: Floats, **others: Numbers | None) -> None:
        self.first, self.band, self.throughput = first, band, throughput
        self.rounds, self.end = len(band), first + len(band)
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
            dtype, absent, _ = column_of(name)
            parts = [each.columns.get(name, np.broadcast_to(dtype(absent), each.band.shape)) for each in blocks]
            columns[name] = np.concatenate(parts)
        return cls(blocks[0].first, **columns)

    @classmethod
    def of_rows(cls, first: int, rows: Sequence[Row]) -> "Block":
        """A column that only some of the rounds have is absent in the others. A row may stand many times."""
        columns, users = {}, len(rows[0]["band"])
        new = [0, *compress(count(1), map(is_not, rows[1:], rows))]
        times, rows = np.diff(new, append=len(rows)), [rows[index] for index in new]
        for name in set[str]().union(*rows):
            dtype, absent, _ = column_of(name)
            nobody = np.full(users, absent)
            values = np.concatenate([row.get(name, nobody) for row in rows])
            columns[name] = values.astype(dtype, copy=False).reshape(-1, users)
        return cls(
            first,
            **{name: values.repeat(times, axis=0) if times.max() > 1 else values for name, values in columns.items()},
        )
