"""The radio frames that may carry an announcement. A frame's air bits are its time on the air times its bit rate."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

ROUND_BITS = 8
VALUE_BITS = 32


def _bare(body_bits: int, rate_mbps: float) -> int:
    return 16 + body_bits + 16  # the sender, and a checksum


def _ieee_802_11(body_bits: int, rate_mbps: float) -> int:
    """A broadcast data frame on the 20 MHz OFDM PHY of clause 17, whose symbols last 4 µs."""
    octets = 24 + 8 + ceil(body_bits / 8) + 4  # MAC header, LLC/SNAP, body, FCS
    in_a_symbol = round(4 * rate_mbps)
    symbols = ceil((16 + 8 * octets + 6) / in_a_symbol)  # SERVICE, PSDU, tail
    return (4 + 1 + symbols) * in_a_symbol  # the preamble and SIGNAL come first


def _ieee_802_15_4(body_bits: int, rate_mbps: float) -> int:
    """Broadcast data frames with short addresses on the 2.4 GHz O-QPSK PHY, as many as the body needs."""
    octets = ceil(body_bits / 8)
    mac = 9 + 2  # header, FCS
    frames = ceil(octets / (127 - mac))
    return 8 * (frames * (5 + 1 + mac) + octets)  # the synchronization header and the length come first


class Frame(NamedTuple):
    size: Callable[[int, float], int]
    usual_rate: float
    """In Mbit/s."""
    rates: tuple[float, ...] = ()
    """The only ones that it may have, if any."""


FRAMES = {
    "bare": Frame(_bare, 1),
    "802.11": Frame(_ieee_802_11, 6, (6, 9, 12, 18, 24, 36, 48, 54)),
    "802.15.4": Frame(_ieee_802_15_4, 0.25, (0.25,)),
}


def air_bits(frame: str, rate_mbps: float, bands: int, values: int) -> int:
    """Of an announcement with so many further numbers."""
    return FRAMES[frame].size(ROUND_BITS + (bands - 1).bit_length() + VALUE_BITS * values, rate_mbps)
