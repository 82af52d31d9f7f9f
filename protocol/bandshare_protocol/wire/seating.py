"""What a user is told before the first round. Nothing else about the world reaches its rule."""

from dataclasses import dataclass
from typing import Any, Literal

from bandshare_protocol.world.settings import Announcing, Payoff

OverPeriod = Literal["mean", "last"]
"""How a field of the outcome is carried over the rounds between two decisions."""


@dataclass(frozen=True, slots=True)
class Public:
    """What every user knows."""

    users: int
    """0 for a rule that does not ask to know it."""
    bands: int
    rounds: int
    payoff: Payoff
    band_edges: list[list[float]] | None = None
    """Each band's [low, high] in hertz, if the scenario gives them."""


@dataclass(slots=True)
class Place:
    """What one user knows about itself. It is on the air from round `join` until just before `leave`."""

    user: int
    name: str
    seed: int
    rule: str
    parameters: dict[str, Any]
    neighbours: tuple[int, ...]
    weights: tuple[float, ...]
    join: int
    leave: int
    announce: Announcing | None = None
    """None for a rule that does not talk."""
    max_throughput: float = 1.0
    needs: tuple[str, ...] | None = None
    """The further fields that each of its outcomes has."""
    controls: dict[str, tuple[float, ...]] | None = None
    """For each control of the model, the values that it may choose, in the scenario's order."""
    clock: tuple[int, int] | None = None
    """Its period and its phase, in rounds. None if it decides in every round."""
    over_period: dict[str, OverPeriod] | None = None
    """With a clock, for those of its `needs` for which the model declares it."""
    control_ranges: dict[str, tuple[float, float]] | None = None
    """The low and the high end of each control that it may set to any number between. `controls` has its levels."""
