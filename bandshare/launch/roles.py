"""The four roles. On every engine each starts in the same way: `main(process, **options)` of its own main module."""

from importlib import import_module
from types import ModuleType

YOUNG_OBJECTS = 50_000
"""The collector's threshold in a process that loads large libraries."""
ROLES = {
    "broker": ("bandshare.launch.brokers.main", "Serve a prepared run with a broker that enforces its access rules."),
    "coordinator": ("bandshare_coordinator.main", "Admit the agents, record the rounds, and write the run's summary."),
    "channel": ("bandshare_channel.main", "Emulate the primary users, and tell each agent its throughput."),
    "agent": ("bandshare_agents.main", "Run the agent of one secondary user."),
}


def main_module(role: str) -> ModuleType:
    """Loaded on demand, since an agent may have none of the libraries that the others need."""
    return import_module(ROLES[role][0])


def describe(role: str, seat: str | None) -> str:
    """As a message names whoever plays the role."""
    return {"agent": f"user {seat}", "channel": "the channel model"}.get(role, f"the {role}")
