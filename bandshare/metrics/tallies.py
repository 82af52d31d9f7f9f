"""Sums over a run's rounds that several figures come from: the harm to primaries, and each user's amounts."""

import numpy as np

from bandshare.theory.judging.observer import CELLS_AT_ONCE
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers
from bandshare_channel.block import SIGNALLING, Block
from bandshare_channel.network import Network
from bandshare_channel.planning.fairness.judged_users import judged_users
from bandshare_channel.planning.objectives import Objective
from bandshare_protocol.wire.controls import SILENT


class PrimaryHarm:
    """The primaries' busy time, and what users who miss them are expected to hit of it."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.busy = 0.0
        self.hit = 0.0
        self._detection = 1 - network.world.spectrum.missed_detection

    def add(self, block: Block, occupancy: Ints) -> Floats:
        """Returns the share that was hit in each round."""
        activity = 1 - self.network.schedule.availability(block.first, block.rounds)
        busy = activity.sum(axis=1)
        hit = (activity * (1 - self._detection**occupancy)).sum(axis=1)
        if local := self.network.local:
            busy += local.activity[np.unique(local.primary)].sum()
            hit += self._local_hits(block)
        self.busy = self.busy + busy.sum()
        self.hit = self.hit + hit.sum()
        return np.asarray(hit / np.where(busy > 0, busy, 1))

    @property
    def share(self) -> float | None:
        """None if no primary was ever busy."""
        return self.hit / self.busy if self.busy else None

    def _local_hits(self, block: Block) -> Floats:
        local = self.network.local
        actions = block.actions({SILENT} & block.columns.keys())
        assert local
        counted = actions.transmitting & self.network.counted
        size = len(local.activity)
        hits = []
        both_bands = [
            np.where(counted, bands, OFF_AIR) for bands in (block.band, block.second_band) if bands is not None
        ]
        step = max(1, CELLS_AT_ONCE // len(local.user))
        for first in range(0, block.rounds, step):
            on_it = np.any([bands[first : first + step, local.user] == local.band for bands in both_bands], axis=0)
            rounds, covers = np.nonzero(on_it)
            users = np.bincount(rounds * size + local.primary[covers], minlength=len(on_it) * size)
            hits.append((1 - self._detection ** users.reshape(-1, size)) @ local.activity)
        return np.concatenate(hits)


class Signalling:
    """Each user's sums of the columns of SIGNALLING."""

    def __init__(self, network: Network) -> None:
        self.world = network.world
        self._sums = np.zeros((len(SIGNALLING), network.graph.size))

    def add(self, block: Block) -> None:
        for sums, name in zip(self._sums, SIGNALLING, strict=True):
            sums += block.columns[name].sum(axis=0) if name in block.columns else 0

    @property
    def recorded(self) -> bool:
        return bool(self._sums.any())

    def by_user(self, rounds_on_air: Floats) -> dict[str, Floats]:
        """Means over each user's time on the air."""
        assert self.world.round_seconds
        sent, heard, airtime = self._sums / (rounds_on_air * self.world.round_seconds)
        return {"sent_bps": sent, "heard_bps": heard, "airtime_share": airtime / (1e6 * self.world.peer_links.rate)}


class OutcomeSums:
    """Each user's total of one of the model's outcomes, and its value in its last round on the air."""

    def __init__(self, users: int) -> None:
        self.total = np.zeros(users)
        self.last = np.zeros(users)

    def add(self, values: Numbers, band: Ints) -> None:
        """Both are [round, user]. A user off the air has the value 0."""
        self.total += values.sum(axis=0)
        on_air = band != OFF_AIR
        users = np.flatnonzero(on_air.any(axis=0))
        rounds_since = on_air[::-1].argmax(axis=0)[users]
        self.last[users] = values[-1 - rounds_since, users]


class SecondHalfMeans:
    """What each user really got, after prices, over its rounds on the air in the second half of the planned rounds."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._earned = np.zeros(network.graph.size)
        self._rounds = np.zeros(network.graph.size)

    def add(self, block: Block) -> None:
        late = slice(max(0, self.network.world.halfway - block.first), None)
        earned = block.throughput if block.net_throughput is None else block.net_throughput
        self._earned += earned[late].sum(axis=0)
        self._rounds += block.actions().on_air[late].sum(axis=0)
        self._last_actions = block.actions(self.network.controls)[np.array([-1])][0]  # a copy
        self._last_payoffs = (block.throughput if block.expected is None else block.expected)[-1].copy()

    def value(self, objective: Objective, spared: int) -> float | None:
        """Users who stay where they are earn their last expected payoffs in the `spared` rounds."""
        network = self.network
        schedule = self.network.schedule
        rounds = self._rounds + spared * self._last_actions.on_air
        payoffs = self._last_payoffs
        if spared and schedule.known and not network.own_model:
            payoffs = network.game.expected(schedule.availability(network.world.rounds - 1, 1)[0], self._last_actions)
        at_best = schedule.spectra.max(axis=0) if schedule.known else np.ones(network.world.bands)
        judged = judged_users(network, at_best, rounds > 0)
        means = (self._earned + spared * payoffs) / np.maximum(rounds, 1)
        return float(objective.value(means, judged)) if judged.any() else None
