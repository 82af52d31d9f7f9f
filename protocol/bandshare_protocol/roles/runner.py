"""Runs a role in a process: reads its credentials, connects it to a link, and connects it again when that breaks."""

import os
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import monotonic, sleep

from bandshare_protocol.credentials import FILE, Credentials
from bandshare_protocol.errors import Failure, InputError, RunError
from bandshare_protocol.links import Link, LinkDown, Refused
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.role import Lobby, Publish, Role
from bandshare_protocol.wire.limits import PACKET_OVERHEAD, Limits
from bandshare_protocol.wire.messages import Answer, Login

FIRST_RETRY = 0.02
LONGEST_RETRY = 0.5
CHECK_SECONDS = 0.5
FLUSH_SECONDS = 0.01
STABLE_SECONDS = 1.0
"""A connection that ends sooner is tried again less and less often, like one that fails."""

Interruption = Callable[[], str | None]
"""Says why the process should stop, if it should."""


def new_client_id() -> str:
    """Random, since whoever reuses a client id evicts its owner."""
    return secrets.token_hex(16)


def connect(endpoint: Endpoint, login: Login, client: str, will: Publish | None = None) -> Link:
    login = endpoint.login or login
    if endpoint.link == "direct":
        from bandshare_protocol.links.direct import DirectLink

        return DirectLink(endpoint, login, client, will)
    from bandshare_protocol.links.standard import StandardLink

    return StandardLink(endpoint, login, client, will)


def uses_nagle(endpoint: Endpoint, login: Login) -> bool:
    """Whether the broker can be shown to have Nagle's algorithm on."""
    from bandshare_protocol.links.standard import StandardLink

    try:
        link = StandardLink(endpoint, endpoint.login or login, new_client_id(), None)
    except (LinkDown, Refused):
        return False
    try:
        return link.meets_nagle()
    finally:
        link.close(cleanly=True)


class Runner:
    def __init__(
        self, role: Role, endpoint: Endpoint, login: Login, interruption: Interruption, client: str | None = None
    ) -> None:
        self.role = role
        self.endpoint = endpoint
        self.login = login
        self.client = client or new_client_id()
        self.interruption: Interruption | None = interruption

    def run(self) -> None:
        """Until the role finishes. Raises RunError if it failed."""
        role = self.role
        retry = FIRST_RETRY
        trouble = None
        while not role.finished:
            link = None
            began = monotonic()
            try:
                # A broker must refuse a will whose QoS is above its limit.
                will = (role.will[0], role.will[1], role.limits.qos) if role.will else None
                link = connect(self.endpoint, self.login, self.client, will)
                self._subscribe(link)
                role.limits = link.limits
                trouble = None
                self._serve(link)
            except LinkDown as error:
                trouble = error
            finally:
                if link:
                    role.complaint = link.complaint or role.complaint
                    if monotonic() - began > STABLE_SECONDS:
                        retry = FIRST_RETRY
                    link.close(cleanly=role.finished and (role.may_leave or role.failure is None))
            if trouble:
                self._wait_offline(max(0, began + retry - monotonic()), trouble)  # a slow try was pause enough
                retry = min(2 * retry, LONGEST_RETRY)
        if role.failure:
            if role.complaint and role.failure_kind == "other" and role.complaint not in role.failure:
                role.failure += f" The broker last said: {role.complaint}."
            raise Failure(role.failure, role.failure_kind).error()

    def _subscribe(self, link: Link) -> None:
        wanted = self.role.subscriptions
        at_once = link.limits.payload_bytes // PACKET_OVERHEAD
        for start in range(0, len(wanted), at_once):
            some = wanted[start : start + at_once]
            for subscription, granted in zip(some, link.subscribe(some), strict=True):
                if subscription.needed and not granted:
                    raise Refused(
                        f"The broker at {self.endpoint.address} refused a subscription to {subscription.pattern} "
                        f"({link.complaint}). Install the access rules from `bandshare prepare`."
                    )
        link.complaint = None

    def _serve(self, link: Link) -> None:
        role = self.role
        receive = link.receive
        send = link.send
        handle = role.receive
        put_off: list[tuple[str, bytes]] = []
        role.meanwhile = partial(_send_meanwhile, link, put_off)
        now = check_due = monotonic()
        out = role.connected(now)
        while True:
            if out:
                send(out)
                out = []
            if role.finished or role.resubscribe:
                role.resubscribe = False
                return
            wait = role.wake - now
            if put_off:
                messages = put_off.copy()
                put_off.clear()
            else:
                messages = receive(wait if wait < CHECK_SECONDS else CHECK_SECONDS)
            now = monotonic()
            for topic, payload in messages:
                out += handle(topic, payload, now)
            if now >= role.wake and not role.finished:
                out += role.tick(now)
            if now >= check_due:
                check_due = now + CHECK_SECONDS / 2
                role.complaint = link.complaint or role.complaint
                if reason := self._newly_interrupted():
                    out += role.interrupt(reason, now)

    def _wait_offline(self, seconds: float, trouble: LinkDown) -> None:
        """The role's timers run on, and what it sends meanwhile is lost, as it would be on the way."""
        role = self.role
        role.disconnected(trouble)
        if reason := self._newly_interrupted():
            role.interrupt(reason, monotonic())
        role.finished |= role.may_leave
        if not role.finished:
            sleep(seconds)
            now = monotonic()
            if now >= role.wake:
                had_failed = role.failure
                role.tick(now)
                if role.failure and not had_failed:
                    role.failure = (
                        f"The broker at {self.endpoint.address} cannot be reached ({trouble}). {role.failure}"
                    )

    def _newly_interrupted(self) -> str | None:
        reason = self.interruption() if self.interruption else None
        if reason:
            self.interruption = None
        return reason


