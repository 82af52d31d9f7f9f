"""The observation of a learner whose user names none. Its values keep their units."""

import math

import numpy as np

from bandshare_agents.learning.layout import BAND, NEIGHBOURS, THROUGHPUT, Feature
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.propagation import WIDEST_SHADOW, path_loss
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.wire.controls import POWER
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM

LEVELS = ("sinr_db", "interference_dbm")
"""What it also has under a radio model."""


def unscaled_features(experiment: Experiment) -> list[Feature]:
    """Their bounds are finite, as wrappers that normalize need, and hold for the topology of any seed."""
    users = experiment.users
    bands = experiment.world.bands
    game = experiment.network.game
    levels = []
    if isinstance(game.model, RadioModel):
        network = experiment.network
        gain = _greatest_gain_db(game.model)
        power = network.controls[POWER].max()
        noise = network.world.noise_dbm
        best_sinr = max(math.ceil(power + gain - min(noise)) + 1, 0)
        all_at_once = math.ceil(max(power + gain + 10 * np.log10(2 * users), *noise) + 4)  # with the noise on top
        floor = math.floor(min(noise))
        levels = [
            Feature(name="sinr_db", low=NO_SIGNAL_DBM, high=best_sinr, blank=NO_SIGNAL_DBM),
            Feature(name="interference_dbm", length=bands, low=floor, high=all_at_once, blank=floor),
        ]
        if not network.own_model:  # no link of any seed is better than this one
            best = Graph(1).having({"gains_db": np.array([[gain]])})
            anybodys_values = {name: np.unique(values)[None] for name, values in network.controls.items()}
            game = Network(network.world, best, controls=anybodys_values).game
    graph_varies = experiment.scenario.topology.kind == "random" or experiment.network.moves
    if graph_varies and game.exact and isinstance(game.model, GraphGame):
        most = np.max(game.model.on(Graph(users)).max_throughput())
    else:
        most = np.max(game.ask(game.model.max_throughput))
    return [
        Feature(name=BAND, choices=tuple(range(bands))),
        Feature(name=THROUGHPUT, high=float(most) * (experiment.world.payoff.band_mbps or 1)),
        Feature(name="quality", length=bands),
        Feature(name=NEIGHBOURS, length=bands, high=users),
        *levels,
    ]


def _greatest_gain_db(model: RadioModel) -> float:
    """Between any two places, on any seed."""
    if model.graph.gains_db is not None:
        return max(float(model.graph.gains_db.max()), NO_SIGNAL_DBM)
    settings = model.gains.settings
    nearest = float(path_loss(settings, model.network.world.frequency, np.ones(1))[0])
    return max(settings.antenna_gain_db, 0) + WIDEST_SHADOW * max(model.gains.shadowing_db) - nearest
