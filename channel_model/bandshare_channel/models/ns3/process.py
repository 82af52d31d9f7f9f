"""The process of ns-3: asking it something, noticing that it has died or hangs, and ending it."""

import os
import selectors
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from bandshare_protocol.errors import RunError

POLL_SECONDS = 0.1
LAST_WORDS = 500
_BUSY = b"busy"


class Ns3Process:
    """It also ends when this object is dropped, and when the process that started it ends in any way."""

    def __init__(self, program: Path, patience: float) -> None:
        self._patience = patience
        self._unread = b""
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        # ns-3 reads seeds and defaults from these variables, which would change a seeded result.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NS_")}
        try:
            self._process = subprocess.Popen(
                [program, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                bufsize=0,
                env=environment,
                process_group=0,  # Ctrl-C is for the run, which would otherwise report that ns-3 had died
            )
        except OSError as error:
            self._errors.close()
            raise RunError(
                f"ns-3 cannot be started: {program}: {error.strerror}. Remove that file to have it built again, or "
                "set BANDSHARE_CACHE to a folder from which programs may run."
            ) from None
        assert self._process.stdin and self._process.stdout
        self._input = self._process.stdin.fileno()
        self._output = self._process.stdout.fileno()
        os.set_blocking(self._input, False)  # a hung ns-3 reads nothing
        self.close = weakref.finalize(self, _end, self._process, self._errors)

    def ask(self, question: str, answer: str, still_working: Callable[[], None]) -> list[str]:
        """Returns the words of the next line after its first, which must be `answer`."""
        unsent = question.encode()
        silent_polls = 0  # and not a deadline, which would pass while the whole run is suspended
        with selectors.DefaultSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            if unsent:
                selector.register(self._input, selectors.EVENT_WRITE)
            while (line := self._next_line()) is None:
                still_working()
                ready = {key.fd for key, _ in selector.select(POLL_SECONDS)}
                silent_polls = 0 if ready else silent_polls + 1
                if silent_polls * POLL_SECONDS >= self._patience:
                    raise RunError(
                        f"ns-3 hangs: it made no progress for {self._patience:g} s, and was ended. "
                        "If the machine was only busy, raise `patience`."
                    )
                if self._output in ready:
                    self._read()
                if self._input in ready and not (unsent := self._write(unsent)):
                    selector.unregister(self._input)
        first, *words = line.split(" ")
        if first != answer:
            raise RunError(f"ns-3 said {line!r:.200} in place of {answer!r}. Use an ns-3 that was not altered.")
        return words

    def _next_line(self) -> str | None:
        while b"\n" in self._unread:
            line, _, self._unread = self._unread.partition(b"\n")
            if line != _BUSY:
                return line.decode(errors="replace")
        return None

    def _read(self) -> None:
        data = os.read(self._output, 1 << 16)
        if not data:
            raise self._death()
        self._unread += data

    def _write(self, data: bytes) -> bytes:
        """Returns what is left."""
        try:
            return data[os.write(self._input, data) :]
        except BrokenPipeError:
            raise self._death() from None

    def _death(self) -> RunError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self._patience)
        status = self._process.returncode or 0
        cause = f"it ended with status {status}."
        if status < 0:
            names = {each.value: each.name for each in signal.Signals}
            cause = f"it was ended by {names.get(-status, f'signal {-status}')}."
        if status == -signal.SIGKILL:
            cause += " If you did not kill it, the machine may have run out of memory."
        self._errors.seek(0)
        said = " ".join(self._errors.read().decode(errors="replace").split())[-LAST_WORDS:]
        return RunError(f"ns-3 died: {cause}" + (f" It said: {said}" if said else ""))


def _end(process: "subprocess.Popen[bytes]", errors: IO[bytes]) -> None:
    with process, errors:
        process.kill()
