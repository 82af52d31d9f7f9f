"""Reduces each run of a sweep to a row and its share of the mean curves, and joins those in batches."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import is_
from typing import Any

import numpy as np

from bandshare.metrics.definitions import BUILT_IN, METRICS
from bandshare.metrics.intervals import Moments
from bandshare.metrics.metric import Metric
from bandshare.metrics.model_metrics import metrics_of_model
from bandshare.metrics.summary import Summarizer
from bandshare.results.comparisons.central import uncounted_metrics
from bandshare.sweeps.break_even import AirtimeLedger
from bandshare.theory.judging.repeats import Repeats
from bandshare_channel.arrays import Floats, Ints, Numbers, pack_arrays
from bandshare_channel.block import Block
from bandshare_channel.planning.objectives import OBJECTIVES, SUM
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.traffic import Counts, Traffic

RunRow = dict[str, Any]
"""Its scalars become columns. Its `notes` and `airtime` serve the figures over many runs."""

MOST_BANDS_WITH_CURVES = 32
MOST_SINGLE_ROUNDS = 20_000
"""Up to this length, a curve has a row for each round."""
ROWS_OF_A_LONG_CURVE = 2000
RAISED_CURVES = ("optimum", "system_regret")
"""These move when another run beats the best welfare found."""
FoldedRun = tuple[RunRow, Floats, tuple[bytes, str | None]]
"""A run's row, its curves, and its entry in a batch's `details`."""


@dataclass
class PlayedBatch:
    rows: list[RunRow]
    curves: Moments
    """[curve, row]."""
    details: list[tuple[bytes, str | None]]
    """For each run: its users' mean throughputs, and what it takes to raise its curves if an optimum is unproven."""

    @classmethod
    def of(cls, runs: Iterable[FoldedRun]) -> "PlayedBatch":
        rows = []
        details = []

        def each_curves() -> Iterator[Floats]:
            for row, curves, own in runs:
                rows.append(row)
                details.append(own)
                yield curves

        return cls(rows, Moments.of_each(each_curves()), details)


