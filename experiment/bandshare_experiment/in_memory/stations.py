"""Takes stations through the rounds. The in-memory engine and the environments both use this."""

from collections import deque
from collections.abc import Sequence
from itertools import count, repeat

from bandshare_agents.station import Station
from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.medium.by_user import Announced, ByUser, Choices, UserOutcomes
from bandshare_protocol.wire.actions import Announcement, Choice


class Stations:
    """Between rounds, `choices` and `said[-1]` hold what they are about to do."""

    def __init__(self, stations: Sequence[Station], by_user: ByUser) -> None:
        """There is a station for each of the users that `by_user` serves."""
        self.all = stations
        self._medium = by_user.medium
        self._users: list[int] = by_user.users.tolist()
        self.talkers = [(place, station) for place, station in enumerate(stations) if station.place.announce]
        self._last_join = max(station.place.join for station in stations)
        self.first_leave = min(station.place.leave for station in stations)
        self.choices: Choices = []
        self.said: deque[dict[int, Announcement]] = deque(maxlen=self._medium.network.world.peer_links.delay + 1)
        """For the rounds whose announcements are still on their way, by the sender's number in the medium."""

    def start(self) -> None:
        """Takes their choices for the first round."""
        self.choices = [self._join_or_wait(place) for place in range(len(self.all))]
        self._collect_announcements()

    def choose(self, outcomes: UserOutcomes) -> None:
        """Hands each station its outcome of the round that was played, and takes its choice for the next."""
        coming = self._medium.round
        if outcomes.played.quality_changes:
            self._tell_quality()
        arrived = self.said[0].__getitem__
        heard = repeat(()) if outcomes.heard is None else (tuple(map(arrived, each)) for each in outcomes.heard)
        everyone_plays = self.everyone_plays(coming)
        self.choices = [
            station.step(coming - 1, throughput, its_heard, outcomes.told.get(place))
            if everyone_plays or station.place.join < coming < station.place.leave
            else self._join_or_wait(place)
            for place, station, throughput, its_heard in zip(count(), self.all, outcomes.throughputs, heard)
        ]
        self._collect_announcements()

    def announced(self) -> Announced:
        """What the channel model learns of the coming round's announcements."""
        return {user: (len(said.encode()), len(said.values)) for user, said in self.said[-1].items()}

    def everyone_plays(self, round_: int) -> bool:
        """Whether all were on the air in the round before, and still are."""
        return self._last_join < round_ < self.first_leave

    def _tell_quality(self) -> None:
        for user, station in zip(self._users, self.all, strict=True):
            station.rule.quality = self._medium.outcomes.quality_for(user)

    def _join_or_wait(self, place: int) -> Choice:
        station = self.all[place]
        if station.place.join == self._medium.round < station.place.leave:
            return station.start(self._medium.outcomes.quality_for(self._users[place]))
        return OFF_AIR

    def _collect_announcements(self) -> None:
        coming = self._medium.round
        said = {}
        for place, station in self.talkers:
            if self.choices[place] != OFF_AIR and (announcement := station.announcement(coming)):
                said[self._users[place]] = announcement
        self.said.append(said)
