"""What a metric is, and the one fold that turns a run's rounds into its figures."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from bandshare.display.words import lowered
from bandshare.metrics.choices import Choices, Shares
from bandshare.metrics.series import CourseLog, Tape
from bandshare.metrics.tallies import PrimaryHarm, SecondHalfMeans, Signalling
from bandshare.theory.fairness.rounds import values_in_rounds
from bandshare.theory.judging.observer import BY_THE_MODEL, Observer, RoundMetrics
from bandshare.theory.judging.optima import Optima, SearchedWorld
from bandshare.theory.judging.yardsticks import MOST_EQUILIBRIA, Yardsticks, potential_of, yardsticks
from bandshare.theory.objectives import NOTHING_FOR_SOMEBODY, SUM, Objective
from bandshare.theory.optimization.welfare import gap_to
from bandshare_channel.arrays import OFF_AIR, Floats, Numbers
from bandshare_channel.block import Block
from bandshare_channel.network import Network
from bandshare_experiment.store.digest import Digest
from bandshare_protocol.wire.controls import POWER, SILENT

MODEL_UNIT = "the model's"
"""Stands for the unit in which the channel model gives throughput."""
MODEL_UNIT_SUMMED = "the model's × rounds"


class JudgedBlock(NamedTuple):
    """What a metric's `each_round` is given."""

    block: Block
    judged: RoundMetrics
    peer: Mapping[str, Numbers]
    """The peer plane's counts in each round."""
    network: Network
    optimum: Floats
    """Each round's, as it was found. NaN if there is none."""
    primaries_hit: Floats
    """The share of the primaries' busy slots. NaN without sensing errors."""
    objective_value: Floats
    """Of the scenario's objective, which by default is welfare."""


class Condition(Enum):
    """What a metric needs."""

    COLLISIONS = "A model that says who collided"
    KNOWN = "The true availability"
    UNUSUAL = "Bursts, or announcements that take airtime"
    FAIRNESS = "An objective other than the sum"
    OBJECTIVE = "An objective other than the sum, and the true availability"
    OPTIMUM = "The optimum"
    POWER = "A choice of power"
    SILENCE = "A choice to stay silent"
    REGRET = "Anti-coordination"
    SENSING = "Sensing errors"
    TIMED = "`round_ms`"


@dataclass(frozen=True)
class Metric:
    """One figure. Summaries, data frames, tables, pages and the docs know it from this entry alone."""

    name: str
    label: str
    definition: str
    _: KW_ONLY
    unit: str = ""
    """MODEL_UNIT, or any text. With "%" it is kept as a share, and tables show a percentage."""
    low: float = 0
    high: float = math.inf
    whole: bool = False
    cost: bool = False
    """Less of it is better."""
    needs: Condition | None = None
    """Without it, the figure is null."""

    each_round: Callable[[JudgedBlock], Numbers] | None = None
    over_rounds: "Literal['last', 'mean', 'total'] | Callable[[Summarizer], Any] | None" = None
    """A fold of `each_round`, or a function of the whole run. With None, the summary does not have it."""
    over_runs: Literal["mean", "share", "wait"] | None = "mean"
    """A wait is null in a run that never got there, and also has a median. With None, a sweep does not have it."""
    cumulative: bool = False
    """Its curve is the running total of `each_round`. After the stop rule, the last round counts for each one left."""
    kept: bool = False
    """Every round's value is kept for `Summarizer.series`."""
    halved: bool = False
    """Its sum over the second half of the planned rounds is kept, in `Summarizer.second_half`."""

    curve: bool = True
    """A sweep has the mean of `each_round` in every round."""
    column: bool = False
    """The tables of the terminal, the page and LaTeX have it."""
    figure: str = ""
    """The name of its chart on a page, if it has one."""
    topic: str = ""
    axis: str = ""
    """What a chart's title and its axis call it, where that is not the label."""
    unproven_label: str = ""
    """The label where the optimum is only the best found."""
    by_objective: bool = False
    """It follows the scenario's objective, so its words do too."""

    def worded_for(self, objective: Objective) -> "Metric":
        if objective is SUM or not self.by_objective:
            return self

        def named(label: str) -> str:
            if "objective value" in label.lower():
                return label.replace("Objective value", objective.label).replace("objective value", value)
            return label and f"{objective.adjective} {lowered(label).replace('welfare', 'the optimum')}"

        value = lowered(objective.label)
        definition = (
            re.sub("[Ww]elfare", value, self.definition) if self.needs is Condition.OPTIMUM else self.definition
        )
        return replace(self, label=named(self.label), unproven_label=named(self.unproven_label), definition=definition)

    @property
    def title(self) -> str:
        return self.topic or self.label

    @property
    def in_sweeps(self) -> bool:
        """Whether a sweep has its value for each run, and a mean of those."""
        return bool(self.over_rounds and self.over_runs)

    @cached_property
    def has_curve(self) -> bool:
        return bool(self.each_round and self.over_runs and self.curve)

    def unit_under(self, model_unit: str) -> str:
        if self.unit == MODEL_UNIT_SUMMED:
            return model_unit and f"{model_unit} × rounds"
        return model_unit if self.unit == MODEL_UNIT else self.unit

    def heading(self, model_unit: str, words: str = "") -> str:
        """The label, or these words, and the unit if there is one."""
        unit = self.unit_under(model_unit)
        return (words or self.label) + f" ({unit})" * bool(unit)


