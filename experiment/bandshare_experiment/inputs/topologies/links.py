"""What a file of positions must add up to under path loss: links in metres, powers in dBm, and nothing unread."""

import re

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.world.graph import Graph
from bandshare_experiment.inputs.files.table import LARGEST_NUMBER, words_of
from bandshare_experiment.inputs.files.text import fault, faults, shown
from bandshare_experiment.inputs.settings import POWER_UNITS
from bandshare_experiment.inputs.topologies.graph_file import GraphFile, in_space, on_a_map
from bandshare_experiment.inputs.topologies.headings import METRES, as_toml, unit_of
from bandshare_experiment.inputs.topologies.unread_columns import ask_about, heights, ignore_line, power_cures

LONGEST_LINK = 100_000.0
"""Metres. A receiver further away has its position in other terms than its transmitter."""
_OF_A_SCALE = {"unit", "units", "scale", "px", "pixel", "pixels"}
_WITHOUT_A_UNIT = ("name", "network", "station_name", "source", "target", "weight", "channel", "band", "silent")
_IN_PLANE = {"rx_x": (-LARGEST_NUMBER, LARGEST_NUMBER), "rx_y": (-LARGEST_NUMBER, LARGEST_NUMBER)}
_ON_GLOBE = {"rx_latitude": (-90.0, 90.0), "rx_longitude": (-180.0, 360.0)}


def convert_to_metres(file: GraphFile) -> None:
    """By the unit in the headings. The radius is in metres already."""
    if file.positions is None or file.points is not None:
        return
    scale = _scale(file, "x", "y")
    _check_titles(file)
    if scale != 1:
        file.positions = file.positions * scale
        if file.format.endswith("positions"):
            file.join_within_radius()
    across = np.hypot(*np.ptp(file.positions, axis=0))
    if 0 < across < 1 and np.abs(file.positions).max() <= 360 and not unit_of(file.columns.get("x", "")):
        raise fault(
            file.path,
            None,
            f"x and y are taken as metres, and all links lie within {across:.2g} m. If they are degrees, name their "
            "columns as longitude and latitude in [topology]. If not, put the unit in the headings, as in x (km).",
        )


def _check_titles(file: GraphFile) -> None:
    """A title may say anything but that the positions are in another unit."""
    unit = unit_of(file.columns.get("x", "")) or unit_of(file.columns.get("y", "")) or "metres"
    for line, title in file.titles:
        words = words_of(title)
        named = {unit_of(word) for word in words} & {*METRES, "degrees"}
        may_differ = named != {unit} if named else not _OF_A_SCALE.isdisjoint(words)
        if may_differ and not file.settings.ignores(title):
            raise fault(
                file.path,
                line,
                f"{shown(title)} may give the positions another unit than {unit}, in which they would be read. If so, "
                "put it in the headings, as in x (ft) and y (ft), or head degrees latitude and longitude. If not, add "
                f"to [topology]: {ignore_line([title], file.settings)}",
            )


def with_listed_receivers(graph: Graph, file: GraphFile) -> Graph:
    if file.station_rows is None:
        receivers = read_receivers(file)
        return graph.having({} if receivers is None else {"receivers": receivers})
    owners, stations = file.by_station()
    places = read_receivers(stations)
    assert places is not None
    return graph.with_stations(owners, places, np.array(stations.names))


def read_receivers(file: GraphFile) -> Floats | None:
    """[user, 2], on the transmitters' map. NaN where a row has none, and None if the file has no such columns."""
    if file.positions is None:
        return None
    ranges, others = (_IN_PLANE, _ON_GLOBE) if file.points is None else (_ON_GLOBE, _IN_PLANE)
    read = {key: values for key in ranges if (values := file.further_numbers(key, *ranges[key])) is not None}
    keys = " and ".join(ranges)
    if not read:
        key = next(filter(file.further, others), None)
        if key:
            cure = f"Give the receivers as {keys}."
            raise fault(file.path, None, f"{shown(file.columns[key])} is in other terms than the transmitters. {cure}")
        return None
    if len(read) < len(ranges):
        (key,) = ranges.keys() - read
        raise fault(file.path, None, f"a receiver needs {keys}. Add the column {key}, or name it as topology.{key}.")
    receivers = np.column_stack(list(read.values()))
    missing = np.isnan(receivers)
    halves = np.flatnonzero(missing[:, 0] != missing[:, 1]).tolist()
    if halves:
        listed = ((file.place(user), f"{[*ranges][missing[user].argmax()]} is missing") for user in halves)
        raise faults(file.path, len(halves), listed, f"Give both {keys}, or neither.")
    if file.points is None:
        receivers *= _scale(file, *ranges, "x", "y")
    else:
        receivers = on_a_map(in_space(*receivers.T), file.points.mean(axis=0))
    metres = np.hypot(*(receivers - file.positions).T)
    if far := np.flatnonzero(metres > LONGEST_LINK).tolist():
        listed = ((file.place(user), f"the receiver is {metres[user] / 1000:,.0f} km away") for user in far)
        cure = f"Give {keys} in the transmitter's unit and from its origin, and check that they are not swapped."
        raise faults(file.path, len(far), listed, cure)
    return receivers


