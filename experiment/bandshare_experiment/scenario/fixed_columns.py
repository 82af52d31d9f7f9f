"""What a topology file says of fixed users: each one's band or channel, and its controls."""

from collections.abc import Mapping, Sequence

import numpy as np

from bandshare_agents.registry import FIXED
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.controls import Control
from bandshare_channel.models import BUILT_IN, GRAPH_GAMES
from bandshare_channel.models.radio_model import RadioModel
from bandshare_experiment.inputs.files.table import NO_VALUE
from bandshare_experiment.inputs.files.text import fault, faults
from bandshare_experiment.inputs.topologies.frequencies import read_centres, read_widths
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.inputs.topologies.links import read_powers
from bandshare_experiment.scenario.fixed_users import OFF_PLAN, choices_of
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.wifi_columns import is_bonded, leaks_in, read_wifi_controls
from bandshare_protocol.wire.controls import POWER, SILENT, WIDTH
from bandshare_protocol.world.bands import WIFI_WIDTH, radio_channels
from bandshare_protocol.world.settings import World


def read_columns(
    file: GraphFile, world: World, choosing: Bools, optional: Mapping[str, Control]
) -> tuple[dict[str, Floats], Floats]:
    """Arrays by row, with NaN where a row has no value, and the channel of each row that no band can hear.

    The rows in `choosing` belong to users who will not keep the file's channel. `optional` are the further
    controls that a file may set.
    """
    read = _channels_and_bands(file, world)
    nothing = np.full(len(file.names), np.nan)
    columns = {"band": nothing}
    unheard = nothing
    if "channel" in read:
        channels = np.where(choosing & ~np.isin(read["channel"], world.spectrum.channels), np.nan, read["channel"])
        is_unheard = _out_of_reach(file, world, channels, optional) & ~choosing
        unheard = np.where(is_unheard, channels, np.nan)
        columns = _on_channels(file, world, np.where(is_unheard, np.nan, channels))
    if "band" in read:
        columns["band"] = _agreeing_bands(file, world, read["band"], columns["band"])
    if world.propagation:
        columns |= read_controls(file, optional)
    elif world.payoff.model in GRAPH_GAMES and (silent := file.further_numbers(SILENT, 0, 1)) is not None:
        columns[SILENT] = np.ceil(silent)
    return columns, unheard


def band_keys(file: GraphFile, world: World) -> list[str]:
    """Which of the columns channel and band count."""
    settings = file.settings
    if not world.spectrum.channels and not settings.channel and file.further("band"):
        return ["band"]
    return [key for key in ("channel", "band") if getattr(settings, key)] or ["channel", "band"]


def _channels_and_bands(file: GraphFile, world: World) -> dict[str, Floats]:
    settings = file.settings
    channels = world.spectrum.channels
    keys = band_keys(file, world)
    read = {key: values for key in keys if (values := file.further_numbers(key, 0, 1e6)) is not None}
    if not read:
        cure = "Add one, name it as topology.channel or topology.band, or give the group a channel or a band."
        raise fault(file.path, None, f"the rule fixed needs a column headed channel or band. {cure}")
    if "channel" in read and not channels:
        cure = 'Set spectrum.bands to one such as "wifi-2.4". If they count the bands from 0, name it as topology.band.'
        raise fault(file.path, None, f"the numbers in the column {file.columns['channel']!r} need a plan. {cure}")
    if channels and "channel" not in read and not settings.band:
        cure = (
            "Name it as topology.channel if it has the plan's channel numbers, or as topology.band if it counts from 0."
        )
        raise fault(file.path, None, f"the column {file.columns['band']!r} can be read in two ways. {cure}")
    return read


def _centres(channels: Sequence[float] | Floats, world: World) -> Floats:
    """In hertz. NaN for a number that is no channel of the plan's radio."""
    known = radio_channels(world.spectrum.bands)
    return np.array([np.mean(known.get(channel, np.nan)) for channel in channels])  # type: ignore[arg-type]


def _distances(centres: Floats, world: World) -> Floats:
    """[row, band]: hertz between the centres."""
    return np.asarray(np.abs(centres[:, None] - _centres(world.spectrum.channels, world)))


