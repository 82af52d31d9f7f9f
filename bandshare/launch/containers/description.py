"""What a container of a run is like: how it starts, what confines it, and where it finds things.

`--on docker` is built from this, and a test checks docker-compose.yml and docker-stack.yml against it.
"""

import os
from pathlib import Path

IMAGE_USER = (10001, 10001)
CREDENTIALS = Path("/credentials")
COMMON = Path("/common")
"""Holds no secret, and no role can write to it."""
PACKAGES = COMMON / "packages"
"""The user's own installed rules. It is last on the image's import path."""
ENTRY_POINT = ["bandshare", "container"]
"""Then comes who started it, which is docker, compose or swarm, and then its role."""
OPTIONS = {"broker": "mqtt://broker:1883", "link": "direct", "host": "0.0.0.0", "clear-text": "1"}
"""For every role, through the environment. The run's network is private."""
CONFINEMENT = {"read_only": True, "cap_drop": ["ALL"], "security_opt": ["no-new-privileges:true"]}
UNLABELLED = "label=disable"
"""For a container that mounts a folder of the user's. SELinux would deny it, and new labels would outlast the run."""
SCRATCH = {"/tmp": "exec"}
"""The one place to write to, with its mount options. A copy of a rule may hold a C library."""


def hand_over(folder: Path, user: tuple[int, int]) -> None:
    """Make `user` the owner of a folder and of all in it. Needs root."""
    for path in (*folder.rglob("*"), folder):
        os.chown(path, *user, follow_symlinks=False)


def seconds_to_start(users: int) -> float:
    """How long a role waits for the others. A busy engine takes over a second for each container."""
    return 180.0 + 3.0 * users
