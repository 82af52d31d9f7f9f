"""The gains of one round after another, where users move, fading has memory, or measurements go on."""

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


class MeanGains:
    """Path loss and shadowing along one kind of path, as users move."""

    def __init__(self, site: Site, at_transmitter: bool) -> None:
        self.paths = paths = Paths.of(site, at_transmitter)
        self._shadowing = None
        if site.gains.settings.shadowing_db:
            purpose = "shadowing between transmitters" if at_transmitter else "shadowing in motion"
            self._shadowing = Shadowing(site, paths, site.gains.shadows(paths.here, paths.there), purpose)

    def advance(self, metres: Floats) -> None:
        if self._shadowing:
            self._shadowing.advance(metres)

    def at(self, placed: Gains) -> "partial[Floats]":
        """A function for each path's gain in this round. It may be called after later rounds."""
        return partial(_path_gains, placed, self.paths, self._shadowing.normal if self._shadowing else None)


def _path_gains(placed: Gains, paths: Paths, shadows: Floats | None) -> Floats:
    gains = np.empty(len(paths.here))
    for first in range(0, len(gains), PATHS_AT_ONCE):
        some = slice(first, first + PATHS_AT_ONCE)
        their_shadows = None if shadows is None else shadows[some]
        gains[some] = from_db(-placed.loss(paths.here[some], paths.there[some], their_shadows))
    return gains


def _table(paths: Paths, path_gains: "partial[Floats]") -> Floats:
    return path_gains().take(paths.of_pairs)[None]


class ChangingGains:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._world = world = site.world
        measurements = site.runs[0].graph.measurements
        self._measured = measurements and MeasuredGains(world, site.graph, measurements)
        self._to_receivers = MeanGains(site, at_transmitter=False) if site.moves else None
        self._to_transmitters = MeanGains(site, at_transmitter=True) if site.neighbours_change else None
        self._paths = self._to_receivers.paths if self._to_receivers else Paths.of(site, at_transmitter=False)
        self._fading = Fading(site, self._paths) if world.fading_has_memory else None
        self._standing = None if site.moves or self._measured else _all_pairs(site, at_transmitter=False)[None]
        self._standing_transmitters: Floats | None = None
        self._last: tuple[Graph, GainTables] | None = None

    def advance(self, round_: int, graph: Graph) -> GainTables:
        """`graph` is the round's. The gains are the last round's object if nothing has changed."""
        if self._last:
            last_graph, last_gains = self._last
            metres = _metres_between(last_graph, graph)
            if self._fading:
                self._fading.advance(metres)
            elif graph is last_graph and not self._measured:
                return last_gains
            for mean in (self._to_receivers, self._to_transmitters):
                if mean:
                    mean.advance(metres)
        self._last = graph, self._gains(round_, graph)
        return self._last[1]

    def _gains(self, round_: int, graph: Graph) -> GainTables:
        world = self._world
        assert world.round_seconds
        if self._measured:
            measured = self._measured.at(round_ * world.round_seconds)
            if not self._fading:
                return measured
            return GainTables(world, graph, self._faded(measured.table), measured.table_at_transmitters)
        if not self._to_receivers:
            assert self._standing is not None
            return GainTables(world, graph, self._faded(self._standing), self._between_standing_transmitters)
        placed = self._site.gains.moved(graph)
        table = _table(self._paths, self._to_receivers.at(placed))
        if antenna_gain_db := placed.settings.antenna_gain_db:
            users = table.shape[2]
            own = table.reshape(-1, users * users)[:, :: users + 1]
            own[:] = rounded(own * from_db(antenna_gain_db))
        if not self._to_transmitters:
            return GainTables(world, graph, self._faded(table), self._between_standing_transmitters)
        at_transmitters = partial(_table, self._to_transmitters.paths, self._to_transmitters.at(placed))
        return GainTables(world, graph, self._faded(table), at_transmitters)

    def _faded(self, table: Floats) -> Floats:
        return rounded(table * self._fading.powers().take(self._paths.of_pairs, axis=1)) if self._fading else table

    def _between_standing_transmitters(self) -> Floats:
        if self._standing_transmitters is None:
            self._standing_transmitters = _all_pairs(self._site, at_transmitter=True)[None]
        return self._standing_transmitters


def _all_pairs(site: Site, at_transmitter: bool) -> Floats:
    return np.concatenate([run.gains.matrix(at_transmitter) for run in site.runs])


def _metres_between(before: Graph, now: Graph) -> Floats:
    """How far each transmitter and then each receiver has moved."""
    if now is before:
        return np.zeros(2 * now.size)
    return np.asarray(np.abs(now.ends_as_points - before.ends_as_points))
