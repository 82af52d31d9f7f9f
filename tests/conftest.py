import os
import shutil
import signal
from functools import cache
from itertools import count

import pytest

import bandshare
from bandshare.launch.brokers import find_mosquitto
from bandshare_channel.models.ns3.build import installed_version
from tests import ROOT
from tests.lab import Testbed, make_ca

# A shell's background job ignores Ctrl-C, and so would every process that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Compiled rules stay out of the user's own cache.
os.environ["BANDSHARE_CACHE"] = str(ROOT / ".pytest_cache" / "bandshare")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for tests that load onnxruntime themselves


def pytest_runtest_setup(item):
    if item.get_closest_marker("ns3") and (lack := lack_of_ns3()):
        if os.environ.get("BANDSHARE_TESTS_NEED_NS3"):
            pytest.fail(lack)
        pytest.skip(lack)


@cache
def lack_of_ns3():
    try:
        installed_version()
    except bandshare.InputError as error:
        return str(error)
    return None


@pytest.fixture
def play(tmp_path):
    """Runs a scenario in memory, with settings by dotted key."""
    folders = (tmp_path / f"run-{number}" for number in count())
    return lambda scenario, settings=None: bandshare.run(scenario, on="memory", settings=settings, out=next(folders))


@pytest.fixture
def lab(tmp_path):
    if not find_mosquitto():
        pytest.skip("Mosquitto is not installed")
    with Testbed(tmp_path) as testbed:
        yield testbed


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    return make_ca(tmp_path_factory.mktemp("ca"))
