"""A run's page, finished or live."""

from typing import Any

import numpy as np

from bandshare.display import words
from bandshare.display.charts import Picture
from bandshare.display.tables import MISSING, Table
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.delays import DELAY_CDF
from bandshare.metrics.metric import Condition
from bandshare.metrics.model_metrics import MODEL_METRICS, declared_by
from bandshare.metrics.summary import unit_of
from bandshare.report import run_charts
from bandshare.report.history import MOST_BANDS_AS_LINES, History
from bandshare.report.page import Fact, Page, Section
from bandshare.report.station_table import station_table
from bandshare.report.value_charts import value_charts
from bandshare.results.comparisons.central import CENTRAL, NOT_COUNTED, central_rules, rules_in_words
from bandshare.results.control_words import controls_in_words
from bandshare.results.null_reasons import NULL_REASONS, is_never_still, lacks_expected, null_note
from bandshare.results.runs.free_running import FREE_RUNNING, free_running_summary, gaps_in_words, totals_in_words
from bandshare.results.sweeps.axis_words import axis_unit
from bandshare.results.terminal_summary import (
    frame_in_words,
    how_played,
    metric_of,
    outcomes_in_words,
    packets_in_words,
    regret_in_words,
    signalling_in_words,
    value_name,
)
from bandshare_channel.planning.objectives import SUM

Summary = dict[str, Any]

MOST_BANDS_IN_A_FACT = 4
_PLANES = {"peer": "Announcements (peer)", "medium": "Channel model (medium)", "control": "Coordinator (control)"}
_TRAFFIC = {
    "air_bits": "Air bits",
    "publishes": "Publishes",
    "deliveries": "Deliveries",
    "heard": "Heard",
    "payload_bytes": "JSON bytes",
    "wire_bytes": "MQTT bytes",
    "resends": "Resends",
}
_KEPT_UP = "air_bits", "publishes", "deliveries"


def run_page(history: History, summary: Summary | None) -> Page:
    """Without a summary, the page is of a run that is still going."""
    run = history.run
    record = history.run.record
    rules = rules_in_words(run.scenario)
    where = _where(history)
    rounds = history.rounds if summary else record.planned_rounds
    page = Page(
        "Run" if summary else "Live run",
        record.name,
        f"{words.counted(record.users, 'user')} of {rules} on {words.counted(run.world.bands, 'band')}{where}. "
        f"{words.counted(rounds, 'round')} with seed {run.world.seed}, {how_played(record)}.",
        progress=None if summary else history.rounds / record.planned_rounds,
        details=_details(history, summary or {}),
    )
    if central_rules(run.scenario):
        page.about += f" {NOT_COUNTED}"
    if summary and not summary["complete"]:
        page.alert = f"Incomplete: {history.rounds:,} of {record.planned_rounds:,} rounds. {summary['reason']}"
    if not history.reading.can_judge or run.old_collisions:
        page.left_out = f"{run.old_model or run.old_collisions} The figures that need the old model are left out."
        page.alert = f"{page.alert} {page.left_out}".strip()
    if not history.rounds:
        page.headline = (
            "No round was finished." if summary else f"Waiting: {record.seated:,} of {record.users:,} agents joined."
        )
        return page
    figures = summary or _so_far(history)
    if note := null_note(figures):
        page.note = page.left_out = note
    page.alert = f"{page.alert} {gaps_in_words(figures)}".strip()
    page.headline = (
        _headline(figures, run.network.one_cell)
        if summary
        else f"{history.rounds:,} of {record.planned_rounds:,} rounds played."
    )
    page.facts = _facts(history, figures, "at the end" if summary else "now")
    bands = run_charts.bands_chart(history)
    network = history.frame_log.network(by_last_band=bool(summary))
    unit = axis_unit(run.network, figures.get("unit", ""))
    many_bands = run.world.bands > MOST_BANDS_AS_LINES
    items: list[Picture | Table] = [bands, network, *([run_charts.last_round_chart(history)] if many_bands else [])]
    if figures.get(DELAY_CDF):
        items.append(run_charts.delay_chart([run_charts.delay_cdf("Packets", figures[DELAY_CDF])]))
    items += [*run_charts.metric_charts(history, unit), run_charts.messages_chart(history)]
    if summary:
        throughputs = history.reading.user_throughputs
        series = run_charts.cdf("Users", throughputs[~np.isnan(throughputs)])
        items.insert(-1, run_charts.users_chart([series], unit, _lowest(summary)))
    if history.reading.stations:
        items.append(station_table(history.reading.stations, run.network.counted, figures.get("unit", "")))
    if rates := signalling_in_words(figures):
        note = f"In {frame_in_words(run.world)}. "
        note += "Airtime counts the frames that a user sends and those sent to it, even if they are lost."
        items.append(Table("Signalling on the air", ["", "Mean user", "Worst user"], [*map(list, rates)], 1, note))
    page.sections = [Section("", [*items, _traffic(figures["messages"], record.engine == "memory")])]
    if summary:
        page.sections.append(Section("Values that the rules recorded", [*value_charts(run)]))
    return page


