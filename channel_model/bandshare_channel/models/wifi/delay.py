"""How a Wi-Fi packet's delay differs from its time in a queue that is served at the link's rate.

That rate spreads the overhead of a transmission evenly over its bits. A real packet waits for the whole of what comes
before its bits, and for none of what follows them: the acknowledgement, and the back-off for the next transmission.
"""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.models.wifi.standards import (
    ACKNOWLEDGEMENT,
    AROUND_AN_AGGREGATE,
    BACK_OFF,
    DIFS,
    MOST_SUBFRAMES,
    PACKET_BITS,
)

PREAMBLE_OF_A = 20
BLOCK_ACKNOWLEDGEMENT = 48
"""With the short gap before it."""


class Transmission(NamedTuple):
    """Times are in microseconds."""

    before: float
    """The gap in which the air must be idle, and the preamble."""
    after: float
    """The short gap, the acknowledgement and the mean back-off."""
    most_bits: int


TRANSMISSIONS = {
    "802.11a": Transmission(DIFS + PREAMBLE_OF_A, ACKNOWLEDGEMENT + BACK_OFF, PACKET_BITS),
    "802.11ax": Transmission(
        AROUND_AN_AGGREGATE - BLOCK_ACKNOWLEDGEMENT, BLOCK_ACKNOWLEDGEMENT + BACK_OFF, MOST_SUBFRAMES * PACKET_BITS
    ),
}


def extra_delay_ms(standard: str, packet_bits: Floats) -> Floats:
    """Negative for a packet that fills a transmission, and positive for one that is a small part of it."""
    before, after, most_bits = TRANSMISSIONS[standard]
    already_charged = (before + after) * np.minimum(packet_bits / most_bits, 1)
    return np.asarray((before - already_charged) / 1000)
