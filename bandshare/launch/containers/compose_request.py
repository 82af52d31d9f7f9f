"""Compose's `prepare` service: the run that SCENARIO, AGENTS and SET ask for.

It alone is root. It checks the request, and gives each role what is its own.
"""

import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from bandshare.launch.containers.compose import PROJECT, RUNS, Brief, settle_owner
from bandshare.launch.containers.description import CREDENTIALS, IMAGE_USER, PACKAGES, hand_over
from bandshare.launch.containers.image import USUAL_NEIGHBOUR_LIMIT, check_fits_containers, neighbour_shortage
from bandshare.launch.preparation import prepare
from bandshare.launch.roles import ROLES
from bandshare.scenarios import open_scenario
from bandshare_coordinator.service import patience_in
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import parse_setting
from bandshare_experiment.store.files import new_folder
from bandshare_experiment.store.record import Record
from bandshare_experiment.unheeded_keys import refuse_unheeded
from bandshare_protocol.errors import BandshareError, InputError

# The defaults in docker-compose.yml.
USUAL_SCENARIO = "network1"
USUAL_AGENTS = 50

_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_SEPARATORS = " \t\r\n;,"
_TOKEN = re.compile(rf"""(?P<start>(?<![^{_SEPARATORS}])(?=["']?[A-Za-z_][\w.-]*\s*=))|{_QUOTED}|[][{{}}]""")


def split_assignments(text: str) -> list[str]:
    """A new assignment starts at each KEY= that is outside all brackets and quotes. One may be quoted as a whole."""
    starts = [0]
    depth = 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        if token.lastgroup and not depth and not text[: token.start()].rstrip().endswith("="):
            starts.append(token.start())
    parts = (text[start:end].strip(_SEPARATORS) for start, end in pairwise([*starts, len(text)]))
    return [part[1:-1] if re.fullmatch(_QUOTED, part) else part for part in parts if part]


@dataclass(frozen=True)
class Request:
    scenario: str = USUAL_SCENARIO
    agents: str = ""
    """Empty unless the user set it."""
    assignments: str = ""

    def command(self) -> str:
        scenario = "" if self.scenario == USUAL_SCENARIO else self.scenario
        variables = {"SCENARIO": scenario, "AGENTS": self.agents, "SET": self.assignments}
        given = [f"{name}={shlex.quote(value)}" for name, value in variables.items() if value]
        return " ".join([*given, "docker compose up"])

    def experiment(self) -> Experiment:
        """It has exactly as many users as Compose starts agents."""
        if self.agents and not (self.agents.isdecimal() and int(self.agents)):
            raise InputError(f"AGENTS: '{self.agents}' is not a number of agents. Give 1 or more, or leave it out.")
        if Path(self.scenario).parts[0:1] in (("/",), ("..",), ("~",)):
            raise InputError(
                f"SCENARIO: the containers see only the folder of docker-compose.yml, and {self.scenario} does not "
                "start from there. Put the scenario and its files in that folder, and give the path from it."
            )
        try:
            settings = dict(map(parse_setting, split_assignments(self.assignments)))
        except InputError as error:
            raise InputError(f"SET: {error}") from None
        file = open_scenario(self.scenario, settings)
        containers = int(self.agents or USUAL_AGENTS)
        scenario = file.scenario()
        fixed = None
        if scenario.topology.kind == "file":
            fixed = "its topology file sets the number of users"
        elif len(scenario.groups) > 1:
            fixed = "it has several groups"
        elif scenario.groups[0].at:
            fixed = "its group names its users"
        elif "groups.0.count" in settings:
            fixed = "SET gives its count"
        elif self.agents:
            file = file.with_settings({"groups.0.count": containers})
        experiment = Experiment.build(file)
        refuse_unheeded([experiment])
        check_fits_containers(experiment)
        if experiment.users != containers:
            why = f" AGENTS cannot resize it, as {fixed}." if self.agents else ""
            raise InputError(
                f"{self.scenario} has {experiment.users:,} users, and Compose starts {containers:,} agents.{why} Run:\n"
                + replace(self, agents=str(experiment.users)).command()
            )
        return experiment


def prepare_or_refuse() -> None:
    os.chdir(PROJECT)
    try:
        _prepare().write()
    except BandshareError as error:
        refusal = str(error).replace(f"{PROJECT}/", "")
        Brief(refusal=refusal).write()
        # Compose 1 shows no container's output once a service that others wait for has failed. There the others
        # start and leave at once, and the coordinator gives the message.
        if os.environ.get("COMPOSE_PROBE") != "0o1":
            raise InputError(refusal) from None


def _prepare() -> Brief:
    owner = settle_owner(os.environ["OWNER"])
    _share_packages()
    experiment = Request(os.environ["SCENARIO"], os.environ["AGENTS"], os.environ["SET"]).experiment()
    folder = new_folder(None, Path(experiment.source).stem, RUNS)
    try:
        prepare(experiment, folder, CREDENTIALS)
        Record.read(folder).assign("docker", "mosquitto")
    finally:
        hand_over(folder, owner)
    for role in ROLES:
        hand_over(CREDENTIALS / role, owner if role == "coordinator" else IMAGE_USER)
    print(f"Starting {experiment.users:,} agent containers on Mosquitto, for runs/{folder.name}.")
    if lack := neighbour_shortage(experiment.users, USUAL_NEIGHBOUR_LIMIT):
        print(f"With the kernel's usual settings, {lack}")
    return Brief(users=experiment.users, patience=patience_in(experiment), owner=owner)


def _share_packages() -> None:
    """Copied and not mounted, or Docker would make an empty ./packages for everyone."""
    shutil.rmtree(PACKAGES, ignore_errors=True)
    if (own := PROJECT / PACKAGES.name).is_dir():
        shutil.copytree(own, PACKAGES, ignore_dangling_symlinks=True)
        for path in (PACKAGES, *PACKAGES.rglob("*")):
            path.chmod(0o755)
        sys.path.append(str(PACKAGES))  # it may have been missing when Python started
