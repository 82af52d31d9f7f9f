"""An upper bound on welfare, from cliques that are each given their own best bands."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.counts import best_counts, welfare_of_counts
from bandshare_channel.world.graph import Graph


def welfare_bound(game: GraphGame, availability: Floats, work: float) -> float:
    """No choice of bands has a greater welfare. Cliques are sought among about `work` links, or four times
    as many under congestion, where they are quicker to find.

    Under congestion, taking an edge away harms nobody, so the users are split into cliques. Under
    anti-coordination welfare is a sum over edges, so the edges are. What is left over counts one by one.
    """
    graph = game.graph

    def best(users: int) -> float:
        return welfare_of_counts(game, availability, best_counts(game, availability, users))

    cliques = list(
        _cliques(
            graph, 4 * work if isinstance(game, Congestion) else work, share_users=not isinstance(game, Congestion)
        )
    )
    if isinstance(game, Congestion):
        sizes = Counter(map(len, cliques))
        alone = graph.size - sum(map(len, cliques))
        return alone * best(1) + sum(count * best(size) for size, count in sizes.items())

    weights = np.ones(graph.edge_count) if graph.weights is None else np.maximum(graph.weights, 0)
    keys = graph.edges[:, 0] * graph.size + graph.edges[:, 1]
    weight_of_size: dict[int, float] = {}
    for clique in cliques:
        lightest = 1.0
        if graph.weights is not None and len(clique) > 2:
            pairs = [low * graph.size + high for low, high in combinations(sorted(clique), 2)]
            lightest = float(weights[np.searchsorted(keys, pairs)].min())
        weight_of_size[len(clique)] = weight_of_size.get(len(clique), 0.0) + lightest
    edge = best(2)
    saved = sum(weight * (edge * size * (size - 1) / 2 - best(size)) for size, weight in weight_of_size.items())
    return float(weights.sum()) * edge - saved


def _cliques(graph: Graph, work: float, share_users: bool) -> Iterator[list[int]]:
    """Greedy cliques with no edge in common, and unless `share_users` no user."""
    users = int(np.searchsorted(graph.degrees.cumsum(), work, side="right"))
    starts = graph.first_link
    neighbours = graph.links[1]
    near = [set(neighbours[starts[user] : starts[user + 1]].tolist()) for user in range(users)]
    free = set(range(users))
    # Edges are best packed from the densest places out, and users from the sparsest in.
    for user in np.argsort(graph.degrees[:users] * (-1 if share_users else 1), kind="stable").tolist():
        while user in free and (candidates := near[user] & free):
            clique = [user]
            while candidates:
                clique.append(member := _best_joined(candidates, near))
                candidates &= near[member]
            if share_users:
                for member in clique:
                    near[member].difference_update(clique)
            else:
                free.difference_update(clique)
            yield clique


def _best_joined(candidates: set[int], near: list[set[int]]) -> int:
    if len(candidates) <= 2:
        return min(candidates)
    return max(sorted(candidates)[:6], key=lambda user: len(near[user] & candidates))
