"""A real flowgraph leaves the air, however its agent ends."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from xmlrpc.client import Fault, ServerProxy

import psutil
import pytest
import yaml

from bandshare.launch.brokers import free_port
from bandshare_agents.radios.gnuradio import SPARE_SECONDS, GnuRadio
from bandshare_protocol.errors import InputError
from tests import ROOT
from tests.brokers import alive, descendants, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("grcc"), reason="GNU Radio is not installed")

LONG_DWELL = 600
AGENT = """
import sys
from bandshare_agents.radios.gnuradio import GnuRadio

GnuRadio(sys.argv[1]).transmit(float(sys.argv[2]))
"""


def flowgraph_without(folder, *blocks):
    """Runs the example without these blocks, and yields its URL."""
    graph = yaml.safe_load((ROOT / "examples/gnuradio/simulated_link.grc").read_text())
    graph["blocks"] = [block for block in graph["blocks"] if block["name"] not in blocks]
    (folder / "link.grc").write_text(yaml.safe_dump(graph, sort_keys=False))
    at_home = {"cwd": folder, "env": {"HOME": str(folder), "PATH": "/usr/bin:/bin"}}
    subprocess.run([shutil.which("grcc"), "link.grc"], check=True, **at_home)
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def is_running():
        with suppress(OSError, Fault):
            return ServerProxy(url).get_throughput() is not None and ServerProxy(url).set_transmitting(0) is None

    with subprocess.Popen(["./simulated_link.py", "--port", str(port)], stderr=subprocess.DEVNULL, **at_home) as link:
        try:
            wait_for(is_running)
            yield url
        finally:
            link.kill()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    yield from flowgraph_without(tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="module")
def three_variables(tmp_path_factory):
    yield from flowgraph_without(tmp_path_factory.mktemp("three"), "transmit_limit", "time_out")


def on_the_air(url):
    return ServerProxy(url).get_transmitting()


@pytest.fixture
def transmitting():
    """Starts an agent's radio in a process group of its own. Returns that process and its guard, once on the air."""
    with ExitStack() as stack:

        def start(url, dwell):
            ServerProxy(url).set_transmitting(0)
            command = [sys.executable, "-c", AGENT, url, str(dwell)]
            agent = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(agent.kill)
            wait_for(lambda: on_the_air(url))
            (guard,) = descendants(agent)
            return agent, guard

        yield start


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["process", "group"])
def test_a_killed_agent_leaves_the_air_at_once_and_no_process_behind(three_variables, transmitting, kill):
    agent, guard = transmitting(three_variables, LONG_DWELL)
    guard.terminate()  # as systemd does
    kill(agent.pid, signal.SIGKILL)
    wait_for(lambda: not on_the_air(three_variables), 10)
    wait_for(lambda: not alive([guard]), 10)


def test_a_frozen_agent_leaves_the_air_after_its_dwell(three_variables, transmitting):
    agent, _ = transmitting(three_variables, 2)
    agent.send_signal(signal.SIGSTOP)
    assert on_the_air(three_variables)
    wait_for(lambda: not on_the_air(three_variables), 10)


def test_the_example_leaves_the_air_when_the_agents_host_vanishes(example, transmitting):
    agent, guard = transmitting(example, 2)
    guard.kill()
    agent.kill()
    assert on_the_air(example)
    assert ServerProxy(example).get_transmit_limit() == 2 + SPARE_SECONDS
    wait_for(lambda: not on_the_air(example), 8)


@pytest.mark.parametrize("flowgraph", ["example", "three_variables"])
def test_the_limit_of_one_transmission_does_not_cut_the_next_short(request, flowgraph):
    url = request.getfixturevalue(flowgraph)
    with closing(GnuRadio(url)) as radio:
        radio.tune(925e6)
        radio.transmit(0.01)
        radio.transmit(SPARE_SECONDS + 0.5)
        assert radio.measure() > 0.5
    assert not on_the_air(url)


def test_a_radio_without_its_guard_does_not_transmit(three_variables):
    others = set(psutil.Process().children())
    with closing(GnuRadio(three_variables)) as radio:
        (guard,) = set(psutil.Process().children()) - others
        guard.kill()
        guard.wait()
        with pytest.raises(OSError, match="guards the flowgraph has ended"):
            radio.transmit(1)
        assert not on_the_air(three_variables)


def test_a_limit_that_is_named_must_exist(three_variables):
    with pytest.raises(InputError, match="has no variable 'most'"):
        GnuRadio(f"{three_variables}?transmit_limit=most")
