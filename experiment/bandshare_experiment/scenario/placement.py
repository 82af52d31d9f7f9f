"""Where a scenario's users stand, and who hears whom."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.graph import Graph, edges_within, lattice, random_graph, with_receivers
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.propagation import MAX_LINKS, reach
from bandshare_experiment.inputs.settings import FURTHER_KEYS, RECEIVER_KEYS
from bandshare_experiment.scenario.fixed_users import read_columns, refuse_idle_columns
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.tables import Scenario, Topology
from bandshare_protocol.bands import megahertz
from bandshare_protocol.errors import InputError
from bandshare_protocol.settings import World

DEFAULT_SIDE = 10.0
DEFAULT_RADIUS = 1.2
SIDE_METRES = 100.0
SPACING_METRES = 20.0
LINK_METRES = 5.0
WIDEST_SPAN = 1.4
"""Of the highest edge over the lowest. One frequency then gives every band its path loss to within 1.6 dB."""


def read_graph(
    scenario: Scenario, world: World, rules: Sequence[GroupRule], folder: Path
) -> tuple[Graph | None, dict[str, Floats]]:
    """What the scenario's files say, which is the same for every seed: the graph, and the fixed users' columns."""
    topology, columns, graph, by_table = scenario.topology, dict[str, Floats](), None, True
    if topology.kind != "file":
        return None, columns
    from bandshare_experiment.inputs.links import read_receivers
    from bandshare_experiment.inputs.topology import read_graph_file

    wants_columns = any(group.wants_column for group in scenario.groups)
    if topology.path:
        file = read_graph_file(topology, folder, hearing_radius(world, rules) if world.propagation else None)
        receivers = None
        if world.propagation:
            _check_size(len(file.names))
            receivers = read_receivers(file)
        graph = file.graph().having({} if receivers is None else {"receivers": receivers})
        graph.middle = None if file.points is None else file.points.mean(axis=0)
        columns = read_columns(file, world) if wants_columns else {}
        if world.propagation:
            refuse_idle_columns(file, rules, columns.get("band"))
        by_table = not topology.radius and file.format.endswith("positions")
        for key in FURTHER_KEYS:
            if getattr(topology, key) and key not in file.columns:
                uses = "a model with path loss" if key in RECEIVER_KEYS else "a fixed group that has no band of its own"
                raise InputError(f"topology.{key}: it is for {uses}, and a file with such a column. Remove the key.")
    elif wants_columns:
        raise InputError("topology.path: fixed users need a file with their channels. Add it, or give the group one.")
    for key in topology.files.keys() - {"path"}:
        graph = _with_gains(topology, key, folder, graph)
        if not world.propagation:
            raise InputError(f'topology.{key}: this model has no path loss. Set payoff.model = "sinr" or "wifi".')
        if by_table:
            heard = np.asarray(graph.gains_db) + _loudest_dbm(rules) >= min(world.noise_dbm)
            graph = Graph(graph.size, np.argwhere(heard), None, graph.names).having(graph.link_arrays())
    return graph, columns


def _with_gains(topology: Topology, key: str, folder: Path, graph: Graph | None) -> Graph:
    from bandshare_experiment.inputs.gain_table import GainTable
    from bandshare_experiment.inputs.graph_file import GraphFile

    table = GainTable(folder / topology.files[key], key, topology.rows)
    if graph:
        names = [graph.name(user) for user in range(graph.size)]
        return graph.having({"gains_db": table.among(names, str(topology.path))})
    names = table.names or [str(user) for user in range(len(table.gains_db))]
    return GraphFile(table.path, topology, key, names).graph().having({"gains_db": table.gains_db})


def build_graph(scenario: Scenario, world: World, rules: Sequence[GroupRule], read: Graph | None) -> Graph:
    topology, users = scenario.topology, read.size if read else sum(group.size or 0 for group in scenario.groups)
    if world.propagation:
        return _links(scenario, world, topology.radius or hearing_radius(world, rules), users, read)
    if topology.kind == "random":
        return random_graph(users, topology.side or DEFAULT_SIDE, topology.radius or DEFAULT_RADIUS, world.seed)
    return read or (lattice(users, topology.columns) if topology.kind == "lattice" else Graph(users))


def hearing_radius(world: World, rules: Sequence[GroupRule]) -> float:
    """The metres at which the loudest user sinks into the noise, before walls and shadowing."""
    assert world.propagation
    return reach(world, _loudest_dbm(rules) - min(world.noise_dbm), in_sight=world.propagation.model != "umi")


def _loudest_dbm(rules: Sequence[GroupRule]) -> float:
    usual = (RadioModel.controls["power_dbm"].default,)
    return max(max(rule.controls.get("power_dbm", usual)) for rule in rules)


def _check_size(links: int) -> None:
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


def _links(scenario: Scenario, world: World, radius: float, users: int, read: Graph | None) -> Graph:
    topology, side = scenario.topology, None
    _check_size(users)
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
        return with_receivers(graph, distances, world.seed, side)
    if graph.gains_db is None:
        raise InputError(
            'topology: this model needs the links\' positions. Set kind = "random" or "lattice", or give a file that '
            "has x and y in metres, or latitude and longitude."
        )
    return graph
