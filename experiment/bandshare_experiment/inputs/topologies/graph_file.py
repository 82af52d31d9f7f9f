"""What every format of topology has in common: named users, and edges that are listed or follow from positions."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.graph import MAX_EDGES, Graph, edges_within
from bandshare_experiment.inputs.files.table import LARGEST_NUMBER, NO_VALUE, decimals, not_a_number, numbers
from bandshare_experiment.inputs.files.text import Location, fault, faults, shown, where
from bandshare_experiment.inputs.settings import COLUMN_PAIRS, FURTHER_KEYS, FileTopology
from bandshare_experiment.inputs.topologies.headings import Headings
from bandshare_experiment.inputs.topologies.unread_columns import Samples, sample_of, unread
from bandshare_protocol.world.fields import MAX_USERS

MAX_LISTED_EDGES = 2 * MAX_EDGES  # many files list each edge in both directions
MAX_NAME_CHARACTERS = 200
_ROUNDING = 1e-9  # so that 0.3 and 0.4 are within a radius of 0.1
_RANGES = {"latitude": (-90, 90), "longitude": (-180, 360)}
_NO_WEIGHTS = 'set topology.weight = "" to use none'
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufffe\uffff]+")
EQUATOR_RADIUS = 6_378_137.0
MEAN_RADIUS = 6_371_008.8
_ECCENTRICITY_SQUARED = 6.69437999014e-3


@dataclass
class StationRows:
    """The rows of a table in which some users have several."""

    of_users: Sequence[Sequence[int]]
    """Also of the users who were left out."""
    lines: Sequence[int]
    names: Sequence[str]
    cells_of: Callable[[str], Sequence[str]]


@dataclass
class GraphFile:
    """A reader fills this in, and `graph` checks it."""

    path: Path
    settings: FileTopology
    format: str
    names: Sequence[str] = ()
    edges: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    weights: Floats | None = None
    edge_lines: Sequence[int] = ()
    """Empty where a library read the edges, and did not say from which lines."""
    positions: Floats | None = None
    points: Floats | None = None
    """Set for places on the globe, whose positions are only a map."""
    columns: dict[str, str] = field(default_factory=dict)
    """The heading that was read for each of the scenario's keys."""
    notes: list[str] = field(default_factory=list)
    titles: Sequence[tuple[int, str]] = ()
    """The number and the text of each title and comment above a table's first row of data."""
    cells_of: Callable[[str], Sequence[str]] | None = None
    """The column of one of FURTHER_KEYS, if there is one, with the rows that were left out."""
    places: Sequence[Location] = ()
    kept_rows: list[int] | None = None
    """None if no row was left out."""
    samples: Samples = field(default_factory=dict)
    """Samples of the table's columns or the graph's attributes, except those that the format itself explains."""
    station_rows: StationRows | None = None

    def by_station(self) -> tuple[Ints, "GraphFile"]:
        """Each station's user, and the file as if each station were a user. Only its receivers can be read."""
        table = self.station_rows
        assert table and self.positions is not None
        of_users = [table.of_users[user] for user in self.kept_rows] if self.kept_rows else table.of_users
        owners = np.repeat(np.arange(len(of_users)), [*map(len, of_users)])
        rows = [row for each in of_users for row in each]
        return owners, replace(
            self,
            names=[_tidy(table.names[row]) for row in rows],
            positions=self.positions[owners],
            places=[table.lines[row] for row in rows],
            cells_of=table.cells_of,
            kept_rows=rows,
        )

    def unread(self) -> Samples:
        """The columns that may matter, and that nothing has read so far."""
        headings = Headings(self.path, None, list(self.samples), self.settings)
        turned_off = [
            key for key in (*FURTHER_KEYS, "weight", "network", "station_name") if getattr(self.settings, key) == ""
        ]
        other_positions = [key for pair in COLUMN_PAIRS if all(map(headings.usual, pair)) for key in pair]
        passed_over = [headings.headings[at] for key in turned_off + other_positions for at in headings.usual(key)]
        return unread(self.samples, [*self.columns.values(), *passed_over], self.settings)

    def place(self, user: int) -> Location:
        return self.places[user] if self.places else f"user {shown(self.names[user])}"

    def further(self, key: str) -> Sequence[str]:
        """Each user's cell for one of FURTHER_KEYS, or none if there is no such column."""
        cells = self.cells_of(key) if self.cells_of else ()
        return [cells[row] for row in self.kept_rows] if cells and self.kept_rows else cells

    def further_numbers(self, key: str, least: float, most: float) -> Floats | None:
        """NaN for an empty cell."""
        if not (cells := self.further(key)):
            return None
        given = [user for user, cell in enumerate(cells) if cell.lower() not in NO_VALUE]
        cure = f'Write a plain number or nothing there, or set topology.{key} = "" if the column means something else.'
        values = np.full(len(cells), np.nan)
        values[given] = numbers(
            self.path, key, [cells[user] for user in given], lambda at: self.place(given[at]), least, most, cure
        )
        return values

    def check_size(self, users: int, edges: int, line: int | None = None) -> None:
        for count, limit, what in ((users, MAX_USERS, "users"), (edges, MAX_LISTED_EDGES, "listed edges")):
            if count > limit:
                raise fault(self.path, line, f"there are over {limit:,} {what}, which is the limit. Use a part of it.")

    def edge_place(self, edge: int) -> Location:
        if self.edge_lines:
            return self.edge_lines[edge]
        return "the edge from {} to {}".format(*(shown(self.names[user]) for user in self.edges[edge]))

    def set_weights(self, cells: Iterable[str]) -> None:
        if self.settings.weight != "":
            cure = f"Write a plain number there, or {_NO_WEIGHTS}."
            self.weights = numbers(self.path, "weight", list(cells), self.edge_place, 0, LARGEST_NUMBER, cure)

    def set_positions(self, cells: Mapping[str, Sequence[str]], places: Sequence[Location], skip_missing: bool) -> None:
        """From the cells of x and y, or of latitude and longitude. The users must have their names by now."""
        keys = list(cells)
        values = np.column_stack([decimals(self.path, key, cells[key], places.__getitem__) for key in keys])
        ranges = [_RANGES.get(key, (-LARGEST_NUMBER, LARGEST_NUMBER)) for key in keys]
        least, most = np.transpose(ranges)
        valid = (values >= least) & (values <= most)
        no_fix = without_a_fix(values) if "latitude" in cells else np.zeros(len(values), np.bool_)
        wrong = np.flatnonzero(~valid.all(axis=1) | no_fix).tolist()
        missing = {user for user in wrong if no_fix[user] or any(cells[key][user].lower() in NO_VALUE for key in keys)}

        def what_is_wrong(user: int) -> str:
            if no_fix[user]:
                return "0°, 0° stands for no position"
            at = int(valid[user].argmin())
            return not_a_number(keys[at], cells[keys[at]][user], *ranges[at])

        refused = [user for user in wrong if not (skip_missing and user in missing)]
        if refused:
            listed = ((places[user], what_is_wrong(user)) for user in refused)
            cure = "Write a plain number there, or remove the user."
            if missing and not skip_missing:
                cure += " To leave out all who have no position, set topology.skip_missing = true."
            raise faults(self.path, len(refused), listed, cure)
        if len(missing) == len(values):
            raise fault(self.path, None, f"no user has a position. Fill in {' and '.join(keys)}.")
        if missing:
            self.notes.append(f"Users with no position, left out: {len(missing):,}.")
            self.kept_rows = [user for user in range(len(values)) if user not in missing]
            self.names = [self.names[row] for row in self.kept_rows]
            places = [places[row] for row in self.kept_rows]
            values = np.delete(values, wrong, axis=0)
        self.places = places
        if "x" in cells:
            self.positions = values
        else:
            self.points = in_space(values[:, 0].copy(), values[:, 1].copy())
            self.positions = on_a_map(self.points, self.points.mean(axis=0))

    def join_within_radius(self) -> None:
        assert self.positions is not None
        radius = self.settings.radius
        if radius is None:
            unit = "in the unit of x and y" if self.points is None else "in metres"
            cure = f"Set topology.radius to the range of interference, {unit}."
            raise fault(self.path, None, f"it holds positions. {cure}")
        points, reach = (self.positions, radius) if self.points is None else (self.points, _chord(radius))
        self.edges = edges_within(points, min(reach, 4 * LARGEST_NUMBER) * (1 + _ROUNDING))

    def graph(self) -> Graph:
        size = len(self.names)
        if not size:
            raise fault(self.path, None, "it holds no users. Check that the whole file was saved.")
        self.check_size(size, 0)
        self._check_repeated_weights()
        names = self._unique_names()
        numbered = all(name == str(user) for user, name in enumerate(names))
        graph = Graph(size, self.edges, self.weights, None if numbered else names, self.positions)
        loops = int((self.edges[:, 0] == self.edges[:, 1]).sum())
        if graph.edge_count > MAX_EDGES:
            raise fault(self.path, None, f"{graph.edge_count:,} edges are over the limit of {MAX_EDGES:,}. Use fewer.")
        if repeats := len(self.edges) - loops - graph.edge_count:
            self.notes.append(f"Repeated edges, counted once: {repeats:,}.")
        if loops:
            self.notes.append(f"Edges from a user to itself, left out: {loops:,}.")
        return graph

    def _check_repeated_weights(self) -> None:
        if self.weights is None:
            return
        low, high = np.sort(self.edges, axis=1).T
        _, first, same = np.unique(low * len(self.names) + high, return_index=True, return_inverse=True)
        conflicts = np.flatnonzero((self.weights != self.weights[first[same]]) & (low != high))
        if len(conflicts):
            edge = conflicts[0]
            earlier = first[same[edge]]
            raise fault(
                self.path,
                self.edge_place(edge),
                f"{shown(self.names[low[edge]])} and {shown(self.names[high[edge]])} are joined with weight "
                f"{self.weights[edge]} here and {self.weights[earlier]} on {where(self.edge_place(earlier))}. "
                f"Interference is mutual: keep one weight, or {_NO_WEIGHTS}.",
            )

    def _unique_names(self) -> list[str]:
        """A name that is taken becomes "name #2", and a missing one the user's number."""
        tidy = [*map(_tidy, self.names)]
        taken = set(tidy)
        if len(taken) == len(tidy) and "" not in taken:
            return tidy
        changed = 0
        seen: set[str] = set()
        last_number: dict[str, int] = {}
        for user, name in enumerate(tidy):
            if name and name not in seen:
                seen.add(name)
                continue
            unique = name or str(user)
            stem = unique[: MAX_NAME_CHARACTERS - 10].rstrip()
            while unique in taken:
                last_number[stem] = last_number.get(stem, 1) + 1
                unique = f"{stem} #{last_number[stem]}"
            taken.add(unique)
            tidy[user] = unique
            changed += 1
        self.notes.append(f"Repeated or missing names, made unique with a number: {changed:,}.")
        return tidy


