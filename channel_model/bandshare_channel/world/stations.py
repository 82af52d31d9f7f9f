"""The stations of access points that serve several. An access point with all its stations is one user."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bandshare_channel.arrays import Floats, Ints

MAX_STATIONS = 100_000
MAX_STATIONS_OF_A_USER = 100

Names = NDArray[np.str_]


@dataclass(frozen=True)
class Stations:
    """They are numbered in the order of their users, and every user has at least one."""

    owners: Ints
    """[station]: its user."""
    places: Floats
    """[station, 2], in metres."""
    names: Names
    """[station]: what a file calls it, or "" if it has no name."""
    farthest: Ints
    """[user]: its station that is farthest away, or the first of those that are equally far."""

    @classmethod
    def around(cls, positions: Floats, owners: Ints, places: Floats, names: Names | None = None) -> Self:
        """`positions` are the users', and `owners` must rise."""
        metres = np.hypot(*(places - positions[owners]).T).round(4)  # places are rounded, which must not break a tie
        farthest_first = np.lexsort((-metres, owners))
        farthest = farthest_first[np.searchsorted(owners, np.arange(len(positions)))]
        return cls(owners, places, np.full(len(owners), "") if names is None else names, farthest)
