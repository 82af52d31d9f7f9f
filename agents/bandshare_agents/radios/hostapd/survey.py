"""Busy time and noise, from `iw dev NAME survey dump`. Many drivers get these counters wrong, so each is checked."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from bandshare_agents.radios.hostapd.iw import level, number

_LEAST_MS = 10  # the counters are in whole milliseconds, so a shorter time gives no useful share
_SLACK_MS = 50  # between the moment of a reading and the moment at which it is dated


@dataclass(frozen=True)
class Counters:
    """Milliseconds on one channel."""

    active: float
    busy: float
    own: float
    """The part of the busy time that is the access point's own, or its stations'."""

    def since(self, then: "Counters") -> "Counters":
        busy = self.busy - then.busy
        own = self.own - then.own
        if own == busy + 1:  # each counter is rounded by itself
            own = busy
        return Counters(self.active - then.active, busy, own)

    @property
    def is_sound(self) -> bool:
        return self.active >= _LEAST_MS and 0 <= self.own <= self.busy <= self.active

    @property
    def busy_share(self) -> float | None:
        """Of the time in which it could listen to others. That compares fairly with a channel that it only scans."""
        listening = self.active - self.own
        return (self.busy - self.own) / listening if listening > 0 else None

    @property
    def share_left(self) -> float:
        """The share of the whole time that others did not take."""
        return 1 - (self.busy - self.own) / self.active


@dataclass(frozen=True)
class Reading:
    is_in_use: bool
    noise_dbm: float | None
    counters: Counters | None


def parse_survey(text: str) -> dict[int, Reading]:
    entries = re.findall(r"^Survey data from .*((?:\n\t.*)*)", text, re.MULTILINE)
    # Its own beacons alone take time, so a driver with no busy time anywhere does not count it.
    counts_busy_time = any(number(entry, "channel busy time:") for entry in entries)
    readings = {}
    for entry in entries:
        centre = number(entry, "frequency:", "MHz")
        active, busy, sending = (number(entry, f"channel {what} time:") for what in ("active", "busy", "transmit"))
        counters = None
        if counts_busy_time and active is not None and busy is not None:
            counters = Counters(active, busy, sending or 0)
        if centre is not None:
            readings[int(centre)] = Reading("[in use]" in entry, level(entry, "noise:"), counters)
    return readings


class Survey:
    """Turns readings into the counters of the last spell that the radio spent on each channel."""

    def __init__(self, readings: Mapping[int, Reading]) -> None:
        self.readings = readings
        self.spells: dict[int, Counters] = {}
        """Only sound ones."""

    def update(
        self, readings: Mapping[int, Reading], seconds: float, scanned: Collection[int], scan_seconds: float
    ) -> None:
        """`seconds` have passed since the last readings, and a scan of these channels took `scan_seconds` of them."""
        for centre in {*self.spells, *readings}:
            reading = readings.get(centre)
            if reading and reading.is_in_use:
                self._renew(centre, reading.counters, seconds)
            elif centre in scanned:
                self._renew(centre, reading.counters if reading else None, scan_seconds)
            elif self.is_in_use(centre):
                self.spells.pop(centre, None)  # it has left, and only a scan can tell how the channel goes on
        kept = {centre: old for centre, old in self.readings.items() if centre not in scanned and not old.is_in_use}
        self.readings = {**kept, **readings}  # some drivers list only the channels of their last scan

    def is_in_use(self, centre: int) -> bool:
        return centre in self.readings and self.readings[centre].is_in_use

    def spell_in_use(self, centre: int) -> Counters | None:
        """Only counters that ran while it served the channel. Those of a scan cover a tenth of a second."""
        return self.spells.get(centre) if self.is_in_use(centre) else None

    def credit_stations(self, centre: int, seconds: float) -> None:
        """Count this much of the last spell on the channel in use as its own stations' sending."""
        if spell := self.spell_in_use(centre):
            self.spells[centre] = replace(spell, own=min(spell.own + seconds * 1000, spell.busy))

    def noise_dbm(self, centre: int) -> float | None:
        return self.readings[centre].noise_dbm if centre in self.readings else None

    def _renew(self, centre: int, now: Counters | None, seconds: float) -> None:
        then = self.readings[centre].counters if centre in self.readings else None
        longest_ms = seconds * 1100 + _SLACK_MS  # a tenth more, for the clock of the hardware
        spell = None
        if now and now.active <= longest_ms:
            # All of it fits in this spell: the driver clears its counters at each read or scan, or they are new.
            # Two such spells can be equal by chance, but counters that were never seen to move are stuck.
            if now != then or centre in self.spells:
                spell = now
        elif now and then and now.busy <= now.active:
            spell = now.since(then)
        if spell and spell.is_sound and spell.active <= longest_ms:
            self.spells[centre] = spell
        else:
            self.spells.pop(centre, None)
