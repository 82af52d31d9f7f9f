"""Bands as ns-3 numbers them."""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Ints
from bandshare_channel.world.site import Site
from bandshare_protocol.world.bands import WIFI_CHANNELS, WIFI_WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ, bonded, same_edges

FIRST_AT_5_GHZ = 36
CHANNELS = (*range(1, 14), *range(FIRST_AT_5_GHZ, 65, 4), *range(100, 145, 4), *range(149, 178, 4))
"""Those of 20 MHz on which ns-3 sends OFDM."""
_STEP_HZ = 5e6


class Tuned(NamedTuple):
    centre: int
    """The number of the whole channel."""
    width_mhz: int
    primary_index: int
    """Which of its 20 MHz parts is the primary channel, from the lowest up."""


def channels_of_bands(site: Site) -> list[int | None]:
    """None for a band that is not one of CHANNELS."""
    return [
        next((channel for channel in CHANNELS if same_edges(edges, WIFI_CHANNELS[channel])), None)
        for edges in site.world.spectrum.edges or ()
    ]


def primary_channels(site: Site, bands: Ints) -> list[int]:
    """Of users on these bands, all of which are channels. A fixed user may be on one that is not of the plan."""
    channels = np.array(channels_of_bands(site), np.float64)[bands]
    if site.off_plan is not None:
        channels = np.where(np.isnan(site.off_plan), channels, site.off_plan)
    return [int(channel) for channel in channels]


def tuned(primary: int, width_mhz: float) -> Tuned:
    own_low, own_high = WIFI_CHANNELS[primary]
    low, high = bonded((own_low, own_high), width_mhz)
    shift = (low + high) / 2 - (own_low + own_high) / 2
    parts = round((high - low) / WIFI_WIDTH)
    return Tuned(primary + round(shift / _STEP_HZ), parts * NARROWEST_MHZ, round((own_low - low) / WIFI_WIDTH))
