"""What each station of a run got. A link with one receiver has that as its one station."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bandshare.results.runs.positions import positions_in
from bandshare_channel.arrays import OFF_AIR, Floats, Numbers
from bandshare_channel.block import Block
from bandshare_channel.models.radio_outcomes import station_levels
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.propagation import from_db
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import POWER

if TYPE_CHECKING:
    import pandas as pd

    from bandshare.results.runs.run import Run

STATIONS = "stations"
"""The key of a summary."""


class StationTally:
    """Folds a run's blocks. A figure is NaN for a station whose user was not on the air for it."""

    def __init__(self, run: "Run") -> None:
        self._run = run
        self._graph = run.topology
        self._owners = run.topology.station_owners
        self._sums = np.zeros(len(self._owners))
        self._rounds_on_air = np.zeros(self._graph.size, np.int64)
        self._last: Block | None = None

    def add(self, block: Block) -> None:
        if block.rounds:
            self._sums += self._throughputs(block).sum(axis=0)
            self._rounds_on_air += (block.band != OFF_AIR).sum(axis=0)
            self._last = block.since(block.end - 1)

    @property
    def means(self) -> Floats:
        """Each station's throughput over the rounds in which its user was on the air."""
        rounds = self._rounds_on_air[self._owners]
        return np.divide(self._sums, rounds, out=self._unknown(), where=rounds > 0)

    def columns(self) -> dict[str, Any]:
        """Those of `Run.stations`."""
        graph = self._graph
        x, y = self._places().T
        last = self._at_the_end(self._throughputs(self._last)[0]) if self._last else self._unknown()
        return {
            "user": self._owners,
            "name": [graph.name(user) for user in self._owners.tolist()],
            "station": [graph.station_name(station) for station in range(len(self._owners))],
            "x": x,
            "y": y,
            "level_dbm": self._levels(),
            "throughput": self.means,
            "last_throughput": last,
        }

    def summary(self) -> dict[str, Any]:
        """Of the users that the metrics are about."""
        counted = self._run.network.counted[self._owners]
        means = np.where(counted, self.means, np.nan)
        figures: dict[str, Any] = {"count": int(counted.sum()), "median": None, "weakest": None}
        if not np.isnan(means).all():
            weakest = int(np.nanargmin(means))
            user = int(self._owners[weakest])
            figures["median"] = float(np.nanmedian(means))
            figures["weakest"] = {
                "user": user,
                "name": self._graph.name(user),
                "station": self._graph.station_name(weakest),
                "throughput": float(means[weakest]),
            }
        return figures

    def _throughputs(self, block: Block) -> Floats:
        return np.asarray(block.station_throughput if self._graph.has_stations else block.throughput)

    def _unknown(self) -> Floats:
        return np.full(len(self._owners), np.nan)

    def _at_the_end(self, values: Numbers) -> Floats:
        assert self._last
        return np.where(self._last.band[0, self._owners] == OFF_AIR, np.nan, values)

    def _last_graph(self) -> Graph:
        """It has the places of the last round."""
        if not (self._last and self._run.network.moves):
            return self._graph
        (ends,) = positions_in(self._run, self._last)
        graph = self._graph.having({"positions": ends[:, :2], "receivers": ends[:, 2:]})
        graph.stations = self._graph.stations_at(ends[:, :2])
        return graph

    def _places(self) -> Floats:
        places = self._last_graph().station_places
        return np.column_stack((self._unknown(), self._unknown())) if places is None else places

    def _levels(self) -> Floats:
        """In the last round, before fading. The folder does not hold shadowing in motion, or gains over time."""
        network = self._run.network
        graph = self._graph
        is_remeasured = graph.measurements and graph.measurements.vary(graph.size, network.world.bands)
        is_shadowed_anew = network.moves and network.gains.settings.shadowing_db
        if not self._last or POWER not in self._last.columns or is_remeasured or is_shadowed_anew:
            return self._unknown()
        gains = network.gains.moved(self._last_graph()) if network.moves else network.gains
        with np.errstate(invalid="ignore"):  # a moving user who is off the air has no place
            return self._at_the_end(station_levels(gains, self._last.band[0], from_db(self._last.columns[POWER][0])))


def stations_table(run: "Run") -> "pd.DataFrame":
    import pandas as pd

    if not run.world.propagation:
        raise InputError(f"{run.folder} has no stations, since its model has no radio links. Use run.users.")
    tally = StationTally(run)
    for block in run.blocks():
        if block.first >= run.summary["rounds"]:  # the run is still going, and has left its summary behind
            break
        tally.add(block)
    return pd.DataFrame(tally.columns())
