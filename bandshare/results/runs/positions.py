"""Where a run's users were in each round."""

from typing import TYPE_CHECKING

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.block import Block
from bandshare_channel.medium.position_columns import position_columns
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from bandshare.results.runs.run import Run

COORDINATES = ("x", "y", "rx_x", "rx_y")


def positions_in(run: "Run", block: Block) -> Floats:
    """[round, user, coordinate]: x and y, and then the receiver's if it has one. NaN for a user who is off the air."""
    graph = run.topology
    if names := position_columns(run.network):
        positions = np.stack([block.columns[name] for name in names], axis=-1)
    else:
        positions = np.hstack(graph.ends_placed)
    return np.where((block.band == OFF_AIR)[..., None], np.nan, positions)


def positions_table(run: "Run") -> "pd.DataFrame":
    import pandas as pd

    if run.topology.positions is None:
        raise InputError(
            f"{run.folder} has no positions, since its topology gives its users no places. "
            'Set topology.kind = "random" or "lattice", or give a file that has x and y.'
        )
    rounds = run.summary["rounds"]
    users = run.record.users
    values = np.full((rounds, users, len(COORDINATES)), np.nan)
    for block in run.blocks():
        if block.first >= rounds:  # the run is still going, and has left its summary behind
            break
        positions = positions_in(run, block)[: rounds - block.first]
        values[block.first : block.end, :, : positions.shape[-1]] = positions
    table = pd.DataFrame(values.reshape(-1, len(COORDINATES)), columns=list(COORDINATES))
    table.insert(0, "round", np.arange(rounds, dtype=np.int32).repeat(users))
    table.insert(1, "user", np.tile(np.arange(users, dtype=np.int32), rounds))
    return table
