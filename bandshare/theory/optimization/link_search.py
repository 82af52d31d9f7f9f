"""The best allocation that can be found for radio links, where working out a whole round for every try is too slow."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bandshare.theory.optimization.link_plans import LinkPlans, Utility
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.draws import stream
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.world.propagation import from_db

# Effort is bounded by work and not by the clock, so that every machine gives the same answer.
SWEEPS, FEWEST_SWEEPS = 60, 12
FEWEST_VISITS, MOST_VISITS = 4000, 40_000
MOST_TERMS = 400_000_000
"""Burdens that annealing works out."""
POLISHED_PAIRS = 10_000_000
"""Pairs in all the rounds that polishing works out."""
FEWEST_TURNS, TERMS_IN_A_TURN = 12, 12_000
"""In a sweep. With fewer turns, users who move together get in each other's way. Larger ones outgrow the cache."""
HOTTEST, COLDEST = 0.15, 0.004
"""As shares of what a mean user would earn alone."""

Move = tuple[int, Mapping[str, float]]


class LinkSearch:
    """Anneals on the model's sums of burdens, and then takes every single move that raises the true welfare."""

    def __init__(self, model: RadioModel, availability: Floats, start: Actions, moves: Mapping[int, Sequence[Move]]):
        self.model, self.availability, self.start, self.moves = model, availability, start, moves
        self.options = {user: bands_and_powers(listed) for user, listed in moves.items()}
        self.counted = model.network.counted
        judged = start.on_air & self.counted
        self.scale = model.welfare_bound(availability, judged) / max(1, int(judged.sum())) or 1.0
        victims = np.bincount(model.sources[model.other_pairs[1]], minlength=model.users).tolist()
        self.terms = sum(victims[user] * len(listed) for user, listed in moves.items())
        """In one sweep over all users."""
        self.sweeps = max(FEWEST_SWEEPS, min(SWEEPS, MOST_VISITS // len(moves), MOST_TERMS // max(self.terms, 1)))
        self.attempts = -(-FEWEST_VISITS // (self.sweeps * len(moves)))

    def best(self, effort: float) -> Actions:
        annealed = self.annealed(max(1, round(self.attempts * effort)))
        found = [self._polished(actions, POLISHED_PAIRS // self.attempts) for actions in annealed]
        return max(found, key=self._welfare)

    def _welfare(self, actions: Actions) -> float:
        return float(self.model.expected(self.availability, actions)[self.counted].sum())

    def annealed(self, attempts: int, utility: Utility = np.asarray) -> list[Actions]:
        """Users draw moves, with chances that rise with their effects on the sum of each payoff's `utility`.

        To save NumPy calls, the attempts go side by side, and in a large network several users take a turn together.
        """
        streams, users = [stream(attempt, "optimum") for attempt in range(attempts)], list(self.moves)
        plans = LinkPlans(self.model, self.availability, self.options, attempts, utility)
        firsts = self.model.users * np.arange(attempts)[:, None]
        turns = min(len(users), max(FEWEST_TURNS, self.terms // TERMS_IN_A_TURN))
        for heat in [*np.geomspace(HOTTEST, COLDEST, self.sweeps - 2), 0, 0]:
            order = firsts + np.array([rng.permutation(users) for rng in streams])
            luck = heat * np.hstack([rng.gumbel(size=plans.bands.shape) for rng in streams])
            for cells in map(np.ravel, np.array_split(order, turns, axis=1)):
                plans.move(cells, partial(self._drawn, luck[:, cells]))
        return [self._actions(chosen) for chosen in plans.chosen.reshape(attempts, -1).tolist()]

    def _drawn(self, luck: Floats, welfare: Floats) -> Ints:
        return np.asarray(np.round(welfare / self.scale + luck, 6).argmax(axis=0))

    def _actions(self, chosen: list[int]) -> Actions:
        actions = Actions(self.start.band.copy(), None, self.model.network.usual_controls())
        for user, listed in self.moves.items():
            actions.band[user], controls = listed[chosen[user]]
            for name, value in controls.items():
                actions.controls[name][user] = value
        return actions

    def _polished(self, actions: Actions, budget: int) -> Actions:
        model, annealed, due = self.model, actions, dict.fromkeys(self.moves)
        while due:
            del due[user := next(iter(due))]
            if not self.counted[user]:
                continue
            bands, powers = self.options[user]
            if (budget := budget - len(bands) * model.cost_of_changes(user)) < 0:
                break
            around, changes = model.changes(self.availability, actions, user, bands, powers)
            gains = np.round((changes * self.counted[around]).sum(axis=1) / self.scale, 6)
            if gains.max() > 0:
                actions = actions.moved(user, *self.moves[user][gains.argmax()])
                due |= dict.fromkeys(other for other in around.tolist() if other in self.moves and other != user)
        return max(annealed, actions, key=self._welfare)


def bands_and_powers(moves: Sequence[Move]) -> tuple[Ints, Floats]:
    bands, dbm, silent = np.array([(band, controls["power_dbm"], controls["silent"]) for band, controls in moves]).T
    return bands.astype(np.int64), from_db(dbm) * (1 - silent)
