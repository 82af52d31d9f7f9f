"""Refuses a user's own model whose `expected` depends on earlier rounds.

Welfare, the Nash check and the optimum all ask `expected` about rounds that are never played, so it must be a pure
function. The check goes by its answers, and so a cache is allowed.
"""

from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.game.game import Game
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import CodeError


class Question(NamedTuple):
    site: Site
    availability: Floats
    actions: Actions
    answer: Floats


class PurityCheck:
    """Asks the model some earlier questions again, in every round that is a power of 2 and in the last."""

    def __init__(self, rounds: int) -> None:
        self._last_round = rounds - 1
        self._asked: list[Question] = []
        self._due = 0

    def check(self, game: Game, round_: int, availability: Floats, actions: Actions, expected: Floats) -> None:
        if round_ < self._due and round_ < self._last_round:
            return
        self._due = max(1, 2 * round_)
        # This round's question comes last, which leaves a model with state on this round's site.
        self._asked.append(Question(game.model.network, availability, actions, expected))
        for question in self._asked:
            asked = game if question.site is game.model.network else game.at(question.site)
            answer = asked.expected(question.availability, question.actions)
            differing = np.flatnonzero(answer != question.answer)
            if len(differing):
                user = int(differing[0])
                raise CodeError(
                    f"The model {game.name} remembers earlier rounds: for the same actions, expected() gave user "
                    f"{game.model.graph.name(user)} {question.answer[user]:.6g} at first, and {answer[user]:.6g} in "
                    f"round {round_:,}, so its figures would be wrong. Keep state, and draw, only in step(self, round, "
                    "availability, actions). Then remove expected(), or let it go by its arguments alone."
                )
