"""Random draws that do not change with NumPy's version, nor with the runs that are played beside a run.

NumPy may change what `Generator` draws, and did so for binomials in 2.5. It promises never to change `RandomState`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import PCG64, RandomState

from bandshare_channel.arrays import Floats, Ints, Numbers, run_by_run
from bandshare_protocol.seeds import derive_seed

NOBODY = -1
"""Stands for the user of a draw that its run would not make if played alone. That draw is 0, and uses no stream."""
KEY_STEP = np.uint64(0x9E3779B97F4A7C15)
"""From one key of `hashed_uniform` to the next of a sequence."""


def stream(seed: int, purpose: str) -> RandomState:
    return RandomState(PCG64(derive_seed(seed, purpose)))


@dataclass
class Streams:
    """One for each of the runs that are played side by side."""

    seeds: Sequence[int]
    purpose: str
    users: int
    """Of one run."""

    @cached_property
    def each(self) -> list[RandomState]:
        return [stream(seed, self.purpose) for seed in self.seeds]


Rng = RandomState | Streams


class Normals:
    """So many standard normal numbers at a time for each run, from that run's stream."""

    def __init__(self, seeds: Sequence[int], purpose: str, counts: Sequence[int]) -> None:
        self._runs = [(stream(seed, purpose), count) for seed, count in zip(seeds, counts, strict=True)]

    def draw(self) -> Floats:
        parts = [rng.standard_normal(count) for rng, count in self._runs]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def hashed_uniform(keys: Numbers) -> Floats:
    """A draw from 0 to 1 for each 64-bit key, which needs no stream. This is SplitMix64's mixing."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> shift)) * np.uint64(factor)
    return np.asarray(((keys ^ (keys >> 31)) >> 11) / 2.0**53)


def each_stream(rng: Rng) -> list[RandomState]:
    return rng.each if isinstance(rng, Streams) else [rng]


def draw_for(rng: Rng, method: str, users: Ints, *arguments: Any, count: int | None = None) -> Any:
    """One draw by this method of RandomState for each entry of `users`, from the stream of that user's run.

    With `count`, each gets a row of so many.
    """
    row = () if count is None else (count,)
    if not isinstance(rng, Streams) or not len(users):
        return getattr(each_stream(rng)[0], method)(*arguments, size=(len(users), *row))

    def of_a_run(run: int, users: Ints, *arguments: Any) -> Any:
        size = len(users), *row
        return np.zeros(size) if run == NOBODY else getattr(rng.each[run], method)(*arguments, size=size)

    return run_by_run(of_a_run, users // rng.users, users, *arguments)


def draw_binomial(rng: Rng, trials: Ints | int, chances: Floats, users: Ints | None = None) -> Ints:
    """Successes in each cell. A cell with no trials or no chance takes nothing from the stream.

    With the streams of several runs, `users` says whose each cell is.
    """
    possible = trials * chances > 0
    if isinstance(rng, RandomState) and np.count_nonzero(possible) == possible.size:
        return _binomial(rng, trials, chances)
    successes = np.zeros(possible.shape, np.int64)
    trials = trials if isinstance(trials, int) else trials[possible]
    chances = chances[possible]
    if isinstance(rng, RandomState):
        successes[possible] = _binomial(rng, trials, chances)
    else:
        assert users is not None
        successes[possible] = draw_for(rng, "binomial", users[possible], trials, chances)
    return successes


def _binomial(rng: RandomState, trials: Ints | int, chances: Floats) -> Ints:
    if isinstance(trials, int) and trials == 1:  # what RandomState draws for one trial, without its logarithms
        rare = rng.random_sample(chances.shape) > np.maximum(chances, 1 - chances)
        return np.asarray(rare ^ (chances > 0.5), np.int64)
    return rng.binomial(trials, chances)
