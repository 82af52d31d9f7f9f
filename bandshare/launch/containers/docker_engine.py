"""The engine of one Docker container for each role."""

import os
import platform
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import docker
from docker.types import Mount

from bandshare.display.progress import Advance
from bandshare.display.words import BROKERS
from bandshare.launch.brokers import choose_link
from bandshare.launch.containers.cleanup import ENGINE_ERRORS, LABEL
from bandshare.launch.containers.description import (
    CONFINEMENT,
    CREDENTIALS,
    ENTRY_POINT,
    IMAGE_USER,
    OPTIONS,
    PACKAGES,
    SCRATCH,
    UNLABELLED,
    hand_over,
    seconds_to_start,
)
from bandshare.launch.containers.image import check_fits_containers, check_neighbour_table, copy_installed_rules
from bandshare.launch.preparation import furnish, show_progress
from bandshare.launch.roles import describe
from bandshare.launch.snapshot import Snapshot
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.record import Record
from bandshare_protocol.credentials import seat_folder
from bandshare_protocol.errors import INTERRUPTED, Failure, InputError
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.options import variable_for
from bandshare_protocol.versions import RELEASE

COORDINATOR = "coordinator"
LAST_LINES = 40


@dataclass(frozen=True)
class Container:
    role: str
    ids: tuple[int, int]
    user: int | None = None
    seat: str | None = None
    run: Path | None = None
    """The run's folder, for the one role that writes to it."""


@dataclass
class Fleet:
    engine: Any
    """The Docker SDK's APIClient."""
    name: str
    image: str
    options: dict[str, Any]
    """Those that every role gets."""
    scratch: Path
    running: dict[str, Container] = field(default_factory=dict)

    def start(self, member: Container) -> None:
        engine = self.engine
        scratch = self.scratch
        own = scratch / member.role if member.seat is None else seat_folder(scratch, member.seat)
        # SELinux denies a bind mount unless "z" labels it for containers. The user's own folder keeps its label.
        binds = [f"{own}:{CREDENTIALS / own.relative_to(scratch)}:ro,z", f"{scratch / PACKAGES.name}:{PACKAGES}:ro,z"]
        host: dict[str, Any] = CONFINEMENT | {"binds": binds, "network_mode": self.name, "tmpfs": SCRATCH}
        if member.run:
            host["mounts"] = [Mount(str(member.run), str(member.run), "bind")]
            host["security_opt"] = [*host["security_opt"], UNLABELLED]
        options = self.options | {"seat": member.seat}
        container = engine.create_container(
            self.image,
            name=self._name_of(member),
            entrypoint=[*ENTRY_POINT, "docker", member.role],
            user="{}:{}".format(*member.ids),
            environment={variable_for(key): value for key, value in options.items() if value is not None},
            labels={LABEL: self.name},
            host_config=engine.create_host_config(**host),
            networking_config=engine.create_networking_config(
                {self.name: engine.create_endpoint_config(aliases=[member.role])}
            ),
        )["Id"]
        self.running[container] = member
        engine.start(container)

    def newly_ended(self) -> list[tuple[Container, int]]:
        """The containers that ended since the last call, in the order of their ends, with their exit statuses."""
        ended = self.engine.containers(all=True, filters={"label": f"{LABEL}={self.name}", "status": "exited"})
        states = {
            self.running.pop(container["Id"]): self.engine.inspect_container(container["Id"])["State"]
            for container in ended
            if container["Id"] in self.running
        }
        return [
            (member, states[member]["ExitCode"]) for member in sorted(states, key=lambda m: states[m]["FinishedAt"])
        ]

    def error_output(self, member: Container) -> str:
        said: bytes = self.engine.logs(self._name_of(member), stdout=False, tail=LAST_LINES)
        return said.decode(errors="replace").strip().removeprefix("bandshare: ")

    def _name_of(self, member: Container) -> str:
        return f"{self.name}-{member.role}" + ("" if member.user is None else f"-{member.user}")


VERSION_LABEL = "org.opencontainers.image.version"
CONTAINER_BYTES = 40 << 20
"""An agent, and what the engine holds for its container."""
STARTING_AT_ONCE = 4
POLL_SECONDS = 0.25
_BUILD = "Build it with scripts/build-image in bandshare's source, or use --on processes."


