"""Steps ns-3 through one plan after another.

Each plan starts afresh, so what it gives depends only on its text and on how long it has been played. That is all the
state there is: the process can be ended at any time, and a new one catches up.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.ns3.build import built_program
from bandshare_channel.models.ns3.plan import Plan
from bandshare_channel.models.ns3.process import Ns3Process

PACKET_BITS = 12_000


class Round(NamedTuple):
    """Of the plan's networks and their stations."""

    back_offs: Ints
    """[network, 2]: its contention window at the end, and the slots that it has still to wait."""
    station_mbps: Floats


class Simulation:
    def __init__(self, seconds: float, patience: float) -> None:
        """`seconds` are simulated in each round. ns-3 counts as hung after `patience` without any progress."""
        self._seconds = seconds
        self._patience = patience
        self._plan = Plan("", 0)
        self._rounds = 0
        """Of this plan, so far."""
        self._process: Ns3Process | None = None

    def begin(self, plan: Plan) -> None:
        self._plan = plan
        self._rounds = 0

    def play(self, still_working: Callable[[], None] = lambda: None) -> Round:
        try:
            answer = self._answer(still_working)
        except BaseException:  # also an interruption leaves it in the middle of a round
            self.close()
            raise
        self._rounds += 1
        back_offs, packets = np.split(np.array(answer, np.int64), [2 * self._plan.networks])
        return Round(back_offs.reshape(-1, 2), packets * PACKET_BITS / self._seconds / 1e6)

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def _answer(self, still_working: Callable[[], None]) -> list[str]:
        play = f"play {self._seconds!r}\n"
        if self._process and self._rounds:
            return self._process.ask(play, "played", still_working)
        if self._process:
            self._process.ask("again\n", "ready", still_working)
        else:
            self._process = Ns3Process(built_program(still_working), self._patience)
            self._process.ask("", "ready", still_working)
        answer = self._process.ask(self._plan.text + play, "played", still_working)
        for _ in range(self._rounds):
            answer = self._process.ask(play, "played", still_working)
        return answer

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process": None}
