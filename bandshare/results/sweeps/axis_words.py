"""What axes and tables call a scenario's keys and its bands."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bandshare_channel.network import Network
from bandshare_protocol.world.spectrum import Spectrum

if TYPE_CHECKING:
    from bandshare_experiment.experiment import Experiment

NORMALIZED = "normalized"
_KEYS = {
    "contender": "Contender",
    "rounds": "Rounds in a run",
    "round_ms": "Length of a round (ms)",
    "spectrum.availability": "Availability of the bands",
    "spectrum.slots": "Slots per round",
    "spectrum.burst": "Mean busy period (slots)",
    "spectrum.known": "Band qualities known",
    "spectrum.false_alarm": "False-alarm probability",
    "spectrum.missed_detection": "Missed-detection probability",
    "payoff.model": "Channel model",
    "payoff.mac": "MAC",
    "payoff.gap_db": "SINR gap (dB)",
    "payoff.carrier_sense_dbm": "Carrier-sense threshold (dBm)",
    "propagation.model": "Path-loss model",
    "propagation.exponent": "Path-loss exponent",
    "propagation.reference_db": "Path loss at 1 m (dB)",
    "propagation.frequency": "Carrier frequency (Hz)",
    "propagation.wall_spacing": "Distance between walls (m)",
    "propagation.wall_db": "Loss per wall (dB)",
    "propagation.shadowing_db": "Shadowing deviation (dB)",
    "propagation.noise_dbm": "Noise power (dBm)",
    "propagation.noise_figure_db": "Noise figure (dB)",
    "propagation.doppler_hz": "Doppler frequency (Hz)",
    "propagation.shadowing_distance": "Decorrelation distance of shadowing (m)",
    "mobility.model": "Mobility model",
    "mobility.speed": "Speed (m/s)",
    "mobility.side": "Side of the area (m)",
    "mobility.turn_seconds": "Time between turns (s)",
    "topology.kind": "Topology",
    "topology.path": "Topology file",
    "topology.side": "Side of the area",
    "topology.radius": "Neighbour radius",
    "topology.spacing": "Lattice spacing",
    "topology.link_distance": "Link length",
    "topology.stations": "Stations per access point",
    "peer_links.loss": "Message loss probability",
    "peer_links.burst": "Mean loss burst (messages)",
    "peer_links.delay": "Message delay (rounds)",
    "peer_links.rate_mbps": "Signalling rate (Mbit/s)",
    "prices.air_bit": "Price of signalling (slots per bit)",
    "prices.switch": "Price of a band switch (slots)",
    "stop.beta": "Stop threshold β",
    "recording.threshold": "Detection threshold (dB)",
    "primaries.activity": "Activity of the primary",
    "primaries.reach": "Reach of the primary",
    "groups.count": "Number of users",
    "groups.power_dbm": "Transmit power (dBm)",
    "groups.width_mhz": "Channel width (MHz)",
    "groups.carrier_sense_dbm": "Carrier-sense threshold (dBm)",
    "groups.demand_mbps": "Demand per user (Mbit/s)",
    "groups.period": "Decision period (rounds)",
    "groups.join": "Round of joining",
    "groups.leave": "Round of leaving",
    "groups.announce.heartbeat": "Heartbeat period (rounds)",
}
_LENGTHS = ("topology.side", "topology.radius", "topology.spacing", "topology.link_distance", "primaries.reach")
"""In metres where there is path loss."""
_UNITS = {"db": "dB", "dbm": "dBm", "ms": "ms", "mbps": "Mbit/s", "hz": "Hz", "m": "m"}


def axis_words(experiment: "Experiment", keys: Iterable[str]) -> dict[str, Any]:
    """For a sweep's summary, since its reader does not load the rules that name their own parameters."""
    bands = band_names(experiment.world.spectrum, experiment.world.bands)
    named = {key: _title(experiment, key) or key_in_words(key, bool(experiment.world.propagation)) for key in keys}
    return {"keys": named, "bands": bands[:8], "unit": axis_unit(experiment.network, "")}


def key_in_words(key: str, in_metres: bool = False) -> str:
    """Such as "Transmit power (dBm)" for groups.0.power_dbm."""
    plain = re.sub(r"\.\d+", "", key)
    *words, last = re.split(r"[._]", plain.partition(".")[2] or plain)
    made = " ".join([*words, f"({_UNITS[last]})" if words and last in _UNITS else last])
    name = _KEYS.get(plain, made[:1].upper() + made[1:])
    if in_metres and plain in _LENGTHS:
        name += " (m)"
    if (place := re.search(r"(\w+)\.(\d+)", key)) and (place[1], place[2]) not in (("groups", "0"), ("primaries", "0")):
        name += f", {'group' if place[1] == 'groups' else 'entry'} {place[2]}"
    return name


def axis_unit(network: Network, unit: str) -> str:
    """The built-in models without a unit count a band that is always free as 1."""
    return unit or ("" if network.own_model or network.world.propagation else NORMALIZED)


def band_names(spectrum: Spectrum, bands: int) -> list[str]:
    return [f"Channel {each}" for each in spectrum.channels] or [f"Band {band}" for band in range(bands)]


def _title(experiment: "Experiment", key: str) -> str | None:
    """A rule names a parameter with Field(title=...)."""
    if not (found := re.fullmatch(r"groups\.(\d+)\.(\w+)", key)):
        return None
    field = type(experiment.rules[int(found[1])].parameters).model_fields.get(found[2])
    if not (field and field.title):
        return None
    return field.title if found[1] == "0" else f"{field.title}, group {found[1]}"
