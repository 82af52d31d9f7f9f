"""A round in which users have traffic. The model gives each link a rate, and its queue says how much of that it uses.

The model is stepped once, with all who have something to send in the round. A link that needs only a share of the round
leaves the others more, and the mean of that gain is added to their rates.
"""

from collections.abc import Callable

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, on_own_band
from bandshare_channel.block import Row
from bandshare_channel.caches import NoCaches
from bandshare_channel.game.game import Game, shortened
from bandshare_channel.medium.prices import PricesPaid
from bandshare_channel.medium.sensing import Sensing
from bandshare_channel.medium.throughputs import Throughputs
from bandshare_channel.medium.traffic.partial_load import PartialLoad
from bandshare_channel.medium.traffic.queues import Queues, Service
from bandshare_channel.models.common_outcomes import ACCESS_DELAY, BACKLOG, DEADLINE, NO_DEADLINE_MS, SENT
from bandshare_channel.network import Network
from bandshare_channel.world.best_gains import site_at_best
from bandshare_channel.world.site import Site
from bandshare_channel.world.timeline import Conditions
from bandshare_protocol.wire.measurements import SERVICE_RATE

MARGINS = [0.002] * 50 + [0.004 * 2**step for step in range(11)]
"""A link that lacks time gets this share more than it needs. That adds delay, so it grows only in a long search."""
LEAST_SHARE = 1e-6
"""A link with no share would be given no rate."""


def queues_of(site: Site) -> Queues:
    assert site.traffic is not None and site.world.round_seconds
    return Queues(site.traffic, site.world.round_seconds * 1000)


