"""How seeds are played: as machine code where that pays and gives the interpreter's rounds, and else interpreted."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, tee
from typing import Any, Generic, Protocol, TypeVar

from bandshare.compiler.program import CannotCompileError, Program, Verdict
from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare.sweeps.pool import WorkerPool, batch_size, each_seed
from bandshare_channel.block import Block, rounds_in_a_block
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.memory_engine import MemoryEngine
from bandshare_protocol.errors import BandshareError

Result = TypeVar("Result", covariant=True)
Gathered = TypeVar("Gathered")

LEAST_WORK, LEAST_WORK_OF_A_SETTING = 2_000_000, 200_000
"""Below this, the interpreter is done before the machine code is loaded and checked. See `Seeds.work`."""
STEPS_OF_A_ROUND, STEPS_OF_A_RADIO_ROUND = 15, 500
CHECKED_SHARE, MOST_CHECKED_AGENT_ROUNDS = 0.02, 50_000
USERS_SIDE_BY_SIDE, MOST_RUNS_SIDE_BY_SIDE, CELLS_SIDE_BY_SIDE = 4000, 200, 1 << 23
"""Enough users to hide the cost of a round's NumPy calls, and few enough for the processor's cache."""
TOO_SMALL, NOT_WANTED = "the sweep is too small to gain from compiling", "compiling was turned off"


class Fold(Protocol[Result]):
    """Takes one run's blocks in order, and keeps no reference into them."""

    def add(self, block: Block) -> bool | None:
        """True if it needs no more."""

    def result(self) -> Result: ...


FoldOf = Callable[[Experiment], Fold[Any]]


