"""The Nash check: whether any user would gain by moving alone."""

from collections.abc import Iterator, Mapping

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.game.game import Game
from bandshare_channel.models.graph_game import GraphGame

TIE = 1e-9
"""Under a model with no exact theory, a gain of this share of a payoff is rounding."""

Move = tuple[int, int, Mapping[str, float]]
"""A user, a band, and that user's controls."""


def is_content(payoffs: Floats, best_alternatives: Floats, exact: bool) -> Bools:
    return np.less_equal(best_alternatives, payoffs if exact else payoffs + TIE * np.abs(payoffs))


def ties_exactly(game: Game) -> bool:
    return game.exact and isinstance(game.model, GraphGame) and game.model.keeps_form


def is_nash(game: Game, availability: Floats, actions: Actions, payoffs: Floats) -> bool:
    """Whether no user gains by moving alone. `payoffs` are those that the users expect."""
    common = game.common(availability)
    can_be_asked = common is not None and (game.code is None or game.model.network.fixed is None)
    if can_be_asked and (gains := game.ask(game.model.anybody_gains, common, actions, payoffs)) is not None:
        return not gains
    return no_move_gains(game, availability, actions, payoffs)


def no_move_gains(game: Game, availability: Floats, actions: Actions, payoffs: Floats) -> bool:
    """As `is_nash`, but from the payoff of every move, without the model's `anybody_gains`."""
    return bool(_stays(game, availability, actions, payoffs).all())


def runs_at_equilibrium(game: Game, availability: Floats, actions: Actions, payoffs: Floats) -> Bools:
    """For each user of runs that are played side by side, `no_move_gains` of its run."""
    by_run = _stays(game, availability, actions, payoffs).reshape(game.model.graph.runs, -1)
    return np.asarray(by_run.all(axis=1)).repeat(by_run.shape[1])


def _stays(game: Game, availability: Floats, actions: Actions, payoffs: Floats) -> Bools:
    best = game.alternatives(availability, actions).max(axis=1)
    return is_content(payoffs, best, ties_exactly(game)) | ~(actions.on_air & game.model.network.counted)


class MoveSearch:
    """The Nash check by `expected` alone. One move that gains decides it, so likely ones are tried first."""

    def __init__(self) -> None:
        self._last_gain: Move | None = None
        self._last_equilibrium: Actions | None = None

    def is_nash(self, game: Game, availability: Floats, actions: Actions, payoffs: Floats) -> bool:
        own: list[float] = payoffs.tolist()
        for user, band, controls in self._moves(game, actions, payoffs):
            payoff = game.expected_by(user, availability, actions.moved(user, band, controls))
            if payoff > own[user] + TIE * abs(own[user]):
                self._last_gain = user, band, controls
                return False
        self._last_equilibrium = actions
        return True

    def _moves(self, game: Game, actions: Actions, payoffs: Floats) -> Iterator[Move]:
        """Every move, after a few guesses."""
        site = game.model.network
        may_move = actions.on_air & site.counted
        if self._last_equilibrium:
            yield from _ways_back(self._last_equilibrium, actions, may_move)
        if self._last_gain and may_move[self._last_gain[0]]:
            yield self._last_gain
        users = [user for user in payoffs.argsort(kind="stable").tolist() if may_move[user]]
        # Each user's usual controls come first. They are mostly the most selfish, such as full power.
        settings = {user: site.settings_of(user) for user in users}
        while settings:
            for user in list(settings):
                controls = next(settings[user], None)
                if controls is None:
                    del settings[user]
                    continue
                for band in range(game.model.bands):
                    yield user, band, controls


def _ways_back(equilibrium: Actions, actions: Actions, may_move: Bools) -> Iterator[Move]:
    """A user who has left an equilibrium to explore mostly gains by returning."""
    has_left = actions.band != equilibrium.band
    for name, values in actions.controls.items():
        has_left |= values != equilibrium.controls[name]
    for user in np.flatnonzero(has_left & may_move & (equilibrium.band != OFF_AIR))[:1].tolist():
        yield user, int(equilibrium.band[user]), {name: values[user] for name, values in equilibrium.controls.items()}
