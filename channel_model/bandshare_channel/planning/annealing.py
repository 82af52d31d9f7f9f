"""A good choice of bands, for a graph that is too large to solve exactly."""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.congestion import Congestion
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.world.graph import Graph

MOST_SWEEPS = 250
FEWEST_SWEEPS = 3
MOST_BATCHES = 48
MOST_COPIES = 12
CELLS_IN_ALL_COPIES = 20_000
WORK_OF_A_BATCH = 2500
"""What a batch costs however small it is, in links."""


def anneal(game: GraphGame, availability: Floats, work: float) -> Ints:
    """Heat-bath annealing on welfare, which visits about `work` links. The same game gives the same bands.

    A small graph is annealed in several copies side by side, which costs numpy little more, and the best is kept.
    """
    graph = game.graph
    copies = min(MOST_COPIES, CELLS_IN_ALL_COPIES // (2 * graph.edge_count + graph.size * game.bands))
    if copies < 2:
        return _cool(game, availability, work)
    edges = graph.edges + graph.size * np.arange(copies)[:, None, None]
    copied = Graph(copies * graph.size, edges, None if graph.weights is None else np.tile(graph.weights, copies))
    found = _cool(game.on(copied, np.tile(np.arange(graph.size), copies)), availability, work).reshape(copies, -1)
    return np.asarray(max(found, key=lambda band: float(game.expected(availability, Actions(band)).sum())))


def _cool(game: GraphGame, availability: Floats, work: float) -> Ints:
    """Users move in random batches, so that numpy does the work. Neighbours seldom share a batch, and each user
    sits out some of its turns, so that two who do cannot swap for ever.
    """
    graph = game.graph
    rng = np.random.default_rng(0)
    levels = game.levels(availability)
    links = 2 * graph.edge_count
    count = min(MOST_BATCHES, graph.size, 4 + 2 * links // graph.size)
    batch_of = rng.permutation(graph.size) % count
    users, neighbours, weights = graph.links
    order = np.argsort(batch_of[users].astype(np.int8), kind="stable")
    batches = [
        _Batch(game, np.flatnonzero(batch_of == index), neighbours[own], None if weights is None else weights[own])
        for index, own in enumerate(np.split(order, np.bincount(batch_of, graph.degrees).cumsum()[:-1].astype(int)))
    ]
    work_of_a_sweep = (links + graph.size * game.bands + count * WORK_OF_A_BATCH) * (
        2 if isinstance(game, Congestion) else 1
    )
    sweeps = int(np.clip(work / work_of_a_sweep, FEWEST_SWEEPS, MOST_SWEEPS))
    if isinstance(game, Congestion):
        hottest = 0.5 * float(levels.mean())
    else:
        weight = 1.0 if weights is None else float(np.abs(weights).mean())
        hottest = 0.5 * float(levels.mean()) * weight * (links / graph.size) ** 0.5

    band: Ints = rng.integers(game.bands, size=graph.size)
    crowds = game.crowds(band)
    quenching = 1 + sweeps // 12
    for temperature in hottest * np.append(np.geomspace(1, 0.02, sweeps - quenching), np.zeros(quenching)):
        for batch in batches:
            added = batch.welfare_added(levels, band, crowds)
            noise = np.log(rng.standard_exponential(added.shape, np.float32) + 1e-30)
            drawn = (added - (temperature + 1e-9 * hottest) * noise).argmax(axis=1)
            batch.move(band, crowds, np.where(rng.random(len(drawn)) < 0.8, drawn, band[batch.users]))
    return band


class _Batch:
    """Some users and their links. `crowds` is GraphGame.crowds, which only congestion needs and keeps up to date."""

    def __init__(self, game: GraphGame, users: Ints, neighbours: Ints, weights: Floats | None) -> None:
        self.game = game
        self.users = users
        self.neighbours = neighbours
        self.weights = None if game.weights is None else weights
        self.rows = np.repeat(np.arange(len(users)), game.graph.degrees[users])
        self.first_cells = self.rows * game.bands
        self.degrees = np.bincount(self.rows, self.weights, len(users))[:, None]

    def welfare_added(self, levels: Floats, band: Ints, crowds: Ints) -> Floats:
        """[user, band]: what the user would get there, less what it would cost its neighbours."""
        game = self.game
        theirs = band[self.neighbours]
        cells = self.first_cells + theirs
        shape = (len(self.users), game.bands)
        rivals = np.bincount(cells, self.weights, shape[0] * shape[1]).reshape(shape)
        own = game.reach(rivals, self.degrees)
        if game.local is not None:
            own = own * game.local[self.users]
            exposed = game.local[self.neighbours, theirs]
        if not isinstance(game, Congestion):
            if game.local is not None:
                rivals = np.bincount(cells, exposed * (1 if self.weights is None else self.weights), rivals.size)
            return levels * (own - rivals.reshape(shape))
        without = crowds[self.neighbours] - (theirs == band[self.users][self.rows])
        lost = game.shares[without] - game.shares[without + 1]
        harm = np.bincount(cells, lost if game.local is None else lost * exposed, rivals.size)
        return levels * (own - harm.reshape(shape))

    def move(self, band: Ints, crowds: Ints, chosen: Ints) -> None:
        if not isinstance(self.game, Congestion):
            band[self.users] = chosen
            return
        shared_before = band[self.neighbours] == band[self.users][self.rows]
        band[self.users] = chosen
        shared = band[self.neighbours] == chosen[self.rows]
        np.add.at(crowds, self.neighbours, shared.astype(np.int64) - shared_before)
        crowds[self.users] = np.bincount(self.rows[shared], minlength=len(chosen)) + 1
