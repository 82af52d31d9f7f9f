"""What holds for a whole run in which users move. They are followed through all rounds before the first is played."""

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.graph import MAX_EDGES, Graph, edges_within
from bandshare_channel.world.itinerary import Itinerary
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.loading import FileCode

CELLS_AT_ONCE = 1 << 18
"""Pairs times rounds."""


def whole_run_graph(site: Site, code: FileCode | None) -> Graph:
    """It joins all who are ever neighbours, and has `ways` and `shortest`. Its positions stay the topology's."""
    first = site.graph
    assert first.radius is not None
    itinerary = Itinerary(site, code)
    meetings = _Meetings(first.size, first.radius.item())
    links = _Links(first)
    join, leave = site.presence
    while (start := itinerary.round) < site.world.rounds:
        stretch = itinerary.next_stretch()
        rounds = np.arange(start, itinerary.round)[:, None]
        meetings.add(stretch[:, 0], (join <= rounds) & (rounds < leave))
        if first.receivers is not None:
            links.add(stretch)
    graph = Graph(first.size, np.column_stack(np.divmod(meetings.pairs, first.size)), None, first.names)
    return graph.having(first.link_arrays() | (links.arrays() if first.receivers is not None else {}))


class _Meetings:
    """The pairs of users who have been within the radius while both were there."""

    def __init__(self, users: int, radius: float) -> None:
        self._users = users
        self._radius = radius
        self.pairs: Ints = np.empty(0, np.int64)
        """Rising, each as its lower user times the users, plus its higher."""

    def add(self, positions: Floats, present: Bools) -> None:
        """[round, user, 2] and [round, user]. Only those who start near enough to meet are followed."""
        farthest = np.sqrt(2) * np.abs(positions - positions[0]).max()
        if farthest > self._radius:
            half = len(positions) // 2
            self.add(positions[:half], present[:half])
            self.add(positions[half:], present[half:])
            return
        if not farthest and present.all():
            positions, present = positions[:1], present[:1]
        near = edges_within(positions[0], (self._radius + 2 * farthest) * (1 + 1e-9)) @ (self._users, 1)
        near = np.setdiff1d(near, self.pairs, assume_unique=True)
        met = [self.pairs]
        for some in np.array_split(near, len(near) * len(positions) // CELLS_AT_ONCE + 1):
            one, other = np.divmod(some, self._users)
            steps = positions[:, one] - positions[:, other]
            in_range = steps[..., 0] ** 2 + steps[..., 1] ** 2 <= self._radius**2
            met.append(some[(in_range & present[:, one] & present[:, other]).any(axis=0)])
        self.pairs = np.sort(np.concatenate(met), kind="stable")
        if len(self.pairs) > MAX_EDGES:
            raise InputError(f"mobility: over {MAX_EDGES:,} pairs of users meet. Use fewer users or a smaller radius.")


class _Links:
    """Follows the transmitters and the stations, as x + iy."""

    def __init__(self, graph: Graph) -> None:
        users = graph.size
        self._graph = graph
        self._start: Floats | None = None
        self._sums = np.zeros(users + len(graph.station_owners), np.complex128)
        """Ends that start in one place and have the same sum of places are taken to go the same way."""
        self._stirs = np.zeros(users, np.bool_)
        self._shortest = np.full(users, np.inf)

    def add(self, stretch: Floats) -> None:
        graph = self._graph
        transmitters, receivers = stretch.view(np.complex128)[..., 0].swapaxes(0, 1)
        stations = receivers
        if graph.has_stations:
            stations = (transmitters[:, graph.station_owners] + graph.station_offsets @ (1, 1j)).round(6)
        ends = np.hstack((transmitters, stations))
        if self._start is None:
            self._start = ends[0]
        self._sums += ends.sum(axis=0)
        stirs = (ends != self._start).any(axis=0)
        self._stirs |= stirs[: graph.size] | stirs[graph.size + graph.farthest_stations]
        self._shortest = np.minimum(self._shortest, np.abs(receivers - transmitters).min(axis=0))

    def arrays(self) -> dict[str, Ints | Floats]:
        assert self._start is not None
        ways: dict[tuple[complex, complex], int] = {}
        marks = zip(self._start.tolist(), self._sums.tolist(), strict=True)
        return {
            "ways": np.array([ways.setdefault(mark, end) for end, mark in enumerate(marks)]),
            "shortest": np.where(self._stirs, self._shortest.round(6), np.nan),
        }
