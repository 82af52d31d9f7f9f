"""Improves a plan that was good a moment ago, under any model with `expected`."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Ints
from bandshare_channel.controls import Move, stacked

Rank = tuple[float, ...]
TENURE = 5
"""A user who has moved may not move again for so many steps, unless that gives the best plan so far."""


class TabuSearch:
    """Takes the best single move again and again, even where it loses. So two links can swap, which takes two moves."""

    def __init__(self, moves: Mapping[int, Sequence[Move]]) -> None:
        self._movers = np.array([user for user, listed in moves.items() for _ in listed])
        self._moves = stacked([move for listed in moves.values() for move in listed])
        self._tenure = min(TENURE, len(moves) - 1)

    def best(self, start: Actions, ranks_of: Callable[[Actions], list[Rank]], patience: int) -> Actions:
        """`ranks_of` takes many plans as [plan, user]. The search ends after `patience` steps without a record."""
        plan = best = start
        (record,) = ranks_of(start[None])
        free_from = np.zeros(len(start.band), np.int64)
        step = 0
        last_step = patience
        while step < last_step and len(moves := self._open_moves(plan)):
            tried = self._after_each(plan, moves)
            ranks = ranks_of(tried)
            movers = self._movers[moves]
            chosen = max(range(len(moves)), key=ranks.__getitem__)
            if ranks[chosen] > record:
                record = ranks[chosen]
                best = tried[chosen].copy()
                last_step = step + 1 + patience
            elif free := np.flatnonzero(free_from[movers] <= step).tolist():
                chosen = max(free, key=ranks.__getitem__)
            else:
                break
            plan = tried[chosen]
            step += 1
            free_from[movers[chosen]] = step + self._tenure
        return best

    def _open_moves(self, plan: Actions) -> Ints:
        """Those that would change it."""
        differs = self._moves.band != plan.band[self._movers]
        for name, values in self._moves.controls.items():
            differs |= values != plan.controls[name][self._movers]
        return np.flatnonzero(differs)

    def _after_each(self, plan: Actions, moves: Ints) -> Actions:
        copies = plan[None][np.zeros(len(moves), np.intp)]
        cells = np.arange(len(moves)) * len(plan.band) + self._movers[moves]
        made = self._moves[moves]
        return copies.moved(cells, made.band, made.controls)
