"""bandshare inspect"""

from pathlib import Path
from typing import Annotated, Any

import typer

from bandshare.cli.options import JsonOption, settings_from
from bandshare_protocol.errors import InputError

PICTURE_FORMATS = (".png", ".svg", ".pdf")


def _panel(table: str) -> str:
    """Rich would take the table's brackets for markup, and drop its name."""
    return rf"Keys of \[{table}]"


def _key(table: str, metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=_panel(table))


def _column_and_value(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--only: '{text}' is not COLUMN=VALUE. Write it like type=AP.")
    return column.strip(), value.strip()


def inspect_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A topology, a recording, or a scenario.")],
    radius: Annotated[
        float | None, _key("topology", "R", "The range of interference. For degrees, it is in metres.")
    ] = None,
    x: Annotated[str | None, _key("topology", "COLUMN", "The column of x: its heading, or its number from 1.")] = None,
    y: Annotated[str | None, _key("topology", "COLUMN", "The column of y.")] = None,
    latitude: Annotated[str | None, _key("topology", "COLUMN", "The column of latitudes, in degrees.")] = None,
    longitude: Annotated[str | None, _key("topology", "COLUMN", "The column of longitudes.")] = None,
    name: Annotated[str | None, _key("topology", "COLUMN", "The users' names.")] = None,
    network: Annotated[
        str | None, _key("topology", "COLUMN", "What the stations of one access point share, or '' for none.")
    ] = None,
    source: Annotated[str | None, _key("topology", "COLUMN", "One end of each edge.")] = None,
    target: Annotated[str | None, _key("topology", "COLUMN", "The other end.")] = None,
    weight: Annotated[str | None, _key("topology", "COLUMN", "The edges' weights, or '' for none.")] = None,
    ignore: Annotated[
        list[str] | None, _key("topology", "COLUMN", "A column that has no bearing on the result. Repeat it.")
    ] = None,
    only: Annotated[
        list[str] | None, _key("topology", "COLUMN=VALUE", "Keep only the rows with this value. Repeat it.")
    ] = None,
    skip_missing: Annotated[
        bool,
        typer.Option("--skip-missing", help="Leave out users with no position.", rich_help_panel=_panel("topology")),
    ] = False,
    bands: Annotated[
        str | None, _key("recording", "N|EDGES", "A number of equal bands, or edges in hertz: '[[88e6, 98e6], ...]'.")
    ] = None,
    span: Annotated[str | None, _key("recording", "EDGES", "What to cut into equal bands: '[470e6, 694e6]'.")] = None,
    threshold: Annotated[
        float | None, _key("recording", "DB", "The dB over the noise floor that mean busy. 3 by default.")
    ] = None,
    noise_floor: Annotated[
        float | None, _key("recording", "DB", "The noise floor. By default it is estimated.")
    ] = None,
    ones: Annotated[str | None, _key("recording", "busy|free", "What a 1 means in a table.")] = None,
    use: Annotated[
        str | None, _key("recording", "replay|fit", "Whether a run replays it, or fits a Markov chain.")
    ] = None,
    sweeps_per_round: Annotated[int | None, _key("recording", "N", "The scans in each round of a replay.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a picture: PNG, SVG or PDF.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show how bandshare reads your topology, spectrum recording, radio links, fixed users or primaries."""
    if picture and not (picture.suffix.lower() in PICTURE_FORMATS and picture.parent.is_dir()):
        raise InputError(f"--picture: {picture} cannot be saved. Name a .png, .svg or .pdf in a folder that exists.")
    import json

    from rich.console import Console

    from bandshare.api import inspect
    from bandshare.inspection.terminal import show

    keys = settings_from(
        [f"{key}={value}" for key, value in (("bands", bands), ("span", span)) if value is not None],
        radius=radius, x=x, y=y, latitude=latitude, longitude=longitude, name=name, source=source, target=target,
        weight=weight, network=network, threshold=threshold, noise_floor=noise_floor, ones=ones, use=use,
        sweeps_per_round=sweeps_per_round, skip_missing=skip_missing or None,
    )  # fmt: skip
    if ignore:
        keys["ignore"] = ignore
    if only:
        keys["only"] = dict(map(_column_and_value, only))
    findings = inspect(file, **keys)
    if as_json:
        print(json.dumps({found.key: found.summary for found in findings}, indent=2))
    else:
        for found in findings:
            show(found, Console())
            print()
    if picture:
        from bandshare.inspection.picture import save_picture

        save_picture(findings, picture)
