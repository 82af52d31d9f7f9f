import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import ROOT
from tests.bandshare.launch.containers.engine import (
    NEEDS_DOCKER,
    docker,
    documented,
    in_memory,
    last_summary,
    wait_for,
    write_native,
)
from tests.protocol.user_code.trained import write_trained

pytestmark = NEEDS_DOCKER

STACK = "--filter=label=com.docker.stack.namespace=bandshare"


@pytest.fixture
def swarm(image):
    """One node, on loopback. The engine is left as it was."""
    if docker("info", "--format={{.Swarm.LocalNodeState}}") != "inactive":
        pytest.skip("this engine already belongs to a swarm")
    had_gateway = "docker_gwbridge" in docker("network", "ls")
    docker("swarm", "init", "--advertise-addr=127.0.0.1", "--listen-addr=127.0.0.1:2377")
    try:
        yield
        docker("stack", "rm", "bandshare")
        wait_for(lambda: not docker("ps", "-aq", STACK))
    finally:
        docker("swarm", "leave", "--force")
        if not had_gateway:
            wait_for(lambda: subprocess.run(["docker", "network", "rm", "-f", "docker_gwbridge"]).returncode == 0, 30)


def test_the_guides_commands_play_a_run_and_return(swarm, tmp_path):
    shutil.copy(ROOT / "docker-stack.yml", tmp_path)
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    script = documented("--swarm").replace("network1", "network1 --set groups.0.count=3")
    played = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600)
    assert played.returncode == 0, played.stderr
    assert last_summary(tmp_path / "runs")["digest"] in played.stdout
    assert "bandshare" not in docker("stack", "ls")


def test_a_stack_plays_to_the_digest_of_memory(swarm, tmp_path):
    trained = write_trained(tmp_path / "trained", 0.5)
    native = write_native(tmp_path)
    rules = f'groups=[{{rule="exponential", count=3}}, {{rule="{trained}", count=2}}, {{rule="{native}", count=1}}]'
    prepare = [sys.executable, "-m", "bandshare", "prepare", "graphical", "--swarm", "--set", "topology.side=2"]
    printed = subprocess.run([*prepare, "--set", rules], cwd=tmp_path, capture_output=True, text=True, check=True)
    subprocess.run(printed.stdout.splitlines()[-1], shell=True, cwd=ROOT, check=True)

    def ended():
        states = docker("stack", "ps", "bandshare", "--no-trunc", "--format={{.CurrentState}} {{.Error}}").splitlines()
        assert not [state for state in states if state.startswith(("Failed", "Rejected"))]
        return [state.split()[0] for state in states] == ["Complete"] * 9

    wait_for(ended)
    summary = last_summary(tmp_path / "runs")
    assert (summary["digest"], summary["isolation"]) == (in_memory(max((tmp_path / "runs").iterdir())), True)
    for role in ("broker", "coordinator", "channel", "agent"):
        secrets = "--format={{range .Spec.TaskTemplate.ContainerSpec.Secrets}}{{.SecretName}} {{end}}"
        assert docker("service", "inspect", secrets, f"bandshare_{role}") == f"bandshare_{role}"
