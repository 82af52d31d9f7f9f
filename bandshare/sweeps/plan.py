"""What a sweep is to play: its settings, each checked and fingerprinted, and its seeds."""

import hashlib
import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from os.path import isfile
from pathlib import Path
from typing import Any

from bandshare.display.words import cells_of, toml_value
from bandshare.launch.capacity import check_memory
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.metric import Metric
from bandshare.results.comparisons.criterion import criterion_of
from bandshare.scenarios import plain
from bandshare.sweeps.batches import curves_of
from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare_agents.rule import Rule
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.placement import DEFAULT_RADIUS, DEFAULT_SIDE
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.bundle import digest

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
    packed: PackedExperiment
    fingerprint: str
    file: ScenarioFile
    """With the changes in it."""

    @classmethod
    def build(cls, file: ScenarioFile, labels: dict[str, Any], changes: dict[str, Any]) -> "Setting":
        file = file.with_settings(changes)
        experiment = Experiment.build(file)
        check_memory(experiment)
        if experiment.world.rounds > MAX_ROUNDS:
            raise InputError(
                f"{file.source}: rounds: a sweep plays up to {MAX_ROUNDS:,} rounds a run. "
                "Use fewer, or bandshare run --on memory."
            )
        return cls(labels, changes, experiment, PackedExperiment.of(experiment), fingerprint_of(experiment), file)

    @property
    def curves(self) -> dict[str, Metric]:
        return curves_of(METRICS.values(), self.experiment.world.bands)


@dataclass(frozen=True)
class Tuning:
    budget: int
    """The candidates that each setting may try."""
    own_keys: list[dict[str, str]]
    """For each setting, the keys that its contender sets itself, each with its line of TOML. They are not tuned."""


@dataclass(frozen=True)
class Plan:
    kind: str
    """"sweep" or "comparison"."""
    name: str
    runs: int
    settings: list[Setting]
    tuning: Tuning | None = None
    confirm: bool = False
    """Whether its best setting is afterwards played on fresh seeds."""
    confirms: list[int] | None = None
    """If it is such a confirmation, its settings' rows in that sweep."""
    judged_by: str | None = None
    """In place of the scenario's criterion."""
    handicaps: list[dict[str, Any]] | None = None
    """If it is a confirmation, what that sweep found of each setting's assumptions."""

    @property
    def criterion(self) -> str:
        return self.judged_by or criterion_of([setting.experiment for setting in self.settings])

    @property
    def seeds(self) -> range:
        """The same for every setting."""
        first = self.settings[0].experiment.world.seed
        if first + self.runs > SEEDS_END:
            raise InputError(
                f"{self.name}: seed: {self.runs} runs from {first} exceed the largest seed. Start from a lower one."
            )
        return range(first, first + self.runs)


def sweep_plan(
    file: ScenarioFile, runs: int, vary: Vary | None, fixed: Mapping[str, Any], confirm: bool = False
) -> Plan:
    """`fixed` are the keys that were set for every setting."""
    settings = [Setting.build(file, labels, changes) for labels, changes in grid(vary, fixed, runs)]
    if confirm and len(settings) < 2:
        raise InputError("--confirm: there is only one setting, so none is the best. Vary a key with --vary.")
    return Plan("sweep", Path(file.source).stem, int(runs), settings, confirm=bool(confirm))


def grid(vary: Vary | None, fixed: Mapping[str, Any], runs: int, contenders: int = 1) -> Iterator[tuple[Any, Any]]:
    """The labels and the changes of each combination of the varied values. The last key moves fastest."""
    axes = {key: _axis(key, values, fixed) for key, values in (vary or {}).items()}
    settings = contenders * math.prod(map(len, axes.values()))
    if not isinstance(plain(runs), int) or runs < 1:
        raise InputError(f"--runs: {runs!r} is not a number of runs. Give a whole number from 1.")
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


def fingerprint_of(experiment: Experiment) -> str:
    """Covers all that a run depends on but the versions. An input file counts by what was read from it."""
    scenario = experiment.scenario
    topology = experiment.scenario.topology
    graph = experiment.graph
    arrays = [experiment.group_of, experiment.replay, *(() if graph.complete else (graph.edges, graph.weights))]
    described: list[Any] = [
        experiment.world.model_dump(mode="json"),
        [topology.side or DEFAULT_SIDE, topology.radius or DEFAULT_RADIUS]
        if topology.kind == "random"
        else graph.complete,
        [None if array is None else hashlib.sha256(array.astype("<f8").tobytes()).hexdigest() for array in arrays],
        [group.model_dump(include={"sensing", "join", "leave", "at", "at_degree"}) for group in scenario.groups],
        [[_code(rule), rule.table, rule.announce and rule.announce.model_dump()] for rule in experiment.rules],
    ]
    if experiment.model_code:  # its name holds a path, and it may go by the users' positions
        described[0] = experiment.world.model_dump(mode="json", exclude={"payoff": {"model"}})
        described += [experiment.model_code.bundle.fingerprint, scenario.payoff.model.rpartition(":")[2]]
        described.append(None if graph.positions is None else digest(graph.positions.tobytes()))
    if experiment.mobility_code and scenario.mobility:
        described[0]["mobility"]["model"] = str(scenario.mobility.model).rpartition(":")[2]
        described.append(experiment.mobility_code.bundle.fingerprint)
    described += [rule.controls for rule in experiment.rules if rule.controls]
    described += [[group, rule.untried] for group, rule in enumerate(experiment.rules) if rule.untried]
    described += [[group, rule.clock.model_dump()] for group, rule in enumerate(experiment.rules) if rule.clock]
    described += [[name, digest(values.tobytes())] for name, values in experiment.network.link_arrays().items()]
    described += [[name, digest(values.astype("<f8").tobytes())] for name, values in experiment.fixed.items()]
    if not scenario.finds_optimum:
        described.append("no optimum")
    if scenario.objective != "sum":
        described.append(scenario.objective)
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def _code(rule: GroupRule) -> list[str]:
    """The rule's name and files. The versions stand for bandshare's own code."""
    assert rule.rule_class is not None
    if rule.code is None:
        return [rule.name]
    packages = {base.__module__.partition(".")[0] for base in rule.rule_class.__mro__ if issubclass(base, Rule)}
    packages -= {"bandshare_agents", *(rule.bundle.layout.helpers if rule.bundle else ())}
    files = [path for package in sorted(packages) for path in _installed_files(package)]
    if not rule.bundle:
        files += [Path(value) for value in rule.table.values() if isinstance(value, str) and isfile(value)]  # noqa: PTH113
    own = [rule.bundle.fingerprint] if rule.bundle else []
    return [rule.rule_class.__qualname__, *own, *(digest(path.read_bytes()) for path in files)]


def _installed_files(package: str) -> list[Path]:
    spec = sys.modules[package].__spec__
    if spec is None:  # a rule's own file
        return []
    paths = [path for folder in spec.submodule_search_locations or () for path in sorted(Path(folder).rglob("*"))]
    return [path for path in paths or [Path(str(spec.origin))] if path.is_file() and path.suffix != ".pyc"]
