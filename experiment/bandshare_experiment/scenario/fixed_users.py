"""The users whom the metrics leave out, and the band that each user of the rule `fixed` keeps."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bandshare_agents.registry import FIXED
from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_channel.controls import Control
from bandshare_channel.draws import stream
from bandshare_channel.models import GRAPH_GAMES
from bandshare_channel.network import Network
from bandshare_channel.world.incumbents import ANY_BAND, acting_incumbents
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import SILENT
from bandshare_protocol.world.settings import World

FixedUsers = Mapping[str, Any]
"""Arrays by user: `band` or −1, `left_out`, and OFF_PLAN and the controls that a file gave, or NaN. Also UNHEARD."""
OFF_PLAN = "off_plan_channel"
"""The channel of a user that reaches the plan's bands, and is none of them. Its `band` is the nearest."""
UNHEARD = "unheard_channels"
"""One for each row of the file that is no user, since its channel overlaps no band."""


def fix_users(
    scenario: Scenario, world: World, rules: Sequence[GroupRule], group_of: Ints, columns: Mapping[str, Floats]
) -> FixedUsers:
    """Empty if all are counted and none is fixed. With no file or band to go by, a fixed user's band is drawn."""
    is_fixed = np.array([group.rule == FIXED for group in scenario.groups])
    left_out = np.logical_not(scenario.counted_groups)
    if not (is_fixed.any() or left_out.any()):
        return {}
    band = np.full(len(group_of), OFF_AIR)
    from_file = np.zeros(len(group_of), np.bool_)
    drawn = stream(world.seed, "fixed").randint(world.bands, size=len(band))
    for index in np.flatnonzero(is_fixed).tolist():
        users = group_of == index
        if (own_band := band_of_group(index, rules[index], world)) is not None:
            band[users] = own_band
        else:
            band[users] = (columns["band"] if columns else drawn)[users]
            from_file |= users
    fixed = {"band": band, "left_out": left_out[group_of]}
    for name in (name for name in columns if name != "band"):
        fixed[name] = columns[name] if name == UNHEARD else np.where(from_file, columns[name], np.nan)
    if OFF_PLAN in fixed:
        _check_on_the_plan(np.where(fixed["left_out"], np.nan, fixed[OFF_PLAN]), scenario, group_of)
    return fixed


def with_controls_of_file(
    rules: list[GroupRule], columns: Collection[str], declared: Mapping[str, Control]
) -> list[GroupRule]:
    """A column puts an optional control to use, as a group's key does. `with_fixed` does that for silence."""
    in_use = rules[0].controls.keys()
    added = {name for name in declared.keys() - in_use - {SILENT} if name in columns}
    if not added:
        return rules
    defaults = {name: (float(control.default),) for name, control in declared.items() if name in {*in_use, *added}}
    return [replace(rule, controls={**defaults, **rule.controls}) for rule in rules]


def band_of_group(index: int, rule: GroupRule, world: World) -> int | None:
    """The band that a fixed group gives, if it gives one."""
    if len(rule.table) > 1:
        raise InputError(f"groups.{index}.band: channel already says which band. Remove one of the two.")
    for key, value in rule.table.items():
        known = world.spectrum.channels if key == "channel" else list(range(world.bands))
        if value not in known:
            raise InputError(f"groups.{index}.{key}: there is no {key} {value}. Use {choices_of(key, world)}.")
        return known.index(value)
    return None


def _check_on_the_plan(off_plan: Floats, scenario: Scenario, group_of: Ints) -> None:
    """Of the measured users. The optimum and the equilibrium compare a user's band with the plan's others."""
    if channels := ", ".join(f"{channel:g}" for channel in np.unique(off_plan[~np.isnan(off_plan)])):
        index = int(group_of[~np.isnan(off_plan)][0])
        why = "it says counted = true" if scenario.groups[index].counted else "all groups are fixed"
        raise InputError(
            f"groups.{index}: {why}, so this one is measured, but it has users on channels that are not of "
            f'the plan: {channels}. To measure them, set spectrum.bands to a plan that has these, such as "wifi-2.4". '
            'To keep them as neighbours, name your own users in the `at` of this group, and add { rule = "fixed" }.'
        )


def unheard_in_words(fixed: FixedUsers) -> list[str]:
    """A sentence, if the topology file has rows that are no users."""
    if UNHEARD not in fixed:
        return []
    channels = ", ".join(f"{channel:g}" for channel in np.unique(fixed[UNHEARD]))
    return [f"Rows left out, since their channels ({channels}) overlap no band: {len(fixed[UNHEARD]):,}."]


def left_out_in_words(network: Network) -> list[str]:
    """A sentence, if the metrics leave somebody out."""
    acting = np.count_nonzero(acting_incumbents(network))
    counts = {"fixed user{}": np.count_nonzero(~network.counted) - acting, "user{} with counted = false": acting}
    kinds = [f"{count:,} {kind.format('' if count == 1 else 's')}" for kind, count in counts.items() if count]
    return [f"The figures leave out {' and '.join(kinds)}."] if kinds else []


def with_fixed(network: Network, fixed: FixedUsers) -> Network:
    if not fixed:
        return network
    controls = dict(network.controls)
    if SILENT in fixed and network.world.payoff.model in GRAPH_GAMES:  # the file's column asks for the control
        controls.setdefault(SILENT, np.zeros((network.graph.size, 1)))
    for name in controls.keys() & fixed.keys() - {"band", "left_out"}:
        usual = np.where(np.isnan(fixed[name]), controls[name][:, 0], fixed[name])
        controls[name] = np.column_stack((usual, controls[name]))
    kept = np.where(fixed["band"] == OFF_AIR, ANY_BAND, fixed["band"])
    held = np.where(fixed["left_out"], kept, OFF_AIR) if fixed["left_out"].any() else None
    return replace(network, controls=controls, fixed=held, off_plan=fixed.get(OFF_PLAN))


def choices_of(key: str, world: World) -> str:
    channels = ", ".join(map(str, world.spectrum.channels))
    if key == "channel":
        return f"one of {channels}" if channels else "band, or name a plan in spectrum.bands"
    hint = f" (for the channel numbers {channels}, write channel)" if channels else ""
    return f"0 to {world.bands - 1}{hint}"