class CurveRows:
    """The rounds that each row of a curve stands for. It has their mean, or a running total at the last of them."""

    def __init__(self, rounds: int) -> None:
        self.width = 1 if rounds <= MOST_SINGLE_ROUNDS else math.ceil(rounds / ROWS_OF_A_LONG_CURVE)
        self.firsts: Ints = np.arange(0, rounds, self.width)
        self.ends: Ints = np.minimum(self.firsts + self.width, rounds)

    def add(self, sums: Floats, first: int, values: Numbers) -> None:
        """Takes the values of the rounds from `first` into their rows. Each round comes once."""
        if self.width > 1:
            values = np.bincount((np.arange(len(values)) + first % self.width) // self.width, values)
            sums[first // self.width :][: len(values)] += values
        else:
            sums[first : first + len(values)] = values

    def since(self, round_: int) -> Ints:
        """How many rounds of each row are this one or later."""
        return np.maximum(0, self.ends - np.maximum(self.firsts, round_))


def curves_of(metrics: Iterable[Metric], bands: int) -> dict[str, Metric]:
    """Each curve's name, and the metric whose range it has."""
    occupancy = _by_band(range(bands if bands <= MOST_BANDS_WITH_CURVES else 0))
    curves = {metric.name: metric for metric in metrics if metric.has_curve}
    return curves | {"on_target": METRICS["settled"]} | dict.fromkeys(occupancy, METRICS["occupancy"])


def _by_band(values: Iterable[Any]) -> dict[str, Any]:
    return {f"users_on_{band}": value for band, value in enumerate(values)}


class RunFold:
    """Takes one run's blocks in order. It keeps no reference into a block, so an engine may reuse its arrays."""

    def __init__(self, experiment: Experiment, added: list[Metric], priced: bool) -> None:
        """`added` are the user's own metrics. With `priced`, the row also has the `airtime` for break-even prices."""
        general = [*BUILT_IN, *added]
        of_the_model = metrics_of_model(experiment.network)
        metrics = [*general, *of_the_model.values()]
        objective = OBJECTIVES[experiment.scenario.objective]
        self._run = Summarizer(experiment.network, metrics, experiment.scenario.finds_optimum, objective=objective)
        self._traffic = Traffic(experiment.graph, experiment.roster.talks)
        self._uncounted = uncounted_metrics(experiment)
        self._ledger = AirtimeLedger(experiment) if priced else None
        self._wanted = curves_of(general, experiment.world.bands) | of_the_model
        self._rows = CurveRows(experiment.world.rounds)
        self._curves = np.zeros((len(self._wanted), len(self._rows.ends)))
        self._curve = dict(zip(self._wanted, self._curves, strict=True))

    def add(self, block: Block) -> None:
        rows = self._rows
        curve = self._curve
        series = self._run.add(block, {} if block.announced_bytes is None else self._peer_counts(block))
        series |= _by_band(series["occupancy"].T)
        reached = slice(*rows.ends.searchsorted((block.first, block.end), "right"))
        ends = rows.ends[reached] - (1 + block.first)
        for name in series.keys() & curve.keys():
            if self._wanted[name].cumulative:
                curve[name][reached] = series[name].take(ends)
            else:
                rows.add(curve[name], block.first, series[name])
        if self._ledger:
            self._ledger.add(block)

    def _peer_counts(self, block: Block) -> Counts:
        """The announcements' traffic in each round."""
        sizes = Repeats.in_a_row(block.announced_bytes, block.listeners_in_range)
        in_range = None if block.listeners_in_range is None else block.listeners_in_range[sizes.firsts]
        sent = self._traffic.announcements(block.announced_bytes[sizes.firsts], in_range)
        counts = {name: sizes.spread(values.sum(axis=1, dtype=np.int64)) for name, values in sent.items()}
        return counts | {
            name: np.einsum("ru->r", block.columns[name], dtype=np.int64) for name in ("heard", "air_bits")
        }

    def result(self) -> FoldedRun:
        """Call it once, after the last block."""
        run = self._run
        rows = self._rows
        wanted = self._wanted
        curves = self._curves
        curve = self._curve
        held = rows.since(run.rounds)
        figures = run.figures()
        figures.update(dict.fromkeys(self._uncounted))
        if run.rounds_held:  # after the stop rule, users stay where they are and say nothing
            last = run.last | _by_band(run.last["occupancy"])
            for name in last.keys() & curve.keys():
                if wanted[name].cumulative:
                    curve[name][held > 0] = (run.total[name] + held.cumsum() * last[name])[held > 0]
                elif wanted[name].over_rounds in ("last", "mean") or name in ("optimum", "primary_collision_share"):
                    curve[name] += held * last[name]
        if figures["settled"]:
            curve["on_target"] += rows.since(figures["settling_round"])
        if rows.width > 1:
            curves[[not metric.cumulative for metric in wanted.values()]] /= rows.since(0)
        for name, metric in wanted.items():
            lacks_regret = name in RAISED_CURVES and figures["system_regret"] is None
            if not run.has(metric) or lacks_regret or name in self._uncounted:
                curve[name][:] = np.nan

        row = {"seed": run.network.world.seed, "digest": figures["digest"]}
        row |= {metric.name: figures[metric.name] for metric in run.metrics if metric.in_sweeps}
        optima = run.optima
        found = run.yardsticks
        unproven = optima.unproven if optima and not optima.missing else []
        row["notes"] = {
            "steady_from": run.settling[0],
            "unproven_game": found and not found.optimum.exact and found.name,
            "searched_optimum": found and found.optimum.value,
            "unproven": [(world.name, world.found, world.best, run.rounds_in(world)) for world in unproven],
            "no_system_regret": optima and optima.missing,
        }
        if run.objective is not SUM:
            row["notes"]["objective"] = run.objective.name
        if run.controls:
            row["notes"]["controls"] = run.controls
        if run.delays:
            row["notes"]["delays"] = run.delays.steps()
        if self._ledger:
            row["airtime"] = self._ledger.terms()
        raisable = None
        if unproven:
            spent = np.zeros((len(unproven), len(held)))
            for sums, world in zip(spent, unproven, strict=True):
                for first, inside in run.by_round(partial(is_, world)):
                    rows.add(sums, first, inside)
                if run.rounds_in(world) > world.rounds:
                    sums += held
            raisable = pack_arrays({"spent": spent} | {name: curve[name] for name in RAISED_CURVES}, compress=True)
        return row, curves, (run.user_throughputs.astype("<f8").tobytes(), raisable)
