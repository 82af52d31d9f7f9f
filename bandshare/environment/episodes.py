"""An episode in each of some copies of a scenario, played in lock-step on one medium."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from bandshare.environment.learners import WithLearners
from bandshare.environment.rewards import AIR_BITS, OWN
from bandshare.environment.rule_players import RulePlayers
from bandshare.environment.talk import LearnersTalk
from bandshare_agents.learning.layout import BAND, MESSAGE, THROUGHPUT, Layout
from bandshare_agents.learning.surroundings import NOTHING, Surroundings, is_about_others, message_in
from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.medium.round import Medium, Played

Chosen = Mapping[str, Numbers]
"""The learners' bands, any of their controls, and any messages. A control that is left out has its usual value."""


class Episodes:
    """Its arrays have an entry for each learner, copy after copy. Rounds with none on the air are played through."""

    def __init__(self, runs: Sequence[WithLearners], medium: Medium, layouts: Mapping[int, Layout]) -> None:
        """`layouts` are by group. Their features differ at most in the controls."""
        first = next(iter(layouts.values()))
        features = first.features
        self._observes_what_was_sent = first.unit is not None
        self.medium = medium
        self.users = users = np.concatenate([run.learners + index * run.users for index, run in enumerate(runs)])
        """Each learner's number in the medium."""
        graph = medium.network.graph
        roster = medium.roster
        self._size = graph.size
        self._are_everyone = np.array_equal(users, np.arange(graph.size))
        self._rounds = medium.network.world.rounds
        self._join = roster.join[users]
        self._leave = roster.leave[users]
        self._comings_and_goings = {*self._join.tolist(), *self._leave.tolist()}
        learning = np.zeros(self._size, np.bool_)
        learning[users] = True
        self._others = None if learning.all() else RulePlayers(runs, medium, ~learning)
        groups = np.concatenate([run.group_of[run.learners] for run in runs])
        policies = [rule.announce for rule in runs[0].rules]
        self._talk = LearnersTalk(policies, groups) if roster.talks[users].any() else None
        self._on_the_way: deque[tuple[Ints, Floats]] = deque(maxlen=medium.network.world.peer_links.delay + 1)
        """The bands and messages that users named in the last rounds."""
        self._surroundings = None
        if about_others := [feature for feature in features if is_about_others(feature)]:
            has_lists = any(feature.listed_by == "neighbour" for feature in about_others)
            listeners = graph.links[0] if has_lists or roster.knows_neighbours.any() else np.empty(0, np.int64)
            senses = np.zeros(self._size, np.bool_)
            senses[users] = [layouts[group].senses for group in groups.tolist()]
            self._surroundings = Surroundings(about_others, medium.network.world.bands, listeners, senses)
        self._reads_quality = any(feature.name == "quality" for feature in features)
        self._usual = medium.network.usual_controls()
        self._silence = Announcements.none(self._size)
        self._last: tuple[tuple[bytes, ...], Actions] | None = None
        self.out_of_rounds = False
        """Whether the last step played the scenario's last round."""
        self._read_quality()
        self._wait_for_a_learner()

    def step(self, chosen: Chosen) -> None:
        """Plays a round. A learner who is off the air has the band OFF_AIR."""
        medium = self.medium
        self._played = played = self._play(chosen)
        throughput = played.row[THROUGHPUT] if self._observes_what_was_sent else played.told_throughputs
        self._told: dict[str, Numbers] = {THROUGHPUT: throughput, **played.told}
        if self._surroundings:
            self._told |= self._surroundings.values(played.told, medium.network.graph.station_owners)
        self.out_of_rounds = medium.round == self._rounds
        if medium.finished or medium.round in self._comings_and_goings:
            self._wait_for_a_learner()

    def told(self, name: str) -> Numbers:
        """What the learners were told of the last step, with lists at their fixed length."""
        return self._of_learners(self._told[name])

    def result(self, name: str) -> Numbers:
        """Of the last step, for a reward."""
        row = self._played.row
        if name == OWN:
            return self._of_learners(row[OWN if OWN in row else THROUGHPUT])
        if name == AIR_BITS and name not in row:
            return np.zeros(len(self.users))
        return self._of_learners(row[name] if name in row else self._played.told[name])

    def _of_learners(self, values: Numbers) -> Numbers:
        return values if self._are_everyone else values.take(self.users, axis=0)

    def _play(self, chosen: Chosen) -> Played:
        medium = self.medium
        others = self._others
        actions = self._actions(chosen)
        played = medium.play(actions, self._announce(actions, chosen.get(MESSAGE)))
        if self._surroundings and self._talk and played.heard is not None:
            senders = medium.network.graph.links[1].take(played.heard)
            bands, messages = self._on_the_way[0]
            self._surroundings.hear(played.heard, bands.take(senders), messages.take(senders))
        if played.quality_changes:
            self._read_quality()
        if others and not medium.finished:
            others.choose(played)
        return played

    def _announce(self, actions: Actions, message: Floats | None) -> Announcements:
        """No reward depends on a payload's bytes, so each has 1."""
        said = self._others.said if self._others else {}
        if not (self._talk or said):
            return self._silence
        announcements = Announcements.none(self._size)
        bands = actions.band
        messages = np.full(self._size, float(NOTHING))
        if said:
            talking = list(said)
            announcements.sizes[talking] = 1
            announcements.counts[talking] = [len(each.values) for each in said.values()]
            bands = bands.copy()
            bands[talking] = [each.band for each in said.values()]
            messages[talking] = [message_in(each.values) for each in said.values()]
        if self._talk:
            messages[self.users] = NOTHING if message is None else message
            announcing = self._talk.announcing(bands[self.users], messages[self.users], self.medium.round)
            announcements.sizes[self.users] = announcing
            announcements.counts[self.users] = announcing * (message is not None)
            self._on_the_way.append((bands, messages))
            if self._others:
                self._others.overhear(announcements.sizes > 0, bands, None if message is None else messages)
        return announcements

    def _actions(self, chosen: Chosen) -> Actions:
        """All users' actions. If none changed, it is the last round's object, so that the medium reuses its work."""
        if self._are_everyone:
            actions = Actions(chosen[BAND], None, {name: chosen.get(name, each) for name, each in self._usual.items()})
        else:
            actions = self._among_others(chosen)
        if self.medium.network.traits.keeps_state:
            return actions
        key = actions.key()
        if self._last is None or self._last[0] != key:
            self._last = key, actions
        return self._last[1]

    def _among_others(self, chosen: Chosen) -> Actions:
        second = None
        everyone: dict[str, Numbers] = {name: usual.copy() for name, usual in self._usual.items()}
        everyone[BAND] = np.empty(self._size, np.int64)
        for name in everyone.keys() & chosen.keys():
            everyone[name][self.users] = chosen[name]
        if others := self._others:
            theirs = others.actions
            for name, values in (BAND, theirs.band), *theirs.controls.items():
                everyone[name][others.users] = values
            if theirs.second_band is not None:
                second = np.full(self._size, OFF_AIR)
                second[others.users] = theirs.second_band
        return Actions(everyone.pop(BAND), second, everyone)

    def _read_quality(self) -> None:
        """Sets `quality`, of the coming round."""
        if not self._reads_quality:
            return
        quality_for = self.medium.outcomes.quality_for
        if self.medium.network.local:
            self.quality: Floats = np.array([quality_for(user) for user in self.users.tolist()])
        else:
            knows = self.medium.roster.knows_quality[self.users]
            _, firsts, kind = np.unique(knows, return_index=True, return_inverse=True)
            self.quality = np.array([quality_for(user) for user in self.users[firsts]])[kind]

    def _wait_for_a_learner(self) -> None:
        """Sets `on_air`, the learners who act in the coming step, and `over`."""
        medium = self.medium
        while True:
            staying = self._leave > (self._rounds if medium.finished else medium.round)
            self.on_air: Bools = staying & (self._join <= medium.round)
            self.over = not self.on_air.any()
            if not self.over or not staying.any():
                return
            self._play({BAND: np.full(len(self.users), OFF_AIR)})