def _tidy(name: str) -> str:
    return _UNPRINTABLE.sub(" ", name).strip()[:MAX_NAME_CHARACTERS].rstrip()


@dataclass
class Attributes:
    """The attributes of all nodes, or of all edges, in GraphML, GML and GeoJSON."""

    count: int
    given: dict[str, dict[int, str]] = field(default_factory=dict)
    """By attribute, and then by the number of the node or edge."""
    defaults: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, items: Sequence[Mapping[str, Any]]) -> Self:
        found = cls(len(items))
        for index, item in enumerate(items):
            for heading, value in item.items():
                if value is not None and value != "":
                    found.given.setdefault(heading, {})[index] = str(value)
        return found

    def samples(self) -> Samples:
        samples = {}
        for heading, given in self.given.items():
            default = [self.defaults.get(heading, "")] if len(given) < self.count else []
            samples[heading] = sample_of([*given.values(), *default])
        return samples

    def values(self, file: GraphFile, key: str, missing: str = "") -> list[str]:
        """The values of the attribute that is read for a scenario's key, or none if there is no such attribute."""
        headings = list(self.given)
        index = Headings(file.path, None, headings, file.settings).find(key)
        if index is None:
            return []
        heading = file.columns[key] = headings[index]
        given = self.given[heading]
        default = self.defaults.get(heading, missing)
        return [given.get(item, default) for item in range(self.count)]


