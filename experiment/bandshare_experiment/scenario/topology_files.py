"""What the files of a scenario's topology and its trace add up to, which is the same for every seed."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.models.model import Model
from bandshare_channel.world.graph import Graph
from bandshare_experiment.inputs.files.text import fault
from bandshare_experiment.inputs.settings import FURTHER_KEYS, RECEIVER_KEYS
from bandshare_experiment.inputs.topologies.gain_table import GainTable
from bandshare_experiment.inputs.topologies.graph_file import GraphFile
from bandshare_experiment.inputs.topologies.links import check_all_is_read, with_listed_receivers
from bandshare_experiment.inputs.topologies.networks import KEEP_ROWS_APART
from bandshare_experiment.inputs.topologies.survey import Survey, is_survey, read_survey
from bandshare_experiment.inputs.topologies.topology import read_graph_file
from bandshare_experiment.scenario.column_conflicts import refuse_conflicts
from bandshare_experiment.scenario.fixed_columns import check_widths, read_columns, refuse_idle_columns
from bandshare_experiment.scenario.fixed_users import UNHEARD
from bandshare_experiment.scenario.placement import check_size, hearing_radius, loudest_dbm, neighbour_radius
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.stations import obstacle_to_stations
from bandshare_experiment.scenario.surveys import with_survey
from bandshare_experiment.scenario.tables import Group, Scenario, Topology
from bandshare_experiment.scenario.traces import follow_trace
from bandshare_experiment.scenario.wifi_columns import check_bonded_widths, wifi_controls
from bandshare_experiment.store.migrations import FORMER_RULES
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.loading import FileCode
from bandshare_protocol.wire.controls import WIDTH
from bandshare_protocol.world.settings import World

AssignGroups = Callable[[list[Group], Graph, Floats | None], Ints]
"""Gives each user its group, from the groups, the graph and the bands that the file gives."""


def read_graph(
    scenario: Scenario,
    world: World,
    rules: Sequence[GroupRule],
    folder: Path,
    assign_groups: AssignGroups,
    model: type[Model],
    mobility_code: FileCode | None,
) -> tuple[Graph, dict[str, Floats]]:
    """The graph, and the fixed users' columns."""
    graph, columns = _read_topology(scenario, world, rules, folder, assign_groups, model, mobility_code)
    if scenario.trace_files:
        graph = follow_trace(scenario, world, folder, neighbour_radius(scenario, world, rules), graph)
    assert graph
    return graph, columns


def topology_to_read(scenario: Scenario) -> Topology:
    """Up to 0.2.0 each row was a user, whatever its columns. A released folder is read as it was played."""
    if scenario.rule_defaults == FORMER_RULES and scenario.topology.network is None:
        return scenario.topology.model_copy(update={"network": ""})
    return scenario.topology


def _read_topology(
    scenario: Scenario,
    world: World,
    rules: Sequence[GroupRule],
    folder: Path,
    assign_groups: AssignGroups,
    model: type[Model],
    mobility_code: FileCode | None,
) -> tuple[Graph | None, dict[str, Floats]]:
    """There is no graph where only a trace has the users."""
    topology = topology_to_read(scenario)
    wants_columns = any(group.wants_column for group in scenario.groups)
    if not topology.path:
        if wants_columns:
            raise InputError(
                "topology.path: fixed users need a file with their channels. Add it, or give the group one."
            )
        if not topology.files:
            return None, {}
        return _joined_by_gains(_with_gains(topology, world, folder, None), world, rules), {}
    file = read_graph_file(topology, folder, hearing_radius(world, rules) if world.propagation else None)
    if world.mobility and not file.format.endswith("positions"):
        raise fault(file.path, None, "it lists edges, which cannot follow users who move. Give only positions.")
    if file.station_rows and (obstacle := obstacle_to_stations(scenario, model, mobility_code)):
        second = min(rows[1] for rows in file.station_rows.of_users if len(rows) > 1)
        what = "this row repeats a network, so it is a further station of that access point"
        raise fault(file.path, file.station_rows.lines[second], f"{what}, but {obstacle}, or {KEEP_ROWS_APART}.")
    graph = _graph_of(file, world)
    optional = wifi_controls(model, world)
    columns: dict[str, Floats] = {}
    unheard = np.full(graph.size, np.nan)
    if wants_columns:
        columns, unheard = read_columns(file, world, _choosing(scenario, graph), optional)
    is_heard = np.isnan(unheard)
    if WIDTH in optional:
        check_bonded_widths(file, scenario, world, columns, is_heard)
    elif world.propagation or wants_columns:
        check_widths(file, world, columns.get("band", unheard), is_heard)
    if world.propagation:
        refuse_idle_columns(file, rules, optional)
    _check_keys_are_used(file)
    has_gains = bool(topology.gains or topology.losses)
    if world.propagation:
        check_all_is_read(file, has_gains)
    if has_gains:
        graph = _with_gains(topology, world, folder, graph)
        if not topology.radius and file.format.endswith("positions"):
            graph = _joined_by_gains(graph, world, rules)
    if not is_heard.all():
        graph, columns = _without_unheard(file, graph, columns, unheard)
    group_of_row = np.full(len(is_heard), -1)
    group_of_row[is_heard] = assign_groups(scenario.groups, graph, columns.get("band"))
    refuse_conflicts(file, scenario, world, rules, group_of_row, optional)
    return graph, columns


