"""The two brokers that bandshare can start. Both refuse anonymous clients, and enforce the run's access rules."""

import os
import shutil
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bandshare_protocol.errors import InputError
from bandshare_protocol.links.endpoint import Endpoint

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Listener:
    host: str = LOOPBACK
    port: int = 1883
    certificate: str | None = None
    """With this, it speaks TLS."""
    key: str | None = None
    client_ca: str | None = None
    """With this, a client needs a certificate from that CA as well as its password."""

    @property
    def local_url(self) -> str:
        """How a process on the same machine reaches it, if it speaks plain TCP."""
        host = LOOPBACK if self.host == "0.0.0.0" else self.host
        return f"mqtt://[{host}]:{self.port}" if ":" in host else f"mqtt://{host}:{self.port}"


class RunningBroker(NamedTuple):
    endpoint: Endpoint
    """How the supervisor reaches it."""
    fault: Callable[[], str | None]
    """Says why it is no longer serving, if it is not."""


def find_mosquitto() -> str | None:
    """Debian and Homebrew put it in an sbin, which is often not on the path."""
    folders = [os.environ.get("PATH", os.defpath), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"]
    return shutil.which("mosquitto", path=os.pathsep.join(folders))


def choose_broker(wanted: str | None) -> str:
    if wanted == "mosquitto" and not find_mosquitto():
        raise InputError("--broker: Mosquitto is not installed. Install it, or use --broker embedded.")
    if wanted:
        return wanted
    return "mosquitto" if find_mosquitto() else "embedded"


def choose_link(kind: str, wanted: str | None) -> str:
    """The link to a broker that bandshare starts."""
    if (kind, wanted) == ("embedded", "direct"):
        raise InputError("--link: the embedded broker does not speak the direct link's MQTT 5. Use --link aiomqtt.")
    usual = "direct" if kind == "mosquitto" else "aiomqtt"
    return Endpoint(link=wanted or usual).link


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def is_listening(endpoint: Endpoint) -> bool:
    try:
        socket.create_connection((endpoint.host, endpoint.port), 1).close()
    except OSError:
        return False
    return True