class Summarizer:
    """Takes a run's blocks in order, and keeps little of each round."""

    def __init__(
        self,
        network: Network,
        metrics: Iterable[Metric],
        finds_optimum: bool = True,
        finds_regret: bool = True,
        saved_optima: Mapping[str, Sequence[Any]] | None = None,
        can_judge: bool = True,
        objective: Objective = SUM,
    ) -> None:
        """The optimum and the users' regret are slow to find, so each can be left out.

        Without `can_judge`, all that needs the channel model is null.
        """
        self.network, self.metrics = network, list(metrics)
        self.objective = objective
        self.observer, self.digest = Observer(network), Digest()
        if not finds_regret:
            self.observer.regrets = None
        self.rounds = self.agent_rounds = 0
        self.complete = True
        """False if the run was cut short by anything but the stop rule."""
        self.last: dict[str, Any] = {}
        self.total: dict[str, Any] = defaultdict(int)
        """By metric: its value in the last round, and its sum over all."""
        self.second_half: dict[str, float] = defaultdict(float)
        self.judged: dict[str, Numbers] = {}
        """All that the channel model said of the last block."""
        self.can_judge = can_judge
        self._met: set[Condition | None] = {None, Condition.COLLISIONS if can_judge else None}
        if network.schedule.known and can_judge:
            self._met |= {Condition.UNUSUAL if self.observer.as_played.differs else None}
            self._met |= {Condition.KNOWN, Condition.OPTIMUM if finds_optimum else None}
            self._met |= {Condition.REGRET if self.observer.regrets else None}
        self.harm = PrimaryHarm(network) if network.schedule.known and network.world.spectrum.has_errors else None
        self._signalling = Signalling(network) if network.world.round_seconds else None
        self._met |= {Condition.SENSING if self.harm else None, Condition.TIMED if self._signalling else None}
        self.means = None if objective is SUM or not can_judge else SecondHalfMeans(network)
        self._met |= {Condition.FAIRNESS if self.means else None}
        if self.means and Condition.KNOWN in self._met:
            self._met.add(Condition.OBJECTIVE)
        self._choices = Choices(network)
        self._met |= {Condition.POWER if POWER in self._choices else None}
        self._met |= {Condition.SILENCE if SILENT in self._choices else None}
        self.optima: Optima | None = None
        if Condition.OPTIMUM in self._met:
            self.optima = Optima(self.observer.as_played.network, saved_optima, objective)
        self._all_came_to_nothing = True
        """Whether the objective and its optimum were 0 in every round."""
        self.tapes = defaultdict[str, Tape](Tape)
        """By `kept` metric."""
        self._worlds, self._course = Tape(), self._course_from(0)
        self._users_changed_in = self._users = 0
        self._earned, self._rounds_on_air = np.zeros((2, network.graph.size))

    def add(
        self, block: Block, peer: Mapping[str, Numbers], known: Mapping[str, Numbers] | None = None
    ) -> dict[str, Numbers]:
        """Returns each metric's value in each of these rounds.

        A count that `peer` lacks is 0. `known` is what `judged` held when these rounds were first added.
        """
        self.digest.add(block)
        if not self.can_judge:
            known = {name: np.zeros(block.rounds, np.bool_) for name in BY_THE_MODEL}
        judged, silence = self.observer.judge(block, known), np.zeros(block.rounds, np.int64)
        self.judged = {name: getattr(judged, name) for name in BY_THE_MODEL}
        if self.network.own_model and block.in_collision is None:
            self._met.discard(Condition.COLLISIONS)
        self.rounds, self._last_actions = block.end, block.actions()[np.array([-1])][0]  # a copy
        self.agent_rounds += int(judged.users.sum() if self.network.fixed is None else block.actions().on_air.sum())
        self._earned += np.einsum("ru->u", block.throughput)
        self._rounds_on_air += (
            block.rounds if judged.users.min() == len(self._earned) else block.actions().on_air.sum(axis=0)
        )
        optimum = hit = np.full(block.rounds, np.nan)
        if self.harm:
            hit = self.harm.add(block, judged.occupancy)
        if self._signalling:
            self._signalling.add(block)
        self._choices.add(block)
        if self.means:
            self.means.add(block)
        value = judged.welfare
        if Condition.OBJECTIVE in self._met:
            value = known["objective_value"] if known else values_in_rounds(self.objective, self.observer, block)
            self.judged["objective_value"] = value
        if self.optima:
            if known is None:
                optimum, worlds = self.optima.follow(block, self.observer.spectra, value)
            else:
                optimum, worlds = self.optima.recall(known["optimum"], known["world"])
            self.judged |= {"optimum": optimum, "world": worlds}
            self._worlds.add(worlds)
            self._all_came_to_nothing = self._all_came_to_nothing and not (optimum.any() or value.any())
        given = JudgedBlock(block, judged, defaultdict(lambda: silence, peer), self.network, optimum, hit, value)
        series = {}
        for metric in self.metrics:
            if metric.each_round and metric.needs in self._met:
                name = metric.name
                series[name] = values = metric.each_round(given)
                self.last[name] = values[-1] if values.ndim == 1 else values[-1].copy()
                if metric.cumulative:
                    series[name] = self.total[name] + values.cumsum()
                if metric.over_rounds != "last" and values is not silence:
                    self.total[name] = self.total[name] + np.add.reduce(values)
                if metric.halved:
                    self.second_half[name] += values[max(0, self.network.world.halfway - block.first) :].sum()
                if metric.kept:
                    self.tapes[name].add(values)
        self._note_course(block.first, judged)
        return series

    def figures(self) -> dict[str, Any]:
        """Values for JSON, once the last block is in. A run without a round has only `rounds` and `digest`."""
        figures = {"rounds": self.rounds, "digest": self.digest.hex()}
        if self.optima and self.rounds_held and self.network.world.has_bursts:
            self.optima.missing = "The stop rule ended the run, and its bursty primaries would not have stood still."
        if self.optima and self.tells_nothing:
            self.optima.missing = NOTHING_FOR_SOMEBODY
        for metric in self.metrics if self.rounds else ():
            if metric.over_rounds:
                figures[metric.name] = _plain(self._folded(metric)) if metric.needs in self._met else None
        return figures

    def series(self, name: str) -> Numbers:
        """A `kept` metric in every round."""
        return np.concatenate([values for _, values in self.tapes[name]])

    @property
    def rounds_held(self) -> int:
        """The rounds that the stop rule spared. It waits for every change, so their world is the last round's."""
        return self.network.world.rounds - self.rounds if self.complete and self.network.world.stop else 0

    @property
    def late_rounds_held(self) -> int:
        """Those of them that lie in the second half."""
        return min(self.rounds_held, self.network.world.rounds - self.network.world.halfway)

    @property
    def tells_nothing(self) -> bool:
        """Whether the objective was 0 in every round, and no plan is known that would have done better."""
        return bool(self.objective is not SUM and self.optima and self.rounds and self._all_came_to_nothing)

    @cached_property
    def controls(self) -> Shares:
        """What users chose beside their band."""
        shares = self._choices.shares(self.late_rounds_held)
        return {name: [[value, tidy(share)] for value, share in pairs] for name, pairs in shares.items()}

    @property
    def last_value(self) -> float:
        """The objective's, in the last round."""
        return float(self.last["welfare" if self.objective is SUM else "objective_value"])

    @cached_property
    def settling(self) -> tuple[int | None, bool]:
        """The round from which the run was steady, and whether it then stayed so."""
        return self._course.settling(stopped=self.complete and self.rounds < self.network.world.rounds)

    @cached_property
    def user_throughputs(self) -> Floats:
        """Each user's mean over its rounds on the air, or NaN if it had none or is left out as fixed."""
        return self._earned / self._counted_rounds

    @cached_property
    def user_signalling(self) -> dict[str, Floats]:
        """Each user's mean signalling. Empty without `round_ms`, and for a folder that has no record of it."""
        if not self._signalling or (self.total["peer_publishes"] and not self._signalling.recorded):
            return {}
        return self._signalling.by_user(self._counted_rounds)

    @property
    def _counted_rounds(self) -> Floats:
        return np.where(self._rounds_on_air * self.network.counted, self._rounds_on_air, np.nan)

    def has(self, metric: Metric) -> bool:
        return metric.needs in self._met

    def rounds_in(self, world: SearchedWorld) -> int:
        return world.rounds + self.rounds_held * bool(self.optima and world is self.optima.last)

    def by_round(self, amount: Callable[[SearchedWorld], float]) -> Iterator[tuple[int, Floats]]:
        """Stretches of rounds, each with its first: the `amount` of a round's searched world, and else 0."""
        amounts = np.array([0.0, *map(amount, self.optima.searched.values() if self.optima else ())])
        return ((first, amounts[worlds]) for first, worlds in self._worlds)

    @cached_property
    def system_regrets(self) -> dict[str, Any]:
        if not self.optima or self.optima.missing:
            return {}
        regret, unproven = self._whole_total("system_regret"), self.optima.unproven
        bounds = [self.rounds_in(each) * (each.bound - each.found) for each in unproven if each.bound is not None]
        return {
            "system_regret": tidy_sum(
                regret + sum(self.rounds_in(each) * (each.best - each.found) for each in unproven)
            ),
            "system_regret_bound": tidy_sum(regret + sum(bounds)) if len(bounds) == len(unproven) else None,
            "system_regret_exact": not unproven,
        }

    @cached_property
    def yardsticks(self) -> Yardsticks | None:
        """Of the last round, as a game among the users who were on the air in it."""
        if not self.optima:
            return None
        on_air, as_played = self._last_actions.on_air, self.observer.spectra.of_rounds(slice(-1, None))[0]
        found = yardsticks(self.optima.network, as_played, on_air, self.objective)
        if found and found.equilibria is not None and self.network.world.has_bursts:
            usual = yardsticks(self.network, self._last_availability, on_air)
            return replace(found, equilibria=usual.equilibria if usual else None)
        return found

    @cached_property
    def against_theory(self) -> dict[str, Any]:
        if not (found := self.yardsticks):
            return {}
        optimum, equilibria, welfare = found.optimum, found.equilibria, float(self.last["welfare"])
        second = self._last_actions.second_band
        may_beat_the_search = not optimum.exact and (second is None or (second == OFF_AIR).all())
        best = max(optimum.value, self.last_value) if may_beat_the_search else optimum.value
        if self.optima and self.optima.last:
            best = max(best, self.optima.last.best)
        return {
            **against_optimum(tidy(self.last_value), tidy(best), optimum.bound and tidy(optimum.bound), self.objective),
            "optimum_exact": optimum.exact,
            "equilibria": equilibria and [list(counts) for counts in equilibria[:MOST_EQUILIBRIA]],
            "equilibria_all_listed": equilibria and len(equilibria) <= MOST_EQUILIBRIA,
            "normalized_payoff": welfare / found.links if found.links else None,
        }

    def potential(self) -> float | None:
        return potential_of(self.network, self._last_availability, self._last_actions)

    @cached_property
    def regrets(self) -> dict[str, Any]:
        """The greatest regret of any user with that user's bounds, and the shares of all users within theirs."""
        assert self.observer.regrets
        regrets = self.observer.regrets.result()
        worst = regrets.worst
        return {
            "regret": round(regrets.regret[worst], 8) + 0.0,
            "regret_bound": regrets.bound[worst],
            "regret_printed_bound": regrets.printed_bound[worst],
            "regret_within_bound": regrets.share_within_bound,
            "regret_within_printed_bound": regrets.share_within_printed_bound,
        }

    def _folded(self, metric: Metric) -> Any:
        if callable(metric.over_rounds):
            return metric.over_rounds(self)
        if metric.over_rounds == "last":
            return self.last[metric.name]
        if metric.over_rounds == "mean":
            return self.total[metric.name] / self.rounds
        return self._whole_total(metric.name) if metric.cumulative else self.total[metric.name]

    def _whole_total(self, name: str) -> Any:
        return self.total[name] + self.rounds_held * self.last[name]

    @cached_property
    def _last_availability(self) -> Floats:
        return np.asarray(self.network.schedule.availability(self.rounds - 1, 1)[0])

    def _course_from(self, since: int) -> CourseLog:
        periods, connected = self.network.periods, self.observer.connected
        judged = connected if connected.any() else self.network.counted
        return CourseLog(since, self.observer.one_cell, None if periods is None else periods[judged])

    def _note_course(self, first: int, judged: RoundMetrics) -> None:
        if self.observer.connected.any():  # the others are not part of the contest, and may hop for ever
            welfare, switches, users = judged.usual_connected_welfare, judged.connected_switches, judged.connected_users
        else:
            welfare, switches, users = judged.usual_welfare, judged.switches, judged.users
        if len(changed := (judged.users != np.concatenate(([self._users], judged.users[:-1]))).nonzero()[0]):
            self._users_changed_in, self._users = first + int(changed[-1]), int(judged.users[-1])
        since = max(self._users_changed_in, self.network.schedule.last_change(self.rounds, repeats=False))
        if since > self._course.since:
            self._course = self._course_from(since)
        new, switching = slice(max(0, since - first), None), (switches / np.maximum(users, 1)).astype(np.float32)
        self._course.add(judged.nash[new], welfare[new], switching[new])