def _send_meanwhile(link: Link, put_off: list[tuple[str, bytes]], out: list[Publish]) -> float:
    """A link may send only while it receives. What arrives is put off until the role is free again."""
    if out:
        with suppress(LinkDown):  # the work goes on, and the runner finds the link down afterwards
            link.send(out)
            put_off += link.receive(FLUSH_SECONDS)
    return monotonic()


DEFAULT_WAIT = 120.0


@dataclass
class RoleProcess:
    credentials: Path
    """The folder that `bandshare prepare` wrote, or a copy of this role's part of it."""
    endpoint: Endpoint
    wait: float = DEFAULT_WAIT
    """Seconds to wait for the other roles before the run."""
    parent: int | None = None
    """The process that this one must not outlive."""
    signalled: str | None = None
    limits: Limits = field(default_factory=Limits)
    """The broker's, as the lobby found them. A will has to respect them before the broker can name them."""

    def watch_signals(self) -> None:
        def note(number: int, _: object) -> None:
            signal.signal(number, signal.SIG_DFL)  # a second one ends even a rule that is stuck
            self.signalled = f"Stopped by {signal.Signals(number).name}."

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, note)

    def interruption(self) -> str | None:
        if self.parent and os.getppid() != self.parent:
            return "Its launcher is gone."
        return self.signalled

    def read_credentials(self, folder: Path) -> Credentials:
        return Credentials.read(self.await_folder(lambda: folder))

    def await_folder(self, locate: Callable[[], Path]) -> Path:
        """Waits until it holds credentials, since `prepare` may start after this process."""
        deadline = monotonic() + self.wait
        folder = locate()
        while not os.path.exists(folder / FILE) and os.access(_nearest(folder), os.X_OK):  # noqa: PTH110
            if reason := self.interruption():
                raise RunError(reason)
            if monotonic() > deadline:
                raise InputError(f"There is no {folder / FILE}. Run `bandshare prepare`, or give --credentials.")
            sleep(0.1)
            folder = locate()
        return folder

    def join(self, credentials: Credentials) -> Answer:
        """The answer is empty if the run was over before this process could join."""
        client = new_client_id()
        lobby = Lobby(credentials, client, self.wait, monotonic())
        Runner(lobby, self.endpoint, credentials.login, self.interruption, client).run()
        self.limits = lobby.limits
        return lobby.answer or Answer()

    def play(self, role: Role, login: Login) -> None:
        role.limits = self.limits
        Runner(role, self.endpoint, login, self.interruption).run()


def _nearest(folder: Path) -> Path:
    """The folder, or the nearest above it that can be seen."""
    return next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))  # noqa: PTH110
