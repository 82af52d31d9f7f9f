"""Wi-Fi links: transmitters that hear each other take turns, and hidden ones break each other's frames.

Source: the ideal CSMA model of R. R. Boorstyn, A. Kershenbaum, B. Maglaris and V. Sahin, "Throughput Analysis in
Multihop CSMA Packet Radio Networks", IEEE Transactions on Communications 35, pp. 267–274, 1987.

The losses to interference are this project's, and the rates are those of ns-3 3.37.
"""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, distinct_rows, items_of, on_band
from bandshare_channel.draws import Rng, draw_for
from bandshare_channel.models.slots.senders import Draws, Slots, Transmissions
from bandshare_channel.models.wifi.airtime import Airtime
from bandshare_channel.models.wifi.links import WifiLinks
from bandshare_channel.models.wifi.modes import air_of
from bandshare_channel.models.wifi.scene import Scene, copies_of, joined
from bandshare_channel.models.wifi.standards import PACKET_BITS
from bandshare_channel.models.wifi.turns import waits_for_turns
from bandshare_channel.world.arrivals import offered_mbps
from bandshare_channel.world.propagation import rounded

SURROUNDINGS = 48
"""A move is tried among the links within two steps of the mover, and further steps while they are fewer than this."""
PAIRS_AT_ONCE = 100_000
STATION_STRIDE = 1_000_003
"""Far multiples of one uniform number are as good as independent, modulo 1."""


