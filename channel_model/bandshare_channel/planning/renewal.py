"""The best plan found, renewed as the world changes.

The full search of `optimum` is too slow for every round. It is kept for each new availability and set of users, and
between those a tabu search goes on from the last plan.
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
from bandshare_channel.planning.objectives import SUM, Objective
from bandshare_channel.planning.optimum import graph_game_of, optimum_of
from bandshare_channel.planning.search import moves_of
from bandshare_channel.planning.situation import Situation, merged
from bandshare_channel.planning.tabu import Rank, TabuSearch

MOST_FULL_SEARCHES = 32
MOST_TABU_CELLS = 100_000
"""Moves times users, all of which one step works out. A larger network gets the full search each time."""
PATIENCE = 12
"""The tabu search's steps without a record, at an effort of 1."""


class RenewingPlanner:
    def __init__(self, objective: Objective, effort: float) -> None:
        self._objective = objective
        self._effort = effort
        self._searched: dict[bytes, Actions] = {}
        """The full search's plan, by availability and users on the air."""
        self._moves: dict[int, list[Move]] = {}
        self._last: Actions | None = None

    def plan(self, situation: Situation) -> Actions:
        moves = self._moves_in(situation)
        ranks_of = partial(self._ranks, situation, self._judged(situation))
        is_small = sum(map(len, moves.values())) * len(situation.ours) <= MOST_TABU_CELLS
        starts = [] if self._last is None else [self._carried_over(self._last, situation)]
        if _has_a_formula(situation) or not is_small:
            starts.append(self._full_search(situation))
        elif (searched := self._searched_once(situation)) is not None:
            starts.append(searched)
        best = max(map(situation.with_plan, starts), key=lambda plan: ranks_of(plan[None]))  # a tie moves nobody
        if is_small and not _has_a_formula(situation):
            best = TabuSearch(moves).best(best, ranks_of, math.ceil(PATIENCE * self._effort))
        self._last = best.among(situation.ours)
        return best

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

    def _ranks(self, situation: Situation, judged: Bools, plans: Actions) -> list[Rank]:
        spectra = np.tile(situation.availability, (len(plans.band), 1))
        payoffs = situation.game.expected_in_rounds(spectra, plans)
        return [self._objective.rank(row) for row in payoffs[:, judged]]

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
    """The full search then goes by our users' payoffs alone. The tabu search also counts the others'."""
    network = _network_of(situation)
    others = situation.others
    if not others.on_air.any():
        return network
    held = others.on_air[:, None]
    controls = {name: np.where(held, others.controls[name][:, None], table) for name, table in network.controls.items()}
    return replace(network, fixed=others.band, controls=controls)
