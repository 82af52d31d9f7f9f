"""The radio models slot by slot, and the mean of rounds that a demand cuts short."""

from typing import ClassVar, Protocol

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.caches import Remembered
from bandshare_channel.models.slots.sampling import EvenDraws, corrected_mean, power_of_two
from bandshare_channel.models.slots.senders import PLAYED_SLOTS, DrawnSlots, Draws, Senders, Slots, Transmissions
from bandshare_channel.world.propagation import rounded
from bandshare_channel.world.site import Site

SAMPLED_SENDS = 4096
"""A mean round is taken over enough slots for so many transmissions to be sent in them."""
FEWEST_SLOTS = 64
MOST_SLOTS = 8192
SENDS_IN_ROUNDS = 1 << 14
"""The same for all the slots of a sample of rounds."""
FEWEST_ROUNDS = 64
MOST_ROUNDS = 16_384
SLOTS_OF_A_SAMPLED_MEAN = 16
TOLERATED_SPREAD = 0.02
"""If the usable shares of a round vary by this much, a demand takes at most 0.8% more from their mean."""


class SlotModel(Protocol):
    """What this needs of a radio model."""

    evens_out_fading: ClassVar[bool]
    network: Site
    bands_meet: Bools
    users: int
    bands: int
    slots: int
    demand: Floats
    fades: bool
    by_slots: bool

    def over_slots(self, actions: Actions, sent: Transmissions, slots: Slots, fades: Draws | None) -> Floats: ...


