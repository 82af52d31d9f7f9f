"""Serves the one page. No path names a file, and no request changes anything."""

import errno
import math
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Event, Thread
from time import monotonic
from typing import Any

from bandshare.report.live.follower import Follower
from bandshare_protocol.errors import InputError

USUAL_PORT = 8000
NICENESS = 5
"""Any nicer, and a machine full of agents would leave the page no time at all."""
LOOKS_APART = 3
"""Seconds. An open page asks more often than this."""
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_EVERYWHERE = ("0.0.0.0", "::", "")


class PageServer(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name == "posix"

    def __init__(self, follower: Follower, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        if host in _EVERYWHERE:
            name = _LOOPBACK[0]
        elif ":" in host:
            name = f"[{host}]"
        else:
            name = host.lower()
        self.follower = follower
        self.names = {name, *_LOOPBACK}
        self.url = f"http://{name}:{self.server_address[1]}/"
        self.looked_at = -math.inf
        self.sent_the_end = Event()

    @property
    def is_watched(self) -> bool:
        return monotonic() - self.looked_at < LOOKS_APART

    @classmethod
    @contextmanager
    def serving(cls, follower: Follower, host: str, port: int | None) -> Iterator["PageServer"]:
        """It lowers this process's priority for good."""
        with cls._listening(follower, host, port) as server:
            if hasattr(os, "nice"):
                os.nice(NICENESS)
            Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield server
            finally:
                server.shutdown()

    @classmethod
    def _listening(cls, follower: Follower, host: str, port: int | None) -> "PageServer":
        try:
            return cls(follower, host, USUAL_PORT if port is None else port)
        except (OSError, TypeError) as error:
            if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
                return cls._listening(follower, host, 0)
            raise InputError(
                f"The live page cannot listen on {host}, port {port or USUAL_PORT}: {error.args[-1]}. "
                "Give another --port, or a --host that is an address of this machine."
            ) from None


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 30

    def do_GET(self) -> None:
        # Another site can point its own name at this machine, and would then read the page as its own.
        host = self.headers.get("Host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in self.server.names:
            return self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open this page as {self.server.url}")
        if self.path.partition("?")[0] != "/":
            return self.send_error(HTTPStatus.NOT_FOUND)
        self.server.looked_at = math.inf  # for as long as the page takes
        version, html, ended = self.server.follower.page()
        self.server.looked_at = monotonic()
        known = self.headers.get("If-None-Match") == version
        self.send_response(HTTPStatus.NOT_MODIFIED if known else HTTPStatus.OK)
        self.send_header("ETag", version)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(html)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        if not known and self.command == "GET":
            self.wfile.write(html)
        if ended:
            self.server.sent_the_end.set()
        return None

    do_HEAD = do_GET

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab was closed
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the run."""