class QueueingSenders:
    """A round is `admit` and then `step`."""

    told_throughput = SERVICE_RATE

    def __init__(self, site: Network, throughputs: Throughputs, prices: PricesPaid | None, caches: NoCaches) -> None:
        self._queues = queues_of(site)
        self._throughputs = throughputs
        self._prices = prices
        self._band_mbps = site.world.payoff.band_mbps or 1.0
        self._sensing = Sensing(site, NoCaches())
        self._partial_load = PartialLoad(site.world.seed)
        self._access_delay = caches.last(Game.access_delay_ms)
        self._best_rates: Floats = np.zeros(site.graph.size)
        at_best = site_at_best(site).game
        self._most: Floats = np.full(site.graph.size, at_best.ask(at_best.model.max_throughput), np.float64)
        """What one band can pay each user, in the model's unit."""
        self._last_on_band = np.outer(self._most * self._band_mbps, np.ones(site.world.bands))
        self._idle: Bools = np.zeros(site.graph.size, np.bool_)

    def admit(self, now: Conditions, actions: Actions) -> Actions:
        """Returns the actions as others notice them: one who has nothing to send in the whole round is silent."""
        assert now.packets is not None
        queues = self._queues
        queues.admit(now.packets, actions.on_air)
        self._chosen = actions
        self._idle = queues.has_traffic & (queues.lengths == 0)
        return actions.silenced(self._idle)

    def step(self, game: Game, now: Conditions, admitted: Actions, left: Floats | None, row: Row) -> Floats | None:
        """Adds the throughputs and the queues to `row`. Returns what users found free, as `Throughputs.step` does."""
        queues = self._queues
        actions = self._chosen
        stepped, found_free = self._throughputs.step(game, now, actions.without_idle(self._idle), left)
        found_free, luck = self._as_found(now, found_free)
        after_prices: Floats = np.ones(len(stepped))
        if self._prices:
            after_prices = self._prices.net_throughput(row | {"throughput": after_prices})
        if game.model.has_access_delay:
            row[ACCESS_DELAY] = self._access_delay(game, now.availability, actions)
            queues.set_access_delay(row[ACCESS_DELAY])

        def in_mbps(throughputs: Floats) -> Floats:
            """For a user with traffic, prices take time from its queue. Any other pays them afterwards."""
            mbps = throughputs * self._band_mbps
            return shortened(np.where(queues.has_traffic, np.maximum(mbps, 0) * after_prices, mbps))

        if not game.model.shares_rounds or not np.count_nonzero(queues.lengths):
            rates = in_mbps(stepped)
            service = queues.service(rates)
        else:
            self._partial_load.enter(game, now.free_shares, actions, left)
            luck = luck * game.model.scale_of_a_round(now.availability, now.free_shares)
            all_round = 1.0 * (actions.on_air & ~self._idle)
            crowded = self._partial_load.rates(all_round)

            def rates_at(shares: Floats) -> Floats:
                gain = luck * (self._partial_load.rates(shares) - crowded)
                return in_mbps(stepped + self._within_limits(game, gain, stepped, luck * crowded))

            rates, service = self._with_enough_time(rates_at, all_round)

        row["throughput"] = shortened(np.where(queues.has_traffic, rates * queues.busy_shares(service), rates))
        if self._prices:
            row["net_throughput"] = row["throughput"] * np.where(queues.has_traffic, 1, after_prices)
        queues.finish(service)
        row[SENT] = row["throughput"]
        row[SERVICE_RATE] = self._last_measured(rates)
        row[BACKLOG] = queues.lengths * actions.on_air
        row[DEADLINE] = shortened(np.minimum(queues.ms_to_deadline(), NO_DEADLINE_MS) * actions.on_air)
        return found_free

    def _within_limits(self, game: Game, gain: Floats, drawn: Floats, mean: Floats) -> Floats:
        """A gain with the same mean that takes no link past its limit: the better its draw was, the less it gains.

        `mean` is that of `drawn`. A user's own model need not state a true limit.
        """
        site = game.model.network
        if site.own_model:
            return gain
        second_band = self._chosen.second_band
        most = self._most if second_band is None else self._most * (1 + (second_band != OFF_AIR))
        if site.demand is not None:
            most = np.minimum(most, site.demand)
        share_of_room = np.divide(gain, most - mean, out=np.zeros(len(gain)), where=most > mean)
        return np.asarray(np.minimum(share_of_room, 1) * (most - drawn))

    def _with_enough_time(self, rates_at: Callable[[Floats], Floats], all_round: Floats) -> tuple[Floats, Service]:
        """Raises the links' shares of the round until none sends for longer than the others were made to feel.

        It starts from each link's best rate so far, since links that get in each other's way need ever more time, and
        so may also have a second, jammed answer.
        """
        queues = self._queues
        shares = queues.busy_shares(queues.service(self._best_rates))
        shares[queues.has_traffic & (self._best_rates == 0)] = LEAST_SHARE
        shares = np.maximum(shares, LEAST_SHARE) * all_round
        for margin in MARGINS:
            rates = rates_at(shares)
            service = queues.service(rates)
            self._best_rates = np.maximum(self._best_rates, rates)
            needed = queues.busy_shares(service) * all_round
            lacking = needed > shares
            if not lacking.any():
                return rates, service
            shares = np.where(lacking, np.minimum(needed * (1 + margin), 1), shares)
        rates = rates_at(shares)
        return rates, queues.service(rates)

    def _last_measured(self, rates: Floats) -> Floats:
        """A user who had nothing to send has only its last rate on that band.

        On a band where it never sent, that is the most it could get. Told less, a learner might never try it again.
        """
        actions = self._chosen
        tried = np.flatnonzero(actions.transmitting & ~self._idle)
        self._last_on_band[tried, actions.band[tried]] = rates[tried]
        remembered = self._last_on_band[np.arange(len(rates)), actions.band]
        return np.where(self._idle & actions.transmitting, remembered, rates)

    def _as_found(self, now: Conditions, found_free: Floats | None) -> tuple[Floats | None, Floats | float]:
        """Fills in what idle users found free. Also returns each user's free share of its band, over the mean one."""
        if found_free is None:
            return None, 1.0
        usual = self._sensing.expected(now.free_shares)
        found_free = np.where(self._idle[:, None], usual, found_free)
        own, own_usual = (on_own_band(shares, self._chosen.band) for shares in (found_free, usual))
        return found_free, np.divide(own, own_usual, out=np.ones(len(own)), where=own_usual > 0)
