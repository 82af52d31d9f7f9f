"""What a researcher calls from Python: run, resume, sweep, compare, inspect, the environments and save_policy.

The layers below play and sum up, and the report is written from here. Each function loads only the layers that it
needs, so that opening a folder does not wait for an engine.
"""

from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from bandshare.display.progress import progress_bar
from bandshare.report import REPORT, try_to_write_report
from bandshare.scenarios import ScenarioLike, open_scenario
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.validation import validate

if TYPE_CHECKING:
    from bandshare.environment.parallel import SpectrumEnv
    from bandshare.environment.vector import SpectrumVectorEnv
    from bandshare.inspection.findings import Findings
    from bandshare.results.comparisons.comparison import Comparison
    from bandshare.results.runs.run import Run
    from bandshare.results.sweeps.sweep import Sweep
    from bandshare.sweeps.plan import Vary
    from bandshare_protocol.links.endpoint import Endpoint


def run(
    scenario: ScenarioLike,
    *,
    on: str = "processes",
    broker: "str | Endpoint | None" = None,
    link: str | None = None,
    seed: int | None = None,
    rounds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> "Run":
    """Play a scenario, and return its results.

    `settings` sets keys of the scenario, as in {"groups.0.epsilon": 0.01}. Bad input raises InputError before
    anything starts. A run that fails raises RunError, and its finished rounds stay in its folder.
    """
    from bandshare.launch.engines import choose_engine, play_new
    from bandshare_experiment.experiment import Experiment

    given = {key: value for key, value in (("seed", seed), ("rounds", rounds)) if value is not None}
    experiment = Experiment.build(open_scenario(scenario, {**(settings or {}), **given}))
    engine = choose_engine(experiment, on, broker, link)
    return _reported(play_new(experiment, engine, None if out is None else Path(out).expanduser(), progress))


def resume(
    folder: str | PathLike[str],
    *,
    on: str | None = None,
    broker: "str | Endpoint | None" = None,
    link: str | None = None,
    progress: bool = True,
) -> "Run":
    """Finish an interrupted run, with the result that it would have had undisturbed."""
    from bandshare.launch.engines import play_rest

    return _reported(play_rest(Path(folder).expanduser(), on, broker, link, progress))


def _reported(result: "Run") -> "Run":
    try_to_write_report(result)
    if not result.failure:
        return result
    if result.record.failure_kind == "interrupted":
        raise KeyboardInterrupt(result.failure)
    raise RunError(result.failure)


def sweep(
    scenario: ScenarioLike,
    runs: int,
    *,
    vary: "Vary | None" = None,
    confirm: bool = False,
    settings: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    compiled: bool | None = None,
    progress: bool = True,
) -> "Sweep":
    """Play `runs` seeds, from the scenario's own on, for each combination of the values in `vary`.

    `vary` and `settings` take dotted keys, as in `vary={"groups.0.epsilon": [0.01, 0.1]}`. The runs are played in
    memory: by `workers` processes, one for each core by default, or on the Dask cluster at `scheduler`.
    A large sweep is played as machine code, with the same results. `compiled` turns that on or off for any size.
    With `confirm`, the best setting then meets its closest rivals on fresh seeds, and those give the headline.
    The same call with the same `out` finishes an interrupted sweep, and opens a finished one.
    """
    from bandshare.sweeps.execution import How, play
    from bandshare.sweeps.plan import sweep_plan

    plan = sweep_plan(open_scenario(scenario, settings), runs, vary, settings or {}, confirm)
    return _with_page(play(plan, out, How(workers, scheduler, progress, compiled)))


def compare(
    scenario: ScenarioLike,
    rules: str | Sequence[str] | Mapping[str, str] | None = None,
    runs: int = 100,
    *,
    tune: bool | int = False,
    vary: "Vary | None" = None,
    settings: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    compiled: bool | None = None,
    progress: bool = True,
) -> "Comparison":
    """Play several rules in the first group's place, on the same seeds, primaries and graphs.

    `rules` are names of rules or labels of the scenario's [[contenders]], all of which take part if it is left
    out. A dict gives each a label of your own, as in {"Ours": "mine.py:Mine"}. Differences are from the first.
    With `tune`, each contender's parameters are first tuned on other seeds. A number is the budget of candidates.
    The other arguments are those of `sweep`.
    """
    from bandshare.sweeps.contenders import comparison_plan
    from bandshare.sweeps.execution import How, play

    plan = comparison_plan(open_scenario(scenario, settings), rules, runs, vary, settings or {}, tune)
    return cast("Comparison", _with_page(play(plan, out, How(workers, scheduler, progress, compiled))))


def resume_sweep(
    folder: Path, workers: int | None = None, scheduler: str | None = None, compiled: bool | None = None
) -> "Sweep":
    """Finish a sweep or a comparison, from the copies of its scenario and files that its folder holds."""
    from bandshare.sweeps.execution import How, play_rest

    return _with_page(play_rest(folder, How(workers, scheduler, True, compiled)))


def _with_page(result: "Sweep") -> "Sweep":
    if not (result.folder / REPORT).exists():
        try_to_write_report(result)
    return result


def inspect(file: str | PathLike[str], *, progress: bool = True, **keys: Any) -> "list[Findings]":
    """Read a topology, a recording, or those that a scenario names and its radio links, as a run would.

    `keys` are those of [topology] or [recording], as in `radius=100`. Each result has a `summary`.
    """
    from bandshare.inspection.findings import inspect_file

    with progress_bar(progress) as advance:
        return inspect_file(Path(file).expanduser(), keys, advance)


def parallel_env(
    scenario: ScenarioLike = "network1",
    settings: Mapping[str, Any] | None = None,
    *,
    flat: bool = False,
    observe: Sequence[str] | None = None,
    history: int = 1,
    list_length: int | None = None,
    reward: str | Callable[..., Any] = "own",
    continuous: bool = False,
    messages: int | None = None,
) -> "SpectrumEnv":
    """A scenario as a PettingZoo parallel environment. `settings` sets values in it by dotted keys.

    The users of groups with rule = "external" are the learners, and the others play their own rules. With no such
    group, every user who is not fixed is a learner. With `flat`, an observation is one vector in place of a dict.

    `observe` names what a learner sees of the last `history` rounds, scaled for training. A list by neighbour or by
    station has `list_length` entries. `reward` is "own", "team", or a function whose parameters name what it takes.
    With `continuous`, an action is numbers from -1 to 1. With `messages`, a learner announces one of so many.
    """
    if find_spec("pettingzoo") is None:
        raise InputError("parallel_env needs PettingZoo. Install it with: pip install 'bandshare[pettingzoo]'")
    from bandshare.environment.parallel import SpectrumEnv
    from bandshare.environment.task import Task

    seeing = {"flat": flat, "observe": observe, "history": history, "list_length": list_length}
    task = validate(Task, seeing | {"reward": reward, "continuous": continuous, "messages": messages}, "parallel_env")
    return SpectrumEnv(open_scenario(scenario, settings), task)


def vector_env(
    scenario: ScenarioLike = "network1",
    settings: Mapping[str, Any] | None = None,
    *,
    copies: int = 64,
    **task: Any,
) -> "SpectrumVectorEnv":
    """Many copies of `parallel_env`, stepped at once, as a Gymnasium vector environment. It takes the same keywords.

    Actions, observations and rewards are arrays, with a row for each learner in each copy.
    """
    if find_spec("gymnasium") is None:
        raise InputError("vector_env needs Gymnasium. Install it with: pip install 'bandshare[pettingzoo]'")
    from bandshare.environment.task import Task
    from bandshare.environment.vector import SpectrumVectorEnv

    return SpectrumVectorEnv(open_scenario(scenario, settings), validate(Task, task, "vector_env"), copies)


def save_policy(env: Any, network: str | Path, path: str | Path, *, agent: str | None = None) -> Path:
    """Stores what this environment's learners observe and choose with an ONNX `network`, for the rule `policy`.

    The network takes the flat observation as float32 [batch, features]. It gives [batch, scores], with those of each
    field's choices in the action's order. Where the learners differ, `agent` names the one that the network is for.
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("save_policy needs onnx and onnxruntime. Install them with: pip install 'bandshare[train]'")
    if not all(isinstance(each, str | PathLike) for each in (network, path)):
        raise InputError('save_policy takes the paths of two files, as in save_policy(env, "net.onnx", "policy.onnx").')
    from bandshare.environment import saving

    saving.save_policy(env, Path(network), Path(path), agent)
    return Path(path)
