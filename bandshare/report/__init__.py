"""The pictures of runs, sweeps and comparisons.

Each figure is described once, as plain data (`display.charts`). A page draws it with a small script of its own
(`page`), and matplotlib draws it for `.plot()` and for files (`display.drawing`), so writing a report loads neither
matplotlib nor pandas. It reads results, and plays nothing.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from bandshare.display.drawing import Plot
    from bandshare.display.sizes import Width
    from bandshare.report.page import Page
    from bandshare.results.comparisons.comparison import Comparison
    from bandshare.results.runs.run import Run
    from bandshare.results.sweeps.sweep import Sweep

REPORT = "report.html"


def write_report(source: "str | PathLike[str] | Run | Sweep") -> Path:
    """Write report.html into the folder of a run, a sweep or a comparison."""
    result = _opened(source)
    return result.folder / REPORT if keeps_its_page(result) else page_of(result).write(result.folder / REPORT)


def keeps_its_page(result: "Run | Sweep") -> str | None:
    """Why the folder's page is not written again, if it shows something that a new one would lack."""
    from bandshare.results.runs.run import Run
    from bandshare.results.runs.run_summary import metrics_not_here

    if not (result.folder / REPORT).exists():
        return None
    if isinstance(result, Run) and result.old_physics:
        return result.old_physics
    if lacking := metrics_not_here(result.summary):
        return f"It shows added metrics that this process lacks: {', '.join(lacking)}."
    return None


def try_to_write_report(result: "Run | Sweep") -> None:
    """For the end of a run or a sweep, whose results stand even if they cannot be drawn."""
    try:
        if not keeps_its_page(result):
            (result.folder / REPORT).unlink(missing_ok=True)  # it shows an earlier attempt
        write_report(result)
    except Exception as error:
        import shlex
        import sys

        again = shlex.join(["bandshare", "report", str(result.folder)])
        print(f"bandshare: the results are saved, but {REPORT} is not ({error!r}). Try: {again}", file=sys.stderr)


def plot(
    source: "str | PathLike[str] | Run | Sweep",
    name: str | None = None,
    *,
    round: int | None = None,
    width: "Width | None" = None,
    smooth: int | None = None,
) -> "Plot":
    """One of the report's figures, by default its first.

    `width` is "column", "page" or inches, and makes a figure for a paper, without a title. `smooth` is the number of
    rounds in a moving mean: by default only noisy curves get one, and with 0 none does. `round` is the one that a
    run's "graph" shows.
    """
    from bandshare.display.drawing import draw

    if round is not None and name not in (None, "graph"):
        raise InputError(f"Only the figure 'graph' shows a single round. Leave out the round for '{name}'.")
    picture = page_of(_opened(source), round).figure(name if round is None else "graph", smooth)
    if smooth and not getattr(picture, "smoothable", False):
        raise InputError(f"The figure '{picture.name}' has no curve that can be smoothed. Leave out smooth.")
    return draw(picture, width)


def plot_break_even(
    result: "Comparison", key: str | None, metric: str, rival: str | None, width: "Width | None"
) -> "Plot":
    from bandshare.display.drawing import draw
    from bandshare.report.lead_charts import lead_charts
    from bandshare.results.comparisons.handicaps import shown_name
    from bandshare.results.sweeps.key_leads import key_leads

    summary = result.shown_summary
    rival = rival and shown_name(result.summary, rival)
    if not (charts := lead_charts(summary, key_leads(result.folder, summary, key, metric, rival))):
        raise InputError("This comparison varies no key over two numbers or more. Play one that does, with --vary.")
    return draw(charts[0], width)


def plot_values(
    run: "Run", label: str | None, user: int | str | None, width: "Width | None", smooth: int | None
) -> "Plot":
    from bandshare.display.curves import readable
    from bandshare.display.drawing import draw
    from bandshare.report.value_charts import value_chart

    return draw(readable(value_chart(run, label, user), smooth), width)


def page_of(result: "Run | Sweep", graph_round: int | None = None) -> "Page":
    from bandshare.results.runs.run import Run

    if isinstance(result, Run):
        from bandshare.report.history import History
        from bandshare.report.run_page import run_page
        from bandshare.results.runs.run_summary import Reading

        summary = result.summary
        if graph_round is not None and not 0 <= graph_round < summary["rounds"]:
            raise InputError(f"There is no round {graph_round}: the run has {summary['rounds']:,}, counted from 0.")
        history = History(result, graph_round, result.reading or Reading.again(result))
        history.read(until=summary["rounds"])
        return run_page(history, summary)
    from bandshare.report.sweep_page import sweep_page

    return sweep_page(result)


def _opened(source: "str | PathLike[str] | Run | Sweep") -> "Run | Sweep":
    from bandshare.results.loading import load

    return load(source) if isinstance(source, str | PathLike) else source
