"""Makes the run's files the user's own, though Compose does not say who the user is.

`prepare` reads the user's ids off the mounted folders. It leaves a copy of setpriv that is set-user-id to them in a
volume that only the coordinator and the live page mount, so these two can take those ids and no others.
"""

import os
import shutil
import sys
from pathlib import Path

from bandshare_protocol.errors import InputError

PROJECT = Path("/project")
RUNS = Path("/runs")
_SETPRIV = Path("/owner/setpriv")
_CURE = "OWNER=$(id -u):$(id -g) docker compose up"


def settle_owner(given: str) -> tuple[int, int]:
    """Docker makes a missing ./runs as root. It then goes to the owner of the folder above it."""
    runs = RUNS.stat()
    found = runs if runs.st_uid else PROJECT.stat()
    try:
        user, group = map(int, given.split(":")) if given else (found.st_uid, found.st_gid)
    except ValueError:
        raise InputError(f"OWNER: '{given}' is not a user's and a group's number. Run: {_CURE}") from None
    if not runs.st_uid:
        os.chown(RUNS, user, group)
    _SETPRIV.unlink(missing_ok=True)
    shutil.copyfile("/usr/bin/setpriv", _SETPRIV)
    os.chown(_SETPRIV, user, group)
    _SETPRIV.chmod(0o6555)
    return user, group


def become(owner: tuple[int, int]) -> None:
    """Starts this program again as `owner`, unless that is who it is."""
    if (os.getuid(), os.getgid()) == owner:
        return
    if os.statvfs(_SETPRIV).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
        raise InputError(f"This Docker engine does not let a container change its user. Run: {_CURE}")
    ids = [f"--reuid={owner[0]}", f"--regid={owner[1]}", "--keep-groups", "--no-new-privs"]
    os.execv(_SETPRIV, [_SETPRIV.name, *ids, sys.executable, *sys.orig_argv[1:]])
