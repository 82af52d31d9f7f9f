"""`bandshare report` and `watch`."""

import shlex
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bandshare.cli.options import ColumnsOption
from bandshare.display.sizes import FORMATS, inches_of
from bandshare_protocol.errors import InputError


def report_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run, a sweep or a comparison.")],
    figures: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMAT", help="Save each figure as pdf, svg or png, and its data as csv: pdf,csv."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Save only these figures: regret,users.")
    ] = None,
    width: Annotated[
        str | None, typer.Option(metavar="column|page|INCHES", help="A journal's width. Such a figure has no title.")
    ] = None,
    smooth: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="Rounds in a moving mean, or 0 for none. By default, noisy curves get one."
        ),
    ] = None,
    round_: Annotated[
        int | None, typer.Option("--round", metavar="N", help="The round of the saved graph. By default the last.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where figures go. By default DIR/figures.")] = None,
    columns: ColumnsOption = None,
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a sweep's table as .tex or .csv.")] = None,
    best: Annotated[
        str | None, typer.Option(metavar="METRIC", help="Name a sweep's best setting in this metric.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a run's last allocation as CSV.")] = None,
    best_plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the best allocation found as CSV.")
    ] = None,
) -> None:
    """Rebuild a folder's summary and report.html, and save its figures, tables and channel plans as files."""
    formats = [kind.lower() for kind in _split(figures)]
    if unknown := [kind for kind in formats if kind not in FORMATS]:
        raise InputError(f"--figures: '{unknown[0]}' is not a format. Use one of {', '.join(FORMATS)}.")
    if not formats and any(option is not None for option in (only or None, out, round_, width, smooth)):
        raise InputError("--only, --width, --smooth, --round and --out are for saved figures. Add --figures pdf.")
    if width is not None:
        inches_of(width)

    wants_table = any(option is not None for option in (columns, table, best))
    if wants_table:
        _show_table(folder, columns, table, best)
    if plan or best_plan:
        _save_plans(folder, {"last": plan, "best": best_plan})
    if (wants_table or plan or best_plan) and not formats:
        return

    from bandshare.report import REPORT, keeps_its_page
    from bandshare.report.rebuild import is_read_only, rebuild
    from bandshare.results.loading import load

    read_only = is_read_only(folder)
    if read_only and not out:
        export = shlex.join(["bandshare", "report", str(folder), "--figures", ",".join(formats) or "svg"])
        raise InputError(
            f"{folder} is read-only. To save its figures elsewhere: {export} --out DIR. "
            f"To rebuild its {REPORT}, copy the folder to a place where you can write."
        )
    had_page = (folder / REPORT).exists()
    page, going = rebuild(folder, round_)
    if page.headline and best is None:  # --best has given its own verdict
        print(page.headline)
    if page.note:
        print(page.note)
    if page.alert:
        print(page.alert)
    done = f"{folder} is read-only, and stays as it is" if read_only else f"Wrote {folder / REPORT}"
    if going:
        done += ". The run is still going, and `bandshare watch` follows it."
    elif had_page and not read_only:
        reason = keeps_its_page(load(folder))
        if reason:
            done = f"{folder} keeps its figures and its {REPORT}."
            if reason not in page.alert:
                done += f" {reason}"
    print(done)
    if not formats:
        return

    from bandshare.display.drawing import draw

    names = _split(only) or list(page.figures)
    if best and "heat-map-2" not in page.figures:  # a comparison's maps must all show one metric
        metric = best.rpartition(":")[2]
        names = [f"{metric}-{name}" if name == "heat-map" else name for name in names]
    pictures = [page.figure(name, smooth) for name in names or [None]]  # type: ignore[list-item]
    if smooth and not any(getattr(picture, "smoothable", False) for picture in pictures):
        raise InputError("--smooth: none of these figures has a curve that can be smoothed. Leave it out.")
    out = out or folder / "figures"
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be made: {error.strerror}. Give --out another folder.") from None
    if is_read_only(out):
        raise InputError(f"{out} is read-only. Give --out another folder.")
    for picture in pictures:
        name = f"graph-{round_}" if picture.name == "graph" and round_ is not None else picture.name
        figure = draw(picture, width)
        for kind in formats:
            print(f"Wrote {figure.save(out / f'{name}.{kind}', data=False)}")


def _split(options: list[str] | None) -> list[str]:
    return [name.strip() for given in options or () for name in given.split(",")]


def _show_table(folder: Path, columns: str | None, path: Path | None, best: str | None) -> None:
    from bandshare.display.tables import terminal
    from bandshare.results.loading import load
    from bandshare.results.runs.run import Run

    if isinstance(result := load(folder), Run):
        raise InputError(f"{folder} holds one run. --columns, --table and --best are for a sweep or a comparison.")
    if columns is not None:
        result.tables(columns)[0].show(terminal())
    if best is not None:
        print(result.best(best))
    if path:
        print(f"Wrote {result.save_table(path, columns)}")


def _save_plans(folder: Path, paths: dict[str, Path | None]) -> None:
    from bandshare.results.loading import load
    from bandshare.results.runs.run import Run

    if not isinstance(run := load(folder), Run):
        raise InputError(f"{folder} holds many runs, and a plan is one run's. Make one with `bandshare run`.")
    if paths["last"] == paths["best"]:
        raise InputError("--plan and --best-plan name the same file. Give each its own.")
    for which, path in paths.items():
        if path:
            print(f"Wrote {run.save_plan(path, which)}")


def watch_command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run's folder, or a folder of runs to follow the newest.")
    ] = Path("runs"),
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on. Use 0.0.0.0 only in a container.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="The page's port. By default 8000, or any free one."),
    ] = None,
    exit_after: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Exit this long after the run has ended.")
    ] = None,
) -> None:
    """Show a run's figures while it goes, on a read-only page."""
    from bandshare.report.live.follower import Follower
    from bandshare.report.live.server import PageServer

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    follower = Follower(folder)
    with suppress(KeyboardInterrupt), PageServer.serving(follower, host, port) as server:
        print(f"Live page: {server.url}", flush=True)
        follower.wait_for_the_end(exit_after)
