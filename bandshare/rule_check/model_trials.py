"""Tries a channel model on seeded actions, and holds its shortcuts against general code."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Numbers
from bandshare_channel.draws import stream
from bandshare_channel.game.game import Game
from bandshare_channel.game.own_game import OwnGame
from bandshare_channel.models.model import Model
from bandshare_channel.network import Network
from bandshare_channel.own_model_trials import try_for_state
from bandshare_channel.planning.search import search_optimum
from bandshare_protocol.errors import CodeError
from bandshare_protocol.wire.controls import SILENT

TRIALS = 12
DRAWS = 400
CLOSE = 1e-5
"""As a share of the greatest payoff."""
STANDARD_ERRORS = 5
LEEWAY = 0.02
"""A mean may be off by so many standard errors and this share of the greatest payoff, which covers rare events."""
SHORTCUTS = ("alternatives", "anybody_gains", "optimum", "welfare_bound")

Trial = tuple[Floats, Actions]
Results = dict[str, list[Any]]
"""What each call returned, under words for the call."""


class ModelTrials:
    """One world's. Each check yields its faults."""

    def __init__(self, world: str, network: Network) -> None:
        self.world = world
        self.network = network
        self.game = network.game
        self.users = network.graph.size
        self.bands = network.world.bands
        self.slots = network.world.spectrum.slots
        self.changed: list[str] = []

    @cached_property
    def trials(self) -> list[Trial]:
        """In the first all are on the air and every band is free. Later ones have a band never free, or nobody."""
        rng = stream(0, "model trials")
        trials: list[Trial] = []
        for index in range(TRIALS):
            availability = rng.uniform(0.2, 0.9, self.bands) if index else np.ones(self.bands)
            if index == TRIALS - 2:
                availability[0] = 0
            band = rng.randint(self.bands, size=self.users)
            band[rng.random_sample(self.users) < (1 if index == TRIALS - 1 else 0.3 * (index % 2))] = OFF_AIR
            controls = {
                name: values[np.arange(self.users), rng.randint(values.shape[1], size=self.users)]
                for name, values in self.network.controls.items()
            }
            if SILENT in controls and index < 3:
                controls[SILENT] = self.network.usual_controls()[SILENT]
            trials.append((availability, Actions(band, None, controls)))
        return trials

    def checks(self) -> dict[str, str]:
        """The words for each check, and its method."""
        checks = {
            "expected() keeps no state": "purity",
            "users off the air affect nobody": "off_air",
            "the mean of measured() is expected()": "mean_of_rounds",
            "no round pays more than max_throughput()": "max_throughput",
        }
        return checks | {f"{name}() agrees with general code": name for name in filter(self.defines, SHORTCUTS)}

    def pays(self, availability: Floats, actions: Actions) -> Floats:
        """The same for the same arguments."""
        return self.game.expected(availability, actions)

    def purity(self) -> Iterator[str]:
        try_for_state(self.network.new_game())
        yield from ()

    def results(self, backwards: bool) -> Results:
        """Calls every method, through the checks of shape that a run makes, and notes any that alters its arguments."""
        game = self.game
        results = {}
        for index, (availability, actions) in sorted(enumerate(self.trials), reverse=backwards):
            free_slots = np.rint(availability * self.slots).astype(np.int64)
            for method, arguments in self._calls(availability, free_slots, actions):
                given = deepcopy(arguments)
                if method == "measured":
                    value: Any = game.measured(given[0], given[1], given[2], stream(index, "model trials"))
                elif method in ("expected", "alternatives", "station_shares"):
                    value = getattr(game, method)(*given)
                elif method in game.model.outcomes():
                    value = game.outcome(method, *given)
                else:
                    value = game.ask(getattr(game.model, method), *given)
                results[f"{method}() in trial {index}, {self.where(availability, actions)}"] = plain(value)
                if plain(given) != plain(arguments):
                    self.changed.append(f"{method}() changed an array that it was given. Work on a copy.")
        return results | {f"max_throughput() in {self.world}": self._most.tolist()}

    def off_air(self) -> Iterator[str]:
        """A band of −1 indexes the last band, which is the usual way for an absent user to count."""
        availability = np.full(self.bands, 0.5)
        stays = np.arange(self.users) % 2 == 0

        def stayers_get(band: int, others_band: int) -> Floats:
            actions = Actions(np.where(stays, band, others_band), None, self.network.usual_controls())
            return np.asarray(self.pays(availability, actions)[stays])

        for band in sorted({0, self.bands - 1}):
            both = band, self.bands - 1 - band
            as_if_there = not any(_differs(stayers_get(own, band), stayers_get(own, OFF_AIR)).any() for own in both)
            if as_if_there and _differs(stayers_get(band, band), stayers_get(*both)).any():
                yield f"Users off the air count as if on band {band} in {self.world}. Go by actions.on_air."
        for availability, actions in self.trials:
            for name, values in self.network.controls.items():
                low, high = (
                    replace(
                        actions,
                        controls={**actions.controls, name: np.where(actions.on_air, actions.controls[name], end)},
                    )
                    for end in (values.min(axis=1), values.max(axis=1))
                )
                if _differs(self.pays(availability, low), self.pays(availability, high)).any():
                    where = self.where(availability, actions)
                    yield f"The {name} of a user off the air affects others {where}. Go by actions.on_air."

    def mean_of_rounds(self) -> Iterator[str]:
        for availability, actions in self.trials[:3]:
            draws, expected = self.rounds(availability, actions, DRAWS)
            allowed = STANDARD_ERRORS * (draws - expected).std(axis=0) / DRAWS**0.5 + LEEWAY * np.abs(expected).max()
            for user in np.flatnonzero(np.abs((draws - expected).mean(axis=0)) > allowed + 1e-12):
                yield (
                    f"Over {DRAWS} rounds user {user} measured {draws[:, user].mean():.4g} on average, and expected() "
                    f"gives {expected[:, user].mean():.4g}, {self.where(availability, actions)}."
                )

    def max_throughput(self) -> Iterator[str]:
        for availability, actions in self.trials:
            draws, expected = self.rounds(availability, actions, 10)
            yield from self.overpaid(np.vstack((draws, expected)).max(axis=0), self._most, availability, actions)

    def overpaid(self, paid: Floats, most: Floats, availability: Floats, actions: Actions) -> Iterator[str]:
        for user in np.flatnonzero((paid > most) & _differs(paid, most)):
            yield (
                f"User {user} got {paid[user]:.6g}, and max_throughput() gives {most[user]:.6g}, "
                f"{self.where(availability, actions)}. Rules scale by it: return the most that a round can pay."
            )

    def alternatives(self) -> Iterator[str]:
        for trial in self.trials:
            own = self.game.alternatives(*trial)
            tried = self._general.alternatives(*trial)
            for user, band in np.argwhere(_differs(own, tried)):
                yield (
                    f"It gives {own[user, band]:.6g} for user {user} on band {band}, and that move through expected() "
                    f"gives {tried[user, band]:.6g}, {self.where(*trial)}."
                )

    def anybody_gains(self) -> Iterator[str]:
        for trial in self.trials:
            payoffs = self.game.expected(*trial)
            best = self._general.alternatives(*trial).max(axis=1)
            said = self.game.ask(self.game.model.anybody_gains, *trial, payoffs)
            surely = ((best > payoffs) & _differs(best, payoffs)).any()
            if said is not None and (not (best > payoffs).any() if said else surely):
                yield f"It says {said}, and trying every move says {not said}, {self.where(*trial)}."

    def optimum(self) -> Iterator[str]:
        for availability, best, welfare in self._optima:
            own = self.game.ask(self.game.model.optimum, availability, best.on_air)
            if own is None:
                continue
            band = np.asarray(getattr(own, "band", None))
            where = self.where(availability, best)
            is_valid = isinstance(own, Actions) and band.shape == (self.users,) and band.dtype.kind in "iu"
            if not (is_valid and np.where(best.on_air, (band >= 0) & (band < self.bands), band == OFF_AIR).all()):
                yield f"It returned {own!r:.80}. Return Actions with a band for each user on the air, else −1."
            elif not all(self._may_take(name, values, best) for name, values in own.controls.items()):
                yield f"It returned the controls {own.controls!r:.80}. Keep to self.network.options(name, user)."
            elif _exceeds(welfare, found := search_optimum(self.game, availability, best.on_air).welfare):
                yield f"Its actions have a welfare of {found:.6g}, and there is {welfare:.6g} {where}."

    def welfare_bound(self) -> Iterator[str]:
        for availability, best, welfare in self._optima:
            bound = self.game.ask(self.game.model.welfare_bound, availability, best.on_air)
            where = self.where(availability, best)
            if bound is not None and not (np.isscalar(bound) and np.isfinite(bound) and not _exceeds(welfare, bound)):
                yield f"It gives {bound!r:.40}, and there is a welfare of {welfare:.6g} {where}."

    def defines(self, method: str) -> bool:
        return self.game.model.defines(method)

    def _calls(self, availability: Floats, free_slots: Numbers, actions: Actions) -> Iterator[tuple[str, list[Any]]]:
        yield "expected", [availability, actions]
        if self.defines("alternatives"):
            yield "alternatives", [availability, actions]
        if not self.defines("step"):
            yield "measured", [availability, free_slots, actions]
            yield from ((method, [availability, actions]) for method in self.game.model.outcomes())
            if self.network.graph.has_stations:
                yield "station_shares", [availability, actions]
        if actions.on_air.any():
            yield from ((method, [availability, actions.on_air]) for method in ("optimum", "welfare_bound"))

    def _may_take(self, name: str, values: Any, best: Actions) -> bool:
        allowed = self.network.controls.get(name)
        if allowed is None or np.shape(values) != (self.users,):
            return False
        return bool((allowed == np.asarray(values)[:, None]).any(axis=1)[best.on_air].all())

    def rounds(self, availability: Floats, actions: Actions, count: int) -> tuple[Floats, Floats]:
        """What users got in so many independent rounds, and what they could expect in each."""
        rng = stream(1, "model trials")
        free_slots = rng.binomial(self.slots, availability, (count, self.bands))
        draws = np.array([self.game.measured(availability, free, actions, rng) for free in free_slots])
        return draws, np.tile(self.game.expected(availability, actions), (count, 1))

    @cached_property
    def _most(self) -> Floats:
        most = self.game.ask(lambda: np.asarray(self.game.model.max_throughput(), np.float64))
        if most.shape not in ((), (self.users,)) or not np.isfinite(most).all():
            raise CodeError(f"max_throughput() returned {most.tolist()!r:.60}. Return a number, or one for each user.")
        return np.broadcast_to(most, self.users)

    @cached_property
    def _general(self) -> Game:
        """The same model without its shortcuts."""
        model = self.game.model
        shortcuts = set(SHORTCUTS) - ({"welfare_bound"} if self.game.code is None else set())  # LinkSearch needs it
        bare = type("Bare", (type(model),), {name: getattr(Model, name) for name in shortcuts})

        def build() -> Model:
            return bare(self.network, model.parameters)  # type: ignore[no-any-return]

        game = OwnGame(build, self.game.name, self.game.code) if self.game.code else Game(build, self.game.name)
        game.exact = False
        return game

    @cached_property
    def _optima(self) -> list[tuple[Floats, Actions, float]]:
        found = [
            (availability, search_optimum(self._general, availability, actions.on_air))
            for availability, actions in self.trials[:4]
            if actions.on_air.any()
        ]
        return [(availability, Actions(best.bands, None, best.controls), best.welfare) for availability, best in found]

    def where(self, availability: Floats, actions: Actions) -> str:
        fields = {"availability": availability.round(3), "bands": actions.band, **actions.controls}
        listed = ", ".join(f"{name} {np.array2string(values, 999, threshold=12)}" for name, values in fields.items())
        return f"at {listed} in {self.world}"


def _differs(one: Floats, other: Floats) -> Any:
    return np.abs(one - other) > CLOSE * max(np.abs(one).max(), np.abs(other).max())


def _exceeds(welfare: float, other: Any) -> bool:
    return bool(welfare - other > CLOSE * abs(welfare))


def plain(value: Any) -> Any:
    if isinstance(value, Actions):
        return plain([value.band, value.second_band, *value.controls.values()])
    return [plain(each) for each in value] if isinstance(value, list) else repr(np.asarray(value).tolist())
