"""The medium: takes everyone's choices for a round, and says what came of them. Every engine uses this one."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers, Reused
from bandshare_channel.block import Actions, Row
from bandshare_channel.medium.by_user import Choices, Teller, actions_of
from bandshare_channel.medium.peer_links import Air, left_for_data
from bandshare_channel.medium.sensing import Sensing
from bandshare_channel.network import Network, Roster
from bandshare_channel.own_model_checks import MemoryCheck
from bandshare_channel.world.graph import MAX_EDGES
from bandshare_channel.world.primaries import Schedule, primaries_of
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.settings import quality_of

ROUNDS_DRAWN_AHEAD = 128
CELLS_DRAWN_AHEAD = 1 << 20
"""Runs times rounds times bands. Runs side by side draw further ahead, since each run's stream costs a call."""

Announced = Mapping[int, tuple[int, int]]
"""For each user who announced, the bytes of the payload and the count of numbers in it."""


@dataclass(slots=True)
class RoundArrays:
    row: Row
    links: Ints | None
    """The rising indices into `graph.links` whose announcement of `delay` rounds ago arrives now. It is the very
    same object for as long as they stay the same, and None if nobody talks."""
    told: dict[str, Numbers]
    """Each field of the outcome that somebody needs, for all users. "sensed" is left out: it is in the actions."""
    new_quality: bool
    """Whether the coming round has another public quality."""
    actions: Actions
    """With every control, and with the blocked users marked."""


@dataclass(slots=True)
class PlayedRound:
    """A round's results by user and in Python's own types, which is how stations take them."""

    heard: list[list[int]] | None
    """For each user, the neighbours whose announcement of `delay` rounds ago reached it. None if nobody talks."""
    told: dict[int, dict[str, Any]]
    """For each user who needs further fields of the outcome, their values."""
    new_quality: bool
    row: Row

    @property
    def throughputs(self) -> Sequence[float]:
        """A view and not a list, since in a settled run few users look at theirs."""
        return self.row["throughput"].data  # type: ignore[no-any-return]


