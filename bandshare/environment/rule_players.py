"""The users of an environment who are not learners, and play their own rules."""

from collections.abc import Sequence

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.medium.by_user import ByUser
from bandshare_channel.medium.round import Medium, Played
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.resting import RestingStations
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.wire.actions import Announcement


class RulePlayers:
    """Users are numbered as in the medium, where the runs follow each other."""

    def __init__(self, runs: Sequence[Experiment], medium: Medium, playing: Bools) -> None:
        self.users = np.flatnonzero(playing)
        self._medium = medium
        self._by_user = ByUser(medium, self.users)
        self._codes = [rule.code for rule in runs[0].rules if rule.code]
        self._code = self._codes[0] if self._codes else None
        self._users_of_a_run = size = runs[0].users
        with code_context.inside(self._code):
            stations = [runs[user // size].station(user % size) for user in self.users.tolist()]
            self._stations = RestingStations(stations, self._by_user)
            self._stations.start()
        self._overheard = np.zeros_like(playing)
        """The learners whose announcements one of these users may hear."""
        if self._stations.talkers:
            self._overheard = ~playing & (medium.network.graph.sum_over_neighbours(playing & medium.roster.talks) > 0)

    @property
    def actions(self) -> Actions:
        """Theirs, in the coming round."""
        return self._by_user.actions(self._stations.choices)

    @property
    def said(self) -> dict[int, Announcement]:
        """In the coming round."""
        return self._stations.said[-1]

    def overhear(self, announcing: Bools, band: Ints, message: Floats | None) -> None:
        """Adds the coming round's announcements of learners, who announce the band that they are on."""
        for user in np.flatnonzero(announcing & self._overheard).tolist():
            values = () if message is None else (float(message[user]),)
            self.said[user] = Announcement(user % self._users_of_a_run, self._medium.round, int(band[user]), values)

    def choose(self, played: Played) -> None:
        with code_context.inside(self._code):
            self._stations.choose(self._by_user.outcomes(played))
        coming = self._medium.round
        if coming.bit_count() == 1 or coming >= self._medium.network.world.rounds - 1:  # each look is slow
            for code in self._codes:
                code.check_unchanged()
