"""`bandshare check-ns3`."""

from pathlib import Path
from typing import Annotated

import typer

from bandshare_protocol.errors import InputError


def check_ns3_command(
    folder: Annotated[Path, typer.Argument(metavar="RUN_FOLDER", help="A run under the model wifi or ns3.")],
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Simulated seconds, over all seeds: at least 0.25, by default 2.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also save each user's row as CSV.")] = None,
) -> None:
    """Play a run's last plan in ns-3, and show its throughputs beside those of the model wifi."""
    from bandshare.results.loading import load
    from bandshare.results.runs.channel_plan import check_can_save
    from bandshare.results.runs.run import USUAL_NS3_SECONDS, Run

    run = load(folder)
    if not isinstance(run, Run):
        raise InputError(f"{folder} holds many runs, and keeps no plan. Give a folder that `bandshare run` wrote.")
    if csv:
        check_can_save(csv.expanduser())
    check = run.check_in_ns3(USUAL_NS3_SECONDS if seconds is None else seconds, progress=True)
    check.show()
    if csv:
        print(f"Saved {check.save(csv)}")
