"""The users who collided in each round: those who had somebody on their band who interferes with them."""

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.block import Actions
from bandshare_channel.graph import Graph
from bandshare_channel.network import Network


def count_collisions(network: Network, availability: Floats, actions: Actions) -> Ints:
    """A built-in radio model says who did. Under any other, neighbours in the graph interfere."""
    if not network.own_model and (model := network.game.radio):
        collided = model.collided(availability[:, None], actions) & actions.on_air
    elif network.graph.complete:
        crowded = np.pad(actions.occupancy(network.world.bands) > 1, ((0, 0), (0, 1)))  # OFF_AIR indexes the last
        collided = np.any([np.take_along_axis(crowded, each, 1) for each in _bands(actions)], axis=0)
    else:
        collided = _along_edges(network.graph, actions)
    return np.asarray(np.logical_and(collided, network.counted).sum(axis=1))


def _bands(actions: Actions) -> list[Ints]:
    return [each for each in (actions.band, actions.second_band) if each is not None]


def _along_edges(graph: Graph, actions: Actions) -> Bools:
    collided, (low, high) = np.zeros(actions.band.shape, np.bool_), graph.edges.T
    for mine in (each[:, low] for each in _bands(actions)):
        for theirs in (each[:, high] for each in _bands(actions)):
            edges, rounds = np.divmod(np.flatnonzero(((mine == theirs) & (mine != OFF_AIR)).T), len(collided))
            collided[rounds, low[edges]] = collided[rounds, high[edges]] = True
    return collided
