"""The primary users: each band's availability in each round, and the slots that they really leave free."""

from typing import Protocol

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.draws import draw_binomial, stream
from bandshare_channel.world.spectrum_chain import ChainPath, chain_of
from bandshare_protocol.seeds import derive_seed
from bandshare_protocol.world.settings import World

_NEVER = 2**62
"""More rounds than any run has."""


class Primaries(Protocol):
    def free_slots(self, first: int, availability: Floats) -> Ints:
        """[round, band] for the rounds from `first`, whose availability is [round, band]. Call it in order."""


def primaries_of(world: World, replay: Floats | None) -> Primaries:
    slots = world.spectrum.slots
    if replay is not None:
        return Replayed(replay, slots)
    if not world.spectrum.burst:
        return Independent(stream(world.seed, "primaries"), slots)
    # Released results rest on Generator's geometric draws, which are not RandomState's. They are the same from
    # NumPy 2.0 to 2.6, and tests/golden fails on a version that changes them.
    rng = np.random.Generator(np.random.PCG64(derive_seed(world.seed, "primaries")))
    return Bursty(rng, slots, world.spectrum.burst)


class Independent:
    """Each slot is free with the band's availability, whatever came before."""

    def __init__(self, rng: np.random.RandomState, slots: int) -> None:
        self.rng = rng
        self.slots = slots

    def free_slots(self, first: int, availability: Floats) -> Ints:
        return draw_binomial(self.rng, self.slots, availability)


class Replayed:
    """A recording's free share of each band, [round, band], played in a loop."""

    def __init__(self, shares: Floats, slots: int) -> None:
        self.free = np.rint(shares * slots).astype(np.int64)

    def free_slots(self, first: int, availability: Floats) -> Ints:
        return self.free[np.arange(first, first + len(availability)) % len(self.free)]


class Bursty:
    """Each band is a two-state Markov chain over slots, which runs on from one round to the next."""

    def __init__(self, rng: np.random.Generator, slots: int, bursts: list[float]) -> None:
        self.rng = rng
        self.slots = slots
        self.bursts = bursts
        self.free_next: dict[int, bool] = {}

    def free_slots(self, first: int, availability: Floats) -> Ints:
        return np.array([[self._round(*band) for band in enumerate(row)] for row in availability.tolist()])

    def _round(self, band: int, availability: float) -> int:
        if availability in (0, 1):
            self.free_next[band] = bool(availability)
            return int(availability) * self.slots
        if band not in self.free_next:
            self.free_next[band] = self.rng.random() < availability
        leaves = 1 / self.bursts[band]
        arrives = min(1.0, leaves * (1 - availability) / availability)
        starts_free = self.free_next[band]
        left = self.slots
        free = 0
        while True:
            # Stays are geometric and so memoryless: the one that the round's end cuts short can be redrawn.
            pairs = int(1.2 * left / (1 / leaves + 1 / arrives)) + 4
            stays = np.empty(2 * pairs, np.int64)
            free_stays = slice(0 if starts_free else 1, None, 2)
            stays[free_stays] = self.rng.geometric(arrives, pairs)
            stays[int(starts_free) :: 2] = self.rng.geometric(leaves, pairs)
            ends = np.minimum(stays, left + 1).cumsum()
            free += int(np.diff(np.minimum(ends, left), prepend=0)[free_stays].sum())
            if ends[-1] > left:
                self.free_next[band] = starts_free == (np.searchsorted(ends, left, side="right") % 2 == 0)
                return free
            left -= int(ends[-1])


class Schedule:
    """A world's availability and its changes. Of two changes in one round, the later in the scenario wins.

    With `replay`, the free share of [round, band] in a recording, each round has the availability that is replayed.
    Under a chain it has that of the chain's state. The `public` schedule, which users are told, has only the means.
    """

    def __init__(self, world: World, replay: Floats | None = None, public: bool = False) -> None:
        self.known = world.spectrum.availability is not None
        """False for radios in a spectrum that nobody has measured. All bands then count as equally good."""
        first = world.spectrum.availability or [1.0] * world.bands
        self.spectra: Floats = np.array([first, *(change.availability for change in world.changes)])
        self._changes = world.changes
        self._starts = np.array([change.round for change in world.changes], dtype=np.int64)
        self._periods = np.array([change.every or _NEVER for change in world.changes], dtype=np.int64)
        self._replayed: Ints | None = None
        if replay is not None:
            slots = world.spectrum.slots
            self.spectra, phases = np.unique(np.rint(replay * slots) / slots, axis=0, return_inverse=True)
            self._replayed = phases.ravel()
        self._path: ChainPath | None = None
        if world.spectrum.chain and not public:
            self._path = ChainPath(chain_of(world.spectrum.chain), world.seed)
            self.spectra = self._path.chain.spectra
        self.ever_free: Bools = np.broadcast_to(np.greater(first, 0), self.spectra.shape)
        """[phase, band]. A band that a recording or a chain has busy in one round is not blocked, but only busy."""
        if replay is None and self._path is None:
            self.ever_free = self.spectra > 0

    def last_change(self, rounds: int, repeats: bool = True) -> int:
        """The last of so many rounds that brings a new availability, or 0. Without `repeats`, one-off changes only."""
        if self._path:  # any round may bring one
            return max(rounds - 1, 0) if repeats else 0
        if self._replayed is not None:
            looked_at = min(rounds, len(self._replayed) + 1)
            changed = np.flatnonzero(np.diff(self.phases(rounds - looked_at, looked_at)))
            return rounds - looked_at + int(changed[-1]) + 1 if repeats and len(changed) else 0
        counted = (self._starts < rounds) & (repeats | (self._periods == _NEVER))
        return int((rounds - 1 - (rounds - 1 - self._starts) % self._periods)[counted].max(initial=0))

    def phases(self, first: int, count: int) -> Ints:
        """For each of `count` rounds, the row of `spectra` that holds in it."""
        if self._path:
            return self._path.states(first, count)
        if self._replayed is not None:
            return self._replayed[np.arange(first, first + count) % len(self._replayed)]
        phases = np.zeros(count, np.int64)
        if not self._changes:
            return phases
        since = np.where(self._starts <= first, (first - self._starts) % self._periods, _NEVER)
        if since.min() < _NEVER:
            phases[0] = len(since) - np.argmin(since[::-1])
        wait = np.where(self._starts > first, self._starts - first, self._periods - since)
        for index in np.flatnonzero(wait < count):
            phases[wait[index] :: self._periods[index]] = index + 1
        return phases[np.maximum.accumulate(np.where(phases > 0, np.arange(count), 0))]

    def availability(self, first: int, count: int) -> Floats:
        """[round, band]."""
        return self.spectra[self.phases(first, count)]
