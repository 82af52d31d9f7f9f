"""Users whom the metrics leave out, and who follow a rule instead of keeping a band."""

import numpy as np

from bandshare_channel.arrays import Bools
from bandshare_channel.world.site import Site

ANY_BAND = -2
"""In `Site.fixed`, for such a user."""


def acting_incumbents(site: Site) -> Bools:
    return np.zeros(site.graph.size, np.bool_) if site.fixed is None else np.equal(site.fixed, ANY_BAND)
