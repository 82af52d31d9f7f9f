"""802.11a links: transmitters that hear each other take turns, and hidden ones break each other's frames.

Source: the ideal CSMA model of R. R. Boorstyn, A. Kershenbaum, B. Maglaris and V. Sahin, "Throughput Analysis in
Multihop CSMA Packet Radio Networks", IEEE Transactions on Communications 35, pp. 267–274, 1987.

That paper was not at hand. The losses to interference are this project's, and the rates are those of ns-3 3.37.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from math import prod
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, distinct_rows, items_of, on_band
from bandshare_channel.controls import Control
from bandshare_channel.draws import Rng, draw_for
from bandshare_channel.models.carrier_sense import Contention
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.models.slots.senders import Draws, Slots, Transmissions
from bandshare_channel.models.wifi_scene import Scene, copies_of, joined
from bandshare_channel.world.propagation import from_db, rounded
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ, WIDTHS_MHZ

RATES = np.array([6, 9, 12, 18, 24, 36, 48, 54])
CHOSEN_FROM = from_db([1.46, 3.81, 4.47, 6.98, 10.37, 13.46, 17.86, 19.12])
HALF_LOST_AT = from_db([0.32, 2.26, 3.32, 5.80, 8.94, 12.05, 16.25, 17.55])
FRAME_TIMES = np.array([2158, 1478, 1126, 786, 610, 442, 354, 326])
"""The microseconds for which a frame holds the air on 20 MHz, with its acknowledgement and the gaps."""
TIGHTEST = 0.3
"""The least interference that a rate tolerates, over the noise."""
FRAME_BITS = 12_000
SLOT = 9
BACK_OFF = 67.5
LOSSES = np.linspace(0, 1, 101)
_TRIES = LOSSES[:, None] ** np.arange(7)
BACK_OFFS = (_TRIES * SLOT * (16 * 2 ** np.arange(7) - 1) / 2).sum(axis=1) / _TRIES.sum(axis=1)
"""The mean back-off at each of LOSSES. The window doubles after each of a frame's seven tries."""
STEPS = 12
"""Always as many, so that a link's throughput does not depend on how soon far links converge."""
FAINTEST = 0.1
"""A signal is ignored under this share of the level at which it would be heard, or would break frames."""
MAX_PAIRS = 2_000_000
MAX_TRIPLES = 40_000_000
SURROUNDINGS = 48
"""A move is tried among the links within two steps of the mover, and further steps while they are fewer than this."""
PAIRS_AT_ONCE = 100_000

# These are fitted to ns-3. docs/models.md has the errors on other layouts.
BROKEN, DISTRACTED = 0.75, 0.35
"""What a hidden link costs of the frames that it meets: if it is too strong, and if the receiver locks on to it."""
SWAMPED, SWAMPED_AT = 0.9, 0.92
"""The most that weak links cost together, and the share of the tolerated interference at which they cost half of it."""
LONGEST_WAIT, WAITS_AT = 2.7, 0.9
"""The same for the back-off that they add, as their sum nears the level of carrier sense."""
SHARED_SLOTS = 0.3
"""The airtime that is won when rivals start in the same slot."""

Luck = Callable[[Ints], tuple[Floats, Floats]]
"""The fading in a scene, as uniform numbers: one for each of these of its pairs, and one for each transmitter."""


