"""The page of a sweep or a comparison."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bandshare.display import words
from bandshare.display.charts import Axis, Chart, Picture, Series
from bandshare.display.style import MUTED
from bandshare.display.tables import Table
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.metric import Metric
from bandshare.report.lead_charts import lead_charts
from bandshare.report.page import Fact, Page, Section
from bandshare.report.run_charts import axis_label
from bandshare.report.setting_charts import against_key, has_two_keys, heat_map, metric_axis, points, signalling_chart
from bandshare.report.sweep_charts import (
    MOST_SERIES,
    curve_charts,
    delay_cdfs,
    drawn_settings,
    look_of,
    spread_charts,
    users_cdf,
)
from bandshare.report.talk_chart import talk_charts
from bandshare.results.comparisons.central import NOT_COUNTED, is_central
from bandshare.results.comparisons.comparison import Comparison
from bandshare.results.comparisons.criterion import with_its_rounds
from bandshare.results.comparisons.knowledge import choices_in_words, knowledge_in_words
from bandshare.results.comparisons.tuned_values import TUNING
from bandshare.results.comparisons.verdict import HARM, Verdict
from bandshare.results.null_reasons import null_note, reason_for
from bandshare.results.sweeps.break_even_tables import interval_of, rank, value_of, who_leads
from bandshare.results.sweeps.key_leads import KeyLead, key_leads
from bandshare.results.sweeps.labels import CONTENDER, key_label, label_of, varied_keys
from bandshare.results.sweeps.setting_metrics import (
    axis_unit_in,
    estimate,
    heading,
    means,
    metric_in,
    metrics_in,
    name_of,
    scale_of,
    shown_figures,
    with_two_modes,
)
from bandshare.results.sweeps.summary_file import Summary, rerun_command
from bandshare.results.sweeps.sweep import Sweep

OVERHEAD = {"peer_publishes": "overhead", "peer_air_bits": "air-bits"}
"""The names of the charts of what talk costs."""
MOST_HEAT_MAPS = 8
MOST_ROWS = 500
MOST_FACTS = 8


def sweep_page(result: Sweep) -> Page:
    summary = result.shown_summary
    compared = result.shown_summary["kind"] == "comparison"
    settings = summary["settings"]
    keys = varied_keys(summary)
    first = summary["first_seed"]
    each = (
        words.counted(len(summary["contenders"]), "contender") if compared else words.counted(len(settings), "setting")
    )
    page = Page(
        summary["kind"].capitalize(),
        summary["scenario"],
        f"{each}{', over ' + words.listed(keys) if keys else ''}. "
        f"{words.counted(summary['runs'], 'run')} of each, on seeds {first} to {first + summary['runs'] - 1}.",
        details={"First run, over a broker": _first_command(result), "Versions": words.versions(summary["versions"])},
    )
    page.left_out = null_note(*settings)  # the table of means shows it
    if TUNING in summary:
        page.about += " Each was first tuned on other seeds."
    talks = any(means(settings, "peer_publishes"))
    shown = shown_figures(settings)
    best = None if compared or len(settings) == 1 else result.best()
    drawn = drawn_settings(summary, best.setting if best else None)
    verdict = result.verdict if isinstance(result, Comparison) else None
    judged = verdict or best
    first_metric = judged.metric if judged else None
    metrics = metrics_in(settings)
    levels = {
        name: f"{metrics[name].figure}-by-setting"
        for name in shown
        if metrics[name].figure
        and (name not in ("throughput", "net_throughput", *OVERHEAD) or (best and name == best.metric))
        and None not in means(settings, name)
    }
    if first_metric and first_metric not in levels:
        levels = {first_metric: f"{words.slug(first_metric)}-by-setting"} | levels
    names = OVERHEAD | levels if compared else levels | (OVERHEAD if talks else {})
    by_key: list[Picture | Table] = [against_key(summary, *named, best) for named in names.items() if keys]
    signalling = [signalling_chart(summary)] if "sent_bps" in shown and (keys or compared) else []
    maps = _heat_maps(result, first_metric) if first_metric and has_two_keys(summary) else []
    curves = Section("Round by round", [*curve_charts(result.folder, summary, drawn)])
    spread = Section("Over users and runs", _distributions(result, drawn, first_metric if compared else None))
    tables = Section("In numbers", [*map(_capped, result.tables())])
    page.further = _further(result, drawn)
    if verdict:
        leads = list(key_leads(result.folder, summary))
        page.headline = result.headline
        page.facts = _break_evens(summary, leads) if keys else _contenders(summary, verdict)
        tradeoffs = [_tradeoff(summary, verdict.metric, "tradeoff")]
        if verdict.connected_metric:
            tradeoffs.append(_tradeoff(summary, verdict.connected_metric, "tradeoff-connected"))
        first_charts = Section(
            "", [*talk_charts(summary, leads), *tradeoffs, *lead_charts(summary, leads), *by_key[:2], *signalling]
        )
        page.sections = [first_charts, tables, Section("By setting", [*maps, *by_key[2:]]), curves, spread]
    else:
        page.headline = f"{result.headline} {_settling(settings)}".strip()
        page.facts = _levels(settings, [*levels, "peer_publishes"] if talks else list(levels))
        page.sections = [
            replace(curves, title=""),
            Section("By setting", [*maps, *by_key, *signalling]),
            spread,
            tables,
        ]
    return page


def _heat_maps(result: Sweep, metric: str) -> list[Picture]:
    """A comparison has one for each contender, on one scale."""
    if not (contenders := result.shown_summary.get("contenders")):
        return [_heat_map(result, metric, "heat-map")]
    return [
        heat_map(result.shown_summary, metric, f"heat-map-{at + 1}" if at else "heat-map", None, {CONTENDER: name})
        for at, name in enumerate(contenders[:MOST_HEAT_MAPS])
    ]


def _heat_map(result: Sweep, metric: str, name: str) -> Picture:
    if metric_in(result.summary["settings"], metric).of_the_model:  # neither end of it is known to be the best
        return heat_map(result.shown_summary, metric, name, None, {})
    best = result.best(metric)
    return heat_map(result.shown_summary, metric, name, best, result.shown_summary["settings"][best.setting]["labels"])


def _distributions(result: Sweep, drawn: list[int], first_metric: str | None) -> list[Picture | Table]:
    summary = result.shown_summary
    settings = result.shown_summary["settings"]
    if "knew" not in settings[0]:  # the folder is older than these figures
        return []
    wanted = dict.fromkeys(filter(None, (first_metric, "system_regret", *with_two_modes(settings))))
    names = [name for name in wanted if summary["runs"] > 1 and any(means(settings, name))]
    delays = delay_cdfs(summary, drawn)
    return [*delays, users_cdf(result.folder, summary, drawn), *spread_charts(result.folder, summary, drawn, names)]


def _further(result: Sweep, drawn: list[int]) -> dict[str, dict[str, Callable[[], Picture]]]:
    """Any metric can be drawn in these ways."""
    summary = result.shown_summary
    settings = result.shown_summary["settings"]
    ways: dict[str, Callable[[str, str], Picture]] = {}
    if result.keys:
        ways["by-setting"] = partial(against_key, summary)
    if has_two_keys(summary):
        ways["heat-map"] = partial(_heat_map, result)
    if summary["runs"] > 1:
        ways["spread"] = lambda metric, _: spread_charts(result.folder, summary, drawn, [metric])[0]
    metrics = metrics_in(settings).values()
    drawable = [each.name for each in metrics if _can_be_drawn(each, means(settings, each.name))]
    slugs = {name.replace("_", "-"): name for name in drawable}
    return {
        way: {slug: partial(make, name, f"{slug}-{way}") for slug, name in slugs.items()} for way, make in ways.items()
    }


def _can_be_drawn(metric: Metric, by_setting: list[float | None]) -> bool:
    """A model's metric is drawn for the settings that have that model."""
    return set(by_setting) != {None} if metric.of_the_model else None not in by_setting


