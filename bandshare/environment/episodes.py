"""An episode in each of some copies of a scenario, played in lock-step on one medium."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np
from gymnasium import spaces

from bandshare.environment.learners import LEVELS, WithLearners
from bandshare.environment.rule_players import RulePlayers
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.block import Actions
from bandshare_channel.medium.round import Medium, RoundArrays
from bandshare_protocol.world.settings import Announcing


class Episodes:
    """Its arrays have an entry for each learner, copy after copy. Rounds with none on the air are played through."""

    def __init__(self, runs: Sequence[WithLearners], medium: Medium, fields: spaces.Dict) -> None:
        self.runs, self.medium, self.fields = runs, medium, fields
        self.users = users = np.concatenate([run.learners + index * run.users for index, run in enumerate(runs)])
        """Each learner's number in the medium."""
        self.groups = np.concatenate([run.group_of[run.learners] for run in runs])
        roster, learning = medium.roster, np.zeros(medium.graph.size, np.bool_)
        learning[users] = True
        self._join, self._leave = roster.join[users], roster.leave[users]
        self._others = None if learning.all() else RulePlayers(runs, medium, ~learning)
        self._talk = (
            _Talk([rule.announce for rule in runs[0].rules], self.groups) if roster.talks[users].any() else None
        )
        self._neighbours = _Neighbours(medium, users) if roster.knows_neighbours[users].any() else None
        self._usual = medium.network.usual_controls()
        self._one_hot = np.eye(medium.world.bands + 1, dtype=np.int8)[:, :-1]  # OFF_AIR takes the last row, of zeros
        self._last: tuple[list[bytes], Actions] | None = None
        self.out_of_rounds = False
        """Whether the last step played the scenario's last round."""
        self._seen = {name: np.zeros((len(users), *space.shape), space.dtype) for name, space in fields.items()}  # type: ignore[misc]
        for name in fields.keys() & LEVELS:  # before its first round a user has measured nothing
            self._seen[name] += fields[name].low  # type: ignore[attr-defined]
        self._blank = dict(self._seen)
        self._read_quality()
        self._wait_for_a_learner()

    @property
    def over(self) -> bool:
        return not np.count_nonzero(self.on_air)

    def step(self, band: Ints, controls: Mapping[str, Floats]) -> Floats:
        """Plays a round, and returns the rewards. Controls that are left out take their usual values."""
        users, on_air, seen = self.users, self.on_air, self._seen
        band = np.where(on_air, band, OFF_AIR)
        played = self._play(band, controls)
        throughput = played.row["throughput"].take(users)
        seen["band"], seen["throughput"] = self._one_hot.take(band, axis=0), self._bounded("throughput", throughput)
        for name in self.fields.keys() & LEVELS:
            seen[name] = np.where(on_air[:, None], self._bounded(name, played.told[name][users]), self._blank[name])
        if self._neighbours:
            seen["neighbours"] = np.multiply(self._neighbours.counts(), on_air[:, None], dtype=np.float32)
        self.out_of_rounds = self.medium.round == self.medium.world.rounds
        self._wait_for_a_learner()
        return played.row["net_throughput"].take(users) if "net_throughput" in played.row else throughput  # type: ignore[no-any-return]

    def observations(self, flat: bool) -> Numbers | dict[str, Numbers]:
        """A learner who was off the air in the last step has seen nothing but the quality."""
        if flat:
            return np.concatenate(list(self._seen.values()), axis=1, dtype=np.float32)
        return {name: values.copy() for name, values in self._seen.items()}

    def names(self) -> list[str]:
        """The name of each learner's user."""
        return [run.graph.name(user) for run in self.runs for user in run.learners.tolist()]

    def _bounded(self, name: str, values: Numbers) -> Numbers:
        """Clipped to the observation space, since a peak of fading can exceed any bound."""
        space, values = self.fields[name], values.astype(np.float32).reshape(len(values), -1)
        return np.minimum(np.maximum(values, space.low[0]), space.high[0])  # type: ignore[attr-defined]

    def _play(self, band: Ints, controls: Mapping[str, Floats]) -> RoundArrays:
        medium, others, actions = self.medium, self._others, self._actions(band, controls)
        sizes = counts = None
        announced = actions.band
        if self._talk or (others and others.said):
            sizes, counts = np.zeros((2, medium.graph.size), np.int32)  # no reward depends on the bytes of a payload
            if self._talk:
                sizes[self.users] = self._talk.announcing(band, medium.round)
            if others and others.said:
                talking, said, announced = list(others.said), others.said.values(), announced.copy()
                sizes[talking], counts[talking] = 1, [len(each.values) for each in said]
                announced[talking] = [each.band for each in said]
        played = medium.play_arrays(actions, sizes, counts)
        if self._neighbours:
            self._neighbours.observe(played.actions, announced, played.links)
        if played.new_quality:
            self._read_quality()
        if others and not medium.finished:
            others.choose(played)
        return played

    def _actions(self, band: Ints, controls: Mapping[str, Floats]) -> Actions:
        """All users' actions. If none changed, it is the last round's object, so that the medium reuses its work."""
        size, second = self.medium.graph.size, None
        everyone = {"band": np.empty(size, np.int64)} | {name: usual.copy() for name, usual in self._usual.items()}
        for name, values in ("band", band), *controls.items():
            everyone[name][self.users] = values
        if others := self._others:
            for name, values in ("band", others.actions.band), *others.actions.controls.items():
                everyone[name][others.users] = values
            if others.actions.second_band is not None:
                second = np.full(size, OFF_AIR)
                second[others.users] = others.actions.second_band
        key = [values.tobytes() for values in (*everyone.values(), second) if values is not None]
        if self._last is None or self._last[0] != key:
            self._last = key, Actions(everyone.pop("band"), second, everyone)  # type: ignore[arg-type]
        return self._last[1]

    def _read_quality(self) -> None:
        medium, users = self.medium, self.users
        if medium.network.local:
            self._seen["quality"] = np.array([medium.quality_for(user) for user in users.tolist()], np.float32)
        else:
            _, firsts, kind = np.unique(medium.roster.knows_quality[users], return_index=True, return_inverse=True)
            self._seen["quality"] = np.array([medium.quality_for(user) for user in users[firsts]], np.float32)[kind]

    def _wait_for_a_learner(self) -> None:
        """Sets `on_air`, the learners who act in the coming step."""
        medium = self.medium
        while True:
            staying = self._leave > (medium.world.rounds if medium.finished else medium.round)
            self.on_air: Bools = staying & (self._join <= medium.round)
            if not self.over or not staying.any():
                return
            self._play(np.full(len(self.users), OFF_AIR), {})


