"""The definition of a learner's observation and action."""

from typing import Literal

from bandshare_protocol.validation import Settings
from bandshare_protocol.world.settings import Announcing

BAND = "band"
MESSAGE = "message"
THROUGHPUT = "throughput"
SENT = "sent_mbps"
"""With traffic, what a user really sent. Its THROUGHPUT is then the rate at which it did."""
SENSED = "sensed"
NEIGHBOURS = "neighbours"
HEARD = "heard"
HEARD_MESSAGE = "heard_message"
MAX_THROUGHPUT = "max_throughput"
KNOWN_IN_ADVANCE = ("quality", "round", "user", "users")
"""These are about the coming round. All other features are about the last one."""


class Feature(Settings):
    """One named part of an observation. A value is divided if it is relative, then clipped, shifted and scaled."""

    name: str
    length: int = 1
    """How many values it has, such as one for each band."""
    listed_by: Literal["neighbour", "station"] | None = None
    """Such a list is sorted, and cut or filled up to `length`."""
    choices: tuple[float, ...] = ()
    """If there are any, a value becomes a 1 at its choice and 0 at the others."""
    is_relative: bool = False
    """Whether it is a share of the user's `max_throughput`."""
    low: float = 0.0
    high: float = 1.0
    blank: float = 0.0
    """What stands for a value that has not been measured."""
    centre: float = 0.0
    spread: float = 1.0
    is_logarithmic: bool = False
    """Whether x then becomes ±ln(1 + |x|), which suits numbers of any size."""

    @property
    def size(self) -> int:
        return self.length * max(1, len(self.choices))


class ActionField(Settings):
    """The band, a control or the message."""

    name: str
    values: tuple[float, ...]
    is_range: bool = False
    """Whether it takes any number from its first value to its last."""

    @property
    def scores(self) -> int:
        return 1 if self.is_range else len(self.values)


class Layout(Settings):
    format: Literal[1] = 1
    bands: int
    features: tuple[Feature, ...]
    history: int
    action: tuple[ActionField, ...]
    is_continuous: bool
    """Whether an environment's action is the scores themselves, from −1 to 1."""
    held: dict[str, float]
    """The controls that had only one value in training. A policy leaves them to the scenario."""
    needs: tuple[str, ...]
    """What a rule must ask for, to be told all that the features take."""
    announce: Announcing | None
    senses: bool
    """Whether NEIGHBOURS counts where they were sensed, and not where they were last heard."""
    unit: str | None
    """Only for the observation in which nothing is scaled: that of the throughput, which is then SENT."""

    @property
    def chosen_controls(self) -> list[ActionField]:
        """Those that a policy sets."""
        return [field for field in self.action if field.name not in (BAND, MESSAGE, *self.held)]

    @property
    def inputs(self) -> int:
        return self.history * sum(feature.size for feature in self.features)

    @property
    def scores(self) -> int:
        return sum(field.scores for field in self.action)
