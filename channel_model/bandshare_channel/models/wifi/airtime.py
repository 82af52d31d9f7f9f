"""What each Wi-Fi transmitter gets. Its airtime, its losses and its back-off depend on everyone else's."""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, are_listed
from bandshare_channel.models.wifi.contention import DAMPING, Contention
from bandshare_channel.models.wifi.loudest import Loudest
from bandshare_channel.models.wifi.modes import Air
from bandshare_channel.models.wifi.phy import Phy
from bandshare_channel.models.wifi.standards import (
    ACKNOWLEDGEMENT,
    AFTER_THE_DATA,
    BACK_OFFS,
    DIFS,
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
    arrives: Floats
    """The mean of those."""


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
        self._has_several_modes = np.diff(self.modes.first) > 1

        # Those who hear each other take turns. Any other sender only lessens the chance to find the channel free.
        keys = hearing.listener * size + hearing.sender
        is_loud = hearing.loudness >= 1
        waits = keys[is_loud]
        mutual = is_loud & are_listed(waits, hearing.sender * size + hearing.listener)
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
        # One who waits for a sender starts while that is silent, so its station cannot have locked on to it.
        self._locks = np.flatnonzero(locks & ~are_listed(waits, mode[self._hit] * size + sender))
        self._only_in_pauses = are_listed(waits, (sender * size + mode[self._hit])[self._locks])
        """For each of the locks: whether that sender waits for the station's access point."""

        signal = self.receptions.signal
        self._rate = phy.rate(signal, self._span)
        alone = phy.arrives(signal, self._span, self._rate)
        self._collider, sender, power, _ = hits.among(is_rival)
        hit = self._collider
        self._collision = contention.keys.searchsorted(mode[hit] * size + sender)
        in_a_collision = phy.arrives(signal[hit], self._span[hit], self._rate[hit], power)
        self._breaks = 1 - in_a_collision / np.maximum(alone[hit], 1e-300)

        # The steps start from what each would get alone, at its chosen width.
        self._unblocked = np.ones(size)
        """By mode: the chance that no unheard sender blocks it, and that it is the widest one that could start."""
        self._unblocked[self._has_wider] = 0
        self.air: Floats = self._unblocked
        """By mode: its share of the time."""
        self._holding_back = np.ones(len(usable))
        """By transmitter: under 1 if it has met its demand, and leaves turns to others."""
        self._times = phy.times[self._span, self._rate]
        self._bits = phy.bits[self._span, self._rate]
        self._packet_time = ((self._times - AFTER_THE_DATA) * PACKET_BITS / self._bits)[self._hit]
        self._frames = Frames(self._times, self._bits, np.ones((1, len(mode))), alone[None], alone)
        self._caught: Floats | float = 1.0
        """By reception: the share of the frames that the station does not miss."""
        self._lost = self._serve(np.ones(len(mode)), 0)
        """By transmitter: the share of its frames."""
        for step in range(STEPS):
            self._take_turns()
            if step % 2 == 0:  # these two settle sooner, and cost the most
                self._choose_widths()
                self._meet_hidden_senders()
            self._lost = (self._lost + self._serve(*self._collide())) / 2
            if demand is not None:
                self._hold_back(demand)

    def _take_turns(self) -> None:
        transmitter = self.modes.transmitter
        self._back_off = np.interp(self._lost, LOSSES, BACK_OFFS)[transmitter]
        eager = self._frame / self._back_off * self._unblocked
        if self.phy.standard.aggregates:
            # After a lost aggregate come short requests for its acknowledgement, so only first tries carry data.
            self._with_data = np.maximum(1 - self._lost, TINY)[transmitter]
            eager *= self._with_data
        if self.demand is not None:
            eager *= self._holding_back[transmitter]
        self._eager = eager + TINY
        self._odds = self._eager * self.contention.step(self._eager)
        self.air = self._odds / (1 + self._odds)
        if len(self._has_wider):  # until the beliefs agree, the modes of one transmitter may claim too much together
            claimed = self._by_transmitter(self.air * (1 + self._back_off / self._frame)) * self._has_several_modes
            self.air /= np.maximum(claimed, 1)[transmitter]

    def _choose_widths(self) -> None:
        chance, level = self._sensed.states(self._unheard.on_air(self._odds))
        # One loud sender blocks a mode for sure. A level that is a sum of means may do so if it is near 1.
        blocks = np.where(self._sensed.power >= 1, 1, _soft_step(level))
        unblocked = np.maximum(1 - (chance * blocks).sum(axis=0), TINY)
        if len(narrow := self._has_wider):
            could_start = unblocked * self._odds / (1 + self._odds) / self._eager
            unblocked[narrow] *= np.maximum(1 - could_start[narrow + 1] / could_start[narrow], 0)
        self._unblocked = DAMPING * self._unblocked + (1 - DAMPING) * unblocked

    def _collide(self) -> tuple[Floats, Floats]:
        """By reception: the share of frames that no rival breaks, and the mean time that collisions save a frame."""
        contention = self.contention
        rival = contention.heard
        # For each pair, the chance that the rival starts a frame of data in a given idle slot.
        in_a_slot = self._back_off * SLOT / (self._back_off + SLOT) / self._frame
        starts = contention.odds * in_a_slot[rival] * self._are_others
        rivals = np.bincount(contention.users, starts, contention.size) + TINY
        self._in_a_spell = rivals / -np.expm1(-rivals)
        """By mode: the frames that share one busy spell."""
        tries = starts / self._with_data[rival] if self.phy.standard.aggregates else starts
        survives = np.log1p(np.minimum(tries[self._collision], 0.99) * -self._breaks)
        intact = np.exp(np.bincount(self._collider, survives, len(self._span)))
        # Nobody waits for an acknowledgement after a busy spell in which every frame broke.
        return intact, ACKNOWLEDGEMENT * np.maximum(1 - intact * self._in_a_spell[self.receptions.mode], 0)

    def _meet_hidden_senders(self) -> None:
        on_air = self._hidden.on_air(self._odds)
        their_frame = self._frame[self._hidden.sender]
        # A sender meets a packet if its data is on the air when the packet begins, or begins during it.
        quiet = 1 - on_air * (1 - AFTER_THE_DATA / their_frame)
        meets = 1 - quiet * np.exp(-on_air / their_frame * self._packet_time / quiet)
        self._frames = self._frames_under(*self._interference.states(meets))
        if len(locks := self._locks):
            # A station misses its frame if it locked on to a hidden one in the pause before it.
            hit = self._hit[locks]
            pause = DIFS + self._back_off[self.receptions.mode[hit]]
            locked = on_air[locks] * np.where(self._only_in_pauses, 1, pause / (pause + their_frame[locks]))
            self._caught = np.exp(np.bincount(hit, np.log1p(-locked), len(self._span)))

    def _frames_under(self, chance: Floats, level: Floats) -> Frames:
        """Both are [state, reception], of the interference."""
        phy = self.phy
        signal = self.receptions.signal
        if not phy.standard.aggregates:
            chances = phy.arrives(signal, self._span, self._rate, level)
            return Frames(self._times, self._bits, chance, chances, (chance * chances).sum(axis=0))
        # The rate suits the state that the last frame met, and this frame meets a new one.
        rate = phy.rate(signal, self._span, level)
        time = (chance * phy.times[self._span, rate]).sum(axis=0)
        bits = chance * phy.bits[self._span, rate]
        mean_bits = bits.sum(axis=0)
        weights = ((bits / mean_bits)[:, None] * chance).reshape(-1, len(signal))
        chances = phy.arrives(signal, self._span, rate[:, None], level).reshape(-1, len(signal))
        return Frames(time, mean_bits, weights, chances, (weights * chances).sum(axis=0))

    def _serve(self, intact: Floats, saved: Floats | float) -> Floats:
        """All stations get equally many packets, so a slow one holds the others back. Returns the frames lost."""
        mode = self.receptions.mode
        frames = self._frames
        self._unharmed = intact * self._caught
        self._through = self._unharmed * frames.arrives
        if len(mode) == len(self.usable):  # the same, where each transmitter has one mode and one station
            self._frame = frames.time - saved
            self._speed = frames.bits / self._frame
            return 1 - self._through
        tries = np.interp(1 - self._through, LOSSES, TRIES) / frames.bits
        share = tries / np.bincount(mode, tries)[mode]
        self._frame = np.asarray(np.bincount(mode, share * (frames.time - saved)), np.float64)
        """By mode: its mean time."""
        self._speed = share * frames.bits / self._frame[mode]
        """By reception: the bits that it is sent, over its mode's time on the air."""
        starts = self.air / self._frame
        share_of_starts = starts / self._by_transmitter(starts)[self.modes.transmitter]
        return 1 - self._by_transmitter(share_of_starts * np.bincount(mode, share * self._through))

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
