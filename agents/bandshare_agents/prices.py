"""Interference prices on the air: how a receiver announces its price, and what its interferers make of that.

The numbers of an announcement are the price in dB, −1 less the round in which it was measured, and then one whole
number for each interferer that it names. No other built-in rule's second number is negative.
"""

from collections import deque
from collections.abc import Sequence
from math import log10

from bandshare_protocol.wire.actions import MAX_VALUES, Announcement
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM

HEAD = 2
MOST_NAMED = MAX_VALUES - HEAD
LEVELS = 1000
"""An interferer's number is LEVELS · user + its level, in steps above NO_SIGNAL_DBM. That fits 32 bits."""
STEPS_IN_A_DB = 2
LEAST_PRICE = 1e-30
POWERS_KEPT = 256
"""The rounds for which a link remembers its own power, to read the levels in an announcement that comes late."""


def from_db(decibels: float) -> float:
    return float(10 ** (decibels / 10))


def in_db(ratio: float) -> float:
    return 10 * log10(ratio)


def price_numbers(price: float, round_: int, levels: Sequence[tuple[int, float]]) -> list[float]:
    """`levels` has each named interferer, and its dBm at the receiver in that round."""
    numbers = [round(10 * in_db(max(price, LEAST_PRICE))) / 10, -1.0 - round_]
    for user, level_dbm in levels:
        steps = round((level_dbm - NO_SIGNAL_DBM) * STEPS_IN_A_DB)
        numbers.append(float(LEVELS * user + min(steps, LEVELS - 1)))
    return numbers


class HeardPrice:
    """What one neighbour's receiver last asked for a milliwatt of interference, and this link's gain to it."""

    def __init__(self) -> None:
        self.band = 0
        self.price = 0.0
        self.cross_gain = 0.0
        self.heard_in = 0


class HeardPrices:
    """The prices that a link pays. It learns a cross gain from its own level in an announcement, less its power."""

    def __init__(self, user: int, overlap: list[list[float]]) -> None:
        self.user = user
        self.overlap = overlap
        self.by_sender: dict[int, HeardPrice] = {}
        self.powers_dbm: deque[float] = deque(maxlen=POWERS_KEPT)

    def hear(self, round_: int, power_dbm: float, heard: Sequence[Announcement]) -> None:
        """Takes in a round, in which the link had this power."""
        self.powers_dbm.append(power_dbm)
        for said in heard:
            if len(said.values) >= HEAD and said.values[1] <= -1:
                self._read(round_, said)

    def forget(self, sender: int) -> None:
        if sender in self.by_sender:
            del self.by_sender[sender]

    def forget_before(self, round_: int) -> None:
        for sender in [sender for sender, heard in self.by_sender.items() if heard.heard_in < round_]:
            del self.by_sender[sender]

    def cost(self, band: int) -> float:
        """Of a milliwatt sent on this band: Σ price × cross gain."""
        total = 0.0
        for heard in self.by_sender.values():
            total += self.overlap[heard.band][band] * heard.price * heard.cross_gain
        return total

    def _read(self, round_: int, said: Announcement) -> None:
        if said.sender not in self.by_sender:
            self.by_sender[said.sender] = HeardPrice()
        heard = self.by_sender[said.sender]
        heard.band = said.band
        heard.price = from_db(min(said.values[0], -in_db(LEAST_PRICE)))
        heard.heard_in = round_
        for number in said.values[HEAD:]:
            user, steps = divmod(int(number), LEVELS)
            if user == self.user:
                level_dbm = NO_SIGNAL_DBM + steps / STEPS_IN_A_DB
                heard.cross_gain = from_db(level_dbm - self._power_when_measured(round_, said))

    def _power_when_measured(self, round_: int, said: Announcement) -> float:
        age = round_ + 1 + int(said.values[1])
        if not 0 <= age < len(self.powers_dbm):  # the sender counts rounds on another clock
            age = min(round_ + 1 - said.round, len(self.powers_dbm) - 1)
        return self.powers_dbm[-1 - age]
