"""The gains of one round after another: the means, which may follow movement or measurements, times any fading."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.world.gain_tables import GainTables, MeasuredGains
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.paths import Fading, Paths, Shadowing
from bandshare_channel.world.propagation import Gains, from_db, rounded
from bandshare_channel.world.site import Site

PATHS_AT_ONCE = 1 << 13
"""Their arrays then stay in the processor's cache."""


class ChangingGains:
    def __init__(self, site: Site) -> None:
        self._site = site
        measurements = site.graph.measurements
        self._measured = measurements and MeasuredGains(site.world, site.graph, measurements)
        paths = Paths.of(site, at_transmitter=False)
        self._moving = _MovingLinks(site, paths) if site.moves else None
        self._fading = Fading(site, paths) if site.world.fading_has_memory else None
        self._means: GainTables | None = None

    def advance(self, round_: int, graph: Graph) -> GainTables:
        """`graph` is the round's. The gains are the last round's object if nothing has changed."""
        world = self._site.world
        assert world.round_seconds
        last = self._means
        metres = None if last is None else _metres_between(last.graph, graph)
        if self._measured:
            means = self._measured.at(round_ * world.round_seconds)
        elif last and graph is last.graph:
            means = last
        elif self._moving:
            means = self._moving.at(graph, metres)
        else:
            means = GainTables(world, graph, _Standing(self._site, False)(), _Standing(self._site, True))
        self._means = means
        if not self._fading:
            return means
        if metres is not None:
            self._fading.advance(metres)
        return GainTables(world, graph, rounded(means.table * self._fading.powers()), means.table_at_transmitters)


class _MovingLinks:
    """Path loss and shadowing at each round's positions."""

    def __init__(self, site: Site, to_receivers: Paths) -> None:
        self._site = site
        self._to_receivers = _MovingPaths(site, to_receivers, "shadowing in motion")
        self._still_transmitters = _Standing(site, at_transmitter=True)
        self._to_transmitters = None
        if site.neighbours_change:
            paths = Paths.of(site, at_transmitter=True)
            self._to_transmitters = _MovingPaths(site, paths, "shadowing between transmitters")

    def at(self, graph: Graph, metres: Floats | None) -> GainTables:
        """Each end has moved these `metres` since the last call, if there was one."""
        placed = self._site.gains.moved(graph)
        table = self._to_receivers.advance(placed, metres)()
        if antenna_gain_db := placed.settings.antenna_gain_db:
            own = 0, np.arange(table.shape[1]), graph.station_owners % table.shape[2]
            table[own] = rounded(table[own] * from_db(antenna_gain_db))
        if self._to_transmitters:
            return GainTables(placed.world, graph, table, self._to_transmitters.advance(placed, metres))
        return GainTables(placed.world, graph, table, self._still_transmitters)


class _MovingPaths:
    def __init__(self, site: Site, paths: Paths, purpose: str) -> None:
        self._paths = paths
        self._shadowing = Shadowing(site, paths, purpose) if site.gains.settings.shadowing_db else None

    def advance(self, placed: Gains, metres: Floats | None) -> Callable[[], Floats]:
        """Returns a function for the round's table, which many rounds never need."""
        if self._shadowing and metres is not None:
            self._shadowing.advance(metres)
        return partial(_table, placed, self._paths, self._shadowing.normal if self._shadowing else None)


def _table(placed: Gains, paths: Paths, shadows: Floats | None) -> Floats:
    gains = np.empty(len(paths.here))
    for first in range(0, len(gains), PATHS_AT_ONCE):
        some = slice(first, first + PATHS_AT_ONCE)
        their_shadows = None if shadows is None else shadows[some]
        gains[some] = from_db(-placed.loss(paths.here[some], paths.there[some], their_shadows))
    return gains.take(paths.of_pairs)[None]


class _Standing:
    """A function for the table of ends that never move, which it works out once."""

    def __init__(self, site: Site, at_transmitter: bool) -> None:
        self._runs = site.runs
        self._at_transmitter = at_transmitter
        self._table: Floats | None = None

    def __call__(self) -> Floats:
        if self._table is None:
            self._table = np.concatenate([self._of_a_run(run.gains) for run in self._runs])[None]
        return self._table

    def _of_a_run(self, gains: Gains) -> Floats:
        if self._at_transmitter:
            return gains.matrix(at_transmitter=True)
        return gains.at_stations(np.arange(len(gains.graph.station_owners))[:, None], np.arange(gains.graph.size))


def _metres_between(before: Graph, now: Graph) -> Floats:
    """How far each transmitter and then each station has moved."""
    if now is before:
        return np.zeros(now.size + len(now.station_owners))
    return np.asarray(np.abs(now.ends_as_points - before.ends_as_points))
