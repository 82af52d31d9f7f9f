"""The ways to place users: at random, on a lattice, or in cells."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.draws import stream
from bandshare_channel.world.graph import Graph, edges_within


def random_graph(users: int, side: float, radius: float, seed: int) -> Graph:
    """Users spread uniformly over a square, with an edge within `radius`."""
    positions = stream(seed, "topology").uniform(0, side, (users, 2))
    return Graph(users, edges_within(positions, radius), positions=positions)


def with_receivers(graph: Graph, distances: Sequence[float], seed: int, side: float | None = None) -> Graph:
    """Puts each missing receiver between these distances away, in any direction, and inside any square."""
    assert graph.positions is not None
    receivers = np.full((graph.size, 2), np.nan) if graph.receivers is None else graph.receivers.copy()
    rng = stream(seed, "receivers")
    missing = np.flatnonzero(np.isnan(receivers).any(axis=1))
    while len(missing):
        metres, angle = rng.uniform((distances[0], 0), (distances[-1], 2 * np.pi), (len(missing), 2)).T
        steps = np.column_stack((metres * np.cos(angle), metres * np.sin(angle))).round(6)
        receivers[missing] = placed = graph.positions[missing] + steps
        missing = missing[((placed < 0) | (placed > side)).any(axis=1)] if side else missing[:0]
    return graph.having({"receivers": receivers})


def hexagonal_cells(users: int, cells: int, spacing: float, least_metres: float, seed: int) -> tuple[Floats, Floats]:
    """Each user's site, and its receiver, which is uniform in that site's cell. Each user's cell is drawn."""
    rng = stream(seed, "topology")
    sites = cell_sites(cells)[rng.randint(cells, size=users)] * spacing
    offsets = np.empty((users, 2))
    missing = np.arange(users)
    while len(missing):
        offsets[missing] = drawn = rng.uniform(-1, 1, (len(missing), 2)) * spacing / math.sqrt(3)
        x, y = np.abs(drawn).T
        is_inside = np.maximum(x, x / 2 + y * math.sqrt(3) / 2) <= spacing / 2
        missing = missing[~is_inside | (np.hypot(x, y) < least_metres)]
    return sites.round(6), (sites + offsets).round(6)


@lru_cache(4)
def cell_sites(cells: int) -> Floats:
    """A distance of 1 apart, ring after ring around (0, 0). Each ring fills up from the right."""
    steps = np.arange(-math.isqrt(cells), math.isqrt(cells) + 1)
    across, up = (each.ravel() for each in np.meshgrid(steps, steps))
    ring = np.max(np.abs([across, up, across + up]), axis=0)
    sites = np.column_stack((across + up / 2, up * math.sqrt(3) / 2))
    return np.asarray(sites[np.lexsort((-sites[:, 1], -sites[:, 0], ring))[:cells]])


def lattice(users: int, columns: int | None = None) -> Graph:
    """A grid, filled row by row, in which a user meets those above, below, left and right. It does not wrap."""
    columns = columns or math.isqrt(users - 1) + 1
    user = np.arange(users)
    across = user[(user % columns < columns - 1) & (user + 1 < users)]
    down = user[user + columns < users]
    edges = np.concatenate((np.column_stack((across, across + 1)), np.column_stack((down, down + columns))))
    return Graph(users, edges, positions=np.column_stack((user % columns, user // columns)).astype(np.float64))