def _where(history: History) -> str:
    run = history.run
    if run.world.propagation:
        return f", under the model {run.world.payoff.model}"
    if run.network.moves:
        return " and a graph that changes as they move"
    if run.topology.complete:
        return " and the complete graph"
    return f" and a graph of {words.counted(run.topology.edge_count, 'edge')}"


def _of_what(summary: Summary, when: str) -> str:
    """What Jain's index is of."""
    if is_never_still(summary):
        return "of the users' mean throughputs"
    return f"{when}: fair" if summary["fair"] else when


def _so_far(history: History) -> Summary:
    """The fields of a summary that cost nothing to keep up."""
    reading = history.reading
    return (
        dict.fromkeys(METRICS)
        | reading.last
        | {metric.name: reading.outcome(metric) for metric in reading.metrics if metric.of_the_model}
        | {MODEL_METRICS: declared_by(reading.network), NULL_REASONS: reading.null_reasons()}
        | ({} if reading.objective is SUM else {"objective": reading.objective.name})
        | {
            "unit": unit_of(history.run.network) or "",
            "occupancy": reading.last["occupancy"].tolist(),
            "switches_per_user": history.observer.switches.mean(),
            "messages": {
                plane: {name: reading.messages[plane][name] for name in _KEPT_UP if name in reading.messages[plane]}
                for plane in ("peer", "medium")
            },
        }
        | _over_all_rounds(history)
    )


def _over_all_rounds(history: History) -> Summary:
    """The figures so far that a single round cannot stand in for."""
    reading = history.reading
    figures: Summary = {DELAY_CDF: reading.delays.cdf()} if reading.delays else {}
    for metric in filter(reading.has, reading.metrics):
        if metric.of_user_means and reading.is_never_still:
            figures[metric.name] = metric.of_user_means(reading)
        elif metric.needs is Condition.TRAFFIC and callable(metric.over_rounds):
            figures[metric.name] = metric.over_rounds(reading)
    if reading.gaps:
        figures[FREE_RUNNING] = free_running_summary(history.run, reading.gaps)
        figures["occupancy"] = reading.gaps.figures()["occupancy"].tolist()
        figures["unheard_share"] = reading.total["unheard_share"] / reading.rounds
    return figures


def _amount(summary: Summary, name: str) -> str:
    return words.with_unit(words.figure(summary[name]), summary.get("unit", ""))


def _lowest(summary: Summary) -> str:
    if summary.get("throughput_p5") is None:
        return ""
    starved = words.share(summary["starved_share"])
    return f"The 5th percentile is {_amount(summary, 'throughput_p5')}, and {starved} are starved."


