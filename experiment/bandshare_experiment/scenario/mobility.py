"""A scenario's [mobility]: its code, and what a world needs for its users to move."""

import numpy as np

from bandshare_channel.world.graph import Graph
from bandshare_channel.world.movement import Extent, extent_of, find_mobility, mobility_parameters
from bandshare_channel.world.site import Site
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.declared import find_bundle
from bandshare_protocol.user_code.loading import FileCode, code_context, load
from bandshare_protocol.world.settings import MobilitySettings, World


def load_mobility(file: ScenarioFile, scenario: Scenario) -> tuple[MobilitySettings | None, FileCode | None]:
    """The table, checked and with its defaults, and the model's code."""
    settings = scenario.mobility
    if settings is None:
        return None, None
    try:
        if not split_file_name(settings.model):
            raise InputError(
                f"There is no mobility model '{settings.model}'. Name your own, as in \"my.py:MyMobility\"."
            )
        bundle, parameters = find_bundle(settings.model, settings.parameters, file.folder)
        settings = settings.model_copy(update=parameters)
        code = load(bundle)
        model = find_mobility(settings, code)
    except InputError as error:
        raise InputError(f"{file.source}: mobility.model: {error}") from error
    _refuse_what_stands_still(file, scenario)
    with code_context.inside(code):
        table = mobility_parameters(model, settings, file.source).model_dump(mode="json", exclude_none=True)
    return settings.model_copy(update=table), code


def follow_users(world: World, graph: Graph, radius: float | None, code: FileCode) -> Extent:
    """`radius` is the distance up to which the topology makes users neighbours, if it goes by one."""
    if graph.positions is None or graph.gains_db is not None or radius is None:
        raise InputError(
            "mobility: neighbours and gains must follow from the users' positions. "
            'Set topology.kind = "random", or give a file of positions with no edges and no table of gains.'
        )
    return extent_of(Site(world, graph.having({"radius": np.array(radius)})), code)


def _refuse_what_stands_still(file: ScenarioFile, scenario: Scenario) -> None:
    for key, given, cause in (
        ("stop", scenario.stop, "a world in which users move never stands still"),
        ("radio", scenario.radio, "real radios stay where they are"),
        ("primaries", scenario.primaries, "their reach does not follow users who move"),
    ):
        if given:
            raise InputError(f"{file.source}: {key}: {cause}. Remove it, or [mobility].")
