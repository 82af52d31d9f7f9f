"""Figs. 2a and 2b: which bands exponential learning hands out."""

from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np

from bandshare.api import run
from bandshare.display.charts import Axis, Chart, GraphPicture
from bandshare.report import page_of
from bandshare.reproduce import measures
from bandshare.reproduce.study import Check, Claim, Study, exact, guide, mean_of, near_zero, points
from bandshare.reproduce.trials import GRAPHS, QUALITIES, Lab, Trial, graphical
from bandshare_channel.arrays import Floats

LATTICES = {
    name: Trial(f"Lattice, y {name}", "lattice", {"spectrum.availability": quality}, measures.allocation, GRAPHS)
    for name, quality in QUALITIES.items()
}
SHARES = {name: graphical(f"R = 1, y {name}", measures.allocation, quality, 1) for name, quality in QUALITIES.items()}
SHARE_MARGIN = 0.05


def lattice(lab: Lab) -> Study:
    conflicts = {name: 100 * lab.play(trial)["conflicts"] for name, trial in LATTICES.items()}
    places = range(len(conflicts))
    series = [
        points("Learned", places, [mean_of(each, 0) for each in conflicts.values()], 0, joined=False),
        points("Drawn from y", places, [exact(by_chance(name)) for name in conflicts], 1, joined=False),
    ]
    qualities = Axis("Quality y", -0.5, len(places) - 0.5, names=list(conflicts))
    return Study(
        "Fig. 2a: bands on a lattice",
        "100 users on a 10 × 10 lattice, in the last of 100 rounds. A conflict is an edge whose users share a band.",
        [
            _one_run("fig2a", "uniform"),
            _one_run("fig2a-unequal", "0.1, 0.2, 0.7"),
            Chart("fig2a-conflicts", "Conflicts", qualities, Axis("Edges in conflict (%)", low=0), series, wide=True),
        ],
        [few_conflicts(conflicts)],
        LATTICES["uniform"],
    )


def by_chance(quality: str) -> float:
    return float(100 * np.square(QUALITIES[quality]).sum())


def few_conflicts(conflicts: dict[str, Floats]) -> Claim:
    core = [
        Check(f"Edges in conflict (%), y {name}", mean_of(percent, 0), most=by_chance(name) / 2)
        for name, percent in conflicts.items()
    ]
    text = "Few neighbours share a band: here, at most half as many as if bands were drawn from y."
    return Claim("few-conflicts", "Paper, Fig. 2a", text, core)


def _one_run(name: str, quality: str) -> GraphPicture:
    trial = LATTICES[quality]
    with TemporaryDirectory(prefix="bandshare-") as folder:
        played = run(trial.scenario, on="memory", seed=0, settings=trial.settings, out=folder, progress=False)
        picture = page_of(played).figure("graph")
    assert isinstance(picture, GraphPicture)
    return replace(picture, name=name, title=f"One run, y {quality}", note="Seed 0.")


def band_shares(lab: Lab) -> Study:
    shares = {name: lab.play(trial)["shares"] for name, trial in SHARES.items()}
    series = [
        points(f"y {name}", QUALITIES[name], [mean_of(share, 0, 1) for share in each.T], index, joined=False)
        for index, (name, each) in enumerate(shares.items())
    ]
    return Study(
        "Fig. 2b: users on each band",
        "100 users in a 10 × 10 square with R = 1, in the last of 100 rounds.",
        [
            Chart(
                "fig2b",
                "Each band's share of the users",
                Axis("The band's quality", 0, 0.75),
                Axis("Share of users", 0, 0.75),
                [guide("Proportional", [0, 0.75], [0, 0.75]), *series],
            )
        ],
        [proportional(shares)],
        SHARES["0.2, 0.3, 0.5"],
    )


def proportional(shares: dict[str, Floats]) -> Claim:
    """Equal bands get equal shares by symmetry, so they are the control."""
    checks = {
        name: [
            near_zero(f"Band {band}'s share less its quality, y {name}", mean_of(excess), SHARE_MARGIN)
            for band, excess in enumerate((each - QUALITIES[name]).T)
        ]
        for name, each in shares.items()
    }
    controls = checks.pop("uniform")
    core = [check for each in checks.values() for check in each]
    text = "Each band's share of the users equals its quality."
    return Claim("proportional-shares", "Paper, Fig. 2b", text, core, controls=controls)
