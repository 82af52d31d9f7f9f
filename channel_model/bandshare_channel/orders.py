"""A medium's graph, roster and recording, as the coordinator sends them to the channel model."""

from bandshare_channel.arrays import Floats, pack_arrays, unpack_arrays
from bandshare_channel.graph import Graph
from bandshare_channel.medium import Medium, Roster
from bandshare_protocol.messages import ChannelOrders


def pack_medium(graph: Graph, roster: Roster, replay: Floats | None) -> str:
    edges = None if graph.complete else graph.edges
    return pack_arrays({"edges": edges, "weights": graph.weights, "replay": replay, **vars(roster)}, compress=True)


def unpack_medium(orders: ChannelOrders) -> Medium:
    arrays = unpack_arrays(orders.arrays)
    graph = Graph(len(orders.names), arrays.pop("edges", None), arrays.pop("weights", None))
    replay = arrays.pop("replay", None)
    return Medium(orders.world, graph, Roster(**arrays), replay)
