"""The interface of a mobility model."""

from typing import Any, ClassVar

import numpy as np
from pydantic import ConfigDict

from bandshare_channel.arrays import Floats
from bandshare_channel.draws import stream
from bandshare_channel.world.site import Site
from bandshare_protocol.validation import Settings


class Mobility:
    """Where the users are in each round. Subclass it and write `move`. It is told nothing of what users do."""

    class Parameters(Settings):
        """Subclass this with typed fields, and a scenario's [mobility] may set them."""

        model_config = ConfigDict(strict=False)

    files: ClassVar[tuple[str, ...]] = ()
    """The data files that travel with it, as paths from its own file's folder. Patterns and folders are allowed."""

    def __init__(self, site: Site, parameters: Any) -> None:
        graph = site.graph
        assert graph.positions is not None and site.world.round_seconds
        self.parameters = parameters
        self.users = graph.size
        self.round_seconds = site.world.round_seconds
        self.rng: np.random.RandomState = stream(site.world.seed, "mobility")
        moves_receivers = site.world.mobility and site.world.mobility.moves == "receivers"
        self.first_positions = np.array(graph.receivers if moves_receivers else graph.positions)
        """[user, 2]: where the topology puts the users, or their receivers if only those move."""
        self.receiver_offsets = None if graph.receivers is None else graph.receivers - graph.positions
        """From each transmitter to its receiver. None in a world without path loss."""
        self.start()

    def start(self) -> None:
        """The place to set up state."""

    def move(self, round: int) -> Floats:
        """[user, 2]: the positions in this round. It is called once for every round, in order."""
        raise NotImplementedError

    def move_receivers(self, round: int, positions: Floats) -> Floats:
        """[user, 2]. By default each receiver moves with its transmitter."""
        assert self.receiver_offsets is not None
        return positions + self.receiver_offsets
