"""The ways to place users: at random, on a lattice, or in cells."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.random import RandomState

from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.draws import stream
from bandshare_channel.world.graph import Graph, edges_within

Placing = Callable[[Floats, RandomState], Floats]
"""Draws a station's place for each of these transmitters."""


def random_graph(users: int, side: float, radius: float, seed: int) -> Graph:
    """Users spread uniformly over a square, with an edge within `radius`."""
    positions = stream(seed, "topology").uniform(0, side, (users, 2))
    return Graph(users, edges_within(positions, radius), positions=positions)


def with_receivers(graph: Graph, distances: Sequence[float], seed: int, side: float | None = None) -> Graph:
    """Puts each missing receiver between these distances away, in any direction, and inside any square."""
    assert graph.positions is not None
    receivers = np.full((graph.size, 2), np.nan) if graph.receivers is None else graph.receivers.copy()
    missing = np.isnan(receivers).any(axis=1)
    receivers[missing] = places_around(graph.positions[missing], stream(seed, "receivers"), distances, side)
    if graph.stations is None:
        return graph.having({"receivers": receivers})
    places = graph.stations.places.copy()
    places[graph.farthest_stations] = receivers
    return graph.with_stations(graph.station_owners, places, graph.stations.names)


def with_more_stations(graph: Graph, users: Bools, counts: Sequence[int], seed: int, place: Placing) -> Graph:
    """Each of these users keeps its one station, and gets more, up to a number between these counts."""
    assert graph.positions is not None and graph.station_places is not None
    rng = stream(seed, "stations")
    wanted = rng.randint(counts[0], counts[-1] + 1, graph.size)
    new_owners = np.repeat(np.arange(graph.size), (wanted - 1) * users)
    owners = np.append(graph.station_owners, new_owners)
    places = np.concatenate((graph.station_places, place(graph.positions[new_owners], rng)))
    order = np.argsort(owners, kind="stable")
    names = np.append(graph.stations.names, np.full(len(new_owners), ""))[order] if graph.stations else None
    return graph.with_stations(owners[order], places[order], names)


def places_around(centres: Floats, rng: RandomState, distances: Sequence[float], side: float | None) -> Floats:
    places = np.empty(centres.shape)
    missing = np.arange(len(centres))
    while len(missing):
        metres, angle = rng.uniform((distances[0], 0), (distances[-1], 2 * np.pi), (len(missing), 2)).T
        steps = np.column_stack((metres * np.cos(angle), metres * np.sin(angle))).round(6)
        places[missing] = placed = centres[missing] + steps
        missing = missing[((placed < 0) | (placed > side)).any(axis=1)] if side else missing[:0]
    return places


def hexagonal_cells(users: int, cells: int, spacing: float, least_metres: float, seed: int) -> tuple[Floats, Floats]:
    """Each user's site, and its receiver, which is uniform in that site's cell. Each user's cell is drawn."""
    rng = stream(seed, "topology")
    sites = cell_sites(cells)[rng.randint(cells, size=users)] * spacing
    return sites.round(6), places_in_cells(sites, rng, spacing, least_metres)


def places_in_cells(sites: Floats, rng: RandomState, spacing: float, least_metres: float) -> Floats:
    offsets = np.empty(sites.shape)
    missing = np.arange(len(sites))
    while len(missing):
        offsets[missing] = drawn = rng.uniform(-1, 1, (len(missing), 2)) * spacing / math.sqrt(3)
        x, y = np.abs(drawn).T
        is_inside = np.maximum(x, x / 2 + y * math.sqrt(3) / 2) <= spacing / 2
        missing = missing[~is_inside | (np.hypot(x, y) < least_metres)]
    return np.round(sites + offsets, 6)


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
