"""The columns of a topology file that set a Wi-Fi link's optional controls: its width and its threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.controls import Control
from bandshare_channel.models.model import Model
from bandshare_experiment.inputs.files.text import fault
from bandshare_experiment.inputs.topologies.frequencies import read_sides, read_widths
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.scenario.fixed_users import OFF_PLAN
from bandshare_experiment.scenario.tables import Scenario
from bandshare_experiment.scenario.widths import fault_of_width, has_width, plays_widths
from bandshare_protocol.wire.controls import CARRIER_SENSE, WIDTH
from bandshare_protocol.world.bands import WIFI_CHANNELS, radio_channels
from bandshare_protocol.world.bonding import NARROWEST_MHZ, WIDTHS_MHZ, bonded
from bandshare_protocol.world.masks import leak
from bandshare_protocol.world.settings import World

_ROW_FOR_EACH = "give it one row for each band that it covers, and share its power among them"


def wifi_controls(model: type[Model], world: World) -> dict[str, Control]:
    """Those that a file may set in this world. Elsewhere a column of widths must only agree with the bands."""
    if not model.bonds_channels:
        return {}
    names = (WIDTH, CARRIER_SENSE) if plays_widths(model, world) else (CARRIER_SENSE,)
    controls = {name: model.controls[name] for name in names if name in model.controls}
    return {
        name: replace(each, default=world.payoff.parameters.get(name, each.default)) for name, each in controls.items()
    }


def read_wifi_controls(file: GraphFile, controls: Mapping[str, Control]) -> dict[str, Floats]:
    """NaN where a row has no value."""
    columns = {}
    if WIDTH in controls and (hertz := read_widths(file)) is not None:
        columns[WIDTH] = hertz / 1e6
    if threshold := controls.get(CARRIER_SENSE):
        levels = file.further_numbers(CARRIER_SENSE, threshold.low, threshold.high)
        if levels is not None:
            columns[CARRIER_SENSE] = levels
    return columns


def is_bonded(channels: Floats, hertz: Floats, world: World) -> Bools:
    """Whether the standard has a channel of each width with each primary channel."""
    known = radio_channels(world.spectrum.bands)
    rows = zip(channels.tolist(), (hertz / 1e6).tolist(), strict=True)
    return np.array([channel in known and has_width(known[channel], width) for channel, width in rows])


def leaks_in(channels: Floats, hertz: Floats | None, world: World) -> Bools:
    """Whether the spectral mask of each row's bonded channel reaches a band."""
    known = radio_channels(world.spectrum.bands)
    standard = world.payoff.parameters.get("standard", "802.11a")
    widths = np.full(len(channels), NARROWEST_MHZ) if hertz is None else np.fmax(hertz / 1e6, NARROWEST_MHZ)

    @cache
    def reaches_a_band(channel: int, width: float) -> bool:
        sent = bonded(known[channel], width)
        return any(leak(sent, band, standard) > 0 for band in world.spectrum.edges or ())

    rows = zip(channels.tolist(), widths.tolist(), strict=True)
    return np.array([channel in known and reaches_a_band(channel, width) for channel, width in rows])


def check_bonded_widths(
    file: GraphFile, scenario: Scenario, world: World, columns: Mapping[str, Floats], in_play: Bools
) -> None:
    """A row that has no band is compared with its group's widths instead."""
    if WIDTH not in columns:
        return
    assert world.spectrum.edges
    widths = columns[WIDTH]
    off_plan = columns.get(OFF_PLAN, np.full(len(widths), np.nan))
    sides = read_sides(file)
    playable: set[float] = set()
    for row in np.flatnonzero(in_play & ~np.isnan(columns["band"] + widths) & (widths != NARROWEST_MHZ)).tolist():
        width = float(widths[row])
        if width not in WIDTHS_MHZ:
            allowed = ", ".join(map(str, WIDTHS_MHZ))
            cure = f"Use one of {allowed}, or {_ROW_FOR_EACH}."
            raise fault(file.path, file.place(row), f"the model has no channel of {width:g} MHz. {cure}")
        primary: Sequence[float] = world.spectrum.edges[int(columns["band"][row])]
        if not np.isnan(off_plan[row]):
            primary = WIFI_CHANNELS[int(off_plan[row])]
        if choices := _primaries_around(primary, width):
            cure = f"Give its primary channel, which is one of {', '.join(map(str, choices))}."
            raise fault(file.path, file.place(row), f"its channel is the centre of one of {width:g} MHz. {cure}")
        if not has_width(primary, width):
            raise fault(
                file.path,
                file.place(row),
                f"its channel is not part of one of {width:g} MHz, since only 5 GHz channels from 36 to 161 are "
                f"bonded. Write {NARROWEST_MHZ}, or {_ROW_FOR_EACH}.",
            )
        side = "+" if bonded(primary, 40)[0] == primary[0] else "-"
        if sides[row] not in ("", side):
            direction = "above" if side == "+" else "below"
            cure = f"Write {side} in place of {sides[row]} after the width, or mend the channel."
            raise fault(file.path, file.place(row), f"the standard bonds its channel with the one {direction}. {cure}")
        if width not in playable and (reason := fault_of_width(width, scenario, world, chooses=False)):
            raise fault(file.path, file.place(row), reason)
        playable.add(width)


def _primaries_around(centre: Sequence[float], width_mhz: float) -> list[int]:
    """The primary channels of the wide channel that has the same centre as these edges, if there is one."""
    return [
        channel
        for channel, edges in WIFI_CHANNELS.items()
        if has_width(edges, width_mhz) and sum(bonded(edges, width_mhz)) == sum(centre)
    ]
