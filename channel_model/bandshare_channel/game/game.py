"""A model at work on one site."""

from collections.abc import Callable
from copy import copy
from itertools import product
from typing import Any

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.draws import Rng
from bandshare_channel.models.common_outcomes import outcomes_under
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.models.model import Model, OutcomeField
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.models.simulator_model import SimulatorModel
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import CodeError
from bandshare_protocol.user_code.loading import Code

KEPT_BITS = 36
"""Of a number that a model returns. The last ones may differ between processors, and would break ties."""
# Arrays are quicker operands than plain numbers.
_DROPPED = np.array(53 - KEPT_BITS)
_ONE = np.array(1)
_UNDER_HALF = np.array((1 << _DROPPED - 1) - 1)
_KEPT = np.array(-1 << _DROPPED)
_THROUGHPUTS = ("step", "expected", "measured", "alternatives")
SHARES_MAY_MISS = 1e-3
"""The most by which the shares of a user's stations may fail to add up to 1."""


class Game:
    """Around a built-in model. `OwnGame` adds what a user's own needs."""

    code: Code | None = None

    def __init__(self, build: Callable[[], Model], name: str) -> None:
        self.name = name
        self.model: Model = self.ask(build)
        self.outcomes = outcomes_under(type(self.model), self.model.network.traffic is not None)
        self.exact = isinstance(self.model, GraphGame) and self.code is None
        """Whether the model needs no checks and no rounding, and exact theory holds for it."""
        self.radio_model = self.model if isinstance(self.model, RadioModel) and self.code is None else None
        """Only the built-in ones are known to take many rounds at once."""

    def at(self, site: Site) -> "Game":
        """The game in a round that has another graph or other gains.

        A model with state is kept, and finds the new site in its attributes. Any other is started anew.
        """
        model = self.model
        if not model.defines("step"):
            return self._around(lambda: type(model)(site, model.parameters))
        model.network = site
        model.graph = site.graph
        return copy(self)

    def step(self, round_: int, availability: Floats, actions: Actions) -> Floats:
        """`availability` is what users can really use. The model gets copies, so it may alter or keep them."""
        return self._checked("step", actions.on_air, round_, self._in_its_shape(availability).copy(), actions.copy())

    def close(self) -> None:
        """Ends any program that the model has started. The game can still be played on."""
        if isinstance(self.model, SimulatorModel):
            self.model.close()

    def expected(self, availability: Floats, actions: Actions, left: Floats | None = None) -> Floats:
        """`left` is each link's share of the round that announcements leave for data."""
        if self.exact:
            return self.model.expected(availability, actions)
        if self.radio_model and left is not None:
            return shortened(self.radio_model.expected(availability, actions, left) * actions.on_air)
        return self._answer("expected", [self.as_told(availability)], actions)

    def expected_in_rounds(self, spectra: Floats, actions: Actions, left: Floats | None = None) -> Floats:
        """[round, user], from [round, band]."""
        if self.radio_model:
            return shortened(self.radio_model.expected(spectra[:, None], actions, left) * actions.on_air)
        return np.array([self.expected(spectrum, actions[at]) for at, spectrum in enumerate(spectra)])

    def measured(self, availability: Floats, free_slots: Numbers, actions: Actions, rng: Rng) -> Floats:
        """`free_slots` is [band], [run, band], or the slots that each user found free: [user, band]."""
        if self.exact:
            return self.model.measured(availability, free_slots, actions, rng)  # type: ignore[arg-type]
        return self._answer("measured", [self.as_told(availability), free_slots], actions, rng)

    def outcome(self, name: str, availability: Floats, actions: Actions) -> Numbers:
        if self.exact:  # its outcomes are counts, or shares that it is given
            values: Numbers = getattr(self.model, name)(availability, actions)
            if values.dtype.kind == "f":
                return shortened(values)
            return values * (actions.on_air if values.ndim == 1 else actions.on_air[:, None])
        values = self._answer(name, [availability], actions)
        if name == "collided" and values.shape == actions.band.shape:
            return np.asarray(values * (actions.transmitting & (actions.unblocked_band != OFF_AIR)))
        return values

    def access_delay_ms(self, availability: Floats, actions: Actions) -> Floats:
        return self._answer("access_delay_ms", [self.as_told(availability)], actions)

    def station_shares(self, availability: Floats, actions: Actions) -> Floats:
        """[station]. They add up to 1 for each user, and are equal where the model gives all of them 0."""
        graph = self.model.graph
        owners = graph.station_owners
        shares = self._answer("station_shares", [availability], actions).astype(np.float64)
        totals = np.bincount(owners, shares)[owners]
        is_wrong = (shares < 0) | ((totals != 0) & (np.abs(totals - 1) > SHARES_MAY_MISS))
        for user in owners[is_wrong][:1].tolist():
            raise CodeError(
                f"The model {self.name}: station_shares() returned {shares[owners == user].tolist()!r:.60} for the "
                f"stations of user {graph.name(user)}. Return shares from 0 to 1 that add up to 1 for each user."
            )
        return np.divide(shares, totals, out=1 / np.bincount(owners)[owners], where=totals > 0)

    def alternatives(self, availability: Floats, actions: Actions) -> Floats:
        """[user, band]: the most that each user on the air could expect on each band, if it alone moved."""
        if self.exact:
            return self.model.alternatives(availability, actions) * actions.on_air[:, None]  # type: ignore[operator]
        if self.model.defines("alternatives"):
            return self._answer("alternatives", [self.as_told(availability)], actions)
        best = np.zeros((self.model.users, self.model.bands))
        for user, band in product(np.flatnonzero(actions.on_air).tolist(), range(self.model.bands)):
            moves = (actions.moved(user, band, controls) for controls in self.model.network.settings_of(user))
            best[user, band] = max(self.expected_by(user, availability, move) for move in moves)
        return best

    def expected_by(self, user: int, availability: Floats, actions: Actions) -> float:
        return float(self.expected(availability, actions)[user])

    def common(self, availability: Floats) -> Floats | None:
        """What the model's `optimum`, `welfare_bound` and `anybody_gains` take. None if they cannot be asked."""
        return availability

    def as_told(self, availability: Floats) -> Floats:
        return availability

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return method(*arguments)

    def _around(self, build: Callable[[], Model]) -> "Game":
        return Game(build, self.name)

    def _in_its_shape(self, spectrum: Numbers) -> Numbers:
        if not self.model.availability_by_user:
            return spectrum
        return np.broadcast_to(spectrum, (self.model.users, self.model.bands))

    def _answer(self, method: str, spectra: list[Numbers], actions: Actions, *further: Any) -> Numbers:
        return self._checked(method, actions.on_air, *spectra, actions, *further)

    def _checked(self, method: str, kept: Bools, *arguments: Any) -> Numbers:
        """Calls a method of the model. The answer for users who are not `kept` becomes 0."""
        declared = self.outcomes.get(method)
        each, users = self._entries(method, declared)
        if users is not None:
            kept = kept[users]
        shape: tuple[int, ...] = kept.shape
        if method == "alternatives" or (declared and declared.per_band):
            shape = len(kept), self.model.bands
            kept = kept[:, None]
            each = "user and band"
        values: Numbers = self.ask(_as_array, getattr(self.model, method), arguments)
        if values.shape != shape or values.dtype.kind not in "biuf":
            raise CodeError(
                f"The model {self.name}: {method}() returned {values.tolist()!r:.60}, of the shape {values.shape}. "
                f"Return a number for each {each}, in the shape {shape}."
            )
        if values.dtype.kind != "f" and method not in _THROUGHPUTS:
            return np.where(kept, values, values.dtype.type(0))
        if np.count_nonzero(kept) != len(kept):
            values = np.where(kept, values, 0)
        finite = np.isfinite(values)
        if np.count_nonzero(finite) != finite.size:
            entry = int(np.argwhere(~finite)[0, 0])
            user = entry if users is None else int(users[entry])
            raise CodeError(
                f"The model {self.name}: {method}() returned {values[~finite][0]} for user "
                f"{self.model.graph.name(user)}. Look for a division by 0, or a log of it."
            )
        return shortened(values)

    def _entries(self, method: str, declared: OutcomeField | None) -> tuple[str, Ints | None]:
        """What the method returns a number for, and whose each of those is. None if they are the users."""
        if declared and declared.per_neighbour:
            return "of graph.links", self.model.graph.links[0]
        if method == "station_shares" or (declared and declared.per_station):
            return "station", self.model.graph.station_owners
        return "user", None


def _as_array(method: Callable[..., Any], arguments: tuple[Any, ...]) -> Numbers:
    return np.asarray(method(*arguments))


def shortened(values: Numbers) -> Floats:
    """Rounded to KEPT_BITS, with ties to the even one."""
    bits = values.astype(np.float64, copy=False).view(np.int64)
    rounded: Numbers = bits >> _DROPPED
    rounded &= _ONE
    rounded += bits
    rounded += _UNDER_HALF
    rounded &= _KEPT
    return rounded.view(np.float64)
