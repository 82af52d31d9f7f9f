"""The slides' theorem: as ε → 0 the equilibrium takes all the time, and the wait for it grows as 1/ε."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bandshare import theory
from bandshare.display import style
from bandshare.display.charts import Axis, Chart, Series
from bandshare.reproduce import measures
from bandshare.reproduce.study import (
    Check,
    Claim,
    Interval,
    Study,
    exact,
    guide,
    jackknife,
    mean_of,
    near_zero,
    points,
    positive,
)
from bandshare.reproduce.trials import Lab, Trial, exploring
from bandshare_channel.arrays import Floats

SHARE_EPSILONS = (0.1, 0.01, 0.001)
WAIT_EPSILONS = (0.01, 0.003, 0.001, 0.0003)
EXACT_EPSILONS = np.geomspace(0.1, 1e-4, 13)
SLOPE_MARGIN = 0.2
_AXIS = Axis("Chance to explore, ε", scale="log")


def long_run(scenario: str, epsilon: float) -> Trial:
    """The first half, which is not counted, is many times the wait for the equilibrium."""
    return exploring(scenario, epsilon, max(2000, round(8 / epsilon)), 80, measures.long_run_share)


def waiting(epsilon: float) -> Trial:
    return exploring("network1", epsilon, round(20 / epsilon), 400, measures.Wait)


def vanishing_exploration(lab: Lab) -> Study:
    large, small = (
        np.column_stack([lab.play(long_run(scenario, epsilon))["share"] for epsilon in SHARE_EPSILONS])
        for scenario in ("network1", "network2")
    )
    chain = [theory.lastra_chain("network2", epsilon=each).share_at_equilibrium for each in EXACT_EPSILONS]
    errors = small - np.interp(-np.log(SHARE_EPSILONS), -np.log(EXACT_EPSILONS), chain)
    series = [
        points("Network 1", SHARE_EPSILONS, [mean_of(share, 0, 1) for share in large.T], 0),
        points("Network 2", SHARE_EPSILONS, [mean_of(share, 0, 1) for share in small.T], 1, joined=False),
        guide("Network 2, exact", EXACT_EPSILONS, chain),
    ]
    return Study(
        "The limit ε → 0",
        "The share of the second half of a long run that is spent at equilibrium, with a constant ε. Network 2 is "
        "small enough for its Markov chain to be solved.",
        [Chart("epsilon-limit", "Time at equilibrium", _AXIS, Axis("Time at equilibrium", 0, 1), series)],
        [tends_to_one(large, chain[-1], errors)],
        long_run("network1", SHARE_EPSILONS[0]),
    )


def tends_to_one(shares: Floats, exact_share: float, errors: Floats) -> Claim:
    """`shares` and `errors` are [run, ε]: Network 1's shares, and Network 2's less the exact ones."""
    rises = [
        positive(f"Network 1: its rise from ε = {larger:g} to {smaller:g}", mean_of(rise))
        for (larger, smaller), rise in zip(pairwise(SHARE_EPSILONS), np.diff(shares).T, strict=True)
    ]
    return Claim(
        "epsilon-limit",
        "Slides, theorem",
        "As ε → 0, the share of rounds at equilibrium tends to 1.",
        [Check(f"Network 2: the exact share at ε = {EXACT_EPSILONS[-1]:g}", exact(exact_share), least=0.999), *rises],
        controls=[near_zero("Network 2: the emulated share less the exact one", mean_of(errors.mean(axis=1)), 0.05)],
    )


def waits(lab: Lab) -> Study:
    played = np.column_stack([lab.play(waiting(epsilon))["wait"] for epsilon in WAIT_EPSILONS])
    chain = np.array([theory.lastra_chain("network2", epsilon=each).expected_wait for each in WAIT_EPSILONS])
    series = [
        points("Network 1", WAIT_EPSILONS, [mean_of(wait, 1) for wait in played.T], 0),
        Series("Network 2, exact", WAIT_EPSILONS, chain, colour=style.colour(1), mark="line-points", shape=1, dash=2),
        guide("1/ε", WAIT_EPSILONS, np.reciprocal(WAIT_EPSILONS)),
    ]
    return Study(
        "The wait for the equilibrium",
        "The mean of the first round at equilibrium, from a uniform start and with a constant ε.",
        [Chart("wait", "Mean wait", _AXIS, Axis("Rounds until equilibrium", scale="log"), series)],
        [grows_as_inverse(played, chain)],
        waiting(WAIT_EPSILONS[0]),
    )


def slope(mean_waits: Floats | Sequence[float]) -> float:
    return float(np.polyfit(np.log(WAIT_EPSILONS), np.log(mean_waits), 1)[0])


def grows_as_inverse(played: Floats, exact_waits: Floats) -> Claim:
    def near_minus_one(label: str, measured: Interval) -> Check:
        return Check(f"Slope of log wait on log ε, {label}", measured, least=-1 - SLOPE_MARGIN, most=-1 + SLOPE_MARGIN)

    core = [
        near_minus_one("Network 1", jackknife(slope, played)),
        near_minus_one("Network 2", exact(slope(exact_waits))),
    ]
    return Claim("wait", "Slides, theorem", "The wait for the equilibrium grows as 1/ε.", core)
