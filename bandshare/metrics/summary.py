"""The one fold that turns a run's rounds into its figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bandshare.metrics.choices import Choices, Shares
from bandshare.metrics.delays import Delays
from bandshare.metrics.gaps import Gaps
from bandshare.metrics.metric import Condition, JudgedBlock, ruled_out_in
from bandshare.metrics.metric import Metric as Metric  # users import it from here
from bandshare.metrics.precision import plain, tidy
from bandshare.metrics.series import KeptSeries
from bandshare.metrics.settling import Settling
from bandshare.metrics.shortfalls import SYSTEM_REGRETS, against_yardsticks, system_regrets, user_regrets
from bandshare.metrics.tallies import OutcomeSums, PrimaryHarm, SecondHalfMeans, Signalling
from bandshare.theory.judging.objective_values import values_in_rounds
from bandshare.theory.judging.observer import BY_THE_MODEL, Observer
from bandshare.theory.judging.optima import Optima, SearchedWorld
from bandshare.theory.judging.yardsticks import Yardsticks, potential_of, yardsticks
from bandshare_channel.arrays import Floats, Numbers
from bandshare_channel.block import Block
from bandshare_channel.network import Network
from bandshare_channel.planning.objectives import NOTHING_FOR_SOMEBODY, SUM, Objective
from bandshare_channel.world.arrivals import MBPS
from bandshare_experiment.store.digest import Digest
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, SILENT, WIDTH
from bandshare_protocol.wire.measurements import SERVICE_RATE
from bandshare_protocol.world.settings import REAL

NEGLIGIBLE = 1e-6
"""Of the mean user's throughput."""
_LATE_SUMS = ("welfare", "connected_welfare", "second_half_welfare", "second_half_connected_welfare")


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
        self.network = network
        self.metrics = list(metrics)
        self.objective = objective
        self.observer = Observer(network)
        self.digest = Digest()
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
        self._outcomes = {each.name: OutcomeSums(network.graph.size) for each in self.metrics if each.of_the_model}
        self.harm = PrimaryHarm(network) if network.schedule.known and network.world.spectrum.has_errors else None
        self._signalling = Signalling(network) if network.world.round_seconds else None
        self.means = None if objective is SUM or not can_judge else SecondHalfMeans(network)
        self._choices = Choices(network)
        self.delays = None if network.traffic is None else Delays(network)
        self.gaps = Gaps(network) if network.world.free_running else None
        self._ruled_out = ruled_out_in(network)
        self._met = self._conditions_met(finds_optimum) - self._ruled_out.keys()
        self.optima: Optima | None = None
        if Condition.OPTIMUM in self._met:
            self.optima = Optima(self.observer.as_played.network, saved_optima, objective)
        self._all_came_to_nothing = True
        """Whether the objective and its optimum were 0 in every round."""
        self.kept = defaultdict[str, KeptSeries](KeptSeries)
        """By `kept` metric."""
        self._worlds = KeptSeries()
        self._settling = Settling(self.observer)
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
        judged = self.observer.judge(block, known)
        no_messages = np.zeros(block.rounds, np.int64)
        self.judged = {name: getattr(judged, name) for name in self.observer.by_the_model}
        if self.network.judged_live and block.in_collision is None:
            self._met.discard(Condition.COLLISIONS)
        self.rounds = block.end
        self._last_actions = block.actions({SILENT} & block.columns.keys())[np.array([-1])][0]  # a copy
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
        if self.delays:
            self.delays.add(block)
        if self.gaps:
            self.gaps.add(block)
        for name, sums in self._outcomes.items():
            sums.add(block.columns[name], block.band)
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
        given = JudgedBlock(block, judged, defaultdict(lambda: no_messages, peer), self.network, optimum, hit, value)
        series = {}
        for metric in self.metrics:
            if metric.each_round and metric.needs in self._met:
                name = metric.name
                series[name] = values = metric.each_round(given)
                self.last[name] = values[-1] if values.ndim == 1 else values[-1].copy()
                if metric.cumulative:
                    series[name] = self.total[name] + values.cumsum()
                if metric.over_rounds != "last" and values is not no_messages:
                    self.total[name] = self.total[name] + np.add.reduce(values)
                if metric.halved:
                    self.second_half[name] += values[max(0, self.network.world.halfway - block.first) :].sum()
                if metric.kept:
                    self.kept[name].add(values)
        if Condition.STANDING in self._met:
            self._settling.add(block.first, judged)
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
                figures[metric.name] = plain(self._figure(metric)) if metric.needs in self._met else None
        return figures

    def null_reasons(self) -> dict[str, str]:
        """For each metric that has no meaning in this world or no affordable value, why. Ask it after `figures`."""
        reasons = {
            metric.name: self._ruled_out[metric.needs] for metric in self.metrics if metric.needs in self._ruled_out
        }
        if self.optima and self.optima.missing:
            reasons |= dict.fromkeys(SYSTEM_REGRETS, self.optima.missing)
        return reasons

    def outcome(self, metric: Metric) -> float | None:
        """A metric of the model so far: the mean over the counted users who were ever on the air."""
        sums = self._outcomes[metric.name]
        rounds = self._counted_rounds
        if metric.over_rounds == "last":
            by_user = sums.last
        elif metric.over_rounds == "mean":
            by_user = sums.total / rounds
        else:
            by_user = sums.total + self.rounds_held * sums.last * self._last_actions.on_air
        present = by_user[~np.isnan(rounds)]
        return float(present.mean()) if len(present) else None

    def series(self, name: str) -> Numbers:
        """A `kept` metric in every round."""
        return np.concatenate([values for _, values in self.kept[name]])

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
        if Condition.STANDING not in self._met:
            return None, False
        return self._settling.course.settling(stopped=self.complete and self.rounds < self.network.world.rounds)

    @cached_property
    def user_throughputs(self) -> Floats:
        """Each user's mean over its rounds on the air, or NaN if it had none or is left out as fixed."""
        return self._earned / self._counted_rounds

    @property
    def user_rates(self) -> Floats:
        """As `user_throughputs`. A real radio that was idle has what it could have carried."""
        if self.network.world.payoff.model != REAL:
            return self.user_throughputs
        return self._outcomes[SERVICE_RATE].total / self._counted_rounds

    @cached_property
    def user_signalling(self) -> dict[str, Floats]:
        """Each user's mean signalling. Empty without `round_ms`, and for a folder that has no record of it."""
        if not self._signalling or (self.total["peer_publishes"] and not self._signalling.recorded):
            return {}
        return self._signalling.by_user(self._counted_rounds)

    @property
    def _counted_rounds(self) -> Floats:
        return np.where(self._rounds_on_air * self.network.counted, self._rounds_on_air, np.nan)

    @property
    def is_never_still(self) -> bool:
        return Condition.STANDING in self._ruled_out

    def has(self, metric: Metric) -> bool:
        return metric.needs in self._met

    def rounds_in(self, world: SearchedWorld) -> int:
        if self.optima and world is self.optima.last:
            return world.rounds + self.rounds_held
        return world.rounds

    def by_round(self, amount: Callable[[SearchedWorld], float]) -> Iterator[tuple[int, Floats]]:
        """Stretches of rounds, each with its first: the `amount` of a round's searched world, and else 0."""
        amounts = np.array([0.0, *map(amount, self.optima.searched.values() if self.optima else ())])
        return ((first, amounts[worlds]) for first, worlds in self._worlds)

    @cached_property
    def system_regrets(self) -> dict[str, Any]:
        if not self.optima or self.optima.missing:
            return {}
        return system_regrets(self._whole_total("system_regret"), self.optima, self.rounds_in)

    @cached_property
    def yardsticks(self) -> Yardsticks | None:
        """Of the last round, as a game among the users who were on the air in it."""
        if not self.optima:
            return None
        on_air = self._last_actions.on_air
        as_played = self.observer.spectra.of_rounds(slice(-1, None))[0]
        found = yardsticks(self.optima.network, as_played, on_air, self.objective)
        if found and found.equilibria is not None and self.network.world.has_bursts:
            usual = yardsticks(self.network, self._last_availability, on_air)
            return replace(found, equilibria=usual.equilibria if usual else None)
        return found

    @cached_property
    def against_theory(self) -> dict[str, Any]:
        if not (found := self.yardsticks):
            return {}
        assert self.optima
        return against_yardsticks(
            found, self.optima, self._last_actions, self.last_value, float(self.last["welfare"]), self.objective
        )

    def potential(self) -> float | None:
        return potential_of(self.network, self._last_availability, self._last_actions)

    @cached_property
    def regrets(self) -> dict[str, Any]:
        assert self.observer.regrets
        return user_regrets(self.observer.regrets)

    def _conditions_met(self, finds_optimum: bool) -> set[Condition | None]:
        known = self.network.schedule.known and self.can_judge
        holds = {
            None: True,
            Condition.COLLISIONS: self.can_judge,
            Condition.KNOWN: known,
            Condition.EXPECTED: known,
            Condition.STANDING: known,
            Condition.UNUSUAL: known and self.observer.as_played.differs,
            Condition.FAIRNESS: self.means,
            Condition.OBJECTIVE: known and self.means,
            Condition.OPTIMUM: known and finds_optimum,
            Condition.POWER: POWER in self._choices,
            Condition.WIDTH: WIDTH in self._choices,
            Condition.CARRIER_SENSE: CARRIER_SENSE in self._choices,
            Condition.SILENCE: SILENT in self._choices,
            Condition.REGRET: known and self.observer.regrets,
            Condition.SENSING: self.harm,
            Condition.TIMED: self._signalling,
            Condition.TRAFFIC: self.delays,
            Condition.FREE_RUNNING: self.gaps,
        }
        return {condition for condition, is_met in holds.items() if is_met}

    def _figure(self, metric: Metric) -> Any:
        """What users really got late in a run may be a mere trace, as of links that are turned down to no power."""
        if self.gaps and metric.name in (despite_gaps := self.gaps.figures()):
            return despite_gaps[metric.name]
        value = self._folded(metric)
        if metric.name in _LATE_SUMS and value and not self.network.traits.has_expected:
            return 0.0 if abs(value) * self.agent_rounds < NEGLIGIBLE * abs(self._earned.sum()) else value
        return value

    def _folded(self, metric: Metric) -> Any:
        if metric.of_user_means and self.is_never_still:
            return metric.of_user_means(self)
        if metric.of_the_model:
            return self.outcome(metric)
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


def unit_of(network: Network) -> str | None:
    """Of a throughput. None if the model is a user's own, and is not loaded."""
    if network.traffic is not None or (network.world.radio and network.world.radio.max_mbps):
        return MBPS
    return None if network.own_model and network.code is None else network.game.model.unit