@dataclass(frozen=True)
class DockerEngine:
    image: str
    broker: str
    link: str
    owner: tuple[int, int]
    """The user's ids as a container sees them."""

    @classmethod
    def choose(cls, experiment: Experiment, broker: str | Endpoint | None, link: str | None) -> "DockerEngine":
        if sys.platform == "win32":
            raise InputError("--on docker needs Linux or macOS. Use --on memory, WSL, or `docker compose up`.")
        if broker not in (None, *BROKERS):
            raise InputError(
                "--broker: containers use a broker on their private network. Use --on processes for yours."
            )
        kind = str(broker or "mosquitto")
        link = choose_link(kind, link)
        check_fits_containers(experiment)
        image = os.environ.get("BANDSHARE_IMAGE") or f"bandshare:{RELEASE}"
        engine = _ask_engine(image)
        needed = experiment.users * CONTAINER_BYTES
        if needed > engine["MemTotal"]:
            raise InputError(
                f"{experiment.source}: {experiment.users:,} containers need about {needed >> 20:,} MB of memory, and "
                f"Docker has {engine['MemTotal'] >> 20:,} MB. Use fewer users, or --on processes."
            )
        check_neighbour_table(experiment)
        owner = (0, 0) if shows_the_user_as_root(engine) else (os.getuid(), os.getgid())
        return cls(image, kind, link, owner)

    def notice(self, experiment: Experiment) -> str:
        return f"Starting {experiment.users:,} agent containers of {self.image} on {BROKERS[self.broker]}."

    def assign(self, record: Record) -> None:
        record.assign("docker", self.broker, self.link)

    def play(self, experiment: Experiment, folder: Path, advance: Advance, snapshot: Snapshot | None) -> Failure | None:
        name = f"bandshare-{secrets.token_hex(4)}"
        scratch = Path(tempfile.mkdtemp(prefix="bandshare-")).resolve()
        command = [sys.executable, "-P", "-m", "bandshare.launch.containers.cleanup", name, str(scratch)]
        cleanup = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        try:
            with closing(docker.from_env().api) as engine:
                members = self._furnish(experiment, folder, snapshot, scratch)
                options = OPTIONS | {"link": self.link, "kind": self.broker, "wait": seconds_to_start(experiment.users)}
                engine.create_network(name, driver="bridge", internal=True, labels={LABEL: name})
                fleet = Fleet(engine, name, self.image, options, scratch)
                return _supervise(fleet, members, experiment, folder, advance)
        except KeyboardInterrupt:
            return INTERRUPTED
        except ENGINE_ERRORS as error:
            return Failure(f"Docker could not run the containers: {getattr(error, 'explanation', None) or error}")
        finally:
            with suppress(KeyboardInterrupt):  # it goes on alone
                advance("Removing containers", 0, 1)
                cleanup.communicate()

    def _furnish(
        self, experiment: Experiment, folder: Path, snapshot: Snapshot | None, scratch: Path
    ) -> list[Container]:
        """Writes what the containers will mount, and lists them in the order in which they start."""
        furnish(experiment, folder, snapshot, scratch)
        copy_installed_rules(experiment, scratch / "packages")
        user = self.owner  # who alone can read the credentials
        if os.getuid() == 0:
            user = IMAGE_USER
            for part in scratch.iterdir():
                if part.name != COORDINATOR:
                    hand_over(part, user)
        seats = [Container("agent", user, seat, experiment.graph.name(seat)) for seat in range(experiment.users)]
        coordinator = Container(COORDINATOR, self.owner, run=folder.resolve())
        return [Container("broker", user), coordinator, Container("channel", user), *seats]


def shows_the_user_as_root(engine: dict[str, Any]) -> bool:
    """Rootless engines do, and so does Docker Desktop for Linux, but not in WSL."""
    on_linux = platform.system() == "Linux" and "microsoft" not in platform.release().lower()
    desktop = on_linux and engine.get("OperatingSystem") == "Docker Desktop"
    return desktop or "name=rootless" in (engine.get("SecurityOptions") or ())


def _ask_engine(image: str) -> dict[str, Any]:
    """The engine's description of itself, once it is known to have the right image."""
    try:
        with closing(docker.from_env()) as client:
            engine: dict[str, Any] = client.info()
            built = client.images.get(image).labels.get(VERSION_LABEL)
    except docker.errors.ImageNotFound:
        raise InputError(f"--on docker: Docker has no image {image}. {_BUILD}") from None
    except ENGINE_ERRORS as error:
        raise InputError(
            f"--on docker: no Docker engine answers at {os.environ.get('DOCKER_HOST') or 'its usual socket'}. Start "
            f"Docker and check that `docker info` works, or use --on processes. The cause: {error}"
        ) from None
    if built != RELEASE:
        holds = f"bandshare {built}" if built else "no bandshare"
        raise InputError(f"--on docker: {image} holds {holds}, and this is bandshare {RELEASE}. {_BUILD}")
    return engine


def _supervise(
    fleet: Fleet, members: list[Container], experiment: Experiment, folder: Path, advance: Advance
) -> Failure | None:
    """Start the containers, and watch them until the coordinator has ended or another role has failed."""
    pool = ThreadPoolExecutor(STARTING_AT_ONCE)
    try:
        starts: list[Future[None]] = [pool.submit(fleet.start, member) for member in members]
        while True:
            time.sleep(POLL_SECONDS)
            for start in filter(Future.done, starts):
                start.result()
            show_progress(folder, advance)
            for member, status in fleet.newly_ended():
                may_leave = experiment.world.on_death == "leave" and Record.read(folder).phase == "running"
                if status and not (member.role == "agent" and may_leave):
                    if status - 128 in signal.valid_signals():
                        how = f"was killed by {signal.Signals(status - 128).name}."
                    else:
                        how = f"stopped: {fleet.error_output(member)}"
                    return Failure(f"The container of {describe(member.role, member.seat)} {how}")
                if member.role == COORDINATOR:
                    return None
    finally:
        pool.shutdown(cancel_futures=True)
