"""The availability of each band in each round."""

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_protocol.settings import World


class Schedule:
    """A world's availability and its changes. Of two changes in one round, the later in the scenario wins."""

    def __init__(self, world: World) -> None:
        self.known = world.spectrum.availability is not None
        """False for radios in a spectrum that nobody has measured. All bands then count as equally good."""
        first = world.spectrum.availability or [1.0] * world.bands
        self.spectra: Floats = np.array([first, *(change.availability for change in world.changes)])
        self._changes = world.changes
        self._starts = np.array([change.round for change in world.changes], dtype=np.int64)
        self._periods = np.array([change.every or 2**62 for change in world.changes], dtype=np.int64)

    def phases(self, first: int, count: int) -> Ints:
        """For each of `count` rounds, the row of `spectra` that holds in it."""
        phases = np.zeros(count, np.int64)
        if not self._changes:
            return phases
        since = np.where(self._starts <= first, (first - self._starts) % self._periods, 2**62)
        if since.min() < 2**62:
            phases[0] = len(since) - np.argmin(since[::-1])
        wait = np.where(self._starts > first, self._starts - first, self._periods - since)
        for index in np.flatnonzero(wait < count):
            phases[wait[index] :: self._periods[index]] = index + 1
        return phases[np.maximum.accumulate(np.where(phases > 0, np.arange(count), 0))]

    def availability(self, first: int, count: int) -> Floats:
        """[round, band]."""
        return self.spectra[self.phases(first, count)]