class _Talk:
    """When learners announce their band: by their group's policy, as a station does."""

    def __init__(self, policies: Sequence[Announcing | None], groups: Ints) -> None:
        repeats = [-1 if not each else np.inf if each.on == "every-round" else each.repeats for each in policies]
        heartbeats = [(each and each.heartbeat) or np.inf for each in policies]
        self.repeats, self.heartbeat = np.array(repeats)[groups], np.array(heartbeats)[groups]
        self.band: Ints = np.full(len(groups), OFF_AIR)
        self.changed_in, self.said_in = np.zeros((2, len(groups)), np.int64)

    def announcing(self, band: Ints, round_: int) -> Bools:
        self.changed_in, self.band = np.where(band != self.band, round_, self.changed_in), band
        due = (round_ - self.changed_in <= self.repeats) | (round_ - self.said_in >= self.heartbeat)
        self.said_in = np.where(due, round_, self.said_in)
        return np.asarray(due & (band != OFF_AIR))


class _Neighbours:
    """The bands on which learners sensed their neighbours, or else last heard them."""

    def __init__(self, medium: Medium, users: Ints) -> None:
        self.users, self.size, self.width = users, medium.graph.size, medium.world.bands + 1
        listeners, self.senders, _ = medium.graph.links
        self.first_cell = listeners * self.width + 1
        self.sensing = np.flatnonzero(medium.roster.needs.get("sensed", np.zeros(self.size, np.bool_))[listeners])
        self.band = np.full(len(listeners), OFF_AIR)
        """What the listener of each link believes."""
        self.second_bands: Ints = np.empty(0, np.int64)
        """The cells of the second bands that were sensed."""
        self.on_the_way: deque[Ints] = deque(maxlen=medium.world.peer_links.delay + 1)

    def observe(self, actions: Actions, announced: Ints, links: Ints | None) -> None:
        if links is not None:
            self.on_the_way.append(announced)
            self.band[links] = self.on_the_way[0].take(self.senders.take(links))
        if len(self.sensing):
            sensed, self.second_bands = self.senders.take(self.sensing), self.second_bands[:0]
            sent = actions.as_sensed()
            self.band[self.sensing] = sent.band.take(sensed)
            if sent.second_band is not None:
                self.second_bands = self.first_cell[self.sensing] + sent.second_band.take(sensed)

    def counts(self) -> Ints:
        """[learner, band]."""
        cells = np.concatenate((self.first_cell + self.band, self.second_bands))
        return np.bincount(cells, None, self.size * self.width).reshape(self.size, -1)[self.users, 1:]
