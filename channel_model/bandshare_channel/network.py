"""All that the physics of a run depends on, and its form inside the channel model's orders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers, pack_arrays, unpack_arrays
from bandshare_channel.block import SIGNALLING, Actions
from bandshare_channel.draws import Rng, Streams, stream
from bandshare_channel.game import Game
from bandshare_channel.models import BUILT_IN, find_model
from bandshare_channel.models.model import Control, Model
from bandshare_channel.world.graph import Graph, JoinedGraph
from bandshare_channel.world.local_primaries import LocalPrimaries
from bandshare_channel.world.primaries import Schedule
from bandshare_channel.world.propagation import Gains, JoinedGains, from_db
from bandshare_channel.world.tuning import Tuning
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.loading import FileCode
from bandshare_protocol.validation import validate
from bandshare_protocol.wire.messages import ChannelOrders
from bandshare_protocol.world.bands import overlap
from bandshare_protocol.world.mac import WITHOUT_DRAWS
from bandshare_protocol.world.settings import Payoff, World

_BY_USER = ("demand", "fixed", "periods", "off_plan")


@dataclass(frozen=True)
class Network:
    world: World
    graph: Graph
    replay: Floats | None = None
    """The free share of each band in each round of a replayed recording."""
    controls: Mapping[str, Floats] = field(default_factory=dict)
    """For each control of the model, the values that each user may give it: [user, value], the usual one first."""
    code: FileCode | None = None
    """A user's own model. It is not loaded for a run that is opened from its folder."""
    demand: Floats | None = None
    """The most that each user has to send, in Mbit/s, or inf. None if nobody has a limit."""
    fixed: Ints | None = None
    """The band of each user that the metrics leave out, and −1 for the others. None if there is no such user."""
    periods: Ints | None = None
    """The rounds between each user's decisions. None if all decide in every round."""
    local: LocalPrimaries | None = None
    total_availability: float | None = None
    """What a band's availability is divided by to give its quality, if that is not the sum over the bands."""
    joined: Sequence["Network"] = ()
    """The networks of the runs that this one holds side by side, if it does."""
    off_plan: Floats | None = None
    """The Wi-Fi channel of each fixed user that is on none of the bands, and NaN for the others."""

    @classmethod
    def side_by_side(cls, runs: Sequence["Network"]) -> "Network | None":
        """The users of each run follow those of the last. None unless the runs are one world on several seeds."""
        first, form = runs[0], runs[0]._form()
        if any(run._form() != form for run in runs[1:]):
            return None
        controls = {name: np.concatenate([run.controls[name] for run in runs]) for name in first.controls}
        by_user: dict[str, Any] = {
            name: np.concatenate([getattr(run, name) for run in runs])
            for name in _BY_USER
            if getattr(first, name) is not None
        }
        local = first.local and LocalPrimaries.side_by_side([run.local for run in runs if run.local])
        graph = JoinedGraph([run.graph for run in runs])
        return replace(first, graph=graph, controls=controls, local=local, joined=runs, **by_user)

    def _form(self) -> tuple[Any, ...]:
        """What runs have in common if they can be played side by side."""
        graph, shapes = self.graph, {name: values.shape for name, values in self.controls.items()}
        lacking = [each is None for each in (graph.weights, self.local, *(getattr(self, name) for name in _BY_USER))]
        replay = None if self.replay is None else self.replay.tobytes()
        one_winner = graph.has_every_edge and self.world.payoff.mac not in WITHOUT_DRAWS
        return vars(self.world) | {"seed": 0}, graph.size, graph.complete, one_winner, shapes, lacking, replay

    @property
    def runs(self) -> Sequence["Network"]:
        return self.joined or (self,)

    def rng(self, purpose: str) -> Rng:
        if not self.joined:
            return stream(self.world.seed, purpose)
        return Streams([run.world.seed for run in self.joined], purpose, self.joined[0].graph.size)

    @cached_property
    def counted(self) -> Bools:
        """The users that the metrics are about."""
        return np.ones(self.graph.size, np.bool_) if self.fixed is None else np.equal(self.fixed, OFF_AIR)

    @property
    def longest_period(self) -> int:
        """In so many rounds, every user has decided at least once."""
        return 1 if self.periods is None else int(self.periods.max())

    @property
    def own_model(self) -> bool:
        return self.world.payoff.model not in BUILT_IN

    @property
    def one_cell(self) -> bool:
        """Whether only the number of users on each band matters."""
        alike = self.fixed is None and self.local is None
        return self.graph.complete and alike and not self.own_model and self.world.propagation is None

    @cached_property
    def pays_as_expected(self) -> bool:
        """Whether every throughput is the very number that the model expects, since nothing is left to chance."""
        world, spectrum = self.world, self.world.spectrum
        if world.radio or world.peer_links.physical or spectrum.has_errors or self.local or self.own_model:
            return False
        steady = world.propagation and world.propagation.fading != "rayleigh"
        return spectrum.feedback == "expected" or bool(steady and (self.schedule.spectra == 1).all())

    @cached_property
    def gains(self) -> Gains:
        if self.world.propagation is None:
            raise InputError("The model asks for gains. Set propagates = True in its class, or add [propagation].")
        if self.joined:
            return JoinedGains(self.world, self.graph, [run.gains for run in self.joined])
        return Gains(self.world, self.graph)

    @cached_property
    def noise(self) -> Floats:
        """At a receiver on each band, in milliwatts."""
        return from_db(self.world.noise_dbm)

    @cached_property
    def overlap(self) -> Floats:
        """[band, other]: the share of the other band that lies inside the band. Bands without edges lie apart."""
        edges = self.world.spectrum.edges
        return (
            np.array([[overlap(one, other) for other in edges] for one in edges]) if edges else np.eye(self.world.bands)
        )

    def with_blocked(self, actions: Actions, ever_free: Bools | None = None) -> Actions:
        """Marks those whose band is never free for them, and drops such second bands.

        `ever_free` is [band] or [round, band], for the primaries that reach everyone.
        """
        by_all = ever_free is not None and not ever_free.all()
        if not by_all and not (self.local and self.local.blocks_for_good):
            return actions

        def is_blocked(band: Ints) -> Bools:
            free = np.ones(band.shape, np.bool_) if ever_free is None else np.take_along_axis(ever_free, band, -1)
            if self.local:
                free = free & (self.local.idle[np.arange(self.graph.size), band] > 0)
            return np.asarray(~free & (band != OFF_AIR))

        second = actions.second_band
        if second is not None:
            second = np.where(is_blocked(second), OFF_AIR, second)
        return Actions(actions.band, second, actions.controls, is_blocked(actions.band))

    @cached_property
    def bands_meet(self) -> Bools:
        """[band, other]: whether users whose actions have these bands can interfere."""
        if self.off_plan is None:
            return self.overlap > 0
        return Tuning(self.world.spectrum.edges or (), self.off_plan).bands_meet()

    def link_arrays(self) -> dict[str, Numbers]:
        """What a world has beside its edges: its radio links, its users' periods, and its local primaries."""
        arrays = self.graph.link_arrays() | {"demand": self.demand} if self.world.propagation else {}
        further = {"periods": self.periods, "off_plan": self.off_plan} | (self.local.arrays() if self.local else {})
        return {name: values for name, values in (arrays | further).items() if values is not None}

    def having(self, arrays: Mapping[str, Numbers]) -> "Network":
        """A copy with these `link_arrays`."""
        graph, local = self.graph.having(arrays), LocalPrimaries.of_arrays(arrays)
        by_user: dict[str, Any] = {name: arrays.get(name) for name in ("demand", "periods", "off_plan")}
        return replace(self, graph=graph, local=local, **by_user)

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.world, self.replay)

    @cached_property
    def game(self) -> Game:
        return self.new_game()

    def new_game(self) -> Game:
        payoff = self.world.payoff
        code = self.code and self.code.for_one_game()
        model = find_model(payoff.model, code)
        return Game(lambda: model(self, model_parameters(model, payoff, "scenario")), payoff.model, code)

    def options(self, control: str, user: int) -> tuple[float, ...]:
        return tuple(dict.fromkeys(self.controls[control][user].tolist()))

    def usual_controls(self) -> dict[str, Floats]:
        return {name: values[:, 0].copy() for name, values in self.controls.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def model_parameters(model: type[Model], payoff: Payoff, source: str) -> Model.Parameters:
    mac = {"mac": payoff.mac} if "mac" in model.Parameters.model_fields else {}
    return validate(model.Parameters, mac | payoff.parameters, source, "payoff")


@dataclass
class Roster:
    """For each user, the round it joins, the round it leaves, and what it is told."""

    join: Ints
    leave: Ints
    talks: Bools
    knows_quality: Bools
    needs: Mapping[str, Bools]
    """For each field of the outcome that anybody needs, who does."""

    @classmethod
    def side_by_side(cls, runs: Sequence["Roster"]) -> "Roster":
        arrays = {key: np.concatenate([vars(run)[key] for run in runs]) for key in vars(runs[0]) if key != "needs"}
        return cls(**arrays, needs={name: np.concatenate([run.needs[name] for run in runs]) for name in runs[0].needs})

    @property
    def knows_neighbours(self) -> Bools:
        return self.talks | self.needs.get("sensed", False)


def pack_network(network: Network, roster: Roster) -> str:
    graph = network.graph
    arrays: dict[str, Any] = {
        "edges": None if graph.complete else graph.edges,
        "weights": graph.weights,
        "replay": network.replay,
    }
    arrays |= {"positions": graph.positions} | {key: value for key, value in vars(roster).items() if key != "needs"}
    arrays |= network.link_arrays()
    arrays |= {f"needs.{name}": users for name, users in roster.needs.items()}
    return pack_arrays(arrays | {f"controls.{name}": values for name, values in network.controls.items()}, True)


def unpack_network(orders: ChannelOrders, code: FileCode | None) -> tuple[Network, Roster]:
    arrays: dict[str, Any] = unpack_arrays(orders.arrays)

    def table(name: str) -> dict[str, Any]:
        return {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")}

    graph = Graph(len(orders.names), arrays.get("edges"), arrays.get("weights"), orders.names, arrays.get("positions"))
    roster = Roster(arrays["join"], arrays["leave"], arrays["talks"], arrays["knows_quality"], table("needs"))
    return Network(orders.world, graph, arrays.get("replay"), table("controls"), code).having(arrays), roster


def recorded_columns(network: Network, roster: Roster) -> list[str]:
    """The columns that every round has, beside the band and the throughput."""
    world, outcomes = network.world, find_model(network.world.payoff.model, network.code).outcomes()
    names = ["net_throughput"] * world.prices.charged + ["late"] * bool(world.pacing)
    if network.own_model:
        names += ["expected", "best_alternative"]
        names += ["expected_as_found"] * world.has_bursts + ["in_collision"] * ("collided" in outcomes)
    names += SIGNALLING * bool(world.round_seconds and roster.talks.any())
    return [*names, *network.controls, *(name for name in roster.needs if not outcomes.get(name, True))]


def control_tables(
    allowed: Sequence[Mapping[str, Sequence[float]]], group_of: Ints, controls: Mapping[str, Control]
) -> dict[str, Floats]:
    """Network.controls, from each group's values and the model's `controls`. A short row is filled up with its first.

    A row does not keep the scenario's order, so that the search for the optimum does not depend on it.
    """
    tables: dict[str, Floats] = {}
    for name in allowed[0]:
        rows = [_usual_first(group[name], controls.get(name)) for group in allowed]
        width = max(map(len, rows))
        tables[name] = np.array([row + row[:1] * (width - len(row)) for row in rows], np.float64)[group_of]
    return tables


def _usual_first(values: Sequence[float], control: Control | None) -> list[float]:
    """The model's default if it is among the values, and then the others from the highest down."""
    default = control.default if control else None
    return sorted(values, key=lambda value: (value != default, -value))
