"""How often a verdict claims a difference among equals, and how often it finds a real one.

python -m benchmarks.verdicts            # made-up figures, through the code that words the verdicts
python -m benchmarks.verdicts --played   # real sweeps and comparisons of a rule whose parameter changes nothing
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import bandshare
from bandshare.results.comparisons.criterion import WELFARE
from bandshare.results.comparisons.verdict import HARM, Verdict
from bandshare.results.sweeps.best_setting import best_setting
from bandshare.results.sweeps.summary_file import Summary
from bandshare_channel.arrays import Floats

Draw = Callable[[np.random.Generator, int, int], Floats]
"""Gives [setting, seed] for so many settings and runs. All settings have the same mean."""


def _normal(random: np.random.Generator, settings: int, runs: int) -> Floats:
    """A seed is good or bad for all settings, as a random graph is."""
    return 10 + random.normal(size=runs) + random.normal(size=(settings, runs))


def _two_groups(random: np.random.Generator, settings: int, runs: int) -> Floats:
    return random.integers(2, size=(settings, runs)) + random.normal(0, 0.01, (settings, runs))


def _unequal_spreads(random: np.random.Generator, settings: int, runs: int) -> Floats:
    return 50 + random.normal(size=(settings, runs)) * np.geomspace(0.1, 10, settings)[:, None]


def _rounding(random: np.random.Generator, settings: int, runs: int) -> Floats:
    return (1 + random.random(runs)) * (1 + 1e-9 * random.random((settings, 1)))


def _skewed_against_steady(random: np.random.Generator, settings: int, runs: int) -> Floats:
    values = np.ones((settings, runs))
    values[1::2] = random.exponential(size=(settings // 2, runs))
    return values


SHAPES: dict[str, Draw] = {
    "normal": _normal,
    "skewed": lambda random, settings, runs: random.lognormal(0, 1.5, (settings, runs)),
    "0 or 1": lambda random, settings, runs: random.integers(2, size=(settings, runs)).astype(float),
    "two groups": _two_groups,
    "unequal spreads": _unequal_spreads,
    "rounding": _rounding,
}
BEYOND_THE_PROMISE: dict[str, Draw] = {"skewed against steady": _skewed_against_steady}
"""Equal in their means alone. No test of means holds its level for every such pair."""
_METRICS = (WELFARE, "throughput", "nash_share", "jain", "switches_per_user", HARM, "second_half_connected_welfare")

PLACEBO = '''
from random import Random
from bandshare import Rule

class Placebo(Rule):
    """`stream` only picks other random numbers, so all its values are equally good."""

    class Parameters(Rule.Parameters):
        stream: int = 0

    def start(self):
        self.own = Random(self.rng.getrandbits(40) * 1000 + self.parameters.stream)
        return self.own.randrange(self.bands)

    def choose(self, seen):
        return self.own.randrange(self.bands) if self.own.random() < 0.25 else seen.band
'''


@cache
def _summary(kind: str, settings: int, runs: int) -> Summary:
    key = "contender" if kind == "comparison" else "x"
    figures = {name: {"mean": 1.0 + at, "low": None, "runs": runs} for at, name in enumerate(_METRICS)}
    figures["net_throughput"] = figures["throughput"]
    names = [str(index) for index in range(settings)]
    entries = [{"labels": {key: name}, "rounds": 100, "figures": figures} for name in names]
    return {"kind": kind, "runs": runs, "settings": entries, "contenders": names}


def claims(summary: Summary, by_seed: Callable[[str], Floats]) -> bool:
    """Whether the headline of such a sweep or comparison says that any setting differs from another."""
    if summary["kind"] == "sweep":
        return best_setting(summary, by_seed).is_clear
    return " than " in Verdict(summary, by_seed).text.replace("fewer than", "")


def false_share(kind: str, draw: Draw, settings: int, runs: int, trials: int) -> float:
    """Every metric is drawn on its own, which gives a verdict the most chances to err."""
    random = np.random.default_rng([settings, runs])
    summary = _summary(kind, settings, runs)
    return float(np.mean([claims(summary, lambda _: draw(random, settings, runs)) for _ in range(trials)]))


def found_share(settings: int, runs: int, lead: float, trials: int) -> float:
    """How often a sweep rightly names the one setting that leads by so many standard deviations of a run."""
    random, found = np.random.default_rng([settings, runs]), 0
    leads = np.zeros((settings, 1))
    leads[-1] = lead
    for _ in range(trials):
        best = best_setting(
            _summary("sweep", settings, runs), lambda _: _normal(random, settings, runs) + leads, WELFARE
        )
        found += best.is_clear and best.setting == settings - 1
    return found / trials


def played_share(kind: str, settings: int, runs: int, trials: int) -> float:
    """The placebo is played on `trials` × `runs` seeds, and each stretch of `runs` seeds gets a verdict of its own."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "placebo.py").write_text(PLACEBO)
        rule = f"{folder}/placebo.py:Placebo"
        world = {"rounds": 30, "spectrum": {"availability": [0.2, 0.6, 0.7]}, "groups": [{"rule": rule, "count": 4}]}
        out = Path(folder) / "out"
        if kind == "sweep":
            result = bandshare.sweep(world, runs * trials, vary={"groups.0.stream": range(settings)}, out=out)
        else:
            contenders = [{"rule": rule, "stream": stream, "label": str(stream)} for stream in range(settings)]
            result = bandshare.compare(world | {"contenders": contenders}, runs=runs * trials, out=out)
        played = result.runs

    def by_seed(first: int, metric: str) -> Floats:
        return played[metric].to_numpy(float).reshape(settings, -1)[:, first : first + runs]

    summary = result.summary | {"runs": runs}
    return float(np.mean([claims(summary, partial(by_seed, first)) for first in range(0, runs * trials, runs)]))


def _print_made_up(trials: int) -> None:
    sizes = (2, 5, 10, 50)
    for kind, run_counts in product(("sweep", "comparison"), ((2, 4, 6), (10, 20, 100))):
        shares = {
            name: [np.mean([false_share(kind, draw, size, runs, trials) for runs in run_counts]) for size in sizes]
            for name, draw in (SHAPES | BEYOND_THE_PROMISE).items()
        }
        print(f"False claims (%) of a {kind} by its settings, over {trials} trials with each of {run_counts} runs")
        print((100 * pd.DataFrame(shares, sizes).T).round(1), end="\n\n", flush=True)
    cases = ((5, 5.0), (10, 2.0), (20, 1.0), (20, 2.0), (100, 0.5), (100, 1.0))
    found = {
        f"{runs} runs, lead {lead}": [found_share(size, runs, lead, trials) for size in sizes] for runs, lead in cases
    }
    print("Sweeps that name a truly better setting (%), by their settings")
    print((100 * pd.DataFrame(found, sizes).T).round())


def _print_played(trials: int) -> None:
    for kind, settings in (("sweep", 2), ("sweep", 10), ("comparison", 4)):
        share = played_share(kind, settings, 20, trials)
        print(f"A {kind} of {settings} placebos with 20 runs: {share:.1%} of {trials} claim a difference", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--played", action="store_true")
    parser.add_argument("--trials", type=int, help="for each figure: 200, or 400 with --played")
    asked = parser.parse_args()
    if asked.played:
        _print_played(asked.trials or 400)
    else:
        _print_made_up(asked.trials or 200)
