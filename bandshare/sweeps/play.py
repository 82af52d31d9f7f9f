"""How seeds are played: as machine code where that pays and gives the interpreter's rounds, and else interpreted."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, tee
from time import process_time
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from bandshare.compiler.program import NO_QUICKER, CannotCompileError, Program, Verdict
from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare.sweeps.pool import WorkerPool, batch_size, each_seed
from bandshare_channel.block import Block, rounds_in_a_block
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_protocol.errors import BandshareError

Result = TypeVar("Result", covariant=True)
Gathered = TypeVar("Gathered")

LEAST_WORK = 2_000_000
LEAST_WORK_OF_A_SETTING = 200_000
"""Below either, the interpreter is done before the machine code is loaded and checked. See `Seeds.work`."""
STEPS_OF_A_ROUND = 15
STEPS_OF_A_RADIO_ROUND = 500
CHECKED_SHARE = 0.02
MOST_CHECKED_AGENT_ROUNDS = 50_000
"""Of the first check, which comes before anything is known of what the sweep costs."""
TIME_FOR_CHECKING = 0.1
"""The share of a setting's processor time within which a second check goes on to the late rounds."""
USERS_SIDE_BY_SIDE = 4000
MOST_RUNS_SIDE_BY_SIDE = 200
CELLS_SIDE_BY_SIDE = 1 << 23
"""Enough users to hide the cost of a round's NumPy calls, and few enough for the processor's cache."""
TOO_SMALL = "the sweep is too small to gain from compiling"
NOT_WANTED = "compiling was turned off"
BY_CHOICE = (TOO_SMALL, NOT_WANTED, NO_QUICKER)
"""With any other reason, the machine code was wanted and could not be used."""


class Fold(Protocol[Result]):
    """Takes one run's blocks in order, and keeps no reference into them."""

    def add(self, block: Block) -> bool | None:
        """True if it needs no more."""

    def result(self) -> Result: ...


FoldOf = Callable[[Experiment], Fold[Any]]


class Answer(NamedTuple):
    """What a worker made of some seeds."""

    batches: list[Any]
    gave_up: str = ""
    """Why the machine code left these seeds to the interpreter, if it did."""
    verdict: Verdict | None = None
    """That of the second check, which comes with a setting's first answer."""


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
        users = self.experiment.users
        shared_out = math.ceil(len(self.left) / workers)
        cells = users * min(self.experiment.world.rounds, rounds_in_a_block(users))
        holds_more_state = any(rule.knows_neighbours for rule in self.experiment.rules)
        weight = 2 * users if holds_more_state else users
        most = max(1, min(USERS_SIDE_BY_SIDE // weight, CELLS_SIDE_BY_SIDE // cells, MOST_RUNS_SIDE_BY_SIDE))
        even_parts = math.ceil(shared_out / most)
        return math.ceil(shared_out / even_parts)

    def next_of(self, answers: Iterator[Gathered]) -> Gathered:
        """An error names the setting."""
        try:
            return next(answers)
        except BandshareError as error:
            raise type(error)(f"With {self.label}. {error}" if self.label else str(error)) from None

    @property
    def fell_back(self) -> bool:
        """Whether some of its runs were interpreted although machine code was wanted."""
        return self.compiled < len(self.left) and self.verdict.reason not in BY_CHOICE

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
        refuted = yield from self._played(dict(enumerate(settings)))
        yield from self._played(refuted)

    def _played(
        self, settings: dict[int, Seeds]
    ) -> Generator[tuple[int, Sequence[int], Gathered], None, dict[int, Seeds]]:
        """Returns the settings whose machine code failed its second check. Nothing that they gave is passed on."""
        refuted = {}
        jobs, to_submit = tee(self._jobs(settings))
        answers = self.pool.map_batches((call, settings[at].packed, seeds) for at, seeds, call in to_submit)
        for index, seeds, _ in jobs:
            setting = settings[index]
            answer = setting.next_of(answers)
            if answer.verdict:
                setting.verdict = answer.verdict
                if not answer.verdict.program:
                    refuted[index] = setting
            if index in refuted:
                continue
            if answer.gave_up:
                setting.verdict = setting.verdict._replace(reason=answer.gave_up)
            elif setting.verdict.program:
                setting.compiled += len(seeds)
            for first, batch in zip(range(0, len(seeds), setting.batch_size), answer.batches, strict=True):
                yield index, seeds[first : first + setting.batch_size], batch
        return refuted

    def _try_compiling(self, settings: Sequence[Seeds]) -> None:
        def rules_of(setting: Seeds) -> tuple[str, ...]:
            return tuple(rule.name for rule in setting.experiment.rules)

        work = Counter[tuple[str, ...]]()
        worth = []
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
        rounds = setting.experiment.world.rounds
        users = setting.experiment.users
        if self.compiled:
            return partial(_verdict, rounds=rounds, together=None)
        checked = min(CHECKED_SHARE * len(setting.left) * rounds, MOST_CHECKED_AGENT_ROUNDS / users)
        return partial(_verdict, rounds=max(3, int(checked)), together=setting.side_by_side(self.pool.size))

    def _jobs(self, settings: dict[int, Seeds]) -> Iterator[tuple[int, Sequence[int], "partial[Answer]"]]:
        for index, setting in settings.items():
            size = setting.batch_size
            program = setting.verdict.program
            left = setting.left
            together = setting.side_by_side(self.pool.size) if program else 1
            call = partial(_play, self.fold_of, self.gather, size, program, together)
            step = size * max(1, round(together / size))
            for first in range(0, len(left), step):
                checks = first == 0 and program and setting.verdict.checked_rounds < setting.experiment.world.rounds
                job = partial(_play_and_check, call, setting.verdict, len(left)) if checks else call
                yield index, left[first : first + step], job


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


def _play_and_check(
    play: "partial[Answer]", verdict: Verdict, runs: int, experiment: Experiment, seeds: Sequence[int]
) -> Answer:
    """These seeds show what all the `runs` will cost, and so how many rounds the check can afford."""
    from bandshare.compiler.check import checked_further
    from bandshare.compiler.native.jit import load

    assert verdict.program
    load(verdict.program)  # which a worker does only once
    began = process_time()
    answer = play(experiment, seeds)
    seconds_of_all = (process_time() - began) * runs / len(seeds)
    return answer._replace(verdict=checked_further(verdict, experiment, seeds, TIME_FOR_CHECKING * seconds_of_all))


def _play(
    fold_of: FoldOf,
    gather: Callable[[Iterable[Any]], Gathered],
    size: int,
    program: Program | None,
    together: int,
    experiment: Experiment,
    seeds: Sequence[int],
) -> Answer:
    """Each batch of the answer has `size` seeds."""

    def gathered(results: Iterator[Any]) -> list[Gathered]:
        return [gather(islice(results, size)) for _ in range(0, len(seeds), size)]

    reason = ""
    if program:
        try:
            return Answer(gathered(_compiled(experiment, seeds, fold_of, program, together)))
        except (CannotCompileError, BandshareError) as error:  # the interpreter will raise the second, with its seed
            reason = str(error)
    return Answer(gathered(each_seed(partial(interpreted, fold_of), experiment, seeds)), reason)


def _compiled(
    experiment: Experiment, seeds: Sequence[int], fold_of: FoldOf, program: Program, together: int
) -> Iterator[Any]:
    from bandshare.compiler.driver.engine import engines_for

    parts = max(1, round(len(seeds) / together))
    step = math.ceil(len(seeds) / parts)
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
