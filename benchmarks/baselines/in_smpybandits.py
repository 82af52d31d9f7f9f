"""MCTopM on nine bands in SMPyBandits. It needs old libraries, so it is run by a Python of its own.

Prints the CPU seconds of one run: the players alone, without that framework's evaluator and its records.
"""

import contextlib
import io
import sys
import time

import numpy as np

with contextlib.redirect_stdout(io.StringIO()):
    from SMPyBandits.Policies import klUCB
    from SMPyBandits.PoliciesMultiPlayers import MCTopM

    players = MCTopM(6, 9, klUCB).children

began, rng, availability = time.process_time(), np.random.default_rng(0), np.linspace(0.1, 0.9, 9)
for player in players:
    player.startGame()
for _ in range(int(sys.argv[1])):
    bands, free = [player.choice() for player in players], 1.0 * (rng.random(9) < availability)
    for player, band in zip(players, bands, strict=True):
        (player.handleCollision if bands.count(band) > 1 else player.getReward)(band, free[band])
print(time.process_time() - began)
