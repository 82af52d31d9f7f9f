"""A cut in which the network drops packets and says nothing, with real TCP and a round trip of 40 ms."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from queue import SimpleQueue
from threading import Thread

import pytest

from tests.brokers import COMMAND, find_mosquitto, recorded_rounds, wait_for
from tests.hosts import Hosts
from tests.lab import ended, recipes, scenario
from tests.playing import digest_of

pytestmark = [pytest.mark.containers, pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")]
on_both_links = pytest.mark.parametrize("link", ["direct", "aiomqtt"])

CUT_SECONDS = 9
"""Left alone, TCP tries at about 8 s, and then not until 15 s."""
CLIENT = """
import sys
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.role import Role, Subscription
from bandshare_protocol.roles.runner import Runner
from bandshare_protocol.wire.messages import Login

url, link, size = sys.argv[1:]

class Client(Role):
    '''It hears no beats. It sends `size` bytes ten times a second, or else only listens.'''
    subscriptions = [Subscription("in", 0)]
    wake = 0.0 if int(size) else float("inf")

    def connected(self, now):
        print("connected", flush=True)
        return []

    def receive(self, topic, payload, now):
        print(payload.decode(), flush=True)
        return []

    def tick(self, now):
        self.wake = now + 0.1
        return [("out", bytes(int(size)), 0)]

Runner(Client(), Endpoint(url, link), Login(username="a", password="b"), lambda: None).run()
"""
PUBLISH = """
import sys
from paho.mqtt.publish import single

single("in", sys.argv[1], hostname="127.0.0.1")
"""


@pytest.fixture
def hosts():
    with Hosts("broker", "coordinator", "channel", "agent") as hosts:
        yield hosts


class Client(ExitStack):
    """A bare role on the host "agent", and a Mosquitto that admits anybody."""

    def __init__(self, hosts, folder, link, size):
        super().__init__()
        self.hosts = hosts
        self.lines = SimpleQueue()
        (folder / "mosquitto.conf").write_text("listener 1883\nallow_anonymous true\nuser root\nlog_dest none\n")
        self.broker = self._start("broker", find_mosquitto(), "-c", folder / "mosquitto.conf")
        url = f"mqtt://{hosts.address['broker']}"
        client = self._start("agent", sys.executable, "-c", CLIENT, url, link, str(size))
        Thread(target=lambda: [self.lines.put(line.strip()) for line in client.stdout], daemon=True).start()

    def _start(self, host, *command):
        process = subprocess.Popen([*self.hosts.on(host), *command], stdout=subprocess.PIPE, text=True)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def tell(self, text):
        subprocess.run([*self.hosts.on("broker"), sys.executable, "-c", PUBLISH, text], check=True)

    def next_line(self):
        return self.lines.get(timeout=30)


@on_both_links
@pytest.mark.parametrize("size", [0, 10, 100_000], ids=["listening", "talking", "stuck-in-a-write"])
def test_any_role_is_back_soon_after_a_cut(hosts, tmp_path, link, size):
    with Client(hosts, tmp_path, link, size) as client:
        assert client.next_line() == "connected"
        end = hosts.cut("agent", CUT_SECONDS)
        assert client.next_line() == "connected"
        assert 0 < time.monotonic() - end < 1.5
        client.tell("hello")
        assert client.next_line() == "hello"


@on_both_links
def test_a_brief_cut_loses_nothing(hosts, tmp_path, link):
    with Client(hosts, tmp_path, link, 10) as client:
        assert client.next_line() == "connected"
        hosts.cut("agent", 1)
        client.tell("hello")
        assert client.next_line() == "hello"


@on_both_links
@pytest.mark.parametrize("size", [0, 100_000], ids=["listening", "filling-its-window"])
def test_a_broker_that_is_only_busy_keeps_its_connections(hosts, tmp_path, link, size):
    with Client(hosts, tmp_path, link, size) as client:
        assert client.next_line() == "connected"
        client.broker.send_signal(signal.SIGSTOP)
        time.sleep(7)  # the fault itself, twice as long as it takes to find a cut
        client.broker.send_signal(signal.SIGCONT)
        client.tell("hello")
        assert client.next_line() == "hello"


@pytest.mark.parametrize(
    ("victim", "link", "directions"),
    [
        ("agent", "tls", {}),
        ("agent", "direct", {"sending": False}),
        ("channel", "direct", {}),
        ("channel", "tls", {"receiving": False}),
        ("coordinator", "tls", {}),
        ("broker", "aiomqtt", {}),
    ],
)
def test_a_cut_shorter_than_patience_does_no_harm(hosts, lab, victim, link, directions):
    def start(role, *options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return lab.popen(*hosts.on(role), *COMMAND, role, *options, cwd=lab.scratch, **pipes)

    address = hosts.address["broker"]
    if link == "tls":
        subprocess.run(["sh", "-ec", recipes()[0].replace("127.0.0.1", address)], cwd=lab.scratch, check=True)
        serving = "--cert", "tls/broker.crt", "--key", "tls/broker.key"
        reaching = "--broker", f"mqtts://{address}", "--ca", "tls/ca.crt"
    else:
        serving = ("--clear-text",)
        reaching = "--broker", f"mqtt://{address}", "--link", link
    lab.prepare(scenario(rounds=60, patience=CUT_SECONDS + 1))
    members = [start(role, *reaching) for role in ("coordinator", "channel", "agent", "agent")]
    start("broker", "--host", "0.0.0.0", *serving)
    wait_for(lambda: recorded_rounds(lab.folder))
    end = hosts.cut(victim, CUT_SECONDS, **directions)
    for member in members:
        ended(member)
    assert time.monotonic() > end
    assert lab.summary()["digest"] == digest_of(lab.experiment)
