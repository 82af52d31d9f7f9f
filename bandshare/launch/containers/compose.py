"""What the containers of docker-compose.yml do around their roles, for what Compose cannot tell them.

They learn who is running from Docker's DNS: a service's name has one address for each of its containers.
`prepare` reads the user's ids from the mounted folders. It leaves a copy of setpriv that is set-user-id to those ids
in a volume that only the coordinator and the live page mount, so these two can take those ids and no others.
"""

import os
import shutil
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bandshare.launch.containers.description import COMMON, CREDENTIALS, IMAGE_USER, seconds_to_start
from bandshare.launch.roles import main_module
from bandshare_protocol.credentials import Credentials
from bandshare_protocol.errors import Failure, InputError, RunError
from bandshare_protocol.roles.runner import RoleProcess
from bandshare_protocol.wire.messages import Answer, Message

if TYPE_CHECKING:
    from bandshare.results.runs.run import Run

_BRIEF = COMMON / "brief.json"
PROJECT = Path("/project")
RUNS = Path("/runs")
_SETPRIV = Path("/owner/setpriv")
_ID_MAP = Path("/proc/self/uid_map")
LOOK_SECONDS = 1.0
LONGEST_WAIT_FOR_EXITS = 20.0
GRACE_SECONDS = 2.0
"""Every other container was started before the coordinator's, so one that is missing will not come."""


class Brief(Message):
    """What `prepare` tells the other containers. Nothing in it is secret."""

    refusal: str | None = None
    """Why there will be no run."""
    users: int = 0
    patience: float = 0.0
    owner: tuple[int, int] = IMAGE_USER
    """The user and group that the run's files belong to."""

    @classmethod
    def read(cls) -> "Brief":
        try:
            return cls.model_validate_json(_BRIEF.read_bytes())
        except OSError:
            raise InputError("The service `prepare` has not run. Start them all with `docker compose up`.") from None

    def write(self) -> None:
        _BRIEF.write_bytes(self.encode())


def choose_owner(given: str, folder: os.stat_result, id_map: str) -> tuple[int, int]:
    """A rootless engine shows the user as root. Any other ids, even the user's own, mean another user there."""
    found = folder.st_uid, folder.st_gid
    try:
        user, group = map(int, given.split(":")) if given else found
    except ValueError:
        raise InputError(f"OWNER: '{given}' is not a user's and a group's number. Run: {_as(found)}") from None
    rootless = id_map.split()[:2] != ["0", "0"]
    return found if rootless and not folder.st_uid else (user, group)


def _as(owner: tuple[int, int]) -> str:
    """The ids are those that a container sees, which `id` on the host may not give."""
    return "OWNER={}:{} docker compose up".format(*owner)


def settle_owner(given: str) -> tuple[int, int]:
    """Docker makes a missing ./runs as root. It then goes to the owner of the folder above it."""
    runs = RUNS.stat()
    user, group = choose_owner(given, runs if runs.st_uid else PROJECT.stat(), _ID_MAP.read_text())
    if not runs.st_uid:
        os.chown(RUNS, user, group)
    _SETPRIV.unlink(missing_ok=True)
    shutil.copyfile("/usr/bin/setpriv", _SETPRIV)
    os.chown(_SETPRIV, user, group)
    _SETPRIV.chmod(0o6555)
    return user, group


def become(owner: tuple[int, int]) -> None:
    """Starts this program again as `owner`, unless that is who it is."""
    if (os.getuid(), os.getgid()) == owner:
        return
    if os.statvfs(_SETPRIV).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        raise InputError(f"This Docker engine does not let a container change its user. Run: {_as(owner)}")
    ids = [f"--reuid={owner[0]}", f"--regid={owner[1]}", "--keep-groups", "--no-new-privs"]
    os.execv(_SETPRIV, [_SETPRIV.name, *ids, sys.executable, *sys.orig_argv[1:]])


def running(service: str) -> int:
    try:  # the final dot keeps the host's search domains out of it
        return len(socket.getaddrinfo(f"{service}.", None, socket.AF_INET, socket.SOCK_STREAM))
    except socket.gaierror:
        return 0


