"""Makes the station that a seat describes."""

from pathlib import Path

from bandshare_agents.registry import BUILT_IN, EXTERNAL, POLICY, rule_in
from bandshare_agents.station import Station
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.loading import Code, load_given
from bandshare_protocol.wire.messages import Seat
from bandshare_protocol.wire.seating import Place, Public


def code_of(seat: Seat, folder: Path) -> Code | None:
    """The seat's message only picks among the rules that are installed, or lie in this agent's own folder."""
    name = seat.place.rule
    if name == EXTERNAL:
        raise InputError(f'Seat {seat.place.name} is for a foreign agent, as its rule is "external". Take another.')
    if name == POLICY:
        return load_given(folder, seat.rule_file, seat.place.parameters["network"])
    if not (parts := split_file_name(name)):
        return None if name in BUILT_IN else Code(name)
    return load_given(folder, seat.rule_file, parts[0])


def new_station(place: Place, public: Public, code: Code | None) -> Station:
    rule_class = rule_in(code, place.rule)
    with code_context.inside(code):
        parameters = rule_class.Parameters.model_validate(place.parameters)
    return Station(place, public, rule_class, parameters, code)
