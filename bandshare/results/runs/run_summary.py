"""A run's rounds and messages, read once for its summary, its data frames and its page."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from bandshare.display.bins import MOST_POINTS, Bins
from bandshare.metrics.definitions import METRICS, added_metrics
from bandshare.metrics.delays import DELAY_CDF
from bandshare.metrics.metric import Condition
from bandshare.metrics.model_metrics import MODEL_METRICS, declared_by, metrics_of_model
from bandshare.metrics.summary import Summarizer, unit_of
from bandshare.results.comparisons.central import with_central_run
from bandshare.results.null_reasons import NULL_REASONS
from bandshare.results.runs.free_running import FREE_RUNNING, free_running_summary
from bandshare.results.runs.stations import STATIONS, StationTally
from bandshare_channel.arrays import OFF_AIR, Floats, Numbers
from bandshare_channel.block import Block
from bandshare_channel.planning.objectives import OBJECTIVES, SUM
from bandshare_experiment.store import parts
from bandshare_experiment.store.judged import JUDGED, JudgedReader, JudgedWriter
from bandshare_experiment.store.record import FORMAT

if TYPE_CHECKING:
    from bandshare.results.runs.run import Run

SUMMARY = "summary.json"
REPORT = "report.html"
UNENDED = "The run is still going, or its coordinator was killed."
PLANES = ("peer", "medium", "control")
MOST_HEATMAP_CELLS = 1 << 17
_PEER_ONLY = ("heard", "air_bits")


class Reading(Summarizer):
    """Folds a folder's blocks, together with their messages. It also thins every series for the page."""

    def __init__(
        self,
        run: "Run",
        finds_optimum: bool,
        finds_regret: bool = True,
        saved_optima: Any = None,
        stored: JudgedReader | None = None,
    ) -> None:
        """With `stored`, the rounds are not judged again."""
        can_judge = stored is not None or not run.old_model
        objective = OBJECTIVES[run.scenario.objective]
        metrics = METRICS | metrics_of_model(run.network)
        super().__init__(run.network, metrics.values(), finds_optimum, finds_regret, saved_optima, can_judge, objective)
        if run.old_collisions:
            self._met.discard(Condition.COLLISIONS)
        self.folder = run.folder
        self._stored = stored
        self.late = 0
        self.stations = StationTally(run) if run.topology.has_stations else None
        bands = run.world.bands
        self.bins = defaultdict[str, Bins](lambda: Bins(1))
        """By metric, and "medium_publishes"."""
        self.bins["occupancy"] = Bins(bands, min(MOST_POINTS, MOST_HEATMAP_CELLS // bands))
        self.messages = {
            plane: {name: 0 for name in parts.COUNTS if plane == "peer" or name not in _PEER_ONLY} for plane in PLANES
        }
        self._latencies: list[Floats] = []
        self._known_in_gaps = {"unheard_share", *(each.name for each in self.metrics if each.cumulative)}

    @classmethod
    def again(cls, run: "Run") -> "Reading":
        """For a run that has its summary, whose optima are not searched for twice."""
        summary = run.summary
        finds_optimum = run.scenario.finds_optimum and not summary.get("no_system_regret")
        stored = JudgedReader(run.folder) if run.record.phase == "ended" and (run.folder / JUDGED).exists() else None
        if stored and stored.rounds != summary["rounds"]:
            stored = None
        return cls(run, finds_optimum, False, summary.get("optima"), stored)

    def read(self, block: Block) -> dict[str, Numbers]:
        """Returns each metric's value in each of these rounds."""
        counts = self.count(parts.read_messages(self.folder, block), block.first, block.end)
        series = self.add(block, counts["peer"], self._stored.take(block.rounds) if self._stored else None)
        self.late += 0 if block.late is None else int(np.count_nonzero(block.late))
        if self.stations:
            self.stations.add(block)
        medium = counts["medium"].get("publishes", np.zeros(block.rounds))
        nobody_heard = None if block.unheard is None else block.band.max(axis=1) == OFF_AIR
        for name, values in (series | {"medium_publishes": medium}).items():
            unknown = None if name in self._known_in_gaps else nobody_heard
            if values.ndim == 1 or name == "occupancy":
                self.bins[name].add(values.reshape(block.rounds, -1), unknown)
            if unknown is not None and name in series:
                series[name] = np.where(unknown, np.nan, values.T).T
        return series

    def count(self, table: pa.Table, first: int, end: int) -> dict[str, dict[str, Numbers]]:
        """Adds up the messages before round `end`, and returns those of each round from `first`, by plane."""
        counts = defaultdict[str, dict[str, Numbers]](dict)
        round_ = parts.values_of(table, "round", first - 1) - first
        for plane, on_plane in parts.planes_of(table).items() if len(table) else ():
            rows = on_plane & (round_ < end - first)
            places = round_[rows] + 1  # the first is for messages that belong to no round
            for name in self.messages[plane]:
                sums = np.bincount(places, parts.values_of(table, name)[rows], end - first + 1).astype(np.int64)
                self.messages[plane][name] += int(sums.sum())
                counts[plane][name] = sums[1:]
            if plane == "medium" and (timed := rows & (parts.values_of(table, "publishes") > 0)).any():
                starts = np.flatnonzero(np.diff(round_[timed], prepend=-1))
                self._latencies.append(np.maximum.reduceat(parts.values_of(table, "latency")[timed], starts))
        return counts

    def latency_percentiles(self) -> dict[str, float] | None:
        """Of the time from a round's go-ahead to its last transmission."""
        if not self._latencies:
            return None
        values = np.percentile(np.concatenate(self._latencies), [50, 90, 99, 100]) * 1000
        return {name: round(float(ms), 3) for name, ms in zip(("p50", "p90", "p99", "max"), values, strict=True)}


def metrics_not_here(summary: dict[str, Any]) -> list[str]:
    """Those that a run's or a sweep's summary has from `add_metric`, and that this process cannot work out."""
    named = summary.get("added_metrics" if summary.get("kind") == "run" else "metrics", ())
    return [name for name in named if name not in METRICS]


def _earlier_summary(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):  # summing up is what mends it
        return {}


def summarize(run: "Run", keep: JudgedWriter | None = None) -> dict[str, Any]:
    """`keep` stores what each round is judged to be."""
    record = run.record
    world = run.world
    # Opening a folder runs none of its code, so what only a user's own model can say is kept from the last summary.
    unit = unit_of(run.network)
    path = run.folder / SUMMARY
    earlier = _earlier_summary(path)
    saved = earlier if unit is None else {}
    run.reading = reading = Reading(run, run.scenario.finds_optimum, True, saved.get("optima"))
    for block in run.blocks():
        reading.read(block)
        if keep and reading.can_judge:
            keep.add(block.first, reading.judged)
    for table in parts.loose_messages(run.folder):
        reading.count(table, 0, reading.rounds)
    complete = reading.complete = reading.rounds == world.rounds or (
        record.complete and reading.rounds == record.rounds
    )
    figures = {"unit": saved.get("unit", unit or ""), "publishes_until_settling": None} | reading.figures()
    if saved.get("digest") == figures["digest"]:
        figures |= {name: saved[name] for name in saved.keys() & METRICS if METRICS[name].needs is Condition.OPTIMUM}
    if earlier.get("digest") == figures["digest"]:
        figures |= {name: earlier[name] for name in metrics_not_here(earlier)}
    if added := [*metrics_not_here(earlier), *(metric.name for metric in added_metrics() if metric.over_rounds)]:
        figures["added_metrics"] = [name for name in added if name in figures]
    if declared := declared_by(run.network):
        figures[MODEL_METRICS] = declared
    reasons = reading.null_reasons()
    figures[NULL_REASONS] = {name: reason for name, reason in reasons.items() if figures.get(name) is None}
    figures["no_system_regret"] = run.old_model or reasons.get("system_regret")
    figures["not_judged"] = run.old_model
    figures["optima"] = reading.optima.as_json() if reading.optima else {}
    if reading.objective is not SUM:
        figures["objective"] = reading.objective.name
    if reading.controls:
        figures["controls"] = reading.controls
    if reading.delays and (cdf := reading.delays.cdf()):
        figures[DELAY_CDF] = cdf
    if reading.stations:
        figures[STATIONS] = reading.stations.summary()
    if reading.gaps:
        figures[FREE_RUNNING] = free_running_summary(run, reading.gaps)
    dropped = Counter[str]()
    for fault, _, count in record.dropped:
        dropped[fault] += count
    rate = reading.agent_rounds / record.seconds if record.seconds and not reading.gaps else None
    summary = {
        "format": FORMAT,
        "physics": record.physics,
        "kind": "run",
        "name": record.name,
        "versions": record.versions,
        "role_versions": [entry.model_dump() for entry in record.role_versions],
        "version_differences": record.version_differences(),
        "complete": complete,
        "reason": None if complete else record.reason or UNENDED,
        **record.model_dump(include={"engine", "broker", "link", "isolation", "users", "resumed_at"}),
        "bands": world.bands,
        "seed": world.seed,
        "planned_rounds": world.rounds,
        **figures,
        "seconds": round(record.seconds, 6),
        "agent_rounds_per_second": rate and round(rate, 1),
        "messages": reading.messages,
        "round_latency_ms": reading.latency_percentiles(),
        "missed_share": reading.late / max(reading.agent_rounds, 1) if world.pacing and not reading.gaps else None,
        "departures": [
            {"user": user, "name": run.topology.name(user), "round": left} for user, left in record.departures.items()
        ],
        "lost_connections": record.lost_connections,
        "dropped": dict(dropped),
        "unreported": record.unreported,
    }
    return with_central_run(summary, run.scenario)
