"""The best plan found, renewed as the world changes.

The full search of `optimum` is too slow for every round. It is kept for each new availability and set of users, and
between those a local search goes on from the last plan.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools
from bandshare_channel.controls import Move
from bandshare_channel.network import Network
from bandshare_channel.planning.fairness.judged_users import judged_users
from bandshare_channel.planning.local_search import Judge, LocalSearch, payoffs_of_plans
from bandshare_channel.planning.objectives import OBJECTIVES, SUM, Objective
from bandshare_channel.planning.optimum import graph_game_of, optimum_of
from bandshare_channel.planning.search import moves_of
from bandshare_channel.planning.situation import Situation, merged

MOST_FULL_SEARCHES = 32
MOST_LOCAL_CELLS = 100_000
"""Moves times users, all of which one step works out. A larger network gets the full search each time."""
FAVOURED = 8
"""The users who have their way in one local search, at an effort of 1."""


class RenewingPlanner:
    def __init__(self, objective: str, effort: float) -> None:
        self._objective_name = objective
        self._effort = effort
        self._searched: dict[bytes, Actions] = {}
        """The full search's plan, by availability and users on the air."""
        self._moves: dict[int, list[Move]] = {}
        self._last: Actions | None = None
        self._turn = 0

    @property
    def _objective(self) -> Objective:
        """Searches tell objectives apart by identity, which the copy in a resumed run would lose."""
        return OBJECTIVES[self._objective_name]

    def plan(self, situation: Situation) -> Actions:
        moves = self._moves_in(situation)
        payoffs = partial(payoffs_of_plans, situation.game, situation.availability)
        judge = Judge(payoffs, self._objective, self._judged(situation))
        is_small = sum(map(len, moves.values())) * len(situation.ours) <= MOST_LOCAL_CELLS
        searches_locally = is_small and not _has_a_formula(situation)
        last = None if self._last is None else self._carried_over(self._last, situation)
        searched = self._searched_once(situation) if searches_locally else self._full_search(situation)
        starts = [situation.with_plan(plan) for plan in (last, searched) if plan is not None]
        best = max(starts, key=lambda plan: judge.best(plan[None]).rank)  # a tie moves nobody
        if searches_locally:
            best = LocalSearch(judge, moves).best(best, self._next_favoured(list(moves)))
        self._last = best.among(situation.ours)
        return best

    def _next_favoured(self, users: list[int]) -> list[int]:
        """Users take turns, from one plan to the next."""
        count = min(len(users), math.ceil(FAVOURED * self._effort))
        turns = range(self._turn, self._turn + count)
        self._turn += count
        return [users[turn % len(users)] for turn in turns]

    def _moves_in(self, situation: Situation) -> dict[int, list[Move]]:
        ours = np.flatnonzero(situation.ours).tolist()
        for user in ours:
            if user not in self._moves:
                self._moves[user] = moves_of(situation.game, user)
        return {user: self._moves[user] for user in ours}

    def _judged(self, situation: Situation) -> Bools:
        network = _network_of(situation)
        if self._objective is SUM:
            return situation.on_air & network.counted
        return judged_users(network, situation.availability, situation.on_air)

    def _carried_over(self, plan: Actions, situation: Situation) -> Actions:
        """Users who have joined since begin on the freest band."""
        freest = np.full(len(plan.band), situation.availability.argmax())
        newcomers = Actions(freest, None, _network_of(situation).usual_controls())
        return merged(plan, newcomers, ~plan.on_air)

    def _searched_once(self, situation: Situation) -> Actions | None:
        key = situation.availability.tobytes() + situation.on_air.tobytes()
        if key not in self._searched and len(self._searched) < MOST_FULL_SEARCHES:
            self._searched[key] = self._full_search(situation)
        return self._searched.get(key)

    def _full_search(self, situation: Situation) -> Actions:
        network = _with_others_fixed(situation)
        found = optimum_of(network, situation.availability, situation.on_air, self._effort, self._objective)
        return Actions(found.bands, None, {**network.usual_controls(), **found.controls})


def _network_of(situation: Situation) -> Network:
    network = situation.game.model.network
    assert isinstance(network, Network)
    return network


def _has_a_formula(situation: Situation) -> bool:
    """Whether the full search is quick and exact."""
    network = _network_of(situation)
    return network.one_cell and graph_game_of(network) is not None and not situation.others.on_air.any()


def _with_others_fixed(situation: Situation) -> Network:
    """The full search then goes by our users' payoffs alone. The local search also counts the others'."""
    network = _network_of(situation)
    others = situation.others
    if not others.on_air.any():
        return network
    held = others.on_air[:, None]
    controls = {name: np.where(held, others.controls[name][:, None], table) for name, table in network.controls.items()}
    gains = network.gains if network.world.propagation else None
    return replace(network, fixed=others.band, controls=controls).in_a_round(network.graph, gains)
