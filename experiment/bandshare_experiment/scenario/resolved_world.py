"""A scenario's world, with the spectrum that its files or its bands give."""

from typing import TYPE_CHECKING

from bandshare_channel.models import GRAPH_GAMES
from bandshare_channel.world.spectrum_chain import chain_of
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.primaries import UserAvailability
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import validate
from bandshare_protocol.world.bands import megahertz, overlapping_pair
from bandshare_protocol.world.settings import World

if TYPE_CHECKING:
    from bandshare_experiment.inputs.spectra.recording import RecordedPrimaries


def resolve_world(
    scenario: Scenario, file: ScenarioFile
) -> tuple[World, "RecordedPrimaries | None", UserAvailability | None]:
    """The scenario's world, with the spectrum that its recording, its table or its bands' edges give."""
    world = scenario.world()
    edges = scenario.spectrum.edges
    primaries = None
    by_user = None
    spectrum: dict[str, object]
    if scenario.recording:
        from bandshare_experiment.inputs.spectra.recording import read_primaries

        primaries = read_primaries(scenario.recording, file.folder, edges)
        spectrum = {"availability": primaries.availability, "burst": primaries.burst}
        if edges and len(edges) != len(primaries.availability):
            count = f"{len(edges)} bands, and the recording has {len(primaries.availability)}"
            raise InputError(f"{file.source}: spectrum.bands: it gives {count}. Give the edges of each of its bands.")
        if not edges and scenario.payoff.model not in GRAPH_GAMES:
            spectrum["bands"] = primaries.edges
    elif scenario.spectrum.by_user:
        by_user = UserAvailability(scenario.spectrum, file.folder)
        spectrum = {"availability": by_user.common, "by_user": None, "by_user_shares": None}
        if world.bands not in (0, len(by_user.common)):
            count = f"{len(by_user.common)} columns of values for {world.bands} bands"
            raise InputError(f"{file.source}: spectrum.by_user: {count}. Give each band one column.")
        if not any(by_user.common):
            raise InputError(f"{file.source}: spectrum.by_user: no band is ever free. Give some value above 0.")
    elif scenario.spectrum.chain:
        spectrum = {"availability": chain_of(scenario.spectrum.chain).mean_availability}
    elif edges and not (scenario.spectrum.availability or scenario.radio):
        spectrum = {"availability": [1.0] * len(edges)}
    else:
        return world, None, None
    table = world.model_dump()
    table["spectrum"] |= spectrum
    return validate(World, table, file.source), primaries, by_user


def check_apart(scenario: Scenario, primaries: "RecordedPrimaries | None") -> None:
    edges = scenario.spectrum.edges or (primaries and primaries.edges) or []
    if scenario.payoff.model in GRAPH_GAMES and (pair := overlapping_pair(edges)):
        raise InputError(
            f"{'spectrum' if scenario.spectrum.bands else 'recording'}.bands {pair[0]} and {pair[1]} overlap: "
            f"{megahertz(*edges[pair[0]])}, and {megahertz(*edges[pair[1]])}. This model would play them as separate. "
            'Keep bands that lie apart, such as Wi-Fi channels 1, 6 and 11, or set payoff.model = "sinr" or "wifi".'
        )
