"""What a rule must know if its user bonds several bands, as under 802.11ax."""

from bandshare_agents.rule import Rule
from bandshare_protocol.wire.controls import WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ, bonded
from bandshare_protocol.world.settings import REAL


def may_bond(rule: Rule) -> bool:
    """A user's own model may have a control of that name, and mean something else by it."""
    payoff = rule.payoff
    return WIDTH in rule.controls and (payoff.parameters.get("standard") == "802.11ax" or payoff.model == REAL)


def usual_value(rule: Rule, control: str, default: float) -> float:
    """What the user gets if its rule returns a plain band. `default` is the model's."""
    if control not in rule.controls:
        return default
    allowed = rule.controls[control]
    is_in_range = control in rule.control_ranges and min(allowed) <= default <= max(allowed)
    return default if default in allowed or is_in_range else max(allowed)


def usual_width(rule: Rule) -> float:
    narrowest = float(NARROWEST_MHZ)
    return usual_value(rule, WIDTH, narrowest) if may_bond(rule) else narrowest


def bonded_bands(rule: Rule) -> list[list[int]]:
    """For each band as the primary channel, the bands that the user sends on at its usual width."""
    width = usual_width(rule)
    edges = rule.band_edges
    if width == NARROWEST_MHZ or edges is None:
        return [[band] for band in range(rule.bands)]
    wide = [bonded(each, width) for each in edges]
    return [[band for band in range(rule.bands) if wide[band][0] == own[0]] for own in wide]