def _first_command(result: Sweep) -> str:
    return f"{rerun_command(Path(), result.summary['settings'][0], result.summary['first_seed'])} (in this folder)"


def _tradeoff(summary: Summary, figure: str, called: str) -> Chart:
    """Pairing takes out what the seeds have in common, so the first contender has no interval of its own."""
    settings = summary["settings"]
    names = summary["contenders"]
    varied = bool(varied_keys(summary))
    level = 0.0 if varied else settings[0]["figures"][figure]["mean"]
    counted = [each for each in settings if each["figures"]["peer_publishes"]["mean"] is not None]
    cost = "sent_bps" if None not in means(counted, "sent_bps") else "peer_publishes"
    by_name = not (varied and counted) and not any(means(settings, cost))  # nobody talks, so there is nothing to trade
    reach = [-0.5, len(names) - 0.5] if by_name else [0, max(*means(counted, cost), 1)]
    series = [Series("", reach, [level, level], colour=MUTED, reference=True)]
    for index, name in enumerate(names[:MOST_SERIES]):
        own = [each for each in settings if each["labels"][CONTENDER] == name]
        leads = [each["differences"][figure] if index else {"mean": 0, "low": None, "high": None} for each in own]
        placed = [{end: None if value is None else value + level for end, value in lead.items()} for lead in leads]
        if by_name or None not in means(own, cost):
            costs = [index] * len(own) if by_name else means(own, cost)
            series.append(points(name, look_of(index), costs, placed, own, joined=False))
        else:
            ends = [end for lead in placed for end in (lead["mean"], lead["mean"], np.nan)]
            series.append(
                Series(
                    name, [*reach, np.nan] * len(own), np.array(ends, float), colour=look_of(index)["colour"], dash=1
                )
            )
    silent = [each for each in series[1:] if each.mark == "points" and not np.any(each.x)]
    for index, each in enumerate(silent):
        each.shift = (index - (len(silent) - 1) / 2) * min(5, 30 / len(silent))
    metric = metric_in(settings, figure)
    label = name_of(settings, figure)
    which = ""
    if varied:
        which = f" minus {names[0]}'s"
    elif metric.over_rounds == "last":
        which = " in the last round"
    up = Axis(axis_label(metric, axis_unit_in(settings), label + which))
    note = "There is a point for each setting. " if varied else ""
    note += (
        "Each bar is the 95% confidence interval of the difference "
        f"from {names[0]}, paired by seed. Only the headline allows for the number of comparisons. "
        f"{'Down' if metric.cost else 'Up'}{'' if by_name else ' and to the left'} is better."
    )
    if len(counted) < len(settings) and not by_name:
        note += f" {NOT_COUNTED} It is drawn as a level line."
    if len(silent) > 1:
        note += " The contenders that send nothing are drawn side by side at 0."
    if len(names) > MOST_SERIES:
        note += f" Only the first {MOST_SERIES} of {len(names):,} contenders are drawn."
    across = Axis("Contender", reach[0], reach[1], names=names) if by_name else metric_axis(settings, cost)
    return Chart(
        called,
        f"{label} {'by contender' if by_name else 'against signalling'}",
        across,
        up,
        series,
        note=note,
        wide=True,
    )


