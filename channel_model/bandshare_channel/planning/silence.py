"""The optimum of a graph game in which users may stay silent."""

from dataclasses import replace

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.game.game import Game
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.search import search_optimum
from bandshare_channel.planning.welfare import Optimum, among, best_welfare, undisturbed_welfare
from bandshare_protocol.wire.controls import SILENT


def optimum_with_silence(game: Game, model: GraphGame, availability: Floats, on_air: Bools, effort: float) -> Optimum:
    """`model` must keep its form."""
    senders = on_air & model.may_send
    if not senders.any():
        return search_optimum(game, availability, on_air, effort)
    plain = among(model, senders)

    def best_of(solved: GraphGame, spectrum: Floats) -> Optimum:
        return as_a_plan(best_welfare(solved, spectrum, effort), model, on_air)

    if not silence_can_help(model, senders):
        return best_of(plain, availability)
    bound = undisturbed_welfare(plain, availability)
    if isinstance(plain, Congestion):
        if_all_may = best_of(_with_a_further_band(plain), np.append(availability, 0))
        if model.may_fall_silent[senders & (if_all_may.controls[SILENT] == 1)].all():
            return if_all_may
        bound = if_all_may.bound or 0.0
    searched = search_optimum(game, availability, on_air, effort)
    if searched.exact:
        return searched
    best = max(searched, best_of(plain, availability), key=lambda found: found.welfare)
    exact = bound - best.welfare <= 1e-10 * best.welfare
    return replace(best, exact=exact, bound=best.welfare if exact else bound)


def silence_can_help(model: GraphGame, senders: Bools) -> bool:
    """Under anti-coordination a silent user only takes links away, which pays only if some have a negative weight."""
    if not model.may_fall_silent[senders].any():
        return False
    return isinstance(model, Congestion) or has_negative_weights(model)


def has_negative_weights(model: GraphGame) -> bool:
    return model.weights is not None and bool(model.weights.min() < 0)


def as_a_plan(found: Optimum, model: GraphGame, on_air: Bools) -> Optimum:
    """From a band for each user who may send to the actions of all. A band past the last stands for silence."""
    band = np.where(on_air, model.bands, OFF_AIR)
    band[on_air & model.may_send] = found.bands
    is_silent = band == model.bands
    return replace(found, bands=np.where(is_silent, 0, band), controls={SILENT: is_silent.astype(np.float64)})


def _with_a_further_band(game: Congestion) -> Congestion:
    """Under congestion, a silent user is like one on a band that is never free."""
    world = game.network.world
    spectrum = world.spectrum.model_copy(update={"availability": [1.0] * (game.bands + 1)})
    return Congestion(replace(game.network, world=world.model_copy(update={"spectrum": spectrum})), game.parameters)
