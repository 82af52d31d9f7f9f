"""Holds the machine code against the interpreter, before a sweep relies on it."""

import hashlib
from collections.abc import Sequence
from importlib.util import find_spec
from time import process_time

import numpy as np

from bandshare.compiler.driver.engine import engines_for
from bandshare.compiler.native.jit import load
from bandshare.compiler.program import NO_QUICKER, CannotCompileError, Program, Verdict
from bandshare.compiler.translations import program_for
from bandshare_channel.block import Block
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_protocol.errors import BandshareError

DIFFERS = "the machine code and the interpreter played seed {} differently, which is a fault in bandshare"
NO_LLVMLITE = "compiling needs the package llvmlite, which is not installed"
FEW_RUNS = 2
CLOCK_TICK = 1e-3
"""On some systems, a shorter check seems to take no time."""


def verdict_on(experiment: Experiment, seeds: Sequence[int], rounds: int, together: int | None = None) -> Verdict:
    """Plays up to two seeds for so many rounds, and compares every cell of the last with the interpreter's.

    Given how many runs would be played `together`, it also refuses machine code that would be slower.
    The machine code goes first. So a rule that prints or writes files is never interpreted here, and does that once.
    """
    if find_spec("llvmlite") is None:
        return Verdict(None, NO_LLVMLITE)
    try:
        program = program_for(experiment)
    except (CannotCompileError, BandshareError) as error:
        return Verdict(None, str(error))
    return _verdict_on_program(program, experiment, seeds, min(rounds, experiment.world.rounds), together)


def _verdict_on_program(
    program: Program, experiment: Experiment, seeds: Sequence[int], rounds: int, together: int | None
) -> Verdict:
    try:
        load(program)
        check_began = process_time()
        checked_seeds = seeds[:1] if together == 1 else seeds[:2]
        runs = [experiment.with_seed(seed) for seed in checked_seeds]
        compiled, seconds, were_joined = _played(runs, program, rounds)
        interpreter = MemoryEngine(runs[-1])
        began = process_time()
        if compiled != [cells_of(block) for block in interpreter.blocks(rounds)]:
            return Verdict(None, DIFFERS.format(runs[-1].world.seed))
    except (CannotCompileError, BandshareError) as error:
        return Verdict(None, str(error))
    sharing = together if together and were_joined else 1
    if together and sharing <= FEW_RUNS and seconds > sharing * (process_time() - began):
        return Verdict(None, NO_QUICKER)
    return Verdict(program, "", interpreter.medium.round, process_time() - check_began)


def checked_further(verdict: Verdict, experiment: Experiment, seeds: Sequence[int], seconds: float) -> Verdict:
    """Checks as many rounds as fit into what the last check left of these seconds, if those are more than it had."""
    seconds_per_round = max(verdict.check_seconds, CLOCK_TICK) / verdict.checked_rounds
    rounds = min(int((seconds - verdict.check_seconds) / seconds_per_round), experiment.world.rounds)
    if rounds <= verdict.checked_rounds:
        return verdict
    assert verdict.program
    return _verdict_on_program(verdict.program, experiment, seeds, rounds, None)


def _played(runs: list[Experiment], program: Program, rounds: int) -> tuple[list[dict[str, bytes]], float, bool]:
    """The last run's blocks, the seconds that its engine took, and whether it shared that engine."""
    for engine in engines_for(runs, program):
        began = process_time()
        cells = [cells_of(blocks[-1]) for blocks in engine.blocks(rounds)]
    return cells, process_time() - began, len(engine.runs) > 1


def cells_of(block: Block) -> dict[str, bytes]:
    """A digest of each column, since the rounds of a long run would not fit into memory."""
    return {name: hashlib.sha256(np.asarray(values).tobytes()).digest() for name, values in block.columns.items()}
