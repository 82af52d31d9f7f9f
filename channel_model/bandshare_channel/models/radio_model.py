"""What `sinr` and `wifi` share: a user is a link with a power, and bands have edges and may overlap."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, Numbers, items_of
from bandshare_channel.controls import Control
from bandshare_channel.draws import NOBODY, Rng
from bandshare_channel.models.model import Model, outcome
from bandshare_channel.models.slots.radio import FEWEST_SLOTS, RadioSlots
from bandshare_channel.models.slots.senders import DrawnSlots, Draws, Slots, Transmissions, draws_from
from bandshare_channel.world.propagation import from_db, rounded
from bandshare_channel.world.tuning import Tuning

NO_SIGNAL_DBM = -200.0
ROUNDING_ERROR, SAMPLE_ERROR = 1e-6, 0.01
LIKELIEST_SOURCES = 4
"""Most users who collide do so with one of their strongest sources, and the others need not be looked at."""


class RadioModel(Model):
    """Powers are in milliwatts. A user's power is 0 while it is silent or off the air.

    A subclass lists the pairs of links that can affect each other, as `victims` and `sources`, sorted. It also says how
    much one link burdens another, and what a link earns under a sum of burdens. That may be rough, as it serves only to
    guide the search for the optimum, and to say who disturbs whom.

    It gives throughputs in two ways. `at_once` is for a round in which all who can disturb each other send in the same
    slots. `over_slots` is for any other.

    `expected`, `collided` and `best_moves` also take many rounds at once. The actions are then [round, user], and the
    availability is [round, 1, band].
    """

    controls: ClassVar[dict[str, Control]] = {
        "power_dbm": Control(20, -60, 80),
        "silent": Control(0, 0, 1, choices=(0, 1)),
    }
    unit = "Mbit/s"
    propagates = True

    victims: Ints
    sources: Ints
    sensitivity = 0.0
    """The least power that a receiver detects."""
    disturbing: ClassVar[float]
    """The least burden that counts for `load` and `collided`."""
    evens_out_fading: ClassVar[bool] = False
    """Whether a link that meets its demand on average makes up for a fade."""

    def start(self) -> None:
        network, world = self.network, self.network.world
        assert world.propagation and world.spectrum.edges
        self.tuning = Tuning(world.spectrum.edges, network.off_plan)
        self.gains, self.overlap, self.everyone = network.gains, self.tuning.overlap, np.arange(self.users)
        self.noise = network.noise
        self.least_noise = float(self.noise.min())
        self.fades = world.propagation.fading == "rayleigh"
        self.megahertz = np.diff(world.spectrum.edges).ravel() / 1e6
        self.demand = np.full(self.users, np.inf) if network.demand is None else network.demand
        self.powers = from_db(network.controls["power_dbm"])
        """[user, choice]."""
        self.loudest = self.powers.max(axis=1)
        overlapping = np.count_nonzero(network.bands_meet, axis=1) > 1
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
        payoffs, best = self.expected(availability, actions), np.zeros((self.users, self.bands))
        for user in np.flatnonzero(actions.on_air).tolist():
            best[user] = self._best_on_each_band(availability, actions, user, payoffs[user])
        return best

    def anybody_gains(self, availability: Floats, actions: Actions, payoffs: Floats) -> bool | None:
        """The likeliest are tried first, and one is enough."""
        enough = payoffs * (1 + self.error)
        hopeful = np.flatnonzero(
            actions.on_air & self.network.counted & (self.alone(availability).max(axis=1) > enough)
        )
        likeliest = hopeful[np.argsort(-self.best_moves(availability, actions, hopeful)[1], kind="stable")].tolist()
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
        powers = np.unique(self.powers[user])
        bands = np.repeat(np.arange(self.bands), len(powers))
        around, changes = self.changes(availability, actions, user, bands, np.tile(powers, self.bands))
        return np.asarray(payoff + changes[:, around == user].reshape(self.bands, -1).max(axis=1)).clip(min=0)

    def surroundings(self, user: int) -> Ints:
        """The users among whom a move of this one is tried, in rising order."""
        return self.everyone

    def burden(self, pairs: Ints, band: Any, power: Any, their_band: Any, their_power: Any) -> Floats:
        """What the source of each pair puts on its victim. All arguments broadcast."""
        raise NotImplementedError

    def leak(self, pairs: Any, band: Any, their_band: Any) -> Any:
        """The share of each pair's source's power that falls where its victim listens. All arguments broadcast."""
        if self.network.off_plan is not None:
            band = self.tuning.span(self.victims[pairs], band)
            their_band = self.tuning.span(self.sources[pairs], their_band)
        return self.overlap[band, their_band]

    def burdened(self, availability: Floats, users: Any, band: Any, power: Any, burdens: Any) -> Floats:
        """About what these users earn. All but the availability broadcast."""
        raise NotImplementedError

    def alone(self, availability: Floats) -> Floats:
        """[user, band]: what each user could expect at most, if all others were silent."""
        raise NotImplementedError

    def changes(
        self, availability: Floats, actions: Actions, user: int, bands: Ints, powers: Floats
    ) -> tuple[Ints, Floats]:
        """The users whom this one's move affects, and [move, those]: what they gain if it takes each band and power."""
        around = self.surroundings(user)
        actions = actions.among(np.isin(self.everyone, around))
        settings = [{"power_dbm": 10 * np.log10(power or 1), "silent": float(not power)} for power in powers]
        moves = (actions.moved(user, band, controls) for band, controls in zip(bands, settings, strict=True))
        payoffs = np.array([self.expected(availability, move) for move in moves])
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

    def power_of(self, actions: Actions) -> Floats:
        return from_db(actions.controls["power_dbm"]) * actions.transmitting

    def welfare_bound(self, availability: Floats, on_air: Bools) -> float:
        return float(self.alone(availability).max(axis=1) @ on_air)

    def connected(self) -> Bools:
        return np.bincount(self.victims[self.victims != self.sources], minlength=self.users) > 0

    def unheeded(self) -> Iterator[tuple[str, str]]:
        yield from super().unheeded()
        if self.graph.weights is not None:
            yield "topology.weight", 'this model goes by path loss, not by weights. Set topology.weight = "".'

    def disturbances(self, actions: Actions) -> tuple[Ints, Ints, Floats]:
        """Who hurts whom: the victims, the sources and the burdens of the pairs in which one disturbs the other."""
        pairs, power = self.other_pairs[1], self.emissions(actions)[0][1]
        victims, sources = self.victims[pairs], self.sources[pairs]
        burdens = self.burden(pairs, actions.band[victims], power[victims], actions.band[sources], power[sources])
        felt = (burdens >= self.disturbing) & (power[victims] > 0)
        return victims[felt], sources[felt], burdens[felt]

    def best_moves(self, availability: Floats, actions: Actions, cells: Ints) -> tuple[Ints, Floats]:
        """For these flat indices into the actions: the band that looks best at full power, and roughly its gain."""
        (rounds, users), entries = np.divmod(cells, self.users), np.arange(len(cells))
        bands, loudest, power = np.arange(self.bands), self.loudest[users], self.power_of(actions)
        whose, pairs, theirs = self.sources_of(cells, self.other_pairs)
        by_pair = self.burden(pairs, bands[:, None], loudest[whose], actions.band.take(theirs), power.take(theirs))
        burdens = np.array([np.bincount(whose, row, len(cells)) for row in by_pair]).T
        spectra = availability if availability.ndim == 1 else availability[rounds]
        rough = self.burdened(spectra, users[:, None], np.broadcast_to(bands, burdens.shape), loudest[:, None], burdens)
        own = entries, actions.band.take(cells)
        now = rough[own] * actions.transmitting.take(cells)
        rough[own] *= power.take(cells) < loudest
        return rough.argmax(axis=1), rough.max(axis=1) - now

    @outcome(per_band=True, over_period="last")
    def load(self, availability: Floats, actions: Actions) -> Numbers:
        """How many other links would disturb the user on each band."""
        pairs, counts = self._near_pairs[0], np.zeros((self.bands, self.users), np.int64)
        victims, sources, bands = self.victims[pairs], self.sources[pairs], np.arange(self.bands)[:, None]
        mine = from_db(actions.controls["power_dbm"])[victims]
        for band, power in self.emissions(actions):
            felt = self.burden(pairs, bands, mine, band[sources], power[sources]) >= self.disturbing
            counts += np.bincount((bands * self.users + victims)[felt], minlength=counts.size).reshape(counts.shape)
        return counts.T

    @outcome()
    def collided(self, availability: Floats, actions: Actions) -> Bools:
        """Whether another link disturbed the user on its band. One who is silent or blocked collides with nobody."""
        collided, mine = np.zeros(actions.band.size, np.bool_), self.emissions(actions)[0][1].ravel()
        for tier in self._tiers_of_near_pairs:
            cells = np.flatnonzero(~collided & (mine > 0))
            whose, pairs, theirs = self.sources_of(cells, tier)
            victims = cells[whose]
            for band, power in self.emissions(actions):
                burdens = self.burden(
                    pairs, actions.band.take(victims), mine[victims], band.take(theirs), power.take(theirs)
                )
                collided[victims[burdens >= self.disturbing]] = True
        return collided.reshape(actions.band.shape)

    @outcome(over_period="last")
    def signal_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """The power that the user's receiver gets from its own transmitter, or would get if it were not silent."""
        return _in_db(self.gains.own * from_db(actions.controls["power_dbm"]))

    @outcome(per_band=True, over_period="last")
    def interference_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """The noise and the other links' power on each band, at the user's receiver, while they all transmit."""
        return _in_db(self.noise + self.interference(actions)[:, : self.bands])

    @outcome(over_period="last")
    def sinr_db(self, availability: Floats, actions: Actions) -> Floats:
        """`signal_dbm` less `interference_dbm` on the user's band."""
        span = self.tuning.span(self.everyone, actions.band)
        floor = self.noise[actions.band] + self.interference(actions)[self.everyone, span]
        return _in_db(self.gains.own * from_db(actions.controls["power_dbm"]) / floor)

    @outcome(per_neighbour=True, over_period="last", out_of_range=NO_SIGNAL_DBM)
    def neighbour_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """How strongly the user's transmitter hears each neighbour's, as a scan of all bands would find it."""
        return self._beacons(self._neighbour_gains[1], actions)

    @outcome(per_neighbour=True, over_period="last", out_of_range=NO_SIGNAL_DBM)
    def neighbour_rx_dbm(self, availability: Floats, actions: Actions) -> Floats:
        """The same at the user's receiver."""
        return self._beacons(self._neighbour_gains[0], actions)

    def reception(self, actions: Actions, links: Ints) -> tuple[Floats, Floats]:
        """For an announcement along each of these `graph.links`: its power at the listener, and the interference.

        It is sent on the sender's band, and heard where the listener's transmitter stands.
        """
        listeners, senders = self.graph.links[0][links], self.graph.links[1][links]
        signal = self._neighbour_gains[1][links] * from_db(actions.controls["power_dbm"])[senders]
        emitted, band = self.emitted(actions), actions.band[senders]
        total = (self.coupling_of_transmitters @ emitted)[listeners, band]
        spared = self._neighbour_gains[1][links] * emitted[senders, band]
        spared += self.deferring(actions, listeners, senders)
        return signal, rounded(np.maximum(total - spared, 0))

    def deferring(self, actions: Actions, listeners: Ints, senders: Ints) -> Floats | float:
        """The power at each listener of the others who keep quiet while the sender announces."""
        return 0.0

    @cached_property
    def coupling_of_transmitters(self) -> Any:
        return self.gains.coupling(self.loudest / self.least_noise, at_transmitter=True)

    def emissions(self, actions: Actions) -> list[tuple[Ints, Floats]]:
        """Every user's band and power, and the same for a second band if anybody has one."""
        power, second = self.power_of(actions), actions.second_band
        first = actions.band, power if actions.blocked is None else power * ~actions.blocked
        return [first] if second is None else [first, (second, power * (second >= 0))]

    def drawn_for(self, actions: Actions) -> list[Ints]:
        """For each of `emissions`, whose fading it draws. A run in which nobody has a second band draws none for it."""
        if actions.second_band is None:
            return [self.everyone]
        in_use = actions.second_band.reshape(self.graph.runs, -1).max(axis=1) >= 0
        return [self.everyone, np.where(in_use.repeat(self.users // self.graph.runs), self.everyone, NOBODY)]

    def emitted(self, actions: Actions) -> Floats:
        """[user, span]: the power that each user puts into each of the tuning's spans, of which the bands are first."""
        spans = ((self.tuning.span(self.everyone, band), power) for band, power in self.emissions(actions))
        return np.asarray(sum(self.overlap.T[span] * power[..., None] for span, power in spans))

    def interference(self, actions: Actions) -> Floats:
        """[user, span]: the other links' power at each receiver."""
        return np.asarray(self.coupling @ self.emitted(actions))

    @cached_property
    def coupling(self) -> Any:
        """The sparse matrix of gains from other links. Those that it lacks add up to under 1/10,000 of the noise."""
        return self.gains.coupling(self.loudest / self.least_noise)

    def sources_of(self, cells: Ints, listed: tuple[Ints, Ints]) -> tuple[Ints, Ints, Ints]:
        """The listed pairs whose victims are in these cells: the place in `cells`, the pair and the source's cell."""
        (first, pairs), users = listed, cells % self.users
        whose, items = items_of(first, users)
        pairs = pairs[items]
        return whose, pairs, (cells - users)[whose] + self.sources[pairs]

    def _by_victim(self, pairs: Ints) -> tuple[Ints, Ints]:
        """Where each victim's pairs begin among these rising ones, and the pairs."""
        return self.victims[pairs].searchsorted(np.arange(self.users + 1)), pairs

    @cached_property
    def other_pairs(self) -> tuple[Ints, Ints]:
        """Those of two different users, listed by victim."""
        return self._by_victim(np.flatnonzero(self.victims != self.sources))

    @cached_property
    def _tiers_of_near_pairs(self) -> list[tuple[Ints, Ints]]:
        pairs, worst = self._near_pairs
        first, victims = self._by_victim(pairs)[0], self.victims[pairs]
        is_likely = np.zeros(len(pairs), np.bool_)
        is_likely[np.lexsort((-worst, victims))] = np.arange(len(pairs)) - first[victims] < LIKELIEST_SOURCES
        return [self._by_victim(pairs[tier]) for tier in (is_likely, ~is_likely) if tier.any()]

    @cached_property
    def _near_pairs(self) -> tuple[Ints, Floats]:
        """Those in which the source could disturb the victim, and the worst burden of each."""
        pairs = self.other_pairs[1]
        loudest, worst = self.loudest[self.sources[pairs]], np.zeros(len(pairs))
        one_of_each_width = np.unique(self.megahertz, return_index=True)[1]
        for band in one_of_each_width if self.network.off_plan is None else np.arange(self.bands):
            for power in self.powers.T:
                worst = np.maximum(worst, self.burden(pairs, band, power[self.victims[pairs]], band, loudest))
        return pairs[worst >= self.disturbing], worst[worst >= self.disturbing]

    @cached_property
    def _neighbour_gains(self) -> list[Floats]:
        return [self.gains.between(*self.graph.links[:2], at_transmitter) for at_transmitter in (False, True)]

    def _beacons(self, gains: Floats, actions: Actions) -> Floats:
        """A silent neighbour sends no data, but it can still be heard. A blocked one sends nothing at all."""
        power = from_db(actions.controls["power_dbm"]) * actions.without_blocked().on_air
        return _in_db(gains * power[self.graph.links[1]])


def _in_db(values: Floats) -> Floats:
    return np.round(10 * np.log10(np.maximum(values, 10 ** (NO_SIGNAL_DBM / 10))), 2)
