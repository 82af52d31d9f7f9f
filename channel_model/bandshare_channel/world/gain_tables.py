"""Gains that are listed for every pair of links, since they change from round to round or differ by band."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.world.coupling import Coupling, FullCoupling
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.measured_gains import Measurements
from bandshare_channel.world.propagation import Gains, from_db
from bandshare_protocol.world.settings import World

MAX_TABLE_CELLS = 20_000_000
"""Links times links times the bands that differ."""


class GainTables(Gains):
    """A table is [band, station or transmitter, other of its run], with one band for all where they are alike."""

    def __init__(self, world: World, graph: Graph, table: Floats, at_transmitters: Callable[[], Floats]) -> None:
        super().__init__(world, graph)
        self.by_band = len(table) > 1
        self.table = table
        self.table_at_transmitters = at_transmitters

    def between(self, users: Ints, others: Ints, at_transmitter: bool = False, band: Any = None) -> Floats:
        if at_transmitter:
            return self._look_up(self._at_transmitters, users, others, band)
        return self._look_up(self._at_receivers, users, others, band)

    def at_stations(self, stations: Ints, others: Ints, band: Any = None) -> Floats:
        return self._look_up(self.table, stations, others, band)

    def _look_up(self, table: Floats, rows: Ints, others: Ints, band: Any) -> Floats:
        if len(table) > 1 and band is None:
            raise ValueError(
                "in this world, gains differ from band to band. Ask for those of one, as in gains.matrix(band=0)"
            )
        if self.graph.runs > 1:
            others = others % table.shape[2]
        return np.asarray(table[0][rows, others] if len(table) == 1 else table[band, rows, others])

    def own_on(self, users: Any, band: Any) -> Floats:
        return self.between(users, users, band=band) if self.by_band else self.own[users]

    def coupling(self, loudest: Floats, at_transmitter: bool = False) -> Coupling:
        return FullCoupling(self._at_transmitters if at_transmitter else self._at_receivers)

    def _neighbourhoods(self, weakest: float) -> Iterator[tuple[Ints, Ints]]:
        return self._rows_with_everyone()

    @property
    def _at_receivers(self) -> Floats:
        return self._at_farthest_stations if self.graph.has_stations else self.table

    @cached_property
    def _at_farthest_stations(self) -> Floats:
        return self.table[:, self.graph.farthest_stations]

    @cached_property
    def _at_transmitters(self) -> Floats:
        return self.table_at_transmitters()


class MeasuredGains:
    """Plays measurements through time."""

    def __init__(self, world: World, graph: Graph, measurements: Measurements) -> None:
        self._world = world
        self._graph = graph
        self._seconds = measurements.seconds
        self._cells = measurements.cells(graph.size, world.bands)
        self._gains = from_db(measurements.gain_db)
        self._played = 0
        self._tables = np.zeros((1 + measurements.at_transmitter.any(), world.bands, graph.size, graph.size))
        firsts = measurements.first_entries(graph.size, world.bands)
        self._tables.flat[self._cells[firsts]] = self._gains[firsts]
        self._last: GainTables | None = None

    def at(self, seconds: float) -> GainTables:
        """The times rise from call to call. It is the last object again if no entry has come since."""
        due = int(self._seconds.searchsorted(seconds + 1e-9, "right"))
        if self._last is None or due > self._played:
            newest_first = np.arange(self._played, due)[::-1]
            cells, places = np.unique(self._cells[newest_first], return_index=True)
            self._played = due
            self._tables = self._tables.copy()
            self._tables.flat[cells] = self._gains[newest_first[places]]
            self._last = GainTables(self._world, self._graph, self._tables[0], self._tables[-1].view)
        return self._last
