"""`bandshare broker`, `coordinator`, `channel` and `agent`, by hand or as the command of a container."""

import signal
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from bandshare.launch.roles import ROLES, main_module
from bandshare_protocol.errors import BandshareError

if TYPE_CHECKING:
    from bandshare_protocol.roles.runner import RoleProcess


def run_role(role: str, arguments: list[str], sums_up: bool = True) -> None:
    process, options = _read_options(role, arguments)
    process.watch_signals()
    if role != "coordinator":
        main_module(role).main(process, **options)
    elif not sums_up:
        main_module(role).main(process)
    else:
        from bandshare.cli.run import conclude
        from bandshare.results.runs.completion import sum_up
        from bandshare_coordinator.main import main, try_login
        from bandshare_protocol.roles.runner import uses_nagle

        try_login(process)
        login = process.read_credentials(process.credentials / role).login
        conclude(sum_up(*main(process)), options["json"], partial(uses_nagle, process.endpoint, login))


def run_container(starter: str, service: str, *arguments: str) -> None:
    """`bandshare container STARTER SERVICE`, the entry point of every container of a run."""
    if starter == "compose":
        # A container's first process ignores a signal that it has no handler for, and the imports take a while.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            return _run_compose_service(service, list(arguments))
        except BandshareError as error:
            print(f"bandshare: {error}")  # Compose keeps the order of lines only within one stream
            sys.exit(error.exit_status)
    if starter == "swarm":
        from bandshare.launch.containers.swarm import unpack_secret

        unpack_secret(service)
    return run_role(service, list(arguments), sums_up=starter == "swarm")  # --on docker has a launcher for that


def _run_compose_service(service: str, arguments: list[str]) -> None:
    from bandshare.launch.containers import compose

    if service == "prepare":
        from bandshare.launch.containers.compose_request import prepare_or_refuse

        return prepare_or_refuse()
    if not (brief := compose.enter(service)):
        return None
    if service == "watch":
        from bandshare.cli.app import invoke

        return invoke([service, *arguments])
    process, options = _read_options(service, arguments)
    if service != "coordinator":
        return compose.play(service, process, options, brief)
    from bandshare.cli.run import conclude

    return conclude(compose.coordinate(process, brief), as_json=False)


def _read_options(role: str, arguments: list[str]) -> "tuple[RoleProcess, dict[str, Any]]":
    from bandshare_protocol.roles.options import RoleOptions

    options = RoleOptions(role, ROLES[role][1])
    if role in ("agent", "broker"):  # the others have none of their own, and are slow to load
        main_module(role).add_options(options)
    if role == "coordinator":
        options.add_argument("--json", action="store_true", help="print only the summary, as JSON")
    return options.read(arguments)
