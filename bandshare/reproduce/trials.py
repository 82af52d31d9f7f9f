"""Trials, the lab that plays them, and the two papers' settings as trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from bandshare.reproduce import measures
from bandshare.scenarios import open_scenario
from bandshare.sweeps.folds import FoldOf
from bandshare.sweeps.interpreting import interpreted
from bandshare.sweeps.play import fold_seeds
from bandshare.sweeps.pool import WorkerPool
from bandshare_channel.arrays import Floats
from bandshare_experiment.experiment import Experiment

RunMeasure = Callable[[measures.PlayedRun], measures.Measured] | type[measures.Wait]
Samples = dict[str, Floats]
"""What a measure gave for each run, by name. The first axis is the seed, from 0."""

FEWEST_RUNS = 2
FEWEST_COMPILED = 50
Keys = dict[str, Any]
"""Those of a scenario, as --set takes them."""

USERS = {"network1": 50, "network2": 10}
EXPECTED: Keys = {"spectrum.feedback": "expected"}
NOISY: Keys = {"spectrum.feedback": "measured", "spectrum.slots": 1000, "payoff.mac": "contention"}
LASTRA: Keys = {"rule": "lastra"}

UNIFORM, MILD, STEEP = [1 / 3] * 3, [0.2, 0.3, 0.5], [0.1, 0.2, 0.7]
QUALITIES = {"uniform": UNIFORM, "0.2, 0.3, 0.5": MILD, "0.1, 0.2, 0.7": STEEP}
RADII = (0.8, 1, 1.2, 1.5, 2)
GRAPHS = 100


@dataclass(frozen=True)
class Trial:
    """One setting of a built-in scenario, and what to measure in each of its runs."""

    label: str = field(repr=False)
    scenario: str
    settings: Keys
    measure: RunMeasure
    runs: int

    def experiment(self) -> Experiment:
        return Experiment.build(open_scenario(self.scenario, self.settings | {"seed": 0}))

    @property
    def fold_of(self) -> FoldOf:
        return self.measure if isinstance(self.measure, type) else partial(measures.WholeRun, self.measure)

    def one_run(self, seed: int = 0) -> Any:
        return interpreted(self.fold_of, self.experiment().with_seed(seed))


@dataclass
class Lab:
    """Plays trials on a pool of workers. `thinning` divides the runs of each.

    Its copies may be used in other threads, and a trial that several of them ask for is played once.
    """

    pool: WorkerPool
    thinning: float = 1
    played: list[Trial] = field(default_factory=list)
    _samples: dict[str, tuple[Lock, Samples]] = field(default_factory=dict)

    def runs(self, trial: Trial) -> int:
        return max(FEWEST_RUNS, round(trial.runs / self.thinning))

    def play(self, trial: Trial) -> Samples:
        self.played.append(trial)
        lock, samples = self._samples.setdefault(repr(trial), (Lock(), {}))
        with lock:
            if not samples:
                runs = self.runs(trial)
                experiment = trial.experiment()
                # Trials share their rules' machine code, so it pays even for one that would be too small as a sweep.
                compiled = True if runs >= FEWEST_COMPILED else None
                rows = [*fold_seeds(self.pool, trial.fold_of, experiment, range(runs), compiled)]
                samples |= {name: np.array([row[name] for row in rows], np.float64) for name in rows[0]}
        return samples


def variant(name: str) -> str:
    return f"{Path(__file__).with_name('variants.py')}:{name}"


def network(
    label: str,
    scenario: str,
    group: Keys = LASTRA,
    world: Keys = EXPECTED,
    *,
    rounds: int = 1000,
    runs: int = 1000,
    measure: RunMeasure = measures.curves,
) -> Trial:
    """One rule on Network 1 or 2."""
    settings = {"rounds": rounds, "groups.0": {"count": USERS[scenario], **group}, **world}
    return Trial(label, scenario, settings, measure, runs)


def exploring(scenario: str, epsilon: float, rounds: int, runs: int, measure: RunMeasure) -> Trial:
    group = LASTRA | {"epsilon": epsilon}
    return network(f"LASTra, ε = {epsilon:g}", scenario, group, rounds=rounds, runs=runs, measure=measure)


def graphical(
    label: str,
    measure: RunMeasure,
    quality: Sequence[float] = MILD,
    radius: float = 1.2,
    more: Keys | None = None,
    runs: int = GRAPHS,
) -> Trial:
    settings = {"spectrum.availability": list(quality), "topology.radius": radius, **(more or {})}
    return Trial(label, "graphical", settings, measure, runs)
