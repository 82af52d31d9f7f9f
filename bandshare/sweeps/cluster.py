"""Workers on a Dask cluster. They need bandshare installed, and none of the user's files."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from typing import Any

from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare_experiment.store.record import versions
from bandshare_protocol.errors import BandshareError, InputError, RunError
from bandshare_protocol.user_code.debuggers import forbid_debugging

SECONDS_TO_CONNECT = 5
SECONDS_BETWEEN_COUNTS = 2
_own_versions = cache(versions)
_NOISY = logging.getLogger("distributed.client"), logging.getLogger("distributed.batched")
"""When the scheduler goes away, these would bury the error under tracebacks."""


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask. Install it with: pip install 'bandshare[dask]'") from None
        try:
            with ThreadPoolExecutor(1) as thread:  # since a notebook's own thread has a loop running
                thread.submit(asyncio.run, _greet(address)).result()
            self._client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except Exception as error:
            raise InputError(
                f"--scheduler: no Dask scheduler answers at {address}: {str(error) or 'timed out'}. "
                "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from None
        for logger in _NOISY:
            logger.addFilter(_never)
        self._address = address
        self._versions = versions()
        self._sent: tuple[str, Any] = "", None
        self._size = 1
        self._counted = -float("inf")

    @property
    def size(self) -> int:
        """Counted again and again, since workers may join later."""
        if time.monotonic() - self._counted > SECONDS_BETWEEN_COUNTS:
            threads = self._ask(self._client.nthreads)
            self._size = max(1, sum(threads.values()))
            self._counted = time.monotonic()
        return self._size

    def submit(self, function: Callable[..., Any], packed: PackedExperiment, seeds: Sequence[int]) -> Any:
        if self._sent[0] != packed.key:  # a task rather than scattered data, so that it outlives any worker
            self._sent = packed.key, self._ask(self._client.submit, _keep, packed, self._versions, pure=False)
        return self._ask(self._client.submit, _play, function, self._sent[1], seeds, self._versions, pure=False)

    def result(self, future: Any) -> Any:
        return self._ask(future.result)

    def close(self) -> None:
        self._client.close()
        for logger in _NOISY:
            logger.removeFilter(_never)

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except BandshareError:
            raise
        except (Exception, CancelledError) as error:
            raise RunError(
                f"The Dask cluster at {self._address} failed: {error!r}. Check that it is up, and that its scheduler "
                "and workers have bandshare and whatever your rule imports."
            ) from error


def _never(_: logging.LogRecord) -> bool:
    return False


async def _greet(address: str) -> None:
    """Dask's client would wait for ever on a port that speaks something else, such as the dashboard's."""
    from distributed import Security
    from distributed.comm import connect

    async with asyncio.timeout(SECONDS_TO_CONNECT):
        await (await connect(address, **Security().get_connection_args("client"))).close()


def _keep(packed: PackedExperiment, wanted: dict[str, str]) -> PackedExperiment:
    _check_versions(wanted)
    return packed


def _play(function: Callable[..., Any], packed: PackedExperiment, seeds: Sequence[int], wanted: dict[str, str]) -> Any:
    _check_versions(wanted)
    forbid_debugging()
    return function(packed.open(), seeds)


def _check_versions(wanted: dict[str, str]) -> None:
    for name, version in _own_versions().items():
        if name != "python" and version != wanted[name]:
            raise RunError(
                f"A Dask worker has {name} {version}, so its seeds may give other results than here. "
                f"Install {name}=={wanted[name]} on every worker."
            )
