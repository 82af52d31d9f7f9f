"""What a rule must know if its user bonds several bands, as under 802.11ax."""

from collections.abc import Mapping
from typing import Any

from bandshare_agents.rule import Rule
from bandshare_protocol.wire.controls import CARRIER_SENSE, WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ, bonded
from bandshare_protocol.world.settings import REAL

_REAL_WIFI = {"standard": "802.11ax", CARRIER_SENSE: -82.0}


def physics_of(rule: Rule) -> Mapping[str, Any]:
    """The model's parameters. A real radio that takes a width is Wi-Fi, and has the standard's."""
    return _REAL_WIFI if rule.payoff.model == REAL and WIDTH in rule.controls else rule.payoff.parameters


def may_bond(rule: Rule) -> bool:
    """A user's own model may have a control of that name, and mean something else by it."""
    return WIDTH in rule.controls and (
        rule.payoff.model == REAL or rule.payoff.parameters.get("standard") == "802.11ax"
    )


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
