"""Judges rounds as they are played, under a user's own model, one with `step`, or in a world that changes.

Any other run is judged afterwards, many rounds at once. These could not be: opening a folder runs no user's code.
"""

from enum import Enum

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.block import Row
from bandshare_channel.caches import NoCaches
from bandshare_channel.game.equilibrium import MoveSearch, is_nash, no_move_gains, runs_at_equilibrium
from bandshare_channel.game.game import Game
from bandshare_channel.game.purity import PurityCheck
from bandshare_channel.medium.throughputs import Expectation, key_of_a_question
from bandshare_channel.network import Network
from bandshare_channel.world.timeline import Conditions
from bandshare_protocol.world.settings import REAL


class Judging(Enum):
    NONE = "An environment, which has no metrics"
    FOR_METRICS = "A sweep, which needs to know only whether some move gains"
    FOR_A_FOLDER = "A run, which also records each user's best alternative under a user's own model"


def judged_columns(network: Network, game: Game, judging: Judging) -> list[str]:
    if not network.judged_live or judging is Judging.NONE:
        return []
    names = []
    if network.traits.has_expected:
        records_alternatives = network.own_model and judging is Judging.FOR_A_FOLDER
        names += ["expected", "best_alternative" if records_alternatives else "at_equilibrium"]
        if network.world.has_bursts or network.world.peer_links.physical:
            names.append("expected_as_found")
    if "collided" in game.outcomes and not game.outcomes["collided"].is_list:
        names.append("in_collision")
    return names


def live_judge_for(
    network: Network, game: Game, judging: Judging, expected: Expectation, caches: NoCaches
) -> "LiveJudge | None":
    if network.world.payoff.model == REAL:  # the radios' own row has its one column
        return None
    names = judged_columns(network, game, judging)
    return LiveJudge(network, names, expected, caches) if names else None


class LiveJudge:
    def __init__(self, network: Network, names: list[str], expected: Expectation, caches: NoCaches) -> None:
        self._names = names
        self._expected = expected
        self._search = MoveSearch()
        self._purity = PurityCheck(network.world.rounds) if network.own_model else None
        if network.changes:
            self._usual_round = caches.last(self._judge_usual_round)
        else:
            self._usual_round = caches.by_value(self._judge_usual_round, key_of_a_question, network.graph.size)

    def columns(
        self, game: Game, now: Conditions, actions: Actions, found_free: Floats | None, left: Floats | None
    ) -> Row:
        row: Row = {}
        if "expected" in self._names:
            row |= self._usual_round(game, now.availability, actions)
            if self._purity:
                self._purity.check(game, now.round, now.availability, actions, row["expected"])
        if "expected_as_found" in self._names:
            row["expected_as_found"] = _expected_as_found(game, now, actions, left)
        if "in_collision" in self._names:
            availability = now.free_shares if found_free is None else found_free
            row["in_collision"] = _collided(game, availability, now.with_blocked(actions))
        return row

    def _judge_usual_round(self, game: Game, availability: Floats, actions: Actions) -> Row:
        payoffs = self._expected(game, availability, actions)
        if "best_alternative" in self._names:
            return {"expected": payoffs, "best_alternative": game.alternatives(availability, actions).max(axis=1)}
        if game.model.graph.runs > 1:
            return {"expected": payoffs, "at_equilibrium": runs_at_equilibrium(game, availability, actions, payoffs)}
        if game.code is None:
            verdict = is_nash(game, availability, actions, payoffs)
        elif game.model.defines("alternatives"):
            verdict = no_move_gains(game, availability, actions, payoffs)
        else:
            verdict = self._search.is_nash(game, availability, actions, payoffs)
        return {"expected": payoffs, "at_equilibrium": np.full(len(payoffs), verdict)}


def _expected_as_found(game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Floats:
    if not now.layout.site.world.has_bursts:
        return game.expected(now.availability, actions, left)
    shares = now.free_shares
    return game.expected(shares, actions, left) * game.model.scale_of_a_round(now.availability, shares)


def _collided(game: Game, availability: Floats, actions: Actions) -> Bools:
    """A user's own model says what counts. In a built-in one, a user may collide on either of its bands."""
    collided = game.outcome("collided", availability, actions) != 0
    if actions.second_band is not None and game.code is None:
        collided |= game.outcome("collided", availability, actions.without_blocked().swapped()) != 0
    return np.asarray(collided)
