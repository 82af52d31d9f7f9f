"""What each user finds on its bands, where local primaries or sensing errors make that differ between users."""

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers
from bandshare_channel.block import Actions
from bandshare_channel.draws import draw_binomial, each_stream
from bandshare_channel.models.slots.senders import DrawnSlots
from bandshare_channel.network import Network


class Sensing:
    """Its results are [user, band]. Errors are drawn only on the bands that a user is on."""

    def __init__(self, network: Network) -> None:
        self.local, self.spectrum, self.users = network.local, network.world.spectrum, network.graph.size
        self.bands = network.world.bands
        self._primaries, self._errors = network.rng("local primaries"), network.rng("sensing")
        self._of_each_run = [run.local for run in network.runs if run.local]

    def expected(self, availability: Floats) -> Floats:
        """The share of the slots that each user takes for free."""
        free = self.for_each_user(availability) if self.local is None else availability * self.local.idle
        return free * (1 - self.spectrum.false_alarm) + (1 - free) * self.spectrum.missed_detection

    def found_free(self, drawn: DrawnSlots, actions: Actions) -> Floats:
        """The same in a round that the model played slot by slot. Only each user's own band counts."""
        slots, users = self.spectrum.slots, np.flatnonzero(actions.on_air)
        busy = np.rint((1 - drawn.free[0, : len(users)]) * slots).astype(np.int64)
        missed = draw_binomial(self._errors, busy, np.full(len(users), self.spectrum.missed_detection), users)
        found = np.zeros((self.users, self.bands))
        found[users, actions.band[users]] = np.minimum(drawn.usable[0, : len(users)] + missed / slots, 1)
        return found

    def measured(self, free_everywhere: Ints, actions: Actions) -> tuple[Ints, Floats]:
        """The slots that each user can use in one round, and the share that it takes for free."""
        slots = self.spectrum.slots
        if self.local is None:
            usable = self.for_each_user(free_everywhere)
        else:
            runs = zip(self._of_each_run, each_stream(self._primaries), np.atleast_2d(free_everywhere), strict=True)
            usable = np.concatenate([local.free_slots(rng, slots, free) for local, rng, free in runs])
        missed = np.zeros_like(usable)
        for bands in (actions.band, actions.second_band) if self.spectrum.has_errors else ():
            if bands is not None:
                users = np.flatnonzero(bands != OFF_AIR)
                cells, errors = (users, bands[users]), self._errors
                free, chances = usable[cells], np.ones(len(users))
                usable[cells] = free - draw_binomial(errors, free, self.spectrum.false_alarm * chances, users)
                missed[cells] = draw_binomial(errors, slots - free, self.spectrum.missed_detection * chances, users)
        return usable, (usable + missed) / slots

    def for_each_user(self, values: Numbers) -> Numbers:
        """From [band] or [run, band]."""
        rows = np.atleast_2d(values)
        return rows.repeat(self.users // len(rows), axis=0)
