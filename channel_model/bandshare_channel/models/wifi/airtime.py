"""What each Wi-Fi transmitter gets. Its airtime, its losses and its back-off depend on everyone else's."""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, are_listed
from bandshare_channel.models.wifi.contention import Contention
from bandshare_channel.models.wifi.loudest import Loudest
from bandshare_channel.models.wifi.modes import Air
from bandshare_channel.models.wifi.phy import Phy
from bandshare_channel.models.wifi.standards import (
    ACKNOWLEDGEMENT,
    AFTER_THE_DATA,
    BACK_OFFS,
    LOSSES,
    PACKET_BITS,
    SLOT,
    TRIES,
)

STEPS = 10
"""Always as many, so that a link's throughput does not depend on how soon far links converge."""
TINY = 1e-9


class Hidden:
    """Pairs of modes that do not take turns, so that the sender may be on the air while the listener is."""

    def __init__(self, contention: Contention, listener: Ints, sender: Ints, exact: Ints) -> None:
        """`exact` lists the pairs that are worth the work. The others' senders are taken as independent."""
        self.contention = contention
        self.sender = sender
        whose, self._shared_rivals = contention.common(sender[exact], listener[exact])
        self._whose = exact[whose]

    def on_air(self, odds: Floats) -> Floats:
        """The chance that each sender is, while the listener's rivals are idle. `odds` are each mode's to be so."""
        spared = np.bincount(self._whose, self.contention.free[self._shared_rivals], len(self.sender))
        odds = odds[self.sender] * np.exp(-spared)
        return np.asarray(odds / (1 + odds))


class Frames(NamedTuple):
    """The mean frame of each reception."""

    time: Floats
    bits: Floats
    weights: Floats
    """[case, reception]: the share of the bits that are sent in each case."""
    chances: Floats
    """[case, reception]: the chance that they arrive, if the frame neither collides nor is missed."""


