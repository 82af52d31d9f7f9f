"""A scenario's [mobility]: its code, and what a world needs for its users to move."""

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.world.extent import whole_run_graph
from bandshare_channel.world.gain_tables import MAX_TABLE_CELLS
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.itinerary import Itinerary, find_mobility, mobility_parameters
from bandshare_channel.world.site import Site
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.declared import find_bundle
from bandshare_protocol.user_code.loading import FileCode, load
from bandshare_protocol.world.settings import MobilitySettings, World

MAX_CHANGING_LINKS = 3000


def load_mobility(file: ScenarioFile, scenario: Scenario) -> tuple[MobilitySettings | None, FileCode | None]:
    """The table, checked and with its defaults, and the code of a user's own model."""
    settings = scenario.mobility
    if settings is None:
        return None, None
    code = None
    try:
        if settings.model and split_file_name(settings.model):
            bundle, parameters = find_bundle(settings.model, settings.parameters, file.folder)
            settings = settings.model_copy(update=parameters)
            code = load(bundle)
        model = find_mobility(settings, code)
    except InputError as error:
        raise InputError(f"{file.source}: mobility.model: {error}") from error
    with code_context.inside(code):
        table = mobility_parameters(model, settings, file.source).model_dump(mode="json", exclude_none=True)
    return settings.model_copy(update=table), code


def follow_users(
    world: World, graph: Graph, radius: float | None, square: Floats | None, code: FileCode | None
) -> Graph:
    """`radius` is the distance up to which the topology makes users neighbours, if it goes by one."""
    assert world.mobility
    if graph.positions is None or graph.gains_db is not None or radius is None:
        raise InputError(
            "mobility: neighbours and gains must follow from the users' positions. "
            'Set topology.kind = "random", or give a file of positions with no edges and no table of gains.'
        )
    if world.mobility.moves == "receivers" and graph.receivers is None:
        cure = 'Remove the key, or set payoff.model = "sinr" or "wifi".'
        raise InputError(f"mobility.moves: users have receivers only under a model with path loss. {cure}")
    graph = graph.having({"radius": np.array(radius), "square": _square_around(graph) if square is None else square})
    if code is None:  # a steady state or a trace has a start of its own
        start = Itinerary(Site(world, graph), None).next_stretch(1)[0]
        stations = graph.stations_at(start[0])
        graph = graph.having(dict(zip(("positions", "receivers"), start, strict=False)))
        graph.stations = stations
    return whole_run_graph(Site(world, graph), code)


def _square_around(graph: Graph) -> Floats:
    ends = np.column_stack((graph.ends_as_points.real, graph.ends_as_points.imag))
    return np.append(ends.min(axis=0), np.ptp(ends, axis=0).max())


def check_changing_world(scenario: Scenario, site: Site) -> None:
    """Refuses what cannot go with movement, fading with memory or measurements over time."""
    world = site.world
    if not site.changes:
        return
    cause = "[mobility]" if site.moves else "propagation.doppler_hz" if world.fading_has_memory else "the gains' times"
    for key, given, reason in (
        ("stop", scenario.stop, "a world in which users move never stands still" if site.moves else "gains never rest"),
        ("radio", scenario.radio, "real radios have their own places and gains"),
        ("primaries", scenario.primaries and site.neighbours_change, "their reach does not follow users who move"),
    ):
        if given:
            raise InputError(f"{key}: {reason}. Remove it, or {cause}.")
    if not world.round_seconds:
        raise InputError("round_ms: gains that were measured over time need the length of a round. Add it.")
    links = site.graph.size
    bands = world.bands if world.fading_has_memory or site.graph.measurements else 1
    most = min(MAX_CHANGING_LINKS, int((MAX_TABLE_CELLS / bands) ** 0.5))
    if world.propagation and links > most:
        on = f" that differ on {bands} bands" if bands > 1 else ""
        raise InputError(f"topology: {links:,} links are over the limit of {most:,} for changing gains{on}. Use fewer.")
    stations = len(site.graph.station_owners)
    if site.graph.has_stations and stations * links * bands > MAX_TABLE_CELLS:
        raise InputError(
            f"topology: {stations:,} stations are over the limit of {MAX_TABLE_CELLS // (links * bands):,} for "
            f"changing gains among {links:,} access points. Use fewer of either."
        )
