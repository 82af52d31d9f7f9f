"""The best allocation that can be found for radio links, where working out a whole round for every try is too slow."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.controls import Move, stacked
from bandshare_channel.draws import stream
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.planning.link_plans import LinkPlans, Utility

# Effort is bounded by work and not by the clock, so that every machine gives the same answer.
SWEEPS = 60
FEWEST_SWEEPS = 12
FEWEST_VISITS = 4000
MOST_VISITS = 40_000
MOST_TERMS = 400_000_000
"""Disturbances that annealing works out."""
POLISHED_PAIRS = 10_000_000
"""Pairs in all the rounds that polishing works out."""
FEWEST_TURNS = 12
"""In a sweep. With fewer turns, users who move together get in each other's way."""
TERMS_IN_A_TURN = 12_000
"""Larger turns outgrow the cache."""
HOTTEST, COLDEST = 0.15, 0.004
"""As shares of what a mean user would earn alone."""


class LinkSearch:
    """Anneals on the model's sums of disturbances, and then takes every single move that raises the true welfare.

    Those sums go by channel and power alone, so any further controls are set after the annealing.
    """

    def __init__(self, model: RadioModel, availability: Floats, start: Actions, moves: Mapping[int, Sequence[Move]]):
        self.model = model
        self.availability = availability
        self.start = start
        self.moves = moves
        self.set_later = [name for name in model.further_controls if name not in model.channel_controls]
        self.rough_moves = {user: self._differing_in_channel_or_power(listed) for user, listed in moves.items()}
        self.counted = model.network.counted
        judged = start.on_air & self.counted
        self.scale = float(model.alone(availability).max(axis=1) @ judged) / max(1, int(judged.sum())) or 1.0
        """What a mean user would earn alone."""
        victims = np.bincount(model.sources[model.other_pairs[1]], minlength=model.users).tolist()
        self.terms = sum(victims[user] * len(listed) for user, listed in self.rough_moves.items())
        """In one sweep over all users."""
        self.sweeps = max(FEWEST_SWEEPS, min(SWEEPS, MOST_VISITS // len(moves), MOST_TERMS // max(self.terms, 1)))
        self.attempts = math.ceil(FEWEST_VISITS / (self.sweeps * len(moves)))

    def best(self, effort: float) -> Actions:
        attempts = max(1, round(self.attempts * effort))
        annealed = self.annealed(attempts)
        for search in self._at_common_widths():
            annealed.append(max(search.annealed(attempts), key=self._welfare))
        found = [self._polished(actions, POLISHED_PAIRS // self.attempts) for actions in annealed]
        return max(found, key=self._welfare)

    def _at_common_widths(self) -> Iterator["LinkSearch"]:
        """In a crowd, the best plan often has one width, and the rough sums judge mixed widths worst."""
        for name in self.model.channel_controls:
            if name not in self.model.further_controls:
                continue
            for value in np.unique(self.model.network.controls[name]).tolist():
                moves = {
                    user: [move for move in listed if move.setting[name] == value] or listed
                    for user, listed in self.moves.items()
                }
                if moves != self.moves:
                    yield LinkSearch(self.model, self.availability, self.start, moves)

    def _welfare(self, actions: Actions, utility: Utility = np.asarray) -> float:
        return float(utility(self.model.expected(self.availability, actions)[self.counted]).sum())

    def _differing_in_channel_or_power(self, moves: Sequence[Move]) -> Sequence[Move]:
        """Those that leave the other controls as the first move has them."""
        if not self.set_later:
            return moves
        usual = moves[0].setting
        return [move for move in moves if all(move.setting[name] == usual[name] for name in self.set_later)]

    def annealed(self, attempts: int, utility: Utility = np.asarray) -> list[Actions]:
        """Users draw moves, with chances that rise with their effects on the sum of each payoff's `utility`.

        To save NumPy calls, the attempts go side by side, and in a large network several users take a turn together.
        """
        streams = [stream(attempt, "optimum") for attempt in range(attempts)]
        users = list(self.moves)
        options = {user: self._channels_and_powers(listed) for user, listed in self.rough_moves.items()}
        plans = LinkPlans(self.model, self.availability, options, attempts, utility)
        firsts = self.model.users * np.arange(attempts)[:, None]
        turns = min(len(users), max(FEWEST_TURNS, self.terms // TERMS_IN_A_TURN))
        for heat in [*np.geomspace(HOTTEST, COLDEST, self.sweeps - 2), 0, 0]:
            order = firsts + np.array([rng.permutation(users) for rng in streams])
            luck = heat * np.hstack([rng.gumbel(size=plans.channels.shape) for rng in streams])
            for cells in map(np.ravel, np.array_split(order, turns, axis=1)):
                plans.move(cells, partial(self._drawn, luck[:, cells]))
        found = [self._actions(chosen) for chosen in plans.chosen.reshape(attempts, -1).tolist()]
        return [self._with_best_common_values(actions, utility) for actions in found]

    def _channels_and_powers(self, moves: Sequence[Move]) -> tuple[Ints, Floats]:
        arrays = stacked(moves)
        return self.model.channel(arrays.band, arrays.controls), self.model.power_of(arrays)

    def _drawn(self, luck: Floats, welfare: Floats) -> Ints:
        return np.asarray(np.round(welfare / self.scale + luck, 6).argmax(axis=0))

    def _actions(self, chosen: list[int]) -> Actions:
        actions = Actions(self.start.band.copy(), None, self.model.network.usual_controls())
        for user, listed in self.rough_moves.items():
            move = listed[chosen[user]]
            actions.band[user] = move.band
            for name, value in move.setting.items():
                actions.controls[name][user] = value
        return actions

    def _with_best_common_values(self, actions: Actions, utility: Utility) -> Actions:
        """All users change each further control together. In a large network, polishing does not reach everybody."""
        for name in self.set_later:
            table = self.model.network.controls[name]
            columns = np.where(self.counted, table.T, table[:, 0])
            tried = [replace(actions, controls={**actions.controls, name: values}) for values in columns]
            actions = max(tried, key=partial(self._welfare, utility=utility))
        return actions

    @cached_property
    def _stacked(self) -> dict[int, Actions]:
        return {user: stacked(listed) for user, listed in self.moves.items()}

    def _polished(self, annealed: Actions, budget: int) -> Actions:
        """The budget counts only the rough moves, so that further controls do not leave fewer users their turn."""
        actions = annealed
        due = dict.fromkeys(self.moves)
        while due:
            user = next(iter(due))
            del due[user]
            if not self.counted[user]:
                continue
            budget -= len(self.rough_moves[user]) * self.model.cost_of_changes(user)
            if budget < 0:
                break
            around, changes = self.model.changes(self.availability, actions, user, self._stacked[user])
            gains = np.round((changes * self.counted[around]).sum(axis=1) / self.scale, 6)
            if gains.max() > 0:
                actions = actions.moved(user, *self.moves[user][gains.argmax()])
                due |= dict.fromkeys(other for other in around.tolist() if other in self.moves and other != user)
        return max(annealed, actions, key=self._welfare)
