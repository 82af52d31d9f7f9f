"""What users could expect in each round as it really was, where that is not the usual round of its world.

Bursty primaries stay for long, so a rule can learn which bands are free now. Announcements may take airtime from the
data. Welfare and regret go by both. Equilibrium, fairness and settling go by the usual round.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandshare.theory.judging.repeats import Repeats
from bandshare_channel.arrays import Floats, Ints, distinct_rows
from bandshare_channel.block import Block
from bandshare_channel.medium.peer_links import left_for_data
from bandshare_channel.models.anti_coordination import AntiCoordination
from bandshare_channel.network import Network
from bandshare_channel.planning.optimum import graph_game_of
from bandshare_channel.world.primaries import primaries_of


class Spectra(NamedTuple):
    """The availability in each round of a block."""

    distinct: Floats
    """[phase, band]."""
    phases: Ints

    def of_rounds(self, rounds: Ints | slice) -> Floats:
        return self.distinct[self.phases[rounds]]


def recorded_payoffs(block: Block) -> Floats:
    """Of rounds that were judged live. Under a model with no `expected`, they are what users really got."""
    names = ("expected_as_found", "expected", "throughput")
    return next(block.columns[name] for name in names if name in block.columns)


class AsPlayed:
    """Takes a run's blocks in order."""

    def __init__(self, network: Network) -> None:
        self.world = network.world
        self.schedule = network.schedule
        self.differs = self.world.has_bursts or self.world.peer_links.physical
        # Primaries do not depend on what users do, so the seed gives them again.
        self._primaries = primaries_of(self.world, None) if self.world.has_bursts else None
        self._by_quality = self.world.has_bursts and isinstance(graph_game_of(network), AntiCoordination)
        self.network = replace(network, total_availability=1.0) if self._by_quality else network
        """The one whose payoffs go with `spectra`."""

    def spectra(self, block: Block) -> Spectra:
        usual = Spectra(self.schedule.spectra, self.schedule.phases(block.first, block.rounds))
        if self._primaries is None:
            return usual
        means = usual.of_rounds(slice(None))
        shares = self._primaries.free_slots(block.first, means) / self.world.spectrum.slots
        if self._by_quality:  # a band's quality is its free share over the sum of the means
            shares /= np.maximum(means.sum(axis=1, keepdims=True), 1e-300)
        return Spectra(*distinct_rows(shares))

    def payoffs(self, block: Block, spectra: Spectra, rounds: Ints | slice) -> Floats:
        """[round, user]."""
        if self.network.judged_live:
            return recorded_payoffs(block)[rounds]
        left = None
        if self.world.peer_links.physical and block.airtime_bits is not None:
            left = left_for_data(self.world, block.airtime_bits[rounds])
        actions = block.actions(self.network.controls)[rounds]
        phases = spectra.phases[rounds]
        firsts, places = Repeats.anywhere(phases, left, actions.band, actions.second_band, *actions.controls.values())
        played = spectra.distinct[phases[firsts]], actions[firsts], None if left is None else left[firsts]
        return self.network.game.expected_in_rounds(*played)[places]
