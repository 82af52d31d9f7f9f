"""`bandshare scenarios`."""

from typing import Annotated

import typer

from bandshare.scenarios import built_in
from bandshare_protocol.errors import InputError


def command(name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Print this one.")] = None) -> None:
    """List the built-in scenarios, or print one as a commented file to start from."""
    scenarios = {name: path.read_text(encoding="utf-8") for name, path in built_in().items()}
    if name is None:
        for known, text in scenarios.items():
            print(f"{known:<11}{text.splitlines()[0].removeprefix('# ')}")
        print("\nRun one with `bandshare run NAME`, or start your own with `bandshare scenarios NAME > mine.toml`.")
    elif name in scenarios:
        print(scenarios[name], end="")
    else:
        from bandshare_protocol.validation import suggestion

        raise InputError(f"There is no built-in scenario '{name}'. {suggestion(name, scenarios)}")
