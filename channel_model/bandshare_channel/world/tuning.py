"""The frequencies that users are really on. A fixed user's channel may lie between the bands that others choose."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_protocol.world.bands import WIFI_CHANNELS, overlap


class Tuning:
    """A span is one of the scenario's bands or, numbered after them, a channel that is not of the plan."""

    def __init__(self, edges: Sequence[Sequence[float]], off_plan: Floats | None) -> None:
        """`off_plan` is the network's."""
        spans = list(edges)
        self._own_span = None
        if off_plan is not None:
            is_off = ~np.isnan(off_plan)
            channels = np.unique(off_plan[is_off])
            self._own_span = np.where(is_off, len(edges) + channels.searchsorted(off_plan), -1)
            spans += [WIFI_CHANNELS[int(channel)] for channel in channels]
        self.overlap: Floats = np.array([[overlap(one, other) for other in spans] for one in spans])
        """[span, other]: the share of the other that lies inside the span."""
        self.nearest_band: Ints = np.arange(len(spans))
        """For each span, the band whose gains it has."""
        self.nearest_band[len(edges) :] = self.overlap[: len(edges), len(edges) :].argmax(axis=0)
        self._bands = len(edges)

    def bands_meet(self) -> Bools:
        """[band, other]: whether their users can interfere. An off-plan user has the nearest band and its primaries."""
        nearest = self.overlap[: self._bands].argmax(axis=0)
        listed_under = nearest == np.arange(self._bands)[:, None]
        return np.asarray(listed_under @ (self.overlap > 0) @ listed_under.T)

    def span(self, users: Any, band: Any) -> Any:
        """What these users are on when their action has this band. Both broadcast."""
        if self._own_span is None:
            return band
        return np.where(self._own_span[users] < 0, band, self._own_span[users])
