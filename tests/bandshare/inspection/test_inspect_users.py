"""What `inspect` says of fixed users and of each user's own availability."""

import pytest

import bandshare
from tests.brokers import cli

SCENARIO = """
spectrum.by_user = [[0.9, 0.2], [0.4, 0.7], [0.0, 0.0]]
groups = [{ rule = "absent.py:NeverLoaded", count = 2 }, { rule = "fixed", count = 1, band = 1, at = [1] }]
"""


def test_fixed_users_and_a_table_of_availability_are_shown(tmp_path):
    (path := tmp_path / "three.toml").write_text(SCENARIO)
    [found] = bandshare.inspect(path, progress=False)
    users = found.summary["users"]
    assert [user["fixed_on"] for user in users] == [None, "Band 1", None]
    assert [user["availability"] for user in users] == [pytest.approx(row) for row in ([0.9, 0.2], [0.4, 0.7], [0, 0])]
    shown = cli("inspect", path, "--picture", tmp_path / "three.png").stdout
    assert "1 Band 1 0.40 0.70" in " ".join(shown.split())
    assert "no band is ever free: 1" in shown
    assert (tmp_path / "three.png").stat().st_size > 10_000