class Wifi(RadioModel):
    """Ideal CSMA among 802.11a links, with hidden terminals.

    A disturbance is the airtime that a link loses to another, as a multiple of the link's own.
    """

    class Parameters(RadioModel.Parameters):
        standard: Literal["802.11a", "802.11ax"] = Field("802.11a", description="The rates and frames of all links.")
        carrier_sense_dbm: float = Field(
            -82.0, ge=-120, le=0, description="The carrier-sense threshold, where a group gives none."
        )
        sensitivity_dbm: float = Field(-82.0, ge=-120, le=0, description="A receiver's sensitivity.")

    parameters: Parameters
    controls: ClassVar[dict[str, Control]] = {
        **RadioModel.controls,
        WIDTH: Control(NARROWEST_MHZ, NARROWEST_MHZ, max(WIDTHS_MHZ), choices=WIDTHS_MHZ, optional=True),
        CARRIER_SENSE: Control(-82, -120, 0, optional=True),
    }
    bonds_channels = True
    disturbing = 0.05
    evens_out_fading = True
    serves_stations = True

    @classmethod
    def controls_with(cls, parameters: Parameters) -> dict[str, Control]:
        threshold = Wifi.controls[CARRIER_SENSE]
        if cls.controls.get(CARRIER_SENSE) is not threshold:  # a subclass has declared its own
            return cls.controls
        return cls.controls | {CARRIER_SENSE: replace(threshold, default=parameters.carrier_sense_dbm)}

    def start(self) -> None:
        super().start()
        gains = self.gains
        size = self.users
        self.carrier_sense = float(from_db(self.parameters.carrier_sense_dbm))
        self.sensitivity = float(from_db(self.parameters.sensitivity_dbm))
        self.frame_times = FRAME_TIMES + FRAME_BITS / RATES * (20 / self.megahertz[:, None] - 1)
        """[band, rate]."""
        if POWER in self.network.range_levels:
            self.powers = np.column_stack((self.powers, self._least_tolerant_powers()))
        faintest = FAINTEST * min(TIGHTEST * self.least_noise, self.sensitivity, self.carrier_sense)

        def matters(users: Ints, others: Ints) -> Bools:
            return np.asarray(np.any([matters_on(band, users, others) for band in gains.distinct_bands], axis=0))

        def matters_on(band: int, users: Ints, others: Ints) -> Bools:
            loudest = self.loudest[others]
            arriving = gains.between(users, others, band=band) * loudest
            harms = np.zeros(arriving.shape, np.bool_)
            for power, noise in product(self.powers.T, np.unique(self.noise)):
                harms |= arriving >= FAINTEST * self._tolerated(gains.own_on(users, band) * power[users], noise)
            heard = gains.between(users, others, True, band) * loudest >= FAINTEST * self.carrier_sense
            return np.asarray(heard | (arriving >= self.sensitivity) | harms | (users == others))

        victims, sources = gains.pairs(faintest / self.loudest.max(), matters, MAX_PAIRS)
        # Both ways, and each user with itself, for when it is on two bands.
        self.victims, self.sources = np.divmod(np.union1d(victims * size + sources, sources * size + victims), size)
        self.first_pair = np.searchsorted(self.victims, np.arange(size + 1))
        self.arriving = np.array(
            [gains.between(self.victims, self.sources, band=band) for band in gains.distinct_bands]
        )
        """[band, pair], with one row for all bands if those are alike."""
        sensed = [gains.between(self.victims, self.sources, True, band) for band in gains.distinct_bands]
        self.sensed = np.where(self.victims == self.sources, 1, sensed)
        heard = np.bincount(self.victims, self.sensed.max(axis=0) * self.loudest[self.sources] >= self.carrier_sense)
        if heard @ heard > MAX_TRIPLES:
            raise InputError(
                f"topology: each of the {size:,} links hears {heard.mean():,.0f} others on average, and with that many "
                f"links the limit of wifi is about {(MAX_TRIPLES / size) ** 0.5:,.0f}. Use fewer links, a larger area "
                "or less power."
            )

    def _least_tolerant_powers(self) -> Floats:
        """Between two levels of a range, a link may barely reach a rate. It then tolerates as little as at no power."""
        least = self.powers.min(axis=1)
        has_range = ~np.isnan(self.network.range_levels[POWER][:, 0])
        weakest = np.min([self.gains.own_on(self.everyone, band) for band in self.gains.distinct_bands], axis=0)
        rate_varies = self._rate(weakest * least, self.noise.max()) < len(RATES) - 1
        return np.where(has_range & rate_varies, 0, least)

    def unheeded(self) -> Iterator[tuple[str, str]]:
        yield from super().unheeded()
        if self.network.world.spectrum.bands == "802.15.4":
            yield "payoff.model", 'these channels are for another radio than Wi-Fi. Use "sinr", which plays that one.'

    def isolated(self) -> Self:
        model = copy(self)
        model.victims = model.sources = np.zeros(0, np.int64)
        return model

    def alone_at_full_power(self, availability: Floats) -> Floats:
        bands = np.arange(self.bands)
        return rounded(self.rough_throughput(availability, self.everyone[:, None], bands, self.loudest[:, None], 0))

    def most_at_full_power(self) -> Floats:
        own = self.gains.own_on(self.everyone[:, None], np.arange(self.bands))
        rate = self._rate(own * self.loudest[:, None], self.noise)
        on_each_band = FRAME_BITS / (self.frame_times[np.arange(self.bands), rate] + BACK_OFF)
        return rounded(np.minimum(on_each_band.max(axis=1), self.demand))

    def disturbance(self, pairs: Ints, band: Any, power: Any, their_band: Any, their_power: Any) -> Floats:
        leaked = their_power * self.leak(pairs, band, their_band)
        signal = self.gains.own_on(self.victims[pairs], band) * power
        arriving = on_band(self.arriving, pairs, band) * leaked
        strain = _noticeable(arriving / self._tolerated(signal, self.noise[band]))
        breaks = self._breaks(strain)
        heard = on_band(self.sensed, pairs, band) * leaked >= self.carrier_sense
        distracts = arriving >= self.sensitivity
        hidden = np.maximum(8 * breaks, 0.6 * distracts + 3 * _soft_step(np.minimum(strain * (not self.fades), 1), 4))
        return np.where(heard, 0.8 + 0.2 * breaks, hidden)

    def rough_throughput(self, availability: Floats, users: Any, band: Any, power: Any, disturbance: Any) -> Floats:
        signal = self.gains.own_on(users, band) * power
        rate = self._rate(signal, self.noise[band])
        lone = FRAME_BITS / (self.frame_times[band, rate] + BACK_OFF) * self._arrives(signal, self.noise[band], rate)
        shared = self.usable(availability, users, band) * lone / (1 + disturbance)
        return np.asarray(np.minimum(shared, self.demand[users]))

    def changes(self, availability: Floats, actions: Actions, user: int, moves: Actions) -> tuple[Ints, Floats]:
        if self.is_sampled(availability, actions):
            return super().changes(availability, actions, user, moves)
        around = self.surroundings(user)
        copies = copies_of(self._scene(actions, around), 1 + len(moves.band))  # the first stays as it is
        own = np.flatnonzero(copies.user == user)
        copies.power[1:, own] = 0  # a move gives up any second band
        copies.power[1:, own[0]] = self.power_of(moves)
        copies.band[1:, own[0]] = moves.band
        for name, values in copies.controls.items():
            values[1:, own[0]] = moves.controls[name]
        goodputs = self._in_copies(copies, self.usable(availability, copies.user, copies.band))
        by_user = goodputs.reshape(len(goodputs), -1, len(around)).sum(axis=1)
        payoffs = rounded(np.minimum(by_user, self.demand[around]))
        return around, payoffs[1:] - payoffs[0]

    def cost_of_changes(self, user: int) -> int:
        return int(np.diff(self.first_pair)[self.surroundings(user)].sum()) * self.rounds_in_a_mean

    @cached_property
    def _known_surroundings(self) -> dict[int, Ints]:
        return {}

    def surroundings(self, user: int) -> Ints:
        if user not in self._known_surroundings:
            around = np.array([user])
            steps = before = 0
            while before < len(around) and (steps < 2 or len(around) < SURROUNDINGS):
                before = len(around)
                steps += 1
                around = np.unique(self.sources[items_of(self.first_pair, around)[1]])
            self._known_surroundings[user] = around
        return self._known_surroundings[user]

    def _scene(self, actions: Actions, users: Ints) -> Scene:
        """Of these users, in rising order. Their second bands follow their first."""
        pair: Ints
        victim = self.victims
        source = self.sources
        pair = np.arange(len(self.victims))
        if len(users) < self.users:
            victim, pair = items_of(self.first_pair, users)
            source = np.searchsorted(users, self.sources[pair])
            inside = users.take(source, mode="clip") == self.sources[pair]
            victim = victim[inside]
            source = source[inside]
            pair = pair[inside]
        (band, power), *second = ((band[..., users], power[..., users]) for band, power in self.emissions(actions))
        if second:
            victim = np.concatenate([victim + shift * len(users) for shift in (0, 0, 1, 1)])
            source = np.concatenate([source + shift * len(users) for shift in (0, 1, 0, 1)])
            order = np.lexsort((source, victim))
            victim = victim[order]
            source = source[order]
            pair = np.tile(pair, 4)[order]
            users = np.tile(users, 2)
            band = np.append(band, second[0][0], -1)
            power = np.append(power, second[0][1], -1)
        controls = {name: actions.controls[name][..., users] for name in self.further_controls}
        return Scene(users, band, power, controls, victim, source, pair)

    def at_once(self, availability: Floats, actions: Actions, rng: Rng | None) -> Floats:
        scene = self._scene(actions, self.everyone)
        usable = self.usable(availability, scene.user, scene.band)

        def luck(met: Ints) -> tuple[Floats, Floats]:
            assert rng
            of_pairs = draw_for(rng, "random_sample", scene.user[scene.victim[met]])
            return of_pairs, draw_for(rng, "random_sample", np.concatenate(self.drawn_for(actions)))

        if actions.band.ndim > 1:
            goodputs = self._in_copies(scene, usable)
        else:
            goodputs = self.goodputs(scene, usable, luck if rng else None)
        return rounded(np.minimum(goodputs.reshape(*actions.band.shape[:-1], -1, self.users).sum(axis=-2), self.demand))

    def over_slots(self, actions: Actions, sent: Transmissions, slots: Slots, fades: Draws | None) -> Floats:
        """A link spreads its demand over all the slots that it can use in the round."""
        scene = self._scene(actions, np.flatnonzero(actions.on_air))
        listed = scene.band != OFF_AIR
        rounds, _, count = slots.sends.shape
        shares = np.ones((rounds, 1, 1)) if self.network.demand is None else slots.weights.sum(axis=2, keepdims=True)
        usable = np.zeros((rounds * count, len(listed)))
        usable[:, listed] = (slots.sends * shares).swapaxes(1, 2).reshape(rounds * count, -1)
        luck: tuple[Floats, Floats] | None = None
        if fades:
            of_pairs, of_links = (fades(users, 1)[:, :, 0] for users in (scene.user[scene.victim], scene.user))
            luck = of_pairs.repeat(count, axis=0), of_links.repeat(count, axis=0)
        places: Ints | slice = slice(None)
        if rounds == 1 or not fades:  # slots with the same senders are then alike
            usable, places = distinct_rows(usable)
        in_slots = copies_of(scene, len(usable))._replace(power=scene.power * (usable > 0))
        goodputs = self._in_copies(in_slots, usable, luck)[places][:, listed]
        weights = slots.weights / np.maximum(shares, 1e-300)
        means = (goodputs.reshape(rounds, count, -1).swapaxes(1, 2) * weights).sum(axis=2)
        return np.minimum(sent.by_user(means, self.users), self.demand)

    def _in_copies(self, copies: Scene, usable: Floats, luck: tuple[Floats, Floats] | None = None) -> Floats:
        """The goodputs of copies of a scene. Its bands, powers and controls have a row for each, as the others do."""

        def luck_of(rows: Ints, met: Ints) -> tuple[Floats, Floats]:
            assert luck
            return luck[0][rows].take(met), luck[1][rows].ravel()

        count = len(copies.band)
        parts = min(count, count * len(copies.pair) // PAIRS_AT_ONCE + 1)
        goodputs = [
            self.goodputs(joined(copies, rows), usable[rows].ravel(), partial(luck_of, rows) if luck else None)
            for rows in np.array_split(np.arange(count), parts)
        ]
        return np.concatenate(goodputs).reshape(count, len(copies.user))

    def held_by_others(self, availability: Floats, actions: Actions) -> Floats:
        """The airtime of those above the user's carrier-sense threshold, as if no two of them sent at once."""
        scene = self._scene(actions, self.everyone)
        _, air = self._share_the_air(scene, self.usable(availability, scene.user, scene.band), None)
        users = scene.user[scene.victim]
        counts = (scene.victim < self.users) & (users != scene.user[scene.source])  # once for a user on two bands
        users, source, pair = users[counts], scene.source[counts], scene.pair[counts]
        bands = np.arange(self.bands)[:, None]
        levels = on_band(self.sensed, pair, bands) * scene.power[source] * self.leak(pair, bands, scene.band[source])
        held = [np.bincount(users, heard * air[source], self.users) for heard in levels >= self.carrier_sense]
        return np.asarray(np.minimum(held, 1).T)

    def deferring(self, actions: Actions, listeners: Ints, senders: Ints) -> Floats:
        from scipy.sparse import csr_array  # slow to import

        band = actions.band
        others = self.victims != self.sources
        shares = self.leak(slice(None), band[self.victims], band[self.sources])
        leaked = self.chosen_power(actions)[self.sources] * shares
        sensed = on_band(self.sensed, np.arange(len(others)), band[self.victims])
        waits = np.flatnonzero(others & (sensed * leaked >= self.carrier_sense))
        waiter = self.victims[waits]
        sender = self.sources[waits]
        withheld = csr_array((self.emitted(actions)[waiter, band[sender]], (waiter, sender)), (self.users, self.users))
        matrices = map(self.coupling_of_transmitters.matrix, self.gains.distinct_bands)
        by_band = np.array([(matrix @ withheld)[listeners, senders] for matrix in matrices])
        return on_band(by_band, np.arange(len(senders)), band[senders])

    def _rate(self, signal: Floats, noise: Floats) -> Ints:
        if self.fades:
            arriving = self._arrives(np.asarray(signal)[..., None], np.asarray(noise)[..., None], np.arange(len(RATES)))
            return np.asarray((arriving / (FRAME_TIMES + BACK_OFF)).argmax(axis=-1))
        return CHOSEN_FROM[1:].searchsorted(signal / noise, "right")

    def _arrives(self, signal: Floats, noise: Floats, rate: Ints) -> Floats:
        """The chance that a frame gets through the noise."""
        least = np.maximum(HALF_LOST_AT[rate] * noise, self.sensitivity)
        return np.asarray(np.exp(-least / np.maximum(signal, 1e-40)) if self.fades else signal >= least, np.float64)

    def _tolerated(self, signal: Floats, noise: Floats) -> Floats:
        """The interference at which half of the frames are lost."""
        return np.asarray(np.maximum(signal / HALF_LOST_AT[self._rate(signal, noise)] - noise, TIGHTEST * noise))

    def _breaks(self, strain: Floats) -> Floats:
        """The chance that interference of this multiple of the tolerated one breaks a frame that it meets."""
        return strain / (1 + strain) if self.fades else 1.0 * (strain > 1)

    def goodputs(self, scene: Scene, usable: Floats, luck: Luck | None) -> Floats:
        """Of each transmitter. Every throughput comes from here, so this is where a further control is read."""
        return self._share_the_air(scene, usable, luck)[0]

    def _share_the_air(self, scene: Scene, usable: Floats, luck: Luck | None) -> tuple[Floats, Floats]:
        """Each transmitter's goodput, and its share of the airtime.

        Airtime, losses and back-off depend on each other, so they are brought to agree in steps.
        """
        user, band, power, _, victim, source, pair = scene
        leaked = power[source] * self.leak(pair, band[victim], band[source])
        met = np.flatnonzero((leaked * power[victim] > 0) & (victim != source))
        victim = victim[met]
        source = source[met]
        pair = pair[met]
        leaked = leaked[met]
        size = len(user)
        signal = self.gains.own_on(user, band) * power
        demand = self.demand[user]
        noise = self.noise[band]
        rate = self._rate(signal, noise)
        frame = self.frame_times[band, rate]
        arrives = self._arrives(signal, noise, rate)
        victims_band = band[victim]
        arriving = on_band(self.arriving, pair, victims_band) * leaked
        sensed = on_band(self.sensed, pair, victims_band) * leaked / self.carrier_sense
        mutual = (sensed >= 1) & (sensed >= 1)[np.argsort(source * size + victim)]
        strain = _noticeable(arriving / self._tolerated(signal, noise)[victim])
        breaks = self._breaks(strain)
        contention = Contention(size, victim[mutual], source[mutual])

        # One who hears another and is not heard back loses its time to it, as to a hidden one that breaks its frames.
        least_harm = np.where(sensed >= 1, BROKEN, DISTRACTED * (arriving >= self.sensitivity))
        hidden = np.flatnonzero(~mutual & (breaks + least_harm > 0))
        hit = victim[hidden]
        hitter = source[hidden]
        least_harm = least_harm[hidden]
        between = contention.heard_by_both(hit, hitter)
        loudness = _noticeable(sensed * (sensed < 1))
        strain = strain * ~mutual * (breaks == 0) * (not self.fades)
        weak = np.flatnonzero(loudness + strain)
        weak_victim = victim[weak]
        weak_source = source[weak]
        loudness = loudness[weak]
        strain = strain[weak]

        def surviving(breaks_heard: Floats, harm: Floats) -> Floats:
            """The share of each link's frames that no single other link breaks."""
            collisions = np.bincount(contention.users, np.log1p(np.expm1(-same_slot) * breaks_heard), size)
            return np.asarray(np.exp(collisions + np.bincount(hit, np.log1p(-harm * exposed), size)))

        breaks_heard = breaks[mutual]
        harm = least_harm + (BROKEN - least_harm) * breaks[hidden]
        slot_share = SLOT / frame[contention.heard]
        top_speed = FRAME_BITS / frame * usable
        air = np.full(size, 0.8)
        lost = np.zeros(size)
        most_eager = np.full(size, np.inf)
        for _ in range(STEPS):
            weak_air = air[weak_source]
            waits = 1 + LONGEST_WAIT * _soft_step(np.bincount(weak_victim, loudness * weak_air, size) / WAITS_AT, 6)
            saturated = frame / waits / np.interp(lost, LOSSES, BACK_OFFS)
            eager = np.minimum(saturated, most_eager)
            free = contention.step(eager)
            air = eager * free / (1 + eager * free)
            lone_air = eager / (1 + eager)
            same_slot = np.minimum(contention.odds * slot_share, 1)
            together = air[hitter] / np.maximum(1 - np.bincount(between[0], air[between[1]], len(hit)), 1e-9)
            exposed = np.minimum(
                np.minimum(together, lone_air[hitter]) * (1 + frame[hit] / (frame * saturated)[hitter]), 1
            )
            unstrained = 1 - SWAMPED * _soft_step(np.bincount(weak_victim, strain * weak_air, size) / SWAMPED_AT, 4)
            through = surviving(breaks_heard, harm) * arrives
            lost = (lost + 1 - through * unstrained) / 2
            speed = top_speed * unstrained * (1 + SHARED_SLOTS * np.bincount(contention.users, same_slot, size))
            if self.network.demand is not None:
                needed = np.minimum(demand / np.maximum(speed * through, 1e-9), 1 - 1e-9)
                most_eager = needed / (1 - needed) / free
        # A link that holds back could have this much, and so it gets its demand exactly.
        unbroken = speed * saturated * free / (1 + saturated * free)
        mean = np.minimum(unbroken * through, demand)
        if luck is None:
            return np.asarray(mean), air
        # Under Rayleigh fading, noise and each interferer break a link's frames independently of each other.
        of_pairs, of_links = luck(met)
        broken = of_pairs < breaks
        drawn = surviving(1.0 * broken[mutual], np.where(broken[hidden], BROKEN, least_harm))
        drawn *= of_links < arrives
        room = np.minimum((demand - mean) / np.maximum(unbroken - mean, 1e-9), 1)  # its queue evens out the rest
        return np.asarray(np.maximum(mean + room * unbroken * (drawn - through), 0)), air


def _noticeable(shares: Floats) -> Floats:
    return shares * (shares >= FAINTEST)


def _soft_step(values: Floats, steepness: int) -> Floats:
    """Rises from 0 to 1, and is half way at 1. The steepness is even, since products are far quicker than a power."""
    squares = values * values
    return 1 - 1 / (1 + prod([squares] * (steepness // 2 - 1), start=squares))
