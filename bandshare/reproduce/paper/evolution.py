"""Theorems 3 and 4: a tenth of the users mutate. The paper has no experiment on this, so both are bandshare's."""

from collections.abc import Sequence

import numpy as np

from bandshare.display.charts import Axis, Chart
from bandshare.reproduce import measures
from bandshare.reproduce.study import Check, Claim, Study, curve, guide, jackknife, mean_of, points, positive
from bandshare.reproduce.trials import MILD, UNIFORM, Keys, Lab, Samples, Trial, graphical, variant
from bandshare_channel.arrays import Floats

RESIDENTS, MUTANTS = 90, 10
INVASION = 50
ROUNDS = 300
LITTLE = 0.1


def mixed_equilibrium(quality: Sequence[float]) -> list[float]:
    """The chances x with which y (1 − x) is the same on every band in use, and no greater on the others."""
    ranked = np.sort(quality)[::-1]
    payoff = (np.arange(len(ranked)) / np.cumsum(1 / ranked)).max()
    return [float(max(0, 1 - payoff / y)) for y in quality]


STRATEGIES = {"Equilibrium": mixed_equilibrium(MILD), "y": MILD, "Uniform (control)": UNIFORM}


def _groups(rule: str, residents: Keys, mutants: Keys) -> list[Keys]:
    """Users are placed at random, so the mutants are too."""
    return [
        {"count": RESIDENTS, "rule": variant(rule), **residents},
        {"count": MUTANTS, "rule": variant(rule), **mutants},
    ]


def _learners(label: str, mutant: bool, learns_on: bool) -> Trial:
    both = {"invasion": INVASION, "learns_on": learns_on, "announce": "change"}
    more = {"rounds": ROUNDS, "groups": _groups("Invaded", both, both | {"mutant": mutant})}
    return graphical(label, measures.unrest, more=more)


def _contest(residents: str, band: int) -> Trial:
    groups = _groups("Mixed", {"chances": STRATEGIES[residents]}, {"chances": np.eye(len(MILD))[band].tolist()})
    label = f"Residents: {residents}; mutants on band {band}"
    return graphical(label, measures.advantage, radius=2, more={"rounds": 20, "groups": groups}, runs=300)


INVADED = _learners("Invaded", mutant=True, learns_on=True)
UNDISTURBED = _learners("Undisturbed", mutant=False, learns_on=True)
NOT_LEARNING = _learners("Learning stops (control)", mutant=True, learns_on=False)


def recovery(lab: Lab) -> Study:
    played = {trial.label: lab.play(trial) for trial in (INVADED, UNDISTURBED, NOT_LEARNING)}
    series = [curve(label, 100 * each["unrest"], index) for index, (label, each) in enumerate(played.items())]
    return Study(
        "Theorem 3: mutants among learners",
        f"R = 1.2 and y = (0.2, 0.3, 0.5). In round {INVASION}, a tenth of the users have their scores rotated, so "
        "that each prefers another band as firmly as it did its own. Every run has an undisturbed twin. Unrest is "
        "the share of users who would gain by moving, beyond the twin's. In the control all learning stops at the "
        "invasion, so the unrest must stay.",
        [Chart("recovery", "After an invasion", Axis("Round", 0, ROUNDS), Axis("Users who would move (%)", 0), series)],
        [recovers(*played.values())],
        INVADED,
    )


def recovers(invaded: Samples, twin: Samples, control: Samples) -> Claim:
    def left(played: Samples) -> Floats:
        return (played["unrest"] - twin["unrest"])[:, [-1, INVASION]]

    def ratio(means: Floats) -> float:
        return float(means[0] / means[1])

    moved = np.nanmean(np.sign(np.abs(invaded["mutant_bands"] - twin["mutant_bands"])), axis=1)
    label = "Share of the invasion's unrest that is left in the last round"
    return Claim(
        "recovery",
        "Paper, Theorem 3",
        "Under exponential learning an equilibrium is evolutionarily stable: it returns after an invasion.",
        [Check(label, jackknife(ratio, left(invaded)), most=LITTLE)],
        wider=[Check("Share of mutants that end on another band than in the twin", mean_of(moved, 0, 1), most=LITTLE)],
        controls=[Check("The unrest that is left if learning stops", jackknife(ratio, left(control)), least=0.5)],
    )


def invasion(lab: Lab) -> Study:
    bands = range(len(MILD))
    leads = {
        name: np.column_stack([lab.play(_contest(name, band))["advantage"] for band in bands]) for name in STRATEGIES
    }
    equilibrium, quality, control = leads.values()
    series = [
        points(name, np.add(bands, (index - 1) / 10), [mean_of(each) for each in lead.T], index, joined=False)
        for index, (name, lead) in enumerate(leads.items())
    ]
    ends = (-0.5, len(bands) - 0.5)
    chances = ", ".join(f"{chance:.3f}" for chance in STRATEGIES["Equilibrium"])
    return Study(
        "Theorem 4: mutants among fixed strategies",
        "R = 2 and y = (0.2, 0.3, 0.5). Residents draw their bands with fixed chances, and a random tenth of the users "
        "keep to one band. A stable strategy pays more for each link than any such mutant gets. The paper takes y "
        f"itself for the equilibrium, but that is ({chances}). Uniform chances are no equilibrium, so the control "
        "must be invaded.",
        [
            Chart(
                "invasion",
                "Residents against mutants",
                Axis("The mutants' band", *ends, names=[f"{band} (y = {MILD[band]})" for band in bands]),
                Axis("Residents' lead for each link"),
                [guide("", ends, [0, 0]), *series],
                note="Below zero the mutants invade.",
            )
        ],
        [
            repels("equilibrium", "Paper, Theorem 4", "The game's mixed equilibrium", equilibrium, control),
            repels("quality", "Paper, after Theorem 4", "Drawing bands from y", quality, control),
        ],
        _contest("y", bands[-1]),
    )


def repels(name: str, source: str, strategy: str, lead: Floats, control: Floats) -> Claim:
    """`lead` and `control` are [run, the mutants' band]."""
    return Claim(
        f"stable-{name}",
        source,
        f"{strategy} is evolutionarily stable on a graph.",
        [positive(f"Its lead over mutants on band {band}", mean_of(each)) for band, each in enumerate(lead.T)],
        controls=[positive("The lead of mutants on the best band over uniform residents", mean_of(-control[:, -1]))],
    )
