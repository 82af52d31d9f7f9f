"""Mosquitto, as a child process."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bandshare.launch.brokers import Listener, RunningBroker, find_mosquitto, free_port, is_listening
from bandshare_coordinator.access import Access
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.links.endpoint import Endpoint

START_SECONDS = 60.0
PR_SET_PDEATHSIG = 1


def _fault(process: subprocess.Popen[bytes], log: Path) -> str | None:
    if (status := process.poll()) is None:
        return None
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    return f"The broker, Mosquitto, {how}. {log.read_text(errors='replace')[-500:]}".strip()


def configuration(listeners: list[Listener], access: Access, scratch: Path) -> str:
    """Paths are relative or links in `scratch`, so that no user's name for a file has to suit Mosquitto's syntax."""
    lines = [
        "allow_anonymous false",
        "password_file mosquitto.passwords",
        "acl_file mosquitto.acl",
        "set_tcp_nodelay true",  # Nagle's algorithm would hold up every round
        "max_queued_messages 1000000",  # past this it drops a slow reader's messages
        "max_queued_bytes 268435456",
        f"max_packet_size {access.largest_packet}",
        "sys_interval 0",
        "persistence false",
        "log_dest stderr",
        "log_type error",
        "log_timestamp false",
    ]
    if os.geteuid() == 0:
        lines.append("user root")  # else it drops to a user who cannot read the private files
    for listener in listeners:
        lines.append(f"listener {listener.port} {listener.host}")
        files = {"certfile": listener.certificate, "keyfile": listener.key, "cafile": listener.client_ca}
        for word, file in files.items():
            if file:
                (scratch / word).symlink_to(Path(file).absolute())
                lines.append(f"{word} {scratch / word}")
        if listener.client_ca:
            lines.append("require_certificate true")
    return "\n".join(lines) + "\n"


@contextmanager
def mosquitto(folder: Path, listener: Listener) -> Iterator[RunningBroker]:
    if is_listening(Endpoint(listener.local_url)):
        raise InputError(f"--port: something already listens on port {listener.port}. Use another port.")
    # The supervisor has no client certificate, so beside TLS it gets a plain port of its own, on loopback.
    listeners = [listener, Listener(port=free_port())] if listener.certificate else [listener]
    endpoint = Endpoint(listeners[-1].local_url, "direct")
    with tempfile.TemporaryDirectory(prefix="bandshare-") as scratch:
        settings = Path(scratch, "mosquitto.conf")
        log = Path(scratch, "log")
        settings.write_text(configuration(listeners, Access.read(folder), Path(scratch)))
        with log.open("wb") as output:
            process = subprocess.Popen(
                [find_mosquitto() or "mosquitto", "-c", settings],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                preexec_fn=_die_with_parent,
            )
        broker = RunningBroker(endpoint, lambda: _fault(process, log))
        deadline = time.monotonic() + START_SECONDS
        try:
            while not is_listening(endpoint):
                if fault := broker.fault():
                    raise RunError(fault)
                if time.monotonic() > deadline:
                    raise RunError(f"Mosquitto did not start listening in {START_SECONDS:g} s.")
                time.sleep(0.005)
            yield broker
        finally:
            process.kill()  # it keeps nothing that is worth saving
            process.wait()


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
