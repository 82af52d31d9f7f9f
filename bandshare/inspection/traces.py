"""How a scenario's trace was read: its users, how far and how fast they go, and when they are there."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.world.tracks import Tracks
from bandshare_experiment.experiment import Experiment


@dataclass
class TraceFindings:
    """They are about the part of the trace that the run covers."""

    key: ClassVar[str] = "trace"
    path: Path
    experiment: Experiment

    @property
    def tracks(self) -> Tracks:
        assert self.experiment.graph.tracks
        return self.experiment.graph.tracks

    @property
    def ways(self) -> list[Floats]:
        """Each user's knots."""
        return np.split(self.tracks.places, np.flatnonzero(np.diff(self.tracks.user)) + 1)

    @cached_property
    def summary(self) -> dict[str, Any]:
        tracks = self.tracks
        roster = self.experiment.roster
        is_leg = np.diff(tracks.user) == 0
        speeds = np.hypot(*np.diff(tracks.places, axis=0)[is_leg].T) / np.diff(tracks.seconds)[is_leg]
        stays = zip(roster.join.tolist(), roster.leave.tolist(), strict=True)
        name = self.experiment.graph.name
        return {
            "format": "trace",
            "users": [{"name": name(user), "join": join, "leave": leave} for user, (join, leave) in enumerate(stays)],
            "mean_on_air": round(float((roster.leave - roster.join).sum() / self.experiment.world.rounds), 3),
            "metres": np.ptp(tracks.places, axis=0).round(3).tolist(),
            "top_speed": round(float(speeds.max(initial=0)), 3),
            "notes": [],
        }

    @property
    def facts(self) -> dict[str, str]:
        summary = self.summary
        return {
            "Users": f"{len(summary['users']):,} in the run, and {summary['mean_on_air']:.3g} on the air on average",
            "Area": "{:,.1f} by {:,.1f} m".format(*summary["metres"]),
            "Top speed": f"{summary['top_speed']:.3g} m/s",
        }
