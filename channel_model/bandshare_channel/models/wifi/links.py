"""Wi-Fi links: their channels and stations, the pairs that can affect each other, and roughly how much they do."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, items_of, on_band
from bandshare_channel.controls import Control
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.models.wifi.delay import extra_delay_ms
from bandshare_channel.models.wifi.phy import FAINTEST, NO_POWER, TIGHTEST, Phy
from bandshare_channel.models.wifi.standards import STANDARDS
from bandshare_channel.world.propagation import from_db, rounded
from bandshare_channel.world.tuning import Tuning
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ, WIDTHS_MHZ

MAX_PAIRS = 2_000_000
MAX_PATHS = 10_000_000
"""From the source of each pair to each of its victim's stations."""
MAX_TRIPLES = 40_000_000
MOST_DISTURBANCE = 8


class WifiLinks(RadioModel):
    """A disturbance is the airtime that a link loses to another, as a multiple of the link's own."""

    class Parameters(RadioModel.Parameters):
        standard: Literal["802.11a", "802.11ax"] = Field("802.11a", description="The rates and frames of all links.")
        carrier_sense_dbm: float = Field(
            -82.0, ge=-120, le=0, description="The carrier-sense threshold, where a group gives none."
        )
        other_channel_dbm: float | None = Field(
            None,
            ge=-120,
            le=0,
            description="A higher threshold for what leaks in from other channels. The standard's is -62.",
        )
        sensitivity_dbm: float = Field(-82.0, ge=-120, le=0, description="A receiver's sensitivity on 20 MHz.")

    controls: ClassVar[dict[str, Control]] = {
        **RadioModel.controls,
        WIDTH: Control(NARROWEST_MHZ, NARROWEST_MHZ, max(WIDTHS_MHZ), choices=WIDTHS_MHZ, optional=True),
        CARRIER_SENSE: Control(-82, -120, 0, optional=True),
    }
    parameters: Parameters
    channel_controls = (WIDTH,)
    known_controls = (WIDTH, CARRIER_SENSE)
    bonds_channels = True
    serves_stations = True
    disturbing = 0.05

    @classmethod
    def controls_with(cls, parameters: Parameters) -> dict[str, Control]:
        threshold = WifiLinks.controls[CARRIER_SENSE]
        if cls.controls.get(CARRIER_SENSE) is not threshold:  # a subclass has declared its own
            return cls.controls
        return cls.controls | {CARRIER_SENSE: replace(threshold, default=parameters.carrier_sense_dbm)}

    @classmethod
    def extra_delay_ms(cls, parameters: Parameters, packet_bits: Floats) -> Floats:
        return extra_delay_ms(parameters.standard, packet_bits)

    def new_tuning(self) -> Tuning:
        network = self.network
        widest = network.controls[WIDTH].max() if WIDTH in network.controls else NARROWEST_MHZ
        edges = network.world.spectrum.edges or ()
        return Tuning(edges, network.off_plan, self.parameters.standard, 1 + WIDTHS_MHZ.index(widest))

    def start(self) -> None:
        super().start()
        parameters = self.parameters
        gains = self.gains
        self.sensitivity = float(from_db(parameters.sensitivity_dbm))
        other_channel = 0.0 if parameters.other_channel_dbm is None else float(from_db(parameters.other_channel_dbm))
        standard = STANDARDS[parameters.standard]
        self.phy = Phy(standard, self.tuning, self.noise, self.sensitivity, other_channel, self.fades)
        usual = np.full((self.users, 1), parameters.carrier_sense_dbm)
        self._thresholds = from_db(self.network.controls.get(CARRIER_SENSE, usual))
        """[user, choice]."""
        owners = self.graph.station_owners
        self.own = np.array([gains.at_stations(np.arange(len(owners)), owners, band) for band in gains.distinct_bands])
        """[band, station], with one row for all bands if those are alike."""
        if POWER in self.network.range_levels:
            self.powers = np.column_stack((self.powers, self._least_tolerant_powers()))
        self._list_pairs()

        whose, stations = items_of(self.graph.first_stations, self.victims)
        self.first_path = whose.searchsorted(np.arange(len(self.victims) + 1))
        self.arriving = np.array(
            [gains.at_stations(stations, self.sources[whose], band) for band in gains.distinct_bands]
        )
        """[band, path]. Pair p has the paths from first_path[p] on, one to each of its victim's stations."""
        self._worst_arriving = self.arriving
        self._worst_own = self.own[:, stations]
        """[band, pair], like the last: at the station where the source is loudest against the signal."""
        self._typical_own = self.own
        """[band, user]."""
        if self.graph.has_stations:
            harm = self.arriving / np.maximum(self._worst_own, NO_POWER)
            worst = np.array([np.lexsort((-row, whose))[self.first_path[:-1]] for row in harm])
            self._worst_arriving = np.take_along_axis(self.arriving, worst, 1)
            self._worst_own = np.take_along_axis(self._worst_own, worst, 1)
            firsts = self.graph.first_stations
            logs = np.add.reduceat(np.log(np.maximum(self.own, NO_POWER)), firsts[:-1], axis=1)
            self._typical_own = rounded(np.exp(logs / np.diff(firsts)))

    def _least_tolerant_powers(self) -> Floats:
        """Between two levels of a range, a link may barely reach a rate. It then tolerates as little as at no power."""
        least = self.powers.min(axis=1)
        has_range = ~np.isnan(self.network.range_levels[POWER][:, 0])
        weakest = np.minimum.reduceat(self.own.min(axis=0), self.graph.first_stations[:-1])
        rate_varies = self.phy.rate(weakest * least, self.phy.noise.argmax()) < self.phy.speeds.shape[1] - 1
        return np.where(has_range & rate_varies, 0, least)

    def _list_pairs(self) -> None:
        """Both ways, and each user with itself, for when it is on two bands or has several widths."""
        gains = self.gains
        size = self.users
        thresholds = self._thresholds.min(axis=1)
        owners = self.graph.station_owners
        one_of_each_noise = np.unique(self.phy.noise, return_index=True)[1]
        cases = product(self.powers[owners].T, one_of_each_noise)
        tolerated = np.min([self.phy.tolerated(self.own * power, span) for power, span in cases], axis=0)
        least_felt = np.minimum(FAINTEST * tolerated, self.sensitivity)

        def matters(users: Ints, others: Ints) -> Bools:
            whose, stations = items_of(self.graph.first_stations, users.ravel())
            firsts = whose.searchsorted(np.arange(len(users)))
            found = users == others
            for band in gains.distinct_bands:
                arriving = gains.at_stations(stations[:, None], others, band) * self.loudest[others]
                found |= np.logical_or.reduceat(arriving >= least_felt[band, stations, None], firsts)
                found |= gains.between(users, others, True, band) * self.loudest[others] >= FAINTEST * thresholds[users]
            return np.asarray(found)

        faintest = FAINTEST * min(TIGHTEST * self.least_noise, self.sensitivity, thresholds.min())
        most = min(MAX_PAIRS, MAX_PATHS * size // len(owners))
        victims, sources = gains.pairs(faintest / self.loudest.max(), matters, most)
        self.victims, self.sources = np.divmod(np.union1d(victims * size + sources, sources * size + victims), size)
        self.first_pair = np.searchsorted(self.victims, np.arange(size + 1))
        sensed = [gains.between(self.victims, self.sources, True, band) for band in gains.distinct_bands]
        self.sensed = np.where(self.victims == self.sources, 1, sensed)
        """[band, pair]: the gain to the victim's transmitter."""

        hears = self.sensed.max(axis=0) * self.loudest[self.sources] >= thresholds[self.victims]
        heard = np.bincount(self.victims, hears)
        most_triples = MAX_TRIPLES / len(self.tuning.narrowed) ** 2
        if heard @ heard > most_triples:
            raise InputError(
                f"topology: each of the {size:,} links hears {heard.mean():,.0f} others on average, and with that many "
                f"links the limit of wifi is about {(most_triples / size) ** 0.5:,.0f}. Use fewer links, a larger area "
                "or less power."
            )

    def unheeded(self) -> Iterator[tuple[str, str]]:
        yield from super().unheeded()
        if self.network.world.spectrum.bands == "802.15.4":
            yield "payoff.model", 'these channels are for another radio than Wi-Fi. Use "sinr", which plays that one.'
        usual = self.parameters.carrier_sense_dbm
        allowed = self.network.controls.get(CARRIER_SENSE, [usual])
        if usual != WifiLinks.controls[CARRIER_SENSE].default and not np.isin(usual, allowed):
            yield f"payoff.{CARRIER_SENSE}", "every group gives other thresholds of its own. Remove the key."
        other_channel = self.parameters.other_channel_dbm
        if other_channel is not None and from_db(other_channel) < self._thresholds.min():
            yield "payoff.other_channel_dbm", "it can only raise the carrier-sense threshold. Raise it, or remove it."

    def channel(self, band: Any, controls: Mapping[str, Floats]) -> Any:
        if WIDTH not in controls:
            return band
        return np.where(band == OFF_AIR, band, band + self.bands * np.searchsorted(WIDTHS_MHZ, controls[WIDTH]))

    def noise_on(self, span: Ints) -> Floats:
        return np.asarray(self.phy.noise[span])

    def threshold(self, users: Ints, controls: Mapping[str, Floats] | None) -> Floats:
        """Of carrier sense. `controls` are those users' own, and without them it is their usual one."""
        if controls and CARRIER_SENSE in controls:
            return from_db(controls[CARRIER_SENSE])
        return np.asarray(self._thresholds[users, 0])

    def disturbance(
        self,
        pairs: Ints,
        channel: Any,
        power: Any,
        their_channel: Any,
        their_power: Any,
        controls: Mapping[str, Floats] | None = None,
    ) -> Floats:
        phy = self.phy
        victims = self.victims[pairs]
        span = self.tuning.span(victims, channel)
        their_span = self.tuning.span(self.sources[pairs], their_channel)
        band = self.tuning.nearest_band[span]
        signal = on_band(self._worst_own, pairs, band) * power
        level = on_band(self._worst_arriving, pairs, band) * their_power
        arriving = level * self.overlap[span, their_span]
        threshold = self.threshold(victims, controls)
        strain = arriving / phy.tolerated(signal, span)
        strain *= strain >= FAINTEST
        breaks = strain / (1 + strain) if self.fades else 1.0 * (strain > 1)
        if phy.standard.aggregates:
            slowed = phy.speeds[span, phy.rate(signal, span)] / self._speed(signal, span, arriving).clip(NO_POWER) - 1
            hidden = np.clip(slowed, 0, MOST_DISTURBANCE) * (strain > 0)
        else:
            swamps = np.minimum(strain * (not self.fades), 1) ** 4
            distracts = phy.locks_on(level, span, their_span, threshold)
            hidden = np.maximum(MOST_DISTURBANCE * breaks, 0.6 * distracts + 3 * swamps / (1 + swamps))
        sensed = on_band(self.sensed, pairs, band) * their_power
        heard = phy.loudness(sensed, span, their_span, threshold) >= 1
        return np.asarray(np.where(heard, 0.8 + 0.2 * breaks, hidden))

    def rough_throughput(self, availability: Floats, users: Any, channel: Any, power: Any, disturbance: Any) -> Floats:
        span = self.tuning.span(users, channel)
        band = channel % self.bands
        lone = self._speed(on_band(self._typical_own, users, band) * power, span)
        shared = self.usable(availability, users, band) * lone / (1 + disturbance)
        return np.asarray(np.minimum(shared, self.demand[users]))

    def _speed(self, signal: Floats, span: Any, interference: Any = 0.0) -> Floats:
        """About that of a link that never waits for another, at the rate that suits this interference."""
        rate = self.phy.rate(signal, span, interference)
        return np.asarray(self.phy.speeds[span, rate] * self.phy.arrives(signal, span, rate, interference))

    def alone_at_full_power(self, availability: Floats) -> Floats:
        return self.alone_by_trial(availability)

    def most_at_full_power(self) -> Floats:
        """That of its fastest station, since the others may be out of reach at a lower power."""
        owners = self.graph.station_owners
        firsts = self.graph.first_stations[:-1]
        bands = np.arange(self.bands)[:, None]
        signal = on_band(self.own, np.arange(len(owners)), bands) * self.loudest[owners]
        most = np.zeros(self.users)
        for width in self.network.controls.get(WIDTH, np.full((self.users, 1), NARROWEST_MHZ)).T:
            span = self.tuning.span(owners, self.channel(bands, {WIDTH: width[owners]}))
            speeds = self.phy.speeds[span, self.phy.rate(signal, span)]
            most = np.maximum(most, np.maximum.reduceat(speeds.max(axis=0), firsts))
        return rounded(np.minimum(most, self.demand))

    def deferring(self, actions: Actions, listeners: Ints, senders: Ints) -> Floats:
        from scipy.sparse import csr_array  # slow to import

        band = actions.band
        primary = self.tuning.span(self.everyone, band)
        pairs = self.other_pairs[1]
        waiter = self.victims[pairs]
        sender = self.sources[pairs]
        level = on_band(self.sensed, pairs, band[waiter]) * self.chosen_power(actions)[sender]
        threshold = self.threshold(self.everyone, actions.controls)
        waits = self.phy.loudness(level, primary[waiter], primary[sender], threshold[waiter]) >= 1
        waiter = waiter[waits]
        sender = sender[waits]
        withheld = csr_array((self.emitted(actions)[waiter, band[sender]], (waiter, sender)), (self.users, self.users))
        matrices = map(self.coupling_of_transmitters.matrix, self.gains.distinct_bands)
        by_band = np.array([(matrix @ withheld)[listeners, senders] for matrix in matrices])
        return on_band(by_band, np.arange(len(senders)), band[senders])
