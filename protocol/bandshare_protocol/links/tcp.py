"""TCP that comes back soon after a cut, in which the network drops every packet and says nothing.

Left alone, each end doubles its wait before every retransmission, so a cut of 9 s becomes a silence of 15 s. A client
cannot hurry the broker's end. So it gives up such a connection, and asks for a new one at a steady pace.

Only TCP's own acknowledgements count as evidence. The broker's kernel sends those however busy the broker is, so a
slow or paused broker keeps its connections, and the messages that wait in them.
"""

import errno
import os
import selectors
import socket
import struct
import sys
import threading
from contextlib import suppress
from itertools import cycle
from time import monotonic
from typing import Any

from bandshare_protocol.links import ANSWER_SECONDS

LOOK_UP_SECONDS = 0.2
"""How long to wait for a name server, if it has answered before."""
DIAL_SECONDS = 3.0
"""A role's timers and Ctrl-C wait this long for a broker that is out of reach."""
REDIAL_SECONDS = 0.3
PROBE_SECONDS = 1
"""After this much silence the kernel asks whether the other end is there. It takes no shorter time."""
UNANSWERED_TRIES = 3
"""So many retransmissions or probes in a row mean a cut, and not a stray loss. They take two or three seconds."""
CALM_LOOK_SECONDS = 1.5
CLOSE_LOOK_SECONDS = 0.25

Address = tuple[socket.AddressFamily, Any]

_known_addresses: dict[tuple[str, int], list[Address]] = {}


def dial(host: str, port: int) -> socket.socket:
    """A connected socket. Raises OSError if every address refuses, or if none answers soon."""
    addresses = _addresses(host, port)
    if all(_is_loopback(address[0]) for _, address in addresses):
        return socket.create_connection((host, port), ANSWER_SECONDS)
    with selectors.DefaultSelector() as tries:
        try:
            line = _first_to_answer(addresses, tries)
        finally:
            for key in list(tries.get_map().values()):
                key.data[0].close()
    line.settimeout(ANSWER_SECONDS)
    return line


def _first_to_answer(addresses: list[Address], tries: selectors.BaseSelector) -> socket.socket:
    """The kernel repeats a SYN only after a second or more, so new tries join in. Early ones stay, for a slow path."""
    deadline = monotonic() + DIAL_SECONDS
    errors: dict[int, OSError] = {}
    for index, address in cycle(enumerate(addresses)):
        if len(errors) == len(addresses):
            raise errors[0]
        if monotonic() > deadline:
            break
        if index in errors:
            continue
        try:
            line = _start_connecting(address)
        except OSError as error:
            errors[index] = error
            continue
        tries.register(line, selectors.EVENT_WRITE, (line, index))
        for key, _ in tries.select(REDIAL_SECONDS):
            answered: socket.socket = key.data[0]
            tried: int = key.data[1]
            tries.unregister(answered)
            if not (code := answered.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                return answered
            answered.close()
            errors[tried] = OSError(code, os.strerror(code))
    raise TimeoutError(errno.ETIMEDOUT, "no answer")


def _start_connecting(address: Address) -> socket.socket:
    line = socket.socket(address[0], socket.SOCK_STREAM)
    line.setblocking(False)
    try:
        with suppress(BlockingIOError):
            line.connect(address[1])
    except OSError:
        line.close()
        raise
    return line


def _addresses(host: str, port: int) -> list[Address]:
    """A cut hides the name server too, and the resolver asks again only after 5 s. Its last answer serves meanwhile."""

    def look_up() -> list[Address]:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = _known_addresses[host, port] = [(family, address) for family, *_, address in found]
        return addresses

    def refresh() -> None:
        try:
            look_up()
        except OSError as error:
            if error.errno == socket.EAI_NONAME:  # its old address may be somebody else's by now
                _known_addresses.pop((host, port), None)

    known = _known_addresses.get((host, port))
    is_a_name = known and all(address[0] != host for _, address in known)
    if is_a_name:
        refreshing = threading.Thread(target=refresh, name="look-up", daemon=True)
        refreshing.start()
        refreshing.join(LOOK_UP_SECONDS)
    return _known_addresses.get((host, port)) or look_up()


def _is_loopback(address: str) -> bool:
    return address.startswith("127.") or address == "::1"


class CutWatch:
    """Breaks a connection that has been cut, so that whoever reads or writes it gets an error.

    It has a thread, since its link may be stuck in a write or a handshake. On loopback it does nothing.
    """

    def __init__(self) -> None:
        self.finding: str | None = None
        """Set once it has broken the connection."""
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, line: socket.socket) -> None:
        try:
            if _is_loopback(line.getpeername()[0]):
                return
        except OSError:  # it is broken already, as the first read will say
            return
        _probe_when_silent(line)
        if sys.platform == "linux":  # the layout of TCP_INFO is its own
            self._thread = threading.Thread(target=self._watch, args=(line.dup(),), name="cut-watch", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join()

    def _watch(self, line: socket.socket) -> None:
        with line, suppress(OSError):
            tries = 0
            while not self._closed.wait(CLOSE_LOOK_SECONDS if tries else CALM_LOOK_SECONDS):
                before = tries
                tries = _unanswered_tries(line)
                if min(before, tries) >= UNANSWERED_TRIES:  # at the first look, the last try may have only just left
                    self.finding = "its host stopped answering"
                    # Drop what is unsent. A CONNECT that came late would evict the next connection.
                    line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    line.shutdown(socket.SHUT_RDWR)
                    return


def _probe_when_silent(line: socket.socket) -> None:
    """A client that only listens has nothing to retransmit, and would not notice a cut."""
    settings = {
        "TCP_KEEPIDLE": PROBE_SECONDS,
        "TCP_KEEPALIVE": PROBE_SECONDS,  # macOS's name for the same
        "TCP_KEEPINTVL": PROBE_SECONDS,
        "TCP_KEEPCNT": UNANSWERED_TRIES,
    }
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in settings.items():
        with suppress(AttributeError, OSError):  # no system has them all
            line.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _unanswered_tries(line: socket.socket) -> int:
    """TCP_USER_TIMEOUT would not do: it also ends a connection whose other end is there, but too busy to read."""
    _, _, retransmissions, probes = line.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 4)
    return max(retransmissions, probes)