def _break_evens(summary: Summary, leads: list[KeyLead]) -> list[Fact]:
    entries = sorted((entry for lead in leads for entry in lead.break_evens()), key=rank)
    return [
        Fact(
            f"Break-even of {label_of(each['labels'] | {CONTENDER: each[CONTENDER]})} with {each['rival']}",
            value_of(each),
            f"{key_label(summary['settings'], each['key'])}. "
            + f"95% interval: {interval_of(each)}. "
            + f"Ahead in net throughput: {who_leads(each)}",
        )
        for each in entries[:MOST_FACTS]
        if each["value"] is not None
    ]


def _contenders(summary: Summary, verdict: Verdict) -> list[Fact]:
    figure = verdict.metric
    connected = verdict.connected_metric
    facts = []
    for each in summary["settings"][:MOST_FACTS]:
        mean = {name: words.figure(found["mean"] or 0) for name, found in each["figures"].items()}
        among = f" ({mean[connected]} among users with a neighbour)" if connected else ""
        cost = f"{mean['peer_publishes']} announcements"
        cost = (
            f"{mean['sent_bps']} bit/s of signalling per user"
            if each["figures"].get("sent_bps", {}).get("mean")
            else cost
        )
        cost = cost if each["figures"]["peer_publishes"]["mean"] else "no signalling"
        if is_central(each) or reason_for(each, "peer_publishes"):
            cost = "central control, whose signalling is not counted"
        detail = f"{with_its_rounds(summary['settings'], figure)}{among}, with {cost}"
        if harm := each["figures"].get(HARM, {}).get("mean"):
            detail += f"; it hits {words.share(harm, 1)} of the primaries' busy slots"
        if "modes" in each["figures"][figure]:
            detail += "; the runs fall into two groups"
        detail += f". Knew: {knowledge_in_words(each['knew'])}" if "knew" in each else ""
        if "chose" in each:
            detail += f". Could choose: {choices_in_words(each['chose'])}"
        facts.append(
            Fact(
                label_of(each["labels"]),
                words.with_unit(mean[figure], METRICS[figure].unit_under(each.get("unit", ""))),
                detail,
            )
        )
    return facts


def _settling(settings: list[Summary]) -> str:
    """Empty if settling has no meaning in any setting."""
    judged = [each for each in settings if not reason_for(each, "settled")]
    if not judged:
        return ""
    settled = [round_ for each in judged if (round_ := each["settling"]["on_target"]) is not None]
    if len(settings) == 1:
        rounds = words.counted(settings[0]["rounds"], "round")
        return f"The runs settle by round {settled[0]:,}." if settled else f"The runs do not settle in {rounds}."
    if len(judged) < len(settings):
        among = f"Settling is judged in {words.counted(len(judged), 'setting')}, of which"
        if not settled:
            return f"{among} none settles."
        return f"{among} {len(settled):,} settled, by round {max(settled):,}."
    if not settled:
        return f"None of the {len(settings):,} settings settles."
    verb = "settles" if len(settled) == 1 else "settle"
    return f"{len(settled):,} of {len(settings):,} settings {verb}, by round {max(settled):,}."


def _levels(settings: list[Summary], figures: list[str]) -> list[Fact]:
    facts = []
    for figure in figures:
        if len(settings) == 1:
            mean, _, interval = estimate(figure, settings[0]["figures"][figure]).partition(" ")
            facts.append(Fact(heading(settings, figure), mean, interval))
        else:
            known = [mean for mean in means(settings, figure) if mean is not None]
            ends = dict.fromkeys(words.figure(pick(known) * scale_of(figure), 3) for pick in (min, max))
            facts.append(Fact(heading(settings, figure), " – ".join(ends), "over the settings"))
    return facts


def _capped(table: Table) -> Table:
    if len(table.rows) <= MOST_ROWS:
        return table
    note = f"{table.note} These are the first {MOST_ROWS} of {len(table.rows):,} rows. table.csv has all."
    return replace(table, rows=table.rows[:MOST_ROWS], note=note)
