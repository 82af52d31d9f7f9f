"""What `sinr` and `wifi` share: the throughput of radio links, and what a user's move would change of it."""

from collections.abc import Mapping
from functools import cached_property, partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.caches import Remembered
from bandshare_channel.draws import Rng
from bandshare_channel.models.model import outcome
from bandshare_channel.models.radio_outcomes import RadioOutcomes
from bandshare_channel.models.slots.radio import FEWEST_SLOTS, RadioSlots
from bandshare_channel.models.slots.senders import DrawnSlots, Draws, Slots, Transmissions, draws_from
from bandshare_channel.world.propagation import rounded
from bandshare_protocol.wire.controls import POWER, SILENT

ROUNDING_ERROR = 1e-6
SAMPLE_ERROR = 0.01


class RadioModel(RadioOutcomes):
    """A subclass gives throughputs in two ways. `at_once` is for a round in which all who can disturb each other send
    in the same slots. `over_slots` is for any other.

    A further control is an entry in `controls` that these two read. The Nash check, the bounds and the searches then
    try each of its values.

    `expected`, `collided` and `best_moves` also take many rounds at once. The actions are then [round, user], and the
    availability is [round, 1, band].
    """

    evens_out_fading: ClassVar[bool] = False
    """Whether a link that meets its demand on average makes up for a fade."""

    known_controls: ClassVar[tuple[str, ...]] = ()
    """The further controls that `most_at_full_power` covers. A lone link does best at one of their levels."""

    def start(self) -> None:
        super().start()
        network = self.network
        self.bands_meet = self.tuning.bands_meet()
        overlapping = np.count_nonzero(self.bands_meet, axis=1) > 1
        self.busy_apart = bool((network.schedule.spectra[:, overlapping] < 1).any()) and not network.own_model
        """Whether a band may be busy while one that overlaps it is free."""
        self.by_slots = self.busy_apart or self.local is not None or self.false_alarm > 0
        self.slot_by_slot = RadioSlots(self)

    @property
    def may_sample(self) -> bool:
        """Whether `expected` may be taken from a sample, which is far slower."""
        return self.by_slots or (self.network.demand is not None and not self.network.own_model and self._is_chancy)

    @cached_property
    def _is_chancy(self) -> bool:
        return self.fades or bool((self.network.schedule.spectra < 1).any())

    @property
    def has_alternatives_by_formula(self) -> bool:
        """Whether `alternatives` never has to try moves."""
        return False

    def is_sampled(self, availability: Floats, actions: Actions) -> bool:
        return self.by_slots or (self.may_sample and self.slot_by_slot.demand_cuts_rounds(availability, actions))

    def expected(self, availability: Floats, actions: Actions, left: Floats | None = None) -> Floats:
        """`left` is each user's share of the round that announcements leave for data."""
        if actions.band.ndim > 1:
            return self._expected_in_rounds(availability, actions, left)
        if self.is_sampled(availability, actions):
            return self.slot_by_slot.expected(availability, actions, left)
        if left is not None:
            availability = availability * (1 - self.false_alarm) * left[:, None]
        return self.at_once(availability, actions, None)

    def _expected_in_rounds(self, availability: Floats, actions: Actions, left: Floats | None) -> Floats:
        rounds = range(len(availability))
        if left is not None:
            return np.array([self.expected(availability[at, 0], actions[at], left[at]) for at in rounds])
        if self.may_sample and any(self.is_sampled(availability[at, 0], actions[at]) for at in rounds):
            return np.array([self.expected(availability[at, 0], actions[at]) for at in rounds])
        return self.at_once(availability, actions, None)

    def measured(self, availability: Floats, free_slots: Ints, actions: Actions, rng: Rng) -> Floats:
        if self.by_slots:
            return self.play_slots(free_slots, actions, None, rng)[0]
        return self.at_once(free_slots / self.slots, actions, rng if self.fades else None)

    def play_slots(
        self, free_slots: Ints, actions: Actions, left: Floats | None, rng: Rng
    ) -> tuple[Floats, DrawnSlots]:
        return self.slot_by_slot.play(free_slots, actions, left, draws_from(rng))

    def at_once(self, availability: Floats, actions: Actions, rng: Rng | None) -> Floats:
        """With `rng` any fading is drawn, and without it this is the mean over fading."""
        raise NotImplementedError

    def over_slots(self, actions: Actions, sent: Transmissions, slots: Slots, fades: Draws | None) -> Floats:
        """[round, user], for rounds that are made of these slots. Fading is drawn once for each round, or as above."""
        raise NotImplementedError

    def alternatives(self, availability: Floats, actions: Actions) -> Floats:
        payoffs = self.expected(availability, actions)
        best = np.zeros((self.users, self.bands))
        for user in np.flatnonzero(actions.on_air & self.may_send).tolist():
            best[user] = self._best_on_each_band(availability, actions, user, payoffs[user])
        return best

    def anybody_gains(self, availability: Floats, actions: Actions, payoffs: Floats) -> bool | None:
        """The likeliest are tried first, and one is enough."""
        enough = payoffs * (1 + self.error)
        could_get_more = self.alone(availability).max(axis=1) > enough
        hopeful = np.flatnonzero(actions.on_air & self.may_send & self.network.counted & could_get_more)
        _, rough_gains = self.best_moves(availability, actions, hopeful)
        likeliest = hopeful[np.argsort(-rough_gains, kind="stable")].tolist()
        return any(
            self._best_on_each_band(availability, actions, user, payoffs[user]).max() > enough[user]
            for user in likeliest
        )

    @property
    def error(self) -> float:
        """Two payoffs that differ by less than this share may be equal."""
        if not self.may_sample:
            return 0.0
        return ROUNDING_ERROR if self.rounds_in_a_mean < FEWEST_SLOTS else SAMPLE_ERROR

    def _best_on_each_band(self, availability: Floats, actions: Actions, user: int, payoff: float) -> Floats:
        names = [POWER, *self.further_controls]
        options = [self.network.options(name, user) for name in names]
        bands, *values = np.array(list(product(range(self.bands), *options))).T
        controls = dict(zip(names, values, strict=True)) | {SILENT: np.zeros(len(bands))}
        moves = Actions(bands.astype(np.int64), None, controls)
        around, changes = self.changes(availability, actions, user, moves)
        return np.asarray(payoff + changes[:, around == user].reshape(self.bands, -1).max(axis=1)).clip(min=0)

    def surroundings(self, user: int) -> Ints:
        """The users among whom a move of this one is tried, in rising order."""
        return self.everyone

    def changes(self, availability: Floats, actions: Actions, user: int, moves: Actions) -> tuple[Ints, Floats]:
        """The users whom this one's move affects, and [move, those]: what they gain if it makes each `stacked` move."""
        around = self.surroundings(user)
        actions = actions.among(np.isin(self.everyone, around))
        each_move = (moves[index] for index in range(len(moves.band)))
        tried = (actions.moved(user, move.band, move.controls) for move in each_move)
        payoffs = np.array([self.expected(availability, moved) for moved in tried])
        return around, (payoffs - self.expected(availability, actions))[:, around]

    def cost_of_changes(self, user: int) -> int:
        """For each move, about as many pairs as `changes` goes through."""
        return (len(self.victims) + 2000) * self.rounds_in_a_mean

    @cached_property
    def rounds_in_a_mean(self) -> int:
        """About as many rounds as `expected` works out."""
        return self.slot_by_slot.cost() if self.may_sample else 1

    def usable(self, availability: Floats, users: Any, band: Any) -> Floats:
        """The share of the round in which these users can transmit. A [run, band] or [user, band] array holds it."""
        if availability.ndim == 2:
            return np.asarray(availability[users // (self.users // len(availability)), band])
        if availability.ndim == 3:  # `band` has equally many entries for each round in turn
            share = np.take_along_axis(availability[:, 0], band.reshape(len(availability), -1), 1).reshape(band.shape)
        else:
            share = availability[band]
        share = share * (1 - self.false_alarm)
        return np.asarray(share if self.local is None else share * self.local[users, band])

    @outcome(per_band=True)
    def busy(self, availability: Floats, actions: Actions) -> Floats:
        """The share of the round in which a primary, or another link that the user senses, held each band."""
        free = self.usable(availability, self.everyone[:, None], np.arange(self.bands))
        return np.broadcast_to(1 - free * (1 - self.held_by_others(availability, actions)), (self.users, self.bands))

    def held_by_others(self, availability: Floats, actions: Actions) -> Floats:
        """[user, band]: their share of the time that primaries leave. By default a link sends in all of it."""
        return np.asarray(self.load(availability, actions) > 0, np.float64)

    def rough_throughput(self, availability: Floats, users: Any, channel: Any, power: Any, disturbance: Any) -> Floats:
        """About what these users earn under a sum of disturbances. All but the availability broadcast."""
        raise NotImplementedError

    def best_moves(self, availability: Floats, actions: Actions, cells: Ints) -> tuple[Ints, Floats]:
        """For these flat indices into the actions: the band that looks best at `full_power`, and roughly its gain."""
        rounds, users = np.divmod(cells, self.users)
        bands = np.arange(self.bands)
        loudest = self.loudest[users]
        power = self.power_of(actions)
        whose, pairs, theirs = self.sources_of(cells, self.other_pairs)
        channels = np.broadcast_to(
            self.channel(bands[:, None], self.further_of(actions, cells)), (self.bands, len(cells))
        )
        their_channels = self.channel(actions.band, actions.controls).take(theirs)
        further = self.further_of(actions, cells[whose])
        by_pair = self.disturbance(
            pairs, channels[:, whose], loudest[whose], their_channels, power.take(theirs), further
        )
        sums = np.array([np.bincount(whose, row, len(cells)) for row in by_pair]).T
        spectra = availability if availability.ndim == 1 else availability[rounds]
        rough = self.rough_throughput(spectra, users[:, None], channels.T, loudest[:, None], sums)
        own_band = np.arange(len(cells)), actions.band.take(cells)
        now = rough[own_band] * actions.transmitting.take(cells)
        rough[own_band] *= power.take(cells) < loudest
        return rough.argmax(axis=1), rough.max(axis=1) - now

    def welfare_bound(self, availability: Floats, on_air: Bools) -> float | None:
        return float(self.alone(availability).max(axis=1) @ on_air) if self.alone_is_a_bound(on_air) else None

    def alone_is_a_bound(self, users: Bools) -> bool:
        """More power never hurts a lone link. A further control may be best between two of its levels."""
        return self.network.ranges_among(users).isdisjoint(self._unknown_controls)

    @property
    def _unknown_controls(self) -> list[str]:
        return [name for name in self.further_controls if name not in self.known_controls]

    def alone(self, availability: Floats) -> Floats:
        """[user, band]: what each user could expect at most, if all others were silent."""
        return self.alone_by_trial(availability) if self.further_controls else self.alone_at_full_power(availability)

    def alone_by_trial(self, availability: Floats) -> Floats:
        return self._remembered_alone.call(availability)

    def max_throughput(self) -> Floats:
        most = self.most_at_full_power()
        if not self._unknown_controls:
            return most
        # The best round rises with the further controls as the mean round does.
        free = np.ones(self.bands)
        defaults = {name: np.full((self.users, 1), self.controls[name].default) for name in self._unknown_controls}
        at_defaults = self._alone_among(free, {**self.network.controls, **defaults}).max(axis=1)
        at_best = self.alone(free).max(axis=1)
        rise = np.divide(at_best, at_defaults, out=np.ones(self.users), where=at_defaults > 0)
        return rounded(np.minimum(np.maximum(most * np.maximum(rise, 1), at_best), self.demand))

    def alone_at_full_power(self, availability: Floats) -> Floats:
        """`alone`, by a formula that knows no further control."""
        raise NotImplementedError

    def most_at_full_power(self) -> Floats:
        """`max_throughput`, by a formula that knows only the `known_controls`."""
        raise NotImplementedError

    def isolated(self) -> Self:
        """A copy in whose `at_once` no link affects another."""
        raise NotImplementedError

    @cached_property
    def _remembered_alone(self) -> Remembered[Floats]:
        at_best = partial(self._alone_among, choices=self.network.controls)
        return Remembered(at_best, np.ndarray.tobytes, self.users * self.bands)

    def _alone_among(self, availability: Floats, choices: Mapping[str, Floats]) -> Floats:
        best = np.zeros((self.users, self.bands))
        for values in product(*(choices[name].T for name in self.further_controls)):
            further = dict(zip(self.further_controls, values, strict=True))
            best = np.maximum(best, self._alone_with(availability, further))
        return best

    def _alone_with(self, availability: Floats, further: Mapping[str, Floats]) -> Floats:
        """[user, band]. Each band is tried in a round of its own."""
        bands = np.arange(self.bands).repeat(self.users).reshape(self.bands, self.users)
        controls = {name: np.tile(values, (self.bands, 1)) for name, values in {**self.full_power, **further}.items()}
        spectra = np.tile(availability, (self.bands, 1, 1))
        return self.isolated().at_once(spectra, Actions(bands, None, controls), None).T
