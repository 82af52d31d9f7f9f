"""Path loss, shadowing, and the gains between the links' transmitters and receivers that follow from them."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, Numbers, run_by_run
from bandshare_channel.draws import hashed_uniform, stream
from bandshare_channel.world.coupling import Coupling
from bandshare_channel.world.graph import Graph
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.propagation import Propagation
from bandshare_protocol.world.settings import World

LIGHT = 299_792_458.0
MAX_LINKS = 20_000
MAX_COUPLED_PAIRS = 17_000_000
NEGLIGIBLE = 1e-4
"""Interference of this share of the noise changes no throughput by more than this share."""
WIDEST_SHADOW = 4.0
"""In standard deviations. Without a limit, no distance would be out of range."""
HIGHEST_PEAK = 16.0
"""Rayleigh fading passes this multiple of the mean power about once in ten million times."""
ROWS_AT_ONCE = 128
SAMPLED_ROWS = 64


def rounded(values: Numbers) -> Floats:
    """To 24 bits, since the last digits of a logarithm differ between processors."""
    return np.asarray(values, np.float32).astype(np.float64)


def from_db(decibels: Any) -> Floats:
    return rounded(np.exp(np.asarray(decibels) * (math.log(10) / 10)))


def free_space_loss(metres: Floats | float, frequency: float) -> Floats:
    return np.asarray(20 * np.log10(4 * np.pi * metres / (LIGHT / frequency)))


def path_loss(settings: Propagation, frequency: float, metres: Floats, in_sight: Bools | bool = True) -> Floats:
    """In dB, before walls and shadowing. `metres` are along the ground."""
    metres = np.maximum(metres, 1.0)
    lg = np.log10
    wavelength = LIGHT / frequency
    loss: Floats
    match settings.model:
        case "log-distance":
            at_one_metre = free_space_loss(1.0, frequency) if settings.reference_db is None else settings.reference_db
            loss = at_one_metre + 10 * settings.exponent * lg(metres)
        case "free-space":
            loss = free_space_loss(metres, frequency)
        case "enterprise":
            loss = 40.05 + 20 * lg(frequency / 2.4e9) + 20 * lg(metres) + 15 * lg(np.maximum(metres / 10, 1))
        case "p1411":
            heights = math.prod(settings.heights or (1.5, 1.5))
            beyond = metres * wavelength / (4 * heights)
            loss = abs(20 * lg(wavelength**2 / (8 * np.pi * heights))) + 6 + np.where(beyond > 1, 40, 20) * lg(beyond)
        case _:
            high, low = settings.heights or (10.0, 1.5)
            slant = lg(np.hypot(metres, high - low))
            carrier = lg(frequency / 1e9)
            bend = 4 * (high - 1) * (low - 1) * frequency / 3e8  # TR 38.901 rounds the speed of light
            far = 40 * slant - 9.5 * lg(bend**2 + (high - low) ** 2)
            loss = 32.4 + 20 * carrier + np.where(metres > bend, far, 21 * slant)
            blocked = np.maximum(loss, 22.4 + 35.3 * slant + 21.3 * carrier - 0.3 * (low - 1.5))
            loss = np.where(in_sight & (settings.model != "umi-nlos"), loss, blocked)
    return loss


def chance_of_sight(metres: Floats) -> Floats:
    """In TR 38.901's urban microcell."""
    near = 18 / np.maximum(metres, 18)
    return near + (1 - near) * np.exp(-metres / 36)


def reach(world: World, loss_db: float, in_sight: bool = True) -> float:
    """The metres beyond which the path loss is greater, to within 2%."""
    assert world.propagation
    metres = _tried_distances()
    lost = path_loss(world.propagation, world.frequency, metres, in_sight) > loss_db
    return float(metres[lost.argmax() if lost.any() else -1])


@cache
def _tried_distances() -> Floats:
    return np.array([float(f"{each:.3g}") for each in np.geomspace(1, 1e8, 1601)])


