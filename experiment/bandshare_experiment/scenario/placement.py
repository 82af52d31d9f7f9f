"""Where a scenario's users stand, and who hears whom."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.world.graph import Graph, edges_within
from bandshare_channel.world.layouts import (
    cell_sites,
    hexagonal_cells,
    lattice,
    places_around,
    places_in_cells,
    random_graph,
    with_receivers,
)
from bandshare_channel.world.propagation import MAX_LINKS, reach
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.stations import with_drawn_stations
from bandshare_experiment.scenario.tables import Scenario, Topology
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.bands import megahertz
from bandshare_protocol.world.settings import World

DEFAULT_SIDE = 10.0
DEFAULT_RADIUS = 1.2
SIDE_METRES = 100.0
SPACING_METRES = 20.0
LINK_METRES = 5.0
USUAL_CELLS = 7
CELL_METRES = 800.0
LEAST_CELL_METRES = 35.0
WIDEST_SPAN = 1.4
"""Of the highest edge over the lowest. One frequency then gives every band its path loss to within 1.6 dB."""


def build_graph(scenario: Scenario, world: World, rules: Sequence[GroupRule], read: Graph | None) -> Graph:
    topology = scenario.topology
    users = read.size if read else sum(group.size or 0 for group in scenario.groups)
    radius = neighbour_radius(scenario, world, rules)
    if radius and world.propagation:
        return _links(scenario, world, radius, users, read)
    if topology.kind == "cells":
        raise InputError('topology.kind: cells need a model with path loss. Set payoff.model = "sinr" or "wifi".')
    if radius and topology.kind == "random":
        return random_graph(users, topology.side or DEFAULT_SIDE, radius, world.seed)
    return read or (lattice(users, topology.columns) if topology.kind == "lattice" else Graph(users))


def neighbour_radius(scenario: Scenario, world: World, rules: Sequence[GroupRule]) -> float | None:
    """The distance up to which users are neighbours, if the topology goes by one."""
    topology = scenario.topology
    if world.propagation:
        return topology.radius or hearing_radius(world, rules)
    return (topology.radius or DEFAULT_RADIUS) if topology.kind == "random" else topology.radius


def hearing_radius(world: World, rules: Sequence[GroupRule]) -> float:
    """The metres at which the loudest user sinks into the noise, before walls and shadowing."""
    assert world.propagation
    return reach(world, loudest_dbm(rules) - min(world.noise_dbm), in_sight=world.propagation.model != "umi")


def loudest_dbm(rules: Sequence[GroupRule]) -> float:
    usual = (RadioModel.controls["power_dbm"].default,)
    return max(max(rule.controls.get("power_dbm", usual)) for rule in rules)


def check_size(links: int) -> None:
    if links > MAX_LINKS:
        raise InputError(f"topology: {links:,} links are over this model's limit of {MAX_LINKS:,}. Use fewer.")


def check_bands(world: World) -> None:
    if not (propagation := world.propagation):
        return
    if not (edges := world.spectrum.edges):
        raise InputError(
            "spectrum.bands: this model needs each band's edges. "
            'Name a plan such as "wifi-2.4", or give them in hertz, such as [[2402e6, 2422e6], [2427e6, 2447e6]].'
        )
    low, high = np.min(edges), np.max(edges)
    if high > WIDEST_SPAN * low and propagation.model != "log-distance" and not propagation.frequency:
        raise InputError(
            f"propagation.frequency: all bands share one path loss, and they span {megahertz(low, high)}. "
            "Give the frequency at which to work it out, or use bands that lie closer together."
        )


def square_of(scenario: Scenario, world: World) -> Floats | None:
    """The lowest corner and the side of the square in which the topology draws its users, if it draws them."""
    topology = scenario.topology
    if topology.kind == "random":
        return np.array([0, 0, topology.side or (SIDE_METRES if world.propagation else DEFAULT_SIDE)])
    if topology.kind != "cells":
        return None
    spacing = topology.spacing or CELL_METRES
    sites = cell_sites(topology.cells or USUAL_CELLS) * spacing
    side = np.ptp(sites, axis=0).max() + 2 * spacing / math.sqrt(3)
    return np.append((sites.min(axis=0) + sites.max(axis=0) - side) / 2, side).round(3)


def _in_cells(topology: Topology, world: World, radius: float, users: int) -> Graph:
    spacing = topology.spacing or CELL_METRES
    least = LEAST_CELL_METRES if topology.least_distance is None else topology.least_distance
    if least >= spacing / 2:
        cure = "Give a smaller one, or a greater spacing."
        raise InputError(f"topology.least_distance: {least:g} m leaves no room in a cell {spacing:g} m wide. {cure}")
    sites, receivers = hexagonal_cells(users, topology.cells or USUAL_CELLS, spacing, least, world.seed)
    graph = Graph(users, edges_within(sites, radius), positions=sites).having({"receivers": receivers})
    place = partial(places_in_cells, spacing=spacing, least_metres=least)
    return with_drawn_stations(graph, None, topology, world.seed, place)


def _links(scenario: Scenario, world: World, radius: float, users: int, read: Graph | None) -> Graph:
    topology = scenario.topology
    side = None
    check_size(users)
    if topology.kind == "cells":
        return _in_cells(topology, world, radius, users)
    distances = np.ravel(LINK_METRES if topology.link_distance is None else topology.link_distance).tolist()
    if read:
        graph = read
    elif topology.kind == "random":
        side = topology.side or SIDE_METRES
        if distances[0] > side / 2 or distances[-1] > side:
            raise InputError(
                f"topology.side: a square of {side:g} m has no room for receivers {distances[-1]:g} m from their "
                "transmitters. Give a greater side in metres, or a smaller link_distance."
            )
        graph = random_graph(users, side, radius, world.seed)
    elif topology.kind == "lattice":
        positions = np.asarray(lattice(users, topology.columns).positions) * (topology.spacing or SPACING_METRES)
        graph = Graph(users, edges_within(positions, radius * (1 + 1e-9)), positions=positions)
    else:
        graph = Graph(users)
    if graph.positions is not None:
        graph = with_receivers(graph, distances, world.seed, side)
        place = partial(places_around, distances=distances, side=side)
        return with_drawn_stations(graph, read, topology, world.seed, place)
    if graph.gains_db is None:
        raise InputError(
            'topology: this model needs the links\' positions. Set kind = "random" or "lattice", or give a file that '
            "has x and y in metres, or latitude and longitude."
        )
    return graph
