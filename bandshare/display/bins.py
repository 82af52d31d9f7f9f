"""Series over any number of rounds, in a fixed amount of memory."""

import numpy as np

from bandshare_channel.arrays import Floats, Numbers

MOST_POINTS = 1000


class Bins:
    """The sum, least and greatest of some columns, in bins of rounds. When the bins run out, they double in width."""

    def __init__(self, columns: int, most: int = MOST_POINTS) -> None:
        self.rounds = 0
        self.width = 1
        self._most = most
        self._sum, self.low, self.high = np.empty((3, 0, columns))
        """[bin, column]."""

    def add(self, values: Numbers) -> None:
        """Takes the next rounds, [round, column]."""
        first = self.rounds
        self.rounds += len(values)
        starts = np.concatenate((np.arange(0, first, self.width), np.arange(first, self.rounds)))
        while self.rounds > self._most * self.width:
            self.width *= 2
        cuts = np.flatnonzero(np.diff(starts // self.width, prepend=-1))
        self._sum, self.low, self.high = (
            join.reduceat(np.concatenate((kept, values)), cuts)
            for join, kept in ((np.add, self._sum), (np.minimum, self.low), (np.maximum, self.high))
        )

    @property
    def mean(self) -> Floats:
        return self._sum / self._sizes[:, None]

    @property
    def middles(self) -> Floats:
        """The round in the middle of each bin."""
        return np.arange(0, self.rounds, self.width) + (self._sizes - 1) / 2

    @property
    def _sizes(self) -> Floats:
        return np.diff(np.arange(0.0, self.rounds, self.width), append=self.rounds)
