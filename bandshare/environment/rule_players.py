"""The users of an environment who are not learners, and play their own rules."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from bandshare_agents.station import Station
from bandshare_channel.arrays import OFF_AIR, Bools, Ints
from bandshare_channel.medium.by_user import Choices, Teller, actions_of
from bandshare_channel.medium.round import Medium, RoundArrays
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.user_code.loading import code_context
from bandshare_protocol.wire.actions import Announcement, Choice


class RulePlayers:
    """Between rounds, `actions` and `said` hold what they are about to do. Users are numbered as in the medium."""

    def __init__(self, runs: Sequence[Experiment], medium: Medium, playing: Bools) -> None:
        self.medium, self.playing, self.users = medium, playing, np.flatnonzero(playing)
        self._codes = [rule.code for rule in runs[0].rules if rule.code]
        self._code = self._codes[0] if self._codes else None
        self._size = runs[0].users
        self._teller = Teller(medium.game.model, {name: who & playing for name, who in medium.roster.needs.items()})
        self._usual = {name: values[playing] for name, values in medium.network.usual_controls().items()}
        self._on_the_way: deque[tuple[dict[int, Announcement], Ints]] = deque(maxlen=medium.world.peer_links.delay + 1)
        with code_context.inside(self._code):
            self._stations = {user: runs[user // self._size].station(user % self._size) for user in self.users.tolist()}
            self._talkers = {user: station for user, station in self._stations.items() if station.place.announce}
            self._plan([self._join_or_wait(user, station) for user, station in self._stations.items()])

    def choose(self, played: RoundArrays) -> None:
        """Hands them the outcome of the round that was played, and takes their next choices."""
        medium, coming = self.medium, self.medium.round
        got, told = played.row["throughput"][self.users].tolist(), self._teller.told(played.told, played.actions)
        heard = self._heard(played) if self._talkers else {}
        with code_context.inside(self._code):
            if played.new_quality:
                for user, station in self._stations.items():
                    station.rule.quality = medium.quality_for(user)
            choices = [
                station.step(coming - 1, throughput, heard.get(user, ()), told.get(user))
                if station.place.join < coming < station.place.leave
                else self._join_or_wait(user, station)
                for (user, station), throughput in zip(self._stations.items(), got, strict=True)
            ]
            self._plan(choices)
        if coming.bit_count() == 1 or coming >= medium.world.rounds - 1:  # a look in every round would be slow
            for code in self._codes:
                code.check_unchanged()

    def _plan(self, choices: Choices) -> None:
        coming, self.actions = self.medium.round, actions_of(choices, self._usual)
        self.said = {
            user: said
            for user, station in self._talkers.items()
            if station.place.join <= coming < station.place.leave and (said := station.announcement(coming))
        }

    def _join_or_wait(self, user: int, station: Station) -> Choice:
        joins = station.place.join == self.medium.round < station.place.leave
        return station.start(self.medium.quality_for(user)) if joins else OFF_AIR

    def _heard(self, played: RoundArrays) -> dict[int, tuple[Announcement, ...]]:
        """A learner announces the band that it is on."""
        assert played.links is not None
        self._on_the_way.append((self.said, played.actions.band))
        (said, band), then = self._on_the_way[0], self.medium.round - len(self._on_the_way)
        senders = self._teller.senders(played.links[self.playing[self.medium.graph.links[0][played.links]]])
        return {
            user: tuple(
                said.get(other) or Announcement(other % self._size, then, int(band[other])) for other in senders[user]
            )
            for user in self._talkers
        }
