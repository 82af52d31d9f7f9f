"""Workers on this machine.

They are fresh interpreters on pipes. multiprocessing would either fork a notebook's threads or run an unguarded
script again, and its workers outlive a parent that is killed.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare_protocol.errors import BandshareError, InputError, RunError

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalWorkers:
    """One thread waits on each worker. A worker starts when there is first work for it."""

    def __init__(self, count: int | None) -> None:
        most = max(64, 4 * cores())
        if count is not None and not (isinstance(count, int) and 1 <= count <= most):
            raise InputError(f"--workers: {count!r} is not from 1 to {most}. Leave it out to use all {cores()} cores.")
        self.size = count or cores()
        self._threads = ThreadPoolExecutor(self.size, "bandshare-worker")
        self._workers: dict[int, _Worker] = {}
        self._starting = threading.Lock()
        self._closed = False

    def submit(self, function: Callable[..., Any], packed: PackedExperiment, seeds: Sequence[int]) -> Future[Any]:
        return self._threads.submit(lambda: self._worker().call(function, packed, seeds))

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for worker in self._workers.values():
            worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            with suppress(OSError), worker.process:  # closes its broken pipes, and waits for it
                pass
            worker.scratch.cleanup()

    def _worker(self) -> "_Worker":
        with self._starting:
            if self._closed:
                raise RunError("The workers were stopped.")
            if (thread := threading.get_ident()) not in self._workers:
                self._workers[thread] = _Worker()
            return self._workers[thread]


class _Worker:
    def __init__(self) -> None:
        try:
            self.scratch = tempfile.TemporaryDirectory(prefix="bandshare-", ignore_cleanup_errors=True)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "bandshare.sweeps.worker", self.scratch.name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
        except OSError as error:
            raise RunError(f"A worker cannot start: {error.strerror}. Ask for fewer with --workers.") from None
        self._holds = ""

    def call(self, function: Callable[..., Any], packed: PackedExperiment, seeds: Sequence[int]) -> Any:
        assert self.process.stdin and self.process.stdout
        call = pickle.dumps((function, None if packed.key == self._holds else packed, seeds))
        try:
            pickle.dump(call, self.process.stdin)
            self.process.stdin.flush()
            answer = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.process.kill()
            raise RunError(
                f"A worker died with status {self.process.wait()} in seeds {seeds[0]} to {seeds[-1]}. "
                "If memory ran out, use fewer --workers."
            ) from None
        if isinstance(answer, BandshareError):
            raise answer
        self._holds = packed.key
        return answer
