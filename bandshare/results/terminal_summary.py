"""The closing summary of a run, for a terminal."""

import io
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from bandshare.display.words import BROKERS, figure, with_unit
from bandshare.metrics.definitions import METRICS
from bandshare.metrics.metric import Metric
from bandshare.metrics.model_metrics import MODEL_METRICS, fold_in_words, metrics_from
from bandshare.results.comparisons.central import CENTRAL, central_note, rules_in_words
from bandshare.results.control_words import controls_in_words
from bandshare.results.null_reasons import is_never_still, null_note, reason_for, regret_note
from bandshare.results.runs.free_running import FREE_RUNNING, gaps_in_words, totals_in_words
from bandshare.results.runs.stations import STATIONS
from bandshare_channel.planning.objectives import OBJECTIVES
from bandshare_experiment.scenario.fixed_users import left_out_in_words, unheard_in_words
from bandshare_protocol.world.settings import World

if TYPE_CHECKING:
    from bandshare.results.runs.run import Run

MOST_BANDS_SHOWN = 16
BAR_WIDTH = 24


def print_summary(run: "Run") -> None:
    Console(highlight=False).print(_summary(run))


def summary_text(run: "Run") -> str:
    text = io.StringIO()
    Console(file=text, width=100, color_system=None, force_jupyter=False).print(_summary(run))
    return text.getvalue()


def how_played(record: Any) -> str:
    """Such as "as processes on Mosquitto, over the direct link"."""
    if record.engine == "memory":
        return "in memory"
    broker = BROKERS.get(record.broker, record.broker)
    where = {"processes": "as processes", "docker": "as containers"}.get(record.engine, "as separate services")
    if record.began_at:
        where = "free running"
    return f"{where} on {broker}, over the {record.link} link"


def _summary(run: "Run") -> RenderableType:
    summary = run.summary
    rules = rules_in_words(run.scenario)
    state = "" if summary["complete"] else f" of {summary['planned_rounds']:,} (incomplete)"
    title = f"{summary['name']}: {summary['users']:,} users of {rules}, {summary['rounds']:,} rounds{state}"
    heading = [Text(f"{title}, seed {summary['seed']}", "bold"), Text(f"Played {how_played(run.record)}.")]
    heading += map(Text, left_out_in_words(run.network))
    heading += map(Text, unheard_in_words(run.fixed_users))
    if CENTRAL in summary:
        heading.append(Text(central_note(summary)))
    if not summary["rounds"]:
        return Group(*heading)
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold")
    facts.add_column(overflow="fold")
    for label, text in (
        *_outcome(summary),
        *_stations(summary),
        *((label, f"{value}; {details}") for label, value, details in packets_in_words(summary)),
        *_of_the_model(summary),
        *_on_the_air(run),
        *_conduct(run),
    ):
        facts.add_row(label, Text(text))
    if note := null_note(summary):
        facts.add_row("Note", Text(note))
    files = Text(f"Files: {run.folder} (open report.html there)", no_wrap=True, overflow="ignore")
    return Group(*heading, _bands(run), facts, "" if summary["engine"] == "memory" else _mqtt(summary), files)


def _bands(run: "Run") -> Table:
    summary = run.summary
    schedule = run.network.schedule
    occupancy = summary["occupancy"]
    availability = schedule.availability(summary["rounds"] - 1, 1)[0]
    if local := run.network.local:
        availability = availability * local.idle[run.network.counted].mean(axis=0)
    nearest = min(
        summary.get("equilibria") or [None],
        key=lambda counts: sum(abs(a - b) for a, b in zip(counts or (), occupancy, strict=False)),
    )
    channels = run.world.spectrum.channels
    table = _table(
        "Band (channel)" if channels else "Band",
        "Free, mean user" if local else "Free",
        "Users at the end",
        *(["Equilibrium"] if nearest else []),
        "",
    )
    table.columns[-1].justify = "left"
    for band, users in enumerate(occupancy[:MOST_BANDS_SHOWN]):
        bar = Text("#" * round(BAR_WIDTH * users / max(*occupancy, 1)), "cyan")
        free = f"{availability[band]:.0%}" if schedule.known else "?"
        name = f"{band} ({channels[band]})" if channels else str(band)
        table.add_row(name, free, f"{users:,}", *([f"{nearest[band]:,}"] if nearest else []), bar)
    if len(occupancy) > MOST_BANDS_SHOWN:
        table.add_row(f"{len(occupancy) - MOST_BANDS_SHOWN} more", "", f"{sum(occupancy[MOST_BANDS_SHOWN:]):,}")
    return table


