"""One plan under both models of Wi-Fi: the formulas of `wifi`, and the packets of `ns3`."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.models import find_model
from bandshare_channel.models.ns3 import Ns3
from bandshare_channel.network import Network, model_parameters
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.settings import PeerLinks


class BothModels(NamedTuple):
    wifi: Floats
    """[user], in Mbit/s."""
    ns3: Floats
    """[trial, user]. The trials differ only in ns-3's own draws."""


def check_is_wifi(network: Network, source: str) -> None:
    if network.world.payoff.model not in ("wifi", "ns3"):
        raise InputError(
            f"{source}: it was played under {network.world.payoff.model}, and ns-3 plays Wi-Fi. "
            'Give a run with payoff.model = "wifi" or "ns3".'
        )


def under_both_models(
    network: Network, actions: Actions, seconds: float, trials: int, source: str, on_trial: Callable[[int], None]
) -> BothModels:
    """Each trial lasts `seconds`. `on_trial` is told how many are done."""
    in_ns3 = _under("ns3", network)
    parameters = model_parameters(Ns3, in_ns3.world.payoff, source)
    Ns3.check(in_ns3, parameters, f"{source} cannot be played in ns-3")
    if actions.second_band is not None and (actions.second_band != OFF_AIR).any():
        raise InputError(f"{source}: a user ended on two bands, and in ns-3 it has one radio. Use another run.")
    Ns3.prepare()
    model = Ns3(in_ns3, parameters)
    samples = []
    for trial in range(trials):
        on_trial(trial)
        samples.append(model.played_alone(actions, seconds, trial))
    wifi = _under("wifi", network).game.expected(np.ones(network.world.bands), actions)
    return BothModels(wifi, np.array(samples))


def _under(model: str, network: Network) -> Network:
    """Rounds and announcements are no part of a plan."""
    payoff = network.world.payoff.model_copy(update={"model": model})
    changes = {"payoff": payoff, "round_ms": None, "pacing": None, "peer_links": PeerLinks()}
    return replace(network, world=network.world.model_copy(update=changes), traits=find_model(model).traits())
