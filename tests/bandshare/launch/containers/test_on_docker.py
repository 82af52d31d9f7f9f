import json
import os
import secrets
import signal
import subprocess
import sys

import pytest

from tests.bandshare.launch.containers.engine import (
    NEEDS_DOCKER,
    as_from_a_terminal,
    docker,
    in_memory,
    install_rule,
    last_summary,
    wait_for,
    wait_for_rounds,
    write_native,
)
from tests.protocol.user_code.trained import write_trained

pytestmark = NEEDS_DOCKER

SMALL = ("network1", "--set", "groups.0.count=3")
ENDLESS = (*SMALL, "--rounds", "1000000")


def made():
    return {
        *docker("ps", "-a", "--filter=label=bandshare.run", "--format={{.Names}}").split(),
        *docker("network", "ls", "--filter=label=bandshare.run", "--format={{.Name}}").split(),
    }


@pytest.fixture
def launch(image, tmp_path):
    """Starts `bandshare run --on docker`. Its `left` lists the containers, networks and credentials that remain."""
    before, started, scratch = made(), [], tmp_path / "scratch"
    scratch.mkdir()

    def start(*arguments, **variables):
        started.append(
            subprocess.Popen(
                [sys.executable, "-m", "bandshare", "run", "--on", "docker", *arguments],
                cwd=tmp_path,
                env=os.environ | {"TMPDIR": str(scratch)} | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                preexec_fn=as_from_a_terminal,
            )
        )
        return started[-1]

    start.left = lambda: [*(made() - before), *scratch.iterdir()]
    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_own_rules_play_to_the_digest_of_memory_and_nothing_is_left(launch, tmp_path, monkeypatch):
    install_rule(tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    rules = ("exponential", "mine", write_trained(tmp_path / "trained", 0.5), write_native(tmp_path))
    groups = ", ".join(f'{{ rule = "{rule}", count = 2 }}' for rule in rules)
    (tmp_path / "mine.toml").write_text(f"rounds = 30\nspectrum.availability = [0.3, 0.8]\ngroups = [{groups}]")
    output, errors = launch("mine.toml", "--json", PYTHONPATH=str(tmp_path / "site")).communicate()
    assert errors == ""
    summary = json.loads(output)
    assert (summary["engine"], summary["isolation"]) == ("docker", True)
    assert summary["digest"] == in_memory(tmp_path / "mine.toml")
    assert {path.stat().st_uid for path in (tmp_path / "runs").rglob("*")} == {os.getuid()}
    assert not launch.left()


def test_ctrl_c_leaves_nothing_and_the_run_resumes(launch, tmp_path):
    process = launch(*SMALL, "--rounds", "30000")
    wait_for_rounds(tmp_path / "runs")
    os.killpg(process.pid, signal.SIGINT)
    assert "interrupted" in process.communicate()[1]
    assert not launch.left()
    assert 0 < last_summary(tmp_path / "runs")["rounds"] < 30_000
    launch("--resume", max((tmp_path / "runs").iterdir())).communicate()
    assert last_summary(tmp_path / "runs")["digest"] == in_memory("network1", {"groups.0.count": 3, "rounds": 30_000})


def test_a_launcher_killed_while_it_starts_containers_leaves_nothing(launch):
    process = launch("network1")
    wait_for(lambda: len(launch.left()) > 7)
    os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not launch.left(), 120)


def test_a_killed_agent_is_named(launch, tmp_path):
    process = launch(*ENDLESS)
    wait_for_rounds(tmp_path / "runs")
    docker("kill", *(name for name in launch.left() if str(name).endswith("-agent-1")))
    assert "The container of user 1 was killed by SIGKILL." in process.communicate()[1]
    assert process.returncode == 1
    assert not launch.left()


def test_a_missing_engine_or_a_wrong_image_is_refused_before_anything_starts(launch, tmp_path):
    def refusal(**variables):
        process = launch(*SMALL, **variables)
        errors = process.communicate()[1]
        assert (process.returncode, (tmp_path / "runs").exists()) == (2, False)
        return errors

    name = f"bandshare-test:{secrets.token_hex(4)}"
    assert "no Docker engine answers" in refusal(DOCKER_HOST=f"unix://{tmp_path}/none.sock")
    assert "scripts/build-image" in refusal(BANDSHARE_IMAGE=name)
    label = "LABEL org.opencontainers.image.version=0.0.1"
    subprocess.run(["docker", "import", "--change", label, "-", name], input=bytes(1024), check=True)
    try:
        assert "holds bandshare 0.0.1" in refusal(BANDSHARE_IMAGE=name)
    finally:
        docker("rmi", name)
