"""Tunes each contender of a comparison, on seeds that the comparison itself never plays."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from statistics import fmean
from typing import Any

from bandshare.display.progress import progress_bar
from bandshare.display.words import assignments, described
from bandshare.metrics.definitions import BUILT_IN, METRICS
from bandshare.metrics.metric import Condition
from bandshare.metrics.summary import Summarizer
from bandshare.results.comparisons.criterion import OBJECTIVE, OBJECTIVE_OF_MEANS
from bandshare.sweeps.journal import Journal
from bandshare.sweeps.parameter_ranges import Range, range_of
from bandshare.sweeps.parameter_search import FINAL_SEEDS, Search, Step, Values
from bandshare.sweeps.plan import MAX_RUNS, SEEDS_END, Plan, Setting
from bandshare.sweeps.play import Player, Seeds
from bandshare.sweeps.pool import WorkerPool
from bandshare_channel.block import Block
from bandshare_channel.planning.objectives import OBJECTIVES
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.rules import is_parameter
from bandshare_experiment.unheeded_keys import unheeded_by_rules
from bandshare_protocol.errors import CodeError, InputError

PROBED_PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)
TIE_BREAK = 1e-6
"""Where every round leaves somebody with nothing, a fair objective is 0, and taking turns decides."""


def tuning_seeds(plan: Plan) -> range:
    """Further from the first seed than any sweep reaches, so that --runs changes no tuned value."""
    first = plan.seeds[0] + MAX_RUNS
    if first + FINAL_SEEDS > SEEDS_END:
        first = plan.seeds[0] - FINAL_SEEDS
    return range(first, first + FINAL_SEEDS)


def changes_for(values: Values) -> dict[str, Any]:
    """As --set would take them."""
    return {f"groups.0.{name}": value for name, value in values.items()}


class ScoreFold:
    """Reduces a run to one metric, and skips the slow searches that this metric does not need."""

    def __init__(self, experiment: Experiment, name: str) -> None:
        self._name = name
        metrics = [metric for metric in BUILT_IN if metric.each_round or metric.name in (name, OBJECTIVE_OF_MEANS)]
        needs = METRICS[name].needs
        objective = OBJECTIVES[experiment.scenario.objective]
        finds = needs is Condition.OPTIMUM, needs is Condition.REGRET
        self._run = Summarizer(experiment.network, metrics, *finds, objective=objective)

    def add(self, block: Block) -> None:
        self._run.add(block, {})

    def result(self) -> float | None:
        figures = self._run.figures()
        value = figures[self._name]
        if self._name == OBJECTIVE and not value:
            return TIE_BREAK * (figures[OBJECTIVE_OF_MEANS] or 0.0)
        return None if value is None else float(value)


class Tuner:
    """One setting's search. It keeps its scores in the journal."""

    def __init__(self, plan: Plan, index: int, journal: Journal) -> None:
        assert plan.tuning
        self._setting = plan.settings[index]
        self._index = index
        self._journal = journal
        self._metric = METRICS[plan.criterion]
        self._seeds = tuning_seeds(plan)
        self._defaults = self._setting.experiment.rules[0].table
        self._unheeded = unheeded_by_rules(self._setting.experiment)
        self._kept = plan.tuning.own_keys[index]
        self._fields = type(self._setting.experiment.rules[0].parameters).model_fields
        self._ranges = self._free_ranges()
        self.search = Search(self._ranges, self._defaults, plan.tuning.budget, self._accepts, self._score)

    def setting_with(self, values: Values) -> Setting:
        if not values:
            return self._setting
        return Setting.build(self._setting.file, self._setting.labels, changes_for(values))

    def unplayed(self, step: Step) -> list[Values]:
        scores = map(self._scores, step.candidates)
        pairs = zip(step.candidates, scores, strict=True)
        return [values for values, own in pairs if len(own) < step.seeds and None not in own]

    def seeds_of(self, values: Values, count: int) -> Seeds:
        setting = self.setting_with(values)
        label = f"{described(setting.labels)}, while tuning {assignments(values) or 'with its defaults'}"
        return Seeds(setting.experiment, setting.packed, self._seeds[:count], len(self._scores(values)), label)

    def keep(self, values: Values, scores: Iterable[float | None]) -> None:
        """None marks a run in which the rule failed."""
        self._journal.add_scores(self._index, json.dumps(values), scores)

    def record(self) -> dict[str, Any]:
        """For summary.json."""
        chosen = self.search.chosen
        in_full = {name: chosen.get(name, self._defaults.get(name)) for name in self._ranges}
        tried = []
        for values in self.search.tried if self._ranges else ():
            runs = len(self._scores(values))
            tried.append({"values": values, "runs": runs, "mean": self._mean(values, runs)})
        group = self._setting.file.table["groups"][0]
        fixed = [name for name in self._kept if is_parameter(group["rule"], self._fields, name, group.get(name))]
        return {
            "fixed": fixed,
            "all_fixed": not self._ranges and any(range_of(self._fields[name]) for name in fixed),
            "values": {name: value for name, value in in_full.items() if value is not None},
            "changed": list(chosen),
            "tried": tried,
        }

    def _free_ranges(self) -> dict[str, Range]:
        """A parameter is left out if it accepts no other value here, as one that only a sensing user heeds."""
        ranges = {}
        for name, field in self._fields.items():
            if name not in self._kept and (own := range_of(field)):
                others = [value for value in map(own.at, PROBED_PLACES) if value != self._defaults.get(name)]
                if any(self._accepts({name: value}) for value in others):
                    ranges[name] = own
        return ranges

    def _accepts(self, values: Values) -> bool:
        try:
            experiment = Experiment.build(self._setting.file.with_settings(changes_for(values)))
        except InputError:
            return False
        return unheeded_by_rules(experiment) <= self._unheeded

    def _scores(self, values: Values) -> list[float | None]:
        return self._journal.scores(self._index, json.dumps(values))

    def _mean(self, values: Values, seeds: int) -> float | None:
        scores = [score for score in self._scores(values)[:seeds] if score is not None]
        return fmean(scores) if len(scores) == seeds else None

    def _score(self, values: Values, seeds: int) -> float | None:
        mean = self._mean(values, seeds)
        if mean is None and not values:
            raise InputError(
                f"--tune: {described(self._setting.labels)} has no {self._metric.name} to tune by. "
                "Set metrics.optimum = false, to judge by the second half of each run."
            )
        return -mean if mean is not None and self._metric.cost else mean


