import os
import shutil
import signal
from itertools import count

import pytest

import bandshare
from bandshare.launch.brokers import find_mosquitto
from tests import ROOT
from tests.lab import Testbed, make_ca

# A shell's background job ignores Ctrl-C, and so would every process that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Compiled rules stay out of the user's own cache.
os.environ["BANDSHARE_CACHE"] = str(ROOT / ".pytest_cache" / "bandshare")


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
