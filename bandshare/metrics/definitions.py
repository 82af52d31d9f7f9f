"""Every metric, as one entry. Their order is that of keys, columns and charts."""

import math
import pickle
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from bandshare.metrics.choices import mean_of
from bandshare.metrics.distributions import percentile, starved_share
from bandshare.metrics.metric import MODEL_UNIT, MODEL_UNIT_SUMMED, Condition, JudgedBlock, Metric
from bandshare.metrics.summary import Summarizer
from bandshare_channel.arrays import Numbers
from bandshare_channel.game.equilibrium import TIE
from bandshare_channel.models.common_outcomes import BACKLOG
from bandshare_channel.world.arrivals import offered_mbps
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, SILENT, WIDTH

SECOND_HALF = "second_half_"
"""The start of the name of a metric that is another's mean over the second half."""


def _judged(name: str, label: str, definition: str, **keys: Any) -> Metric:
    """One that the Observer works out in each round."""
    return Metric(name, label, definition, each_round=attrgetter(f"judged.{name}"), **keys)


def _theory(name: str, label: str, definition: str, **keys: Any) -> Metric:
    keys |= {"needs": Condition.OPTIMUM, "over_rounds": lambda run: run.against_theory.get(name)}
    keys.setdefault("by_objective", True)
    return Metric(name, label, definition, **keys)


def _system_regret(name: str, label: str, definition: str, **keys: Any) -> Metric:
    keys |= {"needs": Condition.OPTIMUM, "over_rounds": lambda run: run.system_regrets.get(name)}
    return Metric(name, label, definition, by_objective=True, **keys)


def _shortfall(rounds: JudgedBlock) -> Numbers:
    shortfall = rounds.optimum - rounds.objective_value
    return np.where(np.abs(shortfall) <= TIE * np.abs(rounds.optimum), 0.0, shortfall)


def _fifth_percentile(run: Summarizer) -> float | None:
    return percentile(run.user_throughputs[~np.isnan(run.user_throughputs)], 0.05)


def _jain(rounds: JudgedBlock) -> Numbers:
    """Of what users really got, it has no value in a round in which nobody gets anything."""
    if rounds.network.traits.has_expected:
        return rounds.judged.jain
    return np.where(rounds.block.throughput[:, rounds.network.counted].any(axis=1), rounds.judged.jain, np.nan)


def _jain_of_means(run: Summarizer) -> float | None:
    means = run.user_rates[~np.isnan(run.user_rates)]
    return float(means.sum() ** 2 / (len(means) * (means @ means))) if means.any() else None


def _starved_share(run: Summarizer) -> float | None:
    """A user whom nobody can affect is not starved by the others, and under anti-coordination it never earns."""
    present = ~np.isnan(run.user_throughputs)
    contending = present & run.observer.connected
    counted = contending if contending.any() else present
    demand = run.network.demand
    if run.network.traffic is not None:
        demand = np.minimum(offered_mbps(run.network.traffic), np.inf if demand is None else demand)
    return starved_share(run.user_rates[counted], np.inf if demand is None else demand[counted])


def _late_objective(run: Summarizer) -> float | None:
    return None if run.tells_nothing else _late_mean("objective_value", run)


def _objective_of_means(run: Summarizer) -> float | None:
    return run.means.value(run.objective, run.late_rounds_held) if run.means else None


def _mean_control(control: str, run: Summarizer) -> float | None:
    return mean_of(run.controls, control)


def _regret(name: str, label: str, definition: str, **keys: Any) -> Metric:
    return Metric(name, label, definition, needs=Condition.REGRET, over_rounds=lambda run: run.regrets[name], **keys)


def _peer(count: str, label: str, definition: str, **keys: Any) -> Metric:
    def each_round(rounds: JudgedBlock) -> Numbers:
        return rounds.peer[count]

    keys["cost"] = True
    return Metric(f"peer_{count}", label, definition, whole=True, each_round=each_round, over_rounds="total", **keys)


