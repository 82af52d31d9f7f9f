"""Plays seeds with the interpreter: one alone, or several side by side with the results and errors of lone runs."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from bandshare.sweeps.folds import Fold, FoldOf, Result, fold_alone, fold_side_by_side, in_parts
from bandshare.sweeps.pool import each_seed
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.in_memory.side_by_side import InterpretedEngine, joined_medium
from bandshare_protocol.errors import BandshareError
from bandshare_protocol.user_code.context import UnrepeatableError


def interpreted(fold_of: Callable[[Experiment], Fold[Result]], experiment: Experiment) -> Result:
    return fold_alone(fold_of(experiment), MemoryEngine(experiment))


def interpreted_together(fold_of: FoldOf, experiment: Experiment, seeds: Sequence[int], most: int) -> Iterator[Any]:
    """Each seed's result, with at most so many runs side by side."""
    for part in in_parts(seeds, math.ceil(len(seeds) / most)):
        results = _side_by_side(fold_of, experiment, part) if len(part) > 1 else None
        yield from results or each_seed(partial(interpreted, fold_of), experiment, part)


def _side_by_side(fold_of: FoldOf, experiment: Experiment, seeds: Sequence[int]) -> list[Any] | None:
    """None if they cannot be joined, or if one fails. Played one by one, they then show which is the first to fail."""
    try:
        runs = [experiment.with_seed(seed) for seed in seeds]
        medium = joined_medium(runs)
        return list(fold_side_by_side(fold_of, InterpretedEngine(runs, medium))) if medium else None
    except BandshareError:
        _check_shared_state(experiment, seeds)
        return None


def _check_shared_state(experiment: Experiment, seeds: Sequence[int]) -> None:
    """A change to it stays, so playing the seeds again would blame the first of them."""
    try:
        for rule in experiment.rules:
            if rule.code:
                rule.code.check_unchanged()
    except UnrepeatableError as error:
        raise UnrepeatableError(f"One of the seeds {seeds[0]} to {seeds[-1]}: {error}") from None
