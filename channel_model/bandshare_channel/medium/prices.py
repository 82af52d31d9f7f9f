"""The airtime that a scenario's [prices] take for switching band and for announcements."""

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_channel.block import Row
from bandshare_channel.world.site import Site


class PricesPaid:
    """A radio sends no data while it retunes, announces, or listens to a neighbour's frame, lost or not."""

    def __init__(self, site: Site) -> None:
        self._prices = site.world.prices
        self._slots = site.world.spectrum.slots
        self._last_band: Ints = np.full(site.graph.size, OFF_AIR)

    def net_throughput(self, row: Row) -> Floats:
        switched = (self._last_band != row["band"]) & (self._last_band != OFF_AIR)
        self._last_band = row["band"]
        lost_slots = self._prices.switch * switched
        if "charged_bits" in row:
            lost_slots = lost_slots + self._prices.air_bit * row["charged_bits"]
        return row["throughput"] * np.maximum(0.0, 1 - lost_slots / self._slots)  # type: ignore[no-any-return]
