"""Where moving users are, as columns of a run's rounds. Opening the folder then needs no mobility model."""

import numpy as np

from bandshare_channel.arrays import Bools
from bandshare_channel.block import Row
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.site import Site

OF_THE_USER = ("at_x", "at_y")
OF_ITS_RECEIVER = ("rx_at_x", "rx_at_y")
"""A model may well have a control called x, which is a column too."""


def position_columns(site: Site) -> tuple[str, ...]:
    if not site.moves:
        return ()
    return OF_THE_USER if site.graph.receivers is None else OF_THE_USER + OF_ITS_RECEIVER


def position_row(graph: Graph, on_air: Bools) -> Row:
    """From a round's graph. As in other columns, a user who is off the air has 0."""
    row: Row = {}
    for names, places in zip((OF_THE_USER, OF_ITS_RECEIVER), graph.ends_placed, strict=False):
        row.update(zip(names, np.where(on_air, places.T, 0.0), strict=True))
    return row