class RadioSlots:
    def __init__(self, model: SlotModel) -> None:
        self.model = model
        self.senders = Senders(model.network, model.bands_meet)
        self.slots = model.slots
        self._slots_of_a_sampled_round = self.slots
        if self.slots > PLAYED_SLOTS:
            self._slots_of_a_sampled_round = PLAYED_SLOTS + SLOTS_OF_A_SAMPLED_MEAN
        self.expected = Remembered(self._expected, _key_of, model.users).call
        self._draws_bands = model.network.replay is None and not model.network.world.has_bursts
        """Whether an availability is a chance. If not, it is the very share of the round that is free."""

    def play(self, free_slots: Ints, actions: Actions, left: Floats | None, draws: Draws) -> tuple[Floats, DrawnSlots]:
        """Each user's throughput in one round, of which it has the share `left` for data."""
        sent = Transmissions.of(actions)
        most = self._slots_for(sent, free_slots / self.slots)
        throughputs, drawn = self._rounds(sent, actions, free_slots[None], left, draws, most, self.model.fades)
        return rounded(throughputs[0]), drawn

    def _expected(self, availability: Floats, actions: Actions, left: Floats | None) -> Floats:
        """The mean of `play`."""
        actions = actions.among(actions.transmitting)
        sent = Transmissions.of(actions)
        if not len(sent.user):
            return np.zeros(self.model.users)
        if self.demand_cuts_rounds(availability, actions):
            return rounded(self._mean_of_rounds(sent, availability, actions, left))
        typical = self.senders.typical(sent, availability[None], self._slots_for(sent, availability))
        return rounded(self.model.over_slots(actions, sent, _for_data(typical, sent, left), None)[0])

    def demand_cuts_rounds(self, availability: Floats, actions: Actions) -> bool:
        """Whether good rounds lose enough to a demand that the mean throughput is not that of the mean round."""
        if self.model.network.demand is None:
            return False
        if self.model.fades and _has_second_band(actions):
            return True  # the models' own formulas hold one band against the demand
        if self.model.fades and self.model.by_slots and not self.model.evens_out_fading:
            return True  # sinr's formula needs steady senders
        sent = Transmissions.of(actions.among(actions.transmitting))
        shares = availability[sent.band]
        chances = self.senders.idle(sent) * self.senders.alert
        usable = shares * chances
        variances = usable * (1 - (usable if self._draws_bands else chances)) / self.slots
        is_alone = len(np.unique(sent.band)) == 1 or not self.model.by_slots
        if not (self._draws_bands or is_alone):  # the free slots of bands that overlap may coincide or not
            variances += usable * (1 - shares) / self.slots
        return bool(np.sqrt(variances).sum() > TOLERATED_SPREAD * usable.sum())

    def cost(self) -> int:
        """About as many rounds of the model as `expected` works out."""
        users = np.arange(self.model.users)
        everyone = Transmissions(users, users % self.model.bands)
        actions = Actions(everyone.band, None, self.model.network.usual_controls())
        availability = self.model.network.schedule.spectra[0]
        if self.demand_cuts_rounds(availability, actions):
            return self._rounds_for(everyone, availability) * self._slots_of_a_sampled_round
        if not self.model.by_slots:
            return 1
        typical = self.senders.typical(everyone, availability[None], self._slots_for(everyone, availability))
        return len(typical.sends[0, 0])

    def _mean_of_rounds(
        self, sent: Transmissions, availability: Floats, actions: Actions, left: Floats | None
    ) -> Floats:
        draws = EvenDraws(self._rounds_for(sent, availability))
        bands = np.unique(sent.band)
        luck = draws(bands, 1)[:, :, 0]
        free_slots = np.zeros((draws.rounds, self.model.bands), np.int64)
        if self._draws_bands:
            from scipy.stats import binom  # slow to import

            free_slots[:, bands] = binom.ppf(luck, self.slots, availability[bands])
        else:
            free_slots[:, bands] = np.floor(availability[bands] * self.slots + luck)
        fades = self.model.fades and (_has_second_band(actions) or not self.model.evens_out_fading)
        throughputs, drawn = self._rounds(sent, actions, free_slots, left, draws, SLOTS_OF_A_SAMPLED_MEAN, fades)
        surplus = sent.by_user(drawn.usable - self._chances(sent, availability), self.model.users)
        return np.clip(corrected_mean(throughputs, surplus), 0, self.model.demand)

    def _rounds(
        self,
        sent: Transmissions,
        actions: Actions,
        free_slots: Ints,
        left: Floats | None,
        draws: Draws,
        most: int,
        fades: bool,
    ) -> tuple[Floats, DrawnSlots]:
        drawn = self.senders.drawn(sent, free_slots, draws)
        slots = drawn.slots
        if not len(sent.user):
            return np.zeros((1, self.model.users)), drawn
        if self.slots > PLAYED_SLOTS:
            typical = self.senders.typical(sent, free_slots / self.slots, most)
            weights = typical.weights * drawn.rest[:, :, None]
            slots = Slots(np.dstack((slots.sends, typical.sends)), np.dstack((slots.weights, weights)))
        return self.model.over_slots(actions, sent, _for_data(slots, sent, left), draws if fades else None), drawn

    def _chances(self, sent: Transmissions, availability: Floats) -> Floats:
        return np.asarray(availability[sent.band] * self.senders.idle(sent) * self.senders.alert)

    def _slots_for(self, sent: Transmissions, availability: Floats) -> int:
        sends_in_a_slot = max(self._chances(sent, availability).sum(), 1e-9)
        return power_of_two(SAMPLED_SENDS / sends_in_a_slot, FEWEST_SLOTS, MOST_SLOTS)

    def _rounds_for(self, sent: Transmissions, availability: Floats) -> int:
        sends_in_a_round = max(self._chances(sent, availability).sum(), 1e-9) * self._slots_of_a_sampled_round
        return power_of_two(SENDS_IN_ROUNDS / sends_in_a_round, FEWEST_ROUNDS, MOST_ROUNDS)


def _has_second_band(actions: Actions) -> bool:
    return actions.second_band is not None and bool((actions.second_band != OFF_AIR).any())


def _key_of(availability: Floats, actions: Actions, left: Floats | None) -> tuple[bytes | None, ...]:
    arrays = availability, actions.band, actions.second_band, left, *map(actions.controls.get, sorted(actions.controls))
    return tuple(None if each is None else np.asarray(each, np.float64).tobytes() for each in arrays)


def _for_data(slots: Slots, sent: Transmissions, left: Floats | None) -> Slots:
    return slots if left is None else Slots(slots.sends, slots.weights * left[sent.user, None])
