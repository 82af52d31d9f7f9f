"""Wide Wi-Fi channels. At 5 GHz the standard joins 20 MHz channels in fixed pairs and fours."""

from collections.abc import Sequence

from bandshare_protocol.world.bands import WIFI_CHANNELS, WIFI_WIDTH

WIDTHS_MHZ = (20, 40, 80)
NARROWEST_MHZ = WIDTHS_MHZ[0]
_RUNS = (range(36, 65, 4), range(100, 145, 4), range(149, 162, 4))
"""Channels that lie side by side. Each run is cut into blocks from its low end, and every block is whole."""
_EDGE_ERROR = 1.0  # hertz, for edges that a program computed


def bonded(edges: Sequence[float], width_mhz: float) -> list[float]:
    """The edges in hertz of the widest channel, of at most this width, that has this primary channel.

    A band that the standard does not bond stays as it is: channel 165, those at 2.4 GHz, and any other edges.
    """
    count = max(width for width in WIDTHS_MHZ if width <= max(width_mhz, NARROWEST_MHZ)) // NARROWEST_MHZ
    for run in _RUNS:
        for index, channel in enumerate(run):
            if count > 1 and same_edges(edges, WIFI_CHANNELS[channel]):
                low = WIFI_CHANNELS[run[index - index % count]][0]
                return [low, low + count * WIFI_WIDTH]
    return list(edges)


def parts_of(edges: Sequence[float], width_mhz: float) -> list[list[float]]:
    """The edges of each 20 MHz channel that `bonded` joins, from the lowest up."""
    low, high = bonded(edges, width_mhz)
    if same_edges(edges, (low, high)):
        return [[low, high]]
    lows = (low + index * WIFI_WIDTH for index in range(round((high - low) / WIFI_WIDTH)))
    return [[each, each + WIFI_WIDTH] for each in lows]


def same_edges(one: Sequence[float], other: Sequence[float]) -> bool:
    return abs(one[0] - other[0]) <= _EDGE_ERROR and abs(one[1] - other[1]) <= _EDGE_ERROR
