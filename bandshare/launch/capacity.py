"""Refuses at once a run that this machine cannot hold."""

from pathlib import Path

import psutil

from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import InputError

MB = 1 << 20
STATION_BYTES = 4500
LINK_BYTES = 250
"""For each neighbour of a user who talks or senses."""
AGENT_BYTES = {"direct": 4 * MB, "aiomqtt": 7 * MB}
SERVICES_BYTES = 300 * MB
SPARE_FILES = 64
_CGROUP = Path("/sys/fs/cgroup")


def check_memory(experiment: Experiment, workers: int = 1) -> None:
    """Check that the experiment can be played in memory, by this many processes at once."""
    experiment.check_self_contained()
    if experiment.world.pacing:
        raise InputError(f"{experiment.source}: [pacing] needs real agents. Use `bandshare run`, or remove it.")
    roster = experiment.roster
    links = int(experiment.graph.degrees[roster.knows_neighbours].sum())
    needed = experiment.users * (STATION_BYTES + 64 * experiment.world.bands) + links * LINK_BYTES
    _check_bytes(
        experiment, workers * needed, f"Use fewer {'--workers' if workers > 1 else 'users'}, or a larger machine."
    )


def check_processes(experiment: Experiment, link: str) -> None:
    import resource

    users = experiment.users
    cure = "or use --on memory, which gives the same result."
    _check_bytes(experiment, SERVICES_BYTES + users * AGENT_BYTES[link], f"Use fewer users, {cure}")
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    processes = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    tasks = users * (2 if link == "direct" else 3)  # a thread pings, and aiomqtt connects from another
    for needed, limit, what, how in (
        (users + SPARE_FILES, files, "open files in the broker", "`ulimit -Hn`"),
        (tasks + SPARE_FILES, processes, "processes", "`ulimit -u`"),
        (tasks, _cgroup_room("pids.max", "pids.current"), "processes", "this container's limit"),
    ):
        if limit is not None and 0 <= limit < needed:
            raise InputError(
                f"{experiment.source}: {users:,} agents need about {needed:,} {what}, and the limit is {limit:,}. "
                f"Raise {how}, {cure}"
            )


def _check_bytes(experiment: Experiment, needed: int, cure: str) -> None:
    free = min(psutil.virtual_memory().available, _cgroup_room("memory.max") or 1 << 62)
    if needed > free:
        raise InputError(
            f"{experiment.source}: {experiment.users:,} users need about {needed // MB:,} MB of memory, "
            f"and {free // MB:,} MB are free. {cure}"
        )


def _cgroup_room(limit: str, used: str | None = None) -> int | None:
    try:
        room = int((_CGROUP / limit).read_text())
        if used:
            room -= int((_CGROUP / used).read_text())
        return room
    except (OSError, ValueError):  # no cgroup, or "max"
        return None
