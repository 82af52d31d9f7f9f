"""Refuses a user's own model whose `expected` depends on earlier rounds.

Welfare, the Nash check and the optimum all ask `expected` about rounds that are never played, so it must be a pure
function. The check goes by its answers, and so a cache is allowed.
"""

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.block import Actions
from bandshare_channel.draws import draw_binomial, stream
from bandshare_channel.game import Game
from bandshare_protocol.errors import CodeError

MOST_TRIAL_ROUNDS = 4096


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


def try_for_memory(game: Game) -> None:
    """Plays a spare copy of the model, since a run with expected feedback never calls `measured`."""
    network, rng = game.model.network, stream(0, "memory check")
    rounds, availability = min(network.world.rounds, MOST_TRIAL_ROUNDS), network.schedule.spectra[0]
    check, controls = MemoryCheck(game, rounds), network.usual_controls()
    for round_ in range(rounds):
        actions = Actions(rng.randint(game.model.bands, size=game.model.users), None, controls)
        expected = game.expected(availability, actions)
        game.measured(availability, draw_binomial(rng, game.model.slots, availability), actions, rng)
        check.check(round_, availability, actions, expected)
