"""A Markov chain over all bands, and the states that it takes in a run."""

import math
from bisect import bisect_right
from collections import deque
from functools import lru_cache

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.draws import stream
from bandshare_protocol.world.spectrum_chain import SpectrumChain

ROUNDS_IN_A_STRETCH = 1024
"""Each stretch has its own stream, so it can be drawn again from the state before it. Seeded results rest on this."""
STRETCHES_REMEMBERED = 4096
"""Far more than a block of rounds has. An earlier stretch is reached by starting over."""
STRETCHES_KEPT = 32
"""With their states, since the medium and several metrics ask for the same rounds in turn."""


class MarkovChain:
    """It is irreducible, so it has one stationary distribution."""

    def __init__(self, settings: SpectrumChain) -> None:
        self.spectra: Floats = np.array(settings.states, np.float64) if settings.states else np.eye(settings.size)
        """[state, band]."""
        self.spectra.flags.writeable = False
        transitions = _transitions_of(settings)
        self.stationary = _stationary(transitions)
        self._choices = [_choices(row) for row in (*transitions, self.stationary)]

    @property
    def mean_availability(self) -> list[float]:
        """Without the last digits, so that bands that are equal on paper are equal."""
        return [float(f"{math.fsum(self.stationary * band):.12g}") for band in self.spectra.T]

    @property
    def before_the_start(self) -> int:
        """A further state, from which the next is drawn from the stationary distribution."""
        return len(self.spectra)

    def walk(self, state: int, draws: Floats) -> Ints:
        """The states that follow this one: one for each uniform draw."""
        states = []
        for draw in draws.tolist():
            successors, thresholds = self._choices[state]
            state = successors[bisect_right(thresholds, draw)]
            states.append(state)
        return np.array(states, np.int16)


def chain_of(settings: SpectrumChain) -> MarkovChain:
    """A sweep asks for the same one for every seed."""
    return _chain_of(settings.model_dump_json())


@lru_cache(4)
def _chain_of(settings: str) -> MarkovChain:
    return MarkovChain(SpectrumChain.model_validate_json(settings))


class ChainPath:
    """The chain's state in each round of one seed. Rounds may be asked for in any order, and rising is quickest."""

    def __init__(self, chain: MarkovChain, seed: int) -> None:
        self.chain = chain
        self._seed = seed
        self._states_before = deque([chain.before_the_start], STRETCHES_REMEMBERED)
        """The state before each of the latest stretches, up to the first that was never drawn."""
        self._first_undrawn = 0
        self._kept: dict[int, Ints] = {}

    def states(self, first: int, count: int) -> Ints:
        start, skipped = divmod(first, ROUNDS_IN_A_STRETCH)
        end = math.ceil((first + max(count, 1)) / ROUNDS_IN_A_STRETCH)
        states = np.concatenate([self._stretch(index) for index in range(start, end)], dtype=np.int64)
        return states[skipped : skipped + count]

    def _stretch(self, index: int) -> Ints:
        if index in self._kept:
            return self._kept[index]
        if self._first_undrawn - index >= len(self._states_before):
            self._states_before = deque([self.chain.before_the_start], STRETCHES_REMEMBERED)
            self._first_undrawn = 0
        while self._first_undrawn < index:
            self._draw(self._first_undrawn)
        if len(self._kept) == STRETCHES_KEPT:
            del self._kept[next(iter(self._kept))]
        self._kept[index] = self._draw(index)
        return self._kept[index]

    def _draw(self, index: int) -> Ints:
        draws = stream(self._seed, f"spectrum chain {index}").random_sample(ROUNDS_IN_A_STRETCH)
        states = self.chain.walk(self._states_before[index - self._first_undrawn - 1], draws)
        if index == self._first_undrawn:
            self._states_before.append(int(states[-1]))
            self._first_undrawn += 1
        return states


def _transitions_of(settings: SpectrumChain) -> Floats:
    if settings.transitions:
        return np.array([np.divide(row, math.fsum(row)) for row in settings.transitions])
    assert settings.advance
    stay = np.eye(settings.size)
    return np.asarray((1 - settings.advance) * stay + settings.advance * np.roll(stay, 1, axis=1))


def _stationary(transitions: Floats) -> Floats:
    """By state reduction (Grassmann, Taksar and Heyman, 1985).

    It never subtracts, so rare transitions keep their digits, and unlike a solver it is the same on every processor.
    """
    chances = transitions.copy()
    size = len(chances)
    for last in range(size - 1, 0, -1):
        chances[:last, last] /= math.fsum(chances[last, :last])
        sources = np.flatnonzero(chances[:last, last])
        chances[sources, :last] += chances[sources, last, None] * chances[last, :last]
    weights = np.ones(size)
    for state in range(1, size):
        weights[state] = math.fsum(weights[:state] * chances[:state, state])
        weights[: state + 1] /= math.fsum(weights[: state + 1])  # or a long chain that drifts one way would overflow
    return weights


def _choices(chances: Floats) -> tuple[list[int], list[float]]:
    """The states that have a chance, and the uniform draws at which each gives way to the next."""
    possible = np.flatnonzero(chances)
    return possible.tolist(), chances[possible].cumsum()[:-1].tolist()
