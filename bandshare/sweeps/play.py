"""How seeds are played: as machine code where that pays and gives the interpreter's rounds, and else interpreted."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, tee
from time import process_time
from typing import Any, Generic, NamedTuple, TypeVar

from bandshare.compiler.program import NO_QUICKER, CannotCompileError, Program, Verdict
from bandshare.sweeps import scouting
from bandshare.sweeps.folds import Fold, FoldOf, Result, fold_side_by_side, in_parts
from bandshare.sweeps.interpreting import interpreted_together
from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare.sweeps.pool import WorkerPool, batch_size, each_seed
from bandshare_agents.registry import POLICY
from bandshare_channel.block import rounds_in_a_block
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import BandshareError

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
A_POLICY = "onnxruntime plays a policy"
BY_CHOICE = (TOO_SMALL, NOT_WANTED, NO_QUICKER, A_POLICY)
"""With any other reason, the machine code was wanted and could not be used."""


class Answer(NamedTuple):
    """What a worker made of some seeds."""

    batches: list[Any]
    gave_up: str = ""
    """Why the machine code left these seeds to the interpreter, if it did."""
    verdict: Verdict | None = None
    """That of the second check, which comes with a setting's first answer."""
    together: int | None = None
    """How many runs to interpret side by side, if the first of these seeds was played to find that out."""


Job = tuple[int, Sequence[int], "partial[Answer]"]
"""A setting's position, some of its seeds, and the call that plays them."""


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
    scouted: int = 0
    """So many of the first that were left went to the jobs that find `interpreted_together`."""
    interpreted_together: int = MOST_RUNS_SIDE_BY_SIDE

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

    def most_side_by_side(self, most_users: int) -> int:
        users = self.experiment.users
        cells = users * min(self.experiment.world.rounds, rounds_in_a_block(users))
        return max(1, min(most_users // users, CELLS_SIDE_BY_SIDE // cells, MOST_RUNS_SIDE_BY_SIDE))

    def compiled_together(self, workers: int) -> int:
        holds_more_state = any(rule.knows_neighbours for rule in self.experiment.rules)
        most_users = USERS_SIDE_BY_SIDE // 2 if holds_more_state else USERS_SIDE_BY_SIDE
        return self.evenly(self.most_side_by_side(most_users), workers)

    def evenly(self, most: int, workers: int) -> int:
        """The size, up to `most`, of parts that give every worker as many runs."""
        shared_out = math.ceil((len(self.left) - self.scouted) / workers)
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
        """Each setting's position, with a batch of its seeds and what they gave. The way of playing alters no batch.

        A setting's batches come in order, but may have those of other settings between them.
        """
        self._try_compiling(settings)
        unplayed = dict(enumerate(settings))
        while unplayed:
            yield from self._played(unplayed, self._scouting_jobs(unplayed))
            unplayed = yield from self._played(unplayed, self._jobs(unplayed))

    def _played(
        self, settings: dict[int, Seeds], planned: Iterator[Job]
    ) -> Generator[tuple[int, Sequence[int], Gathered], None, dict[int, Seeds]]:
        """Returns the settings whose machine code failed its second check. Nothing that they gave is passed on."""
        refuted = {}
        jobs, to_submit = tee(planned)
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
            if answer.together:
                setting.interpreted_together = min(setting.interpreted_together, answer.together)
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
            elif POLICY in rules_of(setting):
                setting.verdict = Verdict(None, A_POLICY)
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
        return partial(_verdict, rounds=max(3, int(checked)), together=setting.compiled_together(self.pool.size))

    def _scouting_jobs(self, settings: dict[int, Seeds]) -> Iterator[Job]:
        """The first batch of each interpreted setting, or as many as it takes to keep all workers busy."""
        interpreted = {index: each for index, each in settings.items() if each.left and not each.verdict.program}
        for index, setting in interpreted.items():
            most = min(len(setting.left), setting.most_side_by_side(scouting.MOST_USERS))
            setting.interpreted_together = most
            if most == 1:
                continue
            size = setting.batch_size
            setting.scouted = min(len(setting.left), size * math.ceil(self.pool.size / len(interpreted)))
            call = partial(_scout_and_play, self.fold_of, self.gather, most)
            for first in range(0, setting.scouted, size):
                yield index, setting.left[first : first + size], call

    def _jobs(self, settings: dict[int, Seeds]) -> Iterator[Job]:
        for index, setting in settings.items():
            size = setting.batch_size
            program = setting.verdict.program
            left = setting.left[setting.scouted :]
            if not left:
                continue
            if program:
                together = setting.compiled_together(self.pool.size)
                step = size * max(1, round(together / size))
            else:
                together = setting.interpreted_together
                batches_of_a_part = math.ceil(setting.evenly(together, self.pool.size) / size)
                batches_that_fit = max(1, together // size)
                step = size * min(batches_of_a_part, batches_that_fit)
            call = partial(_play, self.fold_of, self.gather, size, program, together)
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


def _scout_and_play(
    fold_of: FoldOf,
    gather: Callable[[Iterable[Any]], Gathered],
    most: int,
    experiment: Experiment,
    seeds: Sequence[int],
) -> Answer:
    """One batch. Its first seed shows how many runs to interpret side by side."""
    ((first, together),) = each_seed(partial(scouting.scouted, fold_of, most), experiment, seeds[:1])
    others = interpreted_together(fold_of, experiment, seeds[1:], together)
    return Answer([gather(chain([first], others))], together=together)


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

    if not program:
        return Answer(gathered(interpreted_together(fold_of, experiment, seeds, together)))
    try:
        return Answer(gathered(_compiled(experiment, seeds, fold_of, program, together)))
    except (CannotCompileError, BandshareError) as error:  # the interpreter will raise the second, with its seed
        reason = str(error)
    return Answer(gathered(interpreted_together(fold_of, experiment, seeds, 1)), reason)


def _compiled(
    experiment: Experiment, seeds: Sequence[int], fold_of: FoldOf, program: Program, together: int
) -> Iterator[Any]:
    from bandshare.compiler.driver.engine import engines_for

    for part in in_parts(seeds, round(len(seeds) / together)):
        for engine in engines_for([experiment.with_seed(seed) for seed in part], program):
            yield from fold_side_by_side(fold_of, engine)
