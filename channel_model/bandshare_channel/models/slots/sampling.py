"""The seeded sample that stands in for a mean which has no short formula. It is the same in every run."""

from functools import lru_cache

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.draws import stream

SOBOL_COLUMNS = 32
"""Later columns of Sobol's sequence are uneven in a small sample, so these are used again in another order."""


def even_draws(rows: int, columns: int, first: int = 0) -> Floats:
    """Numbers between 0 and 1, spread far more evenly than random ones. `rows` must be a power of 2."""
    blocks = [_block(rows, index) for index in range(first // SOBOL_COLUMNS, (first + columns) // SOBOL_COLUMNS + 1)]
    return np.hstack(blocks)[:, first % SOBOL_COLUMNS :][:, :columns]


@lru_cache(256)
def _block(rows: int, index: int) -> Floats:
    rng = stream(index, "even draws")
    cells = _sobol_cells(rows) ^ rng.randint(rows, size=SOBOL_COLUMNS)
    return np.asarray(((cells[rng.permutation(rows)] if index else cells) + 0.5) / rows)


@lru_cache(16)
def _sobol_cells(rows: int) -> Ints:
    from scipy.stats import qmc  # slow to import

    return np.asarray(qmc.Sobol(SOBOL_COLUMNS, scramble=False).random(rows) * rows, np.int64)


class EvenDraws:
    """Hands out the columns of `even_draws` in turn, in place of a run's random numbers. A row is a round."""

    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.used = 0

    def __call__(self, users: Ints, count: int) -> Floats:
        draws = even_draws(self.rounds, len(users) * count, self.used)
        self.used += len(users) * count
        return draws.reshape(self.rounds, len(users), count)


def outcomes_of(chances: Floats, most: int) -> tuple[Bools, Floats]:
    """The ways in which independent events may turn out, as [round, event, way], and each way's weight.

    `chances` is [round, event]. If there are over `most` ways, a sample of that many stands for them.
    """
    rounds = len(chances)
    open_ = np.flatnonzero(((chances > 0) & (chances < 1)).any(axis=0))
    odds = chances[:, open_, None]
    if 2 ** len(open_) <= most:
        happen = np.arange(2 ** len(open_)) >> np.arange(len(open_))[:, None] & 1 == 1
        weights = np.where(happen, odds, 1 - odds).prod(axis=1)
    else:
        happen = even_draws(rounds * most, len(open_)).reshape(rounds, most, -1).swapaxes(1, 2) < odds
        weights = np.full((rounds, most), 1 / most)
    ways = np.repeat(chances[:, :, None] > 0, weights.shape[1], axis=2)
    ways[:, open_] = happen
    return ways, weights


def corrected_mean(values: Floats, controls: Floats) -> Floats:
    """The mean of each column, less the part that a control variate explains whose true mean is 0."""
    deviations = controls - controls.mean(axis=0)
    slopes = (deviations * values).mean(axis=0) / ((deviations**2).mean(axis=0) + 1e-12)
    return np.asarray(values.mean(axis=0) - slopes * controls.mean(axis=0))


def power_of_two(wanted: float, least: int, most: int) -> int:
    """The size of a sample: the first power of 2 from `wanted` up, within the limits."""
    size = least
    while size < min(wanted, most):
        size *= 2
    return size
