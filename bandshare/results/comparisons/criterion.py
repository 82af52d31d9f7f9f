"""The one metric by which a scenario's settings or contenders are judged, and the rounds that a metric covers."""

from typing import TYPE_CHECKING

import numpy as np

from bandshare.display.words import lowered
from bandshare.metrics.definitions import METRICS, SECOND_HALF
from bandshare.results.sweeps.setting_metrics import in_a_sentence, means, metric_in, objective_in
from bandshare.results.sweeps.summary_file import Summary
from bandshare.theory.judging.yardsticks import why_no_optimum
from bandshare_channel.planning.objectives import SUM

if TYPE_CHECKING:
    from bandshare_experiment.experiment import Experiment

JUDGED_BY = "judged_by"
"""Its name in summary.json."""
WELFARE = "second_half_welfare"
AFTER_COSTS = "second_half_net_throughput"
REGRET = "system_regret"
DELAY = "delay_ms"
DELIVERED = "delivered_share"
OBJECTIVE = "second_half_objective_value"
OBJECTIVE_OF_MEANS = "second_half_objective_of_means"


def criterion_of(experiments: "list[Experiment]") -> str:
    """Settings that ask for different metrics are judged by what their users really got."""
    asked = {_asked_by(experiment) for experiment in experiments}
    objectives = {experiment.scenario.objective for experiment in experiments}
    return asked.pop() if len(asked) == len(objectives) == 1 else AFTER_COSTS


def _asked_by(experiment: "Experiment") -> str:
    world = experiment.world
    by_the_sum = experiment.scenario.objective == SUM.name
    flows = experiment.network.traffic
    if by_the_sum and flows is not None and flows["packet_bits"][experiment.network.counted].all():
        # All rules that keep up have the same throughput. A dropped packet adds only its deadline to the delay.
        return DELIVERED if np.isfinite(flows["deadline_ms"][experiment.network.counted]).any() else DELAY
    if not experiment.network.traits.has_expected:
        if not by_the_sum:
            return OBJECTIVE_OF_MEANS  # what users got in a single round is mostly luck
        # A rule that drains a payload or a battery early earns less in the second half, and is not worse for it.
        return "net_throughput" if world.prices.charged else "throughput"
    if world.prices.charged or world.peer_links.physical:
        return AFTER_COSTS if by_the_sum else OBJECTIVE_OF_MEANS
    if world.bands == 1 and not by_the_sum:
        return OBJECTIVE_OF_MEANS  # users share one band by taking turns, which no single round shows
    has_optimum = experiment.scenario.finds_optimum and not why_no_optimum(experiment.network)
    if not world.spectrum.known and has_optimum:
        return REGRET  # good rules all end near the optimum, and differ in what they lost while they learnt the bands
    return WELFARE if by_the_sum else OBJECTIVE


def criterion_in(summary: Summary) -> str:
    """A folder that is older than the second-half metrics is judged over all its rounds."""
    settings = summary["settings"]
    learnt = not any(each.get("known", True) for each in settings)
    asked = summary.get(JUDGED_BY, REGRET if learnt else WELFARE)
    if objective_in(settings) not in (SUM, None):
        # In some run, no plan may have given every user something in one round.
        in_every_run = all(each["figures"][asked]["runs"] == summary["runs"] for each in settings)
        asked = asked if in_every_run else OBJECTIVE_OF_MEANS
    return next(name for name in (asked, WELFARE, earnings_in(settings)) if None not in means(settings, name))


def earnings_in(settings: list[Summary]) -> str:
    """The metric for what users got in the whole run."""
    return "throughput" if means(settings, "throughput") == means(settings, "net_throughput") else "net_throughput"


def with_its_rounds(settings: list[Summary], name: str) -> str:
    """A metric for the middle of a sentence, as in "welfare over rounds 50 to 99"."""
    called = lowered(metric_in(settings, name.removeprefix(SECOND_HALF)).label) if _is_a_half(name) else None
    if name == OBJECTIVE_OF_MEANS:
        return f"{in_a_sentence(settings, 'objective_value')} (from each user's mean {rounds_of(settings, name)})"
    return f"{called or in_a_sentence(settings, name)} {rounds_of(settings, name)}".strip()


def rounds_of(settings: list[Summary], name: str) -> str:
    """Empty for a metric that is about no stretch of rounds."""
    metric = metric_in(settings, name)
    lengths = {each["rounds"] for each in settings}
    rounds = lengths.pop()
    if metric.of_the_model and metric.over_rounds == "last":
        return "in each user's last round"
    if (name.startswith(SECOND_HALF) and not metric.of_the_model) or name in ("nash_share", "fair_share"):
        return "over the second half of each run" if lengths else f"over rounds {rounds // 2:,} to {rounds - 1:,}"
    if metric.over_rounds == "mean" or metric.cumulative:
        return "over all rounds" if lengths else f"over rounds 0 to {rounds - 1:,}"
    return "in the last round" if metric.over_rounds == "last" or name == "gap" else ""


def _is_a_half(name: str) -> bool:
    return name.startswith(SECOND_HALF) and name.removeprefix(SECOND_HALF) in METRICS
