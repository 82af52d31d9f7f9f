"""Tries a channel model on seeded actions, and holds its shortcuts against general code."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bandshare.rule_check.worlds import model_class, trial_controls, with_model
from bandshare.theory.optimization.search import search_optimum
from bandshare_agents.registry import EXTERNAL
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Numbers
from bandshare_channel.draws import stream
from bandshare_channel.game.game import Game
from bandshare_channel.game.own_game import OwnGame
from bandshare_channel.models.model import Model
from bandshare_channel.network import Network
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import CodeError

TRIALS, DRAWS = 12, 400
CLOSE = 1e-5
"""As a share of the greatest payoff."""
STANDARD_ERRORS, LEEWAY = 5, 0.02
"""A mean may be off by so many standard errors and this share of the greatest payoff, which covers rare events."""
SHORTCUTS = ("alternatives", "anybody_gains", "optimum", "welfare_bound")

Trial = tuple[Floats, Actions]
Results = dict[str, list[Any]]
"""What each call returned, under words for the call."""


class ModelTrials:
    """One world's. Each check yields its faults."""

    def __init__(self, world: str, network: Network) -> None:
        self.world, self.network, self.game = world, network, network.game
        self.users, self.bands, self.slots = network.graph.size, network.world.bands, network.world.spectrum.slots
        self.changed: list[str] = []

    @cached_property
    def trials(self) -> list[Trial]:
        """In the first all are on the air and every band is free. Later ones have a band never free, or nobody."""
        rng = stream(0, "model trials")
        trials: list[Trial] = []
        for index in range(TRIALS):
            availability = rng.uniform(0.2, 0.9, self.bands) if index else np.ones(self.bands)
            availability[0] *= index != TRIALS - 2
            band = rng.randint(self.bands, size=self.users)
            band[rng.random_sample(self.users) < (1 if index == TRIALS - 1 else 0.3 * (index % 2))] = OFF_AIR
            controls = {
                name: values[np.arange(self.users), rng.randint(values.shape[1], size=self.users)]
                for name, values in self.network.controls.items()
            }
            if "silent" in controls and index < 3:
                controls["silent"] = self.network.usual_controls()["silent"]
            trials.append((availability, Actions(band, None, controls)))
        return trials

    def results(self, backwards: bool) -> Results:
        """Calls every method, through the checks of shape that a run makes, and notes any that alters its arguments."""
        game, results = self.game, {}
        for index, (availability, actions) in sorted(enumerate(self.trials), reverse=backwards):
            free_slots = np.rint(availability * self.slots).astype(np.int64)
            for method, arguments in self._calls(availability, free_slots, actions):
                given = deepcopy(arguments)
                if method == "measured":
                    value: Any = game.measured(given[0], given[1], given[2], stream(index, "model trials"))
                elif method in ("expected", "alternatives"):
                    value = getattr(game, method)(*given)
                elif method in game.model.outcomes():
                    value = game.outcome(method, *given)
                else:
                    value = game.ask(getattr(game.model, method), *given)
                results[f"{method}() in trial {index}, {self._at(availability, actions)}"] = _plain(value)
                if _plain(given) != _plain(arguments):
                    self.changed.append(f"{method}() changed an array that it was given. Work on a copy.")
        return results | {f"max_throughput() in {self.world}": self._most.tolist()}

    def off_air(self) -> Iterator[str]:
        """A band of −1 indexes the last band, which is the usual way for an absent user to count."""
        availability, stays = np.full(self.bands, 0.5), np.arange(self.users) % 2 == 0

        def stayers_get(band: int, others_band: int) -> Floats:
            actions = Actions(np.where(stays, band, others_band), None, self.network.usual_controls())
            return np.asarray(self.game.expected(availability, actions)[stays])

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
                if _differs(self.game.expected(availability, low), self.game.expected(availability, high)).any():
                    where = self._at(availability, actions)
                    yield f"The {name} of a user off the air affects others {where}. Go by actions.on_air."

    def mean_of_measured(self) -> Iterator[str]:
        for availability, actions in self.trials[:3]:
            draws, expected = self._draws(availability, actions, DRAWS), self.game.expected(availability, actions)
            mean = draws.mean(axis=0)
            allowed = STANDARD_ERRORS * draws.std(axis=0) / DRAWS**0.5 + LEEWAY * np.abs(expected).max()
            for user in np.flatnonzero(np.abs(mean - expected) > allowed + 1e-12):
                yield (
                    f"Over {DRAWS} rounds user {user} measured {mean[user]:.4g} on average, and expected() gives "
                    f"{expected[user]:.4g}, {self._at(availability, actions)}."
                )

    def max_throughput(self) -> Iterator[str]:
        for availability, actions in self.trials:
            paid = np.vstack((self.game.expected(availability, actions), self._draws(availability, actions, 10))).max(0)
            for user in np.flatnonzero((paid > self._most) & _differs(paid, self._most)):
                yield (
                    f"User {user} got {paid[user]:.6g}, and max_throughput() gives {self._most[user]:.6g}, "
                    f"{self._at(availability, actions)}. Rules scale by it: return the most that a round can pay."
                )

    def alternatives(self) -> Iterator[str]:
        for trial in self.trials:
            own, tried = self.game.alternatives(*trial), self._general.alternatives(*trial)
            for user, band in np.argwhere(_differs(own, tried)):
                yield (
                    f"It gives {own[user, band]:.6g} for user {user} on band {band}, and that move through expected() "
                    f"gives {tried[user, band]:.6g}, {self._at(*trial)}."
                )

    def anybody_gains(self) -> Iterator[str]:
        for trial in self.trials:
            payoffs, best = self.game.expected(*trial), self._general.alternatives(*trial).max(axis=1)
            said = self.game.ask(self.game.model.anybody_gains, *trial, payoffs)
            surely = ((best > payoffs) & _differs(best, payoffs)).any()
            if said is not None and (not (best > payoffs).any() if said else surely):
                yield f"It says {said}, and trying every move says {not said}, {self._at(*trial)}."

    def optimum(self) -> Iterator[str]:
        for availability, best, welfare in self._optima:
            own = self.game.ask(self.game.model.optimum, availability, best.on_air)
            if own is None:
                continue
            band, where = np.asarray(getattr(own, "band", None)), self._at(availability, best)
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
            if bound is not None and not (np.isscalar(bound) and np.isfinite(bound) and not _exceeds(welfare, bound)):
                yield f"It gives {bound!r:.40}, and there is a welfare of {welfare:.6g} {self._at(availability, best)}."

    def defines(self, method: str) -> bool:
        return self.game.model.defines(method)

    def _calls(self, availability: Floats, free_slots: Numbers, actions: Actions) -> Iterator[tuple[str, list[Any]]]:
        yield "expected", [availability, actions]
        yield "measured", [availability, free_slots, actions]
        for method in (*self.game.model.outcomes(), *filter(self.defines, ["alternatives"])):
            yield method, [availability, actions]
        if actions.on_air.any():
            yield from ((method, [availability, actions.on_air]) for method in ("optimum", "welfare_bound"))

    def _may_take(self, name: str, values: Any, best: Actions) -> bool:
        allowed = self.network.controls.get(name)
        if allowed is None or np.shape(values) != (self.users,):
            return False
        return bool((allowed == np.asarray(values)[:, None]).any(axis=1)[best.on_air].all())

    def _draws(self, availability: Floats, actions: Actions, count: int) -> Floats:
        rng = stream(1, "model trials")
        free_slots = rng.binomial(self.slots, availability, (count, self.bands))
        return np.array([self.game.measured(availability, free, actions, rng) for free in free_slots])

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

    def _at(self, availability: Floats, actions: Actions) -> str:
        fields = {"availability": availability.round(3), "bands": actions.band, **actions.controls}
        listed = ", ".join(f"{name} {np.array2string(values, 999, threshold=12)}" for name, values in fields.items())
        return f"at {listed} in {self.world}"


