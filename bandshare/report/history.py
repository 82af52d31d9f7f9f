"""What a run's figures need from its rounds, read a part at a time. It can go on from where it stopped."""

from itertools import islice

import numpy as np

from bandshare.display.bins import Bins
from bandshare.display.style import COLOURS
from bandshare.report.link_map import LinkMap
from bandshare.report.moving_users import MovingLinks, MovingUsers
from bandshare.report.network import FrameLog
from bandshare.results.runs.run import Run
from bandshare.results.runs.run_summary import Reading
from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.planning.counts import equilibrium_counts
from bandshare_channel.world.graph import Graph

MOST_BANDS_AS_LINES = len(COLOURS)
MOST_GAMES_SOLVED = 24
MOST_EQUILIBRIA = 1000


def _frame_log_for(run: Run) -> type[FrameLog]:
    if run.network.moves:
        return MovingLinks if run.world.propagation else MovingUsers
    return LinkMap if run.world.propagation else FrameLog


class History:
    def __init__(self, run: Run, graph_round: int | None = None, reading: Reading | None = None) -> None:
        """Rounds that `reading` has judged are not judged again."""
        self.run = run
        self.rounds = 0
        self.reading = reading or Reading(run, finds_optimum=False, finds_regret=False)
        self.observer = self.reading.observer
        self.bins = self.reading.bins
        self.has_equilibria = self.observer.one_cell and self.observer.schedule.known
        self.equilibria = Bins(2 * run.world.bands)
        """The fewest users that an equilibrium has on each band, and then the most."""
        self.frame_log = _frame_log_for(run)(run, graph_round)
        self._solved: dict[tuple[int, int], Floats] = {}

    def read(self, until: int) -> None:
        """Take in the parts that are new, up to the one that ends at round `until`."""
        for block in self.run.blocks(self.rounds):
            if block.end > until:
                return
            if block.end > self.reading.rounds:
                self.reading.read(block)
            self.rounds = block.end
            self.frame_log.add(block)
            if self.has_equilibria and self.run.world.bands <= MOST_BANDS_AS_LINES:
                self.equilibria.add(self._equilibria(block, (block.band != OFF_AIR).sum(axis=1)))

    def last_equilibria(self) -> Floats | None:
        """[fewest or most, band], in the last round."""
        if not self.has_equilibria:
            return None
        phase = int(self.observer.schedule.phases(self.rounds - 1, 1)[0])
        spans = self._solve(phase, int(self.reading.last["users"])).reshape(2, -1)
        return None if np.isnan(spans).any() else spans

    def _equilibria(self, block: Block, users: Ints) -> Floats:
        """A game is an availability and a number of users. Those past the limit are left as gaps."""
        base = self.run.record.users + 1
        codes, places = np.unique(self.observer.schedule.phases(block.first, block.rounds) * base + users, False, True)
        spans = np.full((len(codes), 2 * self.run.world.bands), np.nan)
        for row, code in enumerate(codes.tolist()):
            if (game := divmod(code, base)) in self._solved or len(self._solved) < MOST_GAMES_SOLVED:
                spans[row] = self._solve(*game)
        return spans[places]

    def _solve(self, phase: int, users: int) -> Floats:
        if (phase, users) not in self._solved:
            listed = np.zeros((1, self.run.world.bands))
            if users and self.observer.graph_game:
                game = self.observer.graph_game.on(Graph(users))
                availability = self.observer.schedule.spectra[phase]
                listed = np.array(list(islice(equilibrium_counts(game, availability), MOST_EQUILIBRIA)), np.float64)
            if len(listed) == MOST_EQUILIBRIA:  # those that were not listed may lie outside the span
                listed[:] = np.nan
            self._solved[phase, users] = np.concatenate((listed.min(axis=0), listed.max(axis=0)))
        return self._solved[phase, users]
