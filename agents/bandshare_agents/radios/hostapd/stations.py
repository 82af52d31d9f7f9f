"""The access point's own stations, from `iw dev NAME station dump`. Their addresses serve only to tell them apart."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from bandshare_agents.radios.hostapd.iw import level, number

SETTLED_BYTES = 100_000
"""A station starts at a low bit rate, which says little about its link until it has carried about this much."""
_WRAP = 2**32  # some drivers count bytes in 32 bits
_FASTEST_MBPS = 10_000.0


@dataclass(frozen=True)
class Station:
    received: int
    sent: int
    """Both are the access point's byte counters."""
    connected_seconds: float | None
    receiving_seconds: float
    """The air time of its frames. It is 0 if the driver does not tell."""
    signal_dbm: float | None
    bit_rate: float | None
    """In Mbit/s, in the faster direction, since the other's last frame may have been a slow management frame."""

    @property
    def settled_bit_rate(self) -> float | None:
        return self.bit_rate if self.received + self.sent >= SETTLED_BYTES else None


@dataclass(frozen=True)
class Traffic:
    mbps: float = 0.0
    receiving_seconds: float = 0.0


def parse_stations(text: str) -> dict[str, Station]:
    stations = {}
    for key, entry in re.findall(r"^Station (.*)((?:\n\t.*)*)", text, re.MULTILINE):
        if re.search(r"^\tauthorized:\s+no", entry, re.MULTILINE):
            continue  # anyone who passes by can get this far
        rates = [number(entry, f"{way} bitrate:", "MBit/s") or 0.0 for way in ("tx", "rx")]
        stations[key] = Station(
            received=int(number(entry, "rx bytes:") or 0),
            sent=int(number(entry, "tx bytes:") or 0),
            connected_seconds=number(entry, "connected time:", "seconds"),
            receiving_seconds=(number(entry, "rx duration:", "us") or 0) / 1e6,
            signal_dbm=level(entry, "signal avg:") or level(entry, "signal:"),
            bit_rate=max(rates) if max(rates) > 0 else None,
        )
    return stations


def traffic_between(before: Mapping[str, Station], after: Mapping[str, Station], seconds: float) -> Traffic:
    """A station that left takes its last bytes with it."""
    if seconds <= 0:
        return Traffic()
    carried = 0
    receiving = 0.0
    for key, now in after.items():
        then = before.get(key)
        if then and not _joined_again(then, now, seconds):
            for old, new in ((then.received, now.received), (then.sent, now.sent)):
                carried += _growth(old, new, seconds, now.bit_rate)
            receiving += max(now.receiving_seconds - then.receiving_seconds, 0)
        elif (now.connected_seconds or 0) <= seconds + 1:  # an older one was only missing from the last list
            carried += _growth(0, now.received, seconds, now.bit_rate) + _growth(0, now.sent, seconds, now.bit_rate)
            receiving += now.receiving_seconds
    return Traffic(_mbps(carried, seconds), receiving)


def _joined_again(then: Station, now: Station, seconds: float) -> bool:
    if then.connected_seconds is None or now.connected_seconds is None:
        return False
    # The driver counts whole seconds, and reading takes time, so only a clear shortfall counts.
    is_short = now.connected_seconds < min(then.connected_seconds + seconds - 2, seconds)
    return is_short or now.connected_seconds < then.connected_seconds


def _growth(old: int, new: int, seconds: float, bit_rate: float | None) -> int:
    """A counter that fell has wrapped or was reset. The link's bit rate tells which of these is possible."""
    if new >= old:
        return new - old if _mbps(new - old, seconds) <= _FASTEST_MBPS else 0
    possible_mbps = 2 * bit_rate if bit_rate else _FASTEST_MBPS
    guesses = [new + _WRAP - old, new] if old < _WRAP else [new]
    return next((guess for guess in guesses if _mbps(guess, seconds) <= possible_mbps), 0)


def _mbps(count: int, seconds: float) -> float:
    return count * 8 / 1e6 / seconds
