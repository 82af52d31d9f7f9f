"""Where an access point may go: the regulatory rules and the hardware, as `iw phy NAME channels` reports them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bandshare_agents.radios.hostapd.channels import NUMBERS, Channel, named
from bandshare_agents.radios.hostapd.iw import IwError, number

_ENTRY = re.compile(r"^\t\* (\d+)(?:\.0)? MHz \[\d+\](.*(?:\n\t  .*)*)", re.MULTILINE)
_LISTEN_ONLY = ("No IR", "Passive scan", "No IBSS")  # one flag of the kernel's, under its new and its old names


@dataclass(frozen=True)
class Limit:
    """Of one 20 MHz channel."""

    is_disabled: bool
    is_listen_only: bool
    is_radar_channel: bool
    had_radar: bool
    """Radar was found, and the non-occupancy period has not ended."""
    power_dbm: float | None
    widths: frozenset[str]

    @classmethod
    def parse(cls, text: str) -> "Limit":
        return cls(
            is_disabled="(disabled)" in text,
            is_listen_only=any(flag in text for flag in _LISTEN_ONLY),
            is_radar_channel="Radar detection" in text,
            had_radar="DFS state: unavailable" in text,
            power_dbm=number(text, "Maximum TX power:", "dBm"),
            widths=frozenset(re.findall(r"\b20MHz|\bHT40[+-]|\bVHT\d+", text)),
        )


@dataclass(frozen=True)
class Limits:
    by_centre: Mapping[int, Limit]

    @classmethod
    def parse(cls, text: str) -> "Limits":
        by_centre = {int(centre): Limit.parse(entry) for centre, entry in _ENTRY.findall(text)}
        if not by_centre:
            raise IwError("`iw` lists no channels")
        return cls(by_centre)

    def objection(self, channel: Channel, radar_channels: Collection[int]) -> str | None:
        """Why this channel is not allowed, apart from radar that was found on it."""
        for part in channel.parts:
            limit = self.by_centre.get(part)
            if limit is None:
                return f"the hardware has no {named(part)}"
            if limit.is_disabled:
                return f"{named(part)} is disabled in this regulatory domain"
            if limit.is_listen_only:
                return f"no access point may start on {named(part)} in this regulatory domain (no IR)"
            if limit.is_radar_channel and NUMBERS.get(part) not in radar_channels:
                return f"{named(part)} is a radar channel that radio.radar_channels does not name"
            if limit.power_dbm is None:
                return f"the driver reports no power limit for {named(part)}"
            if not _widths_needed(channel, part) <= limit.widths:
                return f"the regulatory rules or the hardware do not allow {channel.width} MHz on {named(part)}"
        return None

    def radar_on(self, centres: Collection[int]) -> int | None:
        """One of these channels that is in its non-occupancy period."""
        return next((centre for centre, limit in self.by_centre.items() if centre in centres and limit.had_radar), None)

    def power_dbm(self, channel: Channel) -> float | None:
        """The lowest limit of its parts, if all are known."""
        powers = [self.by_centre[part].power_dbm for part in channel.parts if part in self.by_centre]
        known = [power for power in powers if power is not None]
        return min(known) if len(known) == len(channel.parts) else None


def _widths_needed(channel: Channel, part: int) -> set[str]:
    needed = {"20MHz"}
    if channel.width >= 40 and part == channel.primary:
        needed.add("HT40+" if channel.secondary_offset > 0 else "HT40-")
    if channel.width >= 80:
        needed.add(f"VHT{channel.width}")
    return needed