def use_names(file: GraphFile, nodes: Attributes) -> None:
    file.cells_of = lambda key: nodes.values(file, key)
    file.samples |= nodes.samples()
    if labels := nodes.values(file, "name"):
        file.names = [label or name for label, name in zip(labels, file.names, strict=True)]


def use_attributes(file: GraphFile, nodes: Attributes, edges: Attributes, node_places: Sequence[Location]) -> None:
    settings = file.settings
    if weights := edges.values(file, "weight", "1"):
        file.set_weights(weights)
    elif settings.weight is None and "value" in edges.given:
        file.notes.append(f"Every weight is 1. For others, set weight to {shown('value')}.")
    if len(file.edges):
        file.samples = edges.samples()
    use_names(file, nodes)
    by_radius = settings.radius is not None and not len(file.edges)
    columns = Headings(file.path, None, list(nodes.given), settings)
    # Beside listed edges, positions serve only to draw, so any complete pair will do.
    pair = list(columns.pair() if by_radius else next(iter(columns.pairs()), ()))
    if pair and "source" not in pair:
        cells = {key: nodes.values(file, key) for key in pair}
        if all(cells.values()) and (by_radius or all(map(all, cells.values()))):
            file.set_positions(cells, node_places, by_radius and settings.skip_missing)
    if by_radius and file.positions is not None:
        file.format += " positions"
        file.join_within_radius()
    elif file.positions is not None and not len(file.edges):
        file.notes.append("It has positions and no edges. Set radius to join the users who are near each other.")


