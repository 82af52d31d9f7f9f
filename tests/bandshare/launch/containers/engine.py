"""Drives Docker and Compose as a user would."""

import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import time
from functools import cache
from typing import NamedTuple

import pytest

from tests import ROOT
from tests.playing import digest_of, experiment_of

NEEDS_DOCKER = [pytest.mark.containers, pytest.mark.timeout(1500)]
USER = (os.getuid(), os.getgid()) if os.getuid() else (4321, 4322)
"""Whose project it is. Under root, owning the results would show nothing."""
ENDLESS = "rounds=1000000"


def docker(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, check=True).stdout.strip()


def inspect(*names):
    return json.loads(docker("inspect", *names))


def documented(words):
    """The block of commands in the guide that has these words."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/containers.md").read_text(), re.DOTALL)
    (block,) = (block for block in blocks if words in block)
    return block


def as_from_a_terminal():
    """A group of its own that heeds Ctrl-C, even if the tests run in the background."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came"
        time.sleep(0.2)
    return found


def wait_for_rounds(runs):
    wait_for(lambda: any(json.loads(path.read_bytes())["rounds"] for path in runs.glob("*/record.json")))


def last_summary(runs):
    return json.loads((max(runs.iterdir()) / "summary.json").read_bytes())


def in_memory(scenario, settings=None):
    return digest_of(experiment_of(scenario, settings))


def install_rule(site):
    """Leaves in `site` what `pip install --target` would for a package with the rule "mine"."""
    (site / "my_rules").mkdir(parents=True)
    shutil.copy(ROOT / "examples/my_rule.py", site / "my_rules/__init__.py")
    (site / "my_rules-1.dist-info").mkdir()
    (site / "my_rules-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: my-rules\nVersion: 1\n")
    (site / "my_rules-1.dist-info/entry_points.txt").write_text("[bandshare.rules]\nmine = my_rules:MyRule\n")


NATIVE = """
import ctypes
from pathlib import Path
from bandshare import Rule

library = ctypes.CDLL(str(Path(__file__).parent / "next_band.so"))

class Native(Rule):
    files = ("next_band.so",)

    def choose(self, seen):
        return library.next_band(seen.band, self.bands)
"""


def write_native(folder):
    """A rule with a C library of its own. Returns its name."""
    source = "int next_band(int band, int bands) { return (band + 1) % bands; }"
    command = ["gcc", "-shared", "-nostdlib", "-fPIC", "-xc", "-", "-o", folder / "next_band.so"]
    subprocess.run(command, input=source, text=True, check=True)
    (folder / "native.py").write_text(NATIVE)
    return f"{folder / 'native.py'}:Native"


class Compose(NamedTuple):
    version: str
    command: tuple[str, ...]


@cache
def composes():
    """Each Compose at hand, oldest first. EXTRA_COMPOSE is the path of one more."""
    found = {}
    for command in (("docker-compose",), ("docker", "compose"), (os.environ.get("EXTRA_COMPOSE", ""),)):
        if shutil.which(command[0]):
            asked = subprocess.run([*command, "version", "--short"], capture_output=True, text=True)
            if asked.returncode == 0:
                found[asked.stdout.strip()] = command
    return sorted(Compose(*entry) for entry in found.items())


class Project:
    """A private folder with the compose file, and no ./runs."""

    def __init__(self, compose, folder):
        self.compose, self.folder, self.runs = compose, folder, folder / "runs"
        self.name, self.started = f"bandshare-test-{secrets.token_hex(4)}", []
        shutil.copy(ROOT / "docker-compose.yml", folder)
        os.chown(folder, *USER)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        self.start("--profile", "watch", "down", "--volumes", "--timeout", "0").wait()

    def start(self, *arguments, **variables):
        return self._start([*self.compose.command, "--ansi", "never", *(arguments or ["up"])], variables)

    def start_script(self, script, **variables):
        return self._start(["sh", "-c", script.replace("docker compose", shlex.join(self.compose.command))], variables)

    def _start(self, command, variables):
        inherited = {name: value for name, value in os.environ.items() if name not in ("SCENARIO", "AGENTS", "SET")}
        self.log = self.folder / f"output-{len(self.started)}"
        with self.log.open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=inherited | {"COMPOSE_PROJECT_NAME": self.name} | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=as_from_a_terminal,
            )
        self.started.append(process)
        return process

    def output(self):
        """Once the last command has ended by itself, and every container with it."""
        self.started[-1].wait(600)
        wait_for(lambda: not any(container["State"]["Running"] for container in self.containers()), 20)
        return self.log.read_text()

    def up(self, *options, **variables):
        self.start("up", *options, **variables)
        return self.output()

    def containers(self, service=None):
        labels = [f"project={self.name}", *([f"service={service}"] if service else [])]
        names = docker("ps", "-aq", *(f"--filter=label=com.docker.compose.{label}" for label in labels)).split()
        return inspect(*names) if names else []
