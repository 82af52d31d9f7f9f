"""Opens a radio, and drives it from a thread of its own, so that one that hangs cannot hang its agent."""

import importlib.util
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from numbers import Real
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from bandshare_agents.radios import Radio
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.tracebacks import described
from bandshare_protocol.wire.messages import Seat

OPEN_SECONDS = 120.0
"""Some radios load their firmware first."""
CLOSE_SECONDS = 2.0

Returned = TypeVar("Returned")


class Driver:
    def __init__(self, name: str) -> None:
        """`name` comes from this machine's own command line, never from a message."""
        self.name = name
        self.frequency: float | None = None
        self.step = "tune"
        self.jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()  # an executor's thread would be waited for at exit
        opened = self._attempt(lambda: _open(name), OPEN_SECONDS)
        if not opened.done():
            raise InputError(f"--radio: {name} did not open in {OPEN_SECONDS:g} s. Check the device.")
        error = opened.exception()
        if error and not isinstance(error, InputError):
            raise InputError(f"--radio: {name} does not open:\n{described(error, None, __file__)}")
        self.radio = opened.result()

    def use(self, seat: Seat, bands: Sequence[int]) -> float:
        """Spend one round on a band, and return its throughput."""
        assert seat.radio
        who = f"The radio of user {seat.place.name} ({self.name})"
        if len(bands) > 1:
            raise RunError(f"{who} cannot be on two bands at once. Use a rule other than {seat.place.rule}.")
        frequency = seat.radio.frequencies[bands[0]]
        dwell = seat.radio.dwell
        limit = dwell + seat.patience / 2  # so that this is heard before the channel model blames a stall
        used = self._attempt(lambda: self._round(frequency, dwell), limit)
        if not used.done():
            raise RunError(f"{who} hung in {self.step}() for {limit:g} s. If it is only slow, raise `patience`.")
        if error := used.exception():
            raise RunError(f"{who} failed in {self.step}():\n{described(error, None, __file__)}")
        throughput = used.result()
        if not (isinstance(throughput, Real) and 0 <= float(throughput) <= 1):
            raise RunError(f"{who} measured {throughput!r:.60}. Give a number from 0 to 1: divide by the full rate.")
        return float(throughput)

    def close(self) -> None:
        """If the usual thread is stuck, a new one closes the radio, since it may still be on the air."""
        closed = self._attempt(self.radio.close, CLOSE_SECONDS)
        if closed.cancel():
            threading.Thread(target=self._work, daemon=True).start()
            self._attempt(self.radio.close, CLOSE_SECONDS)

    def _round(self, frequency: float, dwell: float) -> object:
        if frequency != self.frequency:
            self.step = "tune"
            self.frequency = frequency
            self.radio.tune(frequency)
        self.step = "transmit"
        self.radio.transmit(dwell)
        self.step = "measure"
        return self.radio.measure()

    def _attempt(self, job: Callable[[], Returned], seconds: float) -> Future[Returned]:
        future = Future[Returned]()
        self.jobs.put((job, future))
        wait([future], seconds)
        return future

    def _work(self) -> None:
        while True:
            job, future = self.jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:  # a device's library may even call sys.exit
                    future.set_exception(error)


def _open(name: str) -> Radio:
    if name.startswith(("http://", "https://")):
        from bandshare_agents.radios.gnuradio import GnuRadio

        return GnuRadio(name)
    parts = split_file_name(name)
    if not parts:
        raise InputError(f"--radio: '{name}' names no radio. Write http://HOST:PORT for GNU Radio, or file.py:Class.")
    if not Path(parts[0]).is_file():
        raise InputError(f"--radio: there is no file {parts[0]}. Give its path from the working folder.")
    # Not through user_code.load: a radio never travels, and must reach its own machine's files and devices.
    spec = importlib.util.spec_from_file_location("bandshare_radio", parts[0])
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found = getattr(module, parts[1], None)
    if not (isinstance(found, type) and issubclass(found, Radio)):
        raise InputError(f"--radio: {parts[0]} has no radio {parts[1]}. Define class {parts[1]}(bandshare.Radio).")
    return found()
