"""Several plans side by side, which tell what every move of one user would pay those around it."""

from collections.abc import Mapping, Sequence

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.controls import Move, stacked
from bandshare_channel.game.game import Game
from bandshare_channel.models.graph_game import GraphGame

# Work is counted in rough microseconds of one machine, and never read from the clock.
WORK_OF_A_VISIT = 100
WORK_OF_A_CALL = 60
MOST_PLANS = 16
USERS_IN_ALL_PLANS = 2000


class Plans:
    """Under any model: each move is tried through `expected`."""

    def __init__(self, game: Game, availability: Floats, moves: Mapping[int, Sequence[Move]]) -> None:
        self.game = game
        self.availability = availability
        self.moves = moves
        self.users = game.model.users
        self.count = 1
        """How many plans are best kept side by side."""

    def start(self, plans: Sequence[Actions]) -> None:
        controls = {name: np.array([plan.controls[name] for plan in plans]) for name in plans[0].controls}
        self.actions = Actions(np.array([plan.band for plan in plans]), None, controls)
        self.payoffs = self._expected(self.actions)
        """[plan, user]."""

    def plan(self, index: int) -> Actions:
        return self.actions[np.array([index])][0]  # a copy

    def around(self, user: int) -> Ints:
        """Those whom this user's moves affect, with itself."""
        return np.arange(self.users)

    def work_of_a_visit(self, user: int) -> float:
        return WORK_OF_A_VISIT + self.count * len(self.moves[user]) * self._work_of_a_plan()

    def tried(self, user: int) -> Floats:
        """[plan, move, user around]."""
        plans = len(self.payoffs)
        moves = len(self.moves[user])
        copies = self.actions[np.arange(plans).repeat(moves)]
        self._put(copies, user, np.tile(np.arange(moves), plans))
        return self._expected(copies).reshape(plans, moves, -1)

    def move(self, user: int, chosen: Ints, tried: Floats) -> None:
        """Takes one of the `tried` moves in each plan."""
        self._put(self.actions, user, chosen)
        self.payoffs[:, self.around(user)] = tried[np.arange(len(chosen)), chosen]

    def _put(self, actions: Actions, user: int, chosen: Ints) -> None:
        moves = [self.moves[user][index] for index in chosen.tolist()]
        actions.band[:, user] = [move.band for move in moves]
        for name, values in actions.controls.items():
            values[:, user] = [move.setting[name] for move in moves]

    def _expected(self, actions: Actions) -> Floats:
        return self.game.expected_in_rounds(np.tile(self.availability, (len(actions.band), 1)), actions)

    def _work_of_a_plan(self) -> float:
        return WORK_OF_A_CALL + self.users * getattr(self.game.model, "cases", 1) / 2


class FewLinks(Plans):
    """A radio model works out many small plans in one call."""

    def __init__(self, game: Game, availability: Floats, moves: Mapping[int, Sequence[Move]]) -> None:
        super().__init__(game, availability, moves)
        self.count = int(np.clip(64 // max(map(len, moves.values())), 2, MOST_PLANS))

    def _work_of_a_plan(self) -> float:
        assert self.game.radio_model
        return self.users + len(self.game.radio_model.victims) / 10


class ManyLinks(Plans):
    """A radio model tries a move among the links nearby, so payoffs drift a little from the true ones."""

    def around(self, user: int) -> Ints:
        assert self.game.radio_model
        return self.game.radio_model.surroundings(user)

    def work_of_a_visit(self, user: int) -> float:
        assert self.game.radio_model
        return 5 * WORK_OF_A_VISIT + len(self.moves[user]) * self.game.radio_model.cost_of_changes(user) / 20

    def tried(self, user: int) -> Floats:
        assert self.game.radio_model
        moves = stacked(self.moves[user])
        around, changes = self.game.radio_model.changes(self.availability, self.actions[0], user, moves)
        return np.asarray(np.maximum(self.payoffs[0, around] + changes, 0)[None])


class OnAGraph(Plans):
    """A move alters only the neighbours' counts of rivals. `model` must keep its form."""

    def __init__(self, game: Game, availability: Floats, moves: Mapping[int, Sequence[Move]], model: GraphGame) -> None:
        super().__init__(game, availability, moves)
        self.model = model
        self.levels = model.own_levels(availability)
        self.count = int(np.clip(USERS_IN_ALL_PLANS // self.users, 1, MOST_PLANS))

    def start(self, plans: Sequence[Actions]) -> None:
        super().start(plans)
        self._rivals = self.model.rivals(self.actions.band, self.model.weights is not None).copy()
        """[plan, user, band]."""
        self._links = self._rivals[0].sum(axis=1)
        self._rows = np.arange(len(plans))[:, None]

    def around(self, user: int) -> Ints:
        return np.append(self._neighbours(user)[0], user)

    def work_of_a_visit(self, user: int) -> float:
        cells = self.model.bands * int(self.model.graph.degrees[user]) + self.users / 4
        return WORK_OF_A_VISIT + self.count * cells / 30

    def tried(self, user: int) -> Floats:
        model = self.model
        band = self.actions.band
        neighbours, weights = self._neighbours(user)
        theirs = band[:, neighbours]
        bands = np.arange(model.bands)
        without = self._rivals[self._rows, neighbours, theirs] - weights * (theirs == band[:, [user]])
        rivals = without[:, None] + weights * (theirs[:, None] == bands[:, None])
        # Whoever is off the air is not judged, so its payoff need only be some number.
        reach = model.reach(rivals * (theirs >= 0)[:, None], self._links[neighbours])
        left = self.levels[neighbours, theirs][:, None] * reach
        own = self.levels[user] * model.reach(self._rivals[:, user], self._links[user])
        return model.rounded(np.concatenate((left, own[:, :, None]), axis=2))

    def move(self, user: int, chosen: Ints, tried: Floats) -> None:
        neighbours, weights = self._neighbours(user)
        self._rivals[self._rows, neighbours, self.actions.band[:, [user]]] -= weights
        self._rivals[self._rows, neighbours, chosen[:, None]] += weights
        super().move(user, chosen, tried)

    def _neighbours(self, user: int) -> tuple[Ints, Floats | int]:
        graph = self.model.graph
        if graph.complete:
            return np.delete(np.arange(self.users), user), 1
        own = slice(graph.first_link[user], graph.first_link[user + 1])
        _, neighbours, weights = graph.links
        return neighbours[own], 1 if weights is None or self.model.weights is None else weights[own]

    def _expected(self, actions: Actions) -> Floats:
        return np.array([self.model.expected(self.availability, Actions(band)) for band in actions.band])
