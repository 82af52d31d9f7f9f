"""Engines that play many seeds of one experiment in one medium, and give each the blocks that it would get alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing

from bandshare_channel.block import Block, Row, rounds_in_a_block
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_channel.medium.side_by_side import side_by_side
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.interpreter import Interpreter
from bandshare_experiment.in_memory.round_buffer import RoundBuffer


def joined_medium(runs: Sequence[Experiment]) -> QuickMedium | None:
    """None for a single run, and for runs that have to be played one by one."""
    return side_by_side([(run.network, run.roster) for run in runs]) if len(runs) > 1 else None


class SideBySideEngine(ABC):
    def __init__(self, runs: Sequence[Experiment], medium: QuickMedium) -> None:
        self.runs = runs
        self.medium = medium

    def blocks(self, until: int | None = None) -> Iterator[list[Block]]:
        """A block of each run, as MemoryEngine cuts them. Their arrays are written over by the next ones."""
        medium = self.medium
        users = self.runs[0].users
        rounds = medium.network.world.rounds
        last = min(until or rounds, rounds)
        buffer = RoundBuffer(len(self.runs), min(rounds_in_a_block(users), last), users)
        with closing(medium.game):
            while not medium.finished and medium.round < last:
                first = medium.round
                self._play(buffer, first, min(first + buffer.rounds, last))
                yield buffer.blocks(first, medium.round - first)

    @abstractmethod
    def _play(self, buffer: RoundBuffer, first: int, end: int) -> None:
        """Plays the rounds from `first` to before `end`, and writes those that it does not skip into the buffer."""


class InterpretedEngine(SideBySideEngine):
    """An error does not say which of the runs it is from."""

    def __init__(self, runs: Sequence[Experiment], medium: QuickMedium) -> None:
        super().__init__(runs, medium)
        self._interpreter = Interpreter(runs, medium)
        with self._interpreter.among_rules():
            self._interpreter.stations.start()

    def _play(self, buffer: RoundBuffer, first: int, end: int) -> None:
        medium = self.medium
        interpreter = self._interpreter

        def keep(row: Row) -> None:
            buffer.write(medium.round - 1 - first, row)

        with interpreter.among_rules():
            while medium.round < end:
                interpreter.play_round(keep)
                if medium.may_repeat:
                    interpreter.skip_rest(end)
        interpreter.check_shared_state()
