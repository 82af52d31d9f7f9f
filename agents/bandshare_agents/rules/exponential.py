"""Exponential learning.

Source: M. Azarafrooz and R. Chandramouli, "Distributed Learning in Secondary Spectrum Sharing Graphical Game", IEEE
GLOBECOM, 2011, DOI 10.1109/GLOCOM.2011.6134250, Algorithm 1, equations 2, 5 and 6, and section III.

The paper does not say how cheating is detected, so the score z and its two thresholds are this project's.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from math import log, sqrt
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bandshare_agents.forgetting import ForgetsNeighbours, discount, retention
from bandshare_agents.neighbourhood import Neighbourhood
from bandshare_agents.rule import Observation
from bandshare_agents.softmax import draw_softmax
from bandshare_agents.tuning import NOT_TUNED, Tuned
from bandshare_protocol.arithmetic import sum_in_order
from bandshare_protocol.validation import problem
from bandshare_protocol.wire.actions import Announcement, Choice
from bandshare_protocol.world.fields import explained

LearningRate = Annotated[
    Annotated[float, Field(ge=0)] | Literal["proposition-1"], explained('Use a number from 0 up, or "proposition-1".')
]


class Suspicion:
    """A score z for each neighbour: it rises by 1 when its bands differ from its announcement, and else falls.

    A neighbour that was never heard has promised nothing. Announcements that come late are compared with the
    round they were made in, or else every honest user that moves would look like a cheater. On a user's own clock
    some come a round later than others, so all wait for the latest.
    """

    def __init__(self, forgiveness: float) -> None:
        self.forgiveness = forgiveness
        self.scores: dict[int, float] = {}
        """Only those above 0."""
        self.announced: dict[int, int] = {}
        self._promised: dict[int, int] = {}
        """The same, as it stood in the round that was last judged."""
        self._waiting: list[Announcement] = []
        self._sensed: deque[tuple[int, Mapping[int, Sequence[int]]]] = deque()
        self._delay = 0

    def update(self, round_: int, heard: Sequence[Announcement], sensed: Mapping[int, Sequence[int]]) -> None:
        for announcement in heard:
            self.announced[announcement.sender] = announcement.band
            self._delay = max(self._delay, round_ - announcement.round)
        self._waiting += heard
        self._sensed.append((round_, sensed))
        while len(self._sensed) > self._delay:
            self._judge(*self._sensed.popleft())

    def _judge(self, round_: int, sensed: Mapping[int, Sequence[int]]) -> None:
        self._promised.update((said.sender, said.band) for said in self._waiting if said.round <= round_)
        self._waiting = [said for said in self._waiting if said.round > round_]
        scores = self.scores
        for neighbour, bands in sensed.items():
            promised = self._promised.get(neighbour)
            if promised is not None and (len(bands) > 1 or bands[0] != promised):
                scores[neighbour] = scores.get(neighbour, 0.0) + 1
            elif neighbour in scores:
                scores[neighbour] -= self.forgiveness
                if scores[neighbour] <= 0:
                    del scores[neighbour]


class Exponential(ForgetsNeighbours):
    """Announces its band, scores every band against its neighbours', and draws from the softmax of the scores."""

    class Parameters(ForgetsNeighbours.Parameters):
        gamma: Annotated[LearningRate, Tuned(0.01, 30, log=True)] = Field(
            1.0,
            title="Learning rate γ",
            description='The learning rate Γ, or "proposition-1" for the rate that bounds regret.',
        )
        punish: Annotated[bool, NOT_TUNED] = Field(
            True, description="Whether a user that senses punishes a neighbour that cheats."
        )
        accuse_at: Annotated[int, NOT_TUNED] = Field(
            15, ge=1, description="The score z from which a neighbour's weight is negative."
        )
        jam_at: Annotated[int, NOT_TUNED] = Field(25, ge=1, description="The score z from which a neighbour is jammed.")
        forgiveness: Annotated[float, NOT_TUNED] = Field(1.0, ge=0, description="How much z falls in an honest round.")

        @model_validator(mode="after")
        def _accuses_before_jamming(self) -> Self:
            if self.jam_at < self.accuse_at:
                raise problem("jam_at", f"{self.jam_at} is below accuse_at. Use at least {self.accuse_at}.")
            return self

    parameters: Parameters
    needs = ("quality",)
    assumes = ("anti-coordination", "steady-neighbours")
    quality_is_optional = True
    talks = True

    def start(self) -> Choice:
        self.scores = [0.0] * self.bands
        self.played_quality = self.quality
        memory = self.parameters.memory
        self.retained = retention(memory)
        self.neighbourhood = Neighbourhood(self.neighbours, self.weights, self.bands, self.band_edges, memory)
        self.suspicion = Suspicion(self.parameters.forgiveness)
        self.gamma = self._proposition_1() if isinstance(self.parameters.gamma, str) else self.parameters.gamma
        return self.rng.choices(range(self.bands), self.quality)[0]

    def choose(self, seen: Observation) -> Choice:
        jammed_band = None
        if seen.sensed is not None and self.parameters.punish:
            self.suspicion.update(seen.round, seen.heard, seen.sensed)
            jammed_band = self._punish(seen.sensed)
        else:
            self.neighbourhood.observe(seen)
        # Eq. 5 scores the round that was played, and `quality` is already that of the next.
        scores = self.scores
        if self.retained < 1:
            discount(scores, self.retained)
        quality = self.played_quality
        self.played_quality = self.quality
        for band, links in enumerate(self.neighbourhood.clear):
            scores[band] += quality[band] * links
        return draw_softmax(self.rng, scores, self.gamma) if jammed_band is None else jammed_band

    def _punish(self, sensed: Mapping[int, Sequence[int]]) -> int | None:
        """Turn the weights of the accused negative, and return the band to jam, if any."""
        accuse_at = self.parameters.accuse_at
        jam_at = self.parameters.jam_at
        accused = {other: z for other, z in self.suspicion.scores.items() if z >= accuse_at and other in sensed}
        # The weight −∞ would make the scores NaN, so a jammed neighbour is left out of them.
        self.neighbourhood.sense(
            sensed, {other: accuse_at - 1 - z if z < jam_at else 0 for other, z in accused.items()}
        )
        worst = max(sorted(accused), key=accused.__getitem__, default=None)
        if worst is None or accused[worst] < jam_at:
            return None
        return self.suspicion.announced[worst]

    def _proposition_1(self) -> float:
        """Γ = √(8 ln B / T) / (L d), where L d is the most that a round can pay. The paper misprints it."""
        most = max(self.quality) * sum_in_order(map(abs, self.weights))
        return sqrt(8 * log(self.bands) / (self.rounds - self.joined)) / most if most else 0.0
