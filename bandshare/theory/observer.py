"""Judges rounds. All is judged on expected payoffs, whatever feedback the users had."""

from dataclasses import dataclass, fields

import numpy as np

from bandshare.theory.collisions import count_collisions
from bandshare.theory.nash import is_content, nash_rounds
from bandshare.theory.regrets import RegretTally
from bandshare.theory.repeats import Repeats
from bandshare.theory.yardsticks import graph_game_of
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.block import Actions, Block
from bandshare_channel.models.anti_coordination import AntiCoordination
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.network import Network

FAIR_JAIN = 0.99
CELLS_AT_ONCE = 1 << 20
MOST_REGRET_CELLS = 1 << 24


@dataclass
class RoundMetrics:
    """One entry for each round. Connected users are those whom somebody else can affect."""

    occupancy: Ints
    """[round, band]."""
    users: Ints
    nash: Bools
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

    @property
    def fair(self) -> Bools:
        """Jain alone would call it fair when everyone crowds onto one band, or earns nothing."""
        return (self.jain >= FAIR_JAIN) & self.occupancy.all(axis=1) & (self.welfare > 0)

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
        bands, repeats = (
            np.concatenate((self.last_band[None], band)),
            np.ones(len(band), int) if repeats is None else repeats,
        )
        on_air, switched = bands != OFF_AIR, bands[1:] != bands[:-1]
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
        self.network, self.schedule = network, network.schedule
        self.connected = network.counted if network.own_model else network.game.model.connected() & network.counted
        self.graph_game = model = graph_game_of(network)
        self.one_cell = network.one_cell
        self._trusts_throughputs = model is None and network.pays_as_expected
        self.regrets: RegretTally | None = None
        """Only under anti-coordination, the game that the bounds speak of."""
        if isinstance(model, AntiCoordination) and model.users * model.bands <= MOST_REGRET_CELLS:
            self.regrets = RegretTally(model)

    def judge(self, block: Block) -> RoundMetrics:
        network, counted = self.network, self.counted
        actions = block.actions(() if network.own_model else network.controls)
        phases, recorded = self.schedule.phases(block.first, block.rounds), (block.expected, block.best_alternative)
        stretches = Repeats.in_a_row(phases, actions.band, actions.second_band, *actions.controls.values(), *recorded)
        new, repeats = stretches.firsts, np.bincount(stretches.places)
        actions, phases = actions[new], phases[new]
        sending = np.where(actions.transmitting, actions.band, OFF_AIR) if actions.controls else actions.band
        # Sums over so short an axis as the bands are far quicker with it outermost in memory.
        occupancy = np.asfortranarray(Actions(sending, actions.second_band)[:, counted].occupancy(network.world.bands))
        on_air = actions.on_air[:, counted]
        users = _count(on_air, axis=1)
        if self.graph_game and self.one_cell and actions.second_band is None and self.regrets is None:
            nash, welfare, squares = _by_band(self.graph_game, self.schedule.spectra.T.take(phases, 1).T, occupancy)
            sums = [nash, welfare, squares, welfare * self.connected[0], (occupancy * (occupancy > 1)).sum(axis=1)]
        else:
            known = [block.throughput] if self._trusts_throughputs else recorded
            sums = self._by_user(phases, actions, repeats, [values[new] for values in known if values is not None])
        nash, welfare, squares, *sums = sums
        jain = np.divide(welfare**2, users * squares, out=np.ones(len(new)), where=squares > 0)
        switched, switches = self.count_switches(actions.band[:, counted], repeats), np.zeros((2, block.rounds), int)
        switches[:, new], connected_users = _count(switched, axis=1), users
        if not (connected := self.connected[counted]).all():
            switches[1, new] -= _count(switched[:, ~connected], axis=1)
            connected_users = users - _count(on_air[:, ~connected], axis=1)
        throughput = block.throughput[:, counted].sum(axis=1)
        net = throughput if block.net_throughput is None else block.net_throughput[:, counted].sum(axis=1)
        states = map(stretches.spread, (occupancy, users, nash & (users > 0), jain, welfare, *sums, connected_users))
        return RoundMetrics(*[*states, *switches, throughput, net])

    def _sums(self, payoffs: Floats, best: Floats, on_air: Bools) -> list[Numbers]:
        content = is_content(payoffs, best, exact=self.graph_game is not None)
        if self.network.fixed is not None:
            payoffs, on_air = payoffs * self.network.counted, on_air & self.network.counted
        return [
            np.asarray((content | ~on_air).all(axis=1)),
            payoffs.sum(axis=1),
            (payoffs**2).sum(axis=1),
            payoffs @ self.connected,
        ]

    def _by_user(self, phases: Ints, actions: Actions, repeats: Ints, recorded: list[Floats]) -> list[Numbers]:
        """`recorded` are the payoffs, if they are known, and under a user's own model also the best alternatives."""
        band, graph = actions.band, self.network.graph
        if isinstance(self.graph_game, AntiCoordination):  # no band pays a lone user, who may hop for ever
            band = np.minimum(band, np.where(graph.degrees, self.graph_game.bands, 0).astype(band.dtype))
        columns = [phases, band, actions.second_band, *actions.controls.values(), *recorded]
        cells = graph.size * self.network.world.bands + (0 if graph.complete else 2 * graph.edge_count)
        step, parts = max(1, CELLS_AT_ONCE // cells), []
        for first in range(0, len(repeats), step):
            alike = Repeats.anywhere(*(values[first : first + step] for values in columns if values is not None))
            rounds = first + alike.firsts
            spectra, some = self.schedule.spectra[phases[rounds]], actions[rounds]
            known = [values[rounds] for values in recorded]
            if self.graph_game:
                sums = self._on_a_graph(self.graph_game, spectra, some, alike.places, repeats[first : first + step])
            elif self.network.own_model and known:
                sums = [*self._sums(known[0], known[1], some.on_air), count_collisions(self.network, spectra, some)]
            else:
                sums = self._by_model(spectra, some, *known)
            parts.append([*map(alike.spread, sums)])
        return _joined(parts)

    def _by_model(self, spectra: Floats, actions: Actions, known: Floats | None = None) -> list[Numbers]:
        game, parts = self.network.game, []
        pairs = len(game.radio.victims) if game.radio else 0
        step = max(1, CELLS_AT_ONCE // (1 + pairs * game.model.bands))
        for rounds in (slice(first, first + step) for first in range(0, len(spectra), step)):
            played = spectra[rounds], actions[rounds]
            payoffs = game.expected_in_rounds(*played) if known is None else known[rounds]
            _, *sums = self._sums(payoffs, payoffs, played[1].on_air)
            parts.append([nash_rounds(game, *played, payoffs), *sums, count_collisions(self.network, *played)])
        return _joined(parts)

    def _on_a_graph(
        self, model: GraphGame, spectra: Floats, actions: Actions, order: Ints, repeats: Ints
    ) -> list[Numbers]:
        """The rounds were played in this `order`, each time `repeats` times over."""
        by_band, on_air = np.ascontiguousarray(model.alternatives(spectra, actions).transpose(2, 0, 1)), actions.on_air
        if actions.second_band is None:
            payoffs = by_band.take(actions.band * np.intp(on_air.size) + np.arange(on_air.size).reshape(on_air.shape))
            payoffs *= on_air
        else:
            payoffs = self.network.game.expected_in_rounds(spectra, actions)
        if self.regrets is not None:
            self.regrets.add(spectra, by_band, payoffs, on_air, order, repeats)
        return [*self._sums(payoffs, by_band.max(axis=0), on_air), count_collisions(self.network, spectra, actions)]


def _joined(parts: list[list[Numbers]]) -> list[Numbers]:
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _count(marks: Bools, axis: int) -> Ints:
    """As `sum`, which takes several times as long to widen each mark."""
    return np.asarray(marks.view(np.uint8).sum(axis, np.min_scalar_type(marks.shape[axis])), np.int64)


def _by_band(game: GraphGame, availability: Floats, occupancy: Ints) -> tuple[Numbers, Numbers, Numbers]:
    used, levels, others = occupancy > 0, game.levels(availability), occupancy.sum(axis=1, keepdims=True) - 1
    staying = game.rounded(levels * game.reach(occupancy - 1, others))
    joining = game.rounded(levels * game.reach(occupancy, others))
    # Joining one's own band pays less than staying on it, so it need not be left out.
    nash = np.where(used, staying, np.inf).min(axis=1) >= joining.max(axis=1)
    return nash, (occupancy * staying).sum(axis=1), (occupancy * staying**2).sum(axis=1)