def tune(
    plan: Plan, journal: Journal, pool: WorkerPool, compiled: bool | None, progress: bool
) -> tuple[Plan, list[dict[str, Any]]]:
    """The plan with the chosen values in it, and a record of each setting's search."""
    tuners = [Tuner(plan, index, journal) for index in range(len(plan.settings))]
    player = Player[list[Any]](pool, partial(ScoreFold, name=plan.criterion), list, compiled)
    try:
        for number, steps in enumerate(zip_longest(*(tuner.search.steps() for tuner in tuners)), 1):
            trials = [
                (tuner, values, step.seeds)
                for tuner, step in zip(tuners, steps, strict=True)
                if step
                for values in tuner.unplayed(step)
            ]
            _play_step(trials, player, f"Tuning, step {number}", progress)
    finally:
        journal.save()
    settings = [tuner.setting_with(tuner.search.chosen) for tuner in tuners]
    return replace(plan, settings=settings), [tuner.record() for tuner in tuners]


def _play_step(trials: list[tuple[Tuner, Values, int]], player: Player[list[Any]], title: str, progress: bool) -> None:
    """All contenders' candidates share the workers. If a rule raises, they are played singly, to find the culprits."""
    with progress_bar(progress and bool(trials)) as advance:

        def play(chosen: list[tuple[Tuner, Values, int]]) -> None:
            seeds = [tuner.seeds_of(values, count) for tuner, values, count in chosen]
            done = 0
            total = sum(len(each.left) for each in seeds)
            for index, _, scores in player.batches(seeds):
                tuner, values, _ = chosen[index]
                tuner.keep(values, scores)
                done += len(scores)
                advance(title, done, total)

        try:
            play(trials)
        except CodeError:
            for tuner, values, count in trials:
                try:
                    play([(tuner, values, count)])
                except CodeError:
                    if not values:  # a rule that fails with its defaults is broken
                        raise
                    tuner.keep(values, [None])
