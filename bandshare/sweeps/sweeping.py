"""`bandshare.sweep`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from bandshare.scenarios import ScenarioLike, open_scenario
from bandshare.sweeps.plan import Plan, Setting, Vary, grid
from bandshare.sweeps.playing import play
from bandshare.sweeps.result import Sweep


def sweep(
    scenario: ScenarioLike,
    runs: int,
    *,
    vary: Vary | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Sweep:
    """Play `runs` seeds, from the scenario's own on, for each combination of the values in `vary`.

    `vary` and `settings` take dotted keys, as in `vary={"groups.0.epsilon": [0.01, 0.1]}`. The runs are played in
    memory: by `workers` processes, one for each core by default, or on the Dask cluster at `scheduler`.
    The same call with the same `out` finishes an interrupted sweep, and opens a finished one.
    """
    file = open_scenario(scenario, settings)
    points = [Setting.build(file, labels, changes) for labels, changes in grid(vary, settings or {}, runs)]
    return play(Plan("sweep", Path(file.source).stem, int(runs), points), out, workers, scheduler, progress)
