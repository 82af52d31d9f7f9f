"""A user's own model at work. It runs among its files, and need not know of local primaries or false alarms."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Numbers
from bandshare_channel.game.game import Game
from bandshare_channel.models.model import Model
from bandshare_protocol.user_code.loading import Code, call_inside

_OUR_FILES = str(Path(__file__).parents[1])


class OwnGame(Game):
    code: Code

    def __init__(self, build: Callable[[], Model], name: str, code: Code) -> None:
        self.code = code
        super().__init__(build, name)
        site = self.model.network
        false_alarm = site.world.spectrum.false_alarm
        self._usable: Floats | float | None = None
        """What local primaries and false alarms leave of the availability."""
        if site.local or false_alarm:
            self._usable = (site.local.idle if site.local else 1.0) * (1 - false_alarm)

    def expected_by(self, user: int, availability: Floats, actions: Actions) -> float:
        told = self.as_told(availability)
        if told.ndim == 2 and not self.model.availability_by_user:
            told = told[user]
        return float(self._answer("expected", [told], actions)[user])

    def common(self, availability: Floats) -> Floats | None:
        told = self.as_told(availability)
        if self.model.availability_by_user:
            return self._in_its_shape(told)
        return told if told.ndim == 1 else None

    def as_told(self, availability: Floats) -> Floats:
        return availability if self._usable is None else availability * self._usable

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return call_inside(self.code, self.name, _OUR_FILES, method, *arguments)

    def _around(self, build: Callable[[], Model]) -> "OwnGame":
        return OwnGame(build, self.name, self.code)

    def _answer(self, method: str, spectra: list[Numbers], actions: Actions, *further: Any) -> Numbers:
        """To the model, a user whom local primaries always block is off the air. That user still listens."""
        if self._usable is None and spectra[-1].ndim == 1 and not self.model.availability_by_user:
            return self._checked(method, actions.on_air, *spectra, actions, *further)
        marked = self.model.network.with_blocked(actions)
        if marked is actions:
            return self._for_each_spectrum(method, actions.on_air, spectra, actions, *further)
        assert marked.blocked is not None
        sending = marked.without_blocked()
        if method in ("expected", "measured"):
            return self._for_each_spectrum(method, sending.on_air, spectra, sending, *further)
        values = self._for_each_spectrum(method, actions.on_air & ~marked.blocked, spectra, sending)
        if not marked.blocked.any():
            return values
        return np.asarray(values + self._for_each_spectrum(method, marked.blocked, spectra, actions))

    def _for_each_spectrum(self, method: str, kept: Bools, spectra: list[Numbers], *further: Any) -> Numbers:
        """A model takes one spectrum for all. It is asked about each that some users have, and they get that answer."""
        if self.model.availability_by_user:
            return self._checked(method, kept, *map(self._in_its_shape, spectra), *further)
        if spectra[0].ndim == spectra[-1].ndim == 1:
            return self._checked(method, kept, *spectra, *further)
        rows = [np.broadcast_to(each, (len(kept), self.model.bands)) for each in spectra]
        _, firsts, kinds = np.unique(np.hstack(rows), return_index=True, return_inverse=True, axis=0)
        parts = [
            self._checked(method, kept & (kinds.ravel() == kind), *(each[first].copy() for each in rows), *further)
            for kind, first in enumerate(firsts)
        ]
        return np.asarray(sum(parts[1:], parts[0]))
