"""The figures that sum up one run, for summary.json and for a sweep's rows."""

from typing import Any

import numpy as np

from bandshare.analysis.metrics import Observer, RoundMetrics
from bandshare.analysis.settling import settling_round
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.block import Block
from bandshare_channel.graph import Graph
from bandshare_coordinator.digest import Digest
from bandshare_protocol.settings import World

STEADY_WELFARE = 0.01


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

    def add(self, block: Block) -> RoundMetrics:
        self.digest.add(block)
        self._last = metrics = self.observer.judge(block)
        self.rounds = block.end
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
        nash, fair, welfare = (np.concatenate(series) for series in (self._nash, self._fair, self._welfare))
        steady = np.abs(welfare - welfare[-1]) <= STEADY_WELFARE * welfare[-1]
        judged = {
            "nash": bool(last.nash[-1]),
            "jain": _tidy(last.jain[-1]),
            "fair": bool(last.fair[-1]),
            "welfare": _tidy(last.welfare[-1]),
            "nash_share": _tidy(nash[self.rounds // 2 :].mean()),
            "fair_share": _tidy(fair[self.rounds // 2 :].mean()),
            "first_nash_round": int(nash.argmax()) if nash.any() else None,
            "settling_round": settling_round(nash if self.graph.complete else steady),
        }
        return {
            **played,
            "occupancy": last.occupancy[-1].tolist(),
            **(judged if self.observer.schedule.known else dict.fromkeys(judged)),
            "throughput": _tidy(self._throughput / self.rounds),
            "net_throughput": _tidy(self._net_throughput / self.rounds),
            "switches_per_user": _tidy(self.observer.switches.mean()),
            "volatility": _tidy(self.observer.volatility()),
        }


def _tidy(value: Any) -> float:
    """Drops the digits that depend on the order of a sum."""
    return float(f"{value:.10g}")
