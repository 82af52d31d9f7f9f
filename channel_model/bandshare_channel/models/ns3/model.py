"""Wi-Fi, packet by packet."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.models.ns3 import limits
from bandshare_channel.models.ns3.back_offs import after_a_move, first_back_offs
from bandshare_channel.models.ns3.build import built_program
from bandshare_channel.models.ns3.plan import Plans
from bandshare_channel.models.ns3.simulation import Simulation
from bandshare_channel.models.simulator_model import SimulatorModel
from bandshare_channel.models.wifi import Wifi
from bandshare_channel.world.site import Site
from bandshare_protocol.errors import CodeError
from bandshare_protocol.seeds import derive_seed

USUAL_ROUND_SECONDS = 0.1


class Ns3(SimulatorModel, Wifi):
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
        self._last_networks: dict[int, tuple[float, ...]] = {}
        self._has_played = False
        self._back_offs = first_back_offs(self.users)
        self._station_mbps = np.zeros(len(self.graph.station_owners))

    def step(self, round: int, availability: Floats, actions: Actions) -> Floats:
        if not self._has_played:  # the scenario was checked, but this seed may have drawn another world
            self.check(self.network, self.parameters, f"seed {self.network.world.seed}")
        self._refuse_second_bands(round, actions)
        owners = self.graph.station_owners
        networks = self._plans.networks(actions)
        if networks and networks != self._last_networks:
            movers = [user for user, network in networks.items() if network != self._last_networks.get(user)]
            rivals = self.load(availability, actions)[movers, actions.band[movers]].astype(np.int64)
            self._back_offs[movers] = after_a_move(self._back_offs[movers], rivals)
            seed = derive_seed(self.network.world.seed, "ns-3", round)
            self._simulation.begin(self._plans.of(actions, seed, self._back_offs if self._has_played else None))
        self._last_networks = networks
        self._station_mbps = np.zeros(len(owners))
        if networks:
            played = self._simulation.play(self.still_working)
            self._has_played = True
            self._back_offs[actions.transmitting] = played.back_offs
            self._station_mbps[actions.transmitting[owners]] = played.station_mbps
        return np.asarray(np.bincount(owners, self._station_mbps, self.users), np.float64)

    def played_alone(self, actions: Actions, seconds: float, trial: int) -> Floats:
        """Each user's throughput under one plan, apart from any run. Each trial has its own draws."""
        if not actions.transmitting.any():
            return np.zeros(self.users)
        world = self.network.world
        owners = self.graph.station_owners
        with closing(Simulation(seconds, world.patience)) as simulation:
            simulation.begin(self._plans.of(actions, derive_seed(world.seed, "ns-3 trial", trial)))
            mbps = simulation.play().station_mbps
        return np.asarray(np.bincount(owners[actions.transmitting[owners]], mbps, self.users), np.float64)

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
