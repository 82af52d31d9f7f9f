"""The image that every container runs: what it provides, and what a run in it may ask for."""

import shutil
import sys
from importlib.metadata import entry_points
from pathlib import Path

from bandshare_agents.registry import BUILT_IN, ENTRY_POINT_GROUP
from bandshare_coordinator.credentials import check_fits_a_broker
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import InputError

MAX_CONTAINERS = 1000
"""Agents on one network. A Linux bridge has 1,023 ports."""
NEIGHBOUR_LIMIT = Path("/proc/sys/net/ipv4/neigh/default/gc_thresh3")
"""The size of the kernel's ARP table, which all containers share. They cannot read this file."""
USUAL_NEIGHBOUR_LIMIT = 1024
SPARE_NEIGHBOURS = 24


def check_fits_containers(experiment: Experiment) -> None:
    experiment.check_self_contained()
    if model := experiment.simulator_model:
        raise InputError(
            f"{experiment.source}: payoff.model: the containers' image has no {model.program}. "
            "Use `bandshare run` with --on processes or --on memory."
        )
    if experiment.users > MAX_CONTAINERS:
        raise InputError(
            f"{experiment.source}: {experiment.users:,} agents are over the limit of {MAX_CONTAINERS:,} containers on "
            "one network. Use `bandshare run`, which starts processes and gives the same result."
        )
    check_fits_a_broker(experiment)


def neighbour_shortage(users: int, limit: int) -> str | None:
    """Each agent has an entry for the broker, and the broker one for each agent."""
    needed = 2 * users + SPARE_NEIGHBOURS
    if needed <= limit:
        return None
    return (
        f"{users:,} containers need about {needed:,} entries in the kernel's neighbour table, which holds {limit:,}. "
        "Run `sudo sysctl net.ipv4.neigh.default.gc_thresh3=4096` on the engine's machine."
    )


def check_neighbour_table(experiment: Experiment) -> None:
    if not NEIGHBOUR_LIMIT.exists():
        return
    if lack := neighbour_shortage(experiment.users, int(NEIGHBOUR_LIMIT.read_bytes())):
        raise InputError(f"{experiment.source}: {lack} Or use --on processes, which gives the same result.")


def copy_installed_rules(experiment: Experiment, packages: Path) -> None:
    """Copy the top-level package of each installed rule that the run uses, with an entry point that finds it."""
    packages.mkdir(parents=True, exist_ok=True)
    used = {group.rule for group in experiment.scenario.groups} - BUILT_IN.keys()
    entries = {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP) if entry.name in used}
    for name in {entry.module.partition(".")[0] for entry in entries.values()}:
        module = sys.modules[name]
        for folder in getattr(module, "__path__", ()):
            shutil.copytree(folder, packages / name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
        if not hasattr(module, "__path__"):
            shutil.copy(str(module.__file__), packages)
    if entries:
        listing = packages / "own_rules-0.dist-info"
        listing.mkdir()
        lines = [f"[{ENTRY_POINT_GROUP}]", *(f"{name} = {entry.value}" for name, entry in entries.items())]
        (listing / "entry_points.txt").write_text("\n".join(lines), encoding="utf-8")
