"""Users' ways as straight lines between knots."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from bandshare_channel.arrays import Floats, Ints, Numbers


@dataclass(frozen=True)
class Tracks:
    """The knots are sorted by user and then by time. Before its first knot and after its last, a user stands there."""

    user: Ints
    seconds: Floats
    """From the start of the run."""
    places: Floats
    """[knot, 2]."""

    def at(self, seconds: Floats) -> Floats:
        """[instant, user, 2]."""
        points = np.empty((len(seconds), len(self._of_each_user)), np.complex128)
        for user, (times, places) in enumerate(self._of_each_user):
            points[:, user] = np.interp(seconds, times, places)
        return points.view(np.float64).reshape(len(seconds), -1, 2)

    @cached_property
    def _of_each_user(self) -> list[tuple[Floats, Numbers]]:
        """Its times, and its places as x + iy."""
        points = self.places[:, 0] + 1j * self.places[:, 1]
        firsts = self.user.searchsorted(np.arange(self.user[-1] + 2)).tolist()
        return [(self.seconds[first:end], points[first:end]) for first, end in pairwise(firsts)]
