"""Regret, and the two bounds on it: Proposition 1 of the graphical game as printed, and as it should read."""

from dataclasses import dataclass

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.models.graph_game import GraphGame

DELTA = 0.05


@dataclass(frozen=True)
class Regret:
    """Each array has an entry for each user that is counted. A bound is claimed with probability 1 − `delta`."""

    regret: Floats
    """What the best single band would have paid over the run, less what the user's own choices paid."""
    bound: Floats
    printed_bound: Floats
    delta: float

    @property
    def worst(self) -> int:
        """The entry with the greatest regret. Of several that differ only by rounding, that with the tightest bound."""
        rounding = 1e-9 * max(1.0, self.bound.max())
        return int(np.lexsort((self.printed_bound, self.bound, self.regret < self.regret.max() - rounding))[0])

    @property
    def share_within_bound(self) -> float:
        return float((self.regret <= self.bound + 1e-9).mean())

    @property
    def share_within_printed_bound(self) -> float:
        return float((self.regret <= self.printed_bound + 1e-9).mean())


class RegretTally:
    """Sums, over the rounds, what each band would have paid each user beyond what it got."""

    def __init__(self, game: GraphGame) -> None:
        self.game = game
        self.missed = np.zeros((game.graph.size, game.bands))
        self.rounds = np.zeros(game.graph.size)
        self.best_level = 0.0

    def add(
        self, availability: Floats, options: Floats, payoffs: Floats, on_air: Bools, order: Ints, repeats: Ints
    ) -> None:
        """`options` is [band, round, user]. The rounds were played in this `order`, each time `repeats` times over."""
        times = on_air.take(order, axis=0) * repeats[:, None].astype(np.float64)
        got, *others = (np.einsum("ru,ru->u", times, paid.take(order, axis=0)) for paid in (payoffs, *options))
        self.missed += np.transpose(others - got)
        self.rounds += np.einsum("ru->u", times)
        self.best_level = max(self.best_level, float(self.game.levels(availability).max()))

    def result(self, delta: float = DELTA) -> Regret:
        graph = self.game.graph
        weight = graph.degrees if graph.weights is None else graph.sum_over_edges(np.abs(graph.weights))
        periods = self.game.network.periods  # fewer decisions, with more at stake in each
        root = np.sqrt(self.rounds * (1 if periods is None else periods) / 2)
        luck = np.sqrt(np.log(1 / delta))
        bound = self.best_level * weight * root * (np.sqrt(np.log(self.game.bands)) + luck)
        printed = root * (np.sqrt(np.log(np.maximum(graph.degrees, 1))) + luck)
        counted = self.game.network.counted
        return Regret(self.missed.max(axis=1)[counted], bound[counted], printed[counted], delta)
