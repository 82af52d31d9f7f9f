"""The rates and frames of 802.11a and 802.11ax, as ns-3 3.37 has them for one stream of 1,500-byte packets.

Times are in microseconds, so bits over times are Mbit/s.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.world.propagation import from_db

PACKET_BITS = 12_000
SLOT = 9
ACKNOWLEDGEMENT = 44
"""With the short gap before it."""
DIFS = 34
"""The gap after which transmitters count down again."""
AFTER_THE_DATA = ACKNOWLEDGEMENT + DIFS

LOSSES = np.linspace(0, 1, 101)
_REACHED = LOSSES[:, None] ** np.arange(7)
TRIES = _REACHED.sum(axis=1)
"""For a packet at each of LOSSES. It is dropped after seven."""
BACK_OFFS = (_REACHED * SLOT * (16 * 2 ** np.arange(7) - 1) / 2).sum(axis=1) / TRIES
"""The mean at each of LOSSES. The window doubles after each try."""
BACK_OFF = float(BACK_OFFS[0])

RATES_OF_A = np.array([6, 9, 12, 18, 24, 36, 48, 54])
TIMES_OF_A = np.array([2158, 1478, 1126, 786, 610, 442, 354, 326])
"""On 20 MHz."""
RATES_OF_AX = np.array([8.6, 17.21, 25.81, 34.41, 51.62, 68.82, 77.43, 86.03, 103.24, 114.71, 129.04, 143.38])
"""On 20 MHz, with a guard interval of 800 ns."""
DATA_TONES = {20: 234, 40: 468, 80: 980}
SUBFRAME_BITS = 12_288
MOST_SUBFRAMES = 64
LONGEST_AGGREGATE = 5440
AROUND_AN_AGGREGATE = 135
"""Its preamble, its block acknowledgement and the gaps."""


@dataclass(frozen=True)
class Standard:
    """Arrays have an entry for each rate."""

    chosen_from: Floats
    """The SINR at which a rate loses 1% of its packets."""
    half_lost_at: Floats
    frames: Callable[[float], tuple[Floats, Floats]]
    """For a width in MHz: the time for which a frame holds the air with its acknowledgement, and its packets."""
    aggregates: bool
    """A frame then has many packets, and its rate goes by the SINR of the last frame, not by the SNR."""


def _single_frames(megahertz: float) -> tuple[Floats, Floats]:
    return TIMES_OF_A + PACKET_BITS / RATES_OF_A * (20 / megahertz - 1), np.ones(len(RATES_OF_A))


def _aggregates(megahertz: float) -> tuple[Floats, Floats]:
    subframe = SUBFRAME_BITS / (RATES_OF_AX * DATA_TONES[round(megahertz)] / DATA_TONES[20])
    packets = np.minimum(MOST_SUBFRAMES, LONGEST_AGGREGATE // subframe)
    return AROUND_AN_AGGREGATE + packets * subframe, packets


STANDARDS = {
    "802.11a": Standard(
        chosen_from=from_db([1.46, 3.81, 4.47, 6.98, 10.37, 13.46, 17.86, 19.12]),
        half_lost_at=from_db([0.32, 2.26, 3.32, 5.80, 8.94, 12.05, 16.25, 17.55]),
        frames=_single_frames,
        aggregates=False,
    ),
    "802.11ax": Standard(
        chosen_from=from_db([1.46, 4.47, 6.98, 10.37, 13.46, 17.86, 19.12, 20.77, 24.52, 25.90, 33.28, 35.19]),
        half_lost_at=from_db([-0.93, 2.08, 4.58, 7.57, 10.63, 14.79, 16.16, 17.66, 21.31, 23.11, 26.40, 28.45]),
        frames=_aggregates,
        aggregates=True,
    ),
}
