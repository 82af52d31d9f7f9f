"""The tables of a sweep or a comparison: with the columns that say something, or with those that the user picks."""

from collections.abc import Mapping, Sequence
from itertools import product

from bandshare.display.tables import MISSING, Table, with_interval
from bandshare.display.words import listed, lowered, share
from bandshare.metrics.definitions import METRICS, SECOND_HALF
from bandshare.metrics.metric import Metric
from bandshare.metrics.model_metrics import fold_in_words
from bandshare.results.comparisons.handicaps import OUTSIDE, own_labels
from bandshare.results.comparisons.knowledge import choices_in_words, knowledge_in_words
from bandshare.results.control_words import controls_in_words
from bandshare.results.null_reasons import reason_for, regret_note
from bandshare.results.sweeps.labels import CONTENDER, key_label, label_cells
from bandshare.results.sweeps.setting_metrics import (
    estimate,
    heading,
    in_a_sentence,
    means,
    metric_in,
    metrics_in,
    shown_figures,
    unit_in,
    unproven_note,
    with_two_modes,
)
from bandshare.results.sweeps.summary_file import Summary
from bandshare_protocol.errors import InputError

Columns = str | Sequence[str]
"""Names, or one text with commas between them."""
DIFFERENCE = "_diff"
FIFTH_PERCENTILE = "pooled_throughput_p5"
SETTLING = "on_target_from"
KNEW = "knew"
CHOSE = "chose"
NO_METRICS = (FIFTH_PERCENTILE, SETTLING, KNEW, CHOSE)
"""Columns of `table` that are no metric."""
PRIORITY = (
    *("second_half_objective_value", "second_half_objective_of_means", "mean_power_dbm", "silent_share"),
    *("mean_width_mhz", "mean_carrier_sense_dbm"),
    *("system_regret", "throughput", "net_throughput", "primary_collision_share", "sent_bps", "jain", "welfare"),
    *("peer_publishes", "nash_share", FIFTH_PERCENTILE, "switches_per_user", SETTLING, "gap", "starved_share"),
)
"""These stay longest in a table that is too wide."""
_PERIODS = {"last": "the last round", "mean": "the mean over all rounds"}


def checked_columns(columns: Columns, known: Mapping[str, Metric]) -> list[str]:
    """Refuses what no sweep with these metrics could have, so that a command can do so before it plays."""
    names = [name.strip() for name in (columns.split(",") if isinstance(columns, str) else map(str, columns))]
    metrics = [name for name, metric in known.items() if metric.in_sweeps]
    for name in names or [""]:
        if _metric_of_column(name, known) not in metrics and name not in NO_METRICS:
            raise InputError(
                f"There is no column '{name}'. Choose from: {', '.join([*metrics, *NO_METRICS])}. "
                f"In a comparison, add {DIFFERENCE} to a metric for its difference from the first contender."
            )
        if names.count(name) > 1:
            raise InputError(f"The column '{name}' is named twice. Name each column once.")
    return names


def picked_table(summary: Summary, columns: Columns) -> Table:
    settings = summary["settings"]
    metrics = metrics_in(settings)
    names = checked_columns(columns, metrics)
    table = _table(summary, settings, names)
    for name, *cells in zip(names, *(row[table.labels :] for row in table.rows), strict=True):
        if set(cells) == {MISSING}:
            why = ""
            if reason := reason_for(settings[0], "settled" if name == SETTLING else _metric_of_column(name, metrics)):
                why = f" {reason}"
            elif name in metrics and (needs := metrics[name].needs):
                why = f" It needs: {needs.value.lower()}."
            raise InputError(f"The column '{name}' is empty in this {summary['kind']}.{why} Leave it out.")
    return table


def _metric_of_column(name: str, metrics: Mapping[str, Metric]) -> str:
    """A metric's own name may end like that of a difference."""
    return name if name in metrics else name.removesuffix(DIFFERENCE)


