"""The broker's process: starts a broker with the run's access rules, and ends it when the run has ended."""

import argparse
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path

from pydantic import ValidationError

from bandshare.display.words import BROKERS
from bandshare.launch.brokers import LOOPBACK, Listener, RunningBroker, choose_broker
from bandshare.launch.brokers.exposure import check_listener
from bandshare.launch.brokers.mosquitto import mosquitto
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.roles.heartbeat import Heartbeat, listeners_grace, no_beat_for
from bandshare_protocol.roles.options import RoleOptions
from bandshare_protocol.roles.role import Publish, Role, Subscription
from bandshare_protocol.roles.runner import RoleProcess, Runner
from bandshare_protocol.wire.messages import Beat
from bandshare_protocol.wire.topics import Topics

LINGER_SECONDS = 0.3
"""After `end`, time for the broker to pass it on."""


class Supervisor(Role):
    """With lasting credentials it serves one run after another, until it is told to stop."""

    def __init__(self, topics: Topics, lasting: bool, wait: float, now: float) -> None:
        self.subscriptions = [Subscription(topics.beat, 1)]
        self.lasting = lasting
        self.beats = Heartbeat(wait, 0, now)
        self.wake = float("inf") if lasting else now + wait

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        try:
            beat = Beat.model_validate_json(payload)
        except ValidationError:
            return []
        if not self.lasting and not self.may_leave:
            self.may_leave = beat.phase == "end"
            self.beats = Heartbeat(beat.patience, listeners_grace(beat.patience), now)
            self.wake = now + LINGER_SECONDS if self.may_leave else self.beats.due
        return []

    def tick(self, now: float) -> list[Publish]:
        if self.may_leave:
            self.finished = True
        elif self.beats.has_stopped(now):
            self.give_up(no_beat_for(self.beats.patience))
        self.wake = self.beats.due
        return []


def _start(kind: str, folder: Path, listener: Listener) -> AbstractContextManager[RunningBroker]:
    """`folder` is the broker's part of the credentials. The broker listens once this has been entered."""
    if sys.platform == "win32":
        raise InputError("`bandshare broker` needs Linux or macOS. Use WSL, or install the rules in your own broker.")
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(hard, 1 << 16) if hard > 0 else 10_240
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    if kind == "mosquitto":
        return mosquitto(folder, listener)
    if listener.certificate:
        raise InputError("--cert: the embedded broker does not speak TLS. Install Mosquitto, and use that.")
    from bandshare.launch.brokers.embedded import embedded

    return embedded(folder, listener)


def port(text: str) -> int:
    if not 0 < int(text) < 1 << 16:
        raise argparse.ArgumentTypeError(f"{text} is not a port. Give a number from 1 to 65535.")
    return int(text)


def add_options(options: RoleOptions) -> None:
    options.add("kind", None, "Mosquitto by default, if it is installed", choices=tuple(BROKERS))
    options.add("host", LOOPBACK, "the address to listen on", metavar="ADDRESS")
    options.add("port", None, "the port to listen on: 1883, or 8883 with TLS", type=port)
    options.add("cert", None, "speak TLS, with this certificate", metavar="FILE")
    options.add("key", None, "the certificate's key", metavar="FILE")
    options.add("client-ca", None, "admit only clients with a certificate from this CA", metavar="FILE")
    options.add_flag("clear-text", "listen beyond loopback without TLS, on a network that nobody else can read")


def main(
    process: RoleProcess,
    kind: str | None,
    port: int | None,
    host: str = LOOPBACK,
    cert: str | None = None,
    key: str | None = None,
    client_ca: str | None = None,
    clear_text: bool = False,
) -> None:
    listener = Listener(host, port or (8883 if cert else 1883), cert, key, client_ca)
    check_listener(listener, clear_text)
    kind = choose_broker(kind)
    folder = process.credentials / "broker"
    credentials = process.read_credentials(folder)
    with _start(kind, folder, listener) as broker:
        supervisor = Supervisor(Topics(credentials.run), credentials.lasting, process.wait, time.monotonic())
        runner = Runner(
            supervisor, broker.endpoint, credentials.login, lambda: broker.fault() or process.interruption()
        )
        try:
            runner.run()
        except RunError:
            if not (credentials.lasting and process.signalled):  # a signal is the only way in which such a broker ends
                raise
