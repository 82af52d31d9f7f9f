"""What a worker takes from one run. Payoffs are the expected ones, whatever feedback the users had."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandshare.theory.judging.observer import Observer, RoundMetrics
from bandshare.theory.judging.yardsticks import yardsticks
from bandshare_channel.block import Block
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import RunError

Measured = Mapping[str, ArrayLike]


class PlayedRun(NamedTuple):
    experiment: Experiment
    block: Block
    """All its rounds."""

    def judged(self) -> tuple[RoundMetrics, Observer]:
        observer = Observer(self.experiment.network)
        return observer.judge(self.block), observer


class WholeRun:
    """Keeps a run's blocks, and takes a measure of them in the end."""

    def __init__(self, measure: Callable[[PlayedRun], Measured], experiment: Experiment) -> None:
        self._measure = measure
        self._experiment = experiment
        self._blocks: list[Block] = []

    def add(self, block: Block) -> None:
        self._blocks.append(Block(block.first, **{name: values.copy() for name, values in block.columns.items()}))

    def result(self) -> Measured:
        return self._measure(PlayedRun(self._experiment, Block.joined(self._blocks)))


class Wait:
    """The first round at an equilibrium. The run need go no further."""

    def __init__(self, experiment: Experiment) -> None:
        self._observer = Observer(experiment.network)
        self._rounds = experiment.world.rounds
        self._wait = -1

    def add(self, block: Block) -> bool:
        if self._wait < 0:
            nash = self._observer.judge(block).nash
            if nash.any():
                self._wait = block.first + int(nash.argmax())
        return self._wait >= 0

    def result(self) -> Measured:
        if self._wait < 0:
            raise RunError(f"No equilibrium was reached in {self._rounds:,} rounds, so the wait is unknown.")
        return {"wait": self._wait}


def curves(run: PlayedRun) -> Measured:
    metrics, _ = run.judged()
    return {"nash": metrics.nash, "jain": metrics.jain, "moving": metrics.switches > 0}


def occupancy(run: PlayedRun) -> Measured:
    return {"occupancy": run.judged()[0].occupancy}


def long_run_share(run: PlayedRun) -> Measured:
    nash = run.judged()[0].nash
    return {"share": nash[len(nash) // 2 :].mean()}


def allocation(run: PlayedRun) -> Measured:
    """Volatility covers the whole run, and the other measures its last round."""
    experiment, block = run
    metrics, observer = run.judged()
    graph = experiment.graph
    welfare = metrics.welfare[-1]
    rate = observer.switches / observer.chances_to_switch
    return {
        "conflicts": np.equal(*block.band[-1][graph.edges.T]).mean(),
        "shares": metrics.occupancy[-1] / graph.size,
        "volatility": observer.volatility(),
        "connected_volatility": (rate * (1 - rate))[graph.degrees > 0].mean(),
        "per_link": welfare / graph.degrees.sum(),
        "per_user": welfare / graph.size,
    }


def anarchy(run: PlayedRun) -> Measured:
    """Each round's welfare against the exact optimum for that round's quality."""
    experiment, block = run
    metrics, observer = run.judged()
    ranked = np.sort(observer.schedule.availability(0, block.rounds))  # the order of bands leaves the optimum alone
    spectra, spectrum_of = np.unique(ranked, axis=0, return_inverse=True)
    found = (yardsticks(experiment.network, spectrum, np.ones(experiment.users, bool)) for spectrum in spectra)
    optima = [each.optimum for each in found if each]  # other trials meet the same graphs, and yardsticks are kept
    if not all(optimum.exact for optimum in optima):
        raise RunError("The graph is too dense for an exact optimum, so its price of anarchy is unknown.")
    best = np.array([optimum.welfare for optimum in optima])[spectrum_of.ravel()]
    switched = block.band[1:] != block.band[:-1]
    moving = np.append(np.nan, switched[:, experiment.graph.degrees > 0].mean(axis=1))
    return {"price": best / metrics.welfare, "moving": moving}


def cheating(run: PlayedRun) -> Measured:
    experiment = run.experiment
    payoffs = run.block.throughput
    (cheater,) = np.flatnonzero(experiment.group_of == 1).tolist()
    return {"cheater": payoffs[:, cheater], "neighbours": payoffs[:, experiment.graph.neighbours(cheater)].mean(axis=1)}


def regret(run: PlayedRun) -> Measured:
    """The greatest ratio of a user's regret to its bound. A user with no neighbours has no regret."""
    tally = run.judged()[1].regrets
    assert tally is not None
    found = tally.result()
    connected = run.experiment.graph.degrees > 0
    bounds = {"printed": found.printed_bound, "corrected": found.bound}
    return {name: (found.regret[connected] / bound[connected]).max() for name, bound in bounds.items()}


def advantage(run: PlayedRun) -> Measured:
    """What a link pays the first group, less what it pays the second."""
    experiment, block = run
    paid = np.bincount(experiment.group_of, block.throughput.mean(axis=0))
    residents, mutants = paid / np.bincount(experiment.group_of, experiment.graph.degrees)
    return {"advantage": residents - mutants}


def unrest(run: PlayedRun) -> Measured:
    """Each round's share of users who would gain by moving, and the last bands of the second group."""
    experiment, block = run
    availability = experiment.network.schedule.availability(0, block.rounds)
    options = np.asarray(experiment.network.game.model.alternatives(availability, block.actions()))
    mutants = (experiment.group_of == 1) & (experiment.graph.degrees > 0)
    return {
        "unrest": (options.max(axis=2) > block.throughput).mean(axis=1),
        "mutant_bands": np.where(mutants, block.band[-1], np.nan),
    }
