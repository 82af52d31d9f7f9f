"""A small process that removes all that `--on docker` made, once the launcher closes its pipe or dies."""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import docker

LABEL = "bandshare.run"
ENGINE_ERRORS = (docker.errors.DockerException, OSError)
WIND_DOWN_SECONDS = 4
ATTEMPTS = 20


def remove_run(engine: Any, name: str) -> None:
    mine = {"label": f"{LABEL}={name}"}

    def remove(container: dict[str, Any]) -> None:
        with suppress(docker.errors.APIError):  # if it is still there, the next attempt finds it
            engine.remove_container(container["Id"], force=True)

    with suppress(docker.errors.APIError):  # the coordinator alone has something to save
        engine.stop(f"{name}-coordinator", timeout=WIND_DOWN_SECONDS)
    # A launcher that was killed may have left the engine in the middle of making a container.
    for _ in range(ATTEMPTS):
        containers = engine.containers(all=True, filters=mine)
        networks = engine.networks(filters=mine)
        if not containers and not networks:
            return
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(remove, containers))
        for network in networks:
            with suppress(docker.errors.APIError):
                engine.remove_network(network["Id"])
        time.sleep(0.25)
    raise docker.errors.DockerException("they would not go")


def main() -> None:
    name, scratch = sys.argv[1:]
    sys.stdin.read()
    try:
        remove_run(docker.from_env().api, name)
    except ENGINE_ERRORS as error:
        sys.exit(
            f"bandshare: the run's containers could not be removed ({error}). Run: "
            f"docker rm -f $(docker ps -aq -f label={LABEL}={name}); docker network rm {name}"
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