def against_optimum(
    value: float, optimum: float, bound: float | None, objective: Objective = SUM
) -> dict[str, float | None]:
    """The true gap lies between `gap` and `gap_bound`."""
    levels = {"optimum": optimum, "optimum_bound": bound}
    if objective is not SUM and optimum <= 0:  # a gap of 0 would praise a plan that starves everybody
        return levels | dict.fromkeys(("gap", "gap_bound", "price_of_anarchy"))
    gap, gap_bound = gap_to(optimum, value), None if bound is None else gap_to(bound, value)
    price = tidy(optimum / value) if value > 0 else 1.0 if value == optimum else None
    return levels | {"gap": gap, "gap_bound": gap_bound, "price_of_anarchy": price}


def tidy(value: float) -> float:
    """Drops the digits that depend on the order of a sum."""
    return float(f"{value:.10g}")


def tidy_sum(value: float) -> float:
    """For a sum whose terms may cancel."""
    return tidy(round(value, 8) + 0.0)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return tidy(value)
    if isinstance(value, (np.ndarray, np.generic)):
        return _plain(value.tolist())
    return [_plain(each) for each in value] if isinstance(value, list) else value


def unit_of(network: Network) -> str | None:
    """Of a throughput. None if the model is a user's own, and is not loaded."""
    return None if network.own_model and network.code is None else network.game.model.unit
