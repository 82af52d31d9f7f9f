"""Wi-Fi, packet by packet."""

from collections.abc import Iterator

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.models.ns3 import limits
from bandshare_channel.models.ns3.build import built_program
from bandshare_channel.models.ns3.plan import Plans
from bandshare_channel.models.ns3.simulation import Simulation
from bandshare_channel.models.outside_model import OutsideModel
from bandshare_channel.models.wifi import Wifi
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import CodeError
from bandshare_protocol.seeds import derive_seed

USUAL_ROUND_SECONDS = 0.1


class Ns3(OutsideModel, Wifi):
    """Throughputs come from ns-3. The parameters, the controls and all other outcomes are those of `wifi`."""

    program = "ns-3"

    @classmethod
    def refusals(cls, site: Site, parameters: Wifi.Parameters) -> Iterator[tuple[str, str]]:
        return limits.refusals(site, parameters)

    @classmethod
    def prepare(cls) -> None:
        built_program()

    def start(self) -> None:
        super().start()
        world = self.network.world
        self._plans = Plans(self.network, self.parameters)
        self._simulation = Simulation(world.round_seconds or USUAL_ROUND_SECONDS, world.patience)
        self._played_choices: list[tuple[float, ...]] | None = None
        self._station_mbps = np.zeros(len(self.graph.station_owners))

    def step(self, round: int, availability: Floats, actions: Actions) -> Floats:
        if self._played_choices is None:  # the scenario was checked, but this seed may have drawn another world
            self.check(self.network, self.parameters, f"seed {self.network.world.seed}")
        self._refuse_second_bands(round, actions)
        owners = self.graph.station_owners
        choices = self._plans.choices(actions)
        if choices and choices != self._played_choices:
            self._simulation.begin(self._plans.text(actions, derive_seed(self.network.world.seed, "ns-3", round)))
        self._played_choices = choices
        self._station_mbps = np.zeros(len(owners))
        if choices:
            self._station_mbps[actions.transmitting[owners]] = self._simulation.play(self.still_working)
        return np.asarray(np.bincount(owners, self._station_mbps, self.users), np.float64)

    def station_shares(self, availability: Floats, actions: Actions) -> Floats:
        """The stations of a user who got nothing have equal shares."""
        owners = self.graph.station_owners
        totals = np.bincount(owners, self._station_mbps)[owners]
        equal = 1 / np.bincount(owners)[owners]
        return np.asarray(np.divide(self._station_mbps, totals, out=equal, where=totals > 0))

    def close(self) -> None:
        self._simulation.close()

    def _refuse_second_bands(self, round: int, actions: Actions) -> None:
        if actions.second_band is None:
            return
        for user in np.flatnonzero((actions.second_band != OFF_AIR) & actions.transmitting).tolist():
            raise CodeError(
                f"In round {round:,}, user {self.graph.name(user)} chose two bands, and in ns-3 it has one radio. "
                'Let its rule choose one band, or keep to payoff.model = "wifi".'
            )
