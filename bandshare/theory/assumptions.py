"""Whether an experiment meets what a rule assumes. What cannot be told, as under a user's own model, counts as met."""

from collections.abc import Callable

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.models import GRAPH_GAMES
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.world.graph import Graph
from bandshare_experiment.experiment import Experiment

CLIQUE_SEARCHES = 50
"""A clique is grown from each of so many users with the most neighbours."""


def _enough_bands(experiment: Experiment) -> bool:
    roster = experiment.roster
    at_once = max(np.count_nonzero((roster.join <= now) & (now < roster.leave)) for now in np.unique(roster.join))
    return bool(at_once <= experiment.world.bands)


def _colourable(experiment: Experiment) -> bool:
    """It is denied only on proof: more users than bands who all interfere with each other."""
    if _enough_bands(experiment) or experiment.network.moves:  # those who meet may never do so at once
        return True
    if _one_domain(experiment):
        return False
    if experiment.world.payoff.model not in GRAPH_GAMES:  # the graph says only who hears whose announcements
        return True
    graph = experiment.graph
    busiest = np.argsort(-graph.degrees, kind="stable")[:CLIQUE_SEARCHES].tolist()
    return not any(_is_in_clique(graph, user, experiment.world.bands + 1) for user in busiest)


def _is_in_clique(graph: Graph, user: int, size: int) -> bool:
    """Whether a greedy search finds so many users, this one among them, who are all neighbours."""
    candidates = set(graph.neighbours(user))
    for _ in range(size - 1):
        if not candidates:
            return False
        shared = (candidates.intersection(graph.neighbours(other)) for other in sorted(candidates))
        candidates = max(shared, key=len)
    return True


def _collisions(experiment: Experiment) -> bool:
    payoff = experiment.world.payoff
    if experiment.network.own_model or experiment.world.radio:
        return True
    return payoff.model == "congestion" and payoff.mac == "collision"


def _anti_coordination(experiment: Experiment) -> bool:
    return experiment.network.own_model or experiment.world.payoff.model == "anti-coordination"


def _one_domain(experiment: Experiment) -> bool:
    network = experiment.network
    interferers = network.graph.degrees
    if not network.own_model and isinstance(model := network.game.model, RadioModel):
        if network.changes:  # only the gains before the first round are known
            return True
        on_one_band = Actions(np.zeros(experiment.users, np.int64), None, network.usual_controls())
        interferers = model.load(np.ones(network.world.bands), on_one_band)[:, 0]
    return bool((interferers == experiment.users - 1).all())


def _same_availability(experiment: Experiment) -> bool:
    local = experiment.local
    return local is None or bool((local.idle == local.idle[0]).all())


def _steady_spectrum(experiment: Experiment) -> bool:
    """A replayed recording counts as steady: its rounds are the samples from which a rule learns each band's mean."""
    world = experiment.world
    changes = (change for change in world.changes if 0 < change.round < world.rounds or change.every)
    return all(change.availability == world.spectrum.availability for change in changes)


def _steady_neighbours(experiment: Experiment) -> bool:
    return not experiment.network.changes


def _in_step(experiment: Experiment) -> bool:
    roster = experiment.roster
    times = (roster.join, roster.leave, *(experiment.clocks or ()))
    return all((each == each[0]).all() for each in times)


def _same_rule(experiment: Experiment) -> bool:
    return len({rule.name for rule in experiment.rules}) == 1


HOLDS: dict[str, Callable[[Experiment], bool]] = {
    "enough-bands": _enough_bands,
    "colourable": _colourable,
    "collisions": _collisions,
    "anti-coordination": _anti_coordination,
    "one-domain": _one_domain,
    "same-availability": _same_availability,
    "steady-spectrum": _steady_spectrum,
    "steady-neighbours": _steady_neighbours,
    "in-step": _in_step,
    "same-rule": _same_rule,
}
