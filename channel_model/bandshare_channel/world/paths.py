"""The paths between links, and their shadowing and fading from round to round.

Sources: M. Gudmundson, "Correlation Model for Shadow Fading in Mobile Radio Systems", Electronics Letters 27(23), 1991.
For a path whose two ends move, A. S. Akki and F. Haber, "A Statistical Model of Mobile-to-Mobile Land Communication
Channel", IEEE Transactions on Vehicular Technology 35(1), 1986.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.draws import Normals
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.propagation import LIGHT
from bandshare_channel.world.site import Site


@dataclass(frozen=True)
class Paths:
    """From every transmitter to every station, or to every transmitter. Links that share two places share a path.

    Ends are numbered as the transmitters and then the stations.
    """

    here: Ints
    there: Ints
    """The two ends of each path."""
    of_pairs: Ints
    """[station or transmitter, other of its run]: the path from the other's transmitter."""
    of_runs: Sequence[int]
    """How many paths each run has."""

    @classmethod
    def of(cls, site: Site, at_transmitter: bool) -> Self:
        users = site.runs[0].graph.size
        ends, of_pairs = [], []
        paths = 0
        for index, run in enumerate(site.runs):
            ways = _ways(run.graph)
            senders = ways[:users]
            listeners = (senders if at_transmitter else ways[users:])[:, None]
            keys = np.minimum(listeners, senders) * len(ways) + np.maximum(listeners, senders)
            is_used = np.zeros(users * len(ways), np.bool_)  # the lower end of a path is a transmitter
            is_used[keys] = True
            distinct = np.flatnonzero(is_used)
            of_pairs.append(paths - 1 + is_used.cumsum()[keys])
            paths += len(distinct)
            transmitters = index * users + np.arange(users)
            stations = site.graph.size + site.graph.first_stations[index * users] + np.arange(len(ways) - users)
            ends.append(np.append(transmitters, stations)[np.array(np.divmod(distinct, len(ways)))])
        here, there = np.concatenate(ends, axis=1)
        return cls(here, there, np.concatenate(of_pairs), [each.shape[1] for each in ends])

    def product_of_ends(self, by_end: Floats) -> Floats:
        return np.asarray(by_end.take(self.here) * by_end.take(self.there))


def _ways(graph: Graph) -> Ints:
    """For each end, the first end that is in its place in every round."""
    if graph.ways is not None:
        return graph.ways
    if graph.positions is None or graph.station_places is None:
        return np.arange(2 * graph.size)
    ends = np.concatenate((graph.positions, graph.station_places))
    _, firsts, places = np.unique(ends, axis=0, return_index=True, return_inverse=True)
    return np.asarray(firsts[places.ravel()])


def _drift(state: Floats, kept: Floats | float, normals: Normals) -> Floats:
    """The next value of standard normal numbers, which has the correlation `kept` with the last."""
    fresh = normals.draw().reshape(state.shape)
    fresh *= np.sqrt(1 - kept * kept)
    fresh += kept * state
    return fresh


class Shadowing:
    """It is the same on all bands, and starts as that of a world that stands still."""

    def __init__(self, site: Site, paths: Paths, purpose: str) -> None:
        assert site.world.propagation
        self._paths = paths
        self._distance = site.world.propagation.shadowing_distance
        self._normals = Normals([run.world.seed for run in site.runs], purpose, paths.of_runs)
        self.normal = site.gains.shadows(paths.here, paths.there)
        """For each path, in standard deviations."""

    def advance(self, metres: Floats) -> None:
        """Each end has moved so far. A path counts the metres of both."""
        self.normal = _drift(self.normal, self._paths.product_of_ends(np.exp(-metres / self._distance)), self._normals)


class Fading:
    """Each path has a complex normal gain on each band."""

    def __init__(self, site: Site, paths: Paths) -> None:
        self._world = world = site.world
        self._paths = paths
        counts = [2 * world.bands * count for count in paths.of_runs]
        self._normals = Normals([run.world.seed for run in site.runs], "fading", counts)
        self._parts = self._normals.draw().view(np.complex128).reshape(-1, world.bands)
        """[path, band]. The real and the imaginary part are each standard normal."""

    def advance(self, metres: Floats) -> None:
        """Each end has moved so far, which gives its Doppler unless the scenario does."""
        from scipy.special import j0  # slow to import

        world = self._world
        assert world.propagation and world.round_seconds
        if world.propagation.doppler_hz is None:
            kept = self._paths.product_of_ends(j0(2 * np.pi * metres * world.frequency / LIGHT))[:, None]
        else:
            kept = j0(2 * np.pi * world.propagation.doppler_hz * world.round_seconds)
        self._parts = _drift(self._parts.view(np.float64), kept, self._normals).view(np.complex128)

    def powers(self) -> Floats:
        """[band, station, other of its run], with a mean of 1."""
        by_path = (self._parts.real**2 + self._parts.imag**2) / 2
        return np.asarray(by_path.T.take(self._paths.of_pairs, axis=1))