class Gains:
    """The share of a transmitter's power that arrives at a link, on average over any fading that has no memory."""

    by_band = False
    """Whether the bands differ in it. Whoever asks for a gain must then name a band."""

    def __init__(self, world: World, graph: Graph) -> None:
        assert world.propagation
        self.world = world
        self.graph = graph
        self.settings = world.propagation

    def moved(self, graph: Graph) -> "Gains":
        """The same links at other positions. Each path keeps its draw of a line of sight."""
        gains = Gains(self.world, graph)
        if self.are_drawn:
            gains._keys = self._keys
        return gains

    def between(self, users: Ints, others: Ints, at_transmitter: bool = False, band: Any = None) -> Floats:
        """From the transmitters of `others` to the receivers of `users`, or to their transmitters. All broadcast."""
        graph = self.graph
        if not at_transmitter:
            return self.at_stations(graph.farthest_stations[users] if graph.has_stations else users, others, band)
        if graph.gains_db is None:
            return from_db(-self.loss(users, others))
        return from_db((graph.gains_db if graph.sensing_gains_db is None else graph.sensing_gains_db)[users, others])

    def at_stations(self, stations: Ints, others: Ints, band: Any = None) -> Floats:
        """From the transmitters of `others` to these stations. All broadcast."""
        graph = self.graph
        if graph.gains_db is not None:
            return from_db(graph.gains_db[stations, others])
        is_own = graph.station_owners[stations] == others
        return from_db(self.settings.antenna_gain_db * is_own - self.loss(stations + graph.size, others))

    @property
    def are_drawn(self) -> bool:
        """Whether the same places have other gains on another seed."""
        return self.graph.gains_db is None and bool(self.settings.shadowing_db or self.settings.model == "umi")

    @cached_property
    def own(self) -> Floats:
        """From each user's transmitter to its own receiver."""
        users = np.arange(self.graph.size)
        return self.between(users, users)

    def own_on(self, users: Any, band: Any) -> Floats:
        """The same for these users on these bands. The result need not have the shape of `band`."""
        return np.asarray(self.own[users])

    def matrix(self, at_transmitter: bool = False, band: int | None = None) -> Floats:
        """[user, other]: the gain from the other's transmitter. The diagonal is `own`."""
        users = np.arange(self.graph.size)
        return self.between(users[:, None], users, at_transmitter, band)

    @property
    def distinct_bands(self) -> range:
        """One of each that differ in their gains."""
        return range(self.world.bands if self.by_band else 1)

    def pairs(self, weakest: float, matters: Callable[[Ints, Ints], Bools], most: int) -> tuple[Ints, Ints]:
        """The users and the others, sorted, of the pairs that matter. A gain under `weakest` must never matter.

        `matters` takes a column of users and a row of others. Over `most` pairs are refused, by a quick estimate.
        """
        everyone = np.arange(size := self.graph.size)
        if size * size > most:
            sample = everyone[:: max(1, size // SAMPLED_ROWS)]
            if (count := matters(sample[:, None], everyone).mean() * size * size) > most:
                raise InputError(
                    f"topology: about {count:,.0f} pairs of links affect each other, and this model's limit is "
                    f"{most:,}. Use fewer links, a larger area or less power."
                )
        found = []
        for users, others in self._neighbourhoods(weakest):
            rows, columns = np.nonzero(matters(users[:, None], others))
            found.append(users[rows] * size + others[columns])
        return np.divmod(np.sort(np.concatenate(found)), size)

    def coupling(self, loudest: Floats, at_transmitter: bool = False) -> Coupling:
        """`matrix` as a sparse one, without its diagonal and its weakest gains.

        `loudest` is each user's greatest power over the least noise. A receiver is spared at most NEGLIGIBLE in all.
        """
        from scipy.sparse import csr_array  # slow to import

        def matters(users: Ints, others: Ints) -> Bools:
            heard = self.between(users, others, at_transmitter) * loudest[others] * (users != others)
            rising = np.sort(heard, axis=1)
            spared = np.count_nonzero(rising.cumsum(axis=1) <= 0.9 * NEGLIGIBLE, axis=1, keepdims=True)
            return np.asarray(
                heard >= np.take_along_axis(np.pad(rising, ((0, 0), (0, 1)), constant_values=np.inf), spared, 1)
            )

        size = self.graph.size
        users, others = self.pairs(0.1 * NEGLIGIBLE / size / loudest.max(), matters, MAX_COUPLED_PAIRS)
        parts = np.array_split(np.arange(len(users)), len(users) // (1 << 16) + 1)
        gains = np.concatenate([self.between(users[part], others[part], at_transmitter) for part in parts])
        return Coupling(csr_array((gains, others, np.searchsorted(users, np.arange(size + 1))), (size, size)))

    def _rows_with_everyone(self) -> Iterator[tuple[Ints, Ints]]:
        everyone = np.arange(self.graph.size)
        return ((users, everyone) for users in np.array_split(everyone, self.graph.size // ROWS_AT_ONCE + 1))

    def _neighbourhoods(self, weakest: float) -> Iterator[tuple[Ints, Ints]]:
        """Users who lie together, with all whose transmitters could reach them."""
        graph = self.graph
        if graph.gains_db is not None or graph.size <= ROWS_AT_ONCE:
            yield from self._rows_with_everyone()
            return
        from scipy.spatial import KDTree  # slow to import

        assert graph.positions is not None
        tree = KDTree(graph.positions, leafsize=ROWS_AT_ONCE)
        metres = reach(self.world, WIDEST_SHADOW * max(self.shadowing_db) - 10 * math.log10(weakest))
        nodes = [tree.tree]
        while nodes:
            if isinstance(node := nodes.pop(), KDTree.innernode):
                nodes += node.less, node.greater
                continue
            ends = graph.ends_as_points[np.append(node.idx, graph.stations_of(node.idx) + graph.size)]
            middle = ends.mean()
            others = tree.query_ball_point((middle.real, middle.imag), metres + np.abs(ends - middle).max())
            yield np.asarray(node.idx, np.int64), np.union1d(np.array(others, np.int64), node.idx)

    @cached_property
    def shadowing_db(self) -> tuple[float, float]:
        """The standard deviations in dB, with a line of sight and without."""
        given = self.settings.shadowing_db
        return (4.0, 7.82) if given == "standard" else (given, given)

    def shadows(self, here: Ints, there: Ints) -> Floats:
        """The shadowing between these ends while they stand still, in standard deviations."""
        from scipy.special import ndtri  # slow to import

        return np.asarray(ndtri(self._uniform(1, here, there)).clip(-WIDEST_SHADOW, WIDEST_SHADOW))

    def loss(self, here: Ints, there: Ints, shadows: Floats | None = None) -> Floats:
        """In dB. The ends are numbered as the transmitters and then the stations."""
        settings = self.settings
        one = self.graph.ends_as_points.take(here)
        other = self.graph.ends_as_points.take(there)
        metres = np.abs(one - other)
        in_sight: Any = settings.model != "umi-nlos"
        if settings.model == "umi":
            in_sight = self._uniform(0, here, there) < chance_of_sight(metres)
        loss = path_loss(settings, self.world.frequency, metres, in_sight)
        if room := settings.wall_spacing:
            walls = np.abs(one.real // room - other.real // room) + np.abs(one.imag // room - other.imag // room)
            loss = loss + settings.wall_db * walls
        if settings.shadowing_db:
            normal = self.shadows(here, there) if shadows is None else shadows.clip(-WIDEST_SHADOW, WIDEST_SHADOW)
            loss = loss + np.where(in_sight, *self.shadowing_db) * normal * (metres > 0)
        return loss

    @cached_property
    def _keys(self) -> Numbers:
        """[purpose, end]: a random number for each place, which all who stand there share."""
        places, place_of = np.unique(self.graph.ends_as_points, return_inverse=True)
        return stream(self.world.seed, "shadowing").randint(2**64, size=(2, len(places)), dtype=np.uint64)[:, place_of]

    def _uniform(self, purpose: int, here: Ints, there: Ints) -> Floats:
        """One draw for each pair of places, the same both ways, with no table of all pairs."""
        return hashed_uniform(self._keys[purpose][here] + self._keys[purpose][there])


class JoinedGains(Gains):
    """Those of several runs side by side. Nothing arrives in one run from another, and nobody may ask for that."""

    def __init__(self, world: World, graph: Graph, parts: Sequence[Gains]) -> None:
        super().__init__(world, graph)
        self.parts = parts
        self.part_size = parts[0].graph.size

    @cached_property
    def _keys(self) -> Numbers:
        return np.concatenate([part._keys.reshape(2, 2, -1) for part in self.parts], axis=2).reshape(2, -1)

    def between(self, users: Ints, others: Ints, at_transmitter: bool = False, band: Any = None) -> Floats:
        def of_a_run(run: int, users: Ints, others: Ints) -> Floats:
            return self.parts[run].between(users % self.part_size, others % self.part_size, at_transmitter)

        if users.ndim > 1:  # `pairs` asks about one run at a time
            return of_a_run(int(users.flat[0]) // self.part_size, users, others)
        return run_by_run(of_a_run, users // self.part_size, users, others)

    def at_stations(self, stations: Ints, others: Ints, band: Any = None) -> Floats:
        if not self.graph.has_stations:
            return self.between(stations, others)
        stations, others = np.broadcast_arrays(stations, others)
        runs = self.graph.station_owners[stations] // self.part_size
        gains = np.empty(stations.shape)
        for run in np.unique(runs).tolist():
            chosen = runs == run
            first = self.graph.first_stations[run * self.part_size]
            gains[chosen] = self.parts[run].at_stations(stations[chosen] - first, others[chosen] % self.part_size)
        return gains

    def pairs(self, weakest: float, matters: Callable[[Ints, Ints], Bools], most: int) -> tuple[Ints, Ints]:
        def of_a_run(part: Gains, first: int) -> Ints:
            return np.add(
                part.pairs(weakest, lambda users, others: matters(users + first, others + first), most), first
            )

        users, others = np.hstack([of_a_run(part, run * self.part_size) for run, part in enumerate(self.parts)])
        return users, others

    def coupling(self, loudest: Floats, at_transmitter: bool = False) -> Coupling:
        from scipy.sparse import block_diag  # slow to import

        by_run = zip(self.parts, loudest.reshape(len(self.parts), -1), strict=True)
        return Coupling(block_diag([part.coupling(own, at_transmitter).pattern for part, own in by_run], "csr"))
