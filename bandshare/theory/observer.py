"""Judges rounds. All is judged on expected payoffs, whatever feedback the users had."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from bandshare.theory.regrets import RegretTally
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.block import Actions, Block
from bandshare_channel.game import Game
from bandshare_channel.models.anti_coordination import AntiCoordination
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.network import Network

FAIR_JAIN = 0.99
CELLS_AT_ONCE = 1 << 20
MOST_REGRET_CELLS = 1 << 24
TIE = 1e-9
"""Under a model with no exact theory, a gain of this share of a payoff is rounding."""


@dataclass
class RoundMetrics:
    """One entry for each round. Connected users are those whom somebody else can affect."""

    occupancy: Ints
    """[round, band]."""
    users: Ints
    nash: Bools
    jain: Floats
    welfare: Floats
    throughput: Floats
    """The sum of what the users were told."""
    net_throughput: Floats
    switches: Ints
    connected_welfare: Floats
    connected_switches: Ints
    connected_users: Ints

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

    def count_switches(self, band: Ints) -> Bools:
        """Takes the next rounds, [round, user], and returns who switched in each."""
        previous = np.concatenate((self.last_band[None], band[:-1]))
        stayed_on = (band != OFF_AIR) & (previous != OFF_AIR)
        switched = stayed_on & (band != previous)
        self.switches += switched.sum(axis=0)
        self.chances_to_switch += stayed_on.sum(axis=0)
        self.last_band = band[-1].copy()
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
        model = None if network.own_model else network.game.model
        self.connected = network.counted if model is None else model.connected() & network.counted
        self.graph_game = model if isinstance(model, GraphGame) else None
        self.one_cell = network.one_cell
        self.regrets: RegretTally | None = None
        """Only under anti-coordination, the game that the bounds speak of."""
        if isinstance(model, AntiCoordination) and model.users * model.bands <= MOST_REGRET_CELLS:
            self.regrets = RegretTally(model)

    def judge(self, block: Block) -> RoundMetrics:
        actions, counted = block.actions(() if self.network.own_model else [*self.network.controls]), self.counted
        connected = self.connected[counted]
        availability, on_air = self.schedule.availability(block.first, block.rounds), actions.on_air
        sending = (
            Actions(np.where(actions.transmitting, actions.band, OFF_AIR), actions.second_band)
            if actions.controls
            else actions
        )
        occupancy, users = sending[:, counted].occupancy(self.network.world.bands), on_air[:, counted].sum(axis=1)
        if self.graph_game and self.one_cell and actions.second_band is None and self.regrets is None:
            nash, welfare, squares = _by_band(self.graph_game, availability, occupancy)
            connected_welfare = welfare * connected[0]
        elif self.network.own_model:
            nash, welfare, squares, connected_welfare = self._sums(block.expected, block.best_alternative, on_air)
        else:
            nash, welfare, squares, connected_welfare = self._by_user(availability, actions)
        jain = np.divide(welfare**2, users * squares, out=np.ones(block.rounds), where=squares > 0)
        throughput = block.throughput[:, counted].sum(axis=1)
        net = throughput if block.net_throughput is None else block.net_throughput[:, counted].sum(axis=1)
        switched = self.count_switches(block.band[:, counted])
        switches = switched.sum(axis=1)
        if connected.all():
            among_connected = switches, users
        else:
            among_connected = switched[:, connected].sum(axis=1), on_air[:, self.connected].sum(axis=1)
        nash &= users > 0
        return RoundMetrics(
            occupancy, users, nash, jain, welfare, throughput, net, switches, connected_welfare, *among_connected
        )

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

    def _by_user(self, availability: Floats, actions: Actions) -> list[Numbers]:
        """A round that repeats the one before is not worked out again."""
        is_new = np.arange(len(availability)) == 0
        for values in (availability, actions.band, actions.second_band, *actions.controls.values()):
            is_new[1:] |= False if values is None else (values[1:] != values[:-1]).any(axis=1)
        new = np.flatnonzero(is_new)
        parts = list(self._in_steps(availability[new], actions[new], np.diff(new, append=len(is_new))))
        return [np.concatenate(column)[np.cumsum(is_new) - 1] for column in zip(*parts, strict=True)]

    def _in_steps(self, availability: Floats, actions: Actions, repeats: Ints) -> Iterator[list[Numbers]]:
        game, graph = self.network.game, self.network.graph
        cells = graph.size * game.model.bands + (0 if graph.complete else 2 * graph.edge_count)
        step = max(1, CELLS_AT_ONCE // cells)
        for first in range(0, len(repeats), step):
            spectra, some = availability[first : first + step], actions[first : first + step]
            rounds = (
                [(spectrum, some[index]) for index, spectrum in enumerate(spectra)] if self._one_by_one(some) else []
            )
            if not self.graph_game:
                payoffs = np.array([game.expected(*each) for each in rounds])
                nash = [is_nash(game, *each, row) for each, row in zip(rounds, payoffs, strict=True)]
                yield [np.array(nash), *self._sums(payoffs, payoffs, some.on_air)[1:]]
                continue
            options = self.graph_game.alternatives(spectra, some)
            if rounds:
                payoffs = np.array([game.expected(*each) for each in rounds])
            else:
                payoffs = np.take_along_axis(options, some.band[:, :, None], axis=2)[:, :, 0] * some.on_air
            if self.regrets is not None:
                self.regrets.add(spectra, options, payoffs, some.on_air, repeats[first : first + step])
            best = options[:, :, 0]
            for band in range(1, options.shape[2]):  # far quicker than a maximum over so short an axis
                best = np.maximum(best, options[:, :, band])
            yield self._sums(payoffs, best, some.on_air)

    def _one_by_one(self, actions: Actions) -> bool:
        return self.graph_game is None or actions.second_band is not None


def is_content(payoffs: Floats, best_alternatives: Floats, exact: bool) -> Bools:
    return np.less_equal(best_alternatives, payoffs if exact else payoffs + TIE * np.abs(payoffs))


def is_nash(game: Game, availability: Floats, actions: Actions, payoffs: Floats) -> bool:
    """Whether no user gains by moving alone. `payoffs` are those that the users expect."""
    common = game.common(availability)
    can_be_asked = common is not None and (game.code is None or game.model.network.fixed is None)
    if can_be_asked and (gains := game.ask(game.model.anybody_gains, common, actions, payoffs)) is not None:
        return not gains
    best = game.alternatives(availability, actions).max(axis=1)
    return bool(is_content(payoffs, best, game.exact)[actions.on_air & game.model.network.counted].all())


def _by_band(game: GraphGame, availability: Floats, occupancy: Ints) -> tuple[Numbers, Numbers, Numbers]:
    used, levels, others = occupancy > 0, game.levels(availability), occupancy.sum(axis=1, keepdims=True) - 1
    staying = game.rounded(levels * game.reach(occupancy - 1, others))
    joining = game.rounded(levels * game.reach(occupancy, others))
    # Joining one's own band pays less than staying on it, so it need not be left out.
    nash = np.where(used, staying, np.inf).min(axis=1) >= joining.max(axis=1)
    return nash, (occupancy * staying).sum(axis=1), (occupancy * staying**2).sum(axis=1)
