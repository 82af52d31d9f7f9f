"""A small process that takes a flowgraph off the air when its agent cannot, because it was killed or is frozen.

It reads lines from a pipe: the seconds for which the flowgraph may now transmit, or 0 once it is off the air. The
system closes that pipe however the agent ends. This file is also that process's program, so it imports no bandshare.
"""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.client import HTTPException
from queue import Empty, SimpleQueue
from xmlrpc.client import ProtocolError, ServerProxy

CALL_SECONDS = 2.0
TRIES = 10
RETRY_SECONDS = 0.5
EXIT_SECONDS = 1.0


class Guard:
    """The agent's end of the pipe."""

    def __init__(self, url: str, setter: str) -> None:
        # In a session of its own, a signal to the agent's whole process group does not reach it.
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._pipe = self._process.stdin
        self._tell([url, setter])
        with self._process.stdout as ready:
            ready.readline()

    def allow(self, seconds: float) -> None:
        """Call it before going on the air, and with 0 after leaving it."""
        self._tell(seconds)

    def close(self) -> None:
        self._pipe.close()
        with suppress(subprocess.TimeoutExpired):  # it is still trying to reach the flowgraph
            self._process.wait(EXIT_SECONDS)

    def _tell(self, value: object) -> None:
        try:
            self._pipe.write(json.dumps(value).encode() + b"\n")
        except OSError:
            raise OSError("the process that guards the flowgraph has ended. Start the agent again.") from None


def _guard() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # systemd sends one to all that a dead service leaves behind
        signal.signal(number, signal.SIG_IGN)
    socket.setdefaulttimeout(CALL_SECONDS)
    url, setter = json.loads(input())
    orders: SimpleQueue[float | None] = SimpleQueue()
    threading.Thread(target=_read, args=(orders,), daemon=True).start()
    print("ready", flush=True)
    allowed = 0.0
    while True:
        try:
            order = orders.get(timeout=allowed or None)
        except Empty:
            _switch_off(url, setter)
            order = 0.0
        if order is None:
            break
        allowed = order
    if allowed:  # otherwise the flowgraph may already be another agent's
        _switch_off(url, setter)


def _read(orders: SimpleQueue[float | None]) -> None:
    for line in sys.stdin:
        orders.put(float(line))
    orders.put(None)


def _switch_off(url: str, setter: str) -> None:
    for _ in range(TRIES):
        try:
            getattr(ServerProxy(url), setter)(0)
            return
        except ConnectionRefusedError:  # the flowgraph has ended
            return
        except (OSError, HTTPException, ProtocolError):
            time.sleep(RETRY_SECONDS)
    print("bandshare: The flowgraph does not answer, and may still be transmitting. Stop it.", file=sys.stderr)


if __name__ == "__main__":
    _guard()
