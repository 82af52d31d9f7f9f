"""Who a container runs as and where it finds things, as the Dockerfile and docker-compose.yml have it."""

import os
from pathlib import Path

IMAGE_USER = (10001, 10001)
CREDENTIALS = Path("/credentials")
COMMON = Path("/common")
"""Holds no secret, and no role can write to it."""
PACKAGES = COMMON / "packages"
"""The user's own installed rules. It is last on the image's import path."""
BROKER_URL = "mqtt://broker:1883"


def hand_over(folder: Path, user: tuple[int, int]) -> None:
    """Make `user` the owner of a folder and of all in it. Needs root."""
    for path in (*folder.rglob("*"), folder):
        os.chown(path, *user, follow_symlinks=False)


def seconds_to_start(users: int) -> float:
    """How long a role waits for the others. A busy engine takes over a second for each container."""
    return 180.0 + 3.0 * users
