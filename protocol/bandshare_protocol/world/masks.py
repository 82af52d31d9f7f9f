"""Wi-Fi's spectral masks: how much of a transmitter's power falls into a band, which may lie beside its own.

The shapes are those that ns-3 3.37 gives its OFDM and HE signals.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

_LEVELS_DB = (0.0, 0.0, -20.0, -20.0, -28.0, -40.0)
"""The power density at each of a mask's corners. It is straight in dB between them, and 0 beyond the last."""
_KEPT_DIGITS = 6  # the last digits of a power differ between processors


def leak(sent: Sequence[float], heard: Sequence[float], standard: str) -> float:
    """The power that a transmitter on the band `sent` puts into `heard`, as a share of what it puts into its own."""
    centre = (sent[0] + sent[1]) / 2
    corners = _corners(sent[1] - sent[0], standard)
    low = heard[0] - centre
    high = heard[1] - centre
    if low >= corners[-1] or high <= -corners[-1]:
        return 0.0
    inside = _power(corners, low, high) + _power(corners, -high, -low)
    own = 2 * _power(corners, 0, sent[1] - centre)
    return float(f"{min(inside / own, 1):.{_KEPT_DIGITS}g}")


def _corners(width: float, standard: str) -> tuple[float, ...]:
    """In hertz from the centre."""
    if standard == "802.11ax":
        return 0, width / 2 - 0.5e6, width / 2 + 0.5e6, width / 2 + 0.6e6, width, 1.5 * width
    return 0, 0.415 * width, 0.51 * width, 0.55 * width, width, 1.5 * width


def _power(corners: Sequence[float], low: float, high: float) -> float:
    """Of the mask's upper half, between two frequencies."""
    total = 0.0
    for (start, end), (start_db, end_db) in zip(pairwise(corners), pairwise(_LEVELS_DB), strict=True):
        first = max(start, low)
        hertz = min(end, high) - first
        if hertz > 0:
            slope = (end_db - start_db) / (end - start) * math.log(10) / 10
            density = 10 ** (start_db / 10) * math.exp(slope * (first - start))
            total += density * (math.expm1(slope * hertz) / slope if slope else hertz)
    return total
