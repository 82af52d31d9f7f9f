"""What each user finds on its bands, where local primaries or sensing errors make that differ between users."""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers
from bandshare_channel.caches import NoCaches
from bandshare_channel.draws import draw_binomial, each_stream
from bandshare_channel.models.slots.senders import DrawnSlots
from bandshare_channel.world.site import Site


class Sensing:
    """Its results are [user, band]. Errors are drawn only on the bands that a user is on."""

    def __init__(self, site: Site, caches: NoCaches) -> None:
        self.local = site.local
        self.spectrum = site.world.spectrum
        self.users = site.graph.size
        self.bands = site.world.bands
        self.same_slots_for_all = not (self.local or self.spectrum.false_alarm)
        """Whether all users can use the same slots. A missed detection costs none."""
        self.expected = caches.last(self._expected)
        self._primaries = site.rng("local primaries")
        self._errors = site.rng("sensing")
        self._of_each_run = [run.local for run in site.runs if run.local]

    def _expected(self, availability: Floats) -> Floats:
        """The share of the slots that each user takes for free."""
        free = self.for_each_user(availability) * (1 if self.local is None else self.local.idle)
        return free * (1 - self.spectrum.false_alarm) + (1 - free) * self.spectrum.missed_detection

    def found_free(self, drawn: DrawnSlots, actions: Actions, free_shares: Floats) -> Floats:
        """The same in a round that the model played slot by slot. On a user's other bands it is the mean."""
        slots = self.spectrum.slots
        users = np.flatnonzero(actions.on_air)
        busy = np.rint((1 - drawn.free[0, : len(users)]) * slots).astype(np.int64)
        missed = draw_binomial(self._errors, busy, np.full(len(users), self.spectrum.missed_detection), users)
        found = self._expected(free_shares)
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
        for bands in (actions.band, actions.second_band):
            if bands is not None and self.spectrum.has_errors:
                users = np.flatnonzero(bands != OFF_AIR)
                cells = users, bands[users]
                free = usable[cells]
                each = np.ones(len(users))
                usable[cells] = free - draw_binomial(self._errors, free, self.spectrum.false_alarm * each, users)
                missed[cells] = draw_binomial(self._errors, slots - free, self.spectrum.missed_detection * each, users)
        return usable, (usable + missed) / slots

    def for_each_user(self, values: Numbers) -> Numbers:
        """From [band] or [run, band]."""
        rows = np.atleast_2d(values)
        return rows.repeat(self.users // len(rows), axis=0)
