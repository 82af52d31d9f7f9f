"""An agent's process."""

import pickle
from pathlib import Path
from time import monotonic

from bandshare.roles.process import RoleProcess
from bandshare_agents.agent import Agent, Resumption
from bandshare_agents.registry import EXTERNAL, find_rule, split_file_rule
from bandshare_agents.rule import Rule
from bandshare_agents.station import Station
from bandshare_protocol.credentials import RULES, STATE, seat_folder
from bandshare_protocol.errors import InputError
from bandshare_protocol.messages import Seat
from bandshare_protocol.topics import Topics


def run_agent(process: RoleProcess, seat_name: str | None = None) -> None:
    folder = process.credentials / "agent" if seat_name is None else seat_folder(process.credentials, seat_name)
    credentials = process.read_credentials(folder)
    seat = process.join(credentials).seat
    if seat is None:
        return
    station, resumption = _station(seat, folder)
    agent = Agent(Topics(credentials.run), seat, station, process.endpoint.mqtt5, monotonic(), None, resumption)
    process.play(agent, seat.login)


def _station(seat: Seat, folder: Path) -> tuple[Station, Resumption | None]:
    rule_class = _rule_class(seat, folder)
    if seat.first_round > seat.place.join:
        try:
            state: tuple[Station, Resumption] = pickle.loads((folder / STATE).read_bytes())
        except OSError:
            raise InputError(f"{folder / STATE} is missing. A resumed run needs the seat's new folder.") from None
        return state
    parameters = rule_class.Parameters.model_validate(seat.place.parameters, strict=False)
    return Station(seat.place, seat.public, rule_class, parameters), None


def _rule_class(seat: Seat, folder: Path) -> type[Rule]:
    """The seat's message only picks among the rules that are installed, or lie in this agent's own folder."""
    name = seat.place.rule
    if name == EXTERNAL:
        raise InputError(f'Seat {seat.place.name} is for a foreign agent, as its rule is "external". Take another.')
    if parts := split_file_rule(name):
        folder, file = folder / RULES / (seat.rule_file or "none"), Path(parts[0]).name
        if not (folder / file).is_file():
            raise InputError(f"This agent lacks the run's version of {file}. Copy its credentials folder again.")
        name = f"{file}:{parts[1]}"
    return find_rule(name, folder)
