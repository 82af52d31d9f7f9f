"""What counts as good: the sum of the users' expected payoffs, their geometric mean, or the least of them.

Each is in the model's own unit. Users are the last axis of every array here.
"""

import numpy as np

from bandshare_channel.arrays import Bools, Floats

NOTHING_FOR_SOMEBODY = (
    "No plan was found that gives every user something in one round, so this objective cannot tell plans apart. "
    'Judge by second_half_objective_of_means, which lets users take turns, or set metrics.objective = "sum".'
)


class Objective:
    """The sum, and what every objective tells the searches."""

    name = "sum"
    """As in a scenario."""
    label = "Welfare"
    """Of its value in a round."""
    adjective = ""
    """It goes before "optimum", "gap" and "regret"."""
    raises_floor = False
    """Whether the least payoff comes before all else."""

    def value(self, payoffs: Floats, judged: Bools) -> Floats:
        """Over the `judged` users. It is 0 if there are none."""
        return np.asarray((payoffs * judged).sum(axis=-1))

    def rank(self, payoffs: Floats) -> tuple[float, ...]:
        """Orders plans as `value` does, and breaks its ties. Users whom two plans pay alike may be left out."""
        return (float(payoffs.sum()),)

    def utility(self, payoffs: Floats, reached: float, softness: float) -> Floats:
        """Annealing raises the sum of these. Payoffs, and the best value `reached`, are in units of a usual payoff.

        With some `softness`, a user who gets nothing is no wall for the search.
        """
        return payoffs

    def worth_of_places(self, payoffs: Floats) -> Floats:
        """From what each of n users on a band gets, for n from 1, to how much the n-th of them is wanted there."""
        return np.diff(payoffs * np.arange(1, payoffs.shape[-1] + 1), prepend=0)


class ProportionalFairness(Objective):
    """The geometric mean has the same best plan as the sum of logarithms, but it is 0 where that is −∞."""

    name = "proportional"
    label = "Geometric mean payoff"
    adjective = "Proportional-fair"

    def value(self, payoffs: Floats, judged: Bools) -> Floats:
        served = judged & (payoffs > 0)
        users = judged.sum(axis=-1)
        mean = np.exp(np.log(np.where(served, payoffs, 1)).sum(axis=-1) / np.maximum(users, 1))
        return np.where((served.sum(axis=-1) == users) & (users > 0), mean, 0.0)

    def rank(self, payoffs: Floats) -> tuple[float, ...]:
        served = payoffs[payoffs > 0]
        return len(served), round(float(np.log(served).sum()), 9)

    def utility(self, payoffs: Floats, reached: float, softness: float) -> Floats:
        return np.asarray(np.log(np.maximum(payoffs, 0) + softness) + np.minimum(payoffs, 0))

    def worth_of_places(self, payoffs: Floats) -> Floats:
        pays = payoffs > 1e-300  # smaller numbers have too few digits left
        return np.where(pays, super().worth_of_places(np.log(np.where(pays, payoffs, 1))), -np.inf)


class WorstUser(Objective):
    """Among plans with the same worst payoff, the second worst decides, and so on."""

    name = "worst"
    label = "Worst user's payoff"
    adjective = "Worst-user"
    raises_floor = True

    def value(self, payoffs: Floats, judged: Bools) -> Floats:
        least = np.where(judged, payoffs, np.inf).min(axis=-1)
        return np.where(np.isinf(least), 0.0, least)

    def rank(self, payoffs: Floats) -> tuple[float, ...]:
        return tuple(np.sort(payoffs).tolist())

    def utility(self, payoffs: Floats, reached: float, softness: float) -> Floats:
        """Only users near the record cost anything, and those who stand in the way of a new one a little more."""
        size = max(abs(reached), softness)
        shortfall = (reached - payoffs) / size
        return np.asarray(-1.5 * np.maximum(shortfall + 0.1, 0) - 0.1 * (shortfall > -1e-6))

    def worth_of_places(self, payoffs: Floats) -> Floats:
        return payoffs


SUM = Objective()
PROPORTIONAL = ProportionalFairness()
OBJECTIVES = {each.name: each for each in (SUM, PROPORTIONAL, WorstUser())}
