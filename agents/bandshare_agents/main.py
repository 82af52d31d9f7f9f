"""An agent's process."""

import os
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bandshare_agents.agent import Agent, Resumption
from bandshare_agents.registry import rule_in
from bandshare_agents.seating import code_of, new_station
from bandshare_agents.station import Station
from bandshare_protocol.credentials import Credentials, seat_folder, seat_names
from bandshare_protocol.errors import BandshareError, InputError
from bandshare_protocol.roles.options import RoleOptions
from bandshare_protocol.roles.role import MAX_REASON_CHARACTERS, Publish, Role, Subscription, shortened
from bandshare_protocol.roles.runner import RoleProcess
from bandshare_protocol.roles.state import read_state
from bandshare_protocol.user_code.debuggers import forbid_debugging
from bandshare_protocol.validation import suggestion
from bandshare_protocol.wire.messages import Seat, Status
from bandshare_protocol.wire.topics import Topics

if TYPE_CHECKING:
    from bandshare_agents.radios.driver import Driver

SEAT_SECONDS = 2.0


def add_options(options: RoleOptions) -> None:
    options.add("seat", None, "play the user with this name; by default any free one", metavar="NAME")
    kinds = "hostapd:INTERFACE, the URL of a GNU Radio flowgraph's XML-RPC server, or file.py:Class"
    options.add("radio", None, kinds, metavar="RADIO")
    options.add_flag("advice-only", "leave the radio as it is, and only log what the rule would do")


def main(process: RoleProcess, seat: str | None = None, radio: str | None = None, advice_only: bool = False) -> None:
    if radio and seat is None:
        raise InputError("--radio: an agent with a radio must play a particular user. Give --seat NAME.")
    if advice_only and not radio:
        raise InputError("--advice-only is about a radio. Give --radio, or remove it.")
    folder = process.credentials / "agent" if seat is None else _seat_folder(process, seat)
    credentials = process.read_credentials(folder)
    if not os.isatty(0):
        forbid_debugging()
    if not radio:
        if credentials.seat:
            raise _no_radio(credentials.seat)
        return _play(process, folder, credentials, seat, None, advice_only)
    from bandshare_agents.free_running.main import play_freely
    from bandshare_agents.radios.driver import Driver
    from bandshare_agents.radios.log import log_to_stderr

    log_to_stderr()
    with closing(Driver(radio)) as driver:
        if credentials.seat:
            return play_freely(process, Topics(credentials.run), credentials.seat, folder, driver, advice_only)
        return _play(process, folder, credentials, seat, driver, advice_only)


def _seat_folder(process: RoleProcess, name: str) -> Path:
    """A mistyped name is not worth waiting for, once other seats are there."""
    root = process.credentials
    locate = partial(seat_folder, root, name)
    if not os.path.exists(locate()) and (others := seat_names(root)):  # noqa: PTH110
        time.sleep(SEAT_SECONDS)  # `prepare` may be writing them at this moment
        if not os.path.exists(locate()) and others == seat_names(root):  # noqa: PTH110
            raise InputError(f"--seat: {locate().parent} has no seat '{name}'. {suggestion(name, others[:20])}")
    return process.await_folder(locate)


def _play(
    process: RoleProcess,
    folder: Path,
    credentials: Credentials,
    seat_name: str | None,
    driver: "Driver | None",
    advice_only: bool,
) -> None:
    answer = process.join(credentials)
    topics = Topics(credentials.run)
    if (seat := answer.seat) is None:
        why = "every seat that the shared token can take has an agent" if answer.surplus else "the run is over"
        print(f"bandshare: This agent is not needed, and leaves: {why}.", file=sys.stderr)
        return
    try:
        agent = _agent(topics, seat, folder, process.endpoint.mqtt5, driver, advice_only)
    except BandshareError as error:
        # A device that was only started wrongly frees its seat, and the run waits for its next try.
        may_return = isinstance(error, InputError) and seat_name is not None
        reason = str(error)[:MAX_REASON_CHARACTERS]
        status = Status(epoch=seat.epoch, state="lost" if may_return else "failed", reason=reason)
        status.failure_kind = "code" if error.kind == "code" else None
        with suppress(BandshareError):
            process.play(Withdrawal(topics, seat, status), seat.login)
        raise
    process.play(agent, seat.login)


def _agent(topics: Topics, seat: Seat, folder: Path, mqtt5: bool, driver: "Driver | None", advice_only: bool) -> Agent:
    if seat.radio and not driver:
        raise _no_radio(seat)
    if driver and not seat.radio:
        raise InputError("--radio: this run emulates the channel. Add [radio] to its scenario, or remove --radio.")
    station, resumption = _station(seat, folder)
    if not driver:
        return Agent(topics, seat, station, mqtt5, time.monotonic(), resumption)
    from bandshare_agents.radios.radio_agent import RadioAgent
    from bandshare_agents.radios.radio_station import RadioStation

    # A radio that hangs is then named before the channel model blames a stall.
    radio = RadioStation(station, seat, driver, advice_only, seat.patience / 2)
    return RadioAgent(topics, seat, radio, mqtt5, time.monotonic())


def _no_radio(seat: Seat) -> InputError:
    return InputError(f"This run uses radios, and seat {seat.place.name} has none. Give --radio.")


def _station(seat: Seat, folder: Path) -> tuple[Station, Resumption | None]:
    code = code_of(seat, folder)
    if seat.first_round <= seat.place.join:
        return new_station(seat.place, seat.public, code), None
    rule_in(code, seat.place.rule)  # its class must be there to be unpickled
    state: tuple[Station, Resumption] = read_state(folder, seat.resumed_from, code)
    return state


class Withdrawal(Role):
    """Tells the coordinator that this agent will not play the seat that it was given."""

    may_leave = True

    def __init__(self, topics: Topics, seat: Seat, status: Status) -> None:
        self.subscriptions = [Subscription(topics.beat, 1)]
        self.topic = topics.status(seat.place.user)
        self.status = status

    def connected(self, now: float) -> list[Publish]:
        self.finished = True
        return [(self.topic, shortened(self.status, self.limits), 1)]
