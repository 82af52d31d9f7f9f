"""Links to a broker. A link does framing, keep-alive and acknowledgements, within the broker's limits."""

import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from bandshare_protocol.errors import RunError
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.role import Publish, Subscription
from bandshare_protocol.wire.limits import Limits
from bandshare_protocol.wire.topics import publish_bytes

ANSWER_SECONDS = 10.0
"""How long a broker may take to accept a connection, a subscription or data."""
CLOSE_SECONDS = 1.0
"""How long a clean close waits for the last acknowledgements."""
PINGS_IN_A_KEEP_ALIVE = 3
DELAYED_ACK_SECONDS = 0.035
"""A little under Linux's shortest."""
NAGLE_TRIALS = 3
BUSY = (136, 137, 151, 159)
"""The refusals that are temporary: server unavailable, server busy, quota exceeded and connection rate exceeded."""
_NOT_ADMITTED = (134, 135)  # bad user name or password, and not authorized
_LONGEST_REASON = 200


class LinkDown(Exception):
    """The broker cannot be reached, or the connection broke. Trying again may help."""


class Refused(RunError):
    """The broker, or its certificate, said no. Trying again will not help."""


class Link(Protocol):
    """One connection with a clean session."""

    limits: Limits
    complaint: str | None
    """The broker's own words, if it has hung up, or refused a message or a subscription."""

    def subscribe(self, subscriptions: list[Subscription]) -> list[bool]:
        """Wait for the broker's answer, and return whether each was granted."""

    def send(self, messages: list[Publish]) -> None:
        """The messages of each QoS leave in order, here or during later calls of `receive` and `close`."""

    def receive(self, timeout: float) -> list[tuple[str, bytes]]:
        """Topics and payloads. It may return none before `timeout` seconds have passed."""

    def close(self, cleanly: bool) -> None:
        """A clean close delivers what was sent, and cancels the will. It never raises."""


def in_words(name: str, text: str | None) -> str:
    """A broker's reason: the name of its code, and any text that came with it."""
    said = "".join(filter(str.isprintable, (text or "")[:_LONGEST_REASON]))
    return name.replace("_", " ").capitalize() + (f": {said}" if said else "")


def refusal(endpoint: Endpoint, code: int, reason: str) -> Exception:
    if code in BUSY:
        return LinkDown(reason)
    if code in _NOT_ADMITTED:
        cure = (
            "Check that it has these credentials and access rules, or set BANDSHARE_USERNAME and BANDSHARE_PASSWORD "
            "to a login that it knows."
        )
    else:
        cure = "Look at its settings and its log."
    return Refused(f"The broker at {endpoint.address} refused the connection ({reason}). {cure}")


def check_sizes(messages: list[Publish], limits: Limits, endpoint: Endpoint) -> None:
    """A broker hangs up on a packet over its limit, and would do so at every repeat."""
    for topic, payload, qos in messages:
        size = publish_bytes(len(topic) + len(payload), qos, True)
        if size > limits.packet_bytes:
            raise Refused(
                f"The broker at {endpoint.address} takes packets of up to {limits.packet_bytes:,} bytes, and a message "
                f"on {topic} needs {size:,}. Raise its limit, which Mosquitto calls max_packet_size."
            )


def keep_alive(ping: Callable[[], object], limits: Limits) -> threading.Event:
    """Pings until the event is set. It has a thread, since a rule or a radio may keep its role busy for minutes."""
    closed = threading.Event()

    def ping_on() -> None:
        while not closed.wait(limits.keep_alive / PINGS_IN_A_KEEP_ALIVE):
            ping()

    threading.Thread(target=ping_on, name="keep-alive", daemon=True).start()
    return closed


def acknowledge_at_once(line: socket.socket, at_once: bool = True) -> None:
    """Under Nagle's algorithm a broker holds each message back until TCP has acknowledged the one before.

    TCP puts that off for 40 ms if there is nothing to send with it. Linux can be told not to, but soon forgets.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # the next read or write will say so
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, at_once)
