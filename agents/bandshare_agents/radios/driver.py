"""Opens a radio, and calls it from a thread of its own, so that one that hangs cannot hang its agent."""

import importlib.util
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from time import monotonic
from typing import Any, TypeVar

from bandshare_agents.radios import Radio, RadioSeat
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.user_code.tracebacks import described

OPEN_SECONDS = 120.0
"""Some radios load their firmware first."""
CLOSE_SECONDS = 2.0
HOSTAPD = "hostapd:"

Returned = TypeVar("Returned")


class Driver:
    def __init__(self, name: str) -> None:
        """`name` comes from this machine's own command line, never from a message."""
        self.name = name
        self.who = f"The radio {name}"
        self._allowed = self._left = OPEN_SECONDS
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()  # an executor's thread would be waited for at exit
        self.radio = self._prepare(partial(_open, name))

    def take_seat(self, user_name: str, seat: RadioSeat) -> None:
        self.who = f"The radio of user {user_name} ({self.name})"
        self._prepare(partial(self.radio.take_seat, seat))

    def allow(self, seconds: float) -> None:
        """The calls from here on may take this long together."""
        self._allowed = self._left = seconds

    def call(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        """Raises Radio.Busy and Radio.Refused as they come, and a RunError for anything else."""
        began = monotonic()
        called = self._attempt(partial(getattr(self.radio, method), *arguments, **keywords), self._left)
        self._left -= monotonic() - began
        if not called.done():
            raise RunError(
                f"{self.who} hung in {method}() for {self._allowed:g} s. If it is only slow, raise `patience`."
            )
        error = called.exception()
        is_answer = isinstance(error, Radio.Busy) or (isinstance(error, Radio.Refused) and method == "tune")
        if isinstance(error, InputError):  # a radio that was out of service at first may find that only now
            raise RunError(str(error))
        if error and not is_answer:
            raise RunError(f"{self.who} failed in {method}():\n{described(error, None, __file__)}")
        return called.result()

    def place(self) -> Any:
        """What `tuned_to` returns. A radio that has no such method may well have an attribute of that name."""
        return self.call("tuned_to") if callable(self.radio.tuned_to) else None

    def close(self) -> None:
        """If the usual thread is stuck, a new one closes the radio, since it may still be on the air."""
        closed = self._attempt(self.radio.close, CLOSE_SECONDS)
        if closed.cancel():
            threading.Thread(target=self._work, daemon=True).start()
            self._attempt(self.radio.close, CLOSE_SECONDS)

    def _prepare(self, job: Callable[[], Returned]) -> Returned:
        """What fails before the first round was started wrongly."""
        prepared = self._attempt(job, OPEN_SECONDS)
        if not prepared.done():
            raise InputError(f"--radio: {self.name} did not open in {OPEN_SECONDS:g} s. Check the device.")
        error = prepared.exception()
        if error and not isinstance(error, InputError):
            raise InputError(f"--radio: {self.name} does not open:\n{described(error, None, __file__)}")
        return prepared.result()

    def _attempt(self, job: Callable[[], Returned], seconds: float) -> Future[Returned]:
        future = Future[Returned]()
        self._jobs.put((job, future))
        wait([future], seconds)
        return future

    def _work(self) -> None:
        while True:
            job, future = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:  # a device's library may even call sys.exit
                    future.set_exception(error)


def _open(name: str) -> Radio:
    if name.startswith(("http://", "https://")):
        from bandshare_agents.radios.gnuradio import GnuRadio

        return GnuRadio(name)
    if name.startswith(HOSTAPD):
        from bandshare_agents.radios.hostapd import Hostapd

        return Hostapd(name.removeprefix(HOSTAPD))
    parts = split_file_name(name)
    if not parts:
        raise InputError(
            f"--radio: '{name}' names no radio. "
            "Write hostapd:wlan0 for an access point, http://HOST:PORT for GNU Radio, or file.py:Class."
        )
    if not Path(parts[0]).is_file():
        raise InputError(f"--radio: there is no file {parts[0]}. Give its path from the working folder.")
    # Not through user_code.load: a radio never travels, and must reach its own machine's files and devices.
    sys.path.append(str(Path(parts[0]).absolute().parent))  # for the modules beside it
    spec = importlib.util.spec_from_file_location("bandshare_radio", parts[0])
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found = getattr(module, parts[1], None)
    if not (isinstance(found, type) and issubclass(found, Radio)):
        raise InputError(f"--radio: {parts[0]} has no radio {parts[1]}. Define class {parts[1]}(bandshare.Radio).")
    return found()
