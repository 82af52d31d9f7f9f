"""Access points that serve several stations: the drawn ones, and the scenarios that can have any."""

import numpy as np

from bandshare_channel.models.model import Model
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.itinerary import find_mobility
from bandshare_channel.world.layouts import Placing, with_more_stations
from bandshare_channel.world.mobility import Mobility
from bandshare_channel.world.stations import MAX_STATIONS
from bandshare_experiment.scenario.tables import Scenario, Topology
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.loading import FileCode


def with_drawn_stations(graph: Graph, read: Graph | None, topology: Topology, seed: int, place: Placing) -> Graph:
    """`graph` has a receiver for every user. Those that a file gave, as `read` has them, get no more."""
    if topology.stations is None:
        return graph
    is_drawn = np.ones(graph.size, np.bool_)
    if read and read.receivers is not None:
        is_drawn = np.isnan(read.receivers[:, 0])
    if not is_drawn.any():
        raise InputError(f"topology.stations: {topology.path} gives every user's stations. Remove the key.")
    most = len(graph.station_owners) + (topology.station_counts[1] - 1) * np.count_nonzero(is_drawn)
    if most > MAX_STATIONS:  # whatever this seed draws, so that no other seed fails later
        cure = "Use fewer stations or fewer users."
        raise InputError(f"topology.stations: up to {most:,} stations are over the limit of {MAX_STATIONS:,}. {cure}")
    return with_more_stations(graph, is_drawn, topology.station_counts, seed, place)


def check_drawn_stations(scenario: Scenario, model: type[Model], mobility_code: FileCode | None) -> None:
    if scenario.topology.station_counts[1] > 1 and (obstacle := obstacle_to_stations(scenario, model, mobility_code)):
        raise InputError(f"topology.stations: users have several stations, but {obstacle}, or remove the key.")


def obstacle_to_stations(scenario: Scenario, model: type[Model], mobility_code: FileCode | None) -> str | None:
    """Why no user can have several stations, with a cure that lacks its full stop."""
    mobility = scenario.mobility
    if not (model.serves_stations and scenario.propagation):
        is_own = split_file_name(scenario.payoff.model) is not None
        cure = 'Set payoff.model = "wifi"'
        if is_own:
            cure = "Set serves_stations = True and propagates = True in its class"
        return f"{scenario.payoff.model} plays one receiver for each user. {cure}"
    if scenario.radio:
        return "a real radio measures one throughput. Remove [radio]"
    for key in scenario.topology.files.keys() - {"path"}:
        return f"a table of {key} has one receiver for each user. Give positions in place of topology.{key}"
    if mobility and mobility.moves == "receivers":
        return 'stations move only together with their access point. Set mobility.moves = "links"'
    if mobility and find_mobility(mobility, mobility_code).move_receivers is not Mobility.move_receivers:
        return f"{mobility.model} moves one receiver for each user. Remove its move_receivers()"
    return None
