"""The channels that a site survey tells apart, and how much of one is felt on another.

A channel is a band, plus the number of bands for each doubling of its width. Without bonding, channels are bands.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bandshare_agents.neighbourhood import overlaps
from bandshare_agents.rule import Rule
from bandshare_agents.wide_channels import may_bond, physics_of
from bandshare_protocol.world.bands import overlap
from bandshare_protocol.world.bonding import WIDTHS_MHZ, bonded, same_edges
from bandshare_protocol.world.masks import leak

SECONDARY_THRESHOLD_DBM = -72.0
"""The standard's, for carrier sense on the secondary channels."""

Spans = tuple[tuple[float, ...], ...]


class Channels(NamedTuple):
    parts: list[list[int]]
    """The bands of each channel."""
    overlap: list[list[float]]
    """[own, other]: the share of the power sent on the other that falls inside one's own."""
    sensed: list[list[float]]
    """The same as carrier sense finds it, which is less keen on a secondary channel, and may be so on a leak."""


def channels_of(rule: Rule, carrier_sense_dbm: float | None) -> Channels:
    physics = physics_of(rule)
    standard = physics.get("standard")
    if carrier_sense_dbm is None or standard is None or rule.band_edges is None:
        shares = overlaps(rule.band_edges, rule.bands)
        return Channels([[band] for band in range(rule.bands)], shares, shares)
    widths = WIDTHS_MHZ if may_bond(rule) else WIDTHS_MHZ[:1]
    thresholds = SECONDARY_THRESHOLD_DBM, physics.get("other_channel_dbm", carrier_sense_dbm)
    on_secondary, on_leaks = (min(1.0, 10 ** ((carrier_sense_dbm - dbm) / 10)) for dbm in thresholds)
    return _wifi_channels(tuple(map(tuple, rule.band_edges)), widths, standard, on_secondary, on_leaks)


@lru_cache(8)
def _wifi_channels(
    bands: Spans, widths: tuple[int, ...], standard: str, on_secondary: float, on_leaks: float
) -> Channels:
    """The last two say how keen carrier sense is there. All users of a process share the answer, and none alters it."""

    def sensed(primary: Sequence[float], own: Sequence[float], other: Sequence[float]) -> float:
        on_primary = leak(other, primary, standard)
        if other[0] <= primary[0] and primary[1] <= other[1]:
            return on_primary
        keenness = on_secondary if overlap(own, other) else min(on_secondary, on_leaks)
        return max(on_leaks * on_primary, keenness * (leak(other, own, standard) - on_primary))

    channels = [(band, bonded(band, width)) for width in widths for band in bands]
    return Channels(
        parts=[_bands_in(span, primary, bands) for primary, span in channels],
        overlap=[[leak(other, own, standard) for _, other in channels] for _, own in channels],
        sensed=[[sensed(primary, own, other) for _, other in channels] for primary, own in channels],
    )


def _bands_in(span: Sequence[float], primary: tuple[float, ...], bands: Spans) -> list[int]:
    if same_edges(span, primary):
        return [bands.index(primary)]
    return [band for band, (low, high) in enumerate(bands) if span[0] < (low + high) / 2 < span[1]]
