"""For each claim, its judge, and made-up data that should give each verdict."""

from functools import partial

import numpy as np

from bandshare.reproduce.paper import allocation, anarchy, evolution, punishment, reach, regret
from bandshare.reproduce.slides import convergence, equilibria, fairness, laws
from bandshare.reproduce.trials import QUALITIES

RUNS = 100
HOLDS, PARTLY, FAILS, UNDECIDED = "holds", "holds with conditions", "fails", "undecided"


def about(means, noise=0.001):
    return np.random.default_rng(0).normal(means, noise, (RUNS, *np.shape(means)))


def level(value, rounds=96):
    return about(np.full(rounds, value))


def by_quality(*values):
    return dict(zip(QUALITIES, map(about, values), strict=True))


def prices(*values):
    return by_quality(*([value] for value in values))


def ratios(on_papers, on_complete):
    return dict.fromkeys(regret.PAPERS_GRAPHS, about(on_papers)) | dict.fromkeys(
        regret.COMPLETE_GRAPHS, about(on_complete)
    )


def unrest(at_invasion, at_last, band=0):
    shares = np.where(np.arange(evolution.ROUNDS) == evolution.INVASION, at_invasion, at_last)
    return {
        "unrest": about(shares) if at_invasion else np.zeros((RUNS, len(shares))),
        "mutant_bands": np.full((RUNS, 3), band),
    }


def two_part(good, bad, wider=1):
    """For a judge whose first argument is the core case, and whose others are the wider ones."""
    return {HOLDS: (good, *[good] * wider), PARTLY: (good, *[good] * (wider - 1), bad), FAILS: (bad, *[good] * wider)}


UP, DOWN = level(0.1), level(-0.1)
FALLING, RISING = about([5, 4, 3, 2, 1]), about([1, 2, 3, 4, 5])
WAITS = np.reciprocal(laws.WAIT_EPSILONS)
SHARES, NO_ERROR = about([0.1, 0.5, 0.9]), about([0, 0, 0])
TWIN, STUCK = unrest(0, 0), unrest(0.2, 0.2)
REPELLED, INVADED = about([0.1, 0.1, 0.1]), about([0.1, 0.1, -0.1])
_REPELS = {HOLDS: (REPELLED, INVADED), FAILS: (INVADED, INVADED), UNDECIDED: (REPELLED, REPELLED)}
_BOUNDED = {HOLDS: (ratios(0.5, 0.5),), PARTLY: (ratios(0.5, 2),), FAILS: (ratios(2, 0.5),)}
_UNIFORM, _MILD, _STEEP = QUALITIES.values()

CASES = {
    "existence": (equilibria.exists, {HOLDS: ([1, 2],), FAILS: ([1, 0],)}),
    "uniqueness": (equilibria.unique, {HOLDS: (1, [1, 1]), PARTLY: (1, [1, 2]), FAILS: (2, [1])}),
    "equal-payoffs": (equilibria.equal_payoffs, {HOLDS: (0, [0]), PARTLY: (0.1, [0]), FAILS: (0, [0, 0.1])}),
    "convergence": (convergence.converges, two_part(level(0.95), level(0.5))),
    "freezing": (convergence.freezes, {HOLDS: (np.ones(RUNS),), FAILS: (np.arange(RUNS) % 2,)}),
    "radius": (convergence.resists_mutation, {HOLDS: (2, 2, 1), FAILS: (1, 2, 1)}),
    "epsilon-limit": (
        laws.tends_to_one,
        {HOLDS: (SHARES, 1, NO_ERROR), FAILS: (SHARES[:, ::-1], 1, NO_ERROR), UNDECIDED: (SHARES, 1, NO_ERROR + 0.2)},
    ),
    "wait": (laws.grows_as_inverse, {HOLDS: (about(WAITS), WAITS), FAILS: (about(WAITS**2), WAITS)}),
    "fairer-than-dla": (fairness.beats_dla, two_part(UP, DOWN, wider=2)),
    "fairer-than-trial-and-error": (
        fairness.beats_trial_and_error,
        {HOLDS: (UP,), FAILS: (DOWN,), UNDECIDED: (np.concatenate([UP, DOWN]),)},
    ),
    "few-conflicts": (allocation.few_conflicts, {HOLDS: (by_quality(1, 10, 18),), FAILS: (by_quality(1, 10, 50),)}),
    "proportional-shares": (
        allocation.proportional,
        {
            HOLDS: (by_quality(_UNIFORM, _MILD, _STEEP),),
            FAILS: (by_quality(_UNIFORM, _MILD, _MILD),),
            UNDECIDED: (by_quality(_MILD, _MILD, _STEEP),),
        },
    ),
    "anarchy": (anarchy.independent_of_quality, two_part(prices(1.1, 1.1, 1.1), prices(1.1, 1.1, 1.3))),
    "changing-quality": (anarchy.steady_under_change, two_part(level(1.1), about(np.linspace(1, 3, 96)), wider=2)),
    "volatility": (reach.volatility_falls, two_part(FALLING, RISING)),
    "payoff": (reach.payoff_falls, two_part(FALLING, RISING)),
    "cheating": (punishment.cheating_pays, {HOLDS: (UP,), FAILS: (DOWN,)}),
    "punishment": (punishment.punishment_works, two_part(UP, DOWN)),
    "regret-printed": (partial(regret.bounded, "printed"), _BOUNDED),
    "regret-corrected": (partial(regret.bounded, "corrected"), _BOUNDED),
    "recovery": (
        evolution.recovers,
        {
            HOLDS: (unrest(0.2, 0), TWIN, STUCK),
            PARTLY: (unrest(0.2, 0, band=1), TWIN, STUCK),
            FAILS: (STUCK, TWIN, STUCK),
            UNDECIDED: (unrest(0.2, 0), TWIN, unrest(0.2, 0)),
        },
    ),
    "stable-equilibrium": (partial(evolution.repels, "equilibrium", "", ""), _REPELS),
    "stable-quality": (partial(evolution.repels, "quality", "", ""), _REPELS),
}
