"""Where moving users have been, as far as a picture needs it. It does not grow with the rounds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bandshare.display.charts import MOTION_STEPS
from bandshare_channel.arrays import Floats, Ints

MOST_FRAMES_IN_A_TRAIL = 10


class Tracks:
    """Positions are [user, coordinate], as `positions_in` gives them for one round."""

    def __init__(self, users: int, coordinates: int) -> None:
        self._low = np.full((users, coordinates), np.nan)
        self._high = np.full((users, coordinates), np.nan)
        self._latest = np.full((1, users, coordinates), np.nan)
        self._distance = 0.0
        self._steps = 0
        self._kept: dict[int, Floats] = {}

    def add(self, first: int, positions: Floats, kept_rounds: Sequence[int]) -> None:
        """Takes in consecutive rounds, and forgets the positions of all but `kept_rounds`."""
        self._low = np.fmin(self._low, np.fmin.reduce(positions))
        self._high = np.fmax(self._high, np.fmax.reduce(positions))
        steps = np.diff(positions, axis=0, prepend=self._latest)
        lengths = np.hypot(steps[..., 0::2], steps[..., 1::2])
        lengths = lengths[lengths > 0]
        self._distance += float(lengths.sum())
        self._steps += len(lengths)
        self._latest = positions[-1:].copy()
        self._kept = {
            round_: self._kept[round_] if round_ < first else positions[round_ - first].copy() for round_ in kept_rounds
        }

    def at(self, round_: int) -> Floats:
        return self._kept[round_]

    @property
    def speed(self) -> float:
        """The mean distance in a round, among the transmitters and receivers that move."""
        return self._distance / max(self._steps, 1)

    @property
    def extent(self) -> Floats:
        """The lower left and the upper right corner of all rounds."""
        if np.isnan(self._low).all():
            return np.array([[0.0, 0.0], [1.0, 1.0]])
        return np.array([np.nanmin(self._low.reshape(-1, 2), axis=0), np.nanmax(self._high.reshape(-1, 2), axis=0)])

    @property
    def corners(self) -> Floats:
        """[lower or upper, user, 2]: those around each transmitter's track. NaN if it was never on the air."""
        return np.array([self._low[:, :2], self._high[:, :2]])

    def companions(self) -> Ints:
        """A number for each user, which those share whose transmitters have kept to one place or one path."""
        kept = np.array([positions[:, :2] for positions in self._kept.values()])
        low = self._low[:, :2]
        travelled = np.nansum(kept - low, axis=0)
        return np.unique(np.hstack((low, self._high[:, :2], travelled)), axis=0, return_inverse=True)[1].ravel()


def in_steps(places: Floats) -> NDArray[np.uint16]:
    """Places from 0 to 1, in two bytes each."""
    return np.asarray(np.rint(np.nan_to_num(places) * MOTION_STEPS), np.uint16)


def trails(rounds: Sequence[int], span: int) -> list[list[int]]:
    """For the frame of each of these rounds: some earlier frames, rising, that lie at most `span` rounds back."""
    oldest = np.searchsorted(rounds, np.subtract(rounds, span)).tolist()
    return [
        np.linspace(first, frame, min(frame - first, MOST_FRAMES_IN_A_TRAIL), endpoint=False, dtype=int).tolist()
        for frame, first in enumerate(oldest)
    ]
