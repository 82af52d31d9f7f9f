"""The best plan for one round, by the method that suits the model and the objective."""

from dataclasses import replace

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.network import Network
from bandshare_channel.planning.fairness.optimum import fair_optimum
from bandshare_channel.planning.local_optimum import local_optimum
from bandshare_channel.planning.objectives import SUM, Objective
from bandshare_channel.planning.search import search_optimum
from bandshare_channel.planning.silence import optimum_with_silence
from bandshare_channel.planning.welfare import Optimum, among, best_welfare
from bandshare_channel.world.incumbents import acting_incumbents


def graph_game_of(network: Network) -> GraphGame | None:
    """The model, if it is one of the two for which there is exact theory."""
    model = None if network.judged_live else network.game.model
    return model if isinstance(model, GraphGame) else None


def optimum_of(
    network: Network, availability: Floats, on_air: Bools, effort: float = 1.0, objective: Objective = SUM
) -> Optimum:
    """Incumbents that act are left off the air, since no plan can say what they will do."""
    on_air = on_air & ~acting_incumbents(network)
    if objective is not SUM:
        return fair_optimum(objective, network, availability, on_air, effort)
    if not (game := graph_game_of(network)) or network.fixed is not None:
        return search_optimum(network.game, availability, on_air, effort)
    if not game.keeps_form:
        return local_optimum(network.game, game, availability, on_air, effort)
    if network.controls:
        return optimum_with_silence(network.game, game, availability, on_air, effort)
    best = best_welfare(among(game, on_air), availability, effort)
    band = np.full(len(on_air), OFF_AIR)
    band[on_air] = best.bands
    return replace(best, bands=band)
