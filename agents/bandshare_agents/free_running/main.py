"""The process of a free-running agent."""

from dataclasses import replace
from pathlib import Path

from bandshare_agents.free_running.messenger import Messenger
from bandshare_agents.free_running.player import Player
from bandshare_agents.free_running.progress import Progress
from bandshare_agents.radios.driver import Driver
from bandshare_agents.radios.log import log
from bandshare_agents.radios.radio_station import RadioStation
from bandshare_agents.seating import code_of, new_station
from bandshare_protocol.links.tls import client_context
from bandshare_protocol.roles.runner import RoleProcess
from bandshare_protocol.wire.messages import FreeSeat
from bandshare_protocol.wire.topics import Topics

PATIENCES_FOR_A_ROUND = 3
"""Nobody waits for this agent, so its radio is given longer than one that plays in step."""


def play_freely(
    process: RoleProcess, topics: Topics, seat: FreeSeat, folder: Path, driver: Driver, advice_only: bool
) -> None:
    endpoint = process.endpoint
    if endpoint.secure:  # read now, since a user's rule changes the working folder while the messenger connects
        client_context(endpoint.ca, endpoint.certificate, endpoint.key)
    code = code_of(seat, folder)
    progress = Progress(folder.absolute(), seat, code)
    first = progress.counts.next_round
    if first >= seat.public.rounds:
        log.info(f"It has played all {first:,} rounds. For a new run, prepare again and copy the seat's folder.")
        return
    station = new_station(replace(seat.place, join=first), seat.public, code)
    saved = progress.station()
    radio = RadioStation(saved or station, seat, driver, advice_only, PATIENCES_FOR_A_ROUND * seat.patience)
    player = Player(topics, seat, radio, Messenger(topics, seat, endpoint), progress)
    if saved:
        log.info(f"It goes on in round {first:,}, with what the rule had learnt.")
    else:
        station.start(tuple(seat.quality))
    player.play(process.interruption)
