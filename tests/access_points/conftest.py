import pytest

from tests.access_points.guest import Guest


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"))
    yield guest
    guest.disk.unlink()  # pytest keeps its last few folders, and this file is most of a gigabyte
