"""One user's queue, packet by packet over a whole run, from the manual. It imports nothing of bandshare.

It knows rounds only as stretches of one rate. Times are in milliseconds, and rates in bits per millisecond.
"""

from math import inf
from typing import NamedTuple

import numpy as np

TIE = 1e-7
"""A packet that is this late is in time."""


class Capacity:
    """The bits that a link could have sent since the run began."""

    def __init__(self, rates, round_ms):
        self.rates = np.asarray(rates)
        self.times = np.arange(len(rates) + 1) * round_ms
        self.bits = np.append(0, np.cumsum(self.rates * round_ms))

    def round_of(self, time):
        """In which a packet that is gone at this time had its last bit sent."""
        return np.clip(np.searchsorted(self.times, time) - 1, 0, len(self.rates) - 1)

    def until(self, time):
        return np.interp(time, self.times, self.bits)

    def reaches(self, bits):
        """When it first does. It is inf if that is after the run."""
        round_ = np.searchsorted(self.bits, bits * (1 - 1e-12)) - 1
        if round_ >= len(self.rates):
            return inf
        return min(self.times[round_] + (bits - self.bits[round_]) / self.rates[round_], self.times[round_ + 1])


class Packet(NamedTuple):
    arrival: float
    turn: float
    """When its first bit may be sent."""
    gone: float
    """When it is delivered or dropped, or inf if it still waits at the end."""
    is_dropped: bool


def extra_ms_of_wifi(standard, packet_bits):
    """What precedes a packet's bits, less its share of all the overhead of a full transmission."""
    before, after, frames = {"802.11a": (0.054, 0.1115, 1), "802.11ax": (0.087, 0.1155, 64)}[standard]
    return before - (before + after) * min(packet_bits / (frames * 12_000), 1)


def play_queue(arrivals, packet_bits, capacity, room=inf, deadline_ms=inf, extra_ms=0):
    """With a deadline, the rate must be constant: a packet then knows at its turn whether it can be in time.

    A packet is delivered `extra_ms` after it is gone from the queue. That too must then be constant.
    """
    rate = capacity.rates[-1]
    packets = []
    free_from = 0
    for arrival in arrivals:
        turn = max(arrival, free_from)
        deadline = arrival + max(deadline_ms - extra_ms, 0)
        if sum(packet.gone > arrival for packet in packets) >= room:
            packets.append(Packet(arrival, arrival, arrival, True))
        elif deadline < inf and rate * (deadline + TIE - min(turn, deadline)) < packet_bits:
            dropped = min(turn, deadline) if rate else deadline
            packets.append(Packet(arrival, dropped, dropped, dropped < capacity.times[-1]))
        else:
            free_from = capacity.reaches(capacity.until(turn) + packet_bits)
            packets.append(Packet(arrival, turn, free_from, False))
    return packets


def backlog_at(time, packets):
    return sum(packet.arrival < time < packet.gone for packet in packets)


def ms_to_deadline(time, packets, deadline_ms):
    oldest = min((packet.arrival for packet in packets if packet.arrival < time < packet.gone), default=time)
    return max(oldest + deadline_ms - time, 0)


def bits_sent_until(time, packets, capacity):
    return sum(capacity.until(min(each.gone, time)) - capacity.until(min(each.turn, time)) for each in packets)


def delay_of(packet, end_ms, deadline_ms, extra_ms):
    """At `end_ms`, its user leaves or the run ends."""
    if packet.is_dropped:
        return deadline_ms if deadline_ms < inf else end_ms - packet.arrival
    if packet.gone > end_ms:
        return min(end_ms - packet.arrival, deadline_ms)
    return max(packet.gone + extra_ms - packet.arrival, 0)
