"""The two .yml files say of a container what `--on docker` is built from. This needs no Docker."""

import pytest
import yaml

from bandshare.launch.containers.description import CONFINEMENT, CREDENTIALS, ENTRY_POINT, OPTIONS, SCRATCH, UNLABELLED
from bandshare.launch.roles import ROLES
from bandshare_protocol.roles.options import variable_for
from bandshare_protocol.versions import RELEASE
from tests import ROOT


def service(file, starter, role):
    """Checks what both files can say alike."""
    whole = yaml.safe_load((ROOT / file).read_text())
    found = whole["services"][role]
    assert found["image"] == f"${{BANDSHARE_IMAGE:-bandshare:{RELEASE}}}"
    assert found["entrypoint"] + found["command"] == [*ENTRY_POINT, starter, role]
    found["environment"].pop(variable_for("wait"), None)
    assert found["environment"] == {variable_for(option): value for option, value in OPTIONS.items()}
    assert [whole["networks"][name]["internal"] for name in found["networks"]] == [True]
    return found


@pytest.mark.parametrize("role", ROLES)
def test_compose_follows_the_description(role):
    found = service("docker-compose.yml", "compose", role)
    takes_the_users_ids = {"security_opt": [UNLABELLED]} if role == "coordinator" else {}
    assert {key: found[key] for key in CONFINEMENT} == CONFINEMENT | takes_the_users_ids
    assert found["tmpfs"] == [f"{path}:{options}" for path, options in SCRATCH.items()]
    assert [each for each in found["volumes"] if str(CREDENTIALS) in each] == [f"{role}:{CREDENTIALS / role}:ro"]


@pytest.mark.parametrize("role", ROLES)
def test_the_stack_follows_the_description(role):
    found = service("docker-stack.yml", "swarm", role)
    for key in CONFINEMENT.keys() - {"security_opt"}:  # which Swarm ignores
        assert found[key] == CONFINEMENT[key]
    private = {mount["target"]: mount["type"] for mount in found["volumes"] if "source" not in mount}
    assert private == {str(CREDENTIALS): "tmpfs"} | dict.fromkeys(SCRATCH, "volume")
    assert found["secrets"] == [role]
