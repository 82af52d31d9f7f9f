"""Reads the ways in which a caller may describe a network, and the bands of its users."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from bandshare.scenarios import ScenarioLike, open_scenario
from bandshare.theory.judging.yardsticks import why_no_optimum
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.objectives import OBJECTIVES, Objective
from bandshare_channel.planning.optimum import graph_game_of
from bandshare_channel.planning.welfare import among
from bandshare_channel.world.graph import Graph
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

if TYPE_CHECKING:
    import networkx

NetworkLike: TypeAlias = "ScenarioLike | networkx.Graph | int | None"
"""A scenario, an interference graph, or the number of users on a complete graph."""
BandsLike: TypeAlias = ArrayLike | Mapping[Any, int]
"""Each user's band, in order or by the user's name. −1 is off the air."""

_KEYS = {
    "users": "groups.0.count",
    "availability": "spectrum.availability",
    "model": "payoff.model",
    "mac": "payoff.mac",
    "seed": "seed",
    "objective": "metrics.objective",
}


class Values(TypedDict, total=False):
    """Plain values, which take the place of the scenario's."""

    users: int
    availability: Sequence[float] | Floats
    model: str
    mac: str
    seed: int
    objective: str
    settings: Mapping[str, Any]
    """Any other value, by its dotted key."""
    round: int
    """The round whose availability and users count. The last if left out, as in a run's summary."""


@dataclass(frozen=True)
class Question:
    """The network that a caller asks about, in one round."""

    experiment: Experiment
    has_rules: bool
    """False if it came from plain values."""
    round: int
    availability: Floats
    on_air: Bools
    nodes: list[Hashable] | None

    @classmethod
    def read(cls, network: NetworkLike, values: Values, about_payoffs: bool = True) -> "Question":
        for key in values.keys() - Values.__annotations__.keys():
            raise InputError(f"There is no argument '{key}'. {suggestion(key, Values.__annotations__)}")
        settings = {_KEYS[key]: np.asarray(value).tolist() for key, value in values.items() if key in _KEYS}
        if "availability" in values:
            settings["changes"] = []
        settings |= values.get("settings", {})
        has_rules = isinstance(network, str | PathLike | Mapping)
        nodes = None
        if isinstance(network, str | PathLike | Mapping):
            experiment = Experiment.build(open_scenario(network, settings))
            if "users" in values and len(experiment.scenario.groups) > 1:
                raise InputError("users: the scenario has several groups. Use settings={'groups.0.count': ...}.")
        else:
            experiment, nodes = _of_plain_values(network, values, settings)

        if about_payoffs and (reason := why_no_optimum(experiment.network)):
            raise InputError(f"{experiment.source}: theory needs one game. {reason} Play it, and read its metrics.")
        world = experiment.world
        roster = experiment.roster
        round_ = values.get("round", world.rounds - 1)
        if round_ not in range(world.rounds):
            raise InputError(f"round: {round_!r} is not a round of this run. Use 0 to {world.rounds - 1}.")
        if not (schedule := experiment.network.schedule).known:
            raise InputError(f"{experiment.source}: theory needs to know the spectrum. Pass availability=[...].")
        on_air = (roster.join <= round_) & (round_ < roster.leave)
        return cls(experiment, has_rules, int(round_), schedule.availability(int(round_), 1)[0], on_air, nodes)

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.experiment.scenario.objective]

    def actions(self, bands: BandsLike) -> Actions:
        return Actions(self.bands(bands), None, self.experiment.network.usual_controls())

    def check_somebody_plays(self) -> None:
        if not self.on_air.any():
            raise InputError("Nobody is on the air. Give a user a band, or choose another round with round=.")

    def graph_game(self, question: str) -> GraphGame:
        if not (game := graph_game_of(self.experiment.network)):
            raise InputError(f'{question} is known only for the models "congestion" and "anti-coordination".')
        return game

    def complete_game(self, question: str) -> GraphGame:
        self.check_somebody_plays()
        if self.experiment.network.fixed is not None:
            raise InputError(f"{question} assumes that all users may move. Remove the fixed ones, or use is_nash.")
        if self.experiment.local:
            raise InputError(f"{question} assumes that all users meet the same primaries. Use is_nash instead.")
        if self.graph_game(question).may_fall_silent.any():
            raise InputError(f"{question} assumes that all users send. Remove `silent`, or use is_nash.")
        if not (game := among(self.graph_game(question), self.on_air)).graph.complete:
            raise InputError(
                f"{question} needs a complete graph, on which only the counts of users matter. "
                "On any other graph, use is_nash for one choice of bands, or a sweep."
            )
        return game

    def bands(self, bands: BandsLike) -> Ints:
        """One round's, [user]."""
        if isinstance(bands, Mapping):
            graph = self.experiment.graph
            given: Mapping[Any, int] = bands if self.nodes else {str(name): band for name, band in bands.items()}
            try:
                bands = [given[name] for name in self.nodes or map(graph.name, range(graph.size))]
            except KeyError as error:
                raise InputError(f"bands: user {error} has none. Give every user one, or -1 if off the air.") from None
        return self.checked(bands, axes=1)

    def checked(self, bands: ArrayLike, axes: int) -> Ints:
        array = band_array(bands, axes)
        if array.shape[-1] != self.experiment.graph.size:
            raise InputError(
                f"bands: {array.shape[-1]} values for {self.experiment.graph.size} users. Give the band of each user; "
                "numpy.repeat(range(len(counts)), counts) makes them from counts."
            )
        if array.max() >= self.experiment.world.bands:
            raise InputError(
                f"bands: there is no band {array.max()}. They count from 0 to {self.experiment.world.bands - 1}."
            )
        return array


def band_array(bands: ArrayLike, axes: int) -> Ints:
    shape = "a list with an entry for each user" if axes == 1 else "a row for each round and a column for each user"
    complaint = InputError(f"bands: give {shape}, in whole numbers from 0, or -1 for a user off the air.")
    try:
        array = np.asarray(bands)
    except ValueError:
        raise complaint from None
    if array.ndim != axes or not array.size or array.dtype.kind not in "iu" or array.min() < OFF_AIR:
        raise complaint
    return array.astype(np.int64)


def _of_plain_values(
    network: Any, values: Values, settings: dict[str, Any]
) -> tuple[Experiment, list[Hashable] | None]:
    is_graph = hasattr(network, "nodes") and hasattr(network, "edges")
    users = len(network) if is_graph else values.get("users") if network is None else network
    if not isinstance(users, Integral) or values.get("users", users) != users or "availability" not in values:
        raise InputError(
            "Give a scenario; or else availability=[...] with either a networkx graph or the number of users."
        )
    table = {"groups": [{"count": int(users), "rule": "lastra"}]}
    experiment = Experiment.build(replace(open_scenario(table, settings), source="arguments"))
    if not is_graph:
        return experiment, None
    number = {node: user for user, node in enumerate(network.nodes)}
    edges = []
    weights = []
    for one, other, weight in network.edges(data="weight", default=1):
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise InputError(f"The edge from {one!r} to {other!r} has the weight {weight!r}. Use a finite number.")
        edges.append((number[one], number[other]))
        weights.append(weight)
    graph = Graph(len(number), np.array(edges, np.int64), np.array(weights, np.float64))
    return replace(experiment, graph=graph), list(number)
