"""What all users do in a round, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_protocol.wire.controls import SILENT

_OFF_AIR = np.array(OFF_AIR, np.int8)
"""An array is a quicker operand than a plain number."""
_IDLE = "is idle"
"""Kept among the controls, which every copy of some actions passes on."""


@dataclass(slots=True)
class Actions:
    """What everyone does. Each array is [user] for one round, or [round, user]. A user off the air has the band −1."""

    band: Ints
    second_band: Ints | None = None
    """None if nobody is on two bands."""
    controls: Mapping[str, Floats] = field(default_factory=dict)
    blocked: Bools | None = None
    """Those whose first band is never free for them, where that has been looked up."""

    @classmethod
    def of(cls, band: Ints, second_band: Ints | None, controls: Mapping[str, Floats]) -> "Actions":
        """Leaves the second bands out if nobody has one."""
        in_use = second_band is not None and second_band.max() != OFF_AIR
        return cls(band, second_band if in_use else None, controls)

    @property
    def on_air(self) -> Bools:
        return np.not_equal(self.band, _OFF_AIR)

    @property
    def transmitting(self) -> Bools:
        """On the air, and not silent."""
        return self.on_air & (self.controls[SILENT] == 0) if SILENT in self.controls else self.on_air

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

    def swapped(self) -> "Actions":
        """Each user on two bands has its second band first."""
        if self.second_band is None:
            return self
        has_two = self.second_band != OFF_AIR
        return Actions(
            np.where(has_two, self.second_band, self.band), np.where(has_two, self.band, OFF_AIR), self.controls
        )

    def copy(self) -> "Actions":
        second = None if self.second_band is None else self.second_band.copy()
        return Actions(self.band.copy(), second, {name: values.copy() for name, values in self.controls.items()})

    def key(self) -> tuple[bytes, ...]:
        """Equal for equal actions."""
        second = b"" if self.second_band is None else self.second_band.tobytes()
        return self.band.tobytes(), second, *[values.tobytes() for values in self.controls.values()]

    def among(self, kept: Bools) -> "Actions":
        """With all other users off the air."""
        second = None if self.second_band is None else np.where(kept, self.second_band, OFF_AIR)
        return Actions(np.where(kept, self.band, OFF_AIR), second, self.controls)

    def silenced(self, users: Bools) -> "Actions":
        """These users stay on their bands, and send no data."""
        silent = np.maximum(self.controls.get(SILENT, 0.0), users)
        return Actions(self.band, self.second_band, {**self.controls, SILENT: silent}, self.blocked)

    def without_idle(self, idle: Bools) -> "Actions":
        """As a model is asked about them while these users have nothing to send: those are off the air."""
        left = self.among(~idle)
        return Actions(left.band, left.second_band, {**self.controls, _IDLE: 1.0 * (idle & self.on_air)})

    @property
    def idle(self) -> Bools | None:
        """Those who are off the air only since they have nothing to send. None in a world without traffic."""
        return self.controls[_IDLE] > 0 if _IDLE in self.controls else None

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
        rounds = len(self.band)
        width = bands + 1
        cells = self.band + np.arange(1, rounds * width, width)[:, None]
        counts = np.bincount(cells.ravel(), minlength=rounds * width).reshape(rounds, width)[:, 1:]
        return counts if self.second_band is None else counts + Actions(self.second_band).occupancy(bands)


class Announcements(NamedTuple):
    """For each user, the size of what it announces. The channel model never sees the content."""

    sizes: Ints
    """In bytes, and 0 for a user who announces nothing."""
    counts: Ints
    """Of the numbers beside the band."""

    @classmethod
    def none(cls, users: int) -> "Announcements":
        return cls(np.zeros(users, np.int32), np.zeros(users, np.int32))
