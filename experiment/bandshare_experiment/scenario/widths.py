"""The worlds in which Wi-Fi links may use 802.11ax, and channels wider than 20 MHz."""

from collections.abc import Sequence

from bandshare_agents.registry import FIXED
from bandshare_channel.models.model import Model
from bandshare_experiment.scenario.fixed_users import band_of_group
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import WIDTH
from bandshare_protocol.world.bands import WIFI_WIDTH, megahertz
from bandshare_protocol.world.bonding import NARROWEST_MHZ, WIDTHS_MHZ, bonded, parts_of, same_edges
from bandshare_protocol.world.settings import REAL, World

_BONDING_STANDARD = "802.11ax"
_PLANS_THAT_BOND = '"wifi-5", "wifi-5-no-dfs" or "wifi-5-unii-1"'


def check_bonding(scenario: Scenario, rules: Sequence[GroupRule], world: World, model: type[Model]) -> None:
    if world.payoff.model == REAL and WIDTH in rules[0].controls and not world.spectrum.edges:
        raise InputError(
            f"groups.0.{WIDTH}: a width needs the edges of the bands. Set spectrum.bands = {_PLANS_THAT_BOND}."
        )
    if not model.bonds_channels or world.radio:
        return
    if _has_the_standard(world):
        _check_bands_are_channels(world.spectrum.edges or ())
    for index, rule in enumerate(rules):
        widest = max(rule.controls.get(WIDTH, (NARROWEST_MHZ,)))
        if fault := fault_of_width(widest, scenario, world, chooses=rule.name != FIXED):
            raise InputError(f"groups.{index}.{WIDTH}: {fault}")
        if rule.name == FIXED and widest > NARROWEST_MHZ:
            _check_fixed_width(index, rule, world)


def _check_fixed_width(index: int, rule: GroupRule, world: World) -> None:
    """Who chooses may land on a channel that is not bonded. Who names that channel has made a mistake."""
    band = band_of_group(index, rule, world)
    width = min(rule.controls[WIDTH])
    if band is not None and world.spectrum.edges and not has_width(world.spectrum.edges[band], width):
        raise InputError(
            f"groups.{index}.{WIDTH}: the group's channel is not part of one of {width:g} MHz, since only 5 GHz "
            f"channels from 36 to 161 are bonded. Write {NARROWEST_MHZ}, or give it another channel."
        )


def has_width(primary: Sequence[float], width_mhz: float) -> bool:
    """Whether the standard has a channel of this width with this primary channel."""
    return width_mhz in WIDTHS_MHZ and len(parts_of(primary, width_mhz)) * NARROWEST_MHZ == width_mhz


def fault_of_width(width_mhz: float, scenario: Scenario, world: World, chooses: bool) -> str | None:
    """Why a user cannot be this wide, with the cure. One who `chooses` may take any band as its primary channel."""
    if width_mhz <= NARROWEST_MHZ:
        return None
    edges = world.spectrum.edges or []
    wide = f"{width_mhz:g} MHz"
    keep = f"keep to {NARROWEST_MHZ} MHz"
    if not _has_the_standard(world):
        return f'802.11a has no channel of {wide}. Set payoff.standard = "{_BONDING_STANDARD}", or {keep}.'
    if all(same_edges(band, bonded(band, width_mhz)) for band in edges):
        return (
            f"none of the bands is part of a channel of {wide}, since only 5 GHz channels from 36 to 161 are bonded. "
            f"Set spectrum.bands = {_PLANS_THAT_BOND}, or {keep}."
        )
    if key := _key_of_primaries(scenario):
        return (
            f"the model plays no primaries and no sensing errors on the secondary channels of {wide}, and {key} "
            f"asks for them. Remove that, or {keep}. A group of fixed users can stand in for other networks."
        )
    for index, band in enumerate(edges if chooses else ()):
        for part in parts_of(band, width_mhz):
            if not any(same_edges(part, other) for other in edges):
                return (
                    f"at {wide}, a user on band {index} would also send on {megahertz(*part)}, which is not one of "
                    f"spectrum.bands. Add that band, name a plan such as {_PLANS_THAT_BOND}, or use a smaller width."
                )
    return None


def plays_widths(model: type[Model], world: World) -> bool:
    return model.bonds_channels and _has_the_standard(world)


def _has_the_standard(world: World) -> bool:
    return world.payoff.parameters.get("standard") == _BONDING_STANDARD


def _check_bands_are_channels(edges: Sequence[Sequence[float]]) -> None:
    for index, (low, high) in enumerate(edges):
        if not same_edges((low, high), (low, low + WIFI_WIDTH)):
            raise InputError(
                f"payoff.standard: under {_BONDING_STANDARD} a band is a channel of {NARROWEST_MHZ} MHz, and band "
                f"{index} is {(high - low) / 1e6:.9g} MHz wide. Set spectrum.bands to a Wi-Fi plan such as "
                f'"wifi-5". For wider channels, give the groups {WIDTH}.'
            )


def _key_of_primaries(scenario: Scenario) -> str | None:
    """The first key by which a band is not always free, or does not always seem so."""
    spectrum = scenario.spectrum
    keys = {
        "[recording]": scenario.recording,
        "[[primaries]]": scenario.primaries,
        "spectrum.chain": spectrum.chain,
        "spectrum.by_user": spectrum.by_user,
        "spectrum.availability": min(spectrum.availability or [1]) < 1,
        "[[changes]]": any(min(change.availability) < 1 for change in scenario.changes),
        "spectrum.false_alarm": spectrum.false_alarm,
        "spectrum.missed_detection": spectrum.missed_detection,
    }
    return next((key for key, is_set in keys.items() if is_set), None)
