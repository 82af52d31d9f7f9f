"""Runs the program `iw`, and reads what it says of an interface."""

import errno
import os
import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

from bandshare_agents.radios.hostapd.channels import Channel
from bandshare_protocol.errors import InputError

CALL_SECONDS = 3.5
"""For all that one method of the radio does."""
_EXIT_SECONDS = 0.1


class IwError(Exception):
    """Its text never quotes what `iw` printed, which may hold names and addresses."""

    def __init__(self, reason: str, code: int = 0) -> None:
        super().__init__(reason)
        self.code = code


class Iw:
    """The commands of one call share one time limit, so that a driver that hangs cannot add theirs up."""

    def __init__(self, program: str) -> None:
        self.program = program
        self.start_call()

    def start_call(self) -> None:
        self._deadline = time.monotonic() + CALL_SECONDS

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def __call__(self, *arguments: str, spare: float = 0.0) -> str:
        """What it prints. `spare` is the seconds to leave for later commands."""
        command = " ".join(["iw", *arguments])
        try:
            status, output = run([self.program, *arguments], self.seconds_left - spare)
        except TimeoutError:
            raise IwError(f"`{command}` did not end in time") from None
        except OSError as error:
            raise IwError(f"`{command}` did not start: {error.strerror}") from None
        code = 256 - status  # iw exits with the kernel's negative error number
        if code == errno.EPERM:
            raise InputError(f"--radio: `{command}` is not permitted. Run the agent as root, or with CAP_NET_ADMIN.")
        if status:
            reason = os.strerror(code) if code in errno.errorcode else f"exit status {status}"
            raise IwError(f"`{command}` failed: {reason}", code)
        return output.decode("ascii", "replace")


def run(command: list[str], seconds: float) -> tuple[int, bytes]:
    if seconds <= 0:
        raise TimeoutError
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout
    try:
        output, _ = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        # subprocess.run would now wait for ever for a process that is stuck inside a driver.
        process.kill()
        process.stdout.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_SECONDS)
        raise TimeoutError from None
    return process.returncode, output


def number(text: str, label: str, unit: str = "") -> float | None:
    """The number on the first indented line that starts with this label. Levels may list their antennas' too."""
    pattern = rf"^\t[ \t*]*{re.escape(label)}[ \t]*(-?\d{{1,20}}(?:\.\d+)?)(?: \[[-\d, ]*\])? ?{unit}"
    found = re.search(pattern, text, re.MULTILINE)
    return float(found[1]) if found else None


def level(text: str, label: str) -> float | None:
    """A received level in dBm. Drivers write 0 or −128 for one that they do not know."""
    dbm = number(text, label, "dBm")
    return dbm if dbm is not None and -127 < dbm < 0 else None


@dataclass(frozen=True)
class Interface:
    """What `iw dev NAME info` says."""

    phy: int
    is_access_point: bool
    channel: Channel | None
    has_usual_width: bool
    """It has not, at 5, 10 or 80+80 MHz."""
    power_dbm: float | None

    @classmethod
    def parse(cls, text: str) -> "Interface":
        phy = number(text, "wiphy")
        if phy is None:
            raise IwError("`iw` does not say which radio the interface belongs to")
        line = r"^\tchannel \d+ \((\d+)(?:\.0)? MHz\)(?:, width: (\d+)(\+80)? MHz.*?center1: (\d+))?"
        channel = None
        has_usual_width = False
        if found := re.search(line, text, re.MULTILINE):
            primary, width, second_half, centre = found.groups()
            channel = Channel(int(primary), int(width or 20), int(centre or primary))
            has_usual_width = channel.width in (20, 40, 80, 160) and not second_half
        return cls(int(phy), "\n\ttype AP\n" in text, channel, has_usual_width, number(text, "txpower", "dBm"))
