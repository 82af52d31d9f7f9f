"""The global random generators. Users in one process would share them and agents would not, so a draw is refused."""

import importlib
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

CURES = {
    "rule": "Draw from self.rng, or from numpy.random.default_rng(self.rng.getrandbits(64)).",
    "model": "Draw from self.rng in start() and step(), or from the rng that measured() is given.",
    "mobility model": "Draw from self.rng.",
}
_SHARED = random.seed.__self__  # type: ignore[attr-defined]
_SOURCES = {name: getattr(_SHARED, name) for name in ("random", "getrandbits")}
"""Every function of the module draws through one of these two."""
_TWISTER_BYTES = 4 * 625
"""The state of a Mersenne Twister: 624 words, and the position among them."""


class Tripwire:
    """Calls `on_draw` before each draw from the module random. Comparing states would blame other threads' draws."""

    def __init__(self, on_draw: Callable[[], None]) -> None:
        def wired(source: Callable[..., Any]) -> Callable[..., Any]:
            def draw(*arguments: Any) -> Any:
                on_draw()
                return source(*arguments)

            return draw

        self._wired = {name: wired(source) for name, source in _SOURCES.items()}

    def set(self) -> None:
        vars(random).update(self._wired)
        vars(_SHARED).update(self._wired)

    def lift(self) -> None:
        vars(random).update(_SOURCES)
        for name in _SOURCES:
            del vars(_SHARED)[name]


def is_global(value: object) -> bool:
    return value is _SHARED or value is getattr(sys.modules.get("numpy.random.mtrand"), "_rand", _SHARED)


def numpy_state() -> bytes | None:
    """None until NumPy's generator is loaded. An agent loads it only if its rule does."""
    module: Any = sys.modules.get("numpy.random")
    return _state_of(module.get_bit_generator()) if hasattr(module, "get_bit_generator") else None


def numpy_drew(before: bytes | None, now: bytes | None) -> bool:
    if before is None and now is not None:  # it has just been loaded, so only its position is known
        return now[-4:] != _state_of(sys.modules["numpy.random"].MT19937())[-4:]
    return now != before


def _state_of(generator: Any) -> bytes:
    memory = _memory_of(generator)
    return repr(generator.state).encode() if memory is None else bytes(memory.raw)


@lru_cache(1)
def _memory_of(generator: Any) -> Any:
    """A Mersenne Twister's state is read in place, since `state` takes 25 µs, and it is read twice in each round."""
    import ctypes

    if type(generator).__name__ != "MT19937":
        return None
    return (ctypes.c_char * _TWISTER_BYTES).from_address(generator.ctypes.state_address)


@contextmanager
def seeded(with_numpy: bool) -> Iterator[None]:
    """Fixes the generators' state during an import, so that a table drawn there is the same everywhere."""
    with ExitStack() as restoring:
        restoring.callback(random.setstate, random.getstate())
        random.seed(0)
        if with_numpy:
            numpy_random = importlib.import_module("numpy.random")
            restoring.callback(numpy_random.set_state, numpy_random.get_state())
            numpy_random.seed(0)
        yield
