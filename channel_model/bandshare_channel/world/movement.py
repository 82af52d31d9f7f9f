"""Follows a mobility model, and gives each round the graph and the gains of its positions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.world.graph import MAX_EDGES, Graph, edges_within
from bandshare_channel.world.mobility import Mobility
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import CodeError, InputError
from bandshare_protocol.user_code.loading import FileCode, call_inside
from bandshare_protocol.validation import validate
from bandshare_protocol.world.settings import MobilitySettings

DECIMALS = 6
"""Of a position. The last digits of a sine differ between processors."""
FARTHEST = 1e9
ROUNDS_WALKED_TWICE = 32


def find_mobility(settings: MobilitySettings, code: FileCode) -> type[Mobility]:
    model = code.subclass(settings.model.rpartition(":")[2], Mobility)
    if model.move is Mobility.move:
        raise InputError(f"{settings.model} moves nobody. Add move(self, round), which returns the positions.")
    return model


def mobility_parameters(mobility: type[Mobility], settings: MobilitySettings, source: str) -> Mobility.Parameters:
    return validate(mobility.Parameters, settings.parameters, source, "mobility")


class Layout(NamedTuple):
    """Where everybody stands in one round."""

    site: Site
    links: Ints | None
    """The rising indices of those links of the run's graph that are in range. None where nobody moves."""


class Walk:
    """The positions in one round after another."""

    def __init__(self, site: Site, code: FileCode) -> None:
        settings = site.world.mobility
        assert settings
        self.site = site
        self.round = 0
        self._shared_code = code
        self._code = code.for_one_run("mobility model")
        self._name = settings.model
        model = find_mobility(settings, self._code)
        self._model = self._ask(lambda: model(site, mobility_parameters(model, settings, "scenario")))
        self._graph: Graph | None = None

    def advance(self) -> Graph:
        """The next round's graph. It is the last round's object if nobody has moved."""
        positions = self._places("move", self.round)
        receivers = None
        if self.site.graph.receivers is not None:
            receivers = self._places("move_receivers", self.round, positions.copy())
        self.round += 1
        if self._graph and _stand_at(self._graph, positions, receivers):
            return self._graph
        first = self.site.graph
        assert first.radius is not None
        self._graph = Graph(first.size, edges_within(positions, first.radius.item()), None, first.names, positions)
        self._graph.receivers = receivers
        return self._graph

    def _places(self, method: str, *arguments: Any) -> Floats:
        places: Floats = self._ask(lambda: np.asarray(getattr(self._model, method)(*arguments)))
        shape = self.site.graph.size, 2
        if places.shape != shape or places.dtype.kind not in "iuf" or not (np.abs(places) <= FARTHEST).all():
            raise CodeError(
                f"The mobility model {self._name}: {method}() returned {places.tolist()!r:.60} in round "
                f"{self.round:,}, of the shape {places.shape}. Return a finite x and y for each user, "
                f"in the shape {shape}."
            )
        return places.astype(np.float64).round(DECIMALS)

    def _ask(self, method: Callable[[], Any]) -> Any:
        return call_inside(self._code, self._name, __file__, method)

    def __reduce__(self) -> tuple[Any, ...]:
        """The seed gives the positions again, so none of the model's state has to travel."""
        return _walked, (self.site, self._shared_code, self.round)


def _walked(site: Site, code: FileCode, rounds: int) -> Walk:
    walk = Walk(site, code)
    for _ in range(rounds):
        walk.advance()
    return walk


def _stand_at(graph: Any, positions: Any, receivers: Any) -> bool:
    """The receivers are None in a world without path loss."""
    return np.array_equal(graph.positions, positions) and np.array_equal(graph.receivers, receivers)


class Movement:
    """Gives each round its layout."""

    def __init__(self, site: Site, code: FileCode) -> None:
        self._site = site
        self._walk = Walk(site, code)
        self._layout = Layout(site, None)

    def advance(self) -> Layout:
        graph = self._walk.advance()
        if graph is not self._layout.site.graph:
            links = self._site.graph.places_of_links(graph)
            if (links < 0).any():
                raise _unrepeatable(self._site, self._walk.round - 1)
            self._layout = Layout(self._site.moved(graph), links)
        return self._layout


def _unrepeatable(site: Site, round_: int) -> CodeError:
    assert site.world.mobility
    return CodeError(
        f"The mobility model {site.world.mobility.model} gives other positions for round {round_:,} each time, so one "
        "seed would not give one result. Draw only from self.rng, and read no clock."
    )


def check_repeatable(site: Site, code: FileCode) -> None:
    one, other = Walk(site, code), Walk(site, code)
    for round_ in range(min(site.world.rounds, ROUNDS_WALKED_TWICE)):
        graph = other.advance()
        if not _stand_at(one.advance(), graph.positions, graph.receivers):
            raise _unrepeatable(site, round_)


class Extent(NamedTuple):
    """What holds for a whole run in which users move."""

    graph: Graph
    """It joins all who are ever neighbours, and has the topology's positions."""
    at_best: Graph
    """The same, with each link where its own gain is greatest."""


def extent_of(site: Site, code: FileCode) -> Extent:
    """Follows the users through all rounds before the first is played."""
    first = site.graph
    assert first.positions is not None
    walk = Walk(site, code)
    pairs: Ints = np.empty(0, np.int64)
    best_gains = np.full(first.size, -1.0)
    best_ends = np.zeros((2, first.size, 2))
    last = None
    for _ in range(site.world.rounds):
        graph = walk.advance()
        if graph is last:
            continue
        last = graph
        pairs = np.union1d(pairs, graph.edges @ (first.size, 1))
        if len(pairs) > MAX_EDGES:
            raise InputError(f"mobility: over {MAX_EDGES:,} pairs of users meet. Use fewer users or a smaller radius.")
        if graph.receivers is not None:
            gains = site.gains.moved(graph).own
            better = gains > best_gains
            best_gains[better] = gains[better]
            best_ends[:, better] = np.array((graph.positions, graph.receivers))[:, better]
    ever = Graph(first.size, np.column_stack(np.divmod(pairs, first.size)), None, first.names).having(
        first.link_arrays()
    )
    if first.receivers is None:
        return Extent(ever, ever)
    return Extent(ever, ever.having({"positions": best_ends[0], "receivers": best_ends[1]}))
