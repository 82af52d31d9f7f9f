"""The graph of who are neighbours."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, Numbers
from bandshare_channel.world.measured_gains import Measurements
from bandshare_channel.world.stations import Names, Stations
from bandshare_channel.world.tracks import Tracks
from bandshare_protocol.errors import InputError

MAX_EDGES = 20_000_000
EDGE_COUNT_SAMPLE = 2000
ALL_PAIRS_UP_TO = 400
"""For so few users, trying every pair costs less than importing a search tree."""
LINK_ARRAYS = (
    *("positions", "receivers", "gains_db", "sensing_gains_db", "middle"),
    *("radius", "square", "present", "ways", "shortest"),
)
LINK_RECORDS: dict[str, Any] = {"tracks": Tracks, "measurements": Measurements, "stations": Stations}
"""Each is a dataclass of arrays."""
_FROM_LINK_ARRAYS = ("ends_as_points", "station_owners", "first_stations", "farthest_stations")
"""Cached properties."""


class Graph:
    """Who hears whom, which in the graph games is also who interferes. Users are numbered from 0.

    `edges` is an array of pairs, in which repeats and loops are ignored, or None for the complete graph, whose
    edges are built only when asked for. A link is an edge in one direction, from a neighbour to a user.
    """

    runs = 1
    """More in a `JoinedGraph`."""
    receivers: Floats | None = None
    """[user, 2], in metres like `positions`, which are the transmitters'. A reader leaves NaN where it has none.

    Of several stations it is the farthest, so whatever is said of a user's receiver is about that one.
    """
    stations: Stations | None = None
    """None if every user has one station, which is its receiver and has its number."""
    gains_db: Floats | None = None
    """[user, other]: from the other's transmitter to the user's receiver, or −inf. It stands in for path loss."""
    sensing_gains_db: Floats | None = None
    """The same to the user's transmitter. Without it, a transmitter hears what its receiver does."""
    middle: Floats | None = None
    """If positions came in degrees: the point from which their metres count, as seen from the earth's centre."""
    radius: Floats | None = None
    """Where users move: the distance up to which two are neighbours, as an array of one number."""
    square: Floats | None = None
    """Where users move: the x and y of the lowest corner of the topology's square, and its side."""
    tracks: Tracks | None = None
    """From a trace."""
    present: Floats | None = None
    """[user, 2]: the seconds from which and until which a trace has each user. None if it has all throughout."""
    ways: Ints | None = None
    """Where links move: for each transmitter and then each station, the first end that always shares its place."""
    shortest: Floats | None = None
    """Where links move: each one's least length, or NaN if it never stirs."""
    measurements: Measurements | None = None
    """Gains by band and by time, of which `gains_db` has the means."""

    def __init__(
        self,
        size: int,
        edges: Ints | None = None,
        weights: Floats | None = None,
        names: Sequence[str] | None = None,
        positions: Floats | None = None,
    ) -> None:
        self.size = size
        self.names = names
        self.positions = positions
        self.complete = edges is None
        self.weights: Floats | None = None
        """One for each of `edges`, or None if all are 1."""
        if edges is not None:
            pairs = np.asarray(edges, dtype=np.int64).reshape(-1, 2)
            low, high = np.minimum(pairs[:, 0], pairs[:, 1]), np.maximum(pairs[:, 0], pairs[:, 1])
            proper = np.flatnonzero(low != high)
            kept = proper[np.unique((low * size + high)[proper], return_index=True)[1]]
            self.edges = np.column_stack((low[kept], high[kept]))
            if weights is not None and (np.asarray(weights)[kept] != 1).any():
                self.weights = np.asarray(weights, dtype=np.float64)[kept]

    @cached_property
    def edges(self) -> Ints:
        """Each edge once, as a sorted array of (lower, higher) pairs."""
        if self.edge_count > MAX_EDGES:
            raise InputError(
                f"This needs every edge of a complete graph of {self.size:,} users, and the limit is {MAX_EDGES:,} "
                "edges. Use fewer users."
            )
        return np.column_stack(np.triu_indices(self.size, 1))

    @property
    def edge_count(self) -> int:
        return self.size * (self.size - 1) // 2 if self.complete else len(self.edges)

    @property
    def has_every_edge(self) -> bool:
        """Within each run. It need not be marked as `complete`."""
        return 2 * self.edge_count == self.size * (self.size // self.runs - 1)

    @cached_property
    def degrees(self) -> Ints:
        if self.complete:
            return np.full(self.size, self.size - 1)
        return np.bincount(self.edges.ravel(), minlength=self.size)

    @cached_property
    def ends(self) -> tuple[Ints, Ints]:
        """The columns of `edges`, each contiguous."""
        return self.edges[:, 0].copy(), self.edges[:, 1].copy()

    @cached_property
    def links(self) -> tuple[Ints, Ints, Floats | None]:
        """The user, the neighbour and the weight of every link, sorted by user and then by neighbour."""
        users = self.edges.T.ravel()
        neighbours = self.edges.T[::-1].ravel()
        order = np.argsort(users * self.size + neighbours)
        return users[order], neighbours[order], None if self.weights is None else np.tile(self.weights, 2)[order]

    @cached_property
    def first_links(self) -> Ints:
        """User i's links are those from first_links[i] up to first_links[i + 1]."""
        return np.append(0, np.cumsum(self.degrees))

    @cached_property
    def first_link(self) -> list[int]:
        """The same, for looking up one user at a time."""
        return self.first_links.tolist()  # type: ignore[no-any-return]

    @property
    def has_stations(self) -> bool:
        """Whether some user has more than one."""
        return self.stations is not None

    @cached_property
    def station_owners(self) -> Ints:
        """[station]: its user. They rise."""
        return self.stations.owners if self.stations else np.arange(self.size)

    @cached_property
    def first_stations(self) -> Ints:
        """User i's stations are those from first_stations[i] up to first_stations[i + 1]."""
        return np.searchsorted(self.station_owners, np.arange(self.size + 1))

    @cached_property
    def farthest_stations(self) -> Ints:
        """[user]: the station that is its receiver."""
        return self.stations.farthest if self.stations else np.arange(self.size)

    @property
    def station_places(self) -> Floats | None:
        """[station, 2]."""
        return self.stations.places if self.stations else self.receivers

    def stations_of(self, users: Ints) -> Ints:
        """All the stations of these users, in rising order."""
        return np.flatnonzero(np.isin(self.station_owners, users))

    @property
    def station_offsets(self) -> Floats:
        """[station, 2]: from each one's access point to it."""
        assert self.positions is not None and self.station_places is not None
        return self.station_places - self.positions[self.station_owners]

    def stations_at(self, positions: Floats) -> Stations | None:
        """`stations`, if the users have moved to these positions and taken them along."""
        if self.stations is None:
            return None
        return replace(self.stations, places=(positions[self.station_owners] + self.station_offsets).round(6))

    def station_name(self, station: int) -> str:
        """What a file calls it, or else its number among its user's."""
        name = str(self.stations.names[station]) if self.stations else ""
        return name or str(station - self.first_stations[self.station_owners[station]])

    def with_stations(self, owners: Ints, places: Floats, names: Names | None = None) -> "Graph":
        """A copy whose users serve these. `owners` rise, and have every user."""
        assert self.positions is not None
        stations = Stations.around(self.positions, owners, places, names)
        graph = self.having({"receivers": places[stations.farthest]})
        graph.stations = stations if len(owners) > self.size else None
        return graph

    @property
    def ends_placed(self) -> list[Floats]:
        """The positions and the receivers, as far as it has them."""
        return [ends for ends in (self.positions, self.receivers) if ends is not None]

    @cached_property
    def ends_as_points(self) -> Numbers:
        """The transmitters and then the stations, as x + iy."""
        x, y = np.concatenate([ends for ends in (self.positions, self.station_places) if ends is not None]).T
        return np.asarray(x + 1j * y)

    def link_arrays(self) -> dict[str, Numbers]:
        """Those of LINK_ARRAYS and of LINK_RECORDS that it has."""
        arrays = {name: values for name in LINK_ARRAYS if (values := getattr(self, name)) is not None}
        for name in LINK_RECORDS:
            if record := getattr(self, name):
                arrays |= {f"{name}.{each.name}": getattr(record, each.name) for each in fields(record)}
        return arrays

    def having(self, arrays: Mapping[str, Numbers]) -> "Graph":
        """A copy with those of `link_arrays` that are in `arrays`."""
        graph = copy(self)
        for name in _FROM_LINK_ARRAYS:
            vars(graph).pop(name, None)
        vars(graph).update({name: arrays[name] for name in LINK_ARRAYS if name in arrays})
        for name, record in LINK_RECORDS.items():
            if parts := {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")}:
                setattr(graph, name, record(**parts))
        return graph

    def name(self, user: int) -> str:
        return self.names[user] if self.names else str(user)

    def neighbours(self, user: int) -> tuple[int, ...]:
        return tuple(self.links[1][self.first_link[user] : self.first_link[user + 1]].tolist())

    def neighbour_weights(self, user: int) -> tuple[float, ...]:
        weights = self.links[2]
        first = self.first_link[user]
        last = self.first_link[user + 1]
        return (1.0,) * (last - first) if weights is None else tuple(weights[first:last].tolist())

    def sum_over_edges(self, values: Numbers) -> Numbers:
        """For each user, the sum of its edges' values."""
        return np.bincount(self.edges.ravel(), np.repeat(values, 2), self.size)

    def sum_over_neighbours(self, values: Numbers | Bools, weighted: bool = False) -> Numbers:
        """For each user, the sum of its neighbours' values."""
        if self.complete:
            by_run = values.reshape(self.runs, -1)
            return np.ravel(by_run.sum(axis=1, keepdims=True) - by_run)
        users, neighbours, weights = self.links
        terms = values[neighbours] * weights if weighted and weights is not None else values[neighbours]
        return np.bincount(users, terms, self.size)


class JoinedGraph(Graph):
    """The graphs of several runs side by side, with no edge between them. It is `complete` if each of them is."""

    def __init__(self, parts: Sequence[Graph]) -> None:
        self.parts = parts
        self.runs = len(parts)
        self.part_size = parts[0].size
        super().__init__(self.runs * self.part_size)
        self.complete = all(part.complete for part in parts)
        if parts[0].weights is not None:
            self.weights = np.concatenate([np.asarray(part.weights) for part in parts])

    @cached_property
    def edges(self) -> Ints:
        return np.concatenate([part.edges + run * self.part_size for run, part in enumerate(self.parts)])

    @property
    def edge_count(self) -> int:
        return sum(part.edge_count for part in self.parts)

    @cached_property
    def degrees(self) -> Ints:
        return np.concatenate([part.degrees for part in self.parts])

    @cached_property
    def has_stations(self) -> bool:
        return any(part.has_stations for part in self.parts)

    @cached_property
    def station_owners(self) -> Ints:
        return np.concatenate([part.station_owners + run * self.part_size for run, part in enumerate(self.parts)])

    @cached_property
    def farthest_stations(self) -> Ints:
        firsts = self.first_stations[: -1 : self.part_size]
        return np.concatenate([first + part.farthest_stations for first, part in zip(firsts, self.parts, strict=True)])


def edges_within(positions: Floats, radius: float) -> Ints:
    """Every pair of points at most `radius` apart."""
    if len(positions) <= ALL_PAIRS_UP_TO:
        squared = sum((axis[:, None] - axis) ** 2 for axis in positions.T)
        pairs = np.column_stack(np.divmod(np.flatnonzero(squared <= radius * radius), len(positions)))
        return pairs.compress(pairs[:, 0] < pairs[:, 1], axis=0)
    from scipy.spatial import KDTree  # slow to import

    tree = KDTree(positions)
    sample = positions[:: max(1, len(positions) // EDGE_COUNT_SAMPLE)]
    edges = (tree.query_ball_point(sample, radius, return_length=True).mean() - 1) * len(positions) / 2
    if edges > MAX_EDGES:
        raise InputError(
            f"topology.radius: {radius:g} joins about {edges:,.0f} pairs of users, and the limit is {MAX_EDGES:,}. "
            'Use a smaller radius, or kind = "complete".'
        )
    return np.asarray(tree.query_pairs(radius, output_type="ndarray"))
