"""Refuses a user's own model whose `expected` depends on earlier rounds, or is not the mean of what users get.

Welfare, the Nash check and the optimum all ask `expected` about rounds that are never played, so it must be a pure
function. The check goes by its answers, and so a cache is allowed.
"""

import numpy as np

from bandshare_channel.arrays import Floats, distinct_rows
from bandshare_channel.block import Actions
from bandshare_channel.draws import draw_binomial, stream
from bandshare_channel.game import Game
from bandshare_channel.models.model import Model
from bandshare_channel.network import Network
from bandshare_protocol.errors import CodeError

MOST_TRIAL_ROUNDS = 4096
TRIED_ACTIONS, SLOTS_DRAWN, FEWEST_DRAWS = 3, 4000, 100
LEEWAY, STANDARD_ERRORS = 0.01, 4


class MemoryCheck:
    """Asks the model some earlier questions again, in every round that is a power of 2 and in the last."""

    def __init__(self, game: Game, rounds: int) -> None:
        self.game, self.last_round = game, rounds - 1
        self._asked: list[tuple[Floats, Actions, Floats]] = []
        self._due = 0

    def check(self, round_: int, availability: Floats, actions: Actions, expected: Floats) -> None:
        if round_ < min(self._due, self.last_round):
            return
        self._due = max(1, 2 * round_)
        self._asked.append((availability, actions, expected))
        for availability_then, actions_then, before in self._asked:
            now = self.game.expected(availability_then, actions_then)
            for user in np.flatnonzero(now != before)[:1].tolist():
                raise CodeError(
                    f"The model {self.game.name} remembers earlier rounds: for the same actions, expected() gave user "
                    f"{self.game.model.graph.name(user)} {before[user]:.6g} at first, and {now[user]:.6g} in round "
                    f"{round_:,}. A model cannot keep state yet, so its figures would be wrong. Let expected() go by "
                    "its arguments alone, and keep what changes, such as a queue, in the rule."
                )


def try_own_model(network: Network) -> None:
    """Before the first round, on a spare copy of the model."""
    game = network.new_game()
    _try_for_memory(game)
    world = network.world
    draws_slots = world.spectrum.feedback == "measured" and network.replay is None and not world.radio
    if draws_slots and not world.has_bursts and type(game.model).measured is Model.measured:
        _try_the_mean(game)


def _try_the_mean(game: Game) -> None:
    """By default a round pays `expected` at its own free shares. That has the right mean only if it is linear."""
    network, slots, rng = game.model.network, game.model.slots, stream(0, "mean check")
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


def _try_for_memory(game: Game) -> None:
    """A run with expected feedback never calls `measured`, so it would not show this."""
    network, rng = game.model.network, stream(0, "memory check")
    rounds, availability = min(network.world.rounds, MOST_TRIAL_ROUNDS), network.schedule.spectra[0]
    check, controls = MemoryCheck(game, rounds), network.usual_controls()
    for round_ in range(rounds):
        actions = Actions(rng.randint(game.model.bands, size=game.model.users), None, controls)
        expected = game.expected(availability, actions)
        game.measured(availability, draw_binomial(rng, game.model.slots, availability), actions, rng)
        check.check(round_, availability, actions, expected)