def _signalling(name: str, label: str, definition: str, unit: str) -> tuple[Metric, Metric]:
    """The mean user's, and the worst user's."""
    mean, worst = (partial(_over_users, name, fold) for fold in (np.mean, np.max))
    keys: dict[str, Any] = {"unit": unit, "cost": True, "needs": Condition.TIMED}
    return (
        Metric(name, f"{label} per user", f"{definition}, for the mean user.", over_rounds=mean, column=True, **keys),
        Metric(f"{name}_worst", f"{label}, worst user", "The same for the worst user.", over_rounds=worst, **keys),
    )


def _over_users(name: str, fold: Callable[[Numbers], Any], run: Summarizer) -> Any:
    values = run.user_signalling.get(name, np.empty(0))
    return fold(present) if len(present := values[~np.isnan(values)]) else None


def _of_packets(name: str, label: str, definition: str, **keys: Any) -> Metric:
    keys |= {"needs": Condition.TRAFFIC, "over_rounds": lambda run: run.delays.figure(name)}
    return Metric(name, label, definition, **keys)


def _queued_packets(rounds: JudgedBlock) -> Numbers:
    return np.asarray(rounds.block.columns[BACKLOG] @ rounds.network.counted)


def _second_half(name: str) -> Callable[[Summarizer], Any]:
    return lambda run: run.kept[name].sum(run.rounds // 2, run.rounds) / (run.rounds - run.rounds // 2)


def _earned_late(name: str, label: str, of: str, **keys: Any) -> Metric:
    definition = f"The mean of {of} over the second half of the planned rounds."
    return Metric(SECOND_HALF + name, label, definition, unit=MODEL_UNIT, over_rounds=partial(_late_mean, name), **keys)


def _late_mean(name: str, run: Summarizer) -> float | None:
    """After the stop rule, users stay where they are and pay for nothing, so a spared round earns the last welfare."""
    first = run.network.world.halfway
    end = run.rounds + run.rounds_held
    if end <= first:
        return None
    spared = end - max(first, run.rounds)
    each_spared = run.last.get("welfare", run.last[name]) if name.endswith("throughput") else run.last[name]
    return float(run.second_half[name] + spared * each_spared) / (end - first)


def _first_nash_round(run: Summarizer) -> Any:
    return run.kept["nash"].first_true()


def _settling_round(run: Summarizer) -> int | None:
    return run.settling[0] if run.settling[1] else None


def _publishes_until_settling(run: Summarizer) -> Any:
    return None if (settled := _settling_round(run)) is None else int(run.kept["peer_publishes"].sum(0, settled + 1))


_state = partial(_judged, needs=Condition.KNOWN, over_rounds="last")
_objective = partial(Metric, unit=MODEL_UNIT, low=-math.inf, needs=Condition.OBJECTIVE, by_objective=True)
_share = partial(Metric, needs=Condition.KNOWN, high=1)
_delay = partial(_of_packets, unit="ms", cost=True)
_wait = partial(Metric, needs=Condition.STANDING, whole=True, cost=True, over_runs="wait")

# fmt: off
BUILT_IN = (
    Metric("rounds", "Rounds", "The rounds that were played.", whole=True, over_rounds=attrgetter("rounds")),
    _judged("users", "Users", "The users on the air.", whole=True, over_runs=None),
    _judged("occupancy", "Users on each band", "A list of the users on each band.", over_rounds="last", over_runs=None),
    _state("nash", "At equilibrium", "Whether somebody is on the air, and no user could gain by moving alone.",
           high=1, needs=Condition.EXPECTED, over_runs="share", kept=True, figure="equilibrium"),
    _share("nash_share", "Time at equilibrium", "The share of the second half's rounds at equilibrium.",
           needs=Condition.EXPECTED, over_rounds=_second_half("nash"), column=True, figure="equilibrium"),
    _wait("first_nash_round", "First round at equilibrium", "The first round at equilibrium.",
          needs=Condition.EXPECTED, over_rounds=_first_nash_round),
    Metric("jain", "Jain index", "Jain's index of the users' expected payoffs, (Σu)² / (N Σu²): 1 when all are equal.",
           needs=Condition.KNOWN, each_round=_jain, over_rounds="last",
           high=1, column=True, figure="fairness", topic="Fairness", of_user_means=_jain_of_means),
    _state("fair", "Fair", "Whether Jain's index is at least 0.99, no band is empty, and somebody earns something.",
           high=1, over_runs="share", kept=True),
    _share("fair_share", "Fair share", "The share of the second half's rounds that are fair.",
           over_rounds=_second_half("fair")),
    _state("welfare", "Welfare", "The sum of the users' expected payoffs.",
           unit=MODEL_UNIT, halved=True, column=True, figure="welfare"),
    _earned_late("welfare", "Second-half welfare", "welfare", needs=Condition.KNOWN, column=True),
    _judged("usual_welfare", "Usual welfare", "Welfare at the mean availability, if no announcement took airtime.",
            unit=MODEL_UNIT, needs=Condition.UNUSUAL, over_rounds="last"),
    _state("connected_welfare", "Welfare of users with a neighbour", "Welfare, without users whom nobody can affect.",
           unit=MODEL_UNIT, halved=True, column=True),
    _earned_late("connected_welfare", "Second-half welfare of users with a neighbour", "those users' welfare",
                 needs=Condition.KNOWN),
    _objective("objective_value", "Objective value",
               "The geometric mean or the least of the expected payoffs, among the users who could earn something.",
               each_round=attrgetter("objective_value"), over_rounds="last", halved=True, column=True,
               figure="objective"),
    _objective("second_half_objective_value", "Second-half objective value",
               "Its mean over the second half of the planned rounds.", over_rounds=_late_objective, column=True),
    _objective("second_half_objective_of_means", "Objective value, averaged first",
               "The objective of each user's mean net throughput over the second half, so taking turns counts.",
               needs=Condition.FAIRNESS, over_rounds=_objective_of_means, column=True),
    _theory("optimum", "Optimum", "The greatest possible welfare, or the best found. A run has its last round's.",
            unit=MODEL_UNIT, each_round=attrgetter("optimum"), unproven_label="Best found"),
    _theory("optimum_exact", "Optimum proven", "Whether the optimum is proven.", high=1, over_runs="share"),
    _theory("gap", "Gap", "1 − welfare / optimum.",
            unit="%", low=-math.inf, cost=True, column=True, unproven_label="Gap to best found"),
    _theory("gap_bound", "Gap to bound", "An upper bound on the gap, if one is known.",
            unit="%", low=-math.inf, cost=True, column=True),
    _theory("optimum_bound", "Bound on welfare", "An upper bound on the optimum, if one is known.",
            unit=MODEL_UNIT, column=True),
    _theory("price_of_anarchy", "Price of anarchy", "Optimum / welfare.", cost=True),
    _theory("equilibria", "Equilibria", "On the complete graph, the users on each band in up to 20 equilibria.",
            over_runs=None, by_objective=False),
    _theory("equilibria_all_listed", "All equilibria listed", "Whether that list of equilibria is complete.",
            high=1, over_runs=None, by_objective=False),
    _theory("normalized_payoff", "Normalized payoff", "Welfare over the sum of the users' degrees.",
            by_objective=False),
    _system_regret("system_regret", "System regret",
                   "The sum over the rounds of optimum − welfare. If the optimum is unproven, the best found is used.",
                   unit=MODEL_UNIT_SUMMED, low=-math.inf, each_round=_shortfall, cumulative=True, column=True,
                   cost=True, figure="regret", unproven_label="Regret to best found"),
    _system_regret("system_regret_bound", "Regret to bound", "An upper bound on it, if one is known.",
                   unit=MODEL_UNIT_SUMMED, low=-math.inf, cost=True, column=True),
    _system_regret("system_regret_exact", "Regret proven", "Whether the optimum of every round is proven.",
                   high=1, over_runs="share"),
    _judged("collisions", "Collisions", "The user-rounds on a band with somebody who interferes.", cost=True,
            needs=Condition.COLLISIONS, whole=True, over_rounds="total", cumulative=True, column=True,
            figure="collisions"),
    Metric("primary_collision_share", "Primaries hit", "The expected share of the primaries' busy slots that are hit.",
           unit="%", high=1, cost=True, needs=Condition.SENSING, each_round=attrgetter("primaries_hit"),
           over_rounds=lambda run: run.harm and run.harm.share, column=True, figure="primaries",
           axis="Primaries' busy slots hit"),
    Metric("potential", "Potential", "The last round's exact potential, if the game has one.",
           low=-math.inf, needs=Condition.STANDING, over_rounds=Summarizer.potential),
    _regret("regret", "Regret", "The greatest regret of any user.", cost=True, low=-math.inf),
    _regret("regret_bound", "Bound on regret", "That user's bound, as corrected. In a tie, the least.", low=-math.inf),
    _regret("regret_printed_bound", "Printed bound on regret", "That user's bound, as printed.", low=-math.inf),
    _regret("regret_within_bound", "Within the bound", "The share of users within their corrected bound.", high=1),
    _regret("regret_within_printed_bound", "Within the printed bound", "The share within the printed one.", high=1),
    _judged("throughput", "Throughput", "The sum of what the users really got.",
            unit=MODEL_UNIT, over_rounds="mean", halved=True, column=True, figure="throughput"),
    _earned_late("throughput", "Second-half throughput", "throughput"),
    _judged("net_throughput", "Net throughput", "Throughput after the prices of signalling and switching.",
            unit=MODEL_UNIT, over_rounds="mean", halved=True, column=True, figure="net-throughput"),
    _earned_late("net_throughput", "Second-half net throughput", "net throughput", column=True),
    Metric("throughput_p5", "5th percentile of a run", "The 5th percentile of the users' mean throughputs.",
           unit=MODEL_UNIT, over_rounds=_fifth_percentile),
    Metric("starved_share", "Starved users", "The share of users with nothing, or under a tenth of the mean.",
           unit="%", high=1, cost=True, over_rounds=_starved_share, column=True),
    _delay("delay_ms", "Delay", "The mean delay of all packets, also of those that were dropped or still wait.",
           column=True),
    _delay("delay_ms_p50", "Median delay", "The median of those delays."),
    _delay("delay_ms_p95", "95th percentile of delay", "The delay that 95% of the packets do not exceed.", column=True),
    _delay("delay_ms_p99", "99th percentile of delay", "The delay that 99% of the packets do not exceed."),
    _delay("delivered_delay_ms", "Delay of delivered packets",
           "The mean delay of the delivered packets alone, which dropping others can lower."),
    _of_packets("delivered_share", "Delivered", "The share of the packets that were delivered.",
                unit="%", high=1, column=True),
    _of_packets("dropped_share", "Dropped", "The share of the packets that were dropped. The rest still wait.",
                unit="%", high=1, cost=True),
    Metric("queued_packets", "Queued packets", "The packets in all queues at the end of a round.", cost=True,
           needs=Condition.TRAFFIC, each_round=_queued_packets, over_rounds="mean", curve=False,
           figure="queued-packets"),
    Metric("mean_power_dbm", "Mean power", "The mean of the watts that users who sent chose in the second half.",
           unit="dBm", low=-math.inf, needs=Condition.POWER, over_rounds=partial(_mean_control, POWER), column=True),
    Metric("mean_width_mhz", "Mean width", "The mean of the widths that users who sent chose in the second half.",
           unit="MHz", needs=Condition.WIDTH, over_rounds=partial(_mean_control, WIDTH), column=True),
    Metric("mean_carrier_sense_dbm", "Mean carrier sense", "The same of their carrier-sense thresholds, in decibels.",
           unit="dBm", low=-math.inf, needs=Condition.CARRIER_SENSE, over_rounds=partial(_mean_control, CARRIER_SENSE),
           column=True),
    Metric("silent_share", "Silent", "The share of the second half's user-rounds in which a user chose to be silent.",
           unit="%", high=1, needs=Condition.SILENCE, over_rounds=partial(_mean_control, SILENT), column=True),
    Metric("unheard_share", "Not heard", "The share of the users whose report of a round did not reach the record.",
           unit="%", high=1, needs=Condition.FREE_RUNNING, each_round=lambda rounds: rounds.block.unheard.mean(axis=1),
           over_rounds="mean", over_runs=None, figure="gaps", topic="Gaps in the record", axis="Users not heard",
           is_rare=True),
    _judged("switches", "Switches", "Users who changed band in a round.",
            whole=True, figure="switching", topic="Switching", axis="Band switches per round"),
    _peer("publishes", "Announcements", "Announcements that were sent.",
          kept=True, column=True, figure="messages", axis="Announcements per round"),
    _peer("deliveries", "Deliveries", "Announcements that the broker passed on."),
    _peer("heard", "Heard", "Announcements that a neighbour heard, after loss and delay."),
    _peer("air_bits", "Air bits", "The size of the announcements' radio frames.", column=True),
    _peer("payload_bytes", "Payload bytes", "The size of the announcements' JSON.", curve=False),
    _peer("wire_bytes", "Wire bytes", "The size of the announcements' MQTT packets.", curve=False),
    *_signalling("sent_bps", "Signalling sent", "The air bits that a user announces in a second", "bit/s"),
    *_signalling("heard_bps", "Signalling heard", "The air bits that reach a user in a second, after loss", "bit/s"),
    *_signalling("airtime_share", "Airtime", "The share of its time in which a user sends or is sent frames", "%"),
    Metric("switches_per_user", "Band switches per user", "Band switches per user, in the whole run.",
           over_rounds=lambda run: run.observer.switches.mean(), cost=True,
           column=True, figure="switching", topic="Switching"),
    Metric("volatility", "Volatility", "The variance over time of whether a user switched, averaged over users.",
           cost=True, over_rounds=lambda run: run.observer.volatility()),
    _wait("settling_round", "Settling round", "The round from which the run is steady.", over_rounds=_settling_round),
    _share("settled", "Runs settled", "Whether there is a settling round.",
           unit="%", needs=Condition.STANDING, over_rounds=lambda run: run.settling[1], over_runs="share", column=True),
    _wait("publishes_until_settling", "Publishes until settling", "Publishes up to and including the settling round.",
          over_rounds=_publishes_until_settling),
)
# fmt: on
METRICS = {metric.name: metric for metric in BUILT_IN}


def add_metric(metric: Metric) -> None:
    """For the runs and sweeps that this process starts from now on."""
    if any(metric.name == own.name for own in BUILT_IN):
        raise InputError(f"There is a metric '{metric.name}' already. Give yours another name.")
    try:
        travels = all(getattr(fold, "__module__", "") != "__main__" for fold in (metric.each_round, metric.over_rounds))
        pickle.dumps(metric)
    except (pickle.PicklingError, AttributeError):
        travels = False
    if not travels:
        raise InputError(
            f"A sweep's workers cannot import the functions of metric '{metric.name}'. "
            "Define them with def at the top of a module, and import that."
        )
    METRICS[metric.name] = metric


def added_metrics() -> list[Metric]:
    """These travel to a sweep's workers, which know only the built-in ones."""
    return list(METRICS.values())[len(BUILT_IN) :]
