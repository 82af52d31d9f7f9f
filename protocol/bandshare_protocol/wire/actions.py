"""What a user does in a round, and what it tells its neighbours."""

from typing import NamedTuple

MAX_VALUES = 32

Bands = int | tuple[int, int]
"""A band, or two at once."""


class Action:
    """A band together with some of the model's controls, as in Action(2, power_dbm=14)."""

    __slots__ = ("band", "controls")

    def __init__(self, band: Bands, **controls: float) -> None:
        self.band = band
        self.controls = controls

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Action) and (self.band, self.controls) == (other.band, other.controls)

    def __repr__(self) -> str:
        return (
            f"Action({', '.join([repr(self.band), *(f'{name}={value!r}' for name, value in self.controls.items())])})"
        )


Choice = Bands | Action


def bands_of(choice: Choice) -> tuple[int, ...]:
    bands = choice.band if isinstance(choice, Action) else choice
    return bands if isinstance(bands, tuple) else (bands,)


class Announcement(NamedTuple):
    """What `sender` said in `round`: a band, and any further numbers that its rule adds."""

    sender: int
    round: int
    band: int
    values: tuple[float, ...] = ()

    def encode(self) -> bytes:
        """The JSON payload. The sender is in the topic, where the broker vouches for it."""
        if not self.values:
            return b'{"round":%d,"band":%d}' % (self.round, self.band)
        values = ",".join(map(repr, self.values)).encode()
        return b'{"round":%d,"band":%d,"values":[%b]}' % (self.round, self.band, values)


BYTES_AROUND_VALUES = len(b',"values":[]') - 1
"""What `encode` adds if there are any values, less the comma that the last one lacks."""


def bytes_of_value(value: float) -> int:
    """What `encode` adds for it, with a comma."""
    return len(repr(value)) + 1
