"""The coordinator, which has the last word."""

import os
from pathlib import Path

from bandshare.cli.run import conclude
from bandshare.launch.compose.brief import Brief
from bandshare.launch.compose.owner import RUNS
from bandshare.launch.compose.peers import Lookout, running, wait_until_alone
from bandshare.launch.places import CREDENTIALS
from bandshare.results.finishing import finish
from bandshare.roles.coordinator import run_coordinator
from bandshare_coordinator.preparation import Plan
from bandshare_coordinator.record import Record

GRACE_SECONDS = 2.0
"""Every other container was started before this one, so one that is missing will not come."""


def coordinate(brief: Brief) -> None:
    os.chdir(RUNS.parent)
    folder = Path(Plan.read(CREDENTIALS).folder).relative_to(RUNS.parent)  # as the user sees it

    def absentees() -> str | None:
        if Record.read(folder).phase != "waiting":
            process.trouble = None  # a run outlasts a cut connection or a restarted broker
            return None
        for service in ("broker", "channel"):
            if not running(service):
                return f"The run did not start: the {service}'s container has ended."
        if (agents := running("agent")) < brief.users:
            return (
                f"The run did not start: it has {brief.users:,} users, and {agents:,} agent containers are running. "
                f"Some have ended, or --scale was used. For fewer users, run: AGENTS={agents or 1} docker compose up"
            )
        return None

    process = Lookout(brief.users, absentees, GRACE_SECONDS)
    _, experiment = run_coordinator(process)
    run = finish(folder, experiment, process.found)
    wait_until_alone(lambda: process.signalled)
    conclude(run, as_json=False)
