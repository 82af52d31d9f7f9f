"""Turns a full journal into runs.parquet, curves.parquet, users.parquet and summary.json, a few rows at a time."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bandshare.metrics.choices import PooledShares
from bandshare.metrics.delays import DELAY_CDF, PooledDelays
from bandshare.metrics.distributions import Sample, percentile, two_modes
from bandshare.metrics.intervals import Estimate, Moments, as_json, samples
from bandshare.metrics.metric import Metric, ruled_out_in
from bandshare.metrics.model_metrics import metrics_of_model
from bandshare.metrics.precision import tidy, tidy_sum
from bandshare.metrics.shortfalls import SYSTEM_REGRETS, against_optimum
from bandshare.metrics.significance import sure_sign
from bandshare.metrics.summary import unit_of
from bandshare.results.comparisons.central import NOT_COUNTED, entry_of_a_setting, is_central, uncounted_metrics
from bandshare.results.comparisons.claims import chance_of_a_price
from bandshare.results.comparisons.criterion import JUDGED_BY, criterion_in
from bandshare.results.comparisons.handicaps import OUTSIDE
from bandshare.results.comparisons.knowledge import choices_of, knowledge_of, senses
from bandshare.results.null_reasons import NULL_REASONS
from bandshare.results.sweeps.axis_words import axis_words
from bandshare.results.sweeps.break_even_tables import TALK_PAYS
from bandshare.results.sweeps.key_leads import BY_KEY, break_evens
from bandshare.results.sweeps.labels import CONTENDER, column_of
from bandshare.results.sweeps.setting_metrics import ENDS, metrics_in
from bandshare.results.sweeps.summary_file import SUMMARY, Summary
from bandshare.sweeps.batches import RAISED_CURVES, CurveRows, RunRow
from bandshare.sweeps.break_even import NetThroughput, break_even
from bandshare.sweeps.contest import handicaps_of
from bandshare.sweeps.journal import Journal
from bandshare.sweeps.plan import Plan, Setting
from bandshare.theory.judging.settling import WINDOW, Course, settling_round
from bandshare_channel.arrays import Floats
from bandshare_channel.planning.objectives import OBJECTIVES, SUM
from bandshare_experiment.store.files import replacing, write_json
from bandshare_experiment.store.parts import column
from bandshare_protocol.errors import InputError

ROWS_IN_A_GROUP = 20_000


def finish(plan: Plan, journal: Journal, folder: Path, summary: Summary) -> None:
    raised = _share_optima(plan, journal)
    metrics = [metric for metric in metrics_in(summary["settings"]).values() if metric.in_sweeps]
    _write(folder / "runs.parquet", _runs(plan, journal, metrics))
    _write(folder / "curves.parquet", _curves(plan, journal, raised))
    _write(folder / "users.parquet", _users(plan, journal))
    handicaps = handicaps_of(plan)
    for index, (setting, entry) in enumerate(zip(plan.settings, summary["settings"], strict=True)):
        experiment = setting.experiment
        entry |= {"users": experiment.users, "bands": experiment.world.bands, "rounds": experiment.world.rounds}
        entry |= {"changing": experiment.changing, "unit": unit_of(experiment.network)}
        entry |= {"known": experiment.world.spectrum.known, "knew": knowledge_of(experiment)}
        entry["chose"] = choices_of(experiment)
        entry |= handicaps[index] | entry_of_a_setting(experiment, setting.labels)
        entry["words"] = axis_words(experiment, setting.labels)
        names = [metric.name for metric in metrics]
        moments = Moments()
        waits = {metric.name: Counter[int | None]() for metric in metrics if metric.over_runs == "wait"}
        steady_from = Counter[int | None]()
        spread = Sample()
        controls = PooledShares()
        delays = PooledDelays()
        for rows in journal.rows(index):
            for row in rows:
                controls.add(row["notes"].get("controls", {}))
                delays.add(row["notes"].get("delays", []))
            values = samples(rows, names)
            moments += Moments.of(values)
            spread.add(values[:, [metric.column for metric in metrics]])
            steady_from.update(row["notes"]["steady_from"] for row in rows)
            reasons = filter(None, (row["notes"]["no_system_regret"] for row in rows))
            entry["no_system_regret"] = entry.get("no_system_regret") or next(reasons, None)
            for name, counts in waits.items():
                counts.update(row[name] for row in rows)
        if shares := controls.shares():
            entry["controls"] = shares
        if cdf := delays.cdf():
            entry[DELAY_CDF] = cdf
        if experiment.scenario.objective != "sum":
            entry["objective"] = experiment.scenario.objective
        entry[NULL_REASONS] = _null_reasons(setting, metrics, entry["no_system_regret"])
        entry["no_system_regret"] = entry[NULL_REASONS].get("system_regret")
        entry["figures"] = {
            each.name: as_json(_estimate(each, moments[at]), moments[at], plan.runs) for at, each in enumerate(metrics)
        }
        for metric, values in zip([each for each in metrics if each.column], spread.rows.T, strict=True):
            if metric.over_runs == "mean" and (modes := two_modes(values)):
                entry["figures"][metric.name]["modes"] = modes
        pooled = Sample()
        for _, throughputs in journal.throughputs(index, experiment.users):
            pooled.add(throughputs[~np.isnan(throughputs)])
        entry["pooled_throughput_p5"] = percentile(pooled.rows, 0.05)
        for name, counts in waits.items():
            entry["figures"][name]["median"] = _median(counts)
        settled = entry["figures"]["settled"]["mean"] or 0
        curves = journal.curves(index, len(_curves_in(setting)))
        entry["settling"] = _settling(setting, curves, _median(steady_from) if settled > 0.5 else None, settled)
    summary[JUDGED_BY] = criterion_in(summary)  # only the runs show whether the planned one has a value in each
    if plan.kind == "comparison":
        _add_pairs(plan, journal, summary, [metric.name for metric in metrics if metric.over_runs != "share"])
        summary[BY_KEY] = break_evens(folder, summary)
    write_json(folder / SUMMARY, summary | {"complete": True})


def _null_reasons(setting: Setting, metrics: list[Metric], no_system_regret: str | None) -> dict[str, str]:
    network = setting.experiment.network
    ruled_out = ruled_out_in(network)
    reasons = dict.fromkeys(SYSTEM_REGRETS, no_system_regret) if no_system_regret else {}
    reasons |= dict.fromkeys(uncounted_metrics(setting.experiment), NOT_COUNTED)
    for metric in metrics:
        if metric.needs in ruled_out:
            reasons[metric.name] = ruled_out[metric.needs]
        elif metric.of_the_model and metric.name not in network.traits.metrics:
            reasons[metric.name] = "The model of this setting has no such metric."
    return reasons


def _curves_in(setting: Setting) -> dict[str, Metric]:
    """In the order of the journal."""
    return setting.curves | metrics_of_model(setting.experiment.network)


def _share_optima(plan: Plan, journal: Journal) -> dict[str, float]:
    """A run that beat the best welfare found raises it for all who played the same world. Returns those, by name."""
    raised: dict[str, float] = {}
    for index in range(len(plan.settings)):
        for row in chain.from_iterable(journal.rows(index)):
            notes = row["notes"]
            bests = [(name, best) for name, found, best, _ in notes["unproven"] if best > found]
            if notes["unproven_game"] and row["optimum"] > tidy(notes["searched_optimum"]):
                bests.append((notes["unproven_game"], row["optimum"]))
            for name, best in bests:
                raised[name] = max(best, raised.get(name, best))

    def share(row: RunRow) -> RunRow:
        if (last := raised.get(row["notes"]["unproven_game"])) is not None:
            objective = OBJECTIVES[row["notes"].get("objective", "sum")]
            value = row["welfare" if objective is SUM else "objective_value"]
            row |= against_optimum(value, tidy(last), row["optimum_bound"], objective)
        if more := sum(rounds * (raised.get(name, best) - best) for name, _, best, rounds in row["notes"]["unproven"]):
            row["system_regret"] = tidy_sum(row["system_regret"] + more)
        return row

    journal.revise = share
    return raised


def _raised_curves(setting: Setting, index: int, journal: Journal, raised: dict[str, float]) -> dict[str, Moments]:
    """A setting's curves. Workers drew them against the optima as they were found."""
    names = _curves_in(setting)
    stored = journal.curves(index, len(names))
    curves = {name: stored[at] for at, name in enumerate(names)}
    sizes = CurveRows(setting.experiment.world.rounds).since(0)
    for row in chain.from_iterable(journal.rows(index) if raised else ()):
        if any(rises := [raised.get(name, found) - found for name, found, *_ in row["notes"]["unproven"]]):
            own = journal.raisable(index, row["seed"])
            more = np.array(rises) @ own["spent"]
            for name, step in zip(RAISED_CURVES, (more / sizes, more.cumsum()), strict=True):
                curves[name] = curves[name].replaced(own[name], own[name] + step)
    return curves


