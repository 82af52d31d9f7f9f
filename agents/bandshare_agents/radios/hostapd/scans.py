"""When to scan, and what is remembered of the access points that were heard."""

import random
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bandshare_agents.radios.hostapd.beacons import Beacon, parse_scan
from bandshare_agents.radios.hostapd.iw import Iw, IwError
from bandshare_agents.radios.log import log

USUAL_INTERVAL = 20.0
CHANNELS_AT_ONCE = 3
"""The stations are not served for about 0.11 s for each."""
MISSES_FORGIVEN = 3
"""Access points that scan in the same rounds miss about one in five of each other's beacons."""
RETRY_SECONDS = 5.0
LEAST_LIFE_SECONDS = 10.0
_LIFE_IN_INTERVALS = 3
_CHANNEL_SECONDS = 0.14  # Linux listens for 0.11 s, and takes a little to retune
_SCAN_SECONDS = 1.5  # firmware that serves its stations between two channels takes longer
_MOST_DELAY_SECONDS = 1.25
_MOST_STRETCH = 1.25
_TICK_SECONDS = 0.025  # the kernel counts ages in steps of up to 10 ms
_SPARE_SECONDS = 0.5  # for reading the results and the counters


@dataclass
class _Heard:
    beacon: Beacon
    at: float
    pass_number: int


class Scans:
    """A pass over the channels starts at most once in an interval, and takes a few of them in each round.

    An access point that scans sends no beacons, so two that always scanned together would never hear each other.
    Hence the random delays.
    """

    def __init__(self, iw: Iw, interface: str, interval: float | None) -> None:
        self._iw = iw
        self._interface = interface
        self._interval = USUAL_INTERVAL if interval is None else interval
        self._rng = random.Random()
        self._due = time.monotonic()
        self._waiting: list[int] = []
        self._pass_number = 0
        self._is_failing = False
        self._heard: dict[str, _Heard] = {}
        self._scanned_at: dict[int, float] = {}

    @property
    def beacons(self) -> list[Beacon]:
        return [heard.beacon for heard in self._heard.values()]

    @property
    def known(self) -> Collection[int]:
        """The channels whose last scan still counts."""
        return self._scanned_at.keys()

    def step(self, centres: Sequence[int]) -> tuple[list[int], float]:
        """Scan the next few of these channels, if that is due. Returns those scanned, and the seconds that it took."""
        self._waiting = [centre for centre in self._waiting if centre in centres]
        self._scanned_at = {centre: at for centre, at in self._scanned_at.items() if centre in centres}
        if self._is_failing or not centres:
            self.drop_old()
        if time.monotonic() < self._due or not centres:
            return [], 0.0
        self._waiting = self._waiting or list(centres)
        piece = self._waiting[:CHANNELS_AT_ONCE]
        self._delay()
        started = time.monotonic()
        try:
            beacons = self._scan(piece, started)
        except IwError as error:
            self._fail(error)
            return [], 0.0
        self._is_failing = False
        now = time.monotonic()
        self._heard |= {address: _Heard(beacon, now, self._pass_number) for address, beacon in beacons.items()}
        self._scanned_at |= dict.fromkeys(piece, now)
        del self._waiting[:CHANNELS_AT_ONCE]
        if not self._waiting:
            self._end_pass()
        return piece, now - started

    def start_over(self) -> None:
        """After an outage, the rest of the last pass is no more urgent than the channel that it is on now."""
        self._waiting = []
        self.drop_old()

    def drop_old(self) -> None:
        """For when scans have not been keeping the results fresh."""
        oldest = time.monotonic() - max(_LIFE_IN_INTERVALS * self._interval, LEAST_LIFE_SECONDS)
        self._scanned_at = {centre: at for centre, at in self._scanned_at.items() if at >= oldest}
        # One that was merely missed stays as long as its channel is known, which would otherwise look quiet.
        self._heard = {
            address: heard
            for address, heard in self._heard.items()
            if heard.at >= oldest or heard.beacon.channel.primary in self._scanned_at
        }

    def _delay(self) -> None:
        """Takes only time that the scan itself does not need."""
        free = self._iw.seconds_left - _SCAN_SECONDS - _SPARE_SECONDS
        time.sleep(self._rng.uniform(0, max(min(free, _MOST_DELAY_SECONDS), 0)))

    def _scan(self, centres: Sequence[int], started: float) -> dict[str, Beacon]:
        scan = ("dev", self._interface, "scan")
        said = self._iw(*scan, "freq", *map(str, centres), "flush", "ap-force", "passive", spare=_SPARE_SECONDS)
        if said.startswith("scan aborted"):  # iw's exit status is 0 then
            raise IwError("the driver broke off the scan")
        # iw stops waiting when any radio of this machine ends a scan, so what it printed may be incomplete.
        time.sleep(max(started + len(centres) * _CHANNEL_SECONDS - time.monotonic(), 0))
        first = self._iw(*scan, "dump")
        time.sleep(_TICK_SECONDS)
        second = self._iw(*scan, "dump")
        return parse_scan(first, second, time.monotonic() - started + _TICK_SECONDS)

    def _fail(self, error: IwError) -> None:
        if not self._is_failing:
            log.warning("%s cannot scan for now, and will try again: %s.", self._interface, error)
        self._is_failing = True
        self._due = time.monotonic() + min(self._interval, RETRY_SECONDS)
        self.drop_old()

    def _end_pass(self) -> None:
        oldest = self._pass_number - MISSES_FORGIVEN
        self._heard = {address: heard for address, heard in self._heard.items() if heard.pass_number >= oldest}
        self._pass_number += 1
        self._due = time.monotonic() + self._interval * self._rng.uniform(1, _MOST_STRETCH)
