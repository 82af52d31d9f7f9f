"""Proposition 1, as printed and as corrected. Each bound is tried with its own learning rate."""

import numpy as np

from bandshare.display.charts import Axis, Chart
from bandshare.reproduce import measures
from bandshare.reproduce.study import Check, Claim, Interval, Study, guide, points, share_of
from bandshare.reproduce.trials import Keys, Lab, Trial, graphical, variant
from bandshare.theory.games.regrets import DELTA
from bandshare_channel.arrays import Floats

RATES: dict[str, Keys] = {"printed": {"rule": variant("PrintedRate")}, "corrected": {"gamma": "proposition-1"}}
PAPERS_GRAPHS: dict[str, Keys] = {f"R = {radius}": {"topology.radius": radius} for radius in (1.2, 2)}
COMPLETE_GRAPHS: dict[str, Keys] = {
    f"Clique {users}": {"topology": {"kind": "complete"}, "groups.0.count": users} for users in (10, 50)
}
GRAPHS = PAPERS_GRAPHS | COMPLETE_GRAPHS
SMALLEST_DRAWN = 0.001


def trial(bound: str, graph: str) -> Trial:
    rate = {f"groups.0.{key}": value for key, value in RATES[bound].items()}
    return graphical(f"{graph}, {bound} rate", measures.regret, more=GRAPHS[graph] | rate)


def study(lab: Lab) -> Study:
    ratios = {bound: {graph: lab.play(trial(bound, graph))[bound] for graph in GRAPHS} for bound in RATES}
    ends = -0.5, len(GRAPHS) - 0.5
    series = [
        points(
            bound.capitalize(),
            np.arange(len(GRAPHS)) + shift,
            list(map(_span, ratios[bound].values())),
            index,
            joined=False,
        )
        for index, (bound, shift) in enumerate(zip(RATES, (-0.08, 0.08), strict=True))
    ]
    return Study(
        "The regret bound",
        f"100 rounds with y = (0.2, 0.3, 0.5) and δ = {DELTA}, on the paper's random graphs and on complete ones. The "
        "printed bound is tried with the printed learning rate, and the corrected bound with the corrected rate.",
        [
            Chart(
                "regret",
                "The worst user of a run",
                Axis("Graph", *ends, names=list(GRAPHS)),
                Axis("Regret over its bound", scale="log"),
                [*series, guide("The bound", ends, [1, 1])],
                note="Each mark is the median run, and its whiskers reach the best run and the worst.",
            )
        ],
        [bounded(bound, each) for bound, each in ratios.items()],
        trial("corrected", "Clique 10"),
        whole_rerun=True,
    )


def _span(ratios: Floats) -> Interval:
    """A regret can be 0 or less, which a logarithmic axis has no place for."""
    return Interval(*np.quantile(np.maximum(ratios, SMALLEST_DRAWN), [0.5, 0, 1]).tolist())


def bounded(bound: str, ratios: dict[str, Floats]) -> Claim:
    checks = {
        graph: Check(f"Share of runs with every user within it, {graph}", share_of(ratio <= 1), least=1 - DELTA)
        for graph, ratio in ratios.items()
    }
    return Claim(
        f"regret-{bound}",
        f"Paper, Proposition 1, {bound}",
        f"With probability 1 − δ, every user's regret is within the {bound} bound.",
        [checks[graph] for graph in PAPERS_GRAPHS],
        wider=[checks[graph] for graph in COMPLETE_GRAPHS],
    )
