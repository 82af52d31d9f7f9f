"""The processor time of a round of the radio models, when every user moves. Run: python -m benchmarks.radio_rounds"""

from time import process_time

import numpy as np

from bandshare.scenarios import open_scenario
from bandshare_channel.actions import Actions
from bandshare_experiment.experiment import Experiment

ROUNDS = 20
LIMITS_MS = {("wifi", 12): 5, ("wifi", 1000): 50}


def milliseconds(model, links):
    """At the density of `office`, on its 11 overlapping channels."""
    settings = {"payoff.model": model, "groups.0.count": links, "topology.side": 100 * (links / 12) ** 0.5}
    network = Experiment.build(open_scenario("office", settings)).network
    game, free, controls = network.game, np.ones(11), network.usual_controls()
    started = process_time()
    for bands in np.random.RandomState(0).randint(11, size=(ROUNDS, links)):
        game.expected(free, Actions(bands, None, controls))
    return (process_time() - started) / ROUNDS * 1000


if __name__ == "__main__":
    missed = False
    for model, links in [*LIMITS_MS, ("wifi", 4000), ("sinr", 12), ("sinr", 1000)]:
        took = milliseconds(model, links)
        missed |= (over := took > LIMITS_MS.get((model, links), np.inf))
        print(f"{model}, {links:,} links: {took:.3g} ms{', over its limit' * over}")
    raise SystemExit(missed)