def _without_unheard(
    file: GraphFile, graph: Graph, columns: dict[str, Floats], unheard: Floats
) -> tuple[Graph, dict[str, Floats]]:
    is_heard = np.isnan(unheard)
    if np.isnan(columns["band"]).all():
        cure = "Change spectrum.bands, or remove those rows and the group of fixed users."
        raise fault(file.path, None, f"none of its channels overlaps a band, so no fixed user is left. {cure}")
    if graph.measurements:
        cure = "Remove its row, and its link from the gains."
        raise fault(file.path, file.place(int(is_heard.argmin())), f"its channel overlaps no band. {cure}")
    columns = {name: values[is_heard] for name, values in columns.items()}
    return _part_of(graph, is_heard), columns | {UNHEARD: unheard[~is_heard]}


def _graph_of(file: GraphFile, world: World) -> Graph:
    if world.propagation:
        check_size(len(file.names))
    graph = with_listed_receivers(file.graph(), file) if world.propagation else file.graph()
    graph.middle = None if file.points is None else file.points.mean(axis=0)
    return graph


def _choosing(scenario: Scenario, graph: Graph) -> Bools:
    """The users whom a group names that does not go by the file's channels."""
    named = {name for group in scenario.groups if not group.wants_column for name in group.at or ()}
    return np.array([graph.name(user) in named for user in range(graph.size)])


def _check_keys_are_used(file: GraphFile) -> None:
    for key in FURTHER_KEYS:
        if getattr(file.settings, key) and key not in file.columns:
            uses = "a model with path loss" if key in RECEIVER_KEYS else "a fixed group that has no band of its own"
            raise InputError(f"topology.{key}: it is for {uses}, and a file with such a column. Remove the key.")


def _with_gains(topology: Topology, world: World, folder: Path, graph: Graph | None) -> Graph:
    key = "gains" if topology.gains else "losses"
    path = folder / topology.files[key]
    table = read_survey(path, topology) if is_survey(path, topology) else GainTable(path, topology)
    if not world.propagation:
        raise InputError(f'topology.{key}: this model has no path loss. Set payoff.model = "sinr" or "wifi".')
    if isinstance(table, Survey):
        return with_survey(table, topology, world, graph)
    if graph:
        names = [graph.name(user) for user in range(graph.size)]
        return graph.having({"gains_db": table.among(names, str(topology.path))})
    names = table.names or [str(user) for user in range(len(table.gains_db))]
    return GraphFile(table.path, topology, key, names).graph().having({"gains_db": table.gains_db})


def _joined_by_gains(graph: Graph, world: World, rules: Sequence[GroupRule]) -> Graph:
    heard = np.asarray(graph.gains_db) + loudest_dbm(rules) >= min(world.noise_dbm)
    return Graph(graph.size, np.argwhere(heard), None, graph.names).having(graph.link_arrays())


def _part_of(graph: Graph, kept: Bools) -> Graph:
    """The kept users, under the names that they had."""
    users = np.flatnonzero(kept)
    is_inside = kept[graph.edges].all(axis=1)
    edges = np.searchsorted(users, graph.edges[is_inside])
    weights = None if graph.weights is None else graph.weights[is_inside]
    arrays = graph.link_arrays()
    for name in arrays.keys() & {"positions", "receivers"}:
        arrays[name] = arrays[name][users]
    for name in arrays.keys() & {"gains_db", "sensing_gains_db"}:
        arrays[name] = arrays[name][np.ix_(users, users)]
    part = Graph(len(users), edges, weights, [graph.name(user) for user in users.tolist()]).having(arrays)
    if (stations := graph.stations) is None:
        return part
    theirs = graph.stations_of(users)
    owners = np.searchsorted(users, stations.owners[theirs])
    return part.with_stations(owners, stations.places[theirs], stations.names[theirs])
