"""The optimum of a fair objective, under any model. A user's own `optimum` and `welfare_bound` are about the sum."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.controls import Move
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.network import Network
from bandshare_channel.planning.fairness.annealing import Annealing
from bandshare_channel.planning.fairness.exact import by_elimination, in_one_cell
from bandshare_channel.planning.fairness.judged_users import greatest_payoffs, judged_users
from bandshare_channel.planning.fairness.plans import FewLinks, ManyLinks, OnAGraph, Plans
from bandshare_channel.planning.link_search import LinkSearch
from bandshare_channel.planning.objectives import PROPORTIONAL, Objective
from bandshare_channel.planning.search import all_actions, few_enough, moves_of
from bandshare_channel.planning.silence import as_a_plan, has_negative_weights
from bandshare_channel.planning.welfare import FairOptimum, Optimum, among, best_welfare

WORK = 1_000_000
"""Of one stage of annealing, as `plans` counts it. Each further step of effort starts afresh."""
FEW_LINKS = 30
ROUGH_STARTS = 10
"""Among few links, so many times as many attempts as for the sum."""
EFFORT_ON_THE_SUM = 0.1


def fair_optimum(objective: Objective, network: Network, availability: Floats, on_air: Bools, effort: float) -> Optimum:
    model = network.game.model
    if not (network.controls and network.game.exact and isinstance(model, GraphGame)):
        return _Search(objective, network, availability, on_air, effort).optimum()
    # A silent user gets nothing, which no plan can make up for. So all send who may.
    senders = on_air & model.may_send
    found = _Search(objective, replace(network, controls={}), availability, senders, effort).optimum()
    if found.value < 0 and has_negative_weights(model) and model.may_fall_silent[senders].any():
        found = replace(found, exact=False, bound=None)
    return as_a_plan(replace(found, bands=found.bands[senders]), model, on_air)


class _Search:
    def __init__(
        self, objective: Objective, network: Network, availability: Floats, on_air: Bools, effort: float
    ) -> None:
        self.objective = objective
        self.network = network
        self.game = network.game
        self.availability = availability
        self.on_air = on_air
        self.effort = effort
        self.judged = judged_users(network, availability, on_air)
        self.fixed = np.full(len(on_air), OFF_AIR) if network.fixed is None else network.fixed
        band = np.where(network.counted, int(availability.argmax()), self.fixed)
        self.start = Actions(np.where(on_air, band, OFF_AIR), None, network.usual_controls())
        most = greatest_payoffs(network, availability, on_air)
        self.bound = None if most is None else float(objective.value(most, self.judged))
        if self.game.radio_model and not self.game.radio_model.alone_is_a_bound(on_air & network.counted):
            self.bound = None

    def optimum(self) -> Optimum:
        model = self.game.model
        graph_game = model if isinstance(model, GraphGame) and not self.network.own_model else None
        if not self.judged.any():
            return self._result(self.start, exact=True)
        if graph_game and graph_game.keeps_form and (solved := self._solved(graph_game)):
            return self._result(solved, exact=True)
        moves = {user: self._moves(user) for user in np.flatnonzero(self.on_air).tolist()}
        if few_enough(self.game, map(len, moves.values()), self.effort):
            has_ranges = self.network.ranges_among(self.on_air & self.network.counted)
            return self._result(self._best_of(all_actions(self.start, moves)), exact=not has_ranges)
        if graph_game:
            found = self._on_a_graph(graph_game, moves)
        elif self.game.radio_model:
            found = self._on_links(self.game.radio_model, moves)
        else:
            found = self._annealed(Plans(self.game, self.availability, moves), [self.start])
        return self._result(found, exact=False)

    def _moves(self, user: int) -> list[Move]:
        """A link that is judged gets nothing while silent, which no plan can make up for."""
        moves = moves_of(self.game, user)
        if self.game.radio_model and self.judged[user]:
            return [move for move in moves if not move.is_silent] or moves
        return moves

    def _solved(self, model: GraphGame) -> Actions | None:
        on_air = self.on_air
        game = among(model, self.on_air)
        band = None
        if game.graph.complete and game.local is None and self.network.fixed is None:
            band = in_one_cell(self.objective, game, self.availability)
        if band is None:
            users = self.fixed[on_air], self.judged[on_air]
            band = by_elimination(self.objective, game, self.availability, *users, self.effort)
        if band is None:
            return None
        actions = Actions(self.start.band.copy())
        actions.band[on_air] = band
        return actions

    def _on_a_graph(self, model: GraphGame, moves: dict[int, list[Move]]) -> Actions:
        """Where local primaries make some neighbours count for less, it first searches as if all counted in full."""
        plain = model if model.keeps_form else model.on(model.graph, np.arange(model.users))
        for_the_sum = best_welfare(among(plain, self.on_air), self.availability, EFFORT_ON_THE_SUM)
        start = Actions(self.start.band.copy())
        start.band[self.on_air] = np.where(
            self.network.counted[self.on_air], for_the_sum.bands, self.fixed[self.on_air]
        )
        if model.keeps_form and (model.weights is None or model.weights.min() >= 0):
            # Neither the least payoff nor the geometric mean is above the mean.
            assert self.bound is not None and for_the_sum.bound is not None
            self.bound = min(self.bound, for_the_sum.bound / int(self.judged.sum()))
        found = self._annealed(OnAGraph(self.game, self.availability, moves, plain), [start])
        return found if model.keeps_form else self._annealed(Plans(self.game, self.availability, moves), [found])

    def _on_links(self, model: RadioModel, moves: dict[int, list[Move]]) -> Actions:
        """The model's rough sums of disturbances give the starts. Only true payoffs show for sure who starves."""
        rough = LinkSearch(model, self.availability, self.start, moves)

        def utility(payoffs: Floats) -> Floats:
            return rough.scale * PROPORTIONAL.utility(payoffs / rough.scale, 0, 0.001)

        starts = rough.annealed(rough.attempts * (ROUGH_STARTS if model.users <= FEW_LINKS else 1), utility)
        is_small = model.users <= FEW_LINKS and not (model.may_sample or getattr(model, "varies", False))
        return self._annealed((FewLinks if is_small else ManyLinks)(self.game, self.availability, moves), starts)

    def _annealed(self, plans: Plans, starts: list[Actions]) -> Actions:
        work = WORK * min(1, self.effort)
        searches = (Annealing(plans, self.judged, work, seed) for seed in range(math.ceil(self.effort)))
        return self._best_of([*starts, *(search.best(self.objective, starts) for search in searches)])

    def _best_of(self, plans: Iterable[Actions]) -> Actions:
        return max(plans, key=lambda plan: self.objective.rank(self._payoffs(plan)[self.judged]))

    def _payoffs(self, plan: Actions) -> Floats:
        return self.game.expected(self.availability, plan)

    def _result(self, plan: Actions, exact: bool) -> Optimum:
        payoffs = self._payoffs(plan)
        value = float(self.objective.value(payoffs, self.judged))
        exact = exact or (self.bound is not None and self.bound - value <= 1e-9 * value)
        welfare = float(payoffs[self.network.counted].sum())
        bound = value if exact else self.bound
        return FairOptimum(welfare, exact, bound, plan.band, plan.controls, objective=self.objective, reached=value)
