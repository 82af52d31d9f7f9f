"""Reads a file as a run would, and keeps what there is to say about it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bandshare.display.progress import Advance
from bandshare.inspection.links import LinkFindings
from bandshare.inspection.traces import TraceFindings
from bandshare.inspection.users import UserFindings
from bandshare.scenarios import built_in, open_scenario
from bandshare_agents.registry import EXTERNAL, FIXED
from bandshare_channel.arrays import Floats, Numbers
from bandshare_channel.models import BUILT_IN, GRAPH_GAMES
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.inputs.files.formats import format_of
from bandshare_experiment.inputs.settings import FileTopology, Recording
from bandshare_experiment.inputs.spectra.energy import Detection, Sweeps, equal_bands, mean_level, most_equal_bands
from bandshare_experiment.inputs.spectra.occupancy import Occupancy
from bandshare_experiment.inputs.spectra.recording import (
    is_recording,
    mean_busy_stay,
    open_levels,
    primaries_from,
    read_recording,
)
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.inputs.topologies.topology import read_graph_file
from bandshare_experiment.scenario.placement import hearing_radius
from bandshare_experiment.scenario.topology_files import topology_to_read
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import validate

MOST_COLUMNS = 1024
MOST_ROWS = 512
FIRST_LOOK_BANDS = 8


class Waterfall:
    """A recording's levels over frequency and time, shrunk to the size of a picture as they are read."""

    def __init__(self) -> None:
        self.sweeps = 0
        self.sweeps_per_row = 1
        self.span = 0.0, 0.0
        self._sums: Floats = np.empty(0)
        """[row, (power, count), column]"""

    def add(self, sweeps: Sweeps, edges: Floats, power: Floats) -> None:
        if not self.sweeps:
            self._lay_out(sweeps, edges)
        while self.sweeps + len(power) > MOST_ROWS * self.sweeps_per_row:
            self._sums = np.concatenate((self._sums[::2] + self._sums[1::2], np.zeros_like(self._sums[::2])))
            self.sweeps_per_row *= 2
        rows, starts = np.unique((self.sweeps + np.arange(len(power))) // self.sweeps_per_row, return_index=True)
        counts = np.add.reduceat(power > 0, starts, 0, np.int32)
        means = np.add.reduceat(power, starts) / np.maximum(1, counts)
        levels = mean_level(means, self._bins)
        weights = np.diff(starts, append=len(power))[:, None]
        seen = np.isfinite(levels) & (self._bins[:, 0] < self._bins[:, 1])
        self._sums[rows] += np.stack((np.where(seen, 10 ** (levels / 10), 0), seen), axis=1) * weights[:, None]
        self.sweeps += len(power)

    def levels(self, rows: int = MOST_ROWS, columns: int = MOST_COLUMNS) -> Floats:
        """[row, column] in dB, or nan where nothing was measured."""
        used = self._sums[: math.ceil(self.sweeps / self.sweeps_per_row)]
        power, count = (resized(part, min(rows, len(used)), columns) for part in used.transpose(1, 0, 2))
        with np.errstate(all="ignore"):
            return np.asarray(10 * np.log10(power / count))

    def _lay_out(self, sweeps: Sweeps, edges: Floats) -> None:
        self.span = low, high = float(edges.min()), float(edges.max())
        columns = int(np.clip((high - low) / sweeps.step, 1, MOST_COLUMNS))
        self._bins = np.searchsorted(sweeps.frequencies, equal_bands(low, high, columns))
        self._sums = np.zeros((MOST_ROWS, 2, columns))


def resized(image: Numbers, rows: int, columns: int) -> Floats:
    """Means where it shrinks, and repeats where it grows."""
    for size in (rows, columns):
        starts = np.arange(size) * len(image) // size
        counts = np.maximum(1, np.diff(starts, append=len(image)))
        ends = starts + counts
        image = np.array([image[start:end].mean(axis=0) for start, end in zip(starts, ends, strict=True)]).T
    return image


@dataclass
class TopologyFindings:
    key: ClassVar[str] = "topology"
    path: Path
    file: GraphFile
    graph: Graph
    settings: FileTopology

    @cached_property
    def adjacency(self) -> Any:
        """A sparse matrix with each edge once."""
        from scipy.sparse import csr_array

        graph = self.graph
        return csr_array((np.ones(graph.edge_count, bool), tuple(graph.edges.T)), (graph.size, graph.size))

    @cached_property
    def summary(self) -> dict[str, Any]:
        from scipy.sparse.csgraph import connected_components

        graph = self.graph
        degrees = self.graph.degrees
        parts = np.bincount(connected_components(self.adjacency, directed=False)[1])
        weights = graph.weights
        return {
            "format": self.file.format,
            "users": graph.size,
            "edges": graph.edge_count,
            "isolated": int((degrees == 0).sum()),
            "components": len(parts),
            "largest_component": int(parts.max()),
            "degree": {"min": int(degrees.min()), "mean": float(degrees.mean()), "max": int(degrees.max())},
            "users_by_degree": np.bincount(degrees).tolist(),
            "weight": None if weights is None else {"min": weights.min(), "mean": weights.mean(), "max": weights.max()},
            "places": None if graph.positions is None else len(np.unique(graph.positions @ [1, 1j])),
            "first_names": [graph.name(user) for user in range(min(5, graph.size))],
            "columns": self.file.columns,
            "notes": self.file.notes,
            "scenario": {"topology": {"kind": "file"} | _keys(self.settings, FileTopology)},
        }


@dataclass
class RecordingFindings:
    key: ClassVar[str] = "recording"
    path: Path
    occupancy: Occupancy
    waterfall: Waterfall
    settings: Recording

    @cached_property
    def summary(self) -> dict[str, Any]:
        found = self.occupancy
        levels = found if isinstance(found, Detection) else None
        return {
            "format": "power sweeps" if levels else "busy and free",
            "sweeps": len(found.free),
            "bands": found.free.shape[1],
            "edges": levels.edges.tolist() if levels else None,
            "noise_floor": levels.noise_floor if levels else None,
            "threshold": levels.threshold if levels else None,
            "availability": primaries_from(found.free, self.settings, self.path).availability,
            "burst": mean_busy_stay(found.free),
            "notes": found.notes,
            "scenario": {"recording": _keys(self.settings, Recording)},
        }


Findings = TopologyFindings | RecordingFindings | TraceFindings | UserFindings | LinkFindings


def _keys(settings: FileTopology | Recording, model: type[FileTopology | Recording]) -> dict[str, Any]:
    return settings.model_dump(include=set(model.model_fields), exclude_defaults=True)


def inspect_file(path: Path, keys: Mapping[str, Any], advance: Advance) -> list[Findings]:
    """A topology, a recording, or those that a scenario names, with `keys` in place of the scenario's own."""
    tables = {
        "topology": {key: value for key, value in keys.items() if key in FileTopology.model_fields},
        "recording": {key: value for key, value in keys.items() if key in Recording.model_fields},
    }
    is_built_in = str(path) in built_in() and not path.is_file()
    if is_built_in or path.suffix.lower() == ".toml" or (path / "scenario.toml").is_file():
        return _inspect_scenario(path, tables, advance)
    if all(tables.values()):
        first, second = (next(iter(table)) for table in tables.values())
        raise InputError(f"'{first}' is for a topology and '{second}' for a recording. Give the options of one.")
    keys = {**keys, "path": str(path)}
    if tables["topology"] or not (tables["recording"] or is_recording(path)):
        return [_topology(validate(FileTopology, keys, str(path)), Path())]
    settings = validate(Recording, keys, str(path))
    if settings.bands is not None or format_of(path) != "table" or not (sweeps := open_levels(path)):
        return [_recording(settings, Path(), advance)]
    low, high = settings.span or sweeps.span
    bands = most_equal_bands(sweeps, (low, high), FIRST_LOOK_BANDS)
    found = _recording(settings.model_copy(update={"bands": bands}), Path(), advance)
    found.occupancy.notes.append(f"Equal bands, for a first look: {bands}. Choose yours with --bands.")
    return [found]


def _inspect_scenario(path: Path, tables: dict[str, dict[str, Any]], advance: Advance) -> list[Findings]:
    settings = {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}
    file = open_scenario(path, settings)
    scenario = file.scenario()
    findings: list[Findings] = []
    radio = played = None
    has_radios = scenario.payoff.model in BUILT_IN.keys() - GRAPH_GAMES
    unlike = scenario.primaries or scenario.spectrum.by_user or any(group.rule == FIXED for group in scenario.groups)
    if has_radios or ((unlike or scenario.trace_files) and scenario.payoff.model in BUILT_IN):
        groups = enumerate(file.table["groups"])
        no_rules = {f"groups.{index}": _without_its_rule(group) for index, group in groups if group["rule"] != FIXED}
        played = Experiment.build(file.with_settings(no_rules))
        radio = played if has_radios else None
    if scenario.topology.kind == "file" and not (radio and radio.graph.gains_db is not None):
        radius = hearing_radius(radio.world, radio.rules) if radio else None
        findings.append(_topology(topology_to_read(scenario), file.folder, radius))
    if scenario.recording:
        findings.append(_recording(scenario.recording, file.folder, advance))
    if played and scenario.trace_files:
        findings.append(TraceFindings(file.folder / scenario.trace_files["path"], played))
    if played and unlike:
        findings.append(UserFindings(path, played))
    if radio and isinstance(model := _as_played(radio).game.model, RadioModel):
        findings.append(LinkFindings(path, model))
    if not findings:
        raise InputError(
            f"{path} names no topology file and no recording, and its model is not sinr or wifi. "
            "Give a scenario with one of these, with fixed users or with local primaries, or give such a file."
        )
    return findings


def _without_its_rule(group: dict[str, Any]) -> dict[str, Any]:
    """So that no code of the user's is run. A key that is also in the table `controls` is a parameter of the rule."""
    return {key: value for key, value in group.items() if key not in group.get("controls", ())} | {"rule": EXTERNAL}


def _as_played(experiment: Experiment) -> Network:
    """A fixed user keeps to its usual power, whatever else its group lists."""
    network = experiment.network
    is_fixed = np.array([rule.name == FIXED for rule in experiment.rules])
    keeps = is_fixed[experiment.group_of, None]
    return replace(network, controls={name: np.where(keeps, of[:, :1], of) for name, of in network.controls.items()})


def _topology(settings: FileTopology, folder: Path, usual_radius: float | None = None) -> TopologyFindings:
    file = read_graph_file(settings, folder, usual_radius)
    return TopologyFindings(file.path, file, file.graph(), settings)


def _recording(settings: Recording, folder: Path, advance: Advance) -> RecordingFindings:
    path = folder / settings.path
    waterfall = Waterfall()

    def watch(sweeps: Sweeps, edges: Floats, power: Floats) -> None:
        waterfall.add(sweeps, edges, power)
        done = sweeps.characters >> 20
        advance("Megabytes", done, max(done, path.stat().st_size >> 20))

    return RecordingFindings(path, read_recording(settings, folder, watch), waterfall, settings)