def without_a_fix(degrees: Floats) -> Bools:
    """A receiver logs 0°, 0° until it finds the satellites. It is a place only in a layout built around it."""
    from_origin = np.abs(degrees).max(axis=1)
    is_built_around = ((from_origin > 0) & (from_origin < 1)).any()
    return np.asarray((from_origin == 0) & ~is_built_around)


def in_space(latitude: Floats, longitude: Floats) -> Floats:
    """Metres from the centre of the WGS 84 ellipsoid, where the poles and the date line are nothing special."""
    north, east = np.radians(latitude), np.radians(longitude)
    normal = EQUATOR_RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(north) ** 2)
    across = normal * np.cos(north)
    up = normal * (1 - _ECCENTRICITY_SQUARED) * np.sin(north)
    return np.column_stack((across * np.cos(east), across * np.sin(east), up))


def _chord(metres: float) -> float:
    """The straight line between two places that are this far apart along the ground."""
    half_angle = metres / MEAN_RADIUS / 2
    return 2 * MEAN_RADIUS * math.sin(half_angle) if half_angle < math.pi / 2 else 2 * EQUATOR_RADIUS


def on_a_map(points: Floats, middle: Floats) -> Floats:
    """Metres east and north of a middle, keeping each one's bearing and distance from it."""
    east_of = math.atan2(middle[1], middle[0])
    north_of = math.atan2(middle[2], math.hypot(middle[0], middle[1]))
    east = np.array([-math.sin(east_of), math.cos(east_of), 0])
    up = np.array([math.cos(north_of) * east[1], -math.cos(north_of) * east[0], math.sin(north_of)])
    x, y, z = points @ east, points @ np.cross(up, east), points @ up
    distance = MEAN_RADIUS * np.arctan2(np.hypot(x, y), z)
    bearing = np.arctan2(y, x)
    return np.column_stack((distance * np.cos(bearing), distance * np.sin(bearing))).round(3)