def means_table(summary: Summary, first: str | None = None) -> Table:
    """`first` is the metric that matters most."""
    settings = summary["settings"]
    has_fifth = KNEW in settings[0] and (summary["kind"] == "comparison" or any(means(settings, "starved_share")))
    names = _shown_with(settings, first)
    if has_fifth:
        names.append(FIFTH_PERCENTILE)
    table = _table(summary, settings, [*names, SETTLING], first)
    if reason := next(filter(None, map(regret_note, settings)), None):
        table.note += f" System regret is unknown. {reason}"
    return table.pruned(constants=True)


def differences_table(summary: Summary, first: str) -> Table:
    settings = summary["settings"]
    same = ("optimum_bound", "system_regret_bound")  # for all contenders, or as the regret's difference
    names = [name for name in _shown_with(settings, first) if name in settings[1]["differences"] and name not in same]
    table = _table(summary, [each for each in settings if "differences" in each], names, first, "differences")
    table.title = f"Differences from {summary['contenders'][0]}, paired by seed, with 95% confidence intervals"
    table.note = "Each interval holds for its own cell. Only the headline allows for the number of comparisons."
    return table.pruned(constants=True)


def knowledge_table(summary: Summary) -> list[Table]:
    """Empty for a folder that is older than this record."""
    settings = [each for each in summary["settings"] if KNEW in each]
    if not settings:
        return []
    columns = {
        "Contender": [own_labels(each)[CONTENDER] for each in settings],
        "Knew": [knowledge_in_words(each[KNEW]) for each in settings],
    }
    if CHOSE in settings[0]:
        columns["Could choose"] = [choices_in_words(each[CHOSE]) for each in settings]
    if any(each.get(OUTSIDE) for each in settings):
        columns["Assumptions that do not hold"] = ["; ".join(each[OUTSIDE]) or MISSING for each in settings]
    rows = dict.fromkeys(zip(*columns.values(), strict=True))
    return [Table("What each contender knew and could choose", [*columns], [*map(list, rows)], len(columns))]


def assumptions_table(settings: list[Summary]) -> list[Table]:
    """For a sweep over rules. Empty if all are within their assumptions."""
    keys = [key_label(settings, key) for key in settings[0]["labels"]]
    rows = [[*label_cells(each), "; ".join(each[OUTSIDE])] for each in settings if each.get(OUTSIDE)]
    return [Table("Assumptions that do not hold", [*keys, "The rule assumes"], rows, len(keys) + 1)] if rows else []


def controls_table(settings: list[Summary]) -> list[Table]:
    """Empty if users had no choice but their band."""
    keys = [key_label(settings, key) for key in settings[0]["labels"]]
    rows = [
        [*label_cells(each), f"{label} {amount}", details]
        for each in settings
        for label, amount, details in controls_in_words(each.get("controls", {}))
    ]
    title = "What users chose beside their band, over the second half of a run"
    return [Table(title, [*keys, "Choice", "Share"], rows, len(keys) + 2)] if rows else []


def modes_table(summary: Summary) -> list[Table]:
    """Empty if every mean is typical of its runs."""
    settings = summary["settings"]
    rows = []
    headings = {name: heading(settings, name) for name in with_two_modes(settings)}
    for each, name in product(settings, headings):
        if modes := each["figures"][name].get("modes"):
            median, low, high = (estimate(name, {"mean": modes[key], "low": None}) for key in ("median", "low", "high"))
            groups = f"{share(1 - modes['high_share'])} near {low}", f"{share(modes['high_share'])} near {high}"
            rows.append([*label_cells(each), headings[name], median, *groups])
    header = [
        *(key_label(settings, key) for key in settings[0]["labels"]),
        "Metric",
        "Median",
        "Lower runs",
        "Upper runs",
    ]
    return [Table("† Means that hide two groups of runs", header, rows, len(header) - 3)] if rows else []


def _shown_with(settings: list[Summary], first: str | None) -> list[str]:
    """The metric of the headline is always shown."""
    shown = shown_figures(settings)
    return shown if first is None or first in shown else [first, *shown]


