"""`bandshare prepare`."""

from pathlib import Path
from typing import Annotated

import typer

from bandshare.cli.options import OutOption, RoundsOption, ScenarioArgument, SeedOption, SetOption, settings_from


def command(
    scenario: ScenarioArgument,
    seed: SeedOption = None,
    rounds: RoundsOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    credentials: Annotated[
        Path, typer.Option(metavar="DIR", envvar="BANDSHARE_CREDENTIALS", help="Where each role's folder goes.")
    ] = Path("credentials"),
    swarm: Annotated[
        bool, typer.Option("--swarm", help="Also pack the credentials as secrets for docker-stack.yml.")
    ] = False,
) -> None:
    """Check a scenario, make its run's folder, and write the credentials and access rules."""
    from bandshare.scenarios import open_scenario

    file = open_scenario(scenario, settings_from(assignments, seed=seed, rounds=rounds))

    from bandshare.launch.image import check_fits_containers
    from bandshare.launch.preparing import prepare
    from bandshare.launch.swarm import pack_secrets
    from bandshare_coordinator.experiment import Experiment

    experiment = Experiment.build(file)
    if swarm:
        check_fits_containers(experiment)
    folder = prepare(experiment, out, credentials)
    print(f"Prepared {folder} for {experiment.users:,} agents. Each role's credentials are in {credentials}.")
    if swarm:
        print(f"To start it:\n{pack_secrets(experiment, folder, credentials)}")
