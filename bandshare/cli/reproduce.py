"""`bandshare reproduce`."""

import json
from typing import Annotated

import typer

from bandshare.cli.options import JsonOption, OutOption
from bandshare.cli.sweep import WorkersOption
from bandshare_protocol.errors import RunError


def reproduce_command(
    quick: Annotated[bool, typer.Option("--quick", help="Play few runs. Some claims then stay undecided.")] = False,
    out: OutOption = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this experiment, such as dla or fig2b. Repeatable.")
    ] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="embedded|mosquitto", help="The broker for the reruns. By default Mosquitto.")
    ] = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rerun the experiments of both papers, and judge each claim from the data."""
    from rich.console import Console

    from bandshare.reproduce.experiments import reproduce
    from bandshare.reproduce.report import verdict_tables

    result, folder = reproduce(quick, out, only or [], broker, workers)
    if as_json:
        print(json.dumps(result.as_json(), indent=2))
    else:
        for table in verdict_tables(result):
            table.show(Console())
        if reruns := result.reruns.values():
            agreed = sum(each.agrees for each in reruns)
            print(f"Over the broker, {agreed} of {len(reruns)} digests agree. {result.coverage}".rstrip())
        print(f"The page is {folder / 'report.html'}, and the figure files are in {folder / 'figures'}")
    if result.problems:
        raise RunError("\n".join([*result.problems, f"The runs are in {folder / 'reruns'}."]))
