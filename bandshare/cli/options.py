"""What several commands share: arguments, options, and an output that rules cannot print into."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

ScenarioArgument = Annotated[str | None, typer.Argument(metavar="SCENARIO", help="A TOML file, or a built-in name.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a key of the scenario, such as groups.0.epsilon=0.01."),
]
SeedOption = Annotated[int | None, typer.Option(metavar="N", help="Replace the scenario's seed.")]
RoundsOption = Annotated[int | None, typer.Option(metavar="N", help="Replace the scenario's number of rounds.")]
OutOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where results go. By default a new folder in runs/.")
]
ColumnsOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="Show a table of only these metrics, such as throughput,jain.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only the summary, as JSON.")]


def settings_from(assignments: list[str] | None, **keys: Any) -> dict[str, Any]:
    """The values of --set by dotted key, and then those of `keys` that were given."""
    from bandshare_experiment.scenario.file import parse_setting

    given = {key: value for key, value in keys.items() if value is not None}
    return dict(map(parse_setting, assignments or [])) | given


@contextmanager
def rules_print_to_stderr() -> Iterator[None]:
    """A command's own output may be JSON. The file descriptor is moved too, for a C library or a child process."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(kept, 1)
        os.close(kept)
