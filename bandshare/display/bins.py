"""Series over any number of rounds, in a fixed amount of memory."""

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Numbers

MOST_POINTS = 1000


class Bins:
    """The sum, least and greatest of some columns, in bins of rounds. When the bins run out, they double in width."""

    def __init__(self, columns: int, most: int = MOST_POINTS) -> None:
        self.rounds = 0
        self.width = 1
        self._most = most
        self._sum, self.low, self.high = np.empty((3, 0, columns))
        """[bin, column]."""
        self._left_out = np.empty(0)

    def add(self, values: Numbers, unknown: Bools | None = None) -> None:
        """Takes the next rounds, [round, column]. A bin leaves out those that are `unknown`, and is NaN if all are."""
        first = self.rounds
        self.rounds += len(values)
        starts = np.concatenate((np.arange(0, first, self.width), np.arange(first, self.rounds)))
        while self.rounds > self._most * self.width:
            self.width *= 2
        cuts = np.flatnonzero(np.diff(starts // self.width, prepend=-1))
        summed = ends = values
        least: np.ufunc = np.minimum
        greatest: np.ufunc = np.maximum
        if unknown is not None:
            summed, ends = (np.where(unknown[:, None], nothing, values) for nothing in (0, np.nan))
            least = np.fmin
            greatest = np.fmax
            self._left_out = np.add.reduceat(np.concatenate((self._left_out, unknown)), cuts)
        self._sum, self.low, self.high = (
            join.reduceat(np.concatenate((kept, new)), cuts)
            for join, kept, new in ((np.add, self._sum, summed), (least, self.low, ends), (greatest, self.high, ends))
        )

    @property
    def mean(self) -> Floats:
        counts = self._sizes - self._left_out if len(self._left_out) else self._sizes
        return np.asarray(self._sum / np.where(counts > 0, counts, np.nan)[:, None])

    @property
    def middles(self) -> Floats:
        """The round in the middle of each bin."""
        return np.arange(0, self.rounds, self.width) + (self._sizes - 1) / 2

    @property
    def _sizes(self) -> Floats:
        return np.diff(np.arange(0.0, self.rounds, self.width), append=self.rounds)
