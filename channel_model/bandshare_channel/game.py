"""A model at work: general code around its methods, which fills in those that it left out."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.block import Actions
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.models.model import Model
from bandshare_channel.models.radio_model import RadioModel
from bandshare_protocol.errors import BandshareError, CodeError
from bandshare_protocol.user_code.loading import Code, code_context, described

KEPT_BITS = 36
"""Of a number that a model returns. The last ones may differ between processors, and would break ties."""
_DROPPED = np.array(53 - KEPT_BITS)
_ONE, _UNDER_HALF, _KEPT = map(np.array, (1, (1 << _DROPPED - 1) - 1, -1 << _DROPPED))  # quicker than plain numbers


class Game:
    def __init__(self, build: Callable[[], Model], name: str, code: Code | None) -> None:
        self.name, self.code = name, code
        self.model: Model = self.ask(build)
        self.exact = isinstance(self.model, GraphGame) and code is None
        """Whether the model needs no checks and no rounding, and exact theory holds for it."""
        self.radio_model = self.model if isinstance(self.model, RadioModel) and code is None else None
        """The model, if it is a built-in radio model. Only those are known to take many rounds at once."""
        network = self.model.network
        self._usable: Floats | float | None = None
        """What local primaries and false alarms leave of the availability, if the model does not see to that."""
        if network.own_model and (network.local or network.world.spectrum.false_alarm):
            self._usable = (network.local.idle if network.local else 1.0) * (1 - network.world.spectrum.false_alarm)

    def expected(self, availability: Floats, actions: Actions, left: Floats | None = None) -> Floats:
        """`left` is each link's share of the round that announcements leave for data."""
        if self.exact:
            return self.model.expected(availability, actions)
        if self.radio_model and left is not None:
            return _shortened(self.radio_model.expected(availability, actions, left) * actions.on_air)
        return self._numbers("expected", [self._as_told(availability)], actions)

    def expected_in_rounds(self, spectra: Floats, actions: Actions, left: Floats | None = None) -> Floats:
        """[round, user], from [round, band]."""
        if self.radio_model:
            return _shortened(self.radio_model.expected(spectra[:, None], actions, left) * actions.on_air)
        return np.array([self.expected(spectrum, actions[at]) for at, spectrum in enumerate(spectra)])

    def measured(self, availability: Floats, free_slots: Ints, actions: Actions, rng: Any) -> Floats:
        """`free_slots` is [band], [run, band], or the slots that each user found free: [user, band]."""
        if self.exact:
            return self.model.measured(availability, free_slots, actions, rng)
        return self._numbers("measured", [self._as_told(availability), free_slots], actions, rng)

    def outcome(self, name: str, availability: Floats, actions: Actions) -> Numbers:
        if self.exact:  # its outcomes are counts, or shares that it is given
            values: Numbers = getattr(self.model, name)(availability, actions)
            if values.dtype.kind == "f":
                return _shortened(values)
            return values * (actions.on_air if values.ndim == 1 else actions.on_air[:, None])
        values = self._numbers(name, [availability], actions, per_band=getattr(self.model, name).per_band)
        if name == "collided" and values.shape == actions.band.shape:
            return np.asarray(values * (actions.transmitting & (actions.unblocked_band != OFF_AIR)))
        return values

    def common(self, availability: Floats) -> Floats | None:
        """What the model's `optimum`, `welfare_bound` and `anybody_gains` take. None if they cannot be asked."""
        told = self._as_told(availability)
        return told if told.ndim == 1 else None

    def alternatives(self, availability: Floats, actions: Actions) -> Floats:
        """[user, band]: the most that each user on the air could expect on each band, if it alone moved."""
        if self.exact:
            return self.model.alternatives(availability, actions) * actions.on_air[:, None]  # type: ignore[operator]
        told = self._as_told(availability)
        if type(self.model).alternatives is not Model.alternatives:
            return self._numbers("alternatives", [told], actions, per_band=True)
        best = np.zeros((self.model.users, self.model.bands))
        for user, band in product(np.flatnonzero(actions.on_air).tolist(), range(self.model.bands)):
            moves = (actions.moved(user, band, controls) for controls in self.settings_of(user))
            own = [told if told.ndim == 1 else told[user]]
            best[user, band] = max(self._numbers("expected", own, move)[user] for move in moves)
        return best

    def settings_of(self, user: int) -> Iterator[Mapping[str, float]]:
        """Every way in which this user may set the model's controls."""
        network = self.model.network
        for values in product(*(network.options(name, user) for name in network.controls)):
            yield dict(zip(network.controls, values, strict=True))

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Calls the model. A user's own runs among its files, and its exceptions become errors that name it."""
        if self.code is None:
            return method(*arguments)
        try:
            with code_context.inside(self.code):
                return method(*arguments)
        except BandshareError:
            raise
        except (Exception, SystemExit) as error:
            raise CodeError(f"The model {self.name} failed:\n{described(error, self.code, __file__)}") from error

    def _as_told(self, availability: Floats) -> Floats:
        return availability if self._usable is None else availability * self._usable

    def _numbers(
        self, method: str, spectra: list[Numbers], actions: Actions, *further: Any, per_band: bool = False
    ) -> Numbers:
        """To a user's own model, one whom local primaries always block is off the air. That user still listens."""
        marked = self.model.network.with_blocked(actions) if self.code else actions
        if not self.code or marked is actions:
            return self._by_spectrum(method, actions.on_air, spectra, actions, *further, per_band=per_band)
        assert marked.blocked is not None
        sending = marked.without_blocked()
        if method in ("expected", "measured"):
            return self._by_spectrum(method, sending.on_air, spectra, sending, *further)
        values = self._by_spectrum(method, actions.on_air & ~marked.blocked, spectra, sending, per_band=per_band)
        if not marked.blocked.any():
            return values
        return np.asarray(values + self._by_spectrum(method, marked.blocked, spectra, actions, per_band=per_band))

    def _by_spectrum(
        self, method: str, on_air: Bools, spectra: list[Numbers], *arguments: Any, per_band: bool = False
    ) -> Numbers:
        """A user's own model takes one spectrum for all. So it is asked for each that some users have, and they take
        their part of that answer.
        """
        by_link = getattr(getattr(self.model, method), "per_neighbour", False)
        users = self.model.graph.links[0] if by_link else np.arange(len(on_air))
        if self.code is None or all(each.ndim == 1 for each in spectra):
            return self._checked(method, users, on_air[users], (*spectra, *arguments), per_band)
        rows = [np.broadcast_to(each, (len(on_air), self.model.bands)) for each in spectra]
        _, firsts, kind = np.unique(np.hstack(rows), return_index=True, return_inverse=True, axis=0)
        values = None
        for index, first in enumerate(firsts):
            kept = (on_air & (kind.ravel() == index))[users]
            part = self._checked(method, users, kept, (*(each[first].copy() for each in rows), *arguments), per_band)
            values = part if values is None else values + part
        return np.asarray(values)

    def _checked(self, method: str, users: Ints, kept: Bools, arguments: tuple[Any, ...], per_band: bool) -> Numbers:
        """The model's answer has an entry for each of `users`. Those that are not `kept` become 0."""
        shape = (len(users), self.model.bands)[: 1 + per_band]
        values = self.ask(lambda: np.asarray(getattr(self.model, method)(*arguments)))
        if values.shape != shape or values.dtype.kind not in "biuf":
            raise CodeError(
                f"The model {self.name}: {method}() returned {values.tolist()!r:.60}, of the shape {values.shape}. "
                f"Return a number for each user{' and band' * per_band}, in the shape {shape}."
            )
        values = np.where(kept[:, None] if per_band else kept, values, values.dtype.type(0))
        if values.dtype.kind != "f" and method not in ("expected", "measured", "alternatives"):
            return values  # type: ignore[no-any-return]
        if not (finite := np.isfinite(values)).all():
            user = int(users[np.argwhere(~finite)[0, 0]])
            raise CodeError(
                f"The model {self.name}: {method}() returned {values[~finite][0]} for user "
                f"{self.model.graph.name(user)}. Look for a division by 0, or a log of it."
            )
        return _shortened(values)


def _shortened(values: Numbers) -> Floats:
    """Rounded to KEPT_BITS, with ties to the even one."""
    bits = values.astype(np.float64, copy=False).view(np.int64)
    rounded: Numbers = bits >> _DROPPED
    rounded &= _ONE
    rounded += bits
    rounded += _UNDER_HALF
    rounded &= _KEPT
    return rounded.view(np.float64)
