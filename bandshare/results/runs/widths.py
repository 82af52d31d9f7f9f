"""The widths that users really had. A user is no wider than the standard allows on its channel."""

from dataclasses import replace

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.network import Network
from bandshare_protocol.wire.controls import WIDTH
from bandshare_protocol.world.bands import WIFI_CHANNELS
from bandshare_protocol.world.bonding import NARROWEST_MHZ, parts_of


def with_real_widths(actions: Actions, network: Network) -> Actions:
    """Of one round. One who chose 80 MHz on channel 165 had 20."""
    edges = network.world.spectrum.edges
    if WIDTH not in actions.controls or not edges or network.world.payoff.parameters.get("standard") != "802.11ax":
        return actions

    def bonds(primary: list[float]) -> bool:
        return len(parts_of(primary, 2 * NARROWEST_MHZ)) > 1

    is_bonded = np.array([bonds(band) for band in edges])[actions.band]
    if network.off_plan is not None:
        for user in np.flatnonzero(~np.isnan(network.off_plan)).tolist():
            is_bonded[user] = bonds(WIFI_CHANNELS[int(network.off_plan[user])])
    widths = np.where(is_bonded, actions.controls[WIDTH], NARROWEST_MHZ)
    return replace(actions, controls={**actions.controls, WIDTH: widths})