def _runs(plan: Plan, journal: Journal, metrics: list[Metric]) -> Iterator[Any]:
    kinds: dict[str, type] = {"seed": int, "rounds": int, "digest": str}
    kinds |= {each.name: _kind_of(each) for each in metrics}
    for index, setting in enumerate(plan.settings):
        for rows in journal.rows(index):
            labels = _labels(index, setting, len(rows))
            table = {
                column_of(name, labels): _array(name, [row.get(name) for row in rows], kinds[name]) for name in kinds
            }
            yield pa.table({"seed": None} | labels | table)


def _kind_of(metric: Metric) -> type:
    if metric.over_runs == "share":
        return bool
    return int if metric.whole else float


def _curves(plan: Plan, journal: Journal, raised: dict[str, float]) -> Iterator[Any]:
    names = max((setting.curves for setting in plan.settings), key=len)
    for setting in plan.settings:
        names |= metrics_of_model(setting.experiment.network)
    series = [name + end for name in names for end in ENDS]
    any_long = any(CurveRows(setting.experiment.world.rounds).width > 1 for setting in plan.settings)
    for index, setting in enumerate(plan.settings):
        rows = CurveRows(setting.experiment.world.rounds)
        table = _labels(index, setting, len(rows.ends)) | {"round": column(rows.ends - 1)}
        table |= {"first_round": column(rows.firsts)} if any_long else {}
        table |= dict.fromkeys(series, pa.nulls(len(rows.ends), pa.float64()))
        for name, moments in _raised_curves(setting, index, journal, raised).items():
            estimate = _estimate(names[name], moments, rows.width)
            table |= dict(zip((name, f"{name}_low", f"{name}_high"), map(column, estimate), strict=True))
        yield pa.table(table)


