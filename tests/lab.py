"""A lab on loopback: its certificates, its own Mosquitto, and roles that start one by one."""

import json
import os
import re
import subprocess
from contextlib import ExitStack

from bandshare.launch.brokers import find_mosquitto, free_port, is_listening
from bandshare.launch.preparation import prepare
from bandshare_protocol.links.endpoint import Endpoint
from tests import ROOT
from tests.brokers import started, wait_for
from tests.playing import experiment_of


def scenario(*groups, **keys):
    groups = list(groups) or [{"count": 2, "rule": "best-response"}]
    return {"rounds": 30, "patience": 120, "spectrum": {"availability": [0.3, 0.5, 0.8]}, "groups": groups} | keys


def recipes():
    """The docs' own openssl commands: for the CA and the broker, and for the seat "door"."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/testbed.md").read_text(), re.DOTALL)
    return [block for block in blocks if "openssl" in block]


def make_ca(folder):
    subprocess.run(["sh", "-ec", recipes()[0]], cwd=folder, check=True, capture_output=True)
    return folder / "tls"


def certify(tls, name, username_file):
    """Returns the paths of a client's certificate and key."""
    recipe = recipes()[1].replace("credentials/seats/door/username", str(username_file)).replace("door.", f"{name}.")
    subprocess.run(["sh", "-ec", recipe], cwd=tls.parent, check=True, capture_output=True)
    return str(tls / f"{name}.crt"), str(tls / f"{name}.key")


class Testbed(ExitStack):
    __test__ = False

    def __init__(self, scratch):
        super().__init__()
        self.scratch, self.credentials, self.runs = scratch, scratch / "credentials", 0
        self.port = free_port()
        self.env = {"BANDSHARE_CREDENTIALS": str(self.credentials), "BANDSHARE_BROKER": f"mqtt://127.0.0.1:{self.port}"}

    def prepare(self, table, **options):
        self.runs += 1
        self.experiment = experiment_of(table)
        self.folder = prepare(self.experiment, self.scratch / f"run-{self.runs}", self.credentials, **options)

    def start(self, *arguments, **env):
        return self.enter_context(started(*arguments, cwd=self.scratch, env=self.env | env))

    def popen(self, *command, **options):
        process = self.enter_context(subprocess.Popen(list(map(str, command)), **options))
        self.callback(process.kill)
        return process

    def services(self):
        """bandshare's own broker and the channel model. Returns the coordinator."""
        self.start("broker", "--port", self.port)
        self.start("channel")
        return self.start("coordinator")

    def mosquitto(self, *lines, rules=True):
        """The lab's own. `lines` hold its listeners."""
        files = self.credentials / "broker"
        access = [f"password_file {files}/mosquitto.passwords", f"acl_file {files}/mosquitto.acl"] * rules
        as_root = ["user root"] * (os.geteuid() == 0)
        settings = self.scratch / "mosquitto.conf"
        settings.write_text("\n".join([*as_root, "log_dest none", "set_tcp_nodelay true", *access, *lines, ""]))
        process = self.popen(find_mosquitto(), "-c", settings)
        for port in re.findall(r"listener (\d+)", "\n".join(lines)):
            wait_for(lambda port=port: is_listening(Endpoint(f"mqtt://127.0.0.1:{port}")) or process.poll())
        assert process.poll() is None
        return process

    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())


def listener(port, scheme="mqtt", tls=None, client_certificates=False):
    lines = [f"listener {port} 127.0.0.1"]
    if scheme.startswith("ws"):
        lines += ["protocol websockets", "socket_domain ipv4"]
    if scheme in ("mqtts", "wss"):
        lines += [f"certfile {tls}/broker.crt", f"keyfile {tls}/broker.key"]
    if client_certificates:
        lines += [f"cafile {tls}/ca.crt", "require_certificate true"]
    if scheme.startswith("ws"):  # Mosquitto 2.0.11 does not start with WebSockets alone
        lines.append(listener(free_port()))
    return "\n".join(lines)


def ended(process, status=0):
    """What it wrote to standard error."""
    errors = process.communicate(timeout=150)[1]
    assert process.returncode == status, errors
    return errors
