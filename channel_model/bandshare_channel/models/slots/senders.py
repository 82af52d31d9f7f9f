"""Who sends in a slot: those who find their band free of every primary, and raise no false alarm."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.draws import Rng, draw_for
from bandshare_channel.models.slots.sampling import outcomes_of
from bandshare_channel.world.site import Site

PLAYED_SLOTS = 16
"""So many slots of a round are played one by one. See `DrawnSlots` for the others."""

Draws = Callable[[Ints, int], Floats]
"""Gives so many uniform numbers for each of these users, as [round, user, number]."""


def draws_from(rng: Rng) -> Draws:
    """For one round of a run, or of several side by side."""
    return lambda users, count: draw_for(rng, "random_sample", users, count=count)[None]


class Transmissions(NamedTuple):
    """Each user on the air with its band, in rising order, and then each second band."""

    user: Ints
    band: Ints

    @classmethod
    def of(cls, actions: Actions) -> "Transmissions":
        """In many rounds, the users are flat indices."""
        bands = np.ravel(actions.band if actions.second_band is None else (actions.band, actions.second_band))
        listed = np.flatnonzero(bands != OFF_AIR)
        return cls(listed % actions.band.size, bands[listed].astype(np.int64))

    def by_user(self, values: Floats, users: int) -> Floats:
        """Adds up [round, transmission] to [round, user]."""
        cells = self.user + users * np.arange(len(values))[:, None]
        return np.bincount(cells.ravel(), values.ravel(), len(values) * users).reshape(-1, users).astype(np.float64)


class Slots(NamedTuple):
    """Slots that stand for a round. Both arrays are [round, transmission, slot]."""

    sends: Bools
    weights: Floats
    """The share of the round for which a transmission gets that slot's rate. It is 0 where it does not send."""


class DrawnSlots(NamedTuple):
    """A round's first slots, and what they make of the whole round.

    A round of more slots pays a blend of these and of the mean. The blend has the mean and the variance of all the
    round's slots. What holds in every slot, such as that it has one winner, holds for the blend too.
    """

    slots: Slots
    rest: Floats
    """[round, transmission]: the mean's part in the blend."""
    free: Floats
    """[round, transmission]: the share of the round in which no primary was on the band, where the user is."""
    usable: Floats
    """The same without the slots of a false alarm."""


class Senders:
    def __init__(self, network: Site, bands_meet: Bools) -> None:
        """`bands_meet` is [band, other]: whether their users can interfere."""
        world = network.world
        self.local = network.local
        self.bands_meet = bands_meet
        self.slots = world.spectrum.slots
        self.bands = world.bands
        self.alert = 1 - world.spectrum.false_alarm
        self.run_size = network.graph.size // network.graph.runs

    def cells(self, sent: Transmissions) -> Ints:
        """Each one's flat index into [run, band]."""
        return sent.user // self.run_size * self.bands + sent.band

    def idle(self, sent: Transmissions) -> Floats:
        """The chance that all local primaries leave each one a slot."""
        return self.local.idle[sent] if self.local else np.ones(len(sent.user))

    def privately_idle(self, sent: Transmissions) -> Floats:
        """The same for the primaries that reach nobody else."""
        return self.local.privately_idle[sent] if self.local else np.ones(len(sent.user))

    def drawn(self, sent: Transmissions, free_slots: Ints, draws: Draws) -> DrawnSlots:
        """`free_slots` is [round, cell]: what the primaries that reach everyone left."""
        count = min(self.slots, PLAYED_SLOTS)
        cells, firsts, place = np.unique(self.cells(sent), return_index=True, return_inverse=True)
        free = free_slots[:, cells]
        # No number is drawn in vain, since the first columns of a sample are its most even.
        played = free
        if count < self.slots:
            played = np.floor(free * count / self.slots + draws(sent.user[firsts], 1)[:, :, 0])
        order = draws(sent.user[firsts], count).argsort(axis=2, kind="stable") if count > 1 else 0
        clear = (order < played[:, :, None])[:, place]
        if self.local and len(shared := self.local.shared_activity):
            busy = draws(np.zeros(len(shared), np.int64), count) < shared[:, None]
            clear &= ~self.local.blocks(*sent, busy)
        own_luck = draws(sent.user, count)
        idle = self.privately_idle(sent)[:, None]
        sends = clear & (own_luck < idle * self.alert)
        clear &= own_luck < idle

        weight = (np.sqrt(free / np.maximum(played, 1)) / self.slots * (played > 0))[:, place]
        rest = (1 - np.sqrt(played / np.maximum(free, 1)))[:, place]
        mean_free = rest * free[:, place] / self.slots * self.idle(sent)
        return DrawnSlots(
            Slots(sends, sends * weight[:, :, None]),
            rest,
            mean_free + weight * clear.sum(axis=2),
            mean_free * self.alert + weight * sends.sum(axis=2),
        )

    def typical(self, sent: Transmissions, availability: Floats, most: int) -> Slots:
        """About `most` slots or fewer, which give the mean round under each availability of [round, band]."""
        rounds = len(availability)
        bands, place = np.unique(sent.band, return_inverse=True)
        # A band's primary is idle whenever its users send, and matters only to those on bands that overlap it.
        overlaps = np.count_nonzero(self.bands_meet[np.ix_(bands, bands)], axis=1) > 1
        band_free = np.where(overlaps, availability[:, bands], availability[:, bands] > 0)
        shared_busy = self.local.shared_activity * self.local.reach_any(*sent) if self.local else np.zeros(0)
        others = np.append(shared_busy, self.privately_idle(sent) * self.alert)
        ways, weights = outcomes_of(np.hstack((band_free, np.tile(others, (rounds, 1)))), most)
        is_free, busy, is_alert = np.split(ways, np.cumsum([len(bands), len(shared_busy)]), axis=1)
        sends = is_free[:, place] & is_alert
        if len(shared_busy) and self.local:
            sends &= ~self.local.blocks(*sent, busy)
        chances = availability[:, sent.band] * self.idle(sent) * self.alert
        return _with_chances(Slots(sends, sends * weights[:, None]), chances)


def _with_chances(slots: Slots, chances: Floats) -> Slots:
    """Scales each transmission's weights to its true chance to send. One that the sample missed gets a further slot."""
    sends, weights = slots
    missed = (chances > 0) & ~weights.any(axis=2)
    if missed.any():
        sends = np.dstack((sends, sends[:, :, 0] | missed))
        weights = np.dstack((weights, missed))
    return Slots(sends, weights * (chances / np.maximum(weights.sum(axis=2), 1e-300))[:, :, None])
