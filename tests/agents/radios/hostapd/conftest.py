import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from bandshare_agents.radios import RadioSeat
from bandshare_agents.radios.hostapd import Hostapd, access_point, iw, meter, radio, scans, tuner
from bandshare_protocol.world.settings import RadioSettings
from tests.agents.radios.hostapd.fakes import Clock, FakeAccessPoint


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (access_point, iw, meter, radio, scans, tuner):
        monkeypatch.setattr(module, "time", clock)
    # Each random delay is the longest that it can be.
    monkeypatch.setattr(scans, "random", SimpleNamespace(Random=lambda: SimpleNamespace(uniform=max)))
    return clock


@pytest.fixture
def ap(monkeypatch, clock):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own can be too long for a socket's path
        fake = FakeAccessPoint(Path(folder), clock)
        monkeypatch.setattr(iw, "run", fake.run_iw)
        monkeypatch.setattr(access_point.shutil, "which", lambda name, path=None: name)
        yield fake
        fake.stop()


@pytest.fixture
def seated(ap):
    """Opens the radio, and seats it in a scenario of these channels, in MHz."""
    radios = []

    def seated(centres=(5180, 5200, 5220), needs=(), controls=None, neighbours=None, **settings):
        radios.append(Hostapd(ap.address))
        settings = RadioSettings(frequencies=[centre * 1e6 for centre in centres], **{"max_mbps": 100} | settings)
        radios[-1].take_seat(RadioSeat(settings, tuple(needs), controls or {}, neighbours or {}))
        return radios[-1]

    yield seated
    for each in radios:
        each.close()
