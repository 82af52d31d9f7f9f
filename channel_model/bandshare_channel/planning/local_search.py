"""Improves a plan that was good a moment ago, under any model with `expected`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.controls import Move, stacked
from bandshare_channel.game.game import Game
from bandshare_channel.planning.objectives import Objective


def payoffs_of_plans(game: Game, availability: Floats, plans: Actions) -> Floats:
    """[plan, user]."""
    return game.expected_in_rounds(np.tile(availability, (len(plans.band), 1)), plans)


class Judge(NamedTuple):
    """Of many plans at once, whose arrays are [plan, user]."""

    payoffs: Callable[[Actions], Floats]
    objective: Objective
    judged: Bools

    def best(self, plans: Actions) -> "Ranked":
        """In a tie it is the first."""
        ranks = [self.objective.rank(row) for row in self.payoffs(plans)[:, self.judged]]
        first = max(range(len(ranks)), key=ranks.__getitem__)
        return Ranked(plans[first], ranks[first])


class Ranked(NamedTuple):
    plan: Actions
    rank: tuple[float, ...]


class LocalSearch:
    """Single moves soon get stuck, as where one link should fall silent so that another can send.

    So a user is also given its own best other move, the others adapt to that, and the result is kept if it is better.
    """

    def __init__(self, judge: Judge, moves: Mapping[int, Sequence[Move]]) -> None:
        self._judge = judge
        self._movers = np.array([user for user, listed in moves.items() for _ in listed])
        self._moves = stacked([move for listed in moves.values() for move in listed])

    def best(self, start: Actions, favoured: Iterable[int]) -> Actions:
        """Each of the `favoured` users has its way once."""
        best = self._climbed(start)
        for user in favoured:
            options = self._after_each_move(best.plan, self._movers == user)
            if not len(options.band):
                continue
            its_way = options[self._judge.payoffs(options)[:, user].argmax()]
            adapted = self._climbed(its_way, held=user)
            if adapted.rank > best.rank:
                best = self._climbed(adapted.plan)
        return best.plan

    def _climbed(self, plan: Actions, held: int | None = None) -> Ranked:
        """Takes the best single move until none gains."""
        may_move = self._movers != held
        now = self._judge.best(plan[None])
        while len((tried := self._after_each_move(now.plan, may_move)).band):
            best = self._judge.best(tried)
            if best.rank <= now.rank:
                break
            now = best
        return now

    def _after_each_move(self, plan: Actions, allowed: Bools) -> Actions:
        moves = self._changing(plan, allowed)
        copies = plan[None][np.zeros(len(moves), np.intp)]
        cells = np.arange(len(moves)) * len(plan.band) + self._movers[moves]
        made = self._moves[moves]
        return copies.moved(cells, made.band, made.controls)

    def _changing(self, plan: Actions, allowed: Bools) -> Ints:
        differs = self._moves.band != plan.band[self._movers]
        for name, values in self._moves.controls.items():
            differs |= values != plan.controls[name][self._movers]
        return np.flatnonzero(differs & allowed)
