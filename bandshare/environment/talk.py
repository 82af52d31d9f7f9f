"""When learners announce."""

from collections.abc import Sequence

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_protocol.world.settings import Announcing


class LearnersTalk:
    """Learners announce their band and any message, by their group's policy."""

    def __init__(self, policies: Sequence[Announcing | None], groups: Ints) -> None:
        self._policies = [
            (policy, groups == group) for group, policy in enumerate(policies) if policy and group in groups
        ]
        self._band: Ints = np.full(len(groups), OFF_AIR)
        self._message: Floats = np.full(len(groups), np.nan)
        self._changed_in = np.zeros(len(groups), np.int64)
        self._sent_in = np.zeros(len(groups), np.int64)

    def announcing(self, band: Ints, message: Floats, round_: int) -> Bools:
        self._changed_in[(band != self._band) | (message != self._message)] = round_
        self._band = band
        self._message = message
        due = np.zeros(len(band), np.bool_)
        for policy, members in self._policies:
            due |= members & policy.is_due(round_ - self._changed_in, round_ - self._sent_in)
        self._sent_in[due] = round_
        return np.asarray(due & (band != OFF_AIR))
