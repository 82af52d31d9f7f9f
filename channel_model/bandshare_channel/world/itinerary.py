"""Asks a run's mobility model where the users are, many rounds at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.world.mobility import Mobility
from bandshare_channel.world.mobility_models import BUILT_IN, BuiltInMobility, Trace
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import CodeError, InputError
from bandshare_protocol.user_code.loading import FileCode, call_inside
from bandshare_protocol.validation import suggestion, validate
from bandshare_protocol.world.settings import MobilitySettings

DECIMALS = 6
"""Of a position. The last digits of a sine differ between processors."""
FARTHEST = 1e9
CELLS_IN_A_STRETCH = 1 << 14
"""Users times rounds."""
ROUNDS_WALKED_TWICE = 32


def find_mobility(settings: MobilitySettings, code: FileCode | None) -> type[Mobility]:
    """`code` is the loaded file of a name such as "my.py:MyMobility"."""
    if settings.model is None:
        return Trace
    if code is None:
        if settings.model not in BUILT_IN:
            cure = f'{suggestion(settings.model, BUILT_IN)} Name your own as "my.py:MyMobility", or a trace as path.'
            raise InputError(f"There is no mobility model '{settings.model}'. {cure}")
        return BUILT_IN[settings.model]
    model = code.subclass(settings.model.rpartition(":")[2], Mobility)
    if model.move is Mobility.move:
        raise InputError(f"{settings.model} moves nobody. Add move(self, round), which returns the positions.")
    if settings.moves == "receivers" and model.move_receivers is not Mobility.move_receivers:
        raise InputError(f"{settings.model} moves the receivers itself. Remove mobility.moves, or move_receivers().")
    return model


def mobility_parameters(mobility: type[Mobility], settings: MobilitySettings, source: str) -> Mobility.Parameters:
    """The further keys of a trace say how its file is read, and are checked there."""
    return validate(mobility.Parameters, {} if mobility is Trace else settings.parameters, source, "mobility")


class Itinerary:
    def __init__(self, site: Site, code: FileCode | None) -> None:
        settings = site.world.mobility
        assert settings
        self.site = site
        self.round = 0
        """The first of the next stretch."""
        self._settings = settings
        self._shared_code = code
        self._code = code and code.for_one_run("mobility model")
        model = find_mobility(settings, self._code)
        self._model = self._ask(lambda: model(site, mobility_parameters(model, settings, "scenario")))

    def next_stretch(self, most_rounds: int | None = None) -> Floats:
        """[round, end, user, 2]. The ends are the transmitters and, in a world with path loss, the receivers."""
        usual = max(1, CELLS_IN_A_STRETCH // self.site.graph.size)
        first = self.round
        self.round = min(first + min(usual, most_rounds or usual), self.site.world.rounds)
        if not isinstance(self._model, BuiltInMobility):
            return np.array([self._of_own_model(round_) for round_ in range(first, self.round)])
        moved = self._model.at(np.arange(first, self.round) * self._model.round_seconds).round(DECIMALS)
        return np.stack(self._ends(moved, lambda: (moved + self._model.receiver_offsets).round(DECIMALS)), axis=1)

    def _ends(self, moved: Floats, their_receivers: Callable[[], Floats]) -> list[Floats]:
        graph = self.site.graph
        if graph.receivers is None:
            return [moved]
        if self._settings.moves == "receivers":
            return [np.broadcast_to(np.asarray(graph.positions), moved.shape), moved]
        return [moved, their_receivers()]

    def _of_own_model(self, round_: int) -> list[Floats]:
        moved = self._places("move", round_)
        return self._ends(moved, lambda: self._places("move_receivers", round_, moved.copy()))

    def _places(self, method: str, round_: int, *arguments: Any) -> Floats:
        places: Floats = self._ask(lambda: np.asarray(getattr(self._model, method)(round_, *arguments)))
        shape = self.site.graph.size, 2
        if places.shape != shape or places.dtype.kind not in "iuf" or not (np.abs(places) <= FARTHEST).all():
            raise CodeError(
                f"The mobility model {self._settings.model}: {method}() returned {places.tolist()!r:.60} in round "
                f"{round_:,}, of the shape {places.shape}. Return a finite x and y for each user, "
                f"in the shape {shape}."
            )
        return places.astype(np.float64).round(DECIMALS)

    def _ask(self, method: Callable[[], Any]) -> Any:
        return call_inside(self._code, str(self._settings.model), __file__, method) if self._code else method()

    def __reduce__(self) -> tuple[Any, ...]:
        """The seed gives the positions again, so none of the model's state has to travel."""
        return _followed, (self.site, self._shared_code, self.round)


def _followed(site: Site, code: FileCode | None, rounds: int) -> Itinerary:
    itinerary = Itinerary(site, code)
    while itinerary.round < rounds:
        itinerary.next_stretch(rounds - itinerary.round)
    return itinerary


def check_repeatable(site: Site, code: FileCode) -> None:
    assert site.world.mobility
    one, other = (Itinerary(site, code).next_stretch(ROUNDS_WALKED_TWICE) for _ in range(2))
    for round_ in np.flatnonzero((one != other).any(axis=(1, 2, 3)))[:1]:
        raise CodeError(
            f"The mobility model {site.world.mobility.model} gives other positions for round {round_:,} each time, so "
            "one seed would not give one result. Draw only from self.rng, and read no clock."
        )
