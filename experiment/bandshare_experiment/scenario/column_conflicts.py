"""Where a row of a topology file and the group that takes it disagree, so that one of the two would be ignored."""

from collections.abc import Mapping, Sequence

import numpy as np

from bandshare_agents.registry import FIXED
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.controls import Control
from bandshare_channel.models.radio_model import RadioModel
from bandshare_experiment.inputs.files.text import fault
from bandshare_experiment.inputs.settings import POWER_UNITS
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.inputs.topologies.unread_columns import ignore_line
from bandshare_experiment.scenario.fixed_columns import band_keys, read_controls
from bandshare_experiment.scenario.fixed_users import band_of_group
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.tables import Group, Scenario
from bandshare_experiment.store.migrations import FORMER_RULES
from bandshare_protocol.wire.controls import SILENT, WIDTH
from bandshare_protocol.world.settings import World


def refuse_conflicts(
    file: GraphFile,
    scenario: Scenario,
    world: World,
    rules: Sequence[GroupRule],
    group_of_row: Ints,
    optional: Mapping[str, Control],
) -> None:
    if scenario.rule_defaults == FORMER_RULES:  # a released folder is played again as it was played
        return
    controls = read_controls(file, optional) if world.propagation else {}
    defaults = {name: control.default for name, control in {**RadioModel.controls, **optional}.items()}
    for index, (group, rule) in enumerate(zip(scenario.groups, rules, strict=True)):
        rows = group_of_row == index
        if group.rule == FIXED and (band := band_of_group(index, rule, world)) is not None:
            _check_band(file, world, rows, index, band)
        for name, cells in controls.items():
            if not group.wants_column:
                _check_cells_are_heeded(file, name, np.where(rows, cells, np.nan), index, rule, defaults[name])
            elif _states(group, name, defaults[name]):
                _check_key_is_heeded(file, name, cells, rows, index, rule)


def _check_band(file: GraphFile, world: World, rows: Bools, index: int, band: int) -> None:
    """A fixed group that gives its own band takes only rows that give the same, or none."""
    channels = world.spectrum.channels
    of_group = {"band": band, "channel": channels[band] if channels else np.nan}
    for key in band_keys(file, world):
        if (cells := file.further_numbers(key, 0, 1e6)) is None:
            continue
        for row in np.flatnonzero(rows & ~np.isnan(cells) & (cells != of_group[key]))[:1].tolist():
            held = f"channel {channels[band]}" if key == "channel" and channels else f"band {band}"
            raise fault(
                file.path,
                file.place(row),
                f"this row has {key} {cells[row]:g}, and groups.{index} puts it on {held}. To go by the file, remove "
                f'the group\'s channel or band. To go by the group, set topology.{key} = "".',
            )


def _check_cells_are_heeded(
    file: GraphFile, name: str, cells: Floats, index: int, rule: GroupRule, default: float
) -> None:
    """A group that does not go by the file takes only rows whose values it may play."""
    playable = rule.controls.get(name, (default,))
    cure = f"Give groups.{index} that {name}, or {_turn_off(file, name)}."
    if rule.name == FIXED:
        playable = playable[:1]
    elif name == SILENT:  # a user that chooses is not held silent
        playable = (0,)
        cure = f"To play without the column, {_turn_off(file, name)}."
    is_playable = np.isin(cells, playable)
    if name in rule.offered_ends:
        low, high = rule.offered_ends[name]
        is_playable = (low <= cells) & (cells <= high)
    for row in np.flatnonzero(~np.isnan(cells) & ~is_playable)[:1].tolist():
        value = "silence" if name == SILENT else f"{cells[row]:.12g} {'MHz' if name == WIDTH else 'dBm'}"
        raise fault(
            file.path,
            file.place(row),
            f"{value} counts only for a fixed user that takes its channel from the file, and this row is in "
            f"groups.{index}. {cure}",
        )


def _check_key_is_heeded(file: GraphFile, name: str, cells: Floats, rows: Bools, index: int, rule: GroupRule) -> None:
    """In a group that goes by the file, a key stands in for empty cells. With none, it may only repeat the cells."""
    if np.isnan(cells[rows]).any():
        return
    stated = rule.controls[name][0]
    for row in np.flatnonzero(rows & (cells != stated))[:1].tolist():
        raise fault(
            file.path,
            file.place(row),
            f"this row has {name} = {cells[row]:.12g}, and groups.{index} has {stated:g}, which no row would use. "
            f"To go by the file, remove the group's {name}. To go by the group, {_turn_off(file, name)}.",
        )


def _states(group: Group, name: str, default: float) -> bool:
    """A saved scenario lists each control's default, which says nothing of what was wanted."""
    filled_in = [default]
    return name in group.parameters or (group.controls or {}).get(name, filled_in) != filled_in


def _turn_off(file: GraphFile, name: str) -> str:
    key = name if name in file.columns else next(key for key in POWER_UNITS if key in file.columns)
    if getattr(file.settings, key):
        return f"remove topology.{key}, and add to [topology]: {ignore_line([file.columns[key]], file.settings)}"
    return f'set topology.{key} = ""'
