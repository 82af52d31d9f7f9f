"""How long a packet waits for aggregates under 802.11ax.

Links that hear each other are a gated polling system. In its turn, a link sends what has arrived since its last one.
Each turn has an overhead, so more packets gather, and the aggregates grow until they carry the load or are full.
A queue that is served at the link's rate has the wait for other packets' bits, but none of that for turns.

Times are in microseconds.
"""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.wifi.modes import Air
from bandshare_channel.models.wifi.phy import Phy
from bandshare_channel.models.wifi.standards import AROUND_AN_AGGREGATE, BACK_OFF, BACK_OFFS, LOSSES, SLOT

STEPS = 30
"""Always as many, so that a link's wait does not depend on how soon far links converge."""
SATURATING_MBPS = 1e6
"""Stands for a load without limit."""


class Rivals(NamedTuple):
    """Pairs of transmitters, in which the listener waits for the sender."""

    listener: Ints
    sender: Ints

    def sum_of(self, values: Floats) -> Floats:
        """For each transmitter, over those that it waits for."""
        return np.asarray(np.bincount(self.listener, values[self.sender], len(values)), np.float64)


def waits_for_turns(phy: Phy, air: Air, mbps: Floats, packet_bits: Floats) -> Floats:
    """The mean for each transmitter's packets, if they arrive at random with these loads."""
    rivals = _rivals(air)
    stations, bit_time, longest_payload = _aggregates(phy, air)
    packet_time = packet_bits * bit_time
    arrival_rate = np.minimum(mbps, SATURATING_MBPS) / packet_bits

    cycle = np.zeros(len(mbps))  # from one turn to the next, of a transmitter that has packets
    other_stations = np.zeros(len(mbps))  # those with packets, which each take a turn of their own
    collides = np.zeros(len(mbps))
    for _ in range(STEPS):
        gathered = arrival_rate / stations * cycle * (1 + other_stations)
        none_gathered = np.exp(-gathered)  # the next packet is then sent alone
        payload = np.minimum((gathered + none_gathered) * packet_time, longest_payload)
        other_stations = (stations - 1) * (1 - none_gathered)
        contends = 1 - none_gathered**stations

        back_off = np.interp(collides, LOSSES, BACK_OFFS)
        starts_in_a_slot = contends * SLOT / (SLOT + back_off)
        collides = (collides - np.expm1(-rivals.sum_of(starts_in_a_slot))) / 2  # damped, or a crowd's would swing
        # A collision is followed by a request for the acknowledgement. It wastes an aggregate's time for two senders.
        on_air = AROUND_AN_AGGREGATE * (1 + collides) + payload
        with_collisions = (1 - collides / 2) / (1 - collides)
        # All count their back-offs down together.
        cycle = (back_off + on_air + rivals.sum_of(contends * on_air)) * with_collisions

    turn = on_air + BACK_OFF
    turn_rate = np.minimum(arrival_rate * packet_time / payload, 1 / cycle)
    held = turn * turn_rate * with_collisions
    rest_of_the_turn = (held * turn + rivals.sum_of(held * turn)) / 2
    # Back-offs are random, so a packet that finds the air busy waits for one more turn of each rival, on average.
    finds_busy = np.minimum(held + rivals.sum_of(held), 1)
    turns_of_others = finds_busy * (cycle - turn + other_stations * cycle / 2)
    ahead_in_its_aggregate = np.maximum(payload - packet_time, 0) / 2
    return np.asarray(rest_of_the_turn + turns_of_others + ahead_in_its_aggregate)


def _rivals(air: Air) -> Rivals:
    """Only a sender on its primary channel holds a transmitter up. Beside any other, it sends on a narrower width."""
    modes = air.modes
    listening, sending, loudness = air.hearing
    listener = modes.transmitter[listening]
    sender = modes.transmitter[sending]
    is_narrowest = listening == modes.first[listener]
    is_widest = sending == modes.first[sender + 1] - 1
    waits = (loudness >= 1) & is_narrowest & is_widest & (listener != sender)
    return Rivals(listener[waits], sender[waits])


def _aggregates(phy: Phy, air: Air) -> tuple[Ints, Floats, Floats]:
    """For each transmitter at its full width: its stations, and their mean times for a bit and for a full payload."""
    mode, _, signal = air.receptions
    span = air.modes.span[mode]
    rate = phy.rate(signal, span)
    payload = phy.times[span, rate] - AROUND_AN_AGGREGATE
    widest = air.modes.first[1:] - 1
    stations = np.bincount(mode)[widest]
    bit_time = np.bincount(mode, payload / phy.bits[span, rate])[widest] / stations
    return stations, bit_time, np.bincount(mode, payload)[widest] / stations
