"""The frequencies that users are really on. A fixed user may lie between the bands, and Wi-Fi may bond several."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_protocol.world.bands import WIFI_CHANNELS, overlap
from bandshare_protocol.world.bonding import WIDTHS_MHZ, bonded
from bandshare_protocol.world.masks import leak

Spans = tuple[tuple[float, ...], ...]


class Tuning:
    """A span is a range of frequencies. The scenario's bands come first, then the channels of fixed users that are not
    of the plan, and then the wider channels around each of those.

    A channel is what a user chooses: its band, plus the number of bands for each time that it doubles its width.
    """

    def __init__(
        self, edges: Sequence[Sequence[float]], off_plan: Floats | None, masks: str | None = None, widths: int = 1
    ) -> None:
        """`off_plan` is the network's. `masks` names a Wi-Fi standard, and without it bands have square edges."""
        spans = [tuple(band) for band in edges]
        self._bands = len(edges)
        self._own_span = None
        if off_plan is not None:
            is_off = ~np.isnan(off_plan)
            channels = np.unique(off_plan[is_off])
            self._own_span = np.where(is_off, len(edges) + channels.searchsorted(off_plan), -1)
            spans += [tuple(WIFI_CHANNELS[int(channel)]) for channel in channels]
        self.edges, self._widened, self.narrowed = _with_wider_spans(tuple(spans), widths)
        """`narrowed` is [step, span]: its primary channel, then that of twice the width, and so on up to itself."""
        self.square_overlap = _overlaps(self.edges, None)
        self.overlap = _overlaps(self.edges, masks)
        """[span, other]: the share of the power sent on the other that falls inside the span."""
        nearest = np.arange(len(spans))
        for span in range(len(edges), len(spans)):
            nearest[span] = _nearest_band(spans[span], edges)
        self.nearest_band: Ints = nearest[self.narrowed[0]]
        """For each span, the band whose gains and primaries it has."""

    def bands_meet(self) -> Bools:
        """[band, other]: whether their users can interfere."""
        listed_under = self.nearest_band == np.arange(self._bands)[:, None]
        return np.asarray(listed_under @ (self.overlap + self.overlap.T > 0) @ listed_under.T)

    def span(self, users: Any, channel: Any) -> Any:
        """What these users are on when they choose this channel. Both broadcast."""
        if len(self._widened) == 1:
            return self._primary(users, channel)
        doublings, band = np.divmod(channel, self._bands)
        return self._widened[doublings, self._primary(users, band)]

    def _primary(self, users: Any, band: Any) -> Any:
        if self._own_span is None:
            return band
        return np.where(self._own_span[users] < 0, band, self._own_span[users])


def _nearest_band(span: Sequence[float], bands: Sequence[Sequence[float]]) -> int:
    """By their centres, since a neighbour may leak into bands that it does not overlap."""
    return int(np.abs(np.mean(bands, axis=1) - np.mean(span)).argmin())


@lru_cache(8)
def _with_wider_spans(primaries: Spans, widths: int) -> tuple[Spans, Ints, Ints]:
    """All spans, [doublings, primary]: the span of that width, and `Tuning.narrowed`."""
    spans = list(primaries)
    widened = np.tile(np.arange(len(primaries)), (widths, 1))
    narrowed = [[primary] * widths for primary in range(len(primaries))]
    for doublings in range(1, widths):
        for primary, edges in enumerate(primaries):
            if (wide := tuple(bonded(edges, WIDTHS_MHZ[doublings]))) != edges:
                widened[doublings:, primary] = len(spans)
                narrowed.append(widened[:, primary].tolist())
                spans.append(wide)
    return tuple(spans), widened, np.array(narrowed, np.int64).reshape(-1, widths).T


@lru_cache(8)
def _overlaps(spans: Spans, masks: str | None) -> Floats:
    shares = [leak(other, one, masks) if masks else overlap(one, other) for one in spans for other in spans]
    return np.reshape(shares, (len(spans), len(spans)))