class Medium:
    def __init__(self, network: Network, roster: Roster) -> None:
        world, graph = self.world, self.graph = network.world, network.graph
        self.network, self.roster, self.game = network, roster, network.new_game()
        self.round = 0
        """The round that is to be played next."""
        self.finished = False
        self._schedule = Schedule(world)
        self._measured = world.spectrum.feedback == "measured" and world.radio is None and not network.pays_as_expected
        self._rng = network.rng("mac")
        self._primaries = [primaries_of(run.world, run.replay) for run in network.runs if self._measured]
        further = min(world.rounds, CELLS_DRAWN_AHEAD // (graph.runs * world.bands)) if network.joined else 0
        self._ahead = max(ROUNDS_DRAWN_AHEAD, further)
        self._air = Air(self.game.model, roster.talks) if roster.talks.any() else None
        by_user = network.local or world.spectrum.has_errors or (self._air and self._air.radio_model)
        self._by_slots = self._measured and self.game.model.by_slots and not network.own_model
        self._may_block = not self._schedule.ever_free.all() or bool(network.local and network.local.blocks_for_good)
        self._sensing = Sensing(network) if by_user else None
        self._sensing_expects: Any = self._sensing and Reused(self._sensing.expected)
        self._priced, self._own_model = world.prices.charged, network.own_model
        self._tells_collisions = network.own_model and self.game.model.outcomes().get("collided") is False
        self._memory = MemoryCheck(self.game, world.rounds)
        self._last_round, self._stops = world.rounds - 1, world.stop is not None
        self.repeats = not (self._measured or self._air or self._priced or self._stops)
        """Whether the same choices under the same availability give the same round."""
        self._usual_controls, self._teller = network.usual_controls(), Teller(self.game.model, roster.needs)
        self._choices: Choices = []
        self._actions = self._given = self._chosen = Actions(np.full(graph.size, OFF_AIR))
        self._announced: Announced = {}
        self._sizes = self._counts = self._silence = np.zeros(graph.size, np.int32)
        self._heard: tuple[Ints | None, list[list[int]] | None] = None, None
        self._outcomes = [name for name in roster.needs if name != "sensed"]
        listed = self.game.model.outcomes() if self._outcomes else {}
        self._recorded = [name for name in self._outcomes if not listed[name]]
        self._known: dict[str, Any] = {}
        """What has been worked out for the present actions and availability."""
        self._options: Floats | None = None
        self._still_rounds = 0
        self._phase, self._equal = -1, quality_of([1.0] * world.bands)
        changed = network.schedule.last_change(world.rounds) if world.stop else 0
        self._last_event = max(roster.join.max(), roster.leave[roster.leave < world.rounds].max(initial=changed))
        """The stop rule waits for all that the scenario has yet to bring."""
        self._look_ahead()

    @classmethod
    def side_by_side(cls, runs: Sequence[tuple[Network, Roster]]) -> "Medium | None":
        """One medium for several seeds of one experiment, or None if they have to be played one by one.

        Of N users each, run r has those from r·N on. It keeps its own random streams, and gets the very rounds that it
        would get alone.
        """
        networks, rosters = zip(*runs, strict=True)
        world = networks[0].world
        if networks[0].own_model or world.stop or world.radio or any(map(_takes_a_sample, networks)):
            return None
        if any(roster.needs.keys() != rosters[0].needs.keys() for roster in rosters):
            return None
        network, roster = Network.side_by_side(networks), Roster.side_by_side(rosters)
        if network is None or (roster.knows_neighbours.any() and network.graph.edge_count > MAX_EDGES):
            return None
        try:
            return cls(network, roster)
        except InputError:  # too large together. What is wrong with a run shows when it is played alone
            return None

    def quality_for(self, user: int) -> tuple[float, ...]:
        """The public quality in the round that is to be played. To a user who is not told it, all bands are equal."""
        if not self.roster.knows_quality[user]:
            return self._equal
        local = self.network.local
        return quality_of((self._schedule.spectra[self._phase] * local.idle[user]).tolist()) if local else self._quality

    def play(self, choices: Choices, announced: Announced, measured: list[float] | None = None) -> PlayedRound:
        """Radios pass their throughputs as `measured`. No argument and no result may be altered afterwards."""
        if choices is not self._choices and choices != self._choices:
            self._chosen = actions_of(choices, self._usual_controls)
        self._choices = choices
        if self._air and announced != self._announced:
            self._announced, (self._sizes, self._counts) = announced, np.zeros((2, self.graph.size), np.int32)
            if users := list(announced):
                self._sizes[users], self._counts[users] = zip(*announced.values(), strict=True)
        played = self.play_arrays(self._chosen, self._sizes, self._counts, measured)
        if played.links is not None and played.links is not self._heard[0]:
            self._heard = played.links, self._teller.senders(played.links)
        told = self._teller.told(played.told, played.actions) if self.roster.needs else {}
        return PlayedRound(self._heard[1], told, played.new_quality, played.row)

    def play_arrays(
        self,
        actions: Actions,
        sizes: Ints | None = None,
        counts: Ints | None = None,
        measured: list[float] | None = None,
    ) -> RoundArrays:
        """`sizes` are the bytes of each user's announcement, or 0, and `counts` the numbers in it.

        Controls that are left out take their usual values. What is the very same object as in the last round is not
        worked on again, so no argument and no result may be altered afterwards.
        """
        previous = self._actions.band
        if actions is not self._given:
            self._given, self._actions, self._known = actions, self._completed(actions), {}
        actions, free = self._actions, self._free[self.round % self._ahead] if self._measured else None
        row: Row = {"band": actions.band}
        links = found_free = None
        felt = self._with_blocked() if self._may_block else actions
        if self._air:
            silence = self._silence
            links = self._air.carry(silence if sizes is None else sizes, silence if counts is None else counts, felt)
            row |= self._air.columns
        if measured is not None:
            throughput: Floats = np.array(measured, np.float64)
        elif self._by_slots:
            assert free is not None
            throughput, drawn = self.game.model.play_slots(free, actions, self._left_for_data(), self._rng)
            found_free = self._sensing.found_free(drawn, actions) if self._sensing else None
        elif self._sensing:
            throughput, found_free = self._by_user(self._sensing, free)
        elif free is not None:
            throughput = self.game.measured(self._availability, free, actions, self._rng)
        else:
            throughput = self._expected()
        row["throughput"] = throughput
        if actions.controls:
            row |= {name: values * actions.on_air for name, values in actions.controls.items()}
        if actions.second_band is not None:
            row["second_band"] = actions.second_band
        if self._priced:
            row["net_throughput"] = throughput * self._airtime_left(previous, row.get("air_bits"))
        if self._own_model:
            row |= self._judged_by_own_model(free, found_free, felt)
        told = self._tell(free, found_free, felt, row) if self._outcomes else {}
        self.finished = self.round == self._last_round or (self._stops and self._is_still())
        self.round += 1
        return RoundArrays(row, links, told, self.round >= self._next_look and self._look_ahead(), felt)

    def repeat(self, actions: Choices | Actions, rounds: int) -> int:
        """Skips up to so many rounds that would repeat the last one, but never the final round. Returns how many.

        `actions` must be the very object that was played last.
        """
        unchanged = actions is self._choices or actions is self._given
        if not (self.repeats and unchanged and "expected" in self._known):
            return 0
        rounds = max(0, min(rounds, self._next_look - 1 - self.round, self._last_round - self.round))
        self.round += rounds
        return rounds

    def _completed(self, actions: Actions) -> Actions:
        """With every control, and with second bands only if somebody has one."""
        second = actions.second_band
        if second is None and len(actions.controls) == len(self._usual_controls):
            return actions
        in_use = second is not None and second.max() != OFF_AIR
        return Actions(actions.band, second if in_use else None, {**self._usual_controls, **actions.controls})

    def _look_ahead(self) -> bool:
        """Gets the coming round ready, and says whether its public quality is new."""
        offset = self.round % self._ahead
        if offset == 0:
            phases = self._schedule.phases(self.round, self._ahead)
            self._phases: list[int] = phases.tolist()
            ends = np.flatnonzero(np.diff(phases, append=-1)) if self.network.replay is None else np.arange(self._ahead)
            self._looks = deque((self.round + 1 + ends).tolist())
            if self._measured:
                spectra = self._schedule.spectra[phases[: self.world.rounds - self.round + 1]]
                free = [primaries.free_slots(self.round, spectra) for primaries in self._primaries]
                self._free = np.stack(free, axis=1) if self.network.joined else free[0]
        if changed := self._phases[offset] != self._phase:
            self._phase = self._phases[offset]
            self._availability, self._known = self._schedule.spectra[self._phase], {}
            self._quality = quality_of(self._availability.tolist())
        if self.network.replay is not None:
            self._availability, self._known = self.network.schedule.availability(self.round, 1)[0], {}
        self._next_look: int = self._looks.popleft()
        return changed

    def _by_user(self, sensing: Sensing, free: Ints | None) -> tuple[Floats, Floats]:
        """The throughputs where users differ in the slots that they can use, and the share that each found free."""
        left = self._left_for_data()
        if free is not None:
            slots, found_free = sensing.measured(free, self._actions)
            alike = not (self.network.local or self.world.spectrum.false_alarm)  # a missed detection costs no slot
            usable: Any = slots * left[:, None] if left is not None else free if alike else slots
            return self.game.measured(self._availability, usable, self._actions, self._rng), found_free
        expected = self._expected() if left is None else self.game.expected(self._availability, self._actions, left)
        return expected, self._sensing_expects(self._availability)

    def _left_for_data(self) -> Floats | None:
        return (
            left_for_data(self.world, self._air.columns["airtime_bits"])
            if self._air and self._air.radio_model
            else None
        )

    def _judged_by_own_model(self, free: Ints | None, found_free: Floats | None, felt: Actions) -> Row:
        """What the metrics need of it, since opening a run's folder runs none of its code."""
        row: Row = {"expected": self._expected(), "best_alternative": self._alternatives().max(axis=1)}
        if self.world.has_bursts and free is not None:
            row["expected_as_found"] = self.game.expected(free / self.world.spectrum.slots, self._actions)
        if self._tells_collisions:
            row["in_collision"] = self.game.outcome("collided", self._found_free(free, found_free), felt) != 0
        self._memory.check(self.round, self._availability, self._actions, row["expected"])
        return row

    def _with_blocked(self) -> Actions:
        if "blocked" not in self._known:
            self._known["blocked"] = self.network.with_blocked(self._actions, self._schedule.ever_free[self._phase])
        return self._known["blocked"]  # type: ignore[no-any-return]

    def _expected(self) -> Floats:
        if "expected" not in self._known:
            self._known["expected"] = self.game.expected(self._availability, self._actions)
        return self._known["expected"]  # type: ignore[no-any-return]

    def _alternatives(self) -> Floats:
        if "alternatives" not in self._known:
            self._known["alternatives"] = self.game.alternatives(self._availability, self._actions)
        return self._known["alternatives"]  # type: ignore[no-any-return]

    def _airtime_left(self, previous: Ints, bits: Ints | None) -> Floats:
        """A radio sends no data while it retunes, announces, or listens to a neighbour's frame, lost or not."""
        lost = self.world.prices.switch * ((previous != self._actions.band) & (previous != OFF_AIR))
        if bits is not None:
            lost = lost + self.world.prices.air_bit * (bits + self.graph.sum_over_neighbours(bits) * self.roster.talks)
        return np.maximum(0.0, 1 - lost / self.world.spectrum.slots)  # type: ignore[no-any-return]

    def _found_free(self, free: Ints | None, by_user: Floats | None) -> Floats:
        if by_user is not None:
            return by_user
        return self._availability if free is None else free / self.world.spectrum.slots

    def _tell(self, free: Ints | None, found_free: Floats | None, felt: Actions, row: Row) -> dict[str, Numbers]:
        availability = self._found_free(free, found_free)
        told = {name: self.game.outcome(name, availability, felt) for name in self._outcomes}
        for name in self._recorded:
            row[name] = told[name]
        return told

    def _is_still(self) -> bool:
        """Step 5 of the graphical game's algorithm, which only an observer of all users can judge.

        Users on their own clocks must all have had a turn to move.
        """
        assert self.world.stop is not None
        before, self._options = self._options, self._alternatives()
        if before is None or self.round < self._last_event:
            return False
        still = np.abs(self._options - before).max() <= self.world.stop.beta + 1e-9
        self._still_rounds = self._still_rounds + 1 if still else 0
        return self._still_rounds >= self.network.longest_period


def _takes_a_sample(network: Network) -> bool:
    """A sample depends on all who are in it, and its arrays are large already."""
    if network.world.propagation:
        model, is_expected = network.game.radio_model, network.world.spectrum.feedback == "expected"
        return bool(model and (model.by_slots or (is_expected and model.may_sample)))
    return bool(network.local and len(network.local.shared_activity) and network.game.model.by_slots)
