"""What theory says of a run's last round. A sweep asks the same question run after run, so answers are kept."""

import hashlib
from itertools import islice

from bandshare.theory.counts import equilibrium_counts
from bandshare.theory.welfare import Optimum, best_welfare
from bandshare_channel.arrays import Floats
from bandshare_channel.game import Game

MOST_EQUILIBRIA = 20
USERS_KEPT = 500_000
"""Bounds the answers kept. A comparison meets each seed's graph again for every contender."""

Yardsticks = tuple[Optimum, list[tuple[int, ...]] | None]
_answers: dict[tuple[object, ...], Yardsticks] = {}


def yardsticks(game: Game, availability: Floats) -> Yardsticks:
    """The optimum, and on a complete graph the equilibria: one more than MOST_EQUILIBRIA if there are more."""
    graph = game.graph
    arrays = (availability, None if graph.complete else graph.edges, graph.weights)
    contents = (None if array is None else hashlib.sha256(array.tobytes()).digest() for array in arrays)
    key = (graph.size, game.payoff.model, game.payoff.mac, *contents)
    if (answer := _answers.get(key)) is None:
        if len(_answers) * max(graph.size, 100) >= USERS_KEPT:
            _answers.clear()
        listed = list(islice(equilibrium_counts(game, availability), MOST_EQUILIBRIA + 1)) if graph.complete else None
        answer = _answers[key] = best_welfare(game, availability), listed
    return answer
