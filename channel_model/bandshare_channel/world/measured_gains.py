"""Gains that were measured on each band, at one time or at many."""

from dataclasses import dataclass

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Measurements:
    """Each entry gives one gain from its time on, and they are sorted by time.

    A gain's first entry holds from the start of the run. A gain with no entry has no path.
    """

    seconds: Floats
    user: Ints
    other: Ints
    """The gain is from its transmitter."""
    band: Ints
    at_transmitter: Bools
    """Whether the gain is to the user's transmitter. If no entry is, a transmitter hears what its receiver does."""
    gain_db: Floats

    def cells(self, users: int, bands: int) -> Ints:
        """Each entry's flat index into [end, band, user, other], where the receivers' end is the first."""
        return np.asarray(
            ((self.at_transmitter * bands + self.band) * users + self.user) * users + self.other, np.int64
        )

    def first_entries(self, users: int, bands: int) -> Ints:
        return np.unique(self.cells(users, bands), return_index=True)[1]

    def vary(self, users: int, bands: int) -> bool:
        """Whether some gain was measured more than once."""
        return len(self.first_entries(users, bands)) < len(self.seconds)

    def best_own_db(self, users: int) -> Floats:
        """Each link's own gain, on its best band at its best time."""
        own = (self.user == self.other) & ~self.at_transmitter
        best = np.full(users, -np.inf)
        np.maximum.at(best, self.user[own], self.gain_db[own])
        return best
