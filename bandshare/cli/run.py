"""`bandshare run`, and `prepare` for a run whose roles somebody else starts."""

import json
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bandshare.cli.options import (
    JsonOption,
    OutOption,
    RoundsOption,
    ScenarioArgument,
    SeedOption,
    SetOption,
    rules_print_to_stderr,
    settings_from,
)
from bandshare_protocol.errors import InputError, RunError

if TYPE_CHECKING:
    from bandshare.results.runs.run import Run
    from bandshare_protocol.links.endpoint import Endpoint

_OWN_BROKER = "Your own broker"
LONGEST_DELAYED_ACK_SECONDS = 0.25
"""How long a round takes on Windows if it waits for one of TCP's delayed acknowledgements."""
FEW_USERS = 100


def run_command(
    scenario: ScenarioArgument = None,
    on: Annotated[str | None, typer.Option(metavar="ENGINE", help="processes (the default), docker or memory.")] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="KIND", help="mosquitto (the default, if installed), embedded, or a URL.")
    ] = None,
    link: Annotated[
        str | None, typer.Option(metavar="KIND", help="The MQTT client: aiomqtt, or the faster direct.")
    ] = None,
    seed: SeedOption = None,
    rounds: RoundsOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    as_json: JsonOption = False,
    resume: Annotated[Path | None, typer.Option(metavar="DIR", help="Finish the interrupted run in DIR.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Show the figures live, on a local web page.")] = False,
    mqtt: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The MQTT version: 3.1.1 or 5.", rich_help_panel=_OWN_BROKER)
    ] = None,
    ca: Annotated[
        str | None, typer.Option(metavar="FILE", help="A private CA's certificate.", rich_help_panel=_OWN_BROKER)
    ] = None,
    cert: Annotated[
        str | None, typer.Option(metavar="FILE", help="A client certificate.", rich_help_panel=_OWN_BROKER)
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="FILE", help="That certificate's key.", rich_help_panel=_OWN_BROKER)
    ] = None,
) -> None:
    """Play one scenario, and record it."""
    from bandshare.display.words import BROKERS
    from bandshare.scenarios import open_scenario
    from bandshare_protocol.links.endpoint import Endpoint

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    where: str | Endpoint | None = broker
    if broker not in (None, *BROKERS):
        where = Endpoint(broker or "", link or "aiomqtt", mqtt, ca, cert, key)
    elif mqtt or ca or cert or key:
        raise InputError("--mqtt, --ca, --cert and --key are for your own broker. Give its URL with --broker.")
    uses_nagle = partial(_uses_nagle, where) if isinstance(where, Endpoint) else None
    if resume:
        if scenario or assignments or out or seed is not None or rounds is not None:
            raise InputError("--resume plays the scenario that is saved in its folder. Give no other, and no settings.")
        from bandshare.launch.engines import play_rest

        with _live_page(resume if watch else None):
            with rules_print_to_stderr():
                run = play_rest(resume, on, where, link, not as_json)
            return conclude(run, as_json, uses_nagle)
    if scenario is None:
        raise InputError("Name a scenario, as in `bandshare run network1`. `bandshare scenarios` lists them.")
    file = open_scenario(scenario, settings_from(assignments, seed=seed, rounds=rounds))
    file.scenario()  # most mistakes show here, before the slow imports

    from bandshare.launch.engines import choose_engine, play_new
    from bandshare_experiment.experiment import Experiment
    from bandshare_experiment.store.files import new_folder

    with rules_print_to_stderr():
        experiment = Experiment.build(file)
    engine = choose_engine(experiment, on or "processes", where, link)
    out = new_folder(out, Path(experiment.source).stem)
    if not as_json and (notice := engine.notice(experiment)):
        print(notice, file=sys.stderr)
    with _live_page(out if watch else None):
        with rules_print_to_stderr():
            run = play_new(experiment, engine, out, not as_json)
        return conclude(run, as_json, uses_nagle)


def _uses_nagle(endpoint: "Endpoint") -> bool:
    from bandshare_protocol.links.endpoint import login_from_environment
    from bandshare_protocol.roles.runner import uses_nagle
    from bandshare_protocol.wire.messages import Login

    # Without a login of the user's, the broker has admitted the run's own, which it cannot have known.
    return uses_nagle(endpoint, login_from_environment() or Login(username="bandshare", password="unknown"))


def _live_page(folder: Path | None) -> AbstractContextManager[None]:
    if folder is None or not folder.is_dir():
        return nullcontext()
    from bandshare.report.live.server_process import watching

    return watching(folder)


