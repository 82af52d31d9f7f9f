"""Judges rounds on expected payoffs, whatever feedback the users had. Without `expected`, on what they really got."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from bandshare.theory.games.nash import nash_rounds
from bandshare.theory.games.regrets import RegretTally
from bandshare.theory.judging.as_played import AsPlayed, Spectra
from bandshare.theory.judging.collisions import count_collisions
from bandshare.theory.judging.repeats import Repeats
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.block import Block
from bandshare_channel.game.equilibrium import is_content, ties_exactly
from bandshare_channel.models.anti_coordination import AntiCoordination
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.network import Network
from bandshare_channel.planning.optimum import graph_game_of

FAIR_JAIN = 0.99
CELLS_AT_ONCE = 1 << 20
MOST_REGRET_CELLS = 1 << 24
BY_THE_MODEL = (
    "nash",
    "jain",
    "usual_welfare",
    "usual_connected_welfare",
    "collisions",
    "welfare",
    "connected_welfare",
)
"""The fields of RoundMetrics that only the channel model can give."""


@dataclass
class RoundMetrics:
    """One entry for each round. Connected users are those whom somebody else can affect."""

    occupancy: Ints
    """[round, band]."""
    users: Ints
    nash: Bools
    """False throughout under a model without `expected`."""
    jain: Floats
    welfare: Floats
    connected_welfare: Floats
    collisions: Ints
    connected_users: Ints
    switches: Ints
    connected_switches: Ints
    throughput: Floats
    """The sum of what the users were told."""
    net_throughput: Floats
    usual_welfare: Floats
    usual_connected_welfare: Floats
    """At the mean availability, and if no announcement took airtime."""

    @property
    def fair(self) -> Bools:
        """Jain alone would call it fair when everyone crowds onto one band, or earns nothing."""
        return (self.jain >= FAIR_JAIN) & self.occupancy.all(axis=1) & (self.usual_welfare > 0)

    @classmethod
    def joined(cls, parts: list["RoundMetrics"]) -> "RoundMetrics":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


class Switching:
    """Counts each user's switches. Joining and leaving are not switches."""

    def __init__(self, users: int) -> None:
        self.switches = np.zeros(users, np.int64)
        self.chances_to_switch = np.zeros(users, np.int64)
        self.last_band: Ints = np.full(users, OFF_AIR, np.int16)

    def count_switches(self, band: Ints, repeats: Ints | None = None) -> Bools:
        """Takes the next rounds, [round, user], each played `repeats` times in a row. Returns who switched in each."""
        bands = np.concatenate((self.last_band[None], band))
        repeats = np.ones(len(band), int) if repeats is None else repeats
        on_air = bands != OFF_AIR
        switched = bands[1:] != bands[:-1]
        if on_air[1:].all():
            switched[0] &= on_air[0]
            self.chances_to_switch += repeats.sum() - 1 + on_air[0]
        else:
            stayed_on = on_air[1:] & on_air[:-1]
            switched &= stayed_on
            self.chances_to_switch += stayed_on.sum(axis=0) + np.einsum("r,ru->u", repeats - 1, on_air[1:])
        self.switches += _count(switched, axis=0)
        self.last_band = bands[-1].copy()
        return np.asarray(switched)

    def volatility(self) -> float:
        """Each user's variance over time of its switch indicator, averaged."""
        rate = self.switches / np.maximum(self.chances_to_switch, 1)
        return float((rate * (1 - rate)).mean())