def read_powers(file: GraphFile, least: float, most: float) -> Floats | None:
    """In dBm, and NaN where a row has none. The key says the unit, and the heading must not say another."""
    key = next((key for key in POWER_UNITS if getattr(file.settings, key)), "power_dbm")
    if not file.further(key):
        return None
    heading = file.columns[key]
    unit = unit_of(heading)
    if unit not in (None, POWER_UNITS[key]):
        cure = " ".join(power_cures({heading: ()})) or "Write the powers in dBm, and say so in the heading."
        raise fault(file.path, None, f"topology.{key}: {shown(heading)} is in {unit}. Remove the key. {cure}")
    if key == "power_dbm":
        return file.further_numbers(key, least, most)
    milliwatts = 1000 if key == "power_w" else 1
    powers = file.further_numbers(key, 10 ** (least / 10) / milliwatts, 10 ** (most / 10) / milliwatts)
    assert powers is not None
    return np.round(10 * np.log10(powers * milliwatts), 6)  # a logarithm's last digits differ between processors


def check_all_is_read(file: GraphFile, has_gains: bool) -> None:
    """Under path loss, any column may describe the radios. A table of gains already holds what heights would do."""
    for key, heading in file.columns.items():
        remark = re.search(r"[(\[].*\w", heading)
        is_measure = key not in _WITHOUT_A_UNIT
        is_pair = list(file.columns.values()).count(heading) > 1
        if remark and is_measure and not (is_pair or unit_of(heading) or getattr(file.settings, key)):
            usual = _usual_unit(key)
            cure = f"Put the unit there, such as ({usual}). If it is in {usual}, you can set {as_toml({key: heading})}."
            raise fault(file.path, None, f"the brackets in {shown(heading)} hold no known unit. {cure}")
    columns = file.unread()
    if has_gains:
        for heading in heights(columns):
            del columns[heading]
    receiver = "rx_x and rx_y" if file.points is None else "rx_latitude and rx_longitude"
    row = "one station" if "network" in file.columns else "one link"
    layout = "its own row, with its network's name" if "network" in file.columns else "its transmitter's row"
    cures = [
        f"Each row is {row}, so a receiver belongs in {layout}.",
        f"To have a column read, name it in [topology] as {receiver}, network, channel, width_mhz, "
        "carrier_sense_dbm, power_dbm, power_mw or power_w.",
        *power_cures(columns),
    ]
    if heights(columns):
        cures.append("Path loss is worked out in one plane: for several floors, give a table as topology.losses.")
    ask_about(file.path, columns, file.settings, cures)


def _usual_unit(key: str) -> str:
    if key in POWER_UNITS:
        return POWER_UNITS[key]
    if key.endswith("mhz"):
        return "MHz"
    return "degrees" if key.endswith("itude") else "metres"


def _scale(file: GraphFile, *keys: str) -> float:
    """Metres in the unit of the first two columns, or else in that of the others."""
    units = [unit_of(file.columns.get(key, "")) for key in keys]
    unit = next(filter(None, units), "metres")
    if unit not in METRES or (units[1] or unit) != unit:
        cure = "Write both in one unit of length, or name columns of degrees as latitude and longitude."
        raise fault(file.path, None, f"{keys[0]} and {keys[1]} must be lengths, and one is in {unit}. {cure}")
    return METRES[unit]
