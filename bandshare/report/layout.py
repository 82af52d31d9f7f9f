"""Which users of a graph to draw, and where. networkx's layouts take longer to load than a whole report may."""

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.world.graph import Graph

_STEPS = 120
_PAIRS_IN_A_STEP = 200_000
"""In a large graph, a sample of the nodes pushes for all."""
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def excerpt(graph: Graph, most: int) -> tuple[Ints, str]:
    """At most so many users, in order, and words for which they are. Neighbours are kept together."""
    if graph.size <= most:
        return np.arange(graph.size), "all"
    if graph.complete:
        return np.linspace(0, graph.size - 1, most).astype(np.int64), "spread evenly by number"
    if graph.positions is not None:
        distance = np.abs(graph.positions - np.median(graph.positions, axis=0)).max(axis=1)
        return np.sort(np.argsort(distance, kind="stable")[:most]), "those nearest the middle"
    found: dict[int, None] = {}
    for start in np.argsort(-graph.degrees, kind="stable")[:most].tolist():
        queue = [start]
        for user in queue:
            if user not in found and len(found) < most:
                found[user] = None
                queue += graph.neighbours(user)[:most]
    return np.array(sorted(found)), "those fewest hops from the best connected"


def ring(count: int) -> Floats:
    angle = 2 * np.pi * np.arange(count) / count
    return np.column_stack((np.sin(angle), np.cos(angle)))


def disc(count: int) -> Floats:
    """Evenly spread like a sunflower's seeds, and listed clockwise."""
    seeds = np.arange(count)
    angle = seeds * _GOLDEN_ANGLE % (2 * np.pi)
    places = np.sqrt(seeds + 0.5)[:, None] * np.column_stack((np.sin(angle), np.cos(angle)))
    return np.asarray(places[np.argsort(angle)])


def springs(count: int, edges: Ints) -> Floats:
    """Fruchterman and Reingold's forces, with a pull to the middle that keeps loose parts in view."""
    random = np.random.default_rng(0)
    ends, others = np.concatenate((edges, edges[:, ::-1])).T
    degree = np.bincount(ends, minlength=count)

    def gathered(values: Floats) -> Floats:
        return np.column_stack([np.bincount(ends, column, count) for column in values.T])

    places = random.normal(size=(count, 2))
    for _ in range(_STEPS):  # averaging over neighbours untangles the start
        places = (places + gathered(places[others])) / (1 + degree[:, None])
    places = (places - places.mean(axis=0)) / (places.std(axis=0) + 1e-12) + random.normal(0, 0.05, (count, 2))
    places *= count**0.5 / 2
    for reach in np.geomspace(count**0.5 / 4, 0.02, _STEPS):
        coarse = places.T.astype(np.float32)
        pushing = random.permutation(count)[: _PAIRS_IN_A_STEP // count]
        apart = coarse[:, :, None] - coarse[:, None, pushing]
        push = np.einsum("dij,ij->id", apart, 1 / (apart[0] ** 2 + apart[1] ** 2 + 1e-3)) * count / len(pushing)
        spans = places[others] - places[ends]
        pull = gathered(spans * np.hypot(*spans.T)[:, None]) * 3 / max(degree.mean(), 3)
        force = push + pull - places
        places += force * reach / np.maximum(np.hypot(*force.T), reach)[:, None]
    return np.asarray(places)


def fitted(places: Floats) -> Floats:
    """Moved to 0, and scaled so that the longer side is 1."""
    moved = places - places.min(axis=0)
    return np.asarray(np.round(moved / (moved.max() or 1), 4))


def fanned(places: Floats) -> tuple[Floats, list[tuple[int, float]]]:
    """Steps that part the nodes at one place, and for each such crowd a node and the circle around it. In radii."""
    _, place_of, counts = np.unique(places @ [1, 1j], return_inverse=True, return_counts=True)
    steps = np.zeros(places.shape)
    crowds = []
    for place in np.flatnonzero(counts > 1):
        nodes = np.flatnonzero(place_of == place)
        count = len(nodes)
        steps[nodes] = ring(count) * 1.4 / np.sin(np.pi / count) if count < 7 else disc(count) * 1.8
        crowds.append((int(nodes[0]), round(float(np.hypot(*steps[nodes].T).max()) + 1.8, 1)))
    return steps.round(2), crowds