class Airtime:
    """Brings them to agree in steps. Arrays are by mode, by reception or by transmitter, as their comments say."""

    def __init__(self, phy: Phy, air: Air, usable: Floats, demand: Floats | None) -> None:
        """`usable` is the share of the time that primaries leave each transmitter."""
        self.phy = phy
        self.modes, hearing, self.receptions, hits = air
        self.usable = usable
        self.demand = demand
        size = len(self.modes.span)
        mode = self.receptions.mode
        self._span = self.modes.span[mode]
        self._has_wider = np.flatnonzero(np.diff(self.modes.transmitter) == 0)

        # Those who hear each other take turns. Any other sender only lessens the chance to find the channel free.
        keys = hearing.listener * size + hearing.sender
        is_loud = hearing.loudness >= 1
        mutual = is_loud & are_listed(keys[is_loud], hearing.sender * size + hearing.listener)
        self.contention = contention = Contention(size, hearing.listener[mutual], hearing.sender[mutual])
        self._are_others: Bools = self.modes.transmitter[contention.users] != self.modes.transmitter[contention.heard]
        listener, sender, loudness = hearing.among(~mutual)
        self._sensed = Loudest(size, listener, sender, loudness, contention)
        self._unheard = Hidden(contention, listener, sender, self._sensed.ranked)

        # A rival hits a frame only if both start in one slot. A hidden sender may do so at any time.
        is_rival = contention.hear_each_other(mode[hits.reception], hits.sender)
        self._hit, sender, power, locks = hits.among(~is_rival)
        self._interference = Loudest(len(mode), self._hit, sender, power, contention)
        self._hidden = Hidden(contention, mode[self._hit], sender, self._interference.ranked)
        self._locks = np.flatnonzero(locks)

        signal = self.receptions.signal
        self._rate = phy.rate(signal, self._span)
        alone = phy.arrives(signal, self._span, self._rate)
        self._collider, sender, power, _ = hits.among(is_rival)
        hit = self._collider
        self._collision = contention.keys.searchsorted(mode[hit] * size + sender)
        in_a_collision = phy.arrives(signal[hit], self._span[hit], self._rate[hit], power)
        self._breaks = 1 - in_a_collision / np.maximum(alone[hit], 1e-300)

        # The steps start from what each would get alone, at its chosen width.
        self._eagerness = np.ones(size)
        """By mode: the chance that it is the widest one that no unheard sender blocks."""
        self._eagerness[self._has_wider] = 0
        self._holding_back = np.ones(len(usable))
        """By transmitter: under 1 if it has met its demand, and leaves turns to others."""
        self._times = phy.times[self._span, self._rate]
        self._bits = phy.bits[self._span, self._rate]
        self._unharmed = np.ones(len(mode))
        self.air: Floats = self._eagerness
        """By mode: its share of the time."""
        self._lost = self._serve(Frames(self._times, self._bits, np.ones((1, len(mode))), alone[None]), 0)
        """By transmitter: the share of its frames."""
        for _ in range(STEPS):
            self._step()

    def _step(self) -> None:
        transmitter = self.modes.transmitter
        back_off = np.interp(self._lost, LOSSES, BACK_OFFS)[transmitter]
        # After a lost aggregate come short requests for its acknowledgement, so only first tries carry data.
        with_data = np.maximum(1 - self._lost, TINY)[transmitter] if self.phy.standard.aggregates else 1.0
        eager = self._frame / back_off * with_data * self._eagerness * self._holding_back[transmitter] + TINY
        free = self.contention.step(eager)
        odds = eager * free
        self.air = odds / (1 + odds)
        self._choose_widths(odds, clear=self.air / eager)

        collided = self._collide(back_off, with_data)
        on_air = self._hidden.on_air(odds)
        self._unharmed = (1 - collided) * self._not_locked(on_air)
        # Nobody waits for the acknowledgement of a busy spell in which every frame broke.
        in_vain = np.maximum(1 - (1 - collided) * self._in_a_spell[self.receptions.mode], 0)
        lost = self._serve(self._frames_under(on_air), ACKNOWLEDGEMENT * in_vain)
        self._lost = (self._lost + lost) / 2
        if self.demand is not None:
            self._hold_back(self.demand)

    def _choose_widths(self, odds: Floats, clear: Floats) -> None:
        """`clear` is the chance that a mode and all its rivals are idle."""
        chance, level = self._sensed.states(self._unheard.on_air(odds))
        # One loud sender blocks a mode for sure. A level that is a sum of means may do so if it is near 1.
        blocks = np.where(self._sensed.power >= 1, 1, _soft_step(level))
        unblocked = np.maximum(1 - (chance * blocks).sum(axis=0), TINY)
        if len(narrow := self._has_wider):
            could_start = unblocked * clear
            unblocked[narrow] *= np.maximum(1 - could_start[narrow + 1] / could_start[narrow], 0)
        self._eagerness = (self._eagerness + unblocked) / 2

    def _collide(self, back_off: Floats, with_data: Floats | float) -> Floats:
        """By reception: the share of the frames that break since a rival starts in the same slot."""
        contention = self.contention
        rival = contention.heard
        # For each pair, the chance that the rival starts a frame of data in a given idle slot.
        starts = contention.odds * (back_off * SLOT / (back_off + SLOT) / self._frame)[rival] * self._are_others
        rivals = np.bincount(contention.users, starts, contention.size) + TINY
        self._in_a_spell = rivals / -np.expm1(-rivals)
        """By mode: the frames that share one busy spell."""
        tries = np.minimum(starts / np.broadcast_to(with_data, contention.size)[rival], 0.99)
        survives = np.log1p(-tries[self._collision] * self._breaks)
        return np.asarray(-np.expm1(np.bincount(self._collider, survives, len(self._span))))

    def _not_locked(self, on_air: Floats) -> Floats | float:
        """By reception. A station misses its frame if it locked on to a hidden one in the pause before it."""
        if not len(self._locks):
            return 1.0
        hit = self._hit[self._locks]
        mode = self.receptions.mode[hit]
        air = self._by_transmitter(self.air)[self.modes.transmitter[mode]]
        pause = self._frame[mode] * np.maximum(1 / air - 1, 0)
        began_in_it = pause / (pause + self._frame[self._hidden.sender[self._locks]])
        locked = np.minimum(on_air[self._locks] * began_in_it, 1 - TINY)
        return np.asarray(np.exp(np.bincount(hit, np.log1p(-locked), len(self._span))))

    def _frames_under(self, on_air: Floats) -> Frames:
        """A hidden sender meets a packet if its data is on the air when the packet begins, or begins during it."""
        phy = self.phy
        signal = self.receptions.signal
        their_frame = self._frame[self._hidden.sender]
        quiet = 1 - on_air * (1 - AFTER_THE_DATA / their_frame)
        packet = (self._times - AFTER_THE_DATA) * PACKET_BITS / self._bits
        meets = 1 - quiet * np.exp(-on_air / their_frame * packet[self._hit] / quiet)
        chance, level = self._interference.states(meets)
        if not phy.standard.aggregates:
            return Frames(self._times, self._bits, chance, phy.arrives(signal, self._span, self._rate, level))
        # The rate suits the state that the last frame met, and this frame meets a new one.
        rate = phy.rate(signal, self._span, level)
        bits = chance * phy.bits[self._span, rate]
        mean_bits = bits.sum(axis=0)
        weights = (bits / mean_bits)[:, None] * chance
        chances = phy.arrives(signal, self._span, rate[:, None], level)
        time = (chance * phy.times[self._span, rate]).sum(axis=0)
        return Frames(time, mean_bits, weights.reshape(-1, len(signal)), chances.reshape(-1, len(signal)))

    def _serve(self, frames: Frames, saved: Floats | float) -> Floats:
        """All stations get equally many packets, so a slow one holds the others back. Returns the frames lost."""
        mode = self.receptions.mode
        self._frames = frames
        self._through = (frames.weights * frames.chances).sum(axis=0) * self._unharmed
        tries = np.interp(1 - self._through, LOSSES, TRIES) / frames.bits
        time = np.bincount(mode, tries * (frames.time - saved))
        count = np.bincount(mode, tries)
        self._frame = time / count
        """By mode: its mean time."""
        self._speed = tries * frames.bits / time[mode]
        """By reception: the bits that it is sent, over its mode's time on the air."""
        starts = self.air / self._frame
        through = np.bincount(mode, tries * self._through) / count
        return 1 - self._by_transmitter(starts * through) / self._by_transmitter(starts)

    def _hold_back(self, demand: Floats) -> None:
        """One who would get more than its demand starts less often, until it gets just that."""
        air = np.minimum(self._by_transmitter(self.air), 1 - TINY)
        goodput = self._to_transmitters(self._sent() * self._through)
        needed = np.minimum(demand / np.maximum(goodput, 1e-30) * air, 1 - TINY)
        self._held_back = self._holding_back
        self._holding_back = np.minimum(self._held_back * needed / (1 - needed) * (1 - air) / air + TINY, 1)

    def _sent(self) -> Floats:
        """By reception, in Mbit/s."""
        by_mode = self.air * self._in_a_spell * self.usable[self.modes.transmitter]
        return np.asarray(by_mode[self.receptions.mode] * self._speed)

    def at_receptions(self) -> Floats:
        """What arrives, in Mbit/s. One who holds back may be a little off its demand in this."""
        return np.asarray(self._sent() * self._through)

    def goodputs(self, luck: Floats | None = None) -> Floats:
        """By transmitter. `luck` has a uniform number for each reception, with which its fading is drawn."""
        sent = self._sent()
        if self.demand is not None:  # one who holds back could send this much, and so it gets its demand exactly
            air = np.minimum(self._by_transmitter(self.air), 1)
            sent = sent / (air + self._held_back * (1 - air))[self.modes.transmitter[self.receptions.mode]]
        most = self._to_transmitters(sent * self._through)
        mean = most if self.demand is None else np.minimum(most, self.demand)
        if luck is None:
            return mean
        unbroken = sent * self._unharmed
        arrived = (self._frames.weights * (luck < self._frames.chances)).sum(axis=0)
        surplus = self._to_transmitters(unbroken * arrived) - most
        if self.demand is not None:  # its queue evens out what would take it past its demand
            surplus *= np.minimum((self.demand - mean) / np.maximum(self._to_transmitters(unbroken) - mean, TINY), 1)
        return np.asarray(np.maximum(mean + surplus, 0))

    def _by_transmitter(self, by_mode: Floats) -> Floats:
        if not len(self._has_wider):
            return by_mode
        return np.asarray(np.bincount(self.modes.transmitter, by_mode), np.float64)

    def _to_transmitters(self, by_reception: Floats) -> Floats:
        return np.asarray(np.bincount(self.modes.transmitter[self.receptions.mode], by_reception), np.float64)


def _soft_step(values: Floats) -> Floats:
    """Rises from 0 to 1, and is half way at 1."""
    cubes = values * values * values
    return 1 - 1 / (1 + cubes * cubes)
