"""hostapd's control socket.

It never attaches for events. hostapd 2.10 sends them on a blocking socket, so an agent that stopped reading could
hang the access point.
"""

import re
import socket
from dataclasses import dataclass
from pathlib import Path

from bandshare_agents.radios.hostapd.channels import Channel

INTERFACE_NAME = re.compile(r"\w[\w.-]{0,14}", re.ASCII)
REPLY_SECONDS = 1.0
LEAST_COUNT = 5
_MOST_COUNT = 255  # the announcement has one byte for it
_LONGEST_REPLY = 8192
_TIME_UNIT = 1.024e-3
_MODES = {"ht": "ieee80211n", "vht": "ieee80211ac", "he": "ieee80211ax", "eht": "ieee80211be"}


@dataclass(frozen=True)
class Status:
    state: str
    modes: tuple[str, ...]
    """Those of "ht", "vht", "he" and "eht" that are on."""
    beacon_seconds: float
    dtim_period: int
    interfaces: tuple[str, ...]
    """One for each network that this radio serves."""
    addresses: frozenset[str]

    @classmethod
    def parse(cls, reply: str) -> "Status | None":
        """None if this is not hostapd's status. hostapd escapes network names, so they stay on their lines."""
        fields = dict(re.findall(r"^([^=\n]+)=(.*)$", reply, re.MULTILINE))
        if not re.fullmatch(r"[A-Z_]+", fields.get("state", "")):
            return None

        def number(key: str, usual: int) -> int:
            return int(fields[key]) if fields.get(key, "").isdecimal() else usual

        def each(key: str) -> list[str]:
            return [value for name, value in fields.items() if name.startswith(f"{key}[")]

        return cls(
            state=fields["state"],
            modes=tuple(mode for mode, key in _MODES.items() if number(key, 0)),
            beacon_seconds=number("beacon_int", 100) * _TIME_UNIT,
            dtim_period=number("dtim_period", 2),
            interfaces=tuple(name for name in each("bss") if INTERFACE_NAME.fullmatch(name)),
            addresses=frozenset(each("bssid")),
        )

    @property
    def switch_count(self) -> int:
        """The beacons that announce a switch. A station that wakes only for DTIM beacons gets two chances."""
        return min(max(LEAST_COUNT, 2 * self.dtim_period + 1), _MOST_COUNT)

    def switch_command(self, to: Channel) -> str:
        """hostapd turns off each mode that the command leaves out, and takes 20 MHz unless told otherwise."""
        shape = f"sec_channel_offset={to.secondary_offset} center_freq1={to.centre} bandwidth={to.width}"
        return " ".join([f"CHAN_SWITCH {self.switch_count} {to.primary}", shape, *self.modes])


def ask(path: Path, command: str) -> str:
    """hostapd's reply, or an OSError. Each command has its own socket, so no late reply is taken for another's."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.settimeout(REPLY_SECONDS)
        link.bind("")  # Linux picks an abstract address, which is no file and ends with the process
        link.connect(str(path))
        link.send(command.encode())
        return link.recv(_LONGEST_REPLY).decode("ascii", "replace")
