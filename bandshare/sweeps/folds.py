"""Feeds an engine's rounds to a fold for each run, which reduces them to that run's result."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from bandshare_channel.block import Block
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.in_memory.side_by_side import SideBySideEngine

Result = TypeVar("Result", covariant=True)


class Fold(Protocol[Result]):
    """Takes one run's blocks in order, and keeps no reference into them."""

    def add(self, block: Block) -> bool | None:
        """True if it needs no more."""

    def result(self) -> Result: ...


FoldOf = Callable[[Experiment], Fold[Any]]


def fold_alone(fold: Fold[Result], engine: MemoryEngine) -> Result:
    for block in engine.blocks():
        if fold.add(block):
            break
    return fold.result()


def fold_side_by_side(fold_of: FoldOf, engine: SideBySideEngine) -> Iterator[Any]:
    """The result of each of the engine's runs."""
    folds = [fold_of(run) for run in engine.runs]
    unfinished = list(range(len(folds)))
    for blocks in engine.blocks():
        unfinished = [run for run in unfinished if not folds[run].add(blocks[run])]
        if not unfinished:
            break
    return (fold.result() for fold in folds)


def in_parts(seeds: Sequence[int], parts: int) -> Iterator[Sequence[int]]:
    step = max(1, math.ceil(len(seeds) / max(1, parts)))
    return (seeds[first : first + step] for first in range(0, len(seeds), step))
