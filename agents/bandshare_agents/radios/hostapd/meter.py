"""Reads the counters and runs the scans of each round, and keeps what the next round is compared with."""

import time
from collections.abc import Mapping, Sequence

from bandshare_agents.radios import Radio, RadioSeat
from bandshare_agents.radios.hostapd.access_point import AccessPoint, View
from bandshare_agents.radios.hostapd.iw import IwError
from bandshare_agents.radios.hostapd.measurements import FROM_SCANS, Measurements
from bandshare_agents.radios.hostapd.scans import Scans
from bandshare_agents.radios.hostapd.stations import Station, parse_stations, traffic_between
from bandshare_agents.radios.hostapd.survey import Reading, Survey, parse_survey

USUAL_SIGNAL_DBM = -60.0
"""Stands for a station until one has been heard, so that a rule can still choose by interference."""


class Meter:
    def __init__(
        self, access_point: AccessPoint, seat: RadioSeat, centres: Sequence[int], neighbours: Mapping[int, str | None]
    ) -> None:
        self._access_point = access_point
        self._centres = centres
        self._neighbours = neighbours
        self._rule_needs_scans = any(need in FROM_SCANS for need in seat.needs)
        self._scans = Scans(access_point.iw, access_point.name, seat.settings.scan_interval)
        self._station_dbm = [USUAL_SIGNAL_DBM]
        self._outages: int | None = None
        self._stations: dict[str, Station] = {}
        self._survey = Survey({})
        self._read_at = 0.0
        self._lacks_counters = False
        """Whether the last survey failed to tell how busy its own channel is. The service rate needs scans then."""

    def follow(self, view: View) -> None:
        """Start the counters afresh, at first and after each outage."""
        if self._outages != self._access_point.outages:
            self._stations = self._read_stations(view)
            self._read_at = time.monotonic()
            self._survey = Survey(self._read_survey())
            self._lacks_counters = not self._survey.is_in_use(view.channel.primary)
            self._scans.start_over()
            self._outages = self._access_point.outages

    def measure(self, view: View, usable: Sequence[int]) -> Measurements:
        own = view.channel.primary
        scanned: list[int] = []
        scan_seconds = 0.0
        if self._rule_needs_scans or self._lacks_counters:
            # Its own channel is first, since a rule would flee from one that is unknown.
            scanned, scan_seconds = self._scans.step(sorted(usable, key=lambda centre: centre != own))
        else:
            self._scans.drop_old()

        stations = self._read_stations(view)
        now = time.monotonic()
        traffic = traffic_between(self._stations, stations, now - self._read_at)
        self._survey.update(self._read_survey(), now - self._read_at, scanned, scan_seconds)
        self._survey.credit_stations(own, traffic.receiving_seconds)
        self._lacks_counters = self._survey.spell_in_use(own) is None
        self._stations = stations
        self._read_at = now
        if signals := sorted(station.signal_dbm for station in stations.values() if station.signal_dbm):
            self._station_dbm = signals

        return Measurements(
            view=view,
            centres=self._centres,
            usable=usable,
            neighbours=self._neighbours,
            sent_mbps=traffic.mbps,
            station_dbm=list(self._station_dbm),
            bit_rates=[rate for station in stations.values() if (rate := station.settled_bit_rate)],
            survey=self._survey,
            beacons=self._scans.beacons,
            scanned=self._scans.known,
        )

    def _read_stations(self, view: View) -> dict[str, Station]:
        iw = self._access_point.iw
        try:
            dumps = [iw("dev", interface, "station", "dump") for interface in self._access_point.interfaces(view)]
        except IwError as error:
            raise Radio.Busy(str(error)) from None
        return parse_stations("".join(dumps))

    def _read_survey(self) -> dict[int, Reading]:
        try:
            return parse_survey(self._access_point.iw("dev", self._access_point.name, "survey", "dump"))
        except IwError:
            return {}  # many drivers have none
