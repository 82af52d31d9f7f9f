"""The engine of one operating-system process for each role."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bandshare.display.progress import Advance
from bandshare.display.words import BROKERS
from bandshare.launch.brokers import Listener, choose_broker, choose_link, find_mosquitto, free_port, is_listening
from bandshare.launch.capacity import check_processes
from bandshare.launch.fork_server import WIND_DOWN_SECONDS, Orders
from bandshare.launch.preparation import furnish, show_progress
from bandshare.launch.scheduling import CROWDED_FROM
from bandshare.launch.snapshot import Snapshot
from bandshare_coordinator.credentials import check_fits_a_broker
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.record import RECORD, Record
from bandshare_protocol.errors import INTERRUPTED, Failure, InputError
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.user_code import split_file_name

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Processes:
    endpoint: Endpoint
    broker: str | None
    """The kind of broker to start, or None for the user's own."""

    @classmethod
    def choose(cls, experiment: Experiment, broker: str | Endpoint | None, link: str | None) -> "Processes":
        if not hasattr(os, "fork"):
            raise InputError(
                "--on processes needs Linux or macOS. Use --on memory, which gives the same result, or WSL."
            )
        experiment.check_self_contained()
        check_fits_a_broker(experiment)
        if broker is None or broker in BROKERS:
            kind = choose_broker(None if broker is None else str(broker))
            chosen = cls(Endpoint(Listener(port=free_port()).local_url, choose_link(kind, link)), kind)
        else:
            endpoint = Endpoint(broker) if isinstance(broker, str) else broker
            chosen = cls(replace(endpoint, link=link or endpoint.link), None)
            if not is_listening(endpoint):
                raise InputError(
                    f"--broker: nothing answers at {endpoint.address}. Start the broker, or check the URL."
                )
        check_processes(experiment, chosen.endpoint.link)
        return chosen

    def notice(self, experiment: Experiment) -> str:
        broker = BROKERS.get(self.broker or "", "your broker")
        lacking = self.broker == "embedded" and not find_mosquitto()
        hint = " Installing Mosquitto makes runs far faster." if lacking else ""
        return f"Starting {experiment.users:,} agent processes on {broker} at {self.endpoint.address}.{hint}"

    def assign(self, record: Record) -> None:
        record.assign("processes", self.broker or self.endpoint.address, self.endpoint.link)

    def play(self, experiment: Experiment, folder: Path, advance: Advance, snapshot: Snapshot | None) -> Failure | None:
        # -P keeps a file such as the user's own random.py from shadowing a library.
        command = [sys.executable, "-P", "-m", "bandshare.launch.fork_server"]
        one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
        with (
            tempfile.TemporaryDirectory(prefix="bandshare-", ignore_cleanup_errors=True) as scratch,
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | one_thread,
                process_group=0,
            ) as server,
        ):
            assert server.stdin and server.stdout
            try:
                furnish(experiment, folder, snapshot, Path(scratch))
                server.stdin.write(self._orders(experiment, folder, Path(scratch)).encode() + b"\n")
                server.stdin.flush()
                while not select.select([server.stdout], [], [], POLL_SECONDS)[0]:
                    show_progress(folder, advance)
                report = server.stdout.read()
                if server.wait():
                    return Failure(f"The process that launched the roles ended with status {server.returncode}.")
                cause = json.loads(report)
                return Failure(*cause) if cause else None
            except KeyboardInterrupt:
                return INTERRUPTED
            finally:
                with suppress(OSError, subprocess.TimeoutExpired, KeyboardInterrupt):
                    server.stdin.close()
                    server.wait(2 * WIND_DOWN_SECONDS)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(server.pid, signal.SIGKILL)

    def _orders(self, experiment: Experiment, folder: Path, scratch: Path) -> Orders:
        rules = {group.rule for group in experiment.scenario.groups}
        return Orders(
            scratch=scratch,
            record=folder / RECORD,
            endpoint=self.endpoint,
            broker=self.broker,
            seats=[experiment.graph.name(user) for user in range(experiment.users)],
            rules=[name for name in rules if not split_file_name(name)],
            agents_may_die=experiment.world.on_death == "leave",
            in_turns=not experiment.world.pacing and experiment.users + experiment.peer_subscriptions >= CROWDED_FROM,
        )
