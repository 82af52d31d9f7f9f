"""The graph of who are neighbours, and the ways to generate one."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, Numbers
from bandshare_channel.draws import stream
from bandshare_protocol.errors import InputError

MAX_EDGES = 20_000_000
EDGE_COUNT_SAMPLE = 2000
ALL_PAIRS_UP_TO = 400
"""For so few users, trying every pair costs less than importing a search tree."""
LINK_ARRAYS = ("positions", "receivers", "gains_db", "sensing_gains_db", "middle", "radius")


class Graph:
    """Who hears whom, which in the graph games is also who interferes. Users are numbered from 0.

    `edges` is an array of pairs, in which repeats and loops are ignored, or None for the complete graph, whose
    edges are built only when asked for. A link is an edge in one direction, from a neighbour to a user.
    """

    runs = 1
    """More in a `JoinedGraph`."""
    receivers: Floats | None = None
    """[user, 2], in metres like `positions`, which are the transmitters'. A reader leaves NaN where it has none."""
    gains_db: Floats | None = None
    """[user, other]: from the other's transmitter to the user's receiver, or −inf. It stands in for path loss."""
    sensing_gains_db: Floats | None = None
    """The same to the user's transmitter. Without it, a transmitter hears what its receiver does."""
    middle: Floats | None = None
    """If positions came in degrees: the point from which their metres count, as seen from the earth's centre."""
    radius: Floats | None = None
    """Where users move: the distance up to which two are neighbours, as an array of one number."""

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

    def link_arrays(self) -> dict[str, Floats]:
        """Those of LINK_ARRAYS that it has."""
        return {name: values for name in LINK_ARRAYS if (values := getattr(self, name)) is not None}

    def having(self, arrays: Mapping[str, Numbers]) -> "Graph":
        """A copy with those of LINK_ARRAYS that are in `arrays`."""
        graph = copy(self)
        vars(graph).update({name: arrays[name] for name in LINK_ARRAYS if name in arrays})
        return graph

    def places_of_links(self, subgraph: "Graph") -> Ints:
        """Where each link of the subgraph stands among `links`. One that is not there gets −1."""
        wanted = subgraph.links[0] * self.size + subgraph.links[1]
        places = self._link_keys.searchsorted(wanted)
        return np.where(self._link_keys[places] == wanted, places, -1)

    @cached_property
    def _link_keys(self) -> Ints:
        """They rise, and end with one that no link has."""
        return np.append(self.links[0] * self.size + self.links[1], self.size * self.size)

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


def random_graph(users: int, side: float, radius: float, seed: int) -> Graph:
    """Users spread uniformly over a square, with an edge within `radius`."""
    positions = stream(seed, "topology").uniform(0, side, (users, 2))
    return Graph(users, edges_within(positions, radius), positions=positions)


def with_receivers(graph: Graph, distances: Sequence[float], seed: int, side: float | None = None) -> Graph:
    """Puts each missing receiver between these distances away, in any direction, and inside any square."""
    assert graph.positions is not None
    receivers = np.full((graph.size, 2), np.nan) if graph.receivers is None else graph.receivers.copy()
    rng = stream(seed, "receivers")
    missing = np.flatnonzero(np.isnan(receivers).any(axis=1))
    while len(missing):
        metres, angle = rng.uniform((distances[0], 0), (distances[-1], 2 * np.pi), (len(missing), 2)).T
        steps = np.column_stack((metres * np.cos(angle), metres * np.sin(angle))).round(6)
        receivers[missing] = placed = graph.positions[missing] + steps
        missing = missing[((placed < 0) | (placed > side)).any(axis=1)] if side else missing[:0]
    return graph.having({"receivers": receivers})


def lattice(users: int, columns: int | None = None) -> Graph:
    """A grid, filled row by row, in which a user meets those above, below, left and right. It does not wrap."""
    columns = columns or math.isqrt(users - 1) + 1
    user = np.arange(users)
    across = user[(user % columns < columns - 1) & (user + 1 < users)]
    down = user[user + columns < users]
    edges = np.concatenate((np.column_stack((across, across + 1)), np.column_stack((down, down + columns))))
    return Graph(users, edges, positions=np.column_stack((user % columns, user // columns)).astype(np.float64))