def _differs(one: Floats, other: Floats) -> Any:
    return np.abs(one - other) > CLOSE * max(np.abs(one).max(), np.abs(other).max())


def _exceeds(welfare: float, other: Any) -> bool:
    return bool(welfare - other > CLOSE * abs(welfare))


def _plain(value: Any) -> Any:
    if isinstance(value, Actions):
        return _plain([value.band, value.second_band, *value.controls.values()])
    return [_plain(each) for each in value] if isinstance(value, list) else repr(np.asarray(value).tolist())


def _worlds(payoff: dict[str, Any], bands: int | None, scenario: ScenarioFile | None) -> list[ModelTrials]:
    if scenario:
        return [ModelTrials(scenario.source, Experiment.build(scenario).network)]
    model, worlds = model_class(payoff), []
    for words, users, usual_bands, topology in (
        ("three users together", 3, 3, {}),
        ("five users on a sparse graph", 5, 2, {"topology": {"kind": "random", "side": 3, "radius": 1.2}}),
        ("one user", 1, 1, {}),
    ):
        group = {"rule": EXTERNAL, "count": users} | (trial_controls(model) if users < 5 else {})
        table = {"spectrum": {"availability": [0.5] * (bands or usual_bands)}, "groups": [group], **topology}
        file = ScenarioFile(with_model(table, payoff), payoff["model"], Path.cwd())
        worlds.append(ModelTrials(f"the world of {words}", Experiment.build(file).network))
    return worlds


def results_backwards(*job: Any) -> Results:
    return {call: value for world in _worlds(*job)[::-1] for call, value in world.results(backwards=True).items()}


def try_model(*job: Any) -> tuple[Results, list[str], dict[str, list[str] | None]]:
    """What the model returned, the methods that changed their arguments, and the first fault of each further check."""
    worlds = _worlds(*job)
    results: Results = {}
    for world in worlds:
        try:
            results |= world.results(backwards=False)
        except CodeError as error:
            raise CodeError(f"{error}\nThis was in {world.world}. Its bands: {world.bands}.") from None
    changed = list(dict.fromkeys(fault for world in worlds for fault in world.changed))

    def first_fault(check: Callable[[ModelTrials], Iterator[str]]) -> list[str]:
        try:
            return next(([fault] for world in worlds for fault in check(world)), [])
        except CodeError as error:
            return [str(error)]

    checks = {
        "users off the air affect nobody": ModelTrials.off_air,
        "the mean of measured() is expected()": ModelTrials.mean_of_measured,
        "no round pays more than max_throughput()": ModelTrials.max_throughput,
    } | {
        f"{name}() agrees with general code": getattr(ModelTrials, name)
        for name in filter(worlds[0].defines, SHORTCUTS)
    }
    return results, changed, {name: None if changed else first_fault(check) for name, check in checks.items()}
