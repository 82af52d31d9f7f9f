"""Worlds of Wi-Fi for a rule that chooses a width or a carrier-sense threshold."""

from typing import Any

from bandshare_protocol.wire.controls import CARRIER_SENSE, WIDTH
from bandshare_protocol.world.bands import PLANS
from bandshare_protocol.world.bonding import WIDTHS_MHZ

TRIAL_VALUES = {WIDTH: list(WIDTHS_MHZ), CARRIER_SENSE: list(range(-92, -51))}
"""So that a rule may name any usual value."""
TRIAL_RANGES = {CARRIER_SENSE: {"low": -92, "high": -52}}
"""In place of those, for a rule that reads `control_ranges`."""
USUAL_BANDS = 8
"""Two channels of 80 MHz."""


def with_bonding(world: dict[str, Any]) -> dict[str, Any]:
    """A world under `wifi`, moved to 802.11ax at 5 GHz. It loses its primaries, which wide channels cannot have."""
    spectrum = {key: value for key, value in world["spectrum"].items() if key != "availability"}
    spectrum["bands"] = list(PLANS["wifi-5"].values())[: len(spectrum["bands"])]
    kept = {key: value for key, value in world.items() if key != "changes"}
    return kept | {"spectrum": spectrum, "payoff": world["payoff"] | {"standard": "802.11ax"}}
