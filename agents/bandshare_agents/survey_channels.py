"""The channels that a site survey tells apart, and how much of one is felt on another.

A channel is a band, plus the number of bands for each doubling of its width. Without bonding, channels are bands.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bandshare_agents.neighbourhood import overlaps
from bandshare_agents.rule import Rule
from bandshare_agents.wide_channels import may_bond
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
    """The same as carrier sense finds it, which is less keen on a secondary channel."""


def channels_of(rule: Rule, carrier_sense_dbm: float | None) -> Channels:
    standard = rule.payoff.parameters.get("standard")
    if carrier_sense_dbm is None or standard is None or rule.band_edges is None:
        shares = overlaps(rule.band_edges, rule.bands)
        return Channels([[band] for band in range(rule.bands)], shares, shares)
    widths = WIDTHS_MHZ if may_bond(rule) else WIDTHS_MHZ[:1]
    on_secondary = min(1.0, 10 ** ((carrier_sense_dbm - SECONDARY_THRESHOLD_DBM) / 10))
    return _wifi_channels(tuple(map(tuple, rule.band_edges)), widths, standard, on_secondary)


@lru_cache(8)
def _wifi_channels(bands: Spans, widths: tuple[int, ...], standard: str, on_secondary: float) -> Channels:
    """All users of a process share the answer, and none changes it."""
    primaries = bands * len(widths)
    spans = [bonded(band, width) for width in widths for band in bands]
    overlap = [[leak(other, own, standard) for other in spans] for own in spans]
    on_primary = [[leak(other, own, standard) for other in spans] for own in primaries]
    sensed = [
        [max(primary, on_secondary * (whole - primary)) for primary, whole in zip(*rows, strict=True)]
        for rows in zip(on_primary, overlap, strict=True)
    ]
    parts = [_bands_in(span, band, bands) for span, band in zip(spans, primaries, strict=True)]
    return Channels(parts, overlap, sensed)


def _bands_in(span: Sequence[float], primary: tuple[float, ...], bands: Spans) -> list[int]:
    if same_edges(span, primary):
        return [bands.index(primary)]
    return [band for band, (low, high) in enumerate(bands) if span[0] < (low + high) / 2 < span[1]]
