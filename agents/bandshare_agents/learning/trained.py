"""The rule `policy` for one file."""

from math import log
from pathlib import Path
from typing import Any, ClassVar

from bandshare_agents.learning.network import Network, network_in  # isort: skip  (it must come before NumPy)

import numpy as np

from bandshare_agents.learning.layout import BAND, MAX_THROUGHPUT, MESSAGE, SENSED, SENT, THROUGHPUT
from bandshare_agents.learning.moves import Moves
from bandshare_agents.learning.observer import Array, Observer, Values
from bandshare_agents.learning.surroundings import NOTHING, Surroundings, is_about_others, message_in
from bandshare_agents.rule import PUBLIC_FACTS, Observation
from bandshare_agents.rules.policy import Policy
from bandshare_protocol.wire.actions import Action, Choice

THIS_USER = np.array([0])


class Trained(Policy):
    """A subclass names its file, which says what the rule needs and whether it talks."""

    network: ClassVar[Network]

    def __init_subclass__(cls, file: Path) -> None:
        super().__init_subclass__()
        cls.network = network_in(file.read_bytes())
        layout = cls.network.layout
        cls.needs = layout.needs
        cls.optional_needs = () if layout.unit is None else (SENT,)
        cls.quality_is_optional = False
        cls.talks = layout.announce is not None
        cls.announcing = layout.announce or cls.announcing

    def start(self) -> Choice:
        layout = self.network.layout
        self._observer = Observer(layout, 1)
        self._moves = Moves(layout)
        self._chosen_controls = [field.name for field in layout.chosen_controls]
        about_others = [feature for feature in layout.features if is_about_others(feature)]
        self._surroundings = None
        if about_others:
            listeners = np.zeros(len(self.neighbours), np.int64)
            self._surroundings = Surroundings(about_others, self.bands, listeners, np.array([layout.senses]))
        self._link_to = {neighbour: link for link, neighbour in enumerate(self.neighbours)}
        self._lists = {feature.name: feature.listed_by for feature in about_others if feature.name in self.needs}
        self._told = [name for name in self.needs if name not in (*PUBLIC_FACTS, SENSED, *self._lists)]
        self._observer.begin(self._known_in_advance(self.joined), THIS_USER)
        return self._decide()

    def choose(self, seen: Observation) -> Choice:
        values = {**self.network.layout.held, **self._chosen, **self._known_in_advance(seen.round + 1)}
        values[BAND] = seen.band
        values[THROUGHPUT] = getattr(seen, SENT, seen.throughput) if self.optional_needs else seen.throughput
        for name in self._told:
            values[name] = getattr(seen, name)
        if self._surroundings:
            values |= self._of_others(self._surroundings, seen)
        self._observer.add(values)
        return self._decide()

    def announce(self, band: int) -> int | tuple[int, tuple[float]]:
        return (band, (self._chosen[MESSAGE],)) if MESSAGE in self._chosen else band

    def _known_in_advance(self, round_: int) -> dict[str, Any]:
        return {
            "quality": self.quality,
            "round": round_ / self.rounds,
            "user": self.user,
            "users": self.users if "users" in self.needs else None,
            MAX_THROUGHPUT: self.max_throughput,
        }

    def _of_others(self, surroundings: Surroundings, seen: Observation) -> Values:
        if seen.heard:
            heard = ((self._link_to[said.sender], said.band, message_in(said.values)) for said in seen.heard)
            surroundings.hear(*map(np.array, zip(*heard, strict=True)))
        lists = {name: np.array(getattr(seen, name)) for name, listed_by in self._lists.items() if listed_by}
        if SENSED in self.needs:
            lists[SENSED] = np.full((len(self.neighbours), 2), NOTHING)
            for neighbour, bands in (seen.sensed or {}).items():
                lists[SENSED][self._link_to[neighbour], : len(bands)] = bands
        stations = [len(lists[name]) for name, listed_by in self._lists.items() if listed_by == "station"]
        return surroundings.values(lists, np.zeros(max(stations, default=0), np.int64))

    def _decide(self) -> Choice:
        scores = self.network.scores(self._observer.flat())
        if np.isnan(scores).any():
            raise ValueError("The network gave a score that is not a number. Train it again")
        if not self.parameters.greedy:
            scores = scores + self._gumbel_noise(scores.size)
        self._chosen = {name: values.item() for name, values in self._moves.by_scores(scores).items()}
        band = int(self._chosen.get(BAND, 0))
        controls = {name: self._chosen[name] for name in self._chosen_controls}
        return Action(band, **controls) if controls else band

    def _gumbel_noise(self, count: int) -> Array:
        """With it, the highest score is a draw from the softmax."""
        return np.array([-log(self.rng.expovariate(1)) for _ in range(count)])