def _headline(summary: Summary, complete_graph: bool) -> str:
    publishes = summary["messages"]["peer"]["publishes"]
    cost = words.counted(publishes, "announcement") if publishes else "no signalling"
    if CENTRAL in summary:
        cost = f"{cost} and central control" if publishes else "central control"
    if packets := packets_in_words(summary):
        (_, delay, _), (_, delivered, _) = packets
        return f"A mean delay of {delay} and {delivered} of the packets delivered, with {cost}."
    if summary["nash"] is None or is_never_still(summary):
        return f"A throughput of {_amount(summary, 'throughput')} per round, with {cost}."
    settled = summary["settling_round"]
    course = "Did not settle" if settled is None else f"Settled by round {settled:,}"
    end = "at equilibrium" if summary["nash"] else "off equilibrium"
    if not complete_graph:  # there it is welfare that settles, and equilibria differ in worth
        course = f"Welfare {course.lower()}"
    if summary["gap"] is not None and "objective" in summary:
        value = metric_of(summary, "objective_value").label
        return f"{course}, with {cost}. The {words.lowered(value)} ended {_against_the_optimum(summary)}."
    if summary["gap"] is not None and not complete_graph:
        end = _against_the_optimum(summary)
    return f"{course} and ended {end}, with {cost}."


def _against_the_optimum(summary: Summary) -> str:
    gap = summary["gap"]
    best = "the optimum" if summary["optimum_exact"] else "the best found"
    end = f"{words.share(abs(gap), 1)} {'below' if gap > 0 else 'above'} {best}" if gap else f"at {best}"
    if not summary["optimum_exact"] and summary["optimum_bound"]:
        most = words.share(max(0, 1 - summary[value_name(summary)] / summary["optimum_bound"]), 1)
        end += f" (at most {most} below the optimum)"
    return end


def _facts(history: History, summary: Summary, when: str) -> list[Fact]:
    facts = [_occupancy(history, summary["occupancy"], when)]
    if summary["welfare"] is None and not null_note(summary):
        lacking = "true availability" if history.reading.can_judge else "old model"
        facts.append(Fact("Equilibrium and fairness", "Unknown", f"they need the {lacking}"))
    elif summary["welfare"] is not None:
        best = when
        if summary.get("optimum") is not None:
            best = f"{'optimum' if summary['optimum_exact'] else 'best found'} {_amount(summary, 'optimum')}"
            if not summary["optimum_exact"] and summary["optimum_bound"] is not None:
                best += f", bound {_amount(summary, 'optimum_bound')}"
        if summary.get("nash_share") is not None:
            facts.append(Fact("At equilibrium", words.share(summary["nash_share"]), "of the run's second half"))
        elif summary["nash"] is not None:
            facts.append(Fact("At equilibrium", "Yes" if summary["nash"] else "No", when))
        if summary["jain"] is not None:
            facts.append(Fact("Fairness", f"{summary['jain']:.4f}", f"Jain index {_of_what(summary, when)}"))
        for name in dict.fromkeys(("welfare", value_name(summary))):
            remark = best if name == value_name(summary) and best != when else ""
            if lacks_expected(summary):
                remark = "from what users really got"
            facts.append(Fact(f"{metric_of(summary, name).label} {when}", _amount(summary, name), remark))
    net = f"{_amount(summary, 'net_throughput')} net of prices" if history.run.world.prices.charged else ""
    period = "now" if when == "now" else "per round"
    whose = "all users together"
    if when == "now" and history.reading.gaps:
        whose = f"of the {words.counted(summary['users'], 'user')} heard in the last round"
    regret, remark = regret_in_words(summary) if when != "now" else ("", "")
    collisions = summary.get("collisions") if when != "now" else history.reading.total.get("collisions")
    hit = summary.get("primary_collision_share")
    chosen = controls_in_words(summary.get("controls", {}))
    return [
        *facts,
        Fact(f"Throughput {period}", _amount(summary, "throughput"), net or whose),
        *(Fact(label, value, details) for label, value, details in packets_in_words(summary)),
        Fact("Band switches", words.figure(round(summary["switches_per_user"], 2)), "per user"),
        *([Fact(metric_of(summary, "system_regret").label, regret, remark or "over all rounds")] if regret else []),
        *([] if collisions is None else [Fact("Collisions", f"{collisions:,}", "user-rounds")]),
        *([] if hit is None else [Fact("Primaries hit", words.share(hit, 1), "of their busy slots")]),
        *(Fact(f"{label}, second half", amount, details) for label, amount, details in chosen),
        *(Fact(label, value, fold) for label, value, fold in outcomes_in_words(summary)),
    ]


