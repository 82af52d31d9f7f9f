"""A small process that forks every role of a run, and ends them all when one dies or the launcher goes away.

It loads only what an agent needs, so that the forked agents share nearly all of their memory. It reads its orders
from standard input, and takes the closing of that pipe as the order to stop. On standard output it reports, as
JSON, the failure of the process that ended the run, if one did.
"""

import gc
import importlib
import json
import os
import select
import shutil
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel

from bandshare.launch.brokers import is_listening
from bandshare.launch.roles import YOUNG_OBJECTS, describe, main_module
from bandshare.launch.scheduling import wait_for_turns
from bandshare_agents.registry import POLICY, find_rule
from bandshare_protocol.credentials import Credentials, seat_folder
from bandshare_protocol.errors import BandshareError, Failure
from bandshare_protocol.links.endpoint import Endpoint, login_from_environment
from bandshare_protocol.roles.role import MAX_REASON_CHARACTERS
from bandshare_protocol.roles.runner import RoleProcess
from bandshare_protocol.wire import messages
from bandshare_protocol.wire.messages import Message

WIND_DOWN_SECONDS = 4.0
POLL_SECONDS = 0.05
WARM_UP_CALLS = 20


class Orders(Message):
    scratch: Path
    """A private folder that holds the credentials."""
    record: Path
    endpoint: Endpoint
    broker: str | None = None
    """The kind of broker to start, if any."""
    seats: list[str]
    rules: list[str]
    """Installed rules, to load before forking."""
    agents_may_die: bool
    in_turns: bool
    """Whether the agents and the channel model call `wait_for_turns`."""


class ForkServer:
    def __init__(self, orders: Orders, report: int) -> None:
        self.orders = orders
        self.report = report
        self.children: dict[int, tuple[str, str | None]] = {}
        """The role and the seat of each child, by process id."""
        self.cause: Failure | None = None
        self.launcher_left = False

    def run(self) -> None:
        orders = self.orders
        try:
            if orders.broker:
                self._fork("broker", kind=orders.broker, port=orders.endpoint.port)
            _preload(orders)
            self._fork("coordinator")
            self._fork("channel")
            while orders.broker and not is_listening(orders.endpoint) and self._all_is_well(0.005):
                pass
            for name in orders.seats:
                if not self._all_is_well(0):
                    break
                self._fork("agent", seat=name)
        except OSError as error:
            self.cause = Failure(
                f"No more processes could be started: {error.strerror}. Use fewer users, or --on memory."
            )
        while self._all_is_well(POLL_SECONDS):
            pass
        self._wind_down()

    def _all_is_well(self, wait: float) -> bool:
        self.launcher_left |= bool(select.select([sys.stdin], [], [], wait)[0])
        self._reap()
        return not (self.launcher_left or self.cause) and ("coordinator", None) in self.children.values()

    def _reap(self) -> None:
        while self.children:
            pid, wait_status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            role, seat = self.children.pop(pid)
            status = os.waitstatus_to_exitcode(wait_status)
            if status and not self.cause and not (role == "agent" and self._may_play_on()):
                complaint = self.orders.scratch / f"complaint-{pid}"
                how = f"was killed by {signal.Signals(-status).name}." if status < 0 else f"exited ({status})."
                failure = Failure(*json.loads(complaint.read_bytes())) if complaint.exists() else Failure(how)
                who = describe(role, seat)
                if role == "agent":
                    who = f"The agent of {who}"
                self.cause = Failure(
                    f"{who[0].upper()}{who[1:]} {failure.reason[:MAX_REASON_CHARACTERS]}", failure.kind
                )

    def _may_play_on(self) -> bool:
        return self.orders.agents_may_die and json.loads(self.orders.record.read_bytes())["phase"] == "running"

    def _wind_down(self) -> None:
        """The coordinator may still fetch the last rounds from the channel model. Nobody else has anything to save."""
        cause = self.cause
        deadline = time.monotonic() + WIND_DOWN_SECONDS
        for pid in [pid for pid, (role, _) in self.children.items() if role == "coordinator"]:
            os.kill(pid, signal.SIGTERM)
            while pid in self.children and time.monotonic() < deadline:
                time.sleep(0.01)
                self._reap()
        for pid in self.children:
            os.kill(pid, signal.SIGKILL)
        for pid in self.children:
            os.waitpid(pid, 0)
        shutil.rmtree(self.orders.scratch, ignore_errors=True)
        with suppress(OSError):
            os.write(self.report, json.dumps(cause).encode())

    def _fork(self, role: str, **options: Any) -> None:
        parent = os.getpid()
        if pid := os.fork():
            self.children[pid] = role, options.get("seat")
        else:
            self._run_child(role, options, RoleProcess(self.orders.scratch, self.orders.endpoint, parent=parent))

    def _run_child(self, role: str, options: dict[str, Any], process: RoleProcess) -> NoReturn:
        status = 1
        complaint = None
        try:
            os.close(self.report)
            with suppress(OSError):  # so that `ps` and `top` tell the roles apart, on Linux
                name = f"agent-{options['seat']}" if role == "agent" else role
                Path("/proc/self/comm").write_text(name, errors="replace")
            tempfile.tempdir = str(self.orders.scratch)  # a child cleans nothing up
            if role in ("coordinator", "channel"):
                gc.set_threshold(YOUNG_OBJECTS)
            if role in ("agent", "channel") and self.orders.in_turns:
                wait_for_turns()
            if role == "coordinator":
                process.watch_signals()
            main_module(role).main(process, **options)
            status = 0
        except BandshareError as error:
            complaint = Failure(f"stopped: {error}", error.kind)
        except BaseException:
            complaint = Failure(f"crashed:\n{traceback.format_exc()}")
        finally:
            with suppress(OSError):
                if complaint:  # in one step, since a full disk would leave half of it
                    draft = self.orders.scratch / f"draft-{os.getpid()}"
                    draft.write_text(json.dumps(complaint))
                    draft.rename(self.orders.scratch / f"complaint-{os.getpid()}")
                sys.stdout.flush()
            os._exit(status)


def _preload(orders: Orders) -> None:
    """Whatever is built here is built once, and not once in every role."""
    if orders.endpoint.link == "direct":
        import bandshare_protocol.links.direct
    else:
        import bandshare_protocol.links.standard  # noqa: F401
    main_module("agent")
    if POLICY in orders.rules:
        importlib.import_module("bandshare_agents.learning.trained")
    models: list[type[BaseModel]] = [find_rule(name, Path()).Parameters for name in orders.rules]
    models += [messages.Join, messages.Answer, messages.Beat, messages.Go, messages.Status, Credentials]
    for model in models:
        model.model_rebuild()
    for name in orders.seats[:WARM_UP_CALLS]:  # OpenSSL sets itself up, and Python rewrites code that it runs often
        Credentials.read(seat_folder(orders.scratch, name))
    gc.freeze()  # or each agent's collector would copy the shared pages


def main() -> None:
    report = os.dup(1)
    os.dup2(2, 1)  # what a rule prints must not mix with the report, or with --json
    if line := sys.stdin.readline():
        orders = Orders.model_validate_json(line)
        orders.endpoint = replace(orders.endpoint, login=None if orders.broker else login_from_environment())
        ForkServer(orders, report).run()


if __name__ == "__main__":
    main()
