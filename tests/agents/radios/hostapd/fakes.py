"""An access point made of a real control socket, a stand-in for `iw`, and a clock that only sleeping moves.

`captured/` has what hostapd 2.10 and iw 5.19 printed on mac80211_hwsim, in the regulatory domain DE. The scans are of
a network with a hostile name and of one whose WPS name imitates a whole entry. The stand-ins edit that output.
"""

import errno
import os
import re
import socket
import threading
from functools import cache
from pathlib import Path

STATION = "02:00:00:00:05:00"


@cache
def captured(name):
    return next((Path(__file__).parent / "captured").glob(f"{name}.*")).read_bytes().decode("latin-1")


def with_values(text, values):
    """Replaces what follows each label, up to the end of its line."""
    for label, value in values.items():
        text, count = re.subn(rf"(?m)^(\t?{re.escape(label)}[ \t]*).*$", rf"\g<1>{value}", text)
        assert count, label
    return text


def station(address=STATION, rx=0, tx=0, signal=-50, rate=100.0, connected=1000, rx_us=0, authorized="yes"):
    values = {
        "rx bytes:": rx,
        "tx bytes:": tx,
        "signal avg:": f"{signal} [{signal - 3}, {signal - 2}] dBm",
        "signal:": f"{signal} dBm",
        "tx bitrate:": f"{rate} MBit/s",
        "rx bitrate:": "6.0 MBit/s",
        "rx duration:": f"{rx_us} us",
        "connected time:": f"{connected} seconds",
        "authorized:": authorized,
    }
    return with_values(captured("stations").replace(STATION, address), values)


def surveyed(centre, active=None, busy=None, sending=None, in_use=False, noise=-92):
    lines = ["Survey data from wlan0", f"\tfrequency:\t\t\t{centre} MHz{' [in use]' if in_use else ''}"]
    lines.append(f"\tnoise:\t\t\t\t{noise} dBm")
    times = {"active": active, "busy": busy, "transmit": sending}
    lines += [f"\tchannel {what} time:\t\t{ms} ms" for what, ms in times.items() if ms is not None]
    return "\n".join(lines) + "\n"


def scan_entry(address, centre, dbm=-50, age=0, elements=""):
    head = re.search(r"\n(.*? ms ago\n)", captured("scan_first"), re.DOTALL)[1]
    head = with_values(head, {"freq:": centre, "signal:": f"{dbm}.00 dBm"})
    head = re.sub(r"\d+ ms ago", f"{age} ms ago", head)
    return f"BSS {address}(on wlan0)\n{head}\tSSID: name\n{elements}"


class Clock:
    now = 1000.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        assert seconds >= 0
        self.now += seconds


class FakeAccessPoint:
    def __init__(self, folder, clock):
        self.path = folder / "wlan0"
        self.address = f"wlan0?ctrl={folder}"
        self.clock = clock
        self.status = captured("status_he80")
        self.type = "AP"
        self.channel = (5180, 20, 5180)
        self.power = 23
        self.channels = captured("channels")
        self.stations = {"wlan0": "", "wlan0_1": ""}
        self.survey = ""
        self.air = []
        """The arguments of `scan_entry` for each access point around."""
        self.switch_reply = "OK\n"
        self.obeys = True
        self.failures = {}
        """For a word of an iw command, its error number. None hangs."""
        self.changes = []
        self.scans = []
        self._arrival = None
        self._results = []
        self._scan_end = 0.0
        self._socket = None
        self.start()

    def start(self):
        self.path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(str(self.path))
        os.utime(self.path, (self.clock.now, self.clock.now))
        self._thread = threading.Thread(target=self._serve, args=[self._socket], daemon=True)
        self._thread.start()

    def kill(self):
        """Leaves the socket's file behind."""
        if self._socket:
            self._socket.shutdown(socket.SHUT_RD)
            self._thread.join()
            self._socket.close()
            self._socket = None

    def stop(self):
        self.kill()
        self.path.unlink(missing_ok=True)

    def set_status(self, **values):
        self.status = with_values(self.status, {f"{key}=": value for key, value in values.items()})

    def edit_channel(self, centre, old, new):
        before, mark, after = self.channels.partition(f"* {centre} MHz")
        assert old in after.partition("\t* ")[0]
        self.channels = before + mark + after.replace(old, new, 1)

    def _serve(self, link):
        while (received := link.recvfrom(4096))[0]:
            link.sendto(self._answer(received[0].decode()).encode("latin-1"), received[1])

    def _answer(self, command):
        if command == "STATUS":
            return self.status
        self.changes.append(command)
        found = re.fullmatch(r"CHAN_SWITCH (\d+) (\d+) \S+ center_freq1=(\d+) bandwidth=(\d+).*", command)
        if found and self.switch_reply == "OK\n" and self.obeys:
            count, primary, centre, width = map(int, found.groups())
            beacon = int(re.search(r"beacon_int=(\d+)", self.status)[1]) * 1.024e-3
            self._arrival = (self.clock.now + count * beacon + 0.05, (primary, width, centre))
            self.set_status(freq=primary)  # as hostapd does, before the switch is over
        return self.switch_reply

    def run_iw(self, command, seconds):
        self.clock.sleep(0.001)
        if self._arrival and self.clock.now >= self._arrival[0]:
            self.channel = self._arrival[1]
            self._arrival = None
        for word, code in self.failures.items():
            if word in command and code is None:
                self.clock.sleep(max(seconds, 0))
                raise TimeoutError
            if word in command:
                return 256 - code, b""
        if seconds <= 0:
            raise TimeoutError
        if command[1] == "dev" and command[2] not in self.stations:
            return 256 - errno.ENODEV, b""
        return 0, self._print(command[1:]).encode("latin-1")

    def _print(self, arguments):
        match arguments:
            case ["dev", _, "info"]:
                channel = "0 ({} MHz), width: {} MHz, center1: {} MHz".format(*self.channel)
                # Tests that run side by side must not share a radio's lock.
                values = {
                    "wiphy": os.getpid(),
                    "type": self.type,
                    "channel": channel,
                    "txpower": f"{self.power}.00 dBm",
                }
                return with_values(captured("info"), values)
            case [_, "channels"]:
                return self.channels
            case ["dev", name, "station", "dump"]:
                return self.stations[name]
            case ["dev", _, "survey", "dump"]:
                return self.survey
            case ["dev", name, "set", "txpower", "fixed", mbm]:
                self.power = int(mbm) // 100
                self.changes.append(f"{name} {mbm} at {self.channel[0]}")
                return ""
            case ["dev", _, "scan", "freq", *centres, "flush", "ap-force", "passive"]:
                self.scans.append([int(centre) for centre in centres])
                self._results = [each for each in self.air if each[1] in self.scans[-1]]
                self._scan_end = self.clock.now + 0.115 * len(centres)
                return ""  # at once, as when another radio's scan ends
            case ["dev", _, "scan", "dump"]:
                age = round((self.clock.now - self._scan_end) * 1000)
                return "".join(scan_entry(*each[:3], age, *each[3:]) for each in self._results if age >= 0)
        raise AssertionError(arguments)