def _occupancy(history: History, users: list[int], when: str) -> Fact:
    if len(users) > MOST_BANDS_IN_A_FACT or max(users) >= 1000:
        used = f"{np.count_nonzero(users):,} of {words.counted(len(users), 'band')} in use"
        return Fact(f"Users per band {when}", "–".join(f"{end:,}" for end in sorted({min(users), max(users)})), used)
    target = ""
    if (spans := history.last_equilibria()) is not None:
        target = "equilibrium " + " · ".join("–".join(f"{end:.0f}" for end in sorted({*span})) for span in spans.T)
    channels = history.run.world.spectrum.channels
    order = f"on channels {words.listed([*map(str, channels)])}" if channels else "from band 0 up"
    order = f"{order}; {target}" if channels and target else target or order
    return Fact(f"Users by {'channel' if channels else 'band'} {when}", " · ".join(map(str, users)), order)


def _traffic(messages: Summary, in_memory: bool) -> Table:
    names = [name for name in _TRAFFIC if name in messages["peer"]]
    rows = [
        [_PLANES[plane], *(f"{counts[name]:,}" if name in counts else MISSING for name in names)]
        for plane, counts in messages.items()
        if plane == "peer" or not in_memory
    ]
    note = "Radios would send only the air bits of the announcements. The rest is the emulator's own traffic."
    return Table("Messages in all", ["Kind", *(_TRAFFIC[name] for name in names)], rows, 1, note)


def _details(history: History, summary: Summary) -> dict[str, str]:
    world = history.run.world
    record = history.run.record
    free = ", ".join(f"{chance:.3g}" for chance in world.spectrum.availability or ()) or "unknown"
    if history.run.network.local:
        free += " at most: it differs from user to user"
    if world.changes:
        free += f" at first, with {words.counted(len(world.changes), 'change')}"
    errors = f"{world.spectrum.false_alarm:g} false alarms, {world.spectrum.missed_detection:g} missed detections"
    mac = f", {world.payoff.mac} MAC" if world.payoff.model == "congestion" else ""
    rate = summary.get("agent_rounds_per_second")
    missed = summary.get("missed_share")
    details = {
        "Availability": free,
        "Sensing": errors if world.spectrum.has_errors else "",
        "Payoff": f"{world.payoff.model}{mac}, {'radio' if world.radio else world.spectrum.feedback} feedback",
        "Mobility": world.mobility.model if world.mobility else "",
        "Speed": f"{rate:,.0f} agent-rounds per second" if rate else "",
        "Missed": "" if missed is None else f"{missed:.2%} of transmissions came too late for their round",
        "Began": summary[FREE_RUNNING]["began_at"] if FREE_RUNNING in summary else "",
        "Agents' own counts": totals_in_words(summary) if FREE_RUNNING in summary else "",
        "Died and left": words.counted(len(record.departures), "user") if record.departures else "",
        "Isolation": {True: "enforced by the broker", False: "not enforced", None: ""}[record.isolation],
        "Digest of the results": summary.get("digest", ""),
        "Versions": words.versions(record.versions),
        "Other versions": "; ".join(record.version_differences()),
    }
    return {label: text for label, text in details.items() if text}
