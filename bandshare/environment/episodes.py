"""An episode in each of some copies of a scenario, played in lock-step on one medium."""

from collections.abc import Mapping, Sequence

import numpy as np
from gymnasium import spaces

from bandshare.environment.learners import LEVELS, WithLearners
from bandshare.environment.neighbours import LearnersTalk, NeighbourCounts
from bandshare.environment.rule_players import RulePlayers
from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.medium.round import Medium, Played


class Episodes:
    """Its arrays have an entry for each learner, copy after copy. Rounds with none on the air are played through."""

    def __init__(self, runs: Sequence[WithLearners], medium: Medium, fields: spaces.Dict) -> None:
        self.runs = runs
        self.medium = medium
        self.fields = fields
        self.users = users = np.concatenate([run.learners + index * run.users for index, run in enumerate(runs)])
        """Each learner's number in the medium."""
        self.groups = np.concatenate([run.group_of[run.learners] for run in runs])
        self._size = medium.network.graph.size
        self._rounds = medium.network.world.rounds
        roster = medium.roster
        self._join = roster.join[users]
        self._leave = roster.leave[users]
        learning = np.zeros(self._size, np.bool_)
        learning[users] = True
        self._others = None if learning.all() else RulePlayers(runs, medium, ~learning)
        policies = [rule.announce for rule in runs[0].rules]
        self._talk = LearnersTalk(policies, self.groups) if roster.talks[users].any() else None
        self._neighbours = NeighbourCounts(medium, users) if roster.knows_neighbours[users].any() else None
        self._usual = medium.network.usual_controls()
        self._silence = Announcements.none(self._size)
        bands = medium.network.world.bands
        self._one_hot = np.eye(bands + 1, dtype=np.int8)[:, :-1]  # OFF_AIR takes the last row, of zeros
        self._last: tuple[tuple[bytes, ...], Actions] | None = None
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
        users = self.users
        on_air = self.on_air
        seen = self._seen
        band = np.where(on_air, band, OFF_AIR)
        played = self._play(band, controls)
        throughput = played.row["throughput"].take(users)
        seen["band"] = self._one_hot.take(band, axis=0)
        seen["throughput"] = self._bounded("throughput", throughput)
        for name in self.fields.keys() & LEVELS:
            seen[name] = np.where(on_air[:, None], self._bounded(name, played.told[name][users]), self._blank[name])
        if self._neighbours:
            seen["neighbours"] = np.multiply(self._neighbours.counts(), on_air[:, None], dtype=np.float32)
        self.out_of_rounds = self.medium.round == self._rounds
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
        space = self.fields[name]
        values = values.astype(np.float32).reshape(len(values), -1)
        return np.minimum(np.maximum(values, space.low[0]), space.high[0])  # type: ignore[attr-defined]

    def _play(self, band: Ints, controls: Mapping[str, Floats]) -> Played:
        others = self._others
        actions = self._actions(band, controls)
        announcements, announced_bands = self._announce(actions)
        played = self.medium.play(actions, announcements)
        if self._neighbours:
            self._neighbours.observe(played, announced_bands)
        if played.quality_changes:
            self._read_quality()
        if others and not self.medium.finished:
            others.choose(played)
        return played

    def _announce(self, actions: Actions) -> tuple[Announcements, Ints]:
        """Also returns the band that each user names. No reward depends on a payload's bytes, so each has 1."""
        said = self._others.said if self._others else {}
        if not (self._talk or said):
            return self._silence, actions.band
        announcements = Announcements.none(self._size)
        bands = actions.band
        if said:
            talking = list(said)
            announcements.sizes[talking] = 1
            announcements.counts[talking] = [len(each.values) for each in said.values()]
            bands = bands.copy()
            bands[talking] = [each.band for each in said.values()]
        if self._talk:
            announcements.sizes[self.users] = self._talk.announcing(actions.band[self.users], self.medium.round)
            if self._others:
                self._others.overhear(announcements.sizes > 0, bands)
        return announcements, bands

    def _actions(self, band: Ints, controls: Mapping[str, Floats]) -> Actions:
        """All users' actions. If none changed, it is the last round's object, so that the medium reuses its work."""
        size = self._size
        second = None
        everyone = {"band": np.empty(size, np.int64)} | {name: usual.copy() for name, usual in self._usual.items()}
        for name, values in ("band", band), *controls.items():
            everyone[name][self.users] = values
        if others := self._others:
            theirs = others.actions
            for name, values in ("band", theirs.band), *theirs.controls.items():
                everyone[name][others.users] = values
            if theirs.second_band is not None:
                second = np.full(size, OFF_AIR)
                second[others.users] = theirs.second_band
        actions = Actions(everyone.pop("band"), second, everyone)  # type: ignore[arg-type]
        key = actions.key()
        if self._last is None or self._last[0] != key:
            self._last = key, actions
        return self._last[1]

    def _read_quality(self) -> None:
        medium = self.medium
        users = self.users
        if medium.network.local:
            self._seen["quality"] = np.array([medium.outcomes.quality_for(user) for user in users.tolist()], np.float32)
        else:
            _, firsts, kind = np.unique(medium.roster.knows_quality[users], return_index=True, return_inverse=True)
            self._seen["quality"] = np.array([medium.outcomes.quality_for(user) for user in users[firsts]], np.float32)[
                kind
            ]

    def _wait_for_a_learner(self) -> None:
        """Sets `on_air`, the learners who act in the coming step."""
        medium = self.medium
        while True:
            staying = self._leave > (self._rounds if medium.finished else medium.round)
            self.on_air: Bools = staying & (self._join <= medium.round)
            if not self.over or not staying.any():
                return
            self._play(np.full(len(self.users), OFF_AIR), {})