def _users(plan: Plan, journal: Journal) -> Iterator[Any]:
    for index, setting in enumerate(plan.settings):
        for seeds, throughputs in journal.throughputs(index, setting.experiment.users):
            runs, users = np.nonzero(~np.isnan(throughputs))
            table = {"seed": seeds[runs], "user": users.astype(np.int32), "throughput": throughputs[runs, users]}
            yield pa.table(_labels(index, setting, len(runs)) | {name: column(each) for name, each in table.items()})


def _labels(index: int, setting: Setting, rows: int) -> dict[str, Any]:
    labels = {"setting": index} | setting.labels
    return {key: pa.repeat(_array(key, [value], type(value))[0], rows) for key, value in labels.items()}


def _array(name: str, values: list[Any], kind: type) -> Any:
    """pa.array would import pandas, which takes longer than all else that is done here."""
    if kind is str:
        texts = [value.encode() for value in values]
        buffers = np.cumsum([0, *map(len, texts)], dtype=np.int32), b"".join(texts)
        return pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, buffers))
    given = np.array([value or 0 for value in values])
    if kind is not float and (given.astype(kind) != given).any():
        raise InputError(
            f"Metric '{name}' has a fraction in some run. Declare it with whole=False and over_runs='mean'."
        )
    return column(given.astype(kind), np.array([value is None for value in values]))


def _write(path: Path, tables: Iterator[Any]) -> None:
    """Small tables are joined, since the writer and every reader keep notes on each row group in memory."""
    group = next(tables)
    with replacing(path) as draft, pq.ParquetWriter(draft, group.schema) as writer:
        for table in tables:
            if len(group) + len(table) > ROWS_IN_A_GROUP:
                writer.write_table(group)
                group = table
            else:
                group = pa.concat_tables([group, table]).combine_chunks()
        writer.write_table(group)


