"""Plays an experiment's seeds on every core, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bandshare.sweeps.local_workers import LocalWorkers
from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import BandshareError, InputError

if TYPE_CHECKING:
    from bandshare.sweeps.cluster import Cluster

T = TypeVar("T")

AGENT_ROUNDS_IN_A_BATCH = 2_000_000
FEWEST_BATCHES = 32
MOST_SEEDS_IN_A_BATCH = 200
BATCHES_AHEAD = 3
"""For each worker. This bounds the answers that wait in memory for their turn."""


class WorkerPool:
    """Use it in a `with` block. Its functions must be importable by the workers, or be partials of such."""

    def __init__(self, workers: int | None = None, scheduler: str | None = None) -> None:
        if scheduler is None:
            self._workers: LocalWorkers | Cluster = LocalWorkers(workers)
        elif workers is None:
            from bandshare.sweeps import cluster

            self._workers = cluster.Cluster(scheduler)
        else:
            raise InputError("--workers counts processes here, and --scheduler uses a cluster's. Give only one.")

    @property
    def size(self) -> int:
        return self._workers.size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def map_batches(
        self, work: Iterable[tuple[Callable[[Experiment, Sequence[int]], T], PackedExperiment, Sequence[int]]]
    ) -> Iterator[T]:
        """`function(experiment, seeds)` for each piece of work, in order."""
        waiting: deque[Any] = deque()
        for function, packed, seeds in work:
            waiting.append(self._workers.submit(function, packed, seeds))
            while len(waiting) > BATCHES_AHEAD * self._workers.size:
                yield self._workers.result(waiting.popleft())
        while waiting:
            yield self._workers.result(waiting.popleft())


def batch_size(experiment: Experiment, runs: int) -> int:
    """Enough work to hide the cost of a call. The workers play no part in this, so that sums keep their order."""
    by_work = AGENT_ROUNDS_IN_A_BATCH // (experiment.users * experiment.world.rounds)
    return max(1, min(by_work, runs // FEWEST_BATCHES, MOST_SEEDS_IN_A_BATCH))


def each_seed(function: Callable[[Experiment], T], experiment: Experiment, seeds: Sequence[int]) -> Iterator[T]:
    """What a worker does with a batch. An error names its seed."""
    for seed in seeds:
        try:
            yield function(experiment.with_seed(seed))
        except BandshareError as error:
            raise type(error)(f"Seed {seed}: {error}") from None
