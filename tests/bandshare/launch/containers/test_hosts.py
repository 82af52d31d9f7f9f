"""What differs from one engine's machine to the next. This needs no Docker."""

import platform
from types import SimpleNamespace

import pytest

from bandshare.launch.containers import image
from bandshare.launch.containers.compose import choose_owner
from bandshare.launch.containers.docker_engine import shows_the_user_as_root
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of

ROOTFUL, ROOTLESS = "  0  0  4294967295\n", "  0  1000  1\n  1  100000  65536\n"


@pytest.mark.parametrize(
    ("given", "seen", "id_map", "owner"),
    [
        ("", 1000, ROOTFUL, 1000),
        ("10001:10001", 0, ROOTFUL, 10001),
        ("", 0, ROOTLESS, 0),
        ("1000:1000", 0, ROOTLESS, 0),
    ],
)
def test_the_results_belong_to_the_user(given, seen, id_map, owner):
    assert choose_owner(given, SimpleNamespace(st_uid=seen, st_gid=seen), id_map) == (owner, owner)


@pytest.mark.parametrize(
    ("system", "release", "engine", "as_root"),
    [
        ("Linux", "6.8.0", {"OperatingSystem": "Debian"}, False),
        ("Linux", "6.8.0", {"SecurityOptions": ["name=rootless"]}, True),
        ("Linux", "6.8.0", {"OperatingSystem": "Docker Desktop"}, True),
        ("Linux", "5.15.1-microsoft-standard-WSL2", {"OperatingSystem": "Docker Desktop"}, False),
        ("Darwin", "24.0.0", {"OperatingSystem": "Docker Desktop"}, False),
    ],
)
def test_which_engines_show_the_user_as_root(monkeypatch, system, release, engine, as_root):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "release", lambda: release)
    assert shows_the_user_as_root(engine) == as_root


def test_more_containers_than_the_neighbour_table_holds_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(image, "NEIGHBOUR_LIMIT", tmp_path / "gc_thresh3")
    image.NEIGHBOUR_LIMIT.write_text("1024\n")
    image.check_neighbour_table(experiment_of("network1", {"groups.0.count": 500}))
    with pytest.raises(InputError, match=r"holds 1,024.*sysctl"):
        image.check_neighbour_table(experiment_of("network1", {"groups.0.count": 510}))
