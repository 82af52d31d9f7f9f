"""A good plan for a fair objective, where no plan can be proven the best. The same world gives the same plan."""

from collections import deque
from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.draws import stream
from bandshare_channel.planning.fairness.plans import Plans
from bandshare_channel.planning.objectives import PROPORTIONAL, Objective

HOTTEST, COLDEST = 0.25, 0.03
"""In units of utility. A tenth more for one user is worth about 0.1."""
FLOOR_HOTTEST = 0.2
FLOOR_COLDEST = 0.08
FLOOR_STAGES = 2
"""A floor has fewer good plans than a mean, and takes longer to raise."""
SWEEPS = 20
"""Visits to each user in one cooling. Work that is left over goes into further coolings."""
MOST_COOLINGS = 12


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

    def best(self, objective: Objective, starts: Sequence[Actions]) -> Actions:
        """A floor is raised from plans that are proportionally fair, since those leave the others room to give."""
        if not self.visits:
            return starts[0]
        if self.visits >= SWEEPS * len(self.movers):  # a better plan may lie beyond some that starve a user
            starts = [*starts, *(self._at_random(starts[0]) for _ in range(self.plans.count - len(starts)))]
        found = self._annealed(PROPORTIONAL, starts, HOTTEST, COLDEST)
        for _ in range(FLOOR_STAGES if objective.raises_floor else 0):
            found = self._annealed(objective, found, FLOOR_HOTTEST, FLOOR_COLDEST)
        return found[0]

    def _annealed(
        self, objective: Objective, starts: Sequence[Actions], hottest: float, coldest: float
    ) -> list[Actions]:
        """Cools several times, each time from the best distinct plans so far. Returns those, the best first."""
        plans = self.plans
        cooling = SWEEPS * len(self.movers)
        coolings = int(np.clip(self.visits // cooling, 1, MOST_COOLINGS))
        visits = min(self.visits // coolings, 4 * cooling)
        # With too few visits to cool slowly it starts colder, so as not to melt a good start.
        heats = np.geomspace(coldest * (hottest / coldest) ** min(1.0, 2 * visits / cooling), coldest, visits)
        kept = self._ranked(objective, starts)
        for _ in range(coolings):
            plans.start(list(islice(cycle(kept), plans.count)))
            kept = self._ranked(objective, kept + self._cooled(objective, heats))
        return [self._polished(objective, kept[0]), *kept[1:]]

    def _at_random(self, plan: Actions) -> Actions:
        for user in self.movers:
            moves = self.plans.moves[user]
            plan = plan.moved(user, *moves[self.rng.randint(len(moves))])
        return plan

    def _ranked(self, objective: Objective, found: Sequence[Actions]) -> list[Actions]:
        self.plans.start(found)
        by_rank = {objective.rank(self.plans.payoffs[at, self.judged]): plan for at, plan in enumerate(found)}
        return [by_rank[rank] for rank in sorted(by_rank, reverse=True)[: self.plans.count]]

    def _cooled(self, objective: Objective, heats: Floats) -> list[Actions]:
        """The best that each plan came to, and where it ended, which tells more if it never served everybody."""
        plans = self.plans
        judged = self.judged
        scale = float(np.abs(plans.payoffs[0, judged]).mean()) or 1.0
        reached = objective.value(plans.payoffs, judged)
        best = {}
        for heat in heats.tolist():
            user = self._next_user(objective)
            tried = plans.tried(user)
            utility = objective.utility(tried / scale, reached.max() / scale, heat**2 / 4) @ judged[plans.around(user)]
            luck = heat * self.rng.gumbel(size=utility.shape)
            plans.move(user, np.round(utility + luck, 6).argmax(axis=1), tried)
            values = objective.value(plans.payoffs, judged)
            for at in np.flatnonzero(values > reached + 1e-9 * np.abs(reached)).tolist():
                best[at] = plans.plan(at)
                reached[at] = values[at]
        return [*best.values(), *map(plans.plan, range(plans.count))]

    def _next_user(self, objective: Objective) -> int:
        """A floor is held down by a few users, so half of the visits go to those around one of them."""
        plans = self.plans
        rng = self.rng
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
        waiting = set(due)
        movers = set(due)
        for _ in range(self.visits):
            if not due:
                break
            user = due.popleft()
            waiting.remove(user)
            around = plans.around(user)
            tried = plans.tried(user)
            judged = self.judged[around]
            ranks = [objective.rank(payoffs[judged]) for payoffs in tried[0]]
            if max(ranks) > objective.rank(plans.payoffs[0, around][judged]):
                plans.move(user, np.array([ranks.index(max(ranks))]), tried)
                affected = sorted(movers.intersection(around.tolist()) - waiting - {user})
                due.extend(affected)
                waiting.update(affected)
        return plans.plan(0)
