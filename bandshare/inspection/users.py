"""What sets a scenario's users apart before any round: who is fixed, and each user's own availability."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bandshare.results.sweeps.axis_words import band_names
from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.fixed_users import OFF_PLAN, unheard_in_words


@dataclass
class UserFindings:
    key: ClassVar[str] = "users"
    path: Path
    experiment: Experiment

    @cached_property
    def band_names(self) -> list[str]:
        return band_names(self.experiment.world.spectrum, self.experiment.world.bands)

    @cached_property
    def fixed_bands(self) -> Ints:
        """The band that each user keeps, or OFF_AIR."""
        return np.asarray(self.experiment.fixed.get("band", np.full(self.experiment.users, OFF_AIR)))

    @cached_property
    def fixed_on(self) -> list[str | None]:
        """The name of the band or the channel that each user keeps."""
        names = [None if band == OFF_AIR else self.band_names[band] for band in self.fixed_bands.tolist()]
        for user, channel in enumerate(self.experiment.fixed.get(OFF_PLAN, ())):
            if not np.isnan(channel):
                names[user] = f"Channel {channel:g}"
        return names

    @cached_property
    def availability(self) -> Floats | None:
        """[user, band] in the first round. None if the scenario gives all users the same."""
        network = self.experiment.network
        scenario = self.experiment.scenario
        if not (scenario.primaries or scenario.spectrum.by_user):
            return None
        idle = network.local.idle if network.local else np.ones((self.experiment.users, 1))
        return np.asarray(network.schedule.availability(0, 1) * idle)

    @cached_property
    def summary(self) -> dict[str, Any]:
        experiment = self.experiment
        free = self.availability
        users = [
            {
                "name": experiment.graph.name(user),
                "fixed_on": fixed_on,
                "availability": None if free is None else free[user].round(6).tolist(),
            }
            for user, fixed_on in enumerate(self.fixed_on)
        ]
        notes = []
        if experiment.scenario.primaries and experiment.network.local is None:
            notes.append("No primary reaches any user with this seed.")
        never_free = 0 if free is None else int((free.max(axis=1) == 0).sum())
        if never_free:
            notes.append(f"Users for whom no band is ever free: {never_free:,}.")
        notes += unheard_in_words(experiment.fixed)
        found = {"format": "users", "seed": experiment.world.seed, "bands": self.band_names}
        return found | {"users": users, "notes": notes}
