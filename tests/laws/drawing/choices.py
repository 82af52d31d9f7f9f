"""What all parts of the strategy share. The first of any choices is the plainest: failures shrink to it."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from hypothesis import strategies as st

from tests.laws.case import RADIO_MODELS

MOVEMENT = "movement"
CHANGING_GAINS = "a Doppler, or a survey over time"
TRAFFIC = "traffic"
FEATURES = (MOVEMENT, CHANGING_GAINS, TRAFFIC)
"""A world with none of these stands still."""

SPOTS = list(product([1, 9, 33, 74], [2, 13]))
"""In metres, from links that drown each other to links that hardly meet."""


def keys(**table):
    """A table of those that have a value."""
    return {key: value for key, value in table.items() if value is not None and value != {}}


@dataclass
class Choices:
    draw: Any
    model: str
    rounds: int
    learning: bool
    seeded_users: bool
    users: int = 0
    bands: int = 0
    features: tuple = ()
    widths: tuple = ()
    """Those that users may have, in a world in which they bond channels. It has no primaries."""

    @property
    def is_radio(self):
        return self.model in RADIO_MODELS

    def one_of(self, *choices):
        return self.draw(st.sampled_from(choices))

    def several(self, count, *choices):
        return [self.one_of(*choices) for _ in range(count)]

    def sometimes(self, *choices):
        """None in two draws of three."""
        return self.one_of(*choices) if self.one_of(False, False, True) else None

    def rarely(self, *choices):
        """None in three draws of four."""
        return self.one_of(*choices) if self.one_of(False, False, False, True) else None

    def if_seeded(self, *choices):
        return choices if self.seeded_users else ()
