"""What a user is told before the first round. Nothing else about the world reaches its rule."""

from dataclasses import dataclass
from typing import Any

from bandshare_protocol.settings import Announcing, Payoff


@dataclass(frozen=True, slots=True)
class Public:
    """What every user knows."""

    users: int
    bands: int
    rounds: int
    payoff: Payoff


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
