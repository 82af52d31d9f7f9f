"""Tries a user's own model before the first round, and refuses one whose figures would be wrong."""

from dataclasses import replace

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import distinct_rows
from bandshare_channel.draws import draw_binomial, stream
from bandshare_channel.game.game import Game
from bandshare_channel.game.purity import PurityCheck
from bandshare_channel.network import Network
from bandshare_channel.world.movement import GraphInRange
from bandshare_protocol.errors import CodeError

MOST_TRIAL_ROUNDS = 4096
TRIED_ACTIONS = 3
SLOTS_DRAWN = 4000
FEWEST_DRAWS = 100
LEEWAY = 0.01
STANDARD_ERRORS = 4


def try_own_model(network: Network) -> None:
    """On a spare copy of the model. Its `step` is not tried, since that is called only for real rounds."""
    if network.traits.keeps_state:
        if network.changes:
            _try_the_start(network)
        return
    game = network.new_game()
    try_for_state(game)
    world = network.world
    draws_slots = world.spectrum.feedback == "measured" and network.replay is None and not world.radio
    if draws_slots and not world.has_bursts and not game.model.defines("measured"):
        _try_the_mean(game)


def _try_the_start(network: Network) -> None:
    """A model with state is started once, so what it reads there of a changing world would go stale unnoticed."""
    graph = network.graph
    if network.neighbours_change:
        graph = GraphInRange(network, np.array(graph.ends_placed))
    fresh = replace(network, graph=graph)
    game = fresh.new_game()
    stale = "self.network.gains" if "gains" in vars(fresh) else None
    if graph is not network.graph and vars(graph).keys() & {"edges", "links"}:
        stale = "who are neighbours"
    if stale:
        raise CodeError(
            f"The model {game.name}: start() reads {stale}, and in this world that changes from round to round. "
            "A model with step() is started only once, so read it in step()."
        )


def _try_the_mean(game: Game) -> None:
    """By default a round pays `expected` at its own free shares. That has the right mean only if it is linear."""
    network = game.model.network
    slots = game.model.slots
    rng = stream(0, "mean check")
    chances = np.tile(network.schedule.spectra[0], (max(FEWEST_DRAWS, SLOTS_DRAWN // slots), 1))
    shares = draw_binomial(rng, slots, chances) / slots
    distinct, places = distinct_rows(shares)
    for _ in range(TRIED_ACTIONS):
        actions = Actions(rng.randint(game.model.bands, size=game.model.users), None, network.usual_controls())
        got = np.array([game.expected(each, actions).sum() for each in distinct])[places]
        welfare = game.expected(shares.mean(axis=0), actions).sum()
        if abs(got.mean() - welfare) > LEEWAY * abs(welfare) + STANDARD_ERRORS * got.std() / len(got) ** 0.5:
            raise CodeError(
                f"The model {game.name}: expected() gives a welfare of {welfare:.3g}, and users would get "
                f"{got.mean():.3g} on average, since it is not linear in the availability and slots = {slots}. "
                'Define measured() so that its mean is expected(), use more slots, or set feedback = "expected".'
            )


def try_for_state(game: Game) -> None:
    """Plays random actions. A run with expected feedback never calls `measured`, so it would not show this."""
    network = game.model.network
    rng = stream(0, "memory check")
    rounds = min(network.world.rounds, MOST_TRIAL_ROUNDS)
    availability = network.schedule.spectra[0]
    controls = network.usual_controls()
    check = PurityCheck(rounds)
    for round_ in range(rounds):
        actions = Actions(rng.randint(game.model.bands, size=game.model.users), None, controls)
        expected = game.expected(availability, actions)
        free_slots = draw_binomial(rng, game.model.slots, availability)
        if game.model.defines("step"):
            game.step(round_, game.as_told(free_slots / game.model.slots), actions)
        else:
            game.measured(availability, free_slots, actions, rng)
        check.check(game, round_, availability, actions, expected)
