"""The graphical game, which pays a user for each neighbour on another band.

Source: M. Azarafrooz and R. Chandramouli, "Distributed Learning in Secondary Spectrum Sharing Graphical Game", IEEE
GLOBECOM, 2011, DOI 10.1109/GLOCOM.2011.6134250, equation 2.
"""

import math

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers, on_own_band
from bandshare_channel.draws import Rng
from bandshare_channel.models.graph_game import GraphGame, without_silent
from bandshare_channel.world.graph import Graph


class AntiCoordination(GraphGame):
    """Each link to a neighbour on another band pays its weight times the quality y of the user's own band."""

    def start(self) -> None:
        graph = self.graph
        network = self.network
        self.weights = graph.weights
        # A round of a recording or a chain pays by its own availability, over the sum of the means.
        spectrum = network.world.spectrum
        rounds_differ = network.replay is not None or spectrum.chain
        of_the_means = float(np.sum(spectrum.availability or 0)) if rounds_differ else None
        self.usual_total = network.total_availability or of_the_means
        self.keeps_form = not (network.local and network.local.blocks_for_good)
        grids = [_grid(run.graph) for run in network.joined] or [_grid(graph)]
        self.grid = grids[0] if len(set(grids)) == 1 else np.repeat(grids, self.users // len(grids))

    def levels(self, availability: Floats) -> Floats:
        total = self.usual_total or availability.sum(axis=-1, keepdims=True)
        usable = availability * (1 - self.false_alarm) if self.false_alarm else availability
        return np.divide(usable, total, out=np.zeros(availability.shape), where=total > 0)  # type: ignore[no-any-return]

    def reach(self, rivals: Numbers, neighbours: Numbers | int) -> Numbers:
        return neighbours - rivals

    def expected(self, availability: Floats, actions: Actions) -> Floats:
        idle_links = self._idle_links(actions)
        actions = self._unblocked(without_silent(actions))
        links = self.clear_links(actions) + idle_links
        return self.rounded(_over_bands(self.levels_for_users(availability), actions) * links)

    def measured(self, availability: Floats, free_slots: Ints, actions: Actions, rng: Rng) -> Floats:
        idle_links = self._idle_links(actions)
        actions = self._unblocked(without_silent(actions))
        links = self.clear_links(actions) + idle_links
        all_slots = self.slots * (self.usual_total or float(availability.sum()))
        return _over_bands(free_slots, actions) * links / (all_slots or np.inf)

    def scale_of_a_round(self, availability: Floats, free_shares: Floats) -> float:
        """A round's quality is its free share over the sum of the means, and not over the sum of the shares."""
        return 1.0 if self.usual_total else float(free_shares.sum() / (availability.sum() or 1))

    def _on_each_band(self, availability: Floats, actions: Actions) -> Floats:
        return super()._on_each_band(availability, self._unblocked(actions))

    def _unblocked(self, actions: Actions) -> Actions:
        """A neighbour whom its own primaries never let send counts as absent."""
        return actions if self.keeps_form else self.network.with_blocked(actions).without_blocked()

    def _idle_links(self, actions: Actions) -> Numbers | int:
        """A neighbour with nothing to send is in nobody's way, so the link to it is clear."""
        idle = actions.idle
        return 0 if idle is None else self.graph.sum_over_neighbours(1.0 * idle, weighted=True)

    def max_throughput(self) -> Floats:
        """With all its links clear. A measured round or a chain's may be free throughout, however low the mean."""
        links = self.graph.degrees if self.weights is None else self.graph.sum_over_edges(np.maximum(self.weights, 0))
        totals = self.network.schedule.spectra.sum(axis=1)
        spectrum = self.network.world.spectrum
        beats_the_mean = spectrum.feedback == "measured" or spectrum.chain
        least = self.usual_total or totals[totals > 0].min(initial=1.0)
        return np.where(links > 0, links, 1) / (min(1.0, float(least)) if beats_the_mean else 1.0)

    def clear_links(self, actions: Actions) -> Numbers:
        """For each user, the weight of its links to neighbours who are on the air and share none of its bands."""
        band = actions.band
        second = actions.second_band
        if second is None and self.weights is None:
            on_air = actions.on_air
            graph = self.graph
            if graph.complete:
                sending = graph.sum_over_neighbours(on_air) + on_air if graph.runs > 1 else np.count_nonzero(on_air)
                return np.subtract(sending, self.crowds(band))
            if np.count_nonzero(on_air) == len(band):
                return graph.degrees - self.on_the_same_band(band)
        users, neighbours, weights = self.graph.links
        mine = band[users]
        theirs = band[neighbours]
        clear = (mine != theirs) & (theirs != OFF_AIR)
        if second is not None:
            my_second = second[users]
            their_second = second[neighbours]
            clear &= (mine != their_second) & (my_second != theirs)
            clear &= (my_second != their_second) | (my_second == OFF_AIR)
        return np.bincount(users, clear if weights is None else clear * weights, len(band))


def _grid(graph: Graph) -> float:
    """The grid that rounds a payoff to about as many significant digits, whatever the weights and degrees."""
    heaviest = 1.0 if graph.weights is None else float(np.abs(graph.weights).max())
    size = max(heaviest, 1e-200) * max(1, int(graph.degrees.max()) / 10)
    return 1e11 / 10.0 ** math.floor(math.log10(size))


def _over_bands(values: Numbers, actions: Actions) -> Numbers:
    """For each user, the sum of its bands' values."""
    first = on_own_band(values, actions.band)
    return first if actions.second_band is None else first + on_own_band(values, actions.second_band)
