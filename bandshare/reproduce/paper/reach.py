"""Figs. 3b and 3c: what the range R does to switching and to payoffs."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from bandshare.display.charts import Axis, Chart, Series
from bandshare.reproduce import measures
from bandshare.reproduce.study import Check, Claim, Study, mean_of, points, positive
from bandshare.reproduce.trials import RADII, Lab, graphical
from bandshare_channel.arrays import Floats

TRIALS = [graphical(f"R = {radius}", measures.allocation, radius=radius) for radius in RADII]


def study(lab: Lab) -> Study:
    played = [lab.play(trial) for trial in TRIALS]
    everyone, connected, per_link, per_user = (
        np.column_stack([each[name] for each in played])
        for name in ("volatility", "connected_volatility", "per_link", "per_user")
    )
    radius = Axis("Range R")
    volatilities = [_by_radius("All users", everyone, 0), _by_radius("Users with neighbours", connected, 1)]
    payoffs = replace(_by_radius("", per_link, 0), called="Welfare for each link")
    return Study(
        "Figs. 3b and 3c: the range",
        "y = (0.2, 0.3, 0.5), over 100 rounds. A user with no neighbours hops for ever, which adds to the volatility. "
        "The paper's normalized payoff can be read as welfare for each link, or for each user.",
        [
            Chart("fig3b", "Volatility", radius, Axis("Variance of switching", low=0), volatilities),
            Chart("fig3c", "Normalized payoff", radius, Axis("Welfare for each link"), [payoffs]),
        ],
        [volatility_falls(everyone, connected), payoff_falls(per_link, per_user)],
        TRIALS[2],
    )


def volatility_falls(everyone: Floats, connected: Floats) -> Claim:
    core = _steps_down("Volatility", everyone)
    wider = _falls("Volatility of users with neighbours", connected)
    return Claim("volatility", "Paper, Fig. 3b", "A shorter range brings more switching.", core, wider=[wider])


def payoff_falls(per_link: Floats, per_user: Floats) -> Claim:
    core = _steps_down("Welfare for each link", per_link)
    wider = _falls("Welfare for each user", per_user)
    return Claim("payoff", "Paper, Fig. 3c", "A longer range lowers the normalized payoff.", core, wider=[wider])


def _steps_down(what: str, samples: Floats) -> list[Check]:
    return [
        positive(f"{what}: its fall from R = {shorter} to {longer}", mean_of(-step))
        for (shorter, longer), step in zip(pairwise(RADII), np.diff(samples).T, strict=True)
    ]


def _falls(what: str, samples: Floats) -> Check:
    return positive(f"{what}: its fall from R = {RADII[0]} to {RADII[-1]}", mean_of(samples[:, 0] - samples[:, -1]))


def _by_radius(label: str, samples: Floats, index: int) -> Series:
    return points(label, RADII, [mean_of(each) for each in samples.T], index)
