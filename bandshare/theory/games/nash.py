"""The Nash check for many rounds at once."""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.game.equilibrium import is_nash
from bandshare_channel.game.game import Game
from bandshare_channel.models.radio_model import RadioModel

CLEAR_GAIN = 1e-5
"""A radio model rounds to 24 bits, and two ways to work out one payoff may differ in the last of them."""
WORST_OFF = 2
"""So many users are asked first. In most rounds one of them would move."""


def nash_rounds(game: Game, spectra: Floats, actions: Actions, payoffs: Floats) -> Bools:
    """`is_nash` for each round. One move that gains decides it, so the likeliest is tried in all rounds at once."""
    undecided = np.arange(len(spectra))
    if model := game.radio_model:
        shares = payoffs / np.maximum(model.max_throughput(), 1e-30)
        worst_first = np.where(actions.on_air & model.network.counted, shares, np.inf).argsort(axis=1)
        for users in (worst_first[:, :WORST_OFF], worst_first[:, WORST_OFF:]):
            if len(undecided) and users.size:
                left = spectra[undecided], actions[undecided], payoffs[undecided], users[undecided]
                undecided = undecided[~_likeliest_move_gains(game, model, *left)]
    nash = np.zeros(len(spectra), np.bool_)
    nash[undecided] = [is_nash(game, spectra[at], actions[at], payoffs[at]) for at in undecided]
    return nash


def _likeliest_move_gains(
    game: Game, model: RadioModel, spectra: Floats, actions: Actions, payoffs: Floats, users: Ints
) -> Bools:
    """Of the moves of these users, [round, some]."""
    rounds = np.arange(len(spectra))
    may_move = actions.on_air & model.may_send & model.network.counted
    cells = users + model.users * rounds[:, None]
    bands, hopes = (each.reshape(cells.shape) for each in model.best_moves(spectra[:, None], actions, cells.ravel()))
    best = rounds, np.where(may_move.take(cells), hopes, -np.inf).argmax(axis=1)
    movers = cells[best]
    full_power = {name: values[users[best]] for name, values in model.full_power.items()}
    moved = actions.moved(movers, bands[best], full_power)
    tried = np.flatnonzero(may_move.take(movers) & (hopes[best] > 0))
    gains = np.zeros(len(rounds), np.bool_)
    if len(tried):
        after = game.expected_in_rounds(spectra[tried], moved[tried])[np.arange(len(tried)), users[best][tried]]
        gains[tried] = after > payoffs.take(movers[tried]) * (1 + max(CLEAR_GAIN, model.error))
    return gains
