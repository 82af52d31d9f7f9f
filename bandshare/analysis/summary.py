"""The figures that sum up one run, for summary.json and for a sweep's rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bandshare.analysis.metrics import Observer, RoundMetrics
from bandshare.analysis.settling import on_target, settling_round
from bandshare.analysis.yardsticks import MOST_EQUILIBRIA, yardsticks
from bandshare.theory.potentials import potential_of
from bandshare.theory.subgames import among
from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.block import Block
from bandshare_channel.graph import Graph
from bandshare_coordinator.digest import Digest
from bandshare_protocol.settings import World

THEORY_FIELDS = (
    *("optimum", "optimum_exact", "optimum_bound", "gap", "price_of_anarchy"),
    *("equilibria", "equilibria_all_listed", "potential", "normalized_payoff"),
    *("regret", "regret_bound", "regret_printed_bound", "regret_within_bound", "regret_within_printed_bound"),
)

LATEST_SETTLING = 0.9
"""As a share of the run. One that never settles is still often calm for its last few rounds."""


class Summarizer:
    """Takes a run's blocks in order, and keeps a few bytes of each round."""

    def __init__(self, world: World, graph: Graph) -> None:
        self.world, self.graph = world, graph
        self.observer, self.digest = Observer(world, graph), Digest()
        self.rounds = self.agent_rounds = 0
        self._throughput = self._net_throughput = 0.0
        self._nash: list[Bools] = []
        self._fair: list[Bools] = []
        self._welfare: list[Floats] = []
        self._last: RoundMetrics | None = None
        self._ends_on_two_bands = False

    def add(self, block: Block) -> RoundMetrics:
        self.digest.add(block)
        self._last = metrics = self.observer.judge(block)
        self.rounds = block.end
        self._ends_on_two_bands = block.second_band is not None and bool((block.second_band[-1] != OFF_AIR).any())
        self.agent_rounds += int(metrics.users.sum())
        self._throughput += float(metrics.throughput.sum())
        self._net_throughput += float(metrics.net_throughput.sum())
        self._nash.append(metrics.nash)
        self._fair.append(metrics.fair)
        self._welfare.append(metrics.welfare)
        return metrics

    def figures(self) -> dict[str, Any]:
        """Values for JSON. A figure is None if it needs an availability that nobody knows, or has no rounds."""
        played = {"rounds": self.rounds, "digest": self.digest.hex()}
        if self._last is None:
            return played
        last = self._last
        nash, fair, half = np.concatenate(self._nash), np.concatenate(self._fair), self.rounds // 2
        settled = settling_round(on_target(self.graph, nash, np.concatenate(self._welfare)))
        judged = {
            "nash": bool(last.nash[-1]),
            "jain": _tidy(last.jain[-1]),
            "fair": bool(fair[-1]),
            "welfare": _tidy(last.welfare[-1]),
            "nash_share": _tidy(np.count_nonzero(nash[half:]) / len(nash[half:])),
            "fair_share": _tidy(np.count_nonzero(fair[half:]) / len(fair[half:])),
            "first_nash_round": int(nash.argmax()) if nash.any() else None,
            "settling_round": settled if settled is not None and settled <= LATEST_SETTLING * self.rounds else None,
        }
        known = self.observer.schedule.known
        return {
            **played,
            "occupancy": last.occupancy[-1].tolist(),
            **(judged if known else dict.fromkeys(judged)),
            **dict.fromkeys(THEORY_FIELDS),
            **(self._against_theory(float(last.welfare[-1])) | self._regret() if known else {}),
            "throughput": _tidy(self._throughput / self.rounds),
            "net_throughput": _tidy(self._net_throughput / self.rounds),
            "switches_per_user": _tidy(self.observer.switches.mean()),
            "volatility": _tidy(self.observer.volatility()),
        }

    def _against_theory(self, welfare: float) -> dict[str, Any]:
        """The last round, as a game among the users who were on the air in it."""
        on_air = self.observer.last_band != OFF_AIR
        if not on_air.any():
            return {}
        game, band = among(self.observer.game, on_air), self.observer.last_band[on_air]
        availability = self.observer.schedule.availability(self.rounds - 1, 1)[0]
        optimum, equilibria = yardsticks(game, availability)
        if not optimum.exact and not self._ends_on_two_bands and welfare > optimum.welfare:
            optimum = replace(optimum, welfare=welfare, bands=band)  # the users found better than annealing did
        price = optimum.price_of_anarchy(welfare)
        potential = None if self._ends_on_two_bands else potential_of(game, availability, band)
        links = 2 * game.graph.edge_count
        return {
            "optimum": _tidy(optimum.welfare),
            "optimum_exact": optimum.exact,
            "optimum_bound": _tidy(optimum.bound),
            "gap": _tidy(optimum.gap(welfare)),
            "price_of_anarchy": _tidy(price) if math.isfinite(price) else None,
            "equilibria": equilibria and [list(counts) for counts in equilibria[:MOST_EQUILIBRIA]],
            "equilibria_all_listed": equilibria and len(equilibria) <= MOST_EQUILIBRIA,
            "potential": None if potential is None else _tidy(potential),
            "normalized_payoff": _tidy(welfare / links) if links else None,
        }

    def _regret(self) -> dict[str, Any]:
        """The greatest regret of any user with that user's bounds, and the shares of all users within theirs."""
        if self.observer.regrets is None:
            return {}
        regrets = self.observer.regrets.result()
        worst = regrets.regret.argmax()
        return {
            "regret": _tidy(round(regrets.regret[worst], 8) + 0.0),
            "regret_bound": _tidy(regrets.bound[worst]),
            "regret_printed_bound": _tidy(regrets.printed_bound[worst]),
            "regret_within_bound": _tidy(regrets.share_within_bound),
            "regret_within_printed_bound": _tidy(regrets.share_within_printed_bound),
        }


def _tidy(value: Any) -> float:
    """Drops the digits that depend on the order of a sum."""
    return float(f"{value:.10g}")
