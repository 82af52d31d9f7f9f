"""What a radio link measures beside its throughput, and how well it hears its neighbours' announcements."""

from functools import cached_property

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, Numbers
from bandshare_channel.models.model import outcome
from bandshare_channel.models.radio_links import PairsByVictim, RadioLinks
from bandshare_channel.world.coupling import Coupling
from bandshare_channel.world.propagation import Gains, rounded
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM

LIKELIEST_SOURCES = 4
"""Most users who collide do so with one of their strongest sources, and the others need not be looked at."""


class RadioOutcomes(RadioLinks):
    @outcome(per_band=True, over_period="last")
    def load(self, availability: Floats, actions: Actions) -> Numbers:
        """How many other links would disturb the user on each band."""
        pairs, _ = self._near_pairs
        victims, sources = self.victims[pairs], self.sources[pairs]
        bands = np.arange(self.bands)[:, None]
        own_power = self.chosen_power(actions)[victims]
        counts = np.zeros((self.bands, self.users), np.int64)
        further = self.further_of(actions, victims)
        channels = self.channel(bands, further)
        for channel, power in self.emissions(actions):
            disturbance = self.disturbance(pairs, channels, own_power, channel[sources], power[sources], further)
            felt = disturbance >= self.disturbing
            counts += np.bincount((bands * self.users + victims)[felt], minlength=counts.size).reshape(counts.shape)
        return counts.T

    @outcome()
    def collided(self, availability: Floats, actions: Actions) -> Bools:
        """Whether another link disturbed the user on its band. One who is silent or blocked collides with nobody."""
        return self.are_disturbed(actions)

    def are_disturbed(self, actions: Actions) -> Bools:
        emissions = self.emissions(actions)
        own_channel, own_power = map(np.ravel, emissions[0])
        collided = np.zeros(actions.band.size, np.bool_)
        for tier in self._tiers_of_near_pairs:
            cells = np.flatnonzero(~collided & (own_power > 0))
            whose, pairs, theirs = self.sources_of(cells, tier)
            victims = cells[whose]
            further = self.further_of(actions, victims)
            for channel, power in emissions:
                disturbance = self.disturbance(
                    pairs, own_channel[victims], own_power[victims], channel.take(theirs), power.take(theirs), further
                )
                collided[victims[disturbance >= self.disturbing]] = True
        return collided.reshape(actions.band.shape)

    @outcome(over_period="last")
    def signal_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """The power that the user's receiver gets from its own transmitter, or would get if it were not silent."""
        return _in_db(self._signal(actions))

    @outcome(per_station=True, over_period="last")
    def station_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """`signal_dbm` at each of the user's stations. That outcome, like all about a receiver, is of the farthest."""
        return station_levels(self.gains, actions.band, self.chosen_power(actions))

    @outcome(per_band=True, over_period="last")
    def gain_db(self, availability: Floats, actions: Actions) -> Floats:
        """The gain from the user's transmitter to its receiver on each band."""
        gains = self.gains.own_on(self.everyone[:, None], np.arange(self.bands))
        return _in_db(np.broadcast_to(gains, (self.users, self.bands)))

    @outcome(per_band=True, over_period="last")
    def interference_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """The noise and the other links' power on each band, at the user's receiver, while they all transmit."""
        return _in_db(self.noise + self.interference(actions)[:, : self.bands])

    @outcome(over_period="last")
    def sinr_db(self, availability: Floats, actions: Actions) -> Floats:
        """`signal_dbm` less `interference_dbm` on the user's band, or on all the bands that it bonds."""
        span = self.tuning.span(self.everyone, self.channel(actions.band, actions.controls))
        floor = self.noise_on(span) + self.interference(actions)[self.everyone, span]
        return _in_db(self._signal(actions) / floor)

    @outcome(per_neighbour=True, over_period="last", out_of_range=NO_SIGNAL_DBM)
    def neighbour_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """How strongly the user's transmitter hears each neighbour's, as a scan of all bands would find it."""
        return self._beacons(actions, at_transmitter=True)

    @outcome(per_neighbour=True, over_period="last", out_of_range=NO_SIGNAL_DBM)
    def neighbour_rx_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """The same at the user's receiver."""
        return self._beacons(actions, at_transmitter=False)

    def reception(self, actions: Actions, links: Ints) -> tuple[Floats, Floats]:
        """For an announcement along each of these `graph.links`: its power at the listener, and the interference.

        It is sent on the sender's band, and heard where the listener's transmitter stands.
        """
        listeners, senders = self.graph.links[0][links], self.graph.links[1][links]
        gains = self._neighbour_gains(actions, at_transmitter=True)[links]
        signal = gains * self.chosen_power(actions)[senders]
        emitted = self.emitted(actions)
        band = actions.band[senders]
        total = self.coupling_of_transmitters.heard(emitted, self.tuning.nearest_band)[listeners, band]
        spared = gains * emitted[senders, band] + self.deferring(actions, listeners, senders)
        return signal, rounded(np.maximum(total - spared, 0))

    def deferring(self, actions: Actions, listeners: Ints, senders: Ints) -> Floats | float:
        """The power at each listener of the others who keep quiet while the sender announces."""
        return 0.0

    @cached_property
    def coupling_of_transmitters(self) -> Coupling:
        return self.gains.coupling(self.loudest / self.least_noise, at_transmitter=True)

    @cached_property
    def _tiers_of_near_pairs(self) -> list[PairsByVictim]:
        """Each victim's likeliest sources, and then the rest."""
        pairs, worst = self._near_pairs
        first, _ = self.by_victim(pairs)
        victims = self.victims[pairs]
        is_likely = np.zeros(len(pairs), np.bool_)
        is_likely[np.lexsort((-worst, victims))] = np.arange(len(pairs)) - first[victims] < LIKELIEST_SOURCES
        return [self.by_victim(pairs[tier]) for tier in (is_likely, ~is_likely) if tier.any()]

    @cached_property
    def _near_pairs(self) -> tuple[Ints, Floats]:
        """Those in which the source could disturb the victim, and the worst disturbance of each."""
        _, pairs = self.other_pairs
        loudest = self.loudest[self.sources[pairs]]
        worst = np.zeros(len(pairs))
        one_of_each_width = np.unique(self.megahertz, return_index=True)[1]
        widths_decide = self.network.off_plan is None and not self.gains.by_band
        for band in one_of_each_width if widths_decide else np.arange(self.bands):
            for power in self.powers.T:
                worst = np.maximum(worst, self.disturbance(pairs, band, power[self.victims[pairs]], band, loudest))
        is_near = (worst >= self.disturbing) | bool(self.further_controls)  # those may make it worse
        return pairs[is_near], worst[is_near]

    def _signal(self, actions: Actions) -> Floats:
        return self.gains.own_on(self.everyone, actions.band) * self.chosen_power(actions)

    def _neighbour_gains(self, actions: Actions, at_transmitter: bool) -> Floats:
        """Along each of `graph.links`, on the neighbour's band."""
        users, neighbours, _ = self.graph.links
        if self.gains.by_band:
            return self.gains.between(users, neighbours, at_transmitter, actions.band[neighbours])
        if at_transmitter not in self._known_neighbour_gains:
            self._known_neighbour_gains[at_transmitter] = self.gains.between(users, neighbours, at_transmitter)
        return self._known_neighbour_gains[at_transmitter]

    @cached_property
    def _known_neighbour_gains(self) -> dict[bool, Floats]:
        return {}

    def _beacons(self, actions: Actions, at_transmitter: bool) -> Floats:
        """A silent neighbour sends no data, but it can still be heard. A blocked one sends nothing at all."""
        power = self.chosen_power(actions) * actions.without_blocked().on_air
        return _in_db(self._neighbour_gains(actions, at_transmitter) * power[self.graph.links[1]])


def station_levels(gains: Gains, band: Ints, milliwatts: Floats) -> Floats:
    """[station], in dBm, if each user sends on this band at this power."""
    owners = gains.graph.station_owners
    return _in_db(gains.at_stations(np.arange(len(owners)), owners, band[owners]) * milliwatts[owners])


def _in_db(values: Floats) -> Floats:
    return np.round(10 * np.log10(np.maximum(values, 10 ** (NO_SIGNAL_DBM / 10))), 2)