class Observer(Switching):
    """Judges a run's blocks, in order. It also counts each user's switches, and tallies its regret."""

    def __init__(self, network: Network) -> None:
        super().__init__(int(network.counted.sum()))
        self.counted = slice(None) if network.fixed is None else network.counted
        """Picks the users that are judged. Only they have an entry in `switches`."""
        self.network = network
        self.schedule = network.schedule
        self.connected = _connected_users(network) & network.counted
        self.by_the_model = [name for name in BY_THE_MODEL if name != "nash" or network.traits.has_expected]
        """The fields of RoundMetrics that this model gives."""
        self.graph_game = graph_game_of(network)
        self.one_cell = network.one_cell
        self.as_played = AsPlayed(network)
        self.spectra = Spectra(self.schedule.spectra, np.zeros(0, np.int64))
        """Those by which the last block's welfare was judged."""
        self._trusts_throughputs = self.graph_game is None and network.pays_as_expected
        self._ties_exactly = self.graph_game is not None and ties_exactly(network.game)
        self.regrets: RegretTally | None = None
        """Only under anti-coordination, the game that the bounds speak of."""
        model = graph_game_of(self.as_played.network)
        if isinstance(model, AntiCoordination) and model.users * model.bands <= MOST_REGRET_CELLS:
            self.regrets = RegretTally(model)

    def judge(self, block: Block, known: Mapping[str, Numbers] | None = None) -> RoundMetrics:
        """If `known` has the fields `by_the_model`, the model is not asked."""
        network = self.network
        counted = self.counted
        actions = block.actions(() if network.own_model else network.controls)
        phases = self.schedule.phases(block.first, block.rounds)
        recorded = self._recorded(block)
        stretches = Repeats.in_a_row(phases, actions.band, actions.second_band, *actions.controls.values(), *recorded)
        new = stretches.firsts
        repeats = np.bincount(stretches.places)
        actions = actions[new]
        phases = phases[new]
        sending = np.where(actions.transmitting, actions.band, OFF_AIR) if actions.controls else actions.band
        # Sums over so short an axis as the bands are far quicker with it outermost in memory.
        occupancy = np.asfortranarray(Actions(sending, actions.second_band)[:, counted].occupancy(network.world.bands))
        on_air = actions.on_air[:, counted]
        users = _count(on_air, axis=1)
        if known is None:
            only_bands = actions.second_band is None and not actions.controls
            if self.graph_game and self.one_cell and only_bands and self.regrets is None:
                sums = self._by_band(self.graph_game, phases, occupancy)
            else:
                sums = self._by_user(phases, actions, repeats, [each[new] for each in recorded])
            known = self._by_the_model(block, stretches, users, *sums)
        switched = self.count_switches(actions.band[:, counted], repeats)
        switches = np.zeros((2, block.rounds), int)
        switches[:, new] = _count(switched, axis=1)
        connected_users = users
        if not (connected := self.connected[counted]).all():
            switches[1, new] -= _count(switched[:, ~connected], axis=1)
            connected_users = users - _count(on_air[:, ~connected], axis=1)
        throughput = block.throughput[:, counted].sum(axis=1)
        known = {"nash": np.zeros(block.rounds, np.bool_), **known}
        return RoundMetrics(
            occupancy=stretches.spread(occupancy),
            users=stretches.spread(users),
            connected_users=stretches.spread(connected_users),
            switches=switches[0],
            connected_switches=switches[1],
            throughput=throughput,
            net_throughput=throughput if block.net_throughput is None else block.net_throughput[:, counted].sum(axis=1),
            **{name: known[name] for name in BY_THE_MODEL},
        )

    def _recorded(self, block: Block) -> list[Numbers]:
        """Each user's payoff, if the block has it. Where rounds were judged live, also whether it would stay."""
        if not self.network.judged_live:
            return [block.throughput] if self._trusts_throughputs else []
        if not self.network.traits.has_expected:
            return [block.throughput, np.zeros(block.band.shape, np.bool_)]
        if block.at_equilibrium is not None:
            return [block.expected, block.at_equilibrium]
        return [block.expected, is_content(block.expected, block.best_alternative, exact=False)]

    def _by_the_model(self, block: Block, stretches: Repeats, users: Ints, *sums: Numbers) -> dict[str, Numbers]:
        nash, welfare, squares, connected_welfare, collisions = sums
        jain = np.divide(welfare**2, users * squares, out=np.ones(len(users)), where=squares > 0)
        usual = nash & (users > 0), jain, welfare, connected_welfare, collisions
        judged = dict(zip(BY_THE_MODEL, map(stretches.spread, usual), strict=False))
        if block.in_collision is not None:
            judged["collisions"] = _count(block.in_collision[:, self.counted], axis=1)
        self.spectra = self.as_played.spectra(block)
        if self.as_played.differs:
            judged["welfare"], judged["connected_welfare"] = self._welfare_as_played(block)
        else:
            judged["welfare"] = judged["usual_welfare"]
            judged["connected_welfare"] = judged["usual_connected_welfare"]
        return judged

    def _welfare_as_played(self, block: Block) -> list[Numbers]:
        parts = []
        for first in range(0, block.rounds, self.rounds_at_once):
            rounds = slice(first, first + self.rounds_at_once)
            payoffs = self.as_played.payoffs(block, self.spectra, rounds)
            if self.regrets:
                spectra = self.spectra.of_rounds(rounds)
                actions = block.actions(self.network.controls)[rounds]
                options = self.regrets.game.if_sending(spectra, actions).transpose(2, 0, 1)
                each_once = np.arange(len(spectra)), np.ones(len(spectra), np.int64)
                self.regrets.add(spectra, options, payoffs, actions.on_air, *each_once)
            parts.append([payoffs @ self.network.counted, payoffs @ self.connected])
        return _joined(parts)

    @cached_property
    def rounds_at_once(self) -> int:
        network = self.network
        graph = self.network.graph
        links = 0 if graph.complete else 2 * graph.edge_count
        if not network.judged_live and network.game.radio_model:
            links = len(network.game.radio_model.victims) * network.world.bands
        cells = graph.size * network.world.bands + links
        if isinstance(self.graph_game, Congestion):
            cells *= self.graph_game.cases
        return max(1, CELLS_AT_ONCE // cells)

    def _by_band(self, game: GraphGame, phases: Ints, occupancy: Ints) -> list[Numbers]:
        levels = game.levels(self.schedule.spectra.T.take(phases, 1).T)
        others = occupancy.sum(axis=1, keepdims=True) - 1
        staying = game.rounded(levels * game.reach(occupancy - 1, others))
        joining = game.rounded(levels * game.reach(occupancy, others))
        # Joining one's own band pays less than staying on it, so it need not be left out.
        nash = np.where(occupancy > 0, staying, np.inf).min(axis=1) >= joining.max(axis=1)
        welfare = (occupancy * staying).sum(axis=1)
        squares = (occupancy * staying**2).sum(axis=1)
        colliding = occupancy * (occupancy > 1)
        if not self.schedule.ever_free.all():
            colliding *= self.schedule.ever_free[phases]
        return [nash, welfare, squares, welfare * self.connected[0], colliding.sum(axis=1)]

    def _sums(self, payoffs: Floats, content: Bools, on_air: Bools) -> list[Numbers]:
        if self.network.fixed is not None:
            payoffs = payoffs * self.network.counted
            on_air = on_air & self.network.counted
        return [
            np.asarray((content | ~on_air).all(axis=1)),
            payoffs.sum(axis=1),
            (payoffs**2).sum(axis=1),
            payoffs @ self.connected,
        ]

    def _by_user(self, phases: Ints, actions: Actions, repeats: Ints, recorded: list[Numbers]) -> list[Numbers]:
        if self.network.judged_live:
            return [*self._sums(recorded[0], recorded[1], actions.on_air), np.zeros(len(phases), np.int64)]
        band = actions.band
        graph = self.network.graph
        if isinstance(self.graph_game, AntiCoordination):  # no band pays a lone user, who may hop for ever
            band = np.minimum(band, np.where(graph.degrees, self.graph_game.bands, 0).astype(band.dtype))
        columns = [phases, band, actions.second_band, *actions.controls.values(), *recorded]
        step = self.rounds_at_once
        parts = []
        for first in range(0, len(repeats), step):
            alike = Repeats.anywhere(*(values[first : first + step] for values in columns if values is not None))
            rounds = first + alike.firsts
            spectra = self.schedule.spectra[phases[rounds]]
            some = actions[rounds]
            if self.graph_game:
                sums = self._on_a_graph(self.graph_game, spectra, some, alike.places, repeats[first : first + step])
            else:
                sums = self._on_links(spectra, some, *(values[rounds] for values in recorded))
            parts.append([*map(alike.spread, (*sums, count_collisions(self.network, phases[rounds], some)))])
        return _joined(parts)

    def _on_links(self, spectra: Floats, actions: Actions, known: Floats | None = None) -> list[Numbers]:
        game = self.network.game
        payoffs = game.expected_in_rounds(spectra, actions) if known is None else known
        _, *sums = self._sums(payoffs, actions.on_air, actions.on_air)
        return [nash_rounds(game, spectra, actions, payoffs), *sums]

    def _on_a_graph(
        self, model: GraphGame, spectra: Floats, actions: Actions, order: Ints, repeats: Ints
    ) -> list[Numbers]:
        """The rounds were played in this `order`, each time `repeats` times over."""
        by_band = np.ascontiguousarray(model.if_sending(spectra, actions).transpose(2, 0, 1))
        on_air = actions.on_air
        if actions.second_band is None:
            payoffs = by_band.take(actions.band * np.intp(on_air.size) + np.arange(on_air.size).reshape(on_air.shape))
            payoffs *= actions.transmitting
        else:
            payoffs = self.network.game.expected_in_rounds(spectra, actions)
        if self.regrets is not None and not self.as_played.differs:
            self.regrets.add(spectra, by_band, payoffs, on_air, order, repeats)
        best = model.or_silent(by_band.max(axis=0)[..., None])[..., 0]
        return self._sums(payoffs, is_content(payoffs, best, self._ties_exactly), on_air)


def _connected_users(network: Network) -> Bools:
    """Where users move, the graph joins all who ever meet. Gains that change are known only before the first round."""
    if network.own_model or (network.changes and network.world.propagation):
        return np.ones(network.graph.size, np.bool_)
    return network.game.model.connected()


def _joined(parts: list[list[Numbers]]) -> list[Numbers]:
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _count(marks: Bools, axis: int) -> Ints:
    """As `sum`, which takes several times as long to widen each mark."""
    return np.asarray(marks.view(np.uint8).sum(axis, np.min_scalar_type(marks.shape[axis])), np.int64)
