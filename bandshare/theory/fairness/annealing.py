"""A good plan for a fair objective, where no plan can be proven the best. The same world gives the same plan."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from bandshare.theory.fairness.plans import Plans
from bandshare.theory.objectives import PROPORTIONAL, Objective
from bandshare_channel.arrays import Bools
from bandshare_channel.block import Actions
from bandshare_channel.draws import stream

HOTTEST, COLDEST = 0.4, 0.01
"""In units of utility. A tenth more for one user is worth about 0.1."""
FLOOR_HOTTEST, FLOOR_COLDEST = 0.35, 0.08
SWEEPS = 40
"""Visits to each user in one cooling. Work that is left over goes into further coolings."""
MOST_COOLINGS = 6


class Annealing:
    """One user at a time draws a move, with chances that rise with the utility of all whom it affects."""

    def __init__(self, plans: Plans, judged: Bools, work: float, seed: int = 0) -> None:
        """`work` is for each of its stages."""
        self.plans = plans
        self.judged = judged
        self.movers = [user for user, moves in plans.moves.items() if len(moves) > 1]
        self.rng = stream(seed, "fair optimum")
        sample = self.movers[:: 1 + len(self.movers) // 50]
        self.visits = int(work / np.mean([plans.work_of_a_visit(user) for user in sample] or [np.inf]))

    def best(self, objective: Objective, start: Actions) -> Actions:
        """A floor is raised from a plan that is proportionally fair, since that leaves all the others room to give."""
        if not self.visits:
            return start
        plan = self._polished(PROPORTIONAL, self._annealed(PROPORTIONAL, start, HOTTEST, COLDEST))
        if objective.raises_floor:
            plan = self._polished(objective, self._annealed(objective, plan, FLOOR_HOTTEST, FLOOR_COLDEST))
        return plan

    def _annealed(self, objective: Objective, start: Actions, hottest: float, coldest: float) -> Actions:
        plans, judged = self.plans, self.judged
        plans.start([start] * plans.count)
        scale = float(np.abs(plans.payoffs[0, judged]).mean()) or 1.0
        best, reached = start, float(objective.value(plans.payoffs[0], judged))
        for heat in self._heats(hottest, coldest):
            user = self._next_user(objective)
            tried = plans.tried(user)
            utility = objective.utility(tried / scale, reached / scale, heat**2 / 4) @ judged[plans.around(user)]
            luck = heat * self.rng.gumbel(size=utility.shape)
            plans.move(user, np.round(utility + luck, 6).argmax(axis=1), tried)
            values = objective.value(plans.payoffs, judged)
            if values.max() > reached + 1e-9 * abs(reached):
                best, reached = plans.plan(int(values.argmax())), float(values.max())
        if reached:
            return best
        # Every plan left somebody with nothing, so the value could not tell which came closest.
        return plans.plan(max(range(plans.count), key=lambda at: objective.rank(plans.payoffs[at, judged])))

    def _heats(self, hottest: float, coldest: float) -> Sequence[float]:
        """With too few visits to cool slowly it starts colder, so as not to melt a good start."""
        cooling = SWEEPS * len(self.movers)
        coolings = int(np.clip(self.visits // cooling, 1, MOST_COOLINGS))
        visits = min(self.visits // coolings, 2 * cooling)
        first = coldest * (hottest / coldest) ** min(1.0, 4 * visits / cooling)
        return list(np.geomspace(first, coldest, visits).tolist() * coolings)

    def _next_user(self, objective: Objective) -> int:
        """A floor is held down by a few users, so half of the visits go to those around one of them."""
        plans, rng = self.plans, self.rng
        if objective.raises_floor and rng.random_sample() < 0.5:
            payoffs = np.where(self.judged, plans.payoffs[rng.randint(plans.count)], np.inf)
            worst = np.flatnonzero(payoffs == payoffs.min())
            around = plans.around(int(worst[rng.randint(len(worst))]))
            user = int(around[rng.randint(len(around))])
            if len(plans.moves.get(user, ())) > 1:
                return user
        return self.movers[rng.randint(len(self.movers))]

    def _polished(self, objective: Objective, plan: Actions) -> Actions:
        """Takes every single move that ranks higher, starting with the users who get least."""
        plans = self.plans
        plans.start([plan])
        due = deque(sorted(self.movers, key=lambda user: plans.payoffs[0, user]))
        waiting, movers = set(due), set(due)
        for _ in range(self.visits):
            if not due:
                break
            user = due.popleft()
            waiting.remove(user)
            around, tried = plans.around(user), plans.tried(user)
            judged = self.judged[around]
            ranks = [objective.rank(payoffs[judged]) for payoffs in tried[0]]
            if max(ranks) > objective.rank(plans.payoffs[0, around][judged]):
                plans.move(user, np.array([ranks.index(max(ranks))]), tried)
                affected = sorted(movers.intersection(around.tolist()) - waiting - {user})
                due.extend(affected)
                waiting.update(affected)
        return plans.plan(0)
