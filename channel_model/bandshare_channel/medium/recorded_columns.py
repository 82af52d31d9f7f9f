"""The columns that a run's folder has for each round."""

from bandshare_channel.block import SIGNALLING
from bandshare_channel.medium.live_judge import Judging, judged_columns
from bandshare_channel.medium.outcomes import recorded_outcomes
from bandshare_channel.medium.position_columns import position_columns
from bandshare_channel.medium.station_columns import STATION_THROUGHPUT
from bandshare_channel.models.common_outcomes import ACCESS_DELAY
from bandshare_channel.network import Network
from bandshare_channel.world.roster import Roster


def recorded_columns(network: Network, roster: Roster) -> list[str]:
    world = network.world
    names = ["band", "throughput"]
    if world.prices.charged:
        names.append("net_throughput")
    if world.pacing:
        names.append("unheard" if world.free_running else "late")
    names += judged_columns(network, network.game, Judging.FOR_A_FOLDER)
    if world.round_seconds and roster.talks.any():
        names += SIGNALLING
    names += position_columns(network)
    if network.graph.has_stations:
        names.append(STATION_THROUGHPUT)
    if network.traffic is not None and network.game.model.has_access_delay:
        names.append(ACCESS_DELAY)
    return [*names, *network.controls, *recorded_outcomes(network, roster, network.game)]
