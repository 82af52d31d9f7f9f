"""Bands with edges in hertz: the channel plans that have a name, and how bands overlap."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

_EDGE_ROUNDING = 1e-12  # edges that a program computed may touch only up to their last digit


def _channels(base_mhz: int, numbers: Iterable[int], width_mhz: int = 20) -> dict[int, list[float]]:
    """Channel n is centred 5n MHz above the base."""
    return {n: [(base_mhz + 5 * n + side * width_mhz / 2) * 1e6 for side in (-1, 1)] for n in numbers}


PLANS = {
    "wifi-2.4": _channels(2407, range(1, 12)),
    "wifi-2.4-eu": _channels(2407, range(1, 14)),
    "wifi-2.4-1-6-11": _channels(2407, (1, 6, 11)),
    "wifi-2.4-1-5-9-13": _channels(2407, (1, 5, 9, 13)),
    "wifi-5": _channels(5000, (*range(36, 65, 4), *range(100, 145, 4), *range(149, 166, 4))),
    "wifi-5-no-dfs": _channels(5000, (*range(36, 49, 4), *range(149, 166, 4))),
    "wifi-5-unii-1": _channels(5000, range(36, 49, 4)),
    "802.15.4": _channels(2350, range(11, 27), width_mhz=2),
}
"""For each plan, the edges of its bands in order, by their channel numbers."""
WIFI_WIDTH = 20e6
WIFI_CHANNELS = _channels(2407, range(1, 14)) | _channels(2414, [14]) | _channels(5000, range(32, 178))
"""The edges of every channel at 2.4 and 5 GHz, be it of a plan or not."""


def radio_channels(plan: object) -> dict[int, list[float]]:
    """Every channel of the radio whose plan has this name."""
    return PLANS["802.15.4"] if plan == "802.15.4" else WIFI_CHANNELS


def overlap(band: Sequence[float], other: Sequence[float]) -> float:
    """The share of `other` that lies inside `band`."""
    shared = min(band[1], other[1]) - max(band[0], other[0])
    return shared / (other[1] - other[0]) if shared > _EDGE_ROUNDING * other[1] else 0.0


def overlapping_pair(edges: Sequence[Sequence[float]]) -> tuple[int, int] | None:
    rising = sorted(range(len(edges)), key=lambda band: edges[band][0])
    return next(((one, other) for one, other in pairwise(rising) if overlap(edges[one], edges[other])), None)


def megahertz(low: float, high: float) -> str:
    return f"{low / 1e6:.9g} to {high / 1e6:.9g} MHz"
