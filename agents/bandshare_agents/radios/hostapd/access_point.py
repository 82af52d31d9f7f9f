"""One running access point: finding it, where it is, and the two things that can be changed on it."""

import errno
import math
import shutil
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bandshare_agents.radios import Radio
from bandshare_agents.radios.hostapd.channels import Channel, named
from bandshare_agents.radios.hostapd.control import INTERFACE_NAME, Status, ask
from bandshare_agents.radios.hostapd.iw import Interface, Iw, IwError
from bandshare_agents.radios.hostapd.limits import Limits
from bandshare_protocol.errors import InputError

USUAL_FOLDER = "/var/run/hostapd"
START_SECONDS = 5.0
"""How long it waits for the control socket of a hostapd that was started together with the agent."""
POLL_SECONDS = 0.1
_LONGEST_SOCKET_PATH = 107
_STATES = {"DFS": "is checking for radar", "ACS": "is choosing its channel (ACS)", "DISABLED": "is disabled"}


@dataclass(frozen=True)
class View:
    """An access point that is serving, at one moment."""

    status: Status
    channel: Channel
    """From the kernel. hostapd's status has the new channel as soon as a switch is announced."""
    has_usual_width: bool
    power_dbm: float | None


class AccessPoint:
    def __init__(self, address: str) -> None:
        self.where = f"--radio hostapd:{address}"
        if not sys.platform.startswith("linux"):
            raise InputError(f"{self.where}: this needs Linux. Run the agent on the access point itself.")
        self.name, self._socket = self._split(address)
        # An ordinary user's PATH often lacks the folders in which distributions put it.
        program = shutil.which("iw") or shutil.which("iw", path="/usr/sbin:/sbin")
        if not program:
            raise InputError(f"{self.where}: the program `iw` is not installed. Install it, as with `apt install iw`.")
        self.iw = Iw(program)
        self.outages = 0
        """Grows whenever it is found out of service or started anew, after which old counters mean nothing."""
        self._socket_made: tuple[int, int] | None = None
        self._phy = self._find().phy
        self._check_hostapd()
        self._lock = self._claim()

    def close(self) -> None:
        self._lock.close()

    def look(self) -> View:
        """Raises Busy unless it is serving."""
        try:
            return self._look()
        except Radio.Busy:
            self.outages += 1
            raise

    def limits(self) -> Limits:
        return Limits.parse(self.iw(f"phy#{self._phy}", "channels"))

    def announce(self, view: View, to: Channel) -> None:
        """Start a switch."""
        try:
            reply = ask(self._socket, view.status.switch_command(to))
        except OSError:
            raise Radio.Busy(f"hostapd did not answer the switch of {self.name} to {named(to.primary)}") from None
        if reply.strip() != "OK":
            raise Radio.Refused(
                f"hostapd did not switch {self.name} to {named(to.primary)}. Its driver may be unable to announce one"
            )

    def set_power(self, view: View, dbm: float) -> None:
        """Linux takes only whole dBm, and sends at the least power among a radio's interfaces."""
        for interface in self.interfaces(view):
            self.iw("dev", interface, "set", "txpower", "fixed", str(math.floor(dbm) * 100))

    def interfaces(self, view: View) -> tuple[str, ...]:
        return view.status.interfaces or (self.name,)

    def _look(self) -> View:
        try:
            made = self._socket.stat()
            status = Status.parse(ask(self._socket, "STATUS"))
        except OSError as error:
            raise Radio.Busy(f"hostapd does not answer at {self._socket}: {error.strerror or 'timed out'}") from None
        if self._socket_made != (made.st_ino, made.st_mtime_ns):
            self._socket_made = (made.st_ino, made.st_mtime_ns)
            self.outages += 1
        if status is None:
            raise Radio.Busy(f"hostapd gives no status at {self._socket}")
        if status.state != "ENABLED":
            raise Radio.Busy(f"{self.name} {_STATES.get(status.state, 'is starting')}")
        try:
            interface = Interface.parse(self.iw("dev", self.name, "info"))
        except IwError as error:
            raise Radio.Busy(str(error)) from None
        if not (interface.is_access_point and interface.channel):
            raise Radio.Busy(f"{self.name} is not on the air as an access point")
        self._phy = interface.phy  # a driver that is loaded again gets a new number
        return View(status, interface.channel, interface.has_usual_width, interface.power_dbm)

    def _split(self, address: str) -> tuple[str, Path]:
        name, has_option, option = address.partition("?")
        if not INTERFACE_NAME.fullmatch(name):
            raise InputError(f"{self.where}: {name!r} is no interface's name. Write hostapd:wlan0, for example.")
        key, _, folder = option.partition("=") if has_option else ("ctrl", "", USUAL_FOLDER)
        if key != "ctrl" or not folder or not folder.isprintable() or "&" in folder:
            raise InputError(f"{self.where}: the only option is ctrl=FOLDER. Write hostapd:{name}?ctrl={USUAL_FOLDER}.")
        path = Path(folder, name)
        if len(bytes(path)) > _LONGEST_SOCKET_PATH:
            raise InputError(f"{self.where}: the path is too long for a socket. Give hostapd a shorter ctrl_interface.")
        return name, path

    def _find(self) -> Interface:
        self.iw.start_call()
        try:
            return Interface.parse(self.iw("dev", self.name, "info"))
        except IwError as error:
            if error.code == errno.ENODEV:
                raise InputError(f"{self.where}: there is no Wi-Fi interface {self.name}. See `iw dev`.") from None
            raise InputError(
                f"{self.where}: {error}. Check the name with `iw dev`, and that the driver is loaded."
            ) from None

    def _check_hostapd(self) -> None:
        no_access_point = InputError(f"{self.where}: {self.name} is not an access point. Start hostapd on it first.")
        try:
            status = Status.parse(self._first_status())
        except PermissionError:
            raise InputError(
                f"{self.where}: no permission to use {self._socket}. Run the agent as root, or in the group that "
                "ctrl_interface_group names in hostapd's configuration."
            ) from None
        except (FileNotFoundError, NotADirectoryError):
            if not self._find().is_access_point:
                raise no_access_point from None
            raise InputError(
                f"{self.where}: there is no control socket {self._socket}. Set ctrl_interface in hostapd's "
                f"configuration, and name that folder here: hostapd:{self.name}?ctrl=FOLDER."
            ) from None
        except OSError:
            return  # hostapd has been here, and may come back
        if status is None or (status.state == "ENABLED" and not self._find().is_access_point):
            raise no_access_point

    def _first_status(self) -> str:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            with suppress(FileNotFoundError):
                return ask(self._socket, "STATUS")
            time.sleep(POLL_SECONDS)
        return ask(self._socket, "STATUS")

    def _claim(self) -> socket.socket:
        """The lock is an abstract address, which the kernel frees however the process ends.

        It is named after the radio, since all the networks that one radio serves switch together.
        """
        lock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        try:
            lock.bind(f"\0bandshare-phy{self._phy}")
        except OSError:
            lock.close()
            raise InputError(f"{self.where}: another agent drives this access point. Stop that one first.") from None
        return lock
