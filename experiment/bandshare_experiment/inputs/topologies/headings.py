"""Finding a topology's columns, by their usual headings or by the scenario's keys."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from bandshare_experiment.inputs.files.table import plain
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.settings import ColumnKeys

Keys = TypeVar("Keys", bound=ColumnKeys)

USUAL_HEADINGS = {
    "x": ("x", "xm", "xkm", "posx", "xpos", "xcoord", "xcoordinate", "easting", "txx", "txxm"),
    "y": ("y", "ym", "ykm", "posy", "ypos", "ycoord", "ycoordinate", "northing", "txy", "txym"),
    "latitude": ("latitude", "lat", "latdeg", "latitudedeg", "currentlatitude", "trilat", "txlat", "txlatitude"),
    "longitude": (
        "longitude",
        "lon",
        "long",
        "lng",
        "londeg",
        "longitudedeg",
        "currentlongitude",
        "trilong",
        "txlon",
        "txlongitude",
    ),
    "source": ("source", "src", "from", "u", "i", "node1", "user1", "nodea", "fromnodeid"),
    "target": ("target", "dst", "destination", "to", "v", "j", "node2", "user2", "nodeb", "tonodeid"),
    "weight": ("weight", "weights", "w"),
    "name": ("name", "label", "id", "node", "user", "ap", "site", "station", "bssid", "objectid"),
    **{
        f"rx_{key}": tuple(end + form for end in ("rx", "receiver") for form in forms)
        for key, forms in {
            "x": ("x", "xm", "xkm", "xft"),
            "y": ("y", "ym", "ykm", "yft"),
            "latitude": ("latitude", "lat", "latdeg"),
            "longitude": ("longitude", "lon", "long", "lng", "londeg"),
        }.items()
    },
    "network": ("network", "networkid", "networkname"),
    "station_name": ("station", "stationname", "stationid", "sta", "client"),
    "channel": ("channel", "chan", "ch", "channelnumber"),
    "band": ("band", "bandindex"),
    "frequency_mhz": ("frequency", "frequencymhz", "freq", "freqmhz"),
    "width_mhz": ("width", "widthmhz", "bandwidth", "bandwidthmhz", "channelwidth", "channelwidthmhz"),
    "carrier_sense_dbm": ("carriersensedbm",),
    "power_dbm": ("powerdbm", "txpowerdbm"),
    "power_mw": (),
    "power_w": (),
    "silent": ("silent",),
}
METRES = {"metres": 1, "kilometres": 1e3, "centimetres": 0.01, "millimetres": 1e-3}
METRES |= {"inches": 0.0254, "feet": 0.3048, "yards": 0.9144, "miles": 1609.344}
_UNITS = {
    "metres": "m|met(er|re)s?",
    "kilometres": "km|kilomet(er|re)s?",
    "centimetres": "cm|centimet(er|re)s?",
    "millimetres": "mm|millimet(er|re)s?",
    "feet": "(us)?ft(us)?|feet|foot",
    "inches": "inch(es)?",
    "yards": "yd|yards?",
    "miles": "mi|miles?",
    "degrees": "°|deg(rees?)?",
    "radians": "rad(ians?)?",
    "decibels": "db[wi]?",
    "dBm": "dbm",
    "milliwatts": "mw|milliwatts?",
    "watts": "w|watts?",
    "kilowatts": "kw",
    "microwatts": "[uµμ]w",
    "per cent": "%|percent",
    "hertz": "hz",
    "kilohertz": "khz",
    "megahertz": "mhz",
    "gigahertz": "ghz",
}


def unit_of(heading: str) -> str | None:
    """The unit that ends a heading, as in x (km), x_km or xKm."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?i:^[xy](?=k?m$))", " ", heading)
    words = re.findall(r"[^\W\d_]+|[°%]", spaced.lower())
    if not words:
        return None
    return next((unit for unit, spellings in _UNITS.items() if re.fullmatch(spellings, words[-1])), None)


def is_in_decibels(heading: str) -> bool:
    return unit_of(heading) in ("decibels", "dBm")


def as_toml(columns: dict[str, str]) -> str:
    return " and ".join(f"{key} = {json.dumps(heading[:200], ensure_ascii=False)}" for key, heading in columns.items())