def _table(
    summary: Summary, shown: list[Summary], names: list[str], first: str | None = None, part: str = "figures"
) -> Table:
    settings = summary["settings"]
    seed = summary["first_seed"]
    keys = list(settings[0]["labels"])
    metrics = metrics_in(settings)
    priority = [first, *(name for name, metric in metrics.items() if metric.of_the_model), *PRIORITY]
    if "sent_bps" in names:  # it says the same in better units
        priority.remove("peer_publishes")
    title = f"{summary['scenario']}: means over seeds {seed} to {seed + summary['runs'] - 1}"
    if summary["runs"] > 1:
        title += ", with 95% confidence intervals"
    return Table(
        title,
        [*(key_label(settings, key) for key in keys), *(_heading(summary, name) for name in names)],
        [[*label_cells(each), *(_cell(each, name, part, metrics) for name in names)] for each in shown],
        len(keys),
        _note(settings, names),
        names,
        sorted(names, key=lambda name: priority.index(name) if name in priority else len(priority)),
    )


def _heading(summary: Summary, name: str) -> str:
    settings = summary["settings"]
    if name.endswith(DIFFERENCE) and name not in metrics_in(settings):
        return f"{heading(settings, name.removesuffix(DIFFERENCE))} minus {summary.get('contenders', [''])[0]}'s"
    fifth = METRICS["throughput"].heading(unit_in(settings), "5th-percentile user")
    headings = {FIFTH_PERCENTILE: fifth, SETTLING: "Settles in round", KNEW: "Knew", CHOSE: "Could choose"}
    return headings.get(name) or heading(settings, name)


def _cell(setting: Summary, name: str, part: str, metrics: Mapping[str, Metric]) -> str:
    if name == SETTLING:
        if reason_for(setting, "settled"):
            return MISSING
        round_ = setting["settling"]["on_target"]
        return f"not in {setting['rounds']:,}" if round_ is None else f"{round_:,}"
    if name == KNEW:
        return knowledge_in_words(setting[KNEW]) if KNEW in setting else MISSING
    if name == CHOSE:
        return choices_in_words(setting[CHOSE]) if CHOSE in setting else MISSING
    if name == FIFTH_PERCENTILE:
        return with_interval({"mean": setting.get(name), "low": None})
    if name not in metrics:
        name = name.removesuffix(DIFFERENCE)
        part = "differences"
    return estimate(name, setting.get(part, {}).get(name, {"mean": None}), signed=part == "differences")


def _note(settings: list[Summary], names: list[str]) -> str:
    """Which rounds each column is about, and what else its reader must know."""
    known = metrics_in(settings)
    shown = [known[name] for name in dict.fromkeys(_metric_of_column(each, known) for each in names) if name in known]
    metrics = [metric_in(settings, metric.name) for metric in shown if not metric.of_the_model]
    periods = {"gap": _PERIODS["last"], "nash_share": "the second half of a run"}
    periods |= {each.name: _PERIODS[each.over_rounds] for each in metrics if each.over_rounds in ("last", "mean")}
    periods |= {each.name: periods["nash_share"] for each in metrics if each.name.startswith(SECOND_HALF)}
    periods |= {each.name: "each user's mean" for each in metrics if each.of_user_means and callable(each.over_rounds)}
    note = ""
    for period in dict.fromkeys(periods.values()):
        if own := [in_a_sentence(settings, each.name) for each in metrics if periods.get(each.name) == period]:
            note += f" From {period}: {listed(own)}."
    outcomes = [metric for metric in shown if metric.of_the_model]
    for metric in outcomes:
        meaning = f" ({metric.definition.removesuffix('.')})" if metric.definition else ""
        note += f" {metric.label}{meaning} is {fold_in_words(metric)}."
    played = zip(settings, means(settings, "rounds"), strict=True)
    if any(each.cumulative for each in shown) and any(mean not in (None, each["rounds"]) for each, mean in played):
        totals = listed(["regret", "collisions", *(lowered(each.label) for each in outcomes if each.cumulative)])
        note += f" Where a run stopped early, its last round counts for each remaining one in {totals}."
    if set(names) & set(with_two_modes(settings)):
        note += " † marks a mean that hides two groups of runs."
    if any(each.unproven_label for each in metrics):
        note += unproven_note(settings)
    return note.strip()
