"""What a scenario on real radios may leave out, and what it cannot have."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from bandshare_agents.registry import EXTERNAL
from bandshare_protocol.world.bands import WIFI_CHANNELS
from bandshare_protocol.world.settings import REAL, RadioSettings
from bandshare_protocol.world.spectrum import Spectrum

if TYPE_CHECKING:
    from bandshare_experiment.scenario.tables import Scenario

SHORTEST_FREE_ROUND_MS = 10
_KEYS_OF_A_GAME = {"recording", "primaries", "changes", "stop"}
_SET_REAL = f'Remove [payoff], or set payoff.model = "{REAL}".'


def with_radio_defaults(table: Any) -> Any:
    """The bands give the frequencies. The model is `real`, unless the scenario describes a game to judge the run by."""
    if not (isinstance(table, dict) and isinstance(radio := table.get("radio"), dict)):
        return table
    try:
        spectrum = Spectrum.model_validate(table.get("spectrum", {}))
    except ValidationError:  # that is reported with its own key
        return table
    if spectrum.edges:
        table = table | {"radio": {"frequencies": [(low + high) / 2 for low, high in spectrum.edges]} | radio}
    describes_a_game = spectrum.availability or spectrum.by_user or _KEYS_OF_A_GAME & table.keys()
    pacing = table.get("pacing")
    needs_real = "max_mbps" in radio or (isinstance(pacing, dict) and pacing.get("free_running"))
    if "payoff" not in table and (needs_real or not describes_a_game):
        table = table | {"payoff": {"model": REAL}}
    return table


def misfits_of_radios(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    """Each key, with its fault and the cure."""
    radio = scenario.radio
    is_real = scenario.payoff.model == REAL
    if radio is None:
        if is_real:
            yield "payoff.model", f'"{REAL}" stands for real radios. Add [radio], or use another model.'
        if scenario.free_running:
            yield "pacing.free_running", "with no channel model, every agent needs a radio. Add [radio]."
        return
    for key, given in (("pacing.free_running", scenario.free_running), ("radio.max_mbps", radio.max_mbps)):
        if given and not is_real:
            yield key, f"the model {scenario.payoff.model} could not judge such a run. {_SET_REAL}"
    yield from _of_radar_channels(radio)
    if is_real:
        emulated = {"primaries": scenario.primaries, "propagation": scenario.propagation, "stop": scenario.stop}
        for key in (key for key, given in emulated.items() if given):
            yield key, f'only an emulated model uses it, and the model is "{REAL}". Remove it.'
    if scenario.free_running:
        yield from _of_free_running(scenario)


def _of_radar_channels(radio: RadioSettings) -> Iterator[tuple[str, str]]:
    for number in radio.radar_channels:
        low, high = WIFI_CHANNELS.get(number, (0, 0))
        if (low + high) / 2 not in radio.frequencies:
            yield "radio.radar_channels", f"{number} is not the channel number of one of the bands. Remove it."


def _of_free_running(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    assert scenario.pacing
    if scenario.pacing.round_ms < SHORTEST_FREE_ROUND_MS:
        yield "pacing.round_ms", f"a free-running round takes at least {SHORTEST_FREE_ROUND_MS} ms. Raise it."
    if scenario.round_ms not in (None, scenario.pacing.round_ms):
        yield "round_ms", "in free running, a round is as long as pacing.round_ms. Remove one of the two."
    of_the_channel_model = {
        "peer_links.loss": scenario.peer_links.loss,
        "peer_links.delay": scenario.peer_links.delay,
        "prices": scenario.prices.charged,
        "changes": scenario.changes,
        "on_death": scenario.on_death != "fail",
    }
    for index, group in enumerate(scenario.groups):
        of_the_channel_model[f"groups.{index}.join"] = group.join
        of_the_channel_model[f"groups.{index}.leave"] = group.leave is not None
        if group.rule == EXTERNAL:
            yield f"groups.{index}.rule", "a foreign agent plays in step with the others. Remove pacing.free_running."
    for key in (key for key, given in of_the_channel_model.items() if given):
        yield key, "the channel model would see to that, and a free-running run has none. Remove the key."
