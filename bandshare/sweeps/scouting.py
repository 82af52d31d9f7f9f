"""How many interpreted runs to play side by side. A first run, played alone, shows what one takes.

No result depends on this.
"""

import gc
import sys
from time import process_time
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from bandshare.sweeps.folds import FoldOf, fold_alone
from bandshare_channel.medium.side_by_side import can_be_joined
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine

MOST_USERS = 500
"""Enough to hide the cost of a round's NumPy calls, and few enough that their rules stay in the processor's cache."""
MOST_BYTES = 128 << 20
MOST_SECONDS = 20
"""Runs side by side end together, so this bounds the wait for progress, and the work that Ctrl-C discards."""
LEAST_RUNS_AWAKE = 4
"""Where most rounds are skipped: how many runs must need an average round, for sharing it to pay."""
WITH_GLOBAL_GENERATORS = ("torch", "tensorflow")
"""A rule may seed such a generator as it starts. Nothing watches those, and runs side by side would share them."""


def scouted(fold_of: FoldOf, most: int, run: Experiment) -> tuple[Any, int]:
    """The run's result, and how many like it to play side by side, up to `most`."""
    began = process_time()
    fold = fold_of(run)
    engine = MemoryEngine(run)
    result = fold_alone(fold, engine)
    seconds = process_time() - began
    if not can_be_joined(run.network, run.roster) or _needs_the_process_to_itself(run):
        return result, 1
    if seconds * most > MOST_SECONDS:
        most = int(MOST_SECONDS / seconds)
    most = min(most, MOST_BYTES // _bytes_held_by(engine, fold))
    share_awake = 1 - engine.interpreter.skipped_rounds / engine.medium.round
    skipping_is_quicker = share_awake < 0.5 and most * share_awake < LEAST_RUNS_AWAKE
    return result, 1 if skipping_is_quicker else max(1, most)


def _needs_the_process_to_itself(run: Experiment) -> bool:
    """Code that is imported anew for each user has state that is not counted, and a switch to it is slow."""
    is_imported_anew = any(rule.code and rule.code.state.written for rule in run.rules)
    return is_imported_anew or any(library in sys.modules for library in WITH_GLOBAL_GENERATORS)


def _bytes_held_by(*holders: object) -> int:
    """Of all that they lead to, but for code. It stops counting once there is no room for a second run."""
    waiting = list(holders)
    counted = set()
    total = 0
    while waiting and 2 * total <= MOST_BYTES:
        value = waiting.pop()
        if id(value) not in counted and not isinstance(value, type | ModuleType):
            counted.add(id(value))
            total += sys.getsizeof(value, 0)
            waiting += _parts_of(value)
    return total


def _parts_of(value: object) -> list[object]:
    if isinstance(value, FunctionType):  # its globals are shared
        return [value.__closure__, value.__defaults__]
    if isinstance(value, np.ndarray):  # it tells the collector of neither
        return [value.base, *(value.flat if value.dtype == object else ())]
    return gc.get_referents(value)
