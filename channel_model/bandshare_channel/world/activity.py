"""The primaries that reach every user, round by round."""

from collections import deque
from collections.abc import Iterable
from itertools import repeat

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.world.primaries import Schedule, primaries_of
from bandshare_channel.world.site import Site

ROUNDS_DRAWN_AHEAD = 128
CELLS_DRAWN_AHEAD = 1 << 20
"""Runs times rounds times bands. Runs side by side draw further ahead, since each run's stream costs a call."""


def chain_keeps_runs_apart(site: Site) -> bool:
    """Each seed has its own states. Only the graph games take an availability for each run, without local primaries."""
    return bool(site.world.spectrum.chain and (site.world.propagation or site.local))


class PrimaryActivity:
    """Its attributes describe the coming round. Many rounds are drawn at once, which gives the same draws.

    Under a chain, the availability of runs side by side is [run, band].
    """

    def __init__(self, site: Site) -> None:
        world = site.world
        self._site = site
        self._public = Schedule(world, public=True)
        """Of a recording or a chain, users know only the means."""
        self._has_chain = world.spectrum.chain is not None
        self.is_drawn = world.spectrum.feedback == "measured" and world.radio is None and not site.pays_as_expected
        """Whether a round has free slots of its own."""
        self._may_block = not self._public.ever_free.all()
        self._streams = [primaries_of(run.world, run.replay) for run in site.runs] if self.is_drawn else []
        self._rounds_ahead = ROUNDS_DRAWN_AHEAD
        if site.joined:
            affordable = CELLS_DRAWN_AHEAD // (len(site.joined) * world.bands)
            self._rounds_ahead = max(ROUNDS_DRAWN_AHEAD, min(world.rounds, affordable))
        self._phase = -1
        self.next_change = 0
        """The next round in which the availability may differ. `enter` must be called for it."""
        self.enter(0)

    def enter(self, round_: int) -> bool:
        """Returns whether the round has another public availability."""
        offset = round_ % self._rounds_ahead
        if offset == 0:
            self._draw_ahead(round_)
        is_new = self._phases[offset] != self._phase
        if is_new:
            self._phase = self._phases[offset]
            self.public_availability = self._public.spectra[self._phase]
            self.availability = self.public_availability
            self.ever_free = self._public.ever_free[self._phase] if self._may_block else None
        if self._site.replay is not None:
            self.availability = self._site.schedule.availability(round_, 1)[0]
        elif self._has_chain:
            self.availability = self._site.schedule.spectra[self._states[offset]]
        self.next_change = self._changes.popleft()
        return is_new

    def free_slots(self, round_: int) -> Ints:
        """[band], or [run, band] for runs side by side."""
        return self._free_slots[round_ % self._rounds_ahead]  # type: ignore[no-any-return]

    def _draw_ahead(self, first: int) -> None:
        phases = self._public.phases(first, self._rounds_ahead)
        self._phases: list[int] = phases.tolist()
        if self._site.replay is None and not self._has_chain:
            last_of_each_phase = np.flatnonzero(np.diff(phases, append=-1))
        else:
            last_of_each_phase = np.arange(self._rounds_ahead)
        self._changes = deque((first + last_of_each_phase + 1).tolist())
        rounds_left = self._site.world.rounds - first + 1
        spectra: Iterable[Floats] = repeat(self._public.spectra[phases[:rounds_left]])
        if self._has_chain:
            states = [run.schedule.phases(first, self._rounds_ahead) for run in self._site.runs]
            self._states = self._by_round(states)
            spectra = (self._site.schedule.spectra[of_a_run[:rounds_left]] for of_a_run in states)
        if self.is_drawn:
            runs = zip(self._streams, spectra, strict=False)
            self._free_slots = self._by_round([primaries.free_slots(first, own) for primaries, own in runs])

    def _by_round(self, by_run: list[Ints]) -> Ints:
        return np.stack(by_run, axis=1) if self._site.joined else by_run[0]
