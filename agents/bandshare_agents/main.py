"""An agent's process."""

import os
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bandshare_agents.agent import Agent, Measure, Resumption
from bandshare_agents.registry import BUILT_IN, EXTERNAL, POLICY, rule_in
from bandshare_agents.station import Station
from bandshare_protocol.credentials import Credentials, seat_folder, seat_names
from bandshare_protocol.errors import BandshareError, InputError
from bandshare_protocol.roles.options import RoleOptions
from bandshare_protocol.roles.role import MAX_REASON_CHARACTERS, Publish, Role, Subscription, shortened
from bandshare_protocol.roles.runner import RoleProcess
from bandshare_protocol.roles.state import read_state
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.debuggers import forbid_debugging
from bandshare_protocol.user_code.loading import Code, load_given
from bandshare_protocol.validation import suggestion
from bandshare_protocol.wire.messages import Seat, Status
from bandshare_protocol.wire.topics import Topics

if TYPE_CHECKING:
    from bandshare_agents.radios.driver import Driver

SEAT_SECONDS = 2.0


def add_options(options: RoleOptions) -> None:
    options.add("seat", None, "play the user with this name; by default any free one", metavar="NAME")
    options.add("radio", None, "the URL of a GNU Radio flowgraph's XML-RPC server, or file.py:Class", metavar="RADIO")


def main(process: RoleProcess, seat: str | None = None, radio: str | None = None) -> None:
    if radio and seat is None:
        raise InputError("--radio: an agent with a radio must play a particular user. Give --seat NAME.")
    folder = process.credentials / "agent" if seat is None else _seat_folder(process, seat)
    credentials = process.read_credentials(folder)
    if not radio:
        return _play(process, folder, credentials, seat, None)
    from bandshare_agents.radios.driver import Driver

    with closing(Driver(radio)) as driver:
        return _play(process, folder, credentials, seat, driver)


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
    process: RoleProcess, folder: Path, credentials: Credentials, seat_name: str | None, driver: "Driver | None"
) -> None:
    answer = process.join(credentials)
    topics = Topics(credentials.run)
    if (seat := answer.seat) is None:
        why = "every seat that the shared token can take has an agent" if answer.surplus else "the run is over"
        print(f"bandshare: This agent is not needed, and leaves: {why}.", file=sys.stderr)
        return
    if not os.isatty(0):
        forbid_debugging()
    try:
        measure = _measure(seat, driver)
        station, resumption = _station(seat, folder)
    except BandshareError as error:
        # A device that was only started wrongly frees its seat, and the run waits for its next try.
        may_return = isinstance(error, InputError) and seat_name is not None
        reason = str(error)[:MAX_REASON_CHARACTERS]
        status = Status(epoch=seat.epoch, state="lost" if may_return else "failed", reason=reason)
        status.failure_kind = "code" if error.kind == "code" else None
        with suppress(BandshareError):
            process.play(Withdrawal(topics, seat, status), seat.login)
        raise
    if seat.radio:  # it hears no beat while its radio is busy
        seat = seat.model_copy(update={"patience": 1.5 * seat.patience + seat.radio.dwell})
    agent = Agent(topics, seat, station, process.endpoint.mqtt5, time.monotonic(), measure, resumption)
    process.play(agent, seat.login)


def _measure(seat: Seat, driver: "Driver | None") -> Measure | None:
    if seat.radio and not driver:
        raise InputError(f"This run uses radios, and seat {seat.place.name} has none. Give --radio.")
    if driver and not seat.radio:
        raise InputError("--radio: this run emulates the channel. Add [radio] to its scenario, or remove --radio.")
    return partial(driver.use, seat) if driver else None


def _station(seat: Seat, folder: Path) -> tuple[Station, Resumption | None]:
    code = _code(seat, folder)
    rule_class = rule_in(code, seat.place.rule)
    if seat.first_round > seat.place.join:
        state: tuple[Station, Resumption] = read_state(folder, seat.resumed_from, code)
        return state
    with code_context.inside(code):
        parameters = rule_class.Parameters.model_validate(seat.place.parameters)
    return Station(seat.place, seat.public, rule_class, parameters, code), None


def _code(seat: Seat, folder: Path) -> Code | None:
    """The seat's message only picks among the rules that are installed, or lie in this agent's own folder."""
    name = seat.place.rule
    if name == EXTERNAL:
        raise InputError(f'Seat {seat.place.name} is for a foreign agent, as its rule is "external". Take another.')
    if name == POLICY:
        return load_given(folder, seat.rule_file, seat.place.parameters["network"])
    if not (parts := split_file_name(name)):
        return None if name in BUILT_IN else Code(name)
    return load_given(folder, seat.rule_file, parts[0])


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