class Wifi(WifiLinks):
    """CSMA among 802.11a or 802.11ax links, with spectral masks, collisions and hidden terminals."""

    evens_out_fading = True

    @property
    def has_access_delay(self) -> bool:
        return self.phy.standard.aggregates

    def isolated(self) -> Self:
        model = copy(self)
        model.victims = model.sources = self.everyone  # a link's own widths still exclude each other
        return model

    def changes(self, availability: Floats, actions: Actions, user: int, moves: Actions) -> tuple[Ints, Floats]:
        if self.is_sampled(availability, actions):
            return super().changes(availability, actions, user, moves)
        around = self.surroundings(user)
        copies = copies_of(self._scene(actions, around), 1 + len(moves.band))  # the first stays as it is
        own = np.flatnonzero(copies.user == user)
        copies.power[1:, own] = 0  # a move gives up any second band
        copies.power[1:, own[0]] = self.power_of(moves)
        copies.band[1:, own[0]] = moves.band
        for name, values in copies.controls.items():
            values[1:, own[0]] = moves.controls[name]
        goodputs = self._in_copies(copies, self.usable(availability, copies.user, copies.band))
        by_user = goodputs.reshape(len(goodputs), -1, len(around)).sum(axis=1)
        payoffs = rounded(np.minimum(by_user, self.demand[around]))
        return around, payoffs[1:] - payoffs[0]

    def cost_of_changes(self, user: int) -> int:
        return int(np.diff(self.first_pair)[self.surroundings(user)].sum()) * self.rounds_in_a_mean

    @cached_property
    def _known_surroundings(self) -> dict[int, Ints]:
        return {}

    def surroundings(self, user: int) -> Ints:
        if user not in self._known_surroundings:
            around = np.array([user])
            steps = before = 0
            while before < len(around) and (steps < 2 or len(around) < SURROUNDINGS):
                before = len(around)
                steps += 1
                around = np.unique(self.sources[items_of(self.first_pair, around)[1]])
            self._known_surroundings[user] = around
        return self._known_surroundings[user]

    def _scene(self, actions: Actions, users: Ints) -> Scene:
        """Of these users, in rising order. Their second bands follow their first."""
        pair: Ints
        victim = self.victims
        source = self.sources
        pair = np.arange(len(self.victims))
        if len(users) < self.users:
            victim, pair = items_of(self.first_pair, users)
            source = np.searchsorted(users, self.sources[pair])
            inside = users.take(source, mode="clip") == self.sources[pair]
            victim = victim[inside]
            source = source[inside]
            pair = pair[inside]
        (band, power), *second = ((band[..., users], power[..., users]) for band, power in self.on_bands(actions))
        if second:
            victim = np.concatenate([victim + shift * len(users) for shift in (0, 0, 1, 1)])
            source = np.concatenate([source + shift * len(users) for shift in (0, 1, 0, 1)])
            order = np.lexsort((source, victim))
            victim = victim[order]
            source = source[order]
            pair = np.tile(pair, 4)[order]
            users = np.tile(users, 2)
            band = np.append(band, second[0][0], -1)
            power = np.append(power, second[0][1], -1)
        controls = {name: actions.controls[name][..., users] for name in self.further_controls}
        return Scene(users, band, power, controls, victim, source, pair)

    def at_once(self, availability: Floats, actions: Actions, rng: Rng | None) -> Floats:
        scene = self._scene(actions, self.everyone)
        usable = self.usable(availability, scene.user, scene.band)
        if actions.band.ndim > 1:
            goodputs = self._in_copies(scene, usable)
        else:
            luck = draw_for(rng, "random_sample", np.concatenate(self.drawn_for(actions))) if rng else None
            goodputs = self.goodputs(scene, usable, luck)
        return rounded(np.minimum(goodputs.reshape(*actions.band.shape[:-1], -1, self.users).sum(axis=-2), self.demand))

    def over_slots(self, actions: Actions, sent: Transmissions, slots: Slots, fades: Draws | None) -> Floats:
        """A link spreads its demand over all the slots that it can use in the round."""
        scene = self._scene(actions, np.flatnonzero(actions.on_air))
        listed = scene.band != OFF_AIR
        rounds, _, count = slots.sends.shape
        shares = np.ones((rounds, 1, 1)) if self.network.demand is None else slots.weights.sum(axis=2, keepdims=True)
        usable = np.zeros((rounds * count, len(listed)))
        usable[:, listed] = (slots.sends * shares).swapaxes(1, 2).reshape(rounds * count, -1)
        luck = fades(scene.user, 1)[:, :, 0].repeat(count, axis=0) if fades else None
        places: Ints | slice = slice(None)
        if rounds == 1 or not fades:  # slots with the same senders are then alike
            usable, places = distinct_rows(usable)
        in_slots = copies_of(scene, len(usable))._replace(power=scene.power * (usable > 0))
        goodputs = self._in_copies(in_slots, usable, luck)[places][:, listed]
        weights = slots.weights / np.maximum(shares, 1e-300)
        means = (goodputs.reshape(rounds, count, -1).swapaxes(1, 2) * weights).sum(axis=2)
        return np.minimum(sent.by_user(means, self.users), self.demand)

    def _in_copies(self, copies: Scene, usable: Floats, luck: Floats | None = None) -> Floats:
        """The goodputs of copies of a scene. Its bands, powers and controls have a row for each, as the others do."""
        count = len(copies.band)
        pairs = len(copies.pair) * len(self.tuning.narrowed)
        goodputs = [
            self.goodputs(joined(copies, rows), usable[rows].ravel(), None if luck is None else luck[rows].ravel())
            for rows in np.array_split(np.arange(count), min(count, count * pairs // PAIRS_AT_ONCE + 1))
        ]
        return np.concatenate(goodputs).reshape(count, len(copies.user))

    def goodputs(self, scene: Scene, usable: Floats, luck: Floats | None) -> Floats:
        """Of each transmitter. Every throughput comes from here, so this is where a further control is read.

        `luck` has a uniform number for each transmitter, with which fading is drawn.
        """
        airtime = self._airtime(scene, usable)
        if luck is None:
            return airtime.goodputs()
        mode, station, _ = airtime.receptions
        transmitter = airtime.modes.transmitter[mode]
        place = station - self.graph.first_stations[scene.user[transmitter]]
        return airtime.goodputs(luck[transmitter] * (1 + STATION_STRIDE * place) % 1)

    def _airtime(self, scene: Scene, usable: Floats) -> Airtime:
        demand = None if self.network.demand is None else self.demand[scene.user]
        return Airtime(self.phy, air_of(self, scene), usable, demand)

    def _of_everyone(self, availability: Floats, actions: Actions) -> tuple[Scene, Airtime]:
        scene = self._scene(actions, self.everyone)
        return scene, self._airtime(scene, self.usable(availability, scene.user, scene.band))

    def station_shares(self, availability: Floats, actions: Actions) -> Floats:
        owners = self.graph.station_owners
        _, airtime = self._of_everyone(availability, actions)
        goodputs = np.bincount(airtime.receptions.station, airtime.at_receptions(), len(owners))
        totals = np.bincount(owners, goodputs)[owners]
        return rounded(np.divide(goodputs, totals, out=super().station_shares(availability, actions), where=totals > 0))

    def access_delay_ms(self, availability: Floats, actions: Actions) -> Floats:
        """It goes by the mean loads, since aggregates take many turns to grow and a round may be shorter than one."""
        flows = self.network.traffic
        assert flows is not None
        scene = self._scene(actions, self.everyone)
        usable = self.usable(availability, scene.user, scene.band) * (scene.power > 0)
        # A user's load must fit into the time that primaries leave it, on one band or on two.
        time = np.bincount(scene.user, usable)[scene.user]
        offered = np.minimum(offered_mbps(flows), self.demand)[scene.user]
        mbps = np.divide(offered, time, out=np.zeros(len(time)), where=usable > 0)
        packet_bits = np.where(flows["packet_bits"] > 0, flows["packet_bits"], PACKET_BITS)[scene.user]
        waits = waits_for_turns(self.phy, air_of(self, scene), mbps, packet_bits)
        shares = np.divide(usable, time, out=np.zeros(len(time)), where=usable > 0)
        return rounded(np.bincount(scene.user, shares * waits) / 1000)

    def held_by_others(self, availability: Floats, actions: Actions) -> Floats:
        """The airtime of those above the user's carrier-sense threshold, as if no two of them sent at once."""
        scene, airtime = self._of_everyone(availability, actions)
        users = scene.user[scene.victim]
        # A user on two bands listens once.
        listed = np.flatnonzero((scene.victim < self.users) & (users != scene.user[scene.source]))
        whose, mode = items_of(airtime.modes.first, scene.source[listed])
        listed = listed[whose]
        users = users[listed]
        bands = np.arange(self.bands)[:, None]
        levels = on_band(self.sensed, scene.pair[listed], bands) * scene.power[scene.source[listed]]
        threshold = self.threshold(self.everyone, actions.controls)[users]
        loudness = self.phy.loudness(levels, self.tuning.span(users, bands), airtime.modes.span[mode], threshold)
        held = [np.bincount(users, heard * airtime.air[mode], self.users) for heard in loudness >= 1]
        return np.asarray(np.minimum(held, 1).T)
