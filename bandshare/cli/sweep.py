"""`bandshare sweep` and `compare`."""

import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bandshare.cli.options import (
    ColumnsOption,
    JsonOption,
    OutOption,
    RoundsOption,
    ScenarioArgument,
    SetOption,
    rules_print_to_stderr,
    settings_from,
)
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from bandshare.metrics.metric import Metric
    from bandshare.results.sweeps.sweep import Sweep

DEFAULT_RUNS = 100


RunsOption = Annotated[
    int | None, typer.Option(metavar="N", help=f"Seeds for each setting. {DEFAULT_RUNS} if left out.")
]
FirstSeedOption = Annotated[int | None, typer.Option(metavar="N", help="The first seed. By default the scenario's.")]
VaryOption = Annotated[
    list[str] | None,
    typer.Option(metavar="'KEY=[A, B]'", help="Try each of these values. Several keys make a grid."),
]
WorkersOption = Annotated[int | None, typer.Option(metavar="N", help="Worker processes. By default one for each core.")]
SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask cluster.")]
CompiledOption = Annotated[
    bool | None,
    typer.Option("--compiled/--interpreted", help="The results are the same. By default, a large sweep is compiled."),
]
RulesOption = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Rules, or labels of the scenario's contenders. By default all its contenders."),
]
ConfirmOption = Annotated[
    bool, typer.Option("--confirm", help="Play the best setting and its closest rivals again, on fresh seeds.")
]
TuneOption = Annotated[bool, typer.Option("--tune", help="First tune each contender's parameters, on other seeds.")]
BudgetOption = Annotated[
    int | None,
    typer.Option(metavar="N", help="With --tune, the candidates for each contender. 32 if left out."),
]
ResumeOption = Annotated[Path | None, typer.Option(metavar="DIR", help="Finish what was interrupted in this folder.")]


def sweep_command(
    scenario: ScenarioArgument = None,
    runs: RunsOption = None,
    vary: VaryOption = None,
    confirm: ConfirmOption = False,
    assignments: SetOption = None,
    seed: FirstSeedOption = None,
    rounds: RoundsOption = None,
    out: OutOption = None,
    resume: ResumeOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    columns: ColumnsOption = None,
    compiled: CompiledOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play many seeds and a grid of settings in memory, on every core, and give means with confidence intervals."""
    from bandshare.api import sweep

    settings = settings_from(assignments, seed=seed, rounds=rounds)
    _check_columns(columns, as_json, partial(_metrics_to_come, scenario, settings, vary, resume))
    own = {"confirm": confirm, "settings": settings, "out": out}
    _show(_play(sweep, resume, workers, scheduler, compiled, scenario, runs, vary, **own), as_json, columns)


def compare_command(
    scenario: ScenarioArgument = None,
    rules: RulesOption = None,
    tune: TuneOption = False,
    budget: BudgetOption = None,
    runs: RunsOption = None,
    vary: VaryOption = None,
    assignments: SetOption = None,
    seed: FirstSeedOption = None,
    rounds: RoundsOption = None,
    out: OutOption = None,
    resume: ResumeOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    columns: ColumnsOption = None,
    compiled: CompiledOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play several rules on the same seeds, primaries and graphs, and weigh their welfare against their messages."""
    from bandshare.api import compare

    settings = settings_from(assignments, seed=seed, rounds=rounds)
    _check_columns(columns, as_json, partial(_metrics_to_come, scenario, settings, vary, resume))
    if budget is not None and not tune:
        raise InputError("--budget is the budget of tuning. Add --tune, or leave it out.")
    own: dict[str, Any] = {"rules": rules, "settings": settings, "out": out}
    own["tune"] = tune if budget is None else budget
    _show(_play(compare, resume, workers, scheduler, compiled, scenario, runs, vary, **own), as_json, columns)


def _play(
    begin: Callable[..., "Sweep"],
    resume: Path | None,
    workers: int | None,
    scheduler: str | None,
    compiled: bool | None,
    scenario: str | None,
    runs: int | None,
    vary: list[str] | None,
    **own: Any,
) -> "Sweep":
    from bandshare.api import resume_sweep
    from bandshare.results.sweeps.ways import NotCompiledWarning

    given = [option for option in (scenario, runs, vary, *own.values()) if option is not False]
    if resume and any(option not in (None, [], {}) for option in given):
        raise InputError(
            "--resume finishes what its folder holds. "
            "With it, give only --workers, --scheduler, --compiled, --interpreted, --columns or --json."
        )
    with rules_print_to_stderr(), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotCompiledWarning)  # the command's own output says so
        if resume:
            return resume_sweep(resume, workers, scheduler, compiled)
        if scenario is None:
            raise InputError("There is no scenario to play. Name one, such as network1, or give --resume DIR.")
        runs = DEFAULT_RUNS if runs is None else runs
        return begin(
            scenario, runs=runs, vary=_varied(vary), workers=workers, scheduler=scheduler, compiled=compiled, **own
        )


def _varied(options: list[str] | None) -> dict[str, Any]:
    from bandshare_experiment.scenario.file import parse_setting

    axes = {}
    for key, values in map(parse_setting, options or []):
        if key in axes:
            raise InputError(f"--vary {key} is given twice. Put all its values in one list.")
        axes[key] = values
    return axes


def _check_columns(columns: str | None, as_json: bool, metrics_to_come: Callable[[], "dict[str, Metric]"]) -> None:
    from bandshare.metrics.definitions import METRICS
    from bandshare.results.sweeps.sweep_tables import checked_columns

    if columns is None:
        return
    try:
        checked_columns(columns, METRICS)
    except InputError:  # only then is it worth loading the models, which may have metrics of their own
        checked_columns(columns, metrics_to_come())
    if as_json:
        raise InputError("--columns is for the table, and --json prints the whole summary. Give one of the two.")


def _metrics_to_come(
    scenario: str | None, settings: dict[str, Any], vary: list[str] | None, resume: Path | None
) -> "dict[str, Metric]":
    """All that the command's results will have."""
    from bandshare.metrics.definitions import METRICS
    from bandshare.metrics.model_metrics import metrics_of_model
    from bandshare.results.sweeps.setting_metrics import metrics_in
    from bandshare.results.sweeps.summary_file import read_summary
    from bandshare.scenarios import open_scenario
    from bandshare.sweeps.plan import sweep_plan

    if resume:
        return metrics_in(read_summary(resume)["settings"])
    metrics = dict(METRICS)
    if scenario is not None:
        axes = {key: values for key, values in _varied(vary).items() if not key.startswith("contenders")}
        with rules_print_to_stderr():
            for setting in sweep_plan(open_scenario(scenario, settings), 1, axes, settings).settings:
                metrics |= metrics_of_model(setting.experiment.network)
    return metrics


def _show(result: "Sweep", as_json: bool, columns: str | None) -> None:
    if as_json:
        summary = dict(result.summary)
        if result.confirmation:
            summary["confirmation"] = result.confirmation.summary | {"headline": result.headline}
        print(json.dumps(summary, indent=2))
        return
    print(*result.played, sep="\n")
    print(f"Results are in {result.folder}, and figures in its report.html\n")
    result.show(columns)
    print(f"To play a row again over a real broker, here the last:\n  {result.command(-1)}")
