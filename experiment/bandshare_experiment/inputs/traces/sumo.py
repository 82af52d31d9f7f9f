"""SUMO's floating car data (FCD): the vehicles and persons of each time step, in XML."""

import re
from array import array
from pathlib import Path
from xml.parsers import expat

import numpy as np

from bandshare_experiment.inputs.files.table import LARGEST_NUMBER, number_or_nan
from bandshare_experiment.inputs.files.text import fault, head, shown
from bandshare_experiment.inputs.files.times import read_times
from bandshare_experiment.inputs.files.xml_stream import parse_xml
from bandshare_experiment.inputs.settings import TraceSettings
from bandshare_experiment.inputs.topologies.headings import unit_of
from bandshare_experiment.inputs.traces.fixes import MAX_FIXES, OF_TABLES, Fixes, refuse_keys, too_many_fixes

_IN_DEGREES = re.compile(r'<fcd-output\.geo value="true"')
"""SUMO lists its options in a comment at the top. The attributes are x and y in either case."""


def read_fcd(path: Path, settings: TraceSettings) -> Fixes:
    refuse_keys(path, settings, "SUMO's FCD", *OF_TABLES, "activity", "ignore")
    document = _Document(path, settings.only or {})
    parse_xml(path, document.parser)
    if not document.lines:
        cure = "Spell mobility.only as the file does." if settings.only else "Check that SUMO ran to its end."
        raise fault(path, None, f"it has no vehicle and no person to play. {cure}")
    times = read_times(path, document.times, document.time_lines, "s", "write them in seconds, not in {}").seconds
    vehicles = {name for kind, name in document.users if kind == "vehicle"}
    return Fixes(
        path=path,
        format="SUMO's FCD",
        names=[f"person {name}" if kind == "person" and name in vehicles else name for kind, name in document.users],
        user=np.asarray(document.user),
        seconds=times[document.timestep],
        places=np.reshape(document.places, (-1, 2)),
        lines=np.asarray(document.lines),
        length_unit=unit_of(settings.length_unit or "") or ("degrees" if _IN_DEGREES.search(head(path)) else None),
        timesteps=times,
    )


class _Document:
    def __init__(self, path: Path, only: dict[str, str]) -> None:
        self.path = path
        self.only = only.items()
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.times: list[str] = []
        self.time_lines: list[int] = []
        self.users: dict[tuple[str, str], int] = {}
        """By kind and id, since a person may have the id of a vehicle."""
        self.user = array("q")
        self.timestep = array("q")
        self.places = array("d")
        self.lines = array("q")

    def _start(self, element: str, attributes: dict[str, str]) -> None:
        line = self.parser.CurrentLineNumber
        if element == "timestep":
            self.times.append(attributes["time"])
            self.time_lines.append(line)
        elif element in ("vehicle", "person") and self.only <= attributes.items():
            if not self.times:
                raise fault(self.path, line, f"this {element} is in no timestep. Give the file of --fcd-output.")
            self.user.append(self.users.setdefault((element, attributes["id"]), len(self.users)))
            self.timestep.append(len(self.times) - 1)
            self.places.append(self._coordinate(attributes["x"], line))
            self.places.append(self._coordinate(attributes["y"], line))
            self.lines.append(line)
            if len(self.lines) > MAX_FIXES:
                raise too_many_fixes(self.path, line)

    def _coordinate(self, text: str, line: int) -> float:
        value = number_or_nan(text)
        if abs(value) <= LARGEST_NUMBER:
            return value
        raise fault(self.path, line, f"{shown(text)} is not a coordinate. Write a plain number there.")
