"""What one round can be held against, under any model. A sweep asks the same run after run, so answers are kept."""

import hashlib
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.models.anti_coordination import AntiCoordination
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame, without_silent
from bandshare_channel.network import Network
from bandshare_channel.planning.counts import equilibrium_counts
from bandshare_channel.planning.objectives import SUM, Objective
from bandshare_channel.planning.optimum import graph_game_of, optimum_of
from bandshare_channel.planning.welfare import Optimum, among
from bandshare_channel.world.incumbents import acting_incumbents
from bandshare_protocol.world.settings import REAL

MOST_EQUILIBRIA = 20
_OF_NO_PAYOFF = {"rounds", "round_ms", "peer_links", "prices"}
USERS_KEPT = 500_000
"""Bounds the answers kept. A comparison meets each seed's graph again for every contender."""


@dataclass(frozen=True)
class Yardsticks:
    name: str
    """The same for two rounds exactly when they have the same users, graph, payoffs and objective."""
    optimum: Optimum
    equilibria: list[tuple[int, ...]] | None = None
    """If the users all interfere with each other. One more than MOST_EQUILIBRIA if there are more."""
    links: int = 0
    """Under a graph game, the sum of the degrees."""


_answers: dict[str, Yardsticks] = {}


def free_graph_game(network: Network) -> GraphGame | None:
    """As `graph_game_of`, but only if all users may move and meet the same primaries, as formulas assume."""
    return graph_game_of(network) if network.fixed is None and network.local is None else None


def why_no_optimum(network: Network) -> str | None:
    """None if the world is one game, whose payoffs can be asked for."""
    if network.traffic is not None:
        return "The world has traffic, so what a choice pays depends on the queues."
    if network.world.payoff.model == REAL:
        return "Real radios measure only what users chose, so nobody knows what another choice would have paid."
    if not network.traits.has_expected and not network.own_model:
        return "The model plays only what users chose, so it cannot say what another choice would have paid."
    if not network.traits.has_expected:
        return "The model has no expected(), so it cannot say what another choice would have paid."
    if network.moves:
        return "The users move, so each round is another game."
    if network.changes:
        return "The gains change, so each round is another game."
    if acting_incumbents(network).any():
        return "Users who are not counted follow a rule, and might have answered other choices differently."
    return None


def why_never_still(network: Network) -> str | None:
    """Why a run cannot settle, although each of its rounds has an optimum."""
    return "The spectrum follows a chain, and never stands still." if network.world.spectrum.chain else None


def yardsticks(network: Network, availability: Floats, on_air: Bools, objective: Objective = SUM) -> Yardsticks | None:
    """None if nobody is on the air, or the model is a user's own whose code is not loaded."""
    if not (on_air & network.counted).any() or (network.own_model and network.code is None):
        return None
    name = world_name(network, availability, on_air, objective)
    if name not in _answers:
        if len(_answers) * max(network.graph.size, 100) >= USERS_KEPT:
            _answers.clear()
        answer = Yardsticks(name, optimum_of(network, availability, on_air, objective=objective))
        if whole := free_graph_game(network):
            game = among(whole, on_air)
            answer = replace(answer, links=2 * game.graph.edge_count)
            if game.graph.complete and not whole.may_fall_silent.any():
                listed = islice(equilibrium_counts(game, availability), MOST_EQUILIBRIA + 1)
                answer = replace(answer, equilibria=list(listed))
        _answers[name] = answer
    return _answers[name]


def potential_of(network: Network, availability: Floats, actions: Actions) -> float | None:
    """When one user moves, the exact potential changes by what that user gains. None where there is none."""
    if not (whole := free_graph_game(network)) or not actions.on_air.any():
        return None
    if isinstance(whole, AntiCoordination) and (whole.may_fall_silent & whole.may_send).any():
        return None  # both ends of a link lose it by either's silence, but each at its own band's quality
    actions = without_silent(actions)
    if not actions.on_air.any():
        return 0.0 if network.graph.complete else None
    if actions.second_band is not None and (actions.second_band != OFF_AIR).any():
        return None
    game = among(whole, actions.on_air)
    band = actions.band[actions.on_air]
    levels = game.levels(availability)
    if isinstance(game, AntiCoordination):
        links = game.graph.sum_over_neighbours(np.ones(len(band)), weighted=True)
        # A conflicting edge is missing from the clear links of both its users, and must be taken off only once.
        return float(levels[band] @ (links + game.clear_links(Actions(band))) / 2)
    if isinstance(game, Congestion) and game.graph.complete:
        return float(levels @ game.shares.cumsum()[np.bincount(band, minlength=game.bands)])  # Rosenthal's
    return None


def world_name(network: Network, availability: Floats, on_air: Bools, objective: Objective = SUM) -> str:
    graph = network.graph
    world = network.world
    game = graph_game_of(network)
    arrays = [on_air, None if graph.complete else graph.edges, graph.weights]
    arrays += [] if network.fixed is None else [network.fixed]
    if game:
        described: object = (world.payoff.model, vars(game.parameters), game.false_alarm)
        arrays += [game.levels(availability), *(network.local.arrays().values() if network.local else ())]
        arrays += network.controls.values()
    else:
        seed_matters = network.own_model or network.gains.are_drawn  # a user's own model may use anything
        unused = _OF_NO_PAYOFF if seed_matters else _OF_NO_PAYOFF | {"seed"}
        described = (world.model_dump(exclude=unused), network.code and network.code.bundle.fingerprint)
        links = (values for name, values in network.link_arrays().items() if name != "periods")
        arrays += [availability, graph.positions, *links, *network.controls.values()]
    name = hashlib.sha256(repr((described, [None if each is None else each.shape for each in arrays])).encode())
    if objective is not SUM:
        name.update(objective.name.encode())
    for array in arrays:
        name.update(b"" if array is None else array.tobytes())
    return name.hexdigest()[:24]
