"""The users, their places and their spectrum: all that a channel model is given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.controls import Setting
from bandshare_channel.draws import Rng, Streams, stream
from bandshare_channel.world.gain_tables import GainTables, MeasuredGains
from bandshare_channel.world.graph import Graph, JoinedGraph
from bandshare_channel.world.local_primaries import LocalPrimaries
from bandshare_channel.world.primaries import Schedule
from bandshare_channel.world.propagation import Gains, JoinedGains, from_db
from bandshare_channel.world.tuning import Tuning
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.world.bands import overlap
from bandshare_protocol.world.mac import WITHOUT_DRAWS
from bandshare_protocol.world.settings import World

_BY_USER = ("demand", "fixed", "periods", "off_plan", "traffic")
_IN_ALL_ROUNDS = ("changes", "schedule", "counted", "slots", "overlap")
"""Cached properties that a round's site takes from the run's."""
_LEVELS = "range_levels."
"""Before a control's name, among the `link_arrays`."""


@dataclass(frozen=True)
class Site:
    """It never changes. Where the world `changes`, each round has a site of its own, made by `in_a_round`."""

    world: World
    graph: Graph
    """Where users move, a run's site joins all who are ever neighbours, and a round's only those in range."""
    replay: Floats | None = None
    """The free share of each band in each round of a replayed recording."""
    controls: Mapping[str, Floats] = field(default_factory=dict)
    """For each control of the model, the values that each user may give it: [user, value], the usual one first.

    Of a range it has the usual value and the levels.
    """
    demand: Floats | None = None
    """The most that each user has to send, in Mbit/s, or inf. None if nobody has a limit."""
    fixed: Ints | None = None
    """The band of each user that the metrics leave out, or ANY_BAND, and −1 for the others. None if all count."""
    periods: Ints | None = None
    """The rounds between each user's decisions. None if all decide in every round."""
    local: LocalPrimaries | None = None
    total_availability: float | None = None
    """What a band's availability is divided by to give its quality, if that is not the sum over the bands."""
    joined: Sequence["Site"] = ()
    """The sites of the runs that this one holds side by side, if it does."""
    off_plan: Floats | None = None
    """The Wi-Fi channel of each fixed user that is on none of the bands, and NaN for the others."""
    traffic: Numbers | None = None
    """Each user's `arrivals.FLOW`. None if nobody has traffic."""
    range_levels: Mapping[str, Floats] = field(default_factory=dict)
    """For each control that some user may set anywhere in a range: [user, level], rising from its low end to its high.

    The rows of the other users are NaN.
    """

    @classmethod
    def side_by_side(cls, runs: Sequence[Self]) -> Self | None:
        """The users of each run follow those of the last. None unless the runs are one world on several seeds."""
        first = runs[0]
        form = first._form()
        if any(run._form() != form for run in runs[1:]):
            return None
        controls = {name: np.concatenate([run.controls[name] for run in runs]) for name in first.controls}
        levels = {name: np.concatenate([run.range_levels[name] for run in runs]) for name in first.range_levels}
        by_user: dict[str, Any] = {
            name: np.concatenate([getattr(run, name) for run in runs])
            for name in _BY_USER
            if getattr(first, name) is not None
        }
        local = first.local and LocalPrimaries.side_by_side([run.local for run in runs if run.local])
        graph = JoinedGraph([run.graph for run in runs])
        return replace(first, graph=graph, controls=controls, range_levels=levels, local=local, joined=runs, **by_user)

    def _form(self) -> tuple[Any, ...]:
        """What runs have in common if they can be played side by side."""
        graph = self.graph
        shapes = [{name: table[name].shape for name in table} for table in (self.controls, self.range_levels)]
        lacking = [each is None for each in (graph.weights, self.local, *(getattr(self, name) for name in _BY_USER))]
        replay = None if self.replay is None else self.replay.tobytes()
        one_winner = graph.has_every_edge and self.world.payoff.mac not in WITHOUT_DRAWS
        return vars(self.world) | {"seed": 0}, graph.size, graph.complete, one_winner, shapes, lacking, replay

    @property
    def runs(self) -> Sequence["Site"]:
        return self.joined or (self,)

    def rng(self, purpose: str) -> Rng:
        if not self.joined:
            return stream(self.world.seed, purpose)
        return Streams([run.world.seed for run in self.joined], purpose, self.joined[0].graph.size)

    @cached_property
    def counted(self) -> Bools:
        """The users that the metrics are about."""
        return np.ones(self.graph.size, np.bool_) if self.fixed is None else np.equal(self.fixed, OFF_AIR)

    @cached_property
    def slots(self) -> Floats:
        """Of a round. An array is a quicker operand than a plain number."""
        return np.array(float(self.world.spectrum.slots))

    @property
    def longest_period(self) -> int:
        """In so many rounds, every user has decided at least once."""
        return 1 if self.periods is None else int(self.periods.max())

    @property
    def own_model(self) -> bool:
        return split_file_name(self.world.payoff.model) is not None

    @property
    def moves(self) -> bool:
        return self.world.mobility is not None

    @property
    def neighbours_change(self) -> bool:
        return self.world.mobility is not None and self.world.mobility.moves == "links"

    @cached_property
    def changes(self) -> bool:
        """Whether the graph or the gains differ from round to round."""
        measurements = self.graph.measurements
        is_remeasured = measurements and measurements.vary(self.graph.size, self.world.bands)
        return bool(self.moves or self.world.fading_has_memory or is_remeasured)

    @property
    def judged_live(self) -> bool:
        """Whether rounds are judged as they are played. Later that would need a user's code, or each round's site."""
        return self.own_model or self.changes or self.traffic is not None

    def in_a_round(self, graph: Graph, gains: Gains | None) -> Self:
        site = replace(self, graph=graph)
        vars(site).update({name: getattr(self, name) for name in _IN_ALL_ROUNDS})
        if gains:
            vars(site).update(gains=gains, noise=self.noise, tuning=self.tuning)
        return site

    @cached_property
    def presence(self) -> tuple[Ints, Ints]:
        """The first round in which a trace has each user, and the first in which it has it no more."""
        rounds = self.world.rounds
        if self.graph.present is None:
            return np.zeros(self.graph.size, np.int64), np.full(self.graph.size, rounds)
        assert self.world.round_seconds
        first, last = (self.graph.present / self.world.round_seconds).round(6).T
        join, leave = np.clip((np.ceil(first), np.floor(last) + 1), 0, rounds).astype(np.int64)
        return join, leave

    @property
    def one_cell(self) -> bool:
        """Whether only the number of users on each band matters."""
        alike = self.fixed is None and self.local is None and not self.controls
        return self.graph.complete and alike and not self.judged_live and self.world.propagation is None

    @cached_property
    def pays_as_expected(self) -> bool:
        """Whether every throughput is the very number that the model expects, since nothing is left to chance."""
        world = self.world
        spectrum = world.spectrum
        if world.radio or world.peer_links.physical or spectrum.has_errors or self.local or self.own_model:
            return False
        steady = world.propagation and not world.fades_within_rounds
        return spectrum.feedback == "expected" or bool(steady and (self.schedule.spectra == 1).all())

    @cached_property
    def gains(self) -> Gains:
        if self.world.propagation is None:
            raise InputError("The model asks for gains. Set propagates = True in its class, or add [propagation].")
        if self.graph.measurements:
            return MeasuredGains(self.world, self.graph, self.graph.measurements).at(0)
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
        if not edges:
            return np.eye(self.world.bands)
        return np.array([[overlap(one, other) for other in edges] for one in edges])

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
    def tuning(self) -> Tuning:
        return Tuning(self.world.spectrum.edges or (), self.off_plan)

    def link_arrays(self) -> dict[str, Numbers]:
        """What a world has beside its edges: its radio links, its users' periods and ranges, and local primaries."""
        arrays: dict[str, Numbers | None] = {}
        if self.world.propagation or self.moves:
            arrays |= self.graph.link_arrays()
            arrays["demand"] = self.demand
        arrays["periods"] = self.periods
        arrays["off_plan"] = self.off_plan
        arrays["traffic"] = self.traffic
        if self.local:
            arrays |= self.local.arrays()
        arrays |= {_LEVELS + name: levels for name, levels in self.range_levels.items()}
        return {name: values for name, values in arrays.items() if values is not None}

    def having(self, arrays: Mapping[str, Numbers]) -> Self:
        """A copy with these `link_arrays`."""
        by_user: dict[str, Any] = {name: arrays.get(name) for name in ("demand", "periods", "off_plan", "traffic")}
        levels = {key.removeprefix(_LEVELS): values for key, values in arrays.items() if key.startswith(_LEVELS)}
        local = LocalPrimaries.of_arrays(arrays)
        return replace(self, graph=self.graph.having(arrays), local=local, range_levels=levels, **by_user)

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.world, self.replay)

    def options(self, control: str, user: int) -> tuple[float, ...]:
        return tuple(dict.fromkeys(self.controls[control][user].tolist()))

    def settings_of(self, user: int) -> Iterator[Setting]:
        """Every way in which this user may set the model's controls, with a range at its levels."""
        for values in product(*(self.options(name, user) for name in self.controls)):
            yield dict(zip(self.controls, values, strict=True))

    def allows(self, control: str, user: int, value: float) -> bool:
        if control not in self.controls:
            return False
        levels = self.range_levels.get(control)
        if levels is not None and levels[user, 0] <= value <= levels[user, -1]:
            return True
        return value in self.options(control, user)

    def ranges_among(self, users: Bools) -> set[str]:
        """The controls that one of these users may set between the levels that a search tries."""
        return {name for name, levels in self.range_levels.items() if (levels[users, 0] < levels[users, -1]).any()}

    def usual_controls(self) -> dict[str, Floats]:
        return {name: values[:, 0].copy() for name, values in self.controls.items()}

    def __getstate__(self) -> dict[str, Any]:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        if isinstance(gains := vars(self).get("gains"), GainTables):  # a round's cannot be worked out again
            state["gains"] = gains
        return state
