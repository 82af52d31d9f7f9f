"""SIC-MMAB.

Its signals are understood only among users of this rule who start together and all interfere with each other. Elsewhere
it runs, and misreads collisions.

Source: E. Boursier and V. Perchet, "SIC-MMAB: Synchronisation Involves Communication in Multiplayer Multi-Armed
Bandits", Advances in Neural Information Processing Systems 32, 2019.

The steps were checked against Besson's SMPyBandits.
"""

from math import ceil, e, log, log2, sqrt

from bandshare_agents.assumptions import MULTI_PLAYER_BANDIT
from bandshare_agents.forgetting import Forgetful, epoch_end
from bandshare_agents.rule import Observation

SEATING, COUNTING, EXPLORING, SIGNALLING, SETTLED = range(5)


class SicMmab(Forgetful):
    """Explores in step with the others, and tells them its sums by colliding on purpose. Announces nothing."""

    needs = ("free", "collided")
    assumes = (*MULTI_PLAYER_BANDIT, "in-step", "same-rule")

    def start(self) -> int:
        return self._begin_epoch(self.joined)

    def _begin_epoch(self, round_: int) -> int:
        self.ends = epoch_end(round_, self.parameters.memory, self.rounds)
        self.log_horizon = log(max(2, self.ends - round_))
        self.seat = -1
        self.players = 1
        self.rank = 0
        self.phase = 0
        self.undecided = list(range(self.bands))
        self.own = [0.0] * self.bands
        """Each band's sum in this phase."""
        self.pooled = [0.0] * self.bands
        """Each band's sum over all users and phases."""
        self.pooled_count = 0
        self._begin(SEATING, ceil(self.bands * e * self.log_horizon))
        return self._band()

    def choose(self, seen: Observation) -> int:
        if self.ends <= seen.round + 1 < self.rounds:
            return self._begin_epoch(seen.round + 1)
        self._learn(seen)
        self.step += 1
        while self.step == self.steps:
            self._next_stage(seen.band)
        return self._band()

    def _band(self) -> int:
        if self.stage == SEATING and self.seat < 0:
            return self.rng.randrange(self.bands)
        if self.stage == COUNTING:  # it meets each other user once, and those on lower seats while it still waits
            return (self.seat + max(0, self.step + 1 - 2 * self.seat)) % self.bands
        if self.stage == EXPLORING:
            return self.undecided[(self.rank + self.step) % len(self.undecided)]
        if self.stage == SIGNALLING:
            sender, receiver, band, bit = self._signal()
            sends_one = sender == self.rank and int(self.own[band]) >> bit & 1
            return self.undecided[receiver if sends_one else self.rank]
        return self.seat

    def _learn(self, seen: Observation) -> None:
        if self.stage == SEATING and self.seat < 0 and not seen.collided:
            self.seat = seen.band
        elif self.stage == COUNTING and seen.collided:
            self.players += 1
            self.rank += self.step < 2 * self.seat
        elif self.stage == EXPLORING:
            self.own[seen.band] += seen.free
        elif self.stage == SIGNALLING and seen.collided:
            _, receiver, band, bit = self._signal()
            if receiver == self.rank:
                self.pooled[band] += 1 << bit

    def _signal(self) -> tuple[int, int, int, int]:
        """In this round, which rank sends to which, and which bit of which band's sum."""
        number, bit = divmod(self.step, self.phase + 2)
        pair, place = divmod(number, len(self.undecided))
        sender, other = divmod(pair, self.players - 1)
        return sender, other + (other >= sender), self.undecided[place], bit

    def _next_stage(self, band: int) -> None:
        if self.stage == SEATING:
            self.seat = band
            self._begin(COUNTING, 2 * self.bands)
        elif self.stage == COUNTING:
            self.players = min(self.players, self.bands)
            self.rank %= self.players
            self._explore(ceil(log2(self.players)))
        elif self.stage == EXPLORING:
            for each in self.undecided:  # only whole numbers can be sent, so a sum is rounded without bias
                self.own[each] = (self.own[each] + self.rng.random()) // 1
                self.pooled[each] += self.own[each]
            self.pooled_count += self.players * (2 << self.phase)
            self._begin(SIGNALLING, self.players * (self.players - 1) * len(self.undecided) * (self.phase + 2))
        else:
            self._decide()

    def _decide(self) -> None:
        sure = 2 * sqrt(2 * self.log_horizon * self.pooled_count)  # two radii, as a difference of sums
        accepted, undecided = [], []
        for band in self.undecided:
            beats = beaten = 0
            for other in self.undecided:
                beats += self.pooled[band] - self.pooled[other] > sure
                beaten += self.pooled[other] - self.pooled[band] > sure
            if beats >= len(self.undecided) - self.players:
                accepted.append(band)
            elif beaten < self.players:
                undecided.append(band)
        if self.rank < len(accepted):
            self.seat = accepted[self.rank]
            self.rests_until = self.ends - 1
            self._begin(SETTLED, -1)
        else:
            self.undecided = undecided
            self.rank -= len(accepted)
            self.players -= len(accepted)
            self._explore(self.phase + 1)

    def _explore(self, phase: int) -> None:
        self.phase = phase
        self.own = [0.0] * self.bands
        self._begin(EXPLORING, len(self.undecided) * (2 << phase))

    def _begin(self, stage: int, steps: int) -> None:
        self.stage = stage
        self.step = 0
        self.steps = steps
