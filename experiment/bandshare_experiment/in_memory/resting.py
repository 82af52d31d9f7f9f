"""Saves the time of stations whose rule rests. They would only repeat their choice, so they are not looked at."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil

from bandshare_agents.station import Station
from bandshare_channel.medium.by_user import ByUser, UserOutcomes
from bandshare_experiment.in_memory.stations import Stations
from bandshare_protocol.world.fields import MAX_ROUNDS


class RestingStations(Stations):
    def __init__(self, stations: Sequence[Station], by_user: ByUser) -> None:
        super().__init__(stations, by_user)
        self._calendar: defaultdict[int, list[int]] = defaultdict(list)
        """By round, the stations that next want that round's outcome."""

    def choose(self, outcomes: UserOutcomes) -> None:
        coming = self._medium.round
        if self.talkers or outcomes.told or not self.everyone_plays(coming):
            self._calendar.clear()
            super().choose(outcomes)
            return
        if outcomes.played.quality_changes:
            self._tell_quality()
        stations = self.all
        calendar = self._calendar
        played = coming - 1
        due = calendar.pop(played, ()) if calendar else range(len(stations))
        if due:
            throughputs = outcomes.throughputs
            self.choices = choices = self.choices.copy()
            for place in due:
                station = stations[place]
                choices[place] = station.step(played, throughputs[place])
                wakes = station.rule.rests_until
                calendar[ceil(min(wakes, MAX_ROUNDS)) if wakes > coming else coming].append(place)

    def rounds_at_rest(self) -> int:
        """For so many rounds from the coming one, no station wants an outcome and none leaves."""
        coming = self._medium.round
        if not self._calendar or coming in self._calendar:
            return 0
        return min(min(self._calendar), self.first_leave - 1) - coming
