"""What a rule that chooses only a band must know if its user bonds several, as under 802.11ax."""

from bandshare_agents.rule import Rule
from bandshare_protocol.wire.controls import WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ, bonded


def may_bond(rule: Rule) -> bool:
    """A user's own model may have a control of that name, and mean something else by it."""
    return WIDTH in rule.controls and rule.payoff.parameters.get("standard") == "802.11ax"


def usual_width(rule: Rule) -> float:
    """What the user gets if its rule returns a plain band."""
    if not may_bond(rule) or min(rule.controls[WIDTH]) == NARROWEST_MHZ:
        return float(NARROWEST_MHZ)
    return max(rule.controls[WIDTH])


def bonded_bands(rule: Rule) -> list[list[int]]:
    """For each band as the primary channel, the bands that the user sends on at its usual width."""
    width = usual_width(rule)
    edges = rule.band_edges
    if width == NARROWEST_MHZ or edges is None:
        return [[band] for band in range(rule.bands)]
    wide = [bonded(each, width) for each in edges]
    return [[band for band in range(rule.bands) if wide[band][0] == own[0]] for own in wide]


def full_width_bands(blocks: list[list[int]]) -> list[int]:
    """Of `bonded_bands`. A wide user on channel 165 would be alone, and have a fraction of its rate."""
    most = max(len(block) for block in blocks)
    return [band for band in range(len(blocks)) if len(blocks[band]) == most]
