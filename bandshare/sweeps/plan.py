"""What a sweep is to play: its settings, each checked and fingerprinted, and its seeds."""

import hashlib
import inspect
import json
import math
import platform
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from bandshare.sweeps.measuring import curve_names
from bandshare.sweeps.parcel import Parcel
from bandshare.sweeps.values import cells_of, plain, toml_value
from bandshare_agents.registry import split_file_rule
from bandshare_coordinator.experiment import Experiment
from bandshare_coordinator.scenario_file import ScenarioFile
from bandshare_protocol.errors import InputError

MAX_RUNS = 10_000_000
MAX_SETTINGS = 10_000
MAX_ROUNDS = 1_000_000
SEEDS_END = 2**63

Vary = Mapping[str, Iterable[Any]]
"""For each dotted key, the values to try."""


@dataclass(frozen=True)
class Setting:
    """One point of the grid."""

    labels: dict[str, Any]
    """What its rows show: the varied keys and, in a comparison, the contender."""
    changes: dict[str, Any]
    """What sets it apart, as --set would take it."""
    experiment: Experiment
    parcel: Parcel
    fingerprint: str

    @classmethod
    def build(cls, file: ScenarioFile, labels: dict[str, Any], changes: dict[str, Any]) -> "Setting":
        file = file.with_settings(changes)
        experiment = Experiment.build(file)
        if experiment.world.radio or any(rule.rule_class is None for rule in experiment.rules):
            raise InputError(
                f'{file.source}: [radio] and rule = "external" need a broker, and sweeps run in memory. '
                "Use bandshare run."
            )
        if experiment.world.rounds > MAX_ROUNDS:
            raise InputError(
                f"{file.source}: rounds: a sweep keeps curves of up to {MAX_ROUNDS:,} rounds. "
                "Use fewer, or bandshare run --on memory."
            )
        return cls(labels, changes, experiment, Parcel.of(experiment), fingerprint_of(file))

    @property
    def curve_names(self) -> list[str]:
        return curve_names(self.experiment.world.bands)


@dataclass(frozen=True)
class Plan:
    kind: str
    """"sweep" or "comparison"."""
    name: str
    runs: int
    settings: list[Setting]

    @property
    def seeds(self) -> range:
        """The same for every setting."""
        first = self.settings[0].experiment.world.seed
        if first + self.runs > SEEDS_END:
            raise InputError(f"{self.name}: seed: {self.runs} runs from {first} pass the last seed. Start lower.")
        return range(first, first + self.runs)


def grid(vary: Vary | None, fixed: Mapping[str, Any], runs: int, contenders: int = 1) -> Iterator[tuple[Any, Any]]:
    """The labels and the changes of each combination of the varied values. The last key moves fastest."""
    axes = {key: _axis(key, values, fixed) for key, values in (vary or {}).items()}
    settings = contenders * math.prod(map(len, axes.values()))
    if not isinstance(plain(runs), int) or runs < 1:
        raise InputError(f"--runs: {runs!r} is not a count of runs. Give a whole number from 1.")
    if settings > MAX_SETTINGS:
        raise InputError(f"--vary: {settings:,} settings are over the limit of {MAX_SETTINGS:,}. Try fewer values.")
    if settings * runs > MAX_RUNS:
        raise InputError(f"--runs: {settings * runs:,} runs in all are over the limit of {MAX_RUNS:,}. Use fewer.")
    for point in product(*(zip(cells_of(values), values, strict=True) for values in axes.values())):
        yield tuple(dict(zip(axes, (pair[side] for pair in point), strict=True)) for side in (0, 1))  # type: ignore[misc]


def _axis(key: str, given: Iterable[Any], fixed: Mapping[str, Any]) -> list[Any]:
    if isinstance(given, str | Mapping | set) or not isinstance(given, Iterable):
        raise InputError(f"--vary {key}: {given!r:.60} is not a list. Write it like '{key}=[A, B]'.")
    if key == "seed":
        raise InputError(
            "--vary seed: every setting is played on the same seeds. Use --runs, and --seed for the first."
        )
    if key in fixed:
        raise InputError(f"{key} is both set and varied. Remove one of the two.")
    values = [plain(value) for value, _ in zip(given, range(MAX_SETTINGS + 1), strict=False)]
    if not values:
        raise InputError(f"--vary {key}: the list is empty. Give at least one value.")
    seen = set()
    for cell, value in zip(cells_of(values), values, strict=True):
        if cell in seen:
            raise InputError(f"--vary {key}: {toml_value(value)} is there twice. Remove one.")
        seen.add(cell)
    return values


def fingerprint_of(file: ScenarioFile) -> str:
    """Covers all that a run depends on but the seed and the versions. Files count by content, not by name."""
    scenario = file.scenario()
    table = scenario.model_dump(mode="json", exclude={"seed", "contenders", "groups"})
    for section in (table["topology"], table["recording"]):
        if section and section["path"]:
            section["path"] = _content(file.folder / section["path"])
    table["groups"] = []
    for group, rule in zip(scenario.groups, file.rules(scenario), strict=True):
        assert rule.rule_class is not None
        own = split_file_rule(group.rule)
        classes = [] if own else [base for base in rule.rule_class.__mro__ if hasattr(base, "choose")]
        sources = [file.folder / own[0]] if own else [Path(inspect.getfile(base)) for base in classes]
        table["groups"].append(
            group.model_dump(mode="json", exclude={"rule", "announce", *group.parameters})
            | {"count": group.size, "parameters": rule.table, "announce": rule.announce and rule.announce.model_dump()}
            | {"rule": [rule.rule_class.__qualname__, *map(_content, sources)]}
        )
    return hashlib.sha256(json.dumps(table, sort_keys=True).encode()).hexdigest()


def _content(path: Path) -> str:
    status = path.stat()
    return _hashed(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=64)
def _hashed(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def versions() -> dict[str, str]:
    return {"bandshare": version("bandshare"), "python": platform.python_version(), "numpy": version("numpy")}
