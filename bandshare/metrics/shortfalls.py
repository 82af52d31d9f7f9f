"""How far a run falls short of the best: its gap to the optimum, its system regret, and its users' regrets."""

from collections.abc import Callable
from typing import Any

from bandshare.metrics.precision import tidy, tidy_sum
from bandshare.theory.games.regrets import RegretTally
from bandshare.theory.judging.optima import Optima, SearchedWorld
from bandshare.theory.judging.yardsticks import MOST_EQUILIBRIA, Yardsticks
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.planning.objectives import SUM, Objective
from bandshare_channel.planning.welfare import gap_to

SYSTEM_REGRETS = ("system_regret", "system_regret_bound", "system_regret_exact")


def against_optimum(
    value: float, optimum: float, bound: float | None, objective: Objective = SUM
) -> dict[str, float | None]:
    """The true gap lies between `gap` and `gap_bound`."""
    levels = {"optimum": optimum, "optimum_bound": bound}
    if objective is not SUM and optimum <= 0:  # a gap of 0 would praise a plan that starves everybody
        return levels | dict.fromkeys(("gap", "gap_bound", "price_of_anarchy"))
    gap = gap_to(optimum, value)
    gap_bound = None if bound is None else gap_to(bound, value)
    price = None
    if value > 0:
        price = tidy(optimum / value)
    elif value == optimum:
        price = 1.0
    return levels | {"gap": gap, "gap_bound": gap_bound, "price_of_anarchy": price}


def against_yardsticks(
    found: Yardsticks, optima: Optima, actions: Actions, value: float, welfare: float, objective: Objective
) -> dict[str, Any]:
    """Of a run's last round, in which these actions gave the objective this `value`."""
    optimum = found.optimum
    equilibria = found.equilibria
    second = actions.second_band
    may_beat_the_search = not optimum.exact and (second is None or (second == OFF_AIR).all())
    best = max(optimum.value, value) if may_beat_the_search else optimum.value
    if optima.last:
        best = max(best, optima.last.best)
    return {
        **against_optimum(tidy(value), tidy(best), optimum.bound and tidy(optimum.bound), objective),
        "optimum_exact": optimum.exact,
        "equilibria": equilibria and [list(counts) for counts in equilibria[:MOST_EQUILIBRIA]],
        "equilibria_all_listed": equilibria and len(equilibria) <= MOST_EQUILIBRIA,
        "normalized_payoff": welfare / found.links if found.links else None,
    }


def system_regrets(regret: float, optima: Optima, rounds_in: Callable[[SearchedWorld], int]) -> dict[str, Any]:
    """`regret` is against each world's optimum as it was first found."""
    unproven = optima.unproven
    bounds = [rounds_in(each) * (each.bound - each.found) for each in unproven if each.bound is not None]
    return {
        "system_regret": tidy_sum(regret + sum(rounds_in(each) * (each.best - each.found) for each in unproven)),
        "system_regret_bound": tidy_sum(regret + sum(bounds)) if len(bounds) == len(unproven) else None,
        "system_regret_exact": not unproven,
    }


def user_regrets(tally: RegretTally) -> dict[str, Any]:
    """The greatest regret of any user with that user's bounds, and the shares of all users within theirs."""
    regrets = tally.result()
    worst = regrets.worst
    return {
        "regret": round(regrets.regret[worst], 8) + 0.0,
        "regret_bound": regrets.bound[worst],
        "regret_printed_bound": regrets.printed_bound[worst],
        "regret_within_bound": regrets.share_within_bound,
        "regret_within_printed_bound": regrets.share_within_printed_bound,
    }