def _outcome(summary: dict[str, Any]) -> list[tuple[str, str]]:
    def amount(name: str) -> str:
        return with_unit(f"{summary[name]:.4g}", summary.get("unit", ""))

    throughput = f"{amount('throughput')} per round, all users together"
    if summary["net_throughput"] != summary["throughput"]:
        throughput += f"; {amount('net_throughput')} net of signalling and switching"
    facts = [("Throughput", throughput), ("Band switches", f"{summary['switches_per_user']:.1f} per user")]
    if summary.get("collisions") is not None:
        facts.insert(0, ("Collisions", f"{summary['collisions']:,} user-rounds"))
    if summary.get("starved_share"):
        facts.append(("Starved", f"{summary['starved_share']:.1%} of the users"))
    if summary.get("primary_collision_share") is not None:
        facts.append(("Primaries hit", f"in {summary['primary_collision_share']:.2%} of their busy slots"))
    if regret := "; ".join(filter(None, regret_in_words(summary))):
        facts.insert(0, (metric_of(summary, "system_regret").label, regret))
    if summary.get("second_half_objective_of_means") is not None:
        means = f"{amount('second_half_objective_of_means')}, of each user's mean over the second half"
        facts.insert(0, (metric_of(summary, "second_half_objective_of_means").label, means))
    for label, mean, details in controls_in_words(summary.get("controls", {})):
        facts.append((label, f"{mean} over the second half ({details})"))
    if summary["welfare"] is None:
        return facts
    if not any(summary["occupancy"]):
        return [("At the end", "nobody was on the air"), *facts]
    levels = {name: f"{amount(name)} at the end" for name in ("welfare", value_name(summary))}
    against = ""
    if summary["optimum_exact"]:
        against = f", against the optimum {amount('optimum')}"
    elif summary["optimum"] is not None:
        against = f", against the best found, {amount('optimum')}"
        against += "" if summary["optimum_bound"] is None else f"; the optimum is at most {amount('optimum_bound')}"
    levels[value_name(summary)] += against
    one_round_says_little = summary.get("usual_welfare") is not None or null_note(summary)
    if one_round_says_little and summary.get("second_half_welfare") is not None:
        levels["welfare"] += f"; {amount('second_half_welfare')} over the second half"
    return [
        *_equilibrium(summary),
        ("Fairness", _fairness(summary)),
        *((metric_of(summary, name).label, level) for name, level in levels.items()),
        *facts,
    ]


def _equilibrium(summary: dict[str, Any]) -> list[tuple[str, str]]:
    if summary["nash"] is None:
        return []
    text = f"in {summary['nash_share']:.0%} of the second half, {'and' if summary['nash'] else 'not'} at the end"
    if reason_for(summary, "settled"):
        return [("Equilibrium", text)]
    settled = "not settled" if summary["settling_round"] is None else f"settled by round {summary['settling_round']:,}"
    if summary["complete"] and summary["rounds"] < summary["planned_rounds"]:
        settled = f"ended by the stop rule, and {settled}"
    return [("Equilibrium", f"{text}; {settled}")]


