"""The greatest welfare under any model, of which only the expected payoffs are known."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, cycle, islice, product
from operator import mul
from random import Random

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats
from bandshare_channel.controls import Move
from bandshare_channel.game.game import Game
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.planning.link_search import LinkSearch
from bandshare_channel.planning.local_search import Judge, LocalSearch, payoffs_of_plans
from bandshare_channel.planning.objectives import SUM
from bandshare_channel.planning.welfare import Optimum

TRIES = 6000
"""Actions whose welfare is worked out, at an effort of 1. Each further step of effort starts afresh."""
USERS_AT_FULL_EFFORT = 200
LINKS_OF_A_TRY = 300
"""A radio model works out about so many links in the time of one try, where a mean takes a sample."""
MOST_REFINED_CELLS = 2000
"""Moves times users, all of which one step of a local search works out."""
HOTTEST, COLDEST = 0.3, 0.003
"""As shares of a mean user's payoff."""


def search_optimum(game: Game, availability: Floats, on_air: Bools, effort: float = 1.0) -> Optimum:
    """The model's own optimum if it has one. Else every choice is tried if there are few, and annealing if not.

    Of a range only the levels are tried, so then nothing but a bound can prove the result.
    """

    def welfare(actions: Actions) -> float:
        return _welfare(game, availability, actions)

    model = game.model
    users = np.flatnonzero(on_air).tolist()
    start = Actions(np.where(on_air, int(availability.argmax()), OFF_AIR), None, model.network.usual_controls())
    moves = {user: moves_of(game, user) for user in users}
    common = game.common(availability)
    can_be_asked = model.network.fixed is None and common is not None
    if can_be_asked and (best := game.ask(model.optimum, common, on_air)) is not None:
        best = Actions(np.asarray(best.band), None, {**start.controls, **best.controls})
        exact = True
    elif exact := can_try_all(game, on_air, effort):
        best = max(all_actions(start, moves), key=welfare)
    elif game.radio_model:
        best = LinkSearch(game.radio_model, availability, start, moves).best(effort)
        if game.radio_model.further_controls and sum(map(len, moves.values())) * model.users <= MOST_REFINED_CELLS:
            best = _refined(game, availability, best, moves)
    else:
        tries = _tries_among(len(users))
        attempts = (_anneal(game, availability, start, moves, tries, seed) for seed in range(math.ceil(effort)))
        best = max(attempts, key=welfare)
    exact = exact and not model.network.ranges_among(on_air & model.network.counted)
    found = welfare(best)
    bound = found if exact else None
    if not exact and (can_be_asked or (isinstance(model, RadioModel) and common is not None)):
        # On radio links, the fixed users can only do harm.
        bound = game.ask(model.welfare_bound, common, on_air & model.network.counted)
    proven = bound is not None and bound - found <= 1e-9 * found
    return Optimum(found, proven, found if proven else bound, best.band, best.controls)


def _refined(game: Game, availability: Floats, plan: Actions, moves: dict[int, list[Move]]) -> Actions:
    """The annealing's rough sums miss plans in which two neighbours must change their widths or thresholds together."""
    payoffs = partial(payoffs_of_plans, game, availability)
    counted = game.model.network.counted
    ours = {user: listed for user, listed in moves.items() if counted[user]}
    return LocalSearch(Judge(payoffs, SUM, counted), ours).best(plan, ours) if ours else plan


def can_try_all(game: Game, on_air: Bools, effort: float) -> bool:
    return few_enough(game, (len(moves_of(game, user)) for user in np.flatnonzero(on_air).tolist()), effort)


def few_enough(game: Game, moves_of_each: Iterable[int], effort: float) -> bool:
    """Whether every plan can be tried."""
    tries = TRIES * max(1, effort)
    if game.radio_model:
        tries /= 1 + game.radio_model.rounds_in_a_mean * game.radio_model.users // LINKS_OF_A_TRY
    return all(so_far <= tries for so_far in accumulate(moves_of_each, mul))


def climb(game: Game, availability: Floats, actions: Actions, effort: float) -> Actions:
    """Takes single moves that raise welfare, until there is none or the effort is spent."""
    users = np.flatnonzero(actions.on_air).tolist()
    moves = [(user, move) for user in users for move in moves_of(game, user)]
    most = _welfare(game, availability, actions)
    in_vain = 0
    for user, move in islice(cycle(moves), math.ceil(_tries_among(len(users)) * effort)):
        if move.band != actions.band[user] or move.setting:
            tried = actions.moved(user, *move)
            if (welfare := _welfare(game, availability, tried)) > most * (1 + 1e-12):
                actions = tried
                most = welfare
                in_vain = 0
        in_vain += 1
        if in_vain > len(moves):
            break
    return actions


def _tries_among(users: int) -> int:
    return TRIES * USERS_AT_FULL_EFFORT // max(users, USERS_AT_FULL_EFFORT)


def _welfare(game: Game, availability: Floats, actions: Actions) -> float:
    return float(game.expected(availability, actions)[game.model.network.counted].sum())


def moves_of(game: Game, user: int) -> list[Move]:
    """All the ways to stay silent count as one. A fixed user has only the move that it made."""
    site = game.model.network
    if site.fixed is not None and site.fixed[user] != OFF_AIR:
        return [Move(int(site.fixed[user]), next(site.settings_of(user)))]
    moves = [Move(band, setting) for band, setting in product(range(game.model.bands), site.settings_of(user))]
    if not (game.exact or isinstance(game.model, RadioModel)):
        return moves
    sending = [move for move in moves if not move.is_silent]
    silent = [move for move in moves if move.is_silent]
    return sending + silent[:1]


def all_actions(start: Actions, moves: dict[int, list[Move]]) -> Iterator[Actions]:
    for combination in product(*moves.values()):
        actions = start
        for user, move in zip(moves, combination, strict=True):
            actions = actions.moved(user, *move)
        yield actions


def _anneal(
    game: Game, availability: Floats, actions: Actions, moves: dict[int, list[Move]], tries: int, seed: int
) -> Actions:
    rng = Random(seed)
    users = list(moves)
    for user in users:
        actions = actions.moved(user, *rng.choice(moves[user]))
    users = [user for user in users if game.model.network.counted[user]]
    now = _welfare(game, availability, actions)
    best = actions
    most = now
    scale = abs(now) / len(users) or 1.0
    for heat in np.geomspace(HOTTEST, COLDEST, tries).tolist():
        user = rng.choice(users)
        tried = actions.moved(user, *rng.choice(moves[user]))
        welfare = _welfare(game, availability, tried)
        if welfare >= now - scale * heat * rng.expovariate(1):
            actions = tried
            now = welfare
            if now > most:
                best = actions
                most = now
    return best