class Headings(Generic[Keys]):
    """The headings of a table, or the attributes of a graph's nodes or edges."""

    usual_headings: Mapping[str, Sequence[str]] = USUAL_HEADINGS

    def __init__(self, path: Path, line: int | None, headings: Sequence[str], settings: Keys) -> None:
        self.path = path
        self.line = line
        self.headings = list(headings)
        self.settings = settings

    def matches(self, key: str) -> list[int]:
        """The columns that could be a key's, the likeliest first."""
        wanted: str | None = getattr(self.settings, key)
        if wanted is None:
            return [index for index in self.usual(key) if not self.settings.ignores(self.headings[index])]
        return self._called(wanted) if wanted else []

    def usual(self, key: str) -> list[int]:
        """The columns with one of the key's usual headings."""
        # A power counts only with its unit, which `plain` drops if it is in brackets.
        plains = [plain(re.sub(r"(?i)[(\[]dbm[)\]]", "dbm", heading)) for heading in self.headings]
        return [index for usual in self.usual_headings[key] for index, heading in enumerate(plains) if heading == usual]

    def named(self, key: str, wanted: str) -> int:
        """The column that a key names by its heading or its number."""
        if not (found := self._called(wanted)):
            message = f"{self.settings.section}.{key}: there is no column {shown(wanted)}. {self.listed()}"
            raise fault(self.path, self.line, message)
        return found[0]

    def _called(self, wanted: str) -> list[int]:
        numbered = list(enumerate(self.headings))
        return (
            [index for index, heading in numbered if heading == wanted]
            or [index for index, heading in numbered if heading.casefold() == wanted.strip().casefold()]
            or [index for index, _ in numbered if str(index + 1) == wanted]
        )

    def find(self, key: str) -> int | None:
        found = self.matches(key)
        wanted = getattr(self.settings, key)
        if wanted and not found:
            return self.named(key, wanted)
        if len(found) > 1 and (wanted or key != "name"):
            choices = " or ".join(f"{index + 1} for {shown(self.headings[index])}" for index in found[:5])
            cure = f"Set {self.settings.section}.{key} to {choices}."
            raise fault(self.path, self.line, f"several columns could be {key}. {cure}")
        return found[0] if found else None

    def pairs(self) -> list[tuple[str, ...]]:
        """Each way to read the table: the one that the scenario names, or else those with usual headings."""
        named = self.settings.named_pair
        return [named] if named else [pair for pair in self.settings.column_pairs if all(map(self.matches, pair))]

    def pair(self) -> dict[str, int]:
        """The columns of the one way to read it, or nothing if there is none."""
        pairs = self.pairs()
        if len(pairs) > 1:
            ways = (as_toml({key: self.headings[self.matches(key)[0]] for key in pair}) for pair in pairs)
            cure = f"In [{self.settings.section}], set {', or '.join(ways)}."
            raise fault(self.path, self.line, f"its columns can be read in {len(pairs)} ways. {cure}")
        found = {key: index for pair in pairs for key in pair if (index := self.find(key)) is not None}
        if len(set(found.values())) < len(found):
            raise fault(self.path, self.line, f"{' and '.join(found)} are one column. Name two different ones.")
        if "source" not in found:
            self._check_units({key: self.headings[index] for key, index in found.items()})
        return found

    def _check_units(self, headings: dict[str, str]) -> None:
        units = {heading: unit for heading in headings.values() if (unit := unit_of(heading))}
        units = {heading: unit for heading, unit in units.items() if unit != "watts"}  # this W is for west
        stated = " and ".join(f"{shown(heading)} is in {unit}" for heading, unit in units.items())
        if "latitude" in headings and set(units.values()) - {"degrees"}:
            cure = "Write latitude and longitude in degrees, or name columns of lengths as x and y."
            raise fault(self.path, self.line, f"{stated}. {cure}")
        if len(set(units.values())) > 1:
            raise fault(self.path, self.line, f"{stated}. Write both in one unit, which is also that of the radius.")

    def listed(self) -> str:
        return f"Use one of: {', '.join(map(shown, self.headings[:30]))}." if self.headings else "Remove the key."