def _fairness(summary: dict[str, Any]) -> str:
    if summary["jain"] is None:
        return "nobody earned anything"
    index = f"Jain index {summary['jain']:.4f}"
    if is_never_still(summary):
        return f"{index}, of the users' mean throughputs"
    if not summary["welfare"]:
        return "nobody earned anything at the end"
    return f"{index}, fair" if summary["fair"] else index


def _stations(summary: dict[str, Any]) -> list[tuple[str, str]]:
    stations = summary.get(STATIONS)
    if not (stations and (weakest := stations["weakest"])):
        return []
    median, least = (with_unit(figure(each), summary["unit"]) for each in (stations["median"], weakest["throughput"]))
    who = f"station {weakest['station']} of user {weakest['name']}"
    return [("Stations", f"{stations['count']:,}, with a median of {median}; the weakest gets {least} ({who})")]


def packets_in_words(summary: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The delay and the share delivered: a label, a value, and what goes with it. Empty without packets."""
    if summary.get("delay_ms") is None:
        return []

    def milliseconds(name: str) -> str:
        return f"{figure(summary[name])} ms"

    def percentile(percent: int) -> str:
        """A dropped packet counts with a delay, but it never arrived within that."""
        if 100 * summary["delivered_share"] < percent:
            return f"under {percent}% arrived"
        return f"{percent}% within {milliseconds(f'delay_ms_p{percent}')}"

    details = percentile(95) if summary["delivered_share"] < 0.95 else f"{percentile(95)}, {percentile(99)}"
    if summary["dropped_share"] and summary["delivered_share"]:
        details += f"; dropped packets count as waiting, and without them it is {milliseconds('delivered_delay_ms')}"
    waiting = max(0, 1 - summary["delivered_share"] - summary["dropped_share"])
    rest = f"{summary['dropped_share']:.2%} dropped, {waiting:.2%} still waiting"
    return [
        ("Mean delay", milliseconds("delay_ms"), details),
        ("Packets delivered", f"{summary['delivered_share']:.2%}", rest),
    ]


def _of_the_model(summary: dict[str, Any]) -> list[tuple[str, str]]:
    return [(label, f"{value}: {fold}") for label, value, fold in outcomes_in_words(summary)]


def outcomes_in_words(summary: dict[str, Any]) -> list[tuple[str, str, str]]:
    """For each metric of the model: its label, its value, and how that was taken."""
    metrics = metrics_from(summary.get(MODEL_METRICS, {}))

    def amount(metric: Metric) -> str:
        value = summary[metric.name]
        return f"{value:.2%}" if metric.unit == "%" else with_unit(figure(value), metric.unit_under(summary["unit"]))

    return [
        (metric.label, amount(metric), fold_in_words(metric))
        for name, metric in metrics.items()
        if summary.get(name) is not None and (summary[name] or not metric.is_rare)
    ]


def metric_of(summary: dict[str, Any], name: str) -> Metric:
    """In the words of the run's objective."""
    return METRICS[name].worded_for(OBJECTIVES[summary.get("objective", "sum")])


def value_name(summary: dict[str, Any]) -> str:
    """The metric that the optimum is about."""
    return "objective_value" if "objective" in summary else "welfare"


def regret_in_words(summary: dict[str, Any]) -> tuple[str, str]:
    """A run's system regret, and what must be said with it. Both are empty if it was not asked for."""
    if summary.get("system_regret") is None:
        return ("unknown", reason) if (reason := regret_note(summary)) else ("", "")
    remarks = []
    if not summary["system_regret_exact"]:
        bound = summary["system_regret_bound"]
        remarks.append(
            "against the best found" + ("" if bound is None else f", and at most {figure(bound)} against the optimum")
        )
    if summary["complete"] and summary["rounds"] < summary["planned_rounds"]:
        remarks.append(f"with the last round held up to {summary['planned_rounds']:,}")
    unit = METRICS["system_regret"].unit_under(summary.get("unit", ""))
    return with_unit(figure(summary["system_regret"]), unit), "; ".join(remarks)


def signalling_in_words(summary: dict[str, Any]) -> list[tuple[str, str, str]]:
    """A label, and the mean and the worst user's amount. Empty without `round_ms`, or if nobody announced."""
    return [
        (METRICS[name].label, written(summary[name]), written(summary[f"{name}_worst"]))
        for name, written in (("sent_bps", _bit_rate), ("heard_bps", _bit_rate), ("airtime_share", _airtime))
        if summary.get("sent_bps")
    ]


def frame_in_words(world: World) -> str:
    links = world.peer_links
    if world.round_seconds or links.frame != "bare":
        return f"{links.frame} frames at {links.rate:g} Mbit/s"
    return f"{links.frame} frames"


def _bit_rate(bits: float) -> str:
    return f"{figure(bits)} bit/s"


def _airtime(share: float) -> str:
    percent = f"{figure(100 * share)}%"
    return f"{percent} (more than fits in round_ms)" if share > 1 else percent


def _on_the_air(run: "Run") -> list[tuple[str, str]]:
    if not (peer := run.summary["messages"]["peer"])["publishes"]:
        return [("Signalling", "not counted" if CENTRAL in run.summary else "none on the air")]
    sent = f"{peer['air_bits']:,} bits on the air: {peer['publishes']:,} announcements in {frame_in_words(run.world)}"
    rates = signalling_in_words(run.summary)
    return [
        ("Signalling", sent),
        *(
            (f"  {label.removeprefix('Signalling ').capitalize()}", f"{mean} for the mean user, {worst} for the worst")
            for label, mean, worst in rates
        ),
    ]


def _latency_label(run: "Run") -> str:
    """The latency ends with the last transmission. A round may then still wait for the clock, or for a simulator."""
    if pacing := run.world.pacing:
        return f"a round is paced at {pacing.round_ms:,.10g} ms, and the agents answer in"
    waits_for_a_program = run.network.traits.keeps_state and not run.network.own_model
    return "the agents answer in" if waits_for_a_program else "a round takes"


def _conduct(run: "Run") -> list[tuple[str, str]]:
    summary = run.summary
    facts = []
    if rate := summary["agent_rounds_per_second"]:
        latency = summary["round_latency_ms"]
        rounds = f"; {_latency_label(run)} {latency['p50']:,.2f} ms" if latency else ""
        facts.append(("Speed", f"{rate:,.0f} agent-rounds per second{rounds}"))
    if summary["missed_share"] is not None:
        facts.append(("Missed", f"{summary['missed_share']:.2%} of transmissions came too late for their round"))
    if FREE_RUNNING in summary:
        facts.append(("Gaps", gaps_in_words(summary) or "none"))
        facts.append(("Agents' own counts", totals_in_words(summary)))
    if summary["isolation"] is not None:
        enforced = "enforced by the broker" if summary["isolation"] else "NOT enforced: agents could read each other"
        facts.append(("Isolation", enforced))
    if departures := summary["departures"]:
        named = ", ".join(f"user {gone['name']} in round {gone['round']:,}" for gone in departures[:5])
        facts.append(("Died and left", named + (f" and {len(departures) - 5} more" if departures[5:] else "")))
    if bad := {fault: count for fault, count in summary["dropped"].items() if count and summary["engine"] != "memory"}:
        facts.append(("Dropped", ", ".join(f"{count:,} {fault}" for fault, count in bad.items())))
    return [*facts, ("Digest", summary["digest"])]


def _mqtt(summary: dict[str, Any]) -> Table:
    table = _table("Over the broker", "Publishes", "Deliveries", "MQTT bytes", "Resends")
    table.columns[0].justify = "left"
    for plane, counts in summary["messages"].items():
        table.add_row(plane, *(f"{counts[name]:,}" for name in ("publishes", "deliveries", "wire_bytes", "resends")))
    return table


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers:
        table.add_column(header, justify="right")
    return table