def _out_of_reach(file: GraphFile, world: World, channels: Floats, optional: Mapping[str, Control]) -> Bools:
    """The rows whose channels reach no band. A column of frequencies tells 6 GHz channels from their namesakes."""
    by_number = _centres(channels, world)
    centres = by_number
    if (stated := read_centres(file)) is not None:
        centres = np.where(np.isnan(stated) | np.isnan(channels), by_number, stated)
    widths = read_widths(file)
    reach = WIFI_WIDTH if widths is None else np.fmax(widths, WIFI_WIDTH)  # a wide channel may lie on either side
    if WIDTH in optional and widths is not None:  # a plan has all of a bonded channel, or none of it
        reach = np.where(is_bonded(channels, widths, world), WIFI_WIDTH, reach)
    is_unheard = _distances(centres, world).min(axis=1) >= reach
    if optional:  # only models of Wi-Fi have these, and their signals leak beyond a channel's edges
        is_unheard &= ~(leaks_in(channels, widths if WIDTH in optional else None, world) & (centres == by_number))
    in_play = ~np.isnan(channels) & ~is_unheard
    cure = f"Use {choices_of('channel', world)}, or another of its radio, or remove the row."
    _refuse(file, in_play & np.isnan(by_number), "there is no channel {:g}", channels, cure)
    cure = 'Mend the row, or set topology.frequency_mhz = "" to go by the channel alone.'
    _refuse(file, in_play & (centres != by_number), "its channel is not centred at {:g} MHz", centres / 1e6, cure)
    return np.asarray(is_unheard)


def _on_channels(file: GraphFile, world: World, channels: Floats) -> dict[str, Floats]:
    """A row whose channel is not of the plan keeps that channel, and is listed under the nearest band."""
    given = ~np.isnan(channels)
    bands = np.full(len(channels), np.nan)
    bands[given] = _distances(_centres(channels[given], world), world).argmin(axis=1)
    off_plan = given & ~np.isin(channels, world.spectrum.channels)
    if not off_plan.any():
        return {"band": bands}
    if not (world.propagation and world.payoff.model in BUILT_IN):
        cure = (
            'Set payoff.model = "sinr" or "wifi", which know of overlap, or change spectrum.bands, or remove the row.'
        )
        _refuse(file, off_plan, "channel {:g} is not of the plan, and overlaps it", channels, cure)
    return {"band": bands, OFF_PLAN: np.where(off_plan, channels, np.nan)}


def _agreeing_bands(file: GraphFile, world: World, bands: Floats, by_channel: Floats) -> Floats:
    given = ~np.isnan(bands)
    cure = f"Use {choices_of('band', world)}, change spectrum.bands, or remove the row."
    if "channel" in file.columns:
        cure = 'Mend the row, or set topology.band = "" to go by the channel alone.'
    _refuse(file, given & ~np.isin(bands, np.arange(world.bands)), "there is no band {:g}", bands, cure)
    for row in np.flatnonzero(np.abs(bands - by_channel) > 0)[:1].tolist():
        raise fault(file.path, file.place(row), f"its channel is band {by_channel[row]:g}, not {bands[row]:g}. {cure}")
    return np.where(given, bands, by_channel)


def check_widths(file: GraphFile, world: World, bands: Floats, in_play: Bools) -> None:
    """A user is as wide as its band. `bands` has NaN for those who may take any."""
    if not world.spectrum.edges or (widths := read_widths(file)) is None:
        return
    fits = np.isclose(widths[:, None], np.diff(world.spectrum.edges).ravel())
    may_take = np.isnan(bands)[:, None] | (bands[:, None] == np.arange(world.bands))
    cure = (
        "A user is as wide as its band. Give a wider neighbour one row for each band that it covers, and share its "
        "power among them. For users of another width, give the bands' edges as spectrum.bands. Under wifi, "
        'payoff.standard = "802.11ax" plays 40 and 80 MHz at 5 GHz.'
    )
    wrong = in_play & ~np.isnan(widths) & (may_take & ~fits).any(axis=1)
    _refuse(file, wrong, "{:g} MHz is not the width of its band", widths / 1e6, cure)


def read_controls(file: GraphFile, optional: Mapping[str, Control]) -> dict[str, Floats]:
    power = RadioModel.controls[POWER]
    powers = read_powers(file, power.low, power.high)
    silent = file.further_numbers(SILENT, 0, 1)
    columns = {POWER: powers, SILENT: None if silent is None else np.ceil(silent)}
    return {name: values for name, values in columns.items() if values is not None} | read_wifi_controls(file, optional)


def refuse_idle_columns(file: GraphFile, rules: Sequence[GroupRule], optional: Mapping[str, Control]) -> None:
    """Only fixed users go by a file's channels."""
    filled = [cell.lower() not in NO_VALUE for cell in file.further("channel")]
    if any(filled) and not all(filled) and not any(rule.name == FIXED for rule in rules):
        cure = 'Add a group with rule = "fixed" for such rows, or set topology.channel = "" to let them all choose.'
        raise fault(file.path, file.place(filled.index(True)), f"only some rows have a channel, as here. {cure}")
    if filled:
        file.further("frequency_mhz")  # it only repeats the channel
    read_controls(file, optional)  # they are compared with the groups' own, once each row has its group


def _refuse(file: GraphFile, wrong: Bools, message: str, values: Floats, cure: str) -> None:
    """`message` takes each wrong row's value."""
    if rows := np.flatnonzero(wrong).tolist():
        raise faults(file.path, len(rows), ((file.place(row), message.format(values[row])) for row in rows), cure)
