"""LASTra's trajectory on Network 1, and where it ends without exploration."""

from dataclasses import replace

import numpy as np

from bandshare import theory
from bandshare.display import style
from bandshare.display.charts import Axis, Chart, Series
from bandshare.reproduce import measures
from bandshare.reproduce.study import Check, Claim, Study, curve, exact, guide, mean_of, positive, share_of
from bandshare.reproduce.trials import LASTRA, NOISY, Lab, exploring, network
from bandshare_channel.arrays import Floats

WITH_EXPECTED = network("LASTra", "network1")
WITH_NOISE = network("LASTra under noise", "network1", LASTRA, NOISY, rounds=500)
WITHOUT_EXPLORING = exploring("network1", 0, rounds=40, runs=2000, measure=measures.curves)
LAST_ROUNDS = 100


def trajectory(lab: Lab) -> Study:
    expected = lab.play(WITH_EXPECTED)["nash"]
    noisy = lab.play(WITH_NOISE)["nash"]
    occupancy = replace(WITH_EXPECTED, measure=measures.occupancy).one_run()["occupancy"]
    (equilibrium,) = theory.equilibria("network1")
    rounds = np.arange(len(occupancy))
    lines = [Series(f"Band {band}", rounds, users, colour=style.colour(band)) for band, users in enumerate(occupancy.T)]
    lines += [
        guide("" if band else "Equilibrium", rounds[[0, -1]], [users] * 2) for band, users in enumerate(equilibrium)
    ]
    axis = Axis("Round", 0, len(rounds), "symlog")
    return Study(
        "LASTra's trajectory on Network 1",
        "50 users explore with ε = 0.5/t. The slides' theorem assumes that each is told its expected payoff. Under "
        "noise it is told what it won in 1,000 slots of contention.",
        [
            Chart("trajectory", "One run", axis, Axis("Users", low=0, whole=True), lines, note="Seed 0."),
            Chart(
                "trajectory-share",
                "Runs at equilibrium",
                Axis("Round", 0, len(rounds)),
                Axis("Share of runs at equilibrium", 0, 1),
                [curve("Expected feedback", expected, 0, shares=True), curve("Noise", noisy, 1, shares=True)],
                smoothable=True,
            ),
        ],
        [converges(expected, noisy)],
        WITH_EXPECTED,
    )


def converges(expected: Floats, noisy: Floats) -> Claim:
    def stays(feedback: str, nash: Floats) -> Check:
        label = f"Share of the last {LAST_ROUNDS} of {nash.shape[1]:,} rounds at equilibrium, {feedback}"
        return Check(label, mean_of(nash[:, -LAST_ROUNDS:].mean(axis=1), 0, 1), least=0.9)

    core = stays("expected feedback", expected)
    wider = stays("noise", noisy)
    return Claim("convergence", "Slides, trajectory", "LASTra converges to the equilibrium.", [core], wider=[wider])


def freezing(lab: Lab) -> Study:
    played = lab.play(WITHOUT_EXPLORING)
    # Two rounds alike pay alike, so nobody moves again.
    frozen = 1 - played["moving"]
    frozen[:, 0] = 0
    small = theory.stability("network2")
    return Study(
        "Without exploration",
        "Network 1 with ε = 0. A mutation is one user exploring once. The radius is the fewest mutations that can "
        "lead away from the equilibrium for good; it and the modified coradius are exact.",
        [
            Chart(
                "freezing",
                "Runs that have frozen",
                Axis("Round", 0, frozen.shape[1] - 1, whole=True),
                Axis("Share of runs", 0, 1),
                [curve("Frozen", frozen, 0, shares=True), curve("At equilibrium", played["nash"], 1, shares=True)],
            )
        ],
        [freezes(frozen[:, -1]), resists_mutation(theory.radius("network1"), small.radius, small.modified_coradius)],
        WITHOUT_EXPLORING,
    )


def freezes(frozen: Floats) -> Claim:
    core = [Check("Share of runs frozen by the last round", share_of(frozen), least=0.95)]
    return Claim("freezing", "Slides, lemma on limit sets", "Without exploration every run freezes.", core)


def resists_mutation(radius1: float, radius2: float, coradius2: float) -> Claim:
    return Claim(
        "radius",
        "Slides, lemmas on the radius",
        "One mutation cannot leave the equilibrium, and single mutations lead to it.",
        [
            Check("Radius, Network 1", exact(radius1), least=2),
            Check("Modified coradius, Network 2", exact(coradius2), most=1),
            positive("Radius less modified coradius, Network 2", exact(radius2 - coradius2)),
        ],
    )
