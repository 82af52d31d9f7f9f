"""What a metric is, and what it needs of a world."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from bandshare.display.words import lowered
from bandshare.theory.judging.observer import RoundMetrics
from bandshare.theory.judging.yardsticks import why_never_still, why_no_optimum
from bandshare_channel.arrays import Floats, Numbers
from bandshare_channel.block import Block
from bandshare_channel.network import Network
from bandshare_channel.planning.objectives import SUM, Objective

if TYPE_CHECKING:
    from bandshare.metrics.summary import Summarizer

MODEL_UNIT = "the model's"
"""Stands for the unit in which the channel model gives throughput."""
MODEL_UNIT_SUMMED = "the model's × rounds"


class JudgedBlock(NamedTuple):
    """What a metric's `each_round` is given."""

    block: Block
    judged: RoundMetrics
    peer: Mapping[str, Numbers]
    """The peer plane's counts in each round."""
    network: Network
    optimum: Floats
    """Each round's, as it was found. NaN if there is none."""
    primaries_hit: Floats
    """The share of the primaries' busy slots. NaN without sensing errors."""
    objective_value: Floats
    """Of the scenario's objective, which by default is welfare."""


class Condition(Enum):
    """What a metric needs."""

    COLLISIONS = "A model that says who collided"
    KNOWN = "The true availability"
    EXPECTED = "The true availability, and a model with `expected`"
    STANDING = "The true availability, a model with `expected`, and users who stand still"
    UNUSUAL = "Bursts, or announcements that take airtime"
    FAIRNESS = "An objective other than the sum"
    OBJECTIVE = "An objective other than the sum, and the true availability"
    OPTIMUM = "The optimum"
    POWER = "A choice of power"
    WIDTH = "A choice of width"
    CARRIER_SENSE = "A choice of carrier-sense threshold"
    SILENCE = "A choice to stay silent"
    REGRET = "Anti-coordination"
    SENSING = "Sensing errors"
    TIMED = "`round_ms`"
    TRAFFIC = "Traffic"
    FREE_RUNNING = "Free running"


def ruled_out_in(network: Network) -> dict[Condition, str]:
    """The conditions that cannot be met in this kind of world, each with the reason."""
    reason = why_no_optimum(network)
    if reason is None:
        return {Condition.STANDING: restless} if (restless := why_never_still(network)) else {}
    conditions = [Condition.STANDING, Condition.OPTIMUM, Condition.REGRET]
    if not network.traits.has_expected:
        conditions += [Condition.EXPECTED, Condition.UNUSUAL]
    return dict.fromkeys(conditions, reason)


@dataclass(frozen=True)
class Metric:
    """One figure. Summaries, data frames, tables, pages and the docs know it from this entry alone."""

    name: str
    label: str
    definition: str
    _: KW_ONLY
    unit: str = ""
    """MODEL_UNIT, or any text. With "%" it is kept as a share, and tables show a percentage."""
    low: float = 0
    high: float = math.inf
    whole: bool = False
    cost: bool = False
    """Less of it is better."""
    needs: Condition | None = None
    """Without it, the figure is null."""

    each_round: Callable[[JudgedBlock], Numbers] | None = None
    over_rounds: "Literal['last', 'mean', 'total'] | Callable[[Summarizer], Any] | None" = None
    """A fold of `each_round`, or a function of the whole run. With None, the summary does not have it."""
    over_runs: Literal["mean", "share", "wait"] | None = "mean"
    """A wait is null in a run that never got there, and also has a median. With None, a sweep does not have it."""
    cumulative: bool = False
    """Its curve is the running total of `each_round`. After the stop rule, the last round counts for each one left."""
    kept: bool = False
    """Every round's value is kept for `Summarizer.series`."""
    halved: bool = False
    """Its sum over the second half of the planned rounds is kept, in `Summarizer.second_half`."""

    curve: bool = True
    """A sweep has the mean of `each_round` in every round."""
    column: bool = False
    """The tables of the terminal, the page and LaTeX have it."""
    figure: str = ""
    """The name of its chart on a page, if it has one."""
    topic: str = ""
    axis: str = ""
    """What a chart's title and its axis call it, where that is not the label."""
    unproven_label: str = ""
    """The label where the optimum is only the best found."""
    by_objective: bool = False
    """It follows the scenario's objective, so its words do too."""
    is_rare: bool = False
    """A run's page and its closing summary leave it out if it never happened."""
    of_the_model: bool = False
    """It is a channel model's outcome. `over_rounds` folds each user's values, and no direction is the better one."""

    of_user_means: "Callable[[Summarizer], Any] | None" = None
    """Takes the place of `over_rounds` in a world that never stands still, where one round says too little."""

    def without_expected(self, everywhere: bool = True) -> "Metric":
        """As it is defined with traffic, or with only `step`. In a sweep, that may be so in only some settings."""
        words = "what the users really got" if everywhere else r"\g<0> (without expected(), what they really got)"
        return replace(self, definition=re.sub("the (users' )?expected payoffs", words, self.definition))

    def never_still(self, everywhere: bool = True) -> "Metric":
        """As it is defined in a world that never stands still. In a sweep, that may be so in only some settings."""
        if self.of_user_means is None:
            return self
        where = "A run's figure" if everywhere else "Where the world never stands still, a run's figure"
        definition = f"{self.definition} {where} goes by each user's mean throughput over all its rounds."
        return replace(self, definition=definition, over_rounds=self.of_user_means)

    def worded_for(self, objective: Objective) -> "Metric":
        if objective is SUM or not self.by_objective:
            return self

        def named(label: str) -> str:
            if "objective value" in label.lower():
                return label.replace("Objective value", objective.label).replace("objective value", value)
            return label and f"{objective.adjective} {lowered(label).replace('welfare', 'the optimum')}"

        value = lowered(objective.label)
        definition = (
            re.sub("[Ww]elfare", value, self.definition) if self.needs is Condition.OPTIMUM else self.definition
        )
        return replace(self, label=named(self.label), unproven_label=named(self.unproven_label), definition=definition)

    @property
    def title(self) -> str:
        return self.topic or self.label

    @property
    def in_sweeps(self) -> bool:
        """Whether a sweep has its value for each run, and a mean of those."""
        return bool(self.over_rounds and self.over_runs)

    @cached_property
    def has_curve(self) -> bool:
        return bool(self.each_round and self.over_runs and self.curve)

    def unit_under(self, model_unit: str) -> str:
        if self.unit == MODEL_UNIT_SUMMED:
            return model_unit and f"{model_unit} × rounds"
        return model_unit if self.unit == MODEL_UNIT else self.unit

    def heading(self, model_unit: str, words: str = "") -> str:
        """The label, or these words, and the unit if there is one."""
        unit = self.unit_under(model_unit)
        words = words or self.label
        return f"{words} ({unit})" if unit else words