@dataclass
class Seeds:
    """Those of one experiment that are to be played, and in the end how they were."""

    experiment: Experiment
    packed: PackedExperiment
    all: Sequence[int]
    done: int = 0
    """So many of the first were played before."""
    label: str = ""
    verdict: Verdict = field(default_factory=lambda: Verdict(None, TOO_SMALL))
    compiled: int = 0

    @property
    def left(self) -> Sequence[int]:
        return self.all[self.done :]

    @property
    def batch_size(self) -> int:
        return batch_size(self.experiment, len(self.all))

    @property
    def work(self) -> float:
        """Roughly the interpreter's time, in steps of a cheap rule on three bands."""
        world = self.experiment.world
        of_the_medium = STEPS_OF_A_RADIO_ROUND if world.propagation else STEPS_OF_A_ROUND
        return len(self.left) * world.rounds * (of_the_medium + self.experiment.users * max(1, world.bands / 3))

    def side_by_side(self, workers: int) -> int:
        users, shared_out = self.experiment.users, -(-len(self.left) // workers)
        cells = users * min(self.experiment.world.rounds, rounds_in_a_block(users))
        weight = users * (1 + any(rule.knows_neighbours for rule in self.experiment.rules))  # they hold more state
        most = max(1, min(USERS_SIDE_BY_SIDE // weight, CELLS_SIDE_BY_SIDE // cells, MOST_RUNS_SIDE_BY_SIDE))
        return -(-shared_out // -(-shared_out // most))  # in even parts

    def next_of(self, answers: Iterator[Gathered]) -> Gathered:
        """An error names the setting."""
        try:
            return next(answers)
        except BandshareError as error:
            raise type(error)(f"With {self.label}. {error}" if self.label else str(error)) from None

    def way(self) -> dict[str, Any]:
        """As a sweep's summary has it."""
        return {
            "compiled": self.compiled,
            "interpreted": len(self.left) - self.compiled,
            "checked_rounds": self.verdict.checked_rounds,
            "reason": self.verdict.reason or None,
        }


@dataclass
class Player(Generic[Gathered]):
    """`gather` joins the results of one batch of seeds. Both functions must be importable by the workers."""

    pool: WorkerPool
    fold_of: FoldOf
    gather: Callable[[Iterable[Any]], Gathered]
    compiled: bool | None = None
    """True compiles even a small sweep, and False none."""

    def batches(self, settings: Sequence[Seeds]) -> Iterator[tuple[int, Sequence[int], Gathered]]:
        """Each setting's position, with a batch of its seeds and what they gave. The way of playing alters no batch."""
        self._try_compiling(settings)
        jobs, to_submit = tee(self._jobs(settings))
        results = self.pool.map_batches((call, settings[at].packed, seeds) for at, seeds, call in to_submit)
        for index, seeds, _ in jobs:
            setting = settings[index]
            gathered, reason = setting.next_of(results)
            if reason:
                setting.verdict = setting.verdict._replace(reason=reason)
            elif setting.verdict.program:
                setting.compiled += len(seeds)
            for first, batch in zip(range(0, len(seeds), setting.batch_size), gathered, strict=True):
                yield index, seeds[first : first + setting.batch_size], batch

    def _try_compiling(self, settings: Sequence[Seeds]) -> None:
        def rules_of(setting: Seeds) -> tuple[str, ...]:
            return tuple(rule.name for rule in setting.experiment.rules)

        work, worth = Counter[tuple[str, ...]](), []
        for setting in settings:
            work[rules_of(setting)] += int(setting.work)
        for setting in settings:
            gains = work[rules_of(setting)] >= LEAST_WORK and setting.work >= LEAST_WORK_OF_A_SETTING
            if self.compiled is False:
                setting.verdict = Verdict(None, NOT_WANTED)
            elif setting.left and (gains or self.compiled):
                worth.append(setting)
        verdicts = self.pool.map_batches((self._trial(each), each.packed, each.left) for each in worth)
        for setting in worth:
            setting.verdict = setting.next_of(verdicts)

    def _trial(self, setting: Seeds) -> Callable[[Experiment, Sequence[int]], Verdict]:
        rounds, users = setting.experiment.world.rounds, setting.experiment.users
        if self.compiled:
            return partial(_verdict, rounds=rounds, together=None)
        checked = min(CHECKED_SHARE * len(setting.left) * rounds, MOST_CHECKED_AGENT_ROUNDS / users)
        return partial(_verdict, rounds=max(3, int(checked)), together=setting.side_by_side(self.pool.size))

    def _jobs(self, settings: Sequence[Seeds]) -> Iterator[tuple[int, Sequence[int], "partial[Any]"]]:
        for index, setting in enumerate(settings):
            size, program, left = setting.batch_size, setting.verdict.program, setting.left
            together = setting.side_by_side(self.pool.size) if program else 1
            call = partial(_play, self.fold_of, self.gather, size, program, together)
            step = size * max(1, round(together / size))
            yield from ((index, left[first : first + step], call) for first in range(0, len(left), step))


def fold_seeds(
    pool: WorkerPool,
    fold_of: Callable[[Experiment], Fold[Result]],
    experiment: Experiment,
    seeds: Sequence[int],
    compiled: bool | None = None,
) -> Iterator[Result]:
    """The result of each seed's run, in order."""
    for _, _, results in Player(pool, fold_of, list, compiled).batches(
        [Seeds(experiment, PackedExperiment.of(experiment), seeds)]
    ):
        yield from results


def _verdict(experiment: Experiment, seeds: Sequence[int], rounds: int, together: int | None) -> Verdict:
    from bandshare.compiler.check import verdict_on

    return verdict_on(experiment, seeds, rounds, together)


def _play(
    fold_of: FoldOf,
    gather: Callable[[Iterable[Any]], Gathered],
    size: int,
    program: Program | None,
    together: int,
    experiment: Experiment,
    seeds: Sequence[int],
) -> tuple[list[Gathered], str]:
    """What each batch of `size` seeds gave, and why the machine code gave up, if it did."""

    def gathered(results: Iterator[Any]) -> list[Gathered]:
        return [gather(islice(results, size)) for _ in range(0, len(seeds), size)]

    reason = ""
    if program:
        try:
            return gathered(_compiled(experiment, seeds, fold_of, program, together)), ""
        except (CannotCompileError, BandshareError) as error:  # the interpreter will raise the second, with its seed
            reason = str(error)
    return gathered(each_seed(partial(interpreted, fold_of), experiment, seeds)), reason


def _compiled(
    experiment: Experiment, seeds: Sequence[int], fold_of: FoldOf, program: Program, together: int
) -> Iterator[Any]:
    from bandshare.compiler.engine import engines_for

    step = -(-len(seeds) // max(1, round(len(seeds) / together)))
    for first in range(0, len(seeds), step):
        for engine in engines_for([experiment.with_seed(seed) for seed in seeds[first : first + step]], program):
            folds = [fold_of(run) for run in engine.runs]
            for blocks in engine.blocks():
                if all([fold.add(block) for fold, block in zip(folds, blocks, strict=True)]):  # noqa: C419
                    break
            yield from (fold.result() for fold in folds)


def interpreted(fold_of: Callable[[Experiment], Fold[Result]], experiment: Experiment) -> Result:
    fold = fold_of(experiment)
    for block in MemoryEngine(experiment).blocks():
        if fold.add(block):
            break
    return fold.result()