def _estimate(metric: Metric, moments: Moments, rounds: int = 1) -> Estimate:
    """Over several `rounds`, a truth value has become a mean."""
    return (
        moments.of_share() if metric.over_runs == "share" and rounds == 1 else moments.of_mean(metric.low, metric.high)
    )


def _settling(setting: Setting, curves: Moments, steady_from: int | None, settled: float) -> dict[str, int | None]:
    """The runs settle as a whole if all do, or if most do and their mean welfare does not go on rising."""
    curve = dict(zip(_curves_in(setting), np.asarray(curves.mean), strict=True))
    network = setting.experiment.network
    rows = CurveRows(setting.experiment.world.rounds)

    def reached(share: Floats) -> int | None:
        """A row of a long curve is already a mean of more rounds than the measure's window."""
        if rows.width == 1:
            return settling_round(share)
        found = settling_round(share.repeat(WINDOW))
        return None if found is None else int(rows.ends[found // WINDOW]) - 1

    if steady_from is not None and settled < 1 and not network.one_cell:
        welfare = curve["connected_welfare" if curve["connected_welfare"].any() else "welfare"]
        if not np.isnan(curve["usual_welfare"]).any():
            welfare = curve["usual_welfare"]
        period = math.ceil(network.longest_period / rows.width)
        course = Course(welfare > 0, welfare, np.zeros(len(welfare)), by_equilibrium=False, period=period)
        if not course.stays_steady(math.ceil(steady_from / rows.width)):
            steady_from = None
    return {name: reached(curve[name]) for name in ("nash", "fair")} | {"on_target": steady_from}


def _median(counts: Counter[int | None]) -> int | None:
    """The least wait by which more than half of all the runs got there."""
    left = counts.total() // 2 + 1
    for wait in sorted(wait for wait in counts if wait is not None):
        if (left := left - counts[wait]) <= 0:
            return wait
    return None


def _add_pairs(plan: Plan, journal: Journal, summary: Summary, names: list[str]) -> None:
    """Adds each contender's differences from the first, in the figures `names`, and the break-even prices."""
    contenders = list(dict.fromkeys(setting.labels[CONTENDER] for setting in plan.settings))
    summary |= {"contenders": contenders, "break_even": []}
    for first in range(0, len(plan.settings), len(contenders)):
        rivals = range(first, first + len(contenders))
        for index in rivals[1:]:
            pairs = zip(journal.rows(index), journal.rows(first), strict=True)
            moments = sum((Moments.of(samples(own, names) - samples(base, names)) for own, base in pairs), Moments())
            summary["settings"][index]["differences"] = {
                name: as_json(moments[at].of_mean(), moments[at], plan.runs) for at, name in enumerate(names)
            }
        if any(plan.settings[index].experiment.network.traffic is not None for index in rivals):
            continue  # a price would change the queues, so one run does not answer for every price
        talkers = [index for index in rivals if plan.settings[index].experiment.rules[0].announce]
        decentralized = [index for index in rivals if not is_central(summary["settings"][index])]
        pairs_of_sides = list(product(talkers, [index for index in decentralized if index not in talkers]))
        for talker, silent in pairs_of_sides:
            labels = dict(plan.settings[talker].labels)
            sides = {"talker": labels.pop(CONTENDER), "silent": plan.settings[silent].labels[CONTENDER]}
            pair = zip(("talker_senses", "silent_senses"), (talker, silent), strict=True)
            sides |= {key: senses(summary["settings"][index]["knew"]) for key, index in pair}
            chance = chance_of_a_price(summary, len(pairs_of_sides) * len(plan.settings) // len(contenders))
            talking = NetThroughput(journal.rows(talker))
            quiet = NetThroughput(journal.rows(silent))
            is_ahead = sure_sign(talking.at(0), quiet.at(0), chance) > 0
            claim = None if summary["settings"][silent].get(OUTSIDE) else is_ahead
            summary["break_even"].append({"labels": labels, **sides, **break_even(talking, quiet), TALK_PAYS: claim})