def conclude(run: "Run", as_json: bool, uses_nagle: Callable[[], bool] | None = None) -> None:
    """Write the report, and show the summary. For a run that failed, show only the error, or the JSON."""
    from bandshare.report import try_to_write_report

    try_to_write_report(run)
    if as_json:
        print(json.dumps(run.summary, indent=2))
    elif not run.failure or (run.world.free_running and run.summary["rounds"]):  # such a run is often ended by hand
        from bandshare.results.terminal_summary import print_summary

        print_summary(run)
        if differences := run.record.version_differences():
            print(f"Not every role ran on the summary's versions ({'; '.join(differences)}).")
    if run.failure:
        raise RunError(run.failure)
    if uses_nagle and (suspicion := nagle_suspicion(run)) and uses_nagle():
        print(suspicion, file=sys.stderr)


def nagle_suspicion(run: "Run") -> str | None:
    """Nagle's algorithm in the broker delays rounds. Only bandshare's own roles avoid that, and only on Linux."""
    from bandshare_protocol.links import DELAYED_ACK_SECONDS

    record = run.record
    if record.users > FEW_USERS or run.world.pacing or run.world.radio:
        return None
    if run.network.traits.keeps_state:  # its steps may take that long
        return None
    round_seconds = record.seconds / max(1, record.rounds)
    if not DELAYED_ACK_SECONDS < round_seconds < LONGEST_DELAYED_ACK_SECONDS:
        return None
    return (
        f"A round took {1000 * round_seconds:.0f} ms, and the broker uses Nagle's algorithm, which may be the cause. "
        "Turn it off there: for Mosquitto, with `set_tcp_nodelay true`."
    )


def prepare_command(
    scenario: ScenarioArgument = None,
    seed: SeedOption = None,
    rounds: RoundsOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    credentials: Annotated[
        Path, typer.Option(metavar="DIR", envvar="BANDSHARE_CREDENTIALS", help="Where each role's folder goes.")
    ] = Path("credentials"),
    lasting: Annotated[bool, typer.Option("--lasting", help="Make credentials that later runs can reuse.")] = False,
    new_rules: Annotated[
        bool, typer.Option("--new-rules", help="Replace the lasting access rules, if this scenario needs others.")
    ] = False,
    resume: Annotated[Path | None, typer.Option(metavar="DIR", help="Prepare the rest of the run in DIR.")] = None,
    swarm: Annotated[
        bool, typer.Option("--swarm", help="Also pack the credentials as secrets for docker-stack.yml.")
    ] = False,
) -> None:
    """Check a scenario, make its run's folder, and write the credentials and access rules."""
    from bandshare.scenarios import open_scenario

    if resume and (scenario or assignments or out or seed is not None or rounds is not None):
        raise InputError("--resume takes the scenario that is saved in its folder. Give no other, and no settings.")
    if swarm and (resume or lasting):
        raise InputError("--swarm prepares one new run. Remove --resume and --lasting.")
    if not (source := resume or scenario):
        raise InputError("Name a scenario, as in `bandshare prepare network1`. `bandshare scenarios` lists them.")
    file = open_scenario(source, settings_from(assignments, seed=seed, rounds=rounds))

    from bandshare.display.progress import progress_bar
    from bandshare.launch.containers.image import check_fits_containers
    from bandshare.launch.containers.swarm import pack_secrets
    from bandshare.launch.preparation import prepare, prepare_rest
    from bandshare_coordinator.lasting_credentials import installed_plan, what_to_install
    from bandshare_experiment.experiment import Experiment
    from bandshare_protocol.user_code.bundle import copy_notice

    experiment = Experiment.build(file)
    before = installed_plan(credentials)
    if swarm:
        if before:
            raise InputError(f"--swarm: {credentials} holds lasting credentials. Give --credentials another folder.")
        check_fits_containers(experiment)
    if resume:
        with progress_bar(True) as advance:
            folder = resume
            first = prepare_rest(experiment, resume, credentials, lasting, new_rules, advance)
    else:
        folder = prepare(experiment, out, credentials, lasting, new_rules)
        first = 0
        sys.stderr.write(copy_notice(folder))
    print(f"Prepared {folder} for {experiment.users:,} agents. Each role's credentials are in {credentials}.")
    if after := installed_plan(credentials):
        print(what_to_install(experiment, before, after, credentials))
    if first:
        print(
            f"It goes on in round {first:,}. Copy channel/ and each seat's folder again, and give every agent --seat."
        )
    if swarm:
        print(f"To start it:\n{pack_secrets(experiment, folder, credentials)}")