def wait_until_alone(hurried: Callable[[], object] = lambda: False) -> None:
    """Compose prints a line for each container that exits, and the run's result should come after those lines."""
    deadline = time.monotonic() + LONGEST_WAIT_FOR_EXITS
    while not hurried() and time.monotonic() < deadline:
        if not any(map(running, ("agent", "channel", "broker"))):
            time.sleep(LOOK_SECONDS)  # a name leaves the DNS a little before Compose learns of the exit
            return
        time.sleep(LOOK_SECONDS / 5)


class MonitoringProcess(RoleProcess):
    """A role's process that also stops once `trouble` has found something wrong for `grace` seconds."""

    def __init__(self, process: RoleProcess, users: int, trouble: Callable[[], str | None], grace: float) -> None:
        super().__init__(process.credentials, process.endpoint, seconds_to_start(users))
        self.trouble: Callable[[], str | None] | None = trouble
        self.grace = grace
        self.found = ""
        self.looked_at = self.well_at = time.monotonic()
        self.watch_signals()

    def interruption(self) -> str | None:
        now = time.monotonic()
        if self.trouble and not self.signalled and now - self.looked_at >= LOOK_SECONDS:
            self.looked_at = now
            if not (trouble := self.trouble()):
                self.well_at = now
            elif now - self.well_at >= self.grace:
                self.found = trouble
        return self.found or super().interruption()

    def join(self, credentials: Credentials) -> Answer:
        answer = super().join(credentials)
        self.trouble = None  # from here on the coordinator's beats tell it all, and rounds are not held up
        return answer


def enter(service: str) -> Brief | None:
    """Takes the user's ids where the service needs them. Returns nothing if there will be no run."""
    brief = Brief.read()
    if brief.refusal:
        if service == "coordinator":
            wait_until_alone()
            raise InputError(brief.refusal)
        return None
    if service in ("coordinator", "watch"):
        become(brief.owner)
    return brief


def play(role: str, process: RoleProcess, options: dict[str, Any], brief: Brief) -> None:
    """The broker, the channel model or an agent. They start before the coordinator, and may wait long for it."""
    seen = False

    def trouble() -> str | None:
        nonlocal seen
        if role != "broker":
            return None if running("broker") else "The broker is gone."
        there = bool(running("coordinator"))
        seen |= there
        return "The coordinator's container is gone." if seen and not there else None

    try:
        main_module(role).main(MonitoringProcess(process, brief.users, trouble, brief.patience), **options)
    except RunError as error:
        if role == "agent":  # the coordinator or the channel model gives the cause, once for all agents
            raise SystemExit(error.exit_status) from None
        raise


def coordinate(process: RoleProcess, brief: Brief) -> "Run":
    """Records the run and sums it up. It returns after the other containers end, so that it prints last."""
    from bandshare.results.runs.completion import sum_up
    from bandshare_coordinator.credentials import CredentialPlan
    from bandshare_experiment.store.record import Record

    os.chdir(RUNS.parent)
    folder = Path(CredentialPlan.read(CREDENTIALS).folder).relative_to(RUNS.parent)  # as the user sees it

    broker_gone = False

    def missing_containers() -> str | None:
        nonlocal broker_gone
        if Record.read(folder).phase != "waiting":
            broker_gone = not running("broker")  # only noted: a run outlasts a restart within its patience
            return None
        for service in ("broker", "channel"):
            if not running(service):
                return f"The run did not start: the {service}'s container has ended."
        agents = running("agent")
        if agents < brief.users:
            return (
                f"The run did not start: it has {brief.users:,} users, and {agents:,} agent containers are running. "
                f"Some have ended, or --scale was used. For fewer users, run: AGENTS={agents or 1} docker compose up"
            )
        return None

    process = MonitoringProcess(process, brief.users, missing_containers, GRACE_SECONDS)
    _, experiment = main_module("coordinator").main(process)
    record = Record.read(folder)
    if broker_gone and not (record.complete or process.signalled):
        record.end(Failure("The broker's container has ended, or is cut off.").placed(record.rounds))
    run = sum_up(folder, experiment, Failure(process.found) if process.found else None)
    wait_until_alone(lambda: process.signalled)
    return run
