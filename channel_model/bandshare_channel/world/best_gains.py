"""What a link's own gain can reach on any band and in any round. A rule is told what that would pay."""

from typing import Any, TypeVar

import numpy as np

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.world.propagation import HIGHEST_PEAK, WIDEST_SHADOW, Gains, from_db, path_loss
from bandshare_channel.world.site import Site

AnySite = TypeVar("AnySite", bound=Site)


class BestGains(Gains):
    """The gains before the first round, with each station's own at its greatest."""

    def __init__(self, site: Site) -> None:
        super().__init__(site.world, site.graph)
        graph = site.graph
        owners = graph.station_owners
        self._best = super().at_stations(np.arange(len(owners)), owners)
        if graph.measurements:
            self._best = from_db(graph.measurements.best_own_db(graph.size))
        if graph.shortest is not None:
            shortest = graph.shortest[owners]
            stirs = ~np.isnan(shortest)
            if graph.has_stations:  # they keep their distances
                shortest = np.abs(graph.ends_as_points[graph.size :] - graph.ends_as_points[owners])
            least_loss = path_loss(self.settings, site.world.frequency, shortest[stirs])
            luck = WIDEST_SHADOW * max(self.shadowing_db)
            self._best[stirs] = from_db(self.settings.antenna_gain_db + luck - least_loss)
        if site.world.fading_has_memory:
            self._best *= HIGHEST_PEAK

    def at_stations(self, stations: Ints, others: Ints, band: Any = None) -> Floats:
        is_own = self.graph.station_owners[stations] == others
        return np.where(is_own, self._best[stations], super().at_stations(stations, others))


def site_at_best(site: AnySite) -> AnySite:
    gains_vary = site.graph.measurements or (site.changes and site.world.propagation)
    return site.in_a_round(site.graph, BestGains(site)) if gains_vary else site
