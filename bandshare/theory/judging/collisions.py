"""The users who collided in each round: those who had somebody on their band who interferes with them.

One who is silent or blocked collides with nobody.
"""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.models.graph_game import without_silent
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph


def count_collisions(network: Network, phases: Ints, actions: Actions) -> Ints:
    """Under a built-in model. In the graph games, neighbours interfere."""
    actions = network.with_blocked(actions, network.schedule.ever_free[phases]).without_blocked()
    if model := network.game.radio_model:
        collided = _among_links(model, network.schedule.spectra[phases, None], actions)
    elif network.graph.complete:
        collided = _in_one_cell(network.world.bands, without_silent(actions))
    else:
        collided = _along_edges(network.graph, without_silent(actions))
    return np.asarray(np.logical_and(collided, network.counted).sum(axis=1))


def _bands(actions: Actions) -> list[Ints]:
    return [each for each in (actions.band, actions.second_band) if each is not None]


def _among_links(model: RadioModel, availability: Floats, actions: Actions) -> Bools:
    collided = model.collided(availability, actions)
    if actions.second_band is None:
        return collided
    return collided | model.collided(availability, actions.swapped())


def _in_one_cell(bands: int, actions: Actions) -> Bools:
    crowded = np.pad(actions.occupancy(bands) > 1, ((0, 0), (0, 1)))  # OFF_AIR indexes the last
    return np.asarray(np.any([np.take_along_axis(crowded, each, 1) for each in _bands(actions)], axis=0))


def _along_edges(graph: Graph, actions: Actions) -> Bools:
    collided = np.zeros(actions.band.shape, np.bool_)
    low, high = graph.edges.T
    for mine in (each[:, low] for each in _bands(actions)):
        for theirs in (each[:, high] for each in _bands(actions)):
            edges, rounds = np.divmod(np.flatnonzero(((mine == theirs) & (mine != OFF_AIR)).T), len(collided))
            collided[rounds, low[edges]] = collided[rounds, high[edges]] = True
    return collided
