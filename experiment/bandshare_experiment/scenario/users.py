"""A scenario's users on one seed: their graph, their groups, and what is fixed or local about them."""

from pathlib import Path
from typing import Any

from bandshare_channel.arrays import Floats
from bandshare_channel.models.model import Model
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.site import Site
from bandshare_experiment.scenario.fixed_users import fix_users
from bandshare_experiment.scenario.groups import assign_groups
from bandshare_experiment.scenario.mobility import check_changing_world, follow_users
from bandshare_experiment.scenario.placement import build_graph, neighbour_radius, square_of
from bandshare_experiment.scenario.primaries import UserAvailability, local_primaries
from bandshare_experiment.scenario.rules import GroupRule
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.user_code.loading import FileCode
from bandshare_protocol.world.settings import World


def place_users(
    scenario: Scenario,
    world: World,
    rules: list[GroupRule],
    file_graph: Graph | None,
    columns: dict[str, Floats],
    by_user: UserAvailability | None,
    mobility_code: FileCode | None,
) -> dict[str, Any]:
    """The fields of an `Experiment` that may go by the seed."""
    graph = build_graph(scenario, world, rules, file_graph)
    check_changing_world(scenario, Site(world, graph))
    group_of = assign_groups(scenario.groups, graph, columns.get("band"))
    local = local_primaries(scenario.primaries, by_user, world, graph)
    if world.mobility:
        radius = neighbour_radius(scenario, world, rules)
        graph = follow_users(world, graph, radius, square_of(scenario, world), mobility_code)
    fixed = fix_users(scenario, world, rules, group_of, columns)
    return {"graph": graph, "group_of": group_of, "fixed": fixed, "local": local}


def graph_of_file(
    scenario: Scenario,
    world: World,
    rules: list[GroupRule],
    folder: Path,
    model: type[Model],
    mobility_code: FileCode | None,
) -> tuple[Graph | None, dict[str, Floats]]:
    if scenario.topology.kind not in ("trace", "file"):
        return None, {}
    from bandshare_experiment.scenario.topology_files import read_graph  # only such a scenario loads the readers

    return read_graph(scenario, world, rules, folder, assign_groups, model, mobility_code)
