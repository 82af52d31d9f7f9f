"""Wide Wi-Fi channels. At 5 GHz the standard joins 20 MHz channels in fixed pairs and fours."""

from collections.abc import Sequence

from bandshare_protocol.world.bands import WIFI_CHANNELS, WIFI_WIDTH

WIDTHS_MHZ = (20, 40, 80)
NARROWEST_MHZ = WIDTHS_MHZ[0]
_RUNS = tuple((WIFI_CHANNELS[first][0], WIFI_CHANNELS[last][0]) for first, last in ((36, 64), (100, 144), (149, 161)))
"""The low edges of the first and the last of channels that lie side by side. Blocks are counted from the first."""
_EDGE_ERROR = 1.0  # hertz, for edges that a program computed


def bonded(edges: Sequence[float], width_mhz: float) -> list[float]:
    """The edges in hertz of the widest channel, of at most this width, that has this primary channel.

    A band that the standard does not bond stays as it is: channel 165, those at 2.4 GHz, and any other edges.
    """
    count = 4 if width_mhz >= 80 else 2 if width_mhz >= 40 else 1
    for first, last in _RUNS:
        index = round((edges[0] - first) / WIFI_WIDTH)
        low = first + index * WIFI_WIDTH
        if count > 1 and first <= low <= last and same_edges(edges, (low, low + WIFI_WIDTH)):
            low -= index % count * WIFI_WIDTH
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
