"""Whom a fair objective counts. One user who can never earn would make it 0 for every plan."""

import numpy as np

from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.models.anti_coordination import AntiCoordination
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.network import Network


def judged_users(network: Network, availability: Floats, on_air: Bools) -> Bools:
    """Those on the air who are counted and could earn something. What anybody chooses does not alter that."""
    most = greatest_payoffs(network, availability, on_air)
    can_earn = _has_a_free_band(network, availability) if most is None else most > 0
    return on_air & network.counted & can_earn


def greatest_payoffs(network: Network, availability: Floats, on_air: Bools) -> Floats | None:
    """What each user could expect if nobody disturbed it. None if the model or the positions are unknown."""
    if network.own_model or (network.changes and network.world.propagation):
        return None
    model = network.game.model
    if isinstance(model, RadioModel):
        return np.asarray(model.alone(availability).max(axis=1))
    if not isinstance(model, GraphGame):  # real radios
        return None
    links: Floats = np.zeros(model.users)
    if isinstance(model, AntiCoordination):
        links = _paying_links(model, on_air & model.may_send & _has_a_free_band(network, np.ones(model.bands)))
    undisturbed = model.reach(np.zeros(model.users, np.int64), links)
    return np.asarray(model.own_levels(availability).max(axis=1) * undisturbed * model.may_send)


def _has_a_free_band(network: Network, availability: Floats) -> Bools:
    idle = network.local.idle if network.local else np.ones((network.graph.size, 1))
    return np.asarray((idle * availability).any(axis=1))


def _paying_links(game: AntiCoordination, sending: Bools) -> Floats:
    if game.weights is None:
        return np.asarray(game.graph.sum_over_neighbours(sending.astype(np.float64)))
    users, neighbours, weights = game.graph.links
    assert weights is not None
    return np.asarray(np.bincount(users, np.maximum(weights, 0) * sending[neighbours], game.users))
