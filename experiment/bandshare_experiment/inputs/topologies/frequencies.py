"""Columns of frequencies and of channel widths, in the unit that a cell or its heading gives."""

import re

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.table import NO_VALUE, decimals
from bandshare_experiment.inputs.files.text import fault, faults, shown
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.inputs.topologies.headings import unit_of

_HERTZ = {"hertz": 1.0, "kilohertz": 1e3, "megahertz": 1e6, "gigahertz": 1e9}
_WITH_UNIT = re.compile(r"(?P<number>.*?) ?(?P<unit>[kmg]?hz)?", re.IGNORECASE | re.DOTALL)
_WIFI_MODE = re.compile(r"(?:v?ht|he|eht)[ _-]?(\d+)[+-]?", re.IGNORECASE)


def read_widths(file: GraphFile) -> Floats | None:
    """In hertz, and NaN where a row has none."""
    cells = [f"{mode[1]} MHz" if (mode := _WIFI_MODE.fullmatch(cell)) else cell for cell in file.further("width_mhz")]
    cure = (
        'Write it like 40, 40 MHz or HT40. If the column holds no channel widths, set topology.width_mhz = "", '
        "which plays every user as wide as its band."
    )
    return _in_hertz(file, "width_mhz", cells, (1e3, 1e10), cure)


def read_sides(file: GraphFile) -> list[str]:
    """Where each row puts its secondary channel: "+" for above as in HT40+, "-" for below, or neither."""
    return [cell[-1] if _WIFI_MODE.fullmatch(cell) and cell[-1] in "+-" else "" for cell in file.further("width_mhz")]


def read_centres(file: GraphFile) -> Floats | None:
    """In hertz, and NaN where a row has none."""
    cure = 'Write it like 2412 or 2.412 GHz, or set topology.frequency_mhz = "" to go by the channel alone.'
    return _in_hertz(file, "frequency_mhz", list(file.further("frequency_mhz")), (7e8, 1e11), cure)


def _in_hertz(file: GraphFile, key: str, cells: list[str], limits: tuple[float, float], cure: str) -> Floats | None:
    if not cells:
        return None
    heading = file.columns[key]
    usual_unit = unit_of(heading) or "megahertz"
    if usual_unit not in _HERTZ:
        cure = f'Put a unit such as (MHz) there, or set topology.{key} = "" if the column is not about channels.'
        raise fault(file.path, None, f"{shown(heading)} is in {usual_unit}. {cure}")
    parts = [found for cell in cells if (found := _WITH_UNIT.fullmatch(cell))]
    numbers = decimals(file.path, shown(heading), [part["number"] for part in parts], file.place)
    scales = [_HERTZ[unit_of(part["unit"] or "") or usual_unit] for part in parts]
    hertz = np.round(numbers * scales)
    least, most = limits
    is_given = np.array([cell.lower() not in NO_VALUE for cell in cells])
    wrong = np.flatnonzero(is_given & ~((hertz >= least) & (hertz <= most))).tolist()
    if wrong:
        allowed = f"from {least / 1e6:g} to {most / 1e6:g} MHz"
        listed = ((file.place(row), f"{shown(cells[row])} under {shown(heading)} is not {allowed}") for row in wrong)
        raise faults(file.path, len(wrong), listed, cure)
    return np.asarray(hertz)
