"""Radio links: their powers, their bands, and the pairs of them that can disturb each other."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, items_of
from bandshare_channel.controls import Control
from bandshare_channel.draws import NOBODY
from bandshare_channel.models.model import Model
from bandshare_channel.world.coupling import Coupling
from bandshare_channel.world.propagation import from_db
from bandshare_channel.world.tuning import Tuning
from bandshare_protocol.wire.controls import POWER, SILENT, USUAL_POWER_DBM

PairsByVictim = tuple[Ints, Ints]
"""Where each victim's pairs begin in a rising list of pairs, and that list."""


class RadioLinks(Model):
    """Powers are in milliwatts. A user's power is 0 while it is silent or off the air.

    A subclass lists the pairs of links that can affect each other, as `victims` and `sources`, sorted. It also says how
    much one link disturbs another. That may be rough, since it serves only to guide the search for the optimum, and to
    say who disturbs whom. A channel is a band with its width, as `Tuning` numbers it.
    """

    controls: ClassVar[dict[str, Control]] = {
        POWER: Control(USUAL_POWER_DBM, -60, 80),
        SILENT: Control(0, 0, 1, choices=(0, 1)),
    }
    unit = "Mbit/s"
    propagates = True

    channel_controls: ClassVar[tuple[str, ...]] = ()
    """Those that `channel` reads."""

    victims: Ints
    sources: Ints
    sensitivity = 0.0
    """The least power that a receiver detects."""
    disturbing: ClassVar[float]
    """The least disturbance that counts for `load` and `collided`."""

    def start(self) -> None:
        network = self.network
        world = network.world
        assert world.propagation and world.spectrum.edges
        self.everyone = np.arange(self.users)
        self.gains = network.gains
        self.tuning = self.new_tuning()
        self.overlap = self.tuning.overlap
        self.megahertz = np.diff(world.spectrum.edges).ravel() / 1e6
        self.noise = network.noise
        self.least_noise = float(self.noise.min())
        self.fades = world.fades_within_rounds
        self.demand = np.full(self.users, np.inf) if network.demand is None else network.demand
        self.powers = from_db(network.controls[POWER])
        """[user, choice]. A link is disturbed most easily at one of these."""
        self.loudest = self.powers.max(axis=1)
        self.may_send = (network.controls[SILENT] == 0).any(axis=1) if SILENT in network.controls else self.loudest > 0
        """False for a user whose group keeps it silent."""
        self.further_controls = [name for name in network.controls if name not in (POWER, SILENT)]
        """Those of this run that formulas in band and power alone do not cover."""

    def new_tuning(self) -> Tuning:
        return self.network.tuning

    def channel(self, band: Any, controls: Mapping[str, Floats]) -> Any:
        """What a user with these controls chooses with this band. They broadcast."""
        return band

    def noise_on(self, span: Ints) -> Floats:
        return np.asarray(self.noise[self.tuning.nearest_band[span]])

    def further_of(self, actions: Actions, cells: Ints) -> dict[str, Floats]:
        """The further controls at these flat indices."""
        return {name: actions.controls[name].take(cells) for name in self.further_controls}

    def disturbance(
        self,
        pairs: Ints,
        channel: Any,
        power: Any,
        their_channel: Any,
        their_power: Any,
        controls: Mapping[str, Floats] | None = None,
    ) -> Floats:
        """What the source of each pair does to its victim, in a unit that adds up. All arguments broadcast.

        `controls` are the victims' further ones, and by default their usual values.
        """
        raise NotImplementedError

    def disturbed_pairs(self, actions: Actions) -> tuple[Ints, Ints, Floats]:
        """The victims, the sources and the disturbance of the pairs in which one link disturbs the other."""
        _, pairs = self.other_pairs
        channel, power = self.emissions(actions)[0]
        victims, sources = self.victims[pairs], self.sources[pairs]
        further = self.further_of(actions, victims)
        disturbance = self.disturbance(
            pairs, channel[victims], power[victims], channel[sources], power[sources], further
        )
        felt = (disturbance >= self.disturbing) & (power[victims] > 0)
        return victims[felt], sources[felt], disturbance[felt]

    def connected(self) -> Bools:
        return np.bincount(self.victims[self.victims != self.sources], minlength=self.users) > 0

    def unheeded(self) -> Iterator[tuple[str, str]]:
        yield from super().unheeded()
        if self.graph.weights is not None:
            yield "topology.weight", 'this model goes by path loss, not by weights. Set topology.weight = "".'

    def chosen_power(self, actions: Actions) -> Floats:
        """Also of a user who is silent or off the air."""
        return from_db(actions.controls[POWER])

    def power_of(self, actions: Actions) -> Floats:
        return self.chosen_power(actions) * actions.transmitting

    @cached_property
    def full_power(self) -> dict[str, Floats]:
        """For each user, the values of the controls with which it sends at its greatest power."""
        return {POWER: self.network.controls[POWER].max(axis=1), SILENT: np.zeros(self.users)}

    def leak(self, pairs: Any, band: Any, their_band: Any) -> Any:
        """The share of each pair's source's power that falls where its victim listens. All arguments broadcast."""
        if self.network.off_plan is not None:
            band = self.tuning.span(self.victims[pairs], band)
            their_band = self.tuning.span(self.sources[pairs], their_band)
        return self.overlap[band, their_band]

    def emissions(self, actions: Actions) -> list[tuple[Ints, Floats]]:
        """As `on_bands`, with channels."""
        return [(self.channel(band, actions.controls), power) for band, power in self.on_bands(actions)]

    def on_bands(self, actions: Actions) -> list[tuple[Ints, Floats]]:
        """Every user's band and power, and the same for a second band if anybody has one."""
        power = self.power_of(actions)
        emissions = [(actions.band, power if actions.blocked is None else power * ~actions.blocked)]
        if actions.second_band is not None:
            emissions.append((actions.second_band, power * (actions.second_band >= 0)))
        return emissions

    def drawn_for(self, actions: Actions) -> list[Ints]:
        """For each of `emissions`, whose fading it draws. A run in which nobody has a second band draws none for it."""
        if actions.second_band is None:
            return [self.everyone]
        in_use = actions.second_band.reshape(self.graph.runs, -1).max(axis=1) >= 0
        return [self.everyone, np.where(in_use.repeat(self.users // self.graph.runs), self.everyone, NOBODY)]

    def emitted(self, actions: Actions) -> Floats:
        """[user, span]: the power that each user puts into each of the tuning's spans, of which the bands are first."""
        return np.asarray(sum(self.spread(*emission) for emission in self.emissions(actions)))

    def spread(self, channel: Ints, power: Floats) -> Floats:
        """The same for one of `emissions`."""
        return np.asarray(self.overlap.T[self.tuning.span(self.everyone, channel)] * power[..., None])

    def heard(self, emitted: Floats) -> Floats:
        """The other links' power at each receiver, in the shape of `emitted`."""
        return self.coupling.heard(emitted.swapaxes(0, -2), self.tuning.nearest_band).swapaxes(0, -2)

    def interference(self, actions: Actions) -> Floats:
        return self.heard(self.emitted(actions))

    @cached_property
    def coupling(self) -> Coupling:
        """The gains from other links. Those that it lacks add up to under 1/10,000 of the noise."""
        return self.gains.coupling(self.loudest / self.least_noise)

    @cached_property
    def other_pairs(self) -> PairsByVictim:
        """Those of two different users."""
        return self.by_victim(np.flatnonzero(self.victims != self.sources))

    def by_victim(self, pairs: Ints) -> PairsByVictim:
        return self.victims[pairs].searchsorted(np.arange(self.users + 1)), pairs

    def sources_of(self, cells: Ints, listed: PairsByVictim) -> tuple[Ints, Ints, Ints]:
        """The listed pairs whose victims are in these cells: the place in `cells`, the pair and the source's cell."""
        first, pairs = listed
        users = cells % self.users
        whose, items = items_of(first, users)
        pairs = pairs[items]
        return whose, pairs, (cells - users)[whose] + self.sources[pairs]
