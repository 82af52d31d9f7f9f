"""Gives each round the graph of its positions."""

from collections import deque
from functools import cached_property

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.itinerary import Itinerary
from bandshare_channel.world.site import Site
from bandshare_protocol.user_code.loading import FileCode

CELLS_AHEAD = 1 << 19
"""Users times rounds, over all runs that are played side by side."""


class GraphInRange(Graph):
    """Of the run's edges, it has those that are within the radius in one round. They are found only if asked for."""

    def __init__(self, site: Site, ends: Floats) -> None:
        """`ends` is [end, user, 2]."""
        self.of_the_run = site.graph
        super().__init__(site.graph.size, names=site.graph.names, positions=ends[0])
        self.complete = False
        self.runs = site.graph.runs
        self.receivers = ends[1] if len(ends) > 1 else None
        self.stations = site.graph.stations_at(ends[0])
        self.radius = site.runs[0].graph.radius
        self._has_all = not site.neighbours_change

    @cached_property
    def edges(self) -> Ints:
        edges = self.of_the_run.edges
        return edges if self._has_all else edges.compress(self._in_range(*self.of_the_run.ends), axis=0)

    @cached_property
    def kept_links(self) -> Ints | None:
        """The rising indices of its links among the run's. None where it has them all in every round."""
        return None if self._has_all else np.flatnonzero(self._in_range(*self.of_the_run.links[:2]))

    @cached_property
    def links(self) -> tuple[Ints, Ints, Floats | None]:
        users, neighbours, _ = self.of_the_run.links
        kept = self.kept_links
        return (users, neighbours, None) if kept is None else (users[kept], neighbours[kept], None)

    def _in_range(self, users: Ints, others: Ints) -> Bools:
        assert self.positions is not None and self.radius is not None
        x, y = (axis.take(users) - axis.take(others) for axis in np.ascontiguousarray(self.positions.T))
        return np.asarray(x**2 + y**2 <= self.radius.item() ** 2)


class Movement:
    def __init__(self, site: Site, code: FileCode | None) -> None:
        self._site = site
        self._itineraries = [Itinerary(run, code) for run in site.runs]
        self._ahead: deque[Floats] = deque()
        self._last: tuple[Floats, GraphInRange] | None = None

    def advance(self) -> GraphInRange:
        """The next round's graph. It is the last round's object if nobody has moved."""
        if not self._ahead:
            rounds = max(1, CELLS_AHEAD // self._site.graph.size)
            self._ahead += list(np.concatenate([each.next_stretch(rounds) for each in self._itineraries], axis=2))
        ends = self._ahead.popleft()
        if self._last is None or not np.array_equal(ends, self._last[0]):
            self._last = ends, GraphInRange(self._site, ends)
        return self._last[1]
