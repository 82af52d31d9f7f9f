"""A program's machine code, and the memory in which it runs."""

import ctypes
from collections.abc import Callable

import numpy as np

from bandshare.compiler.native.jit import load
from bandshare.compiler.program import CannotCompileError, Program
from bandshare.compiler.runtime import heap

HEAP_BYTES_FOR_A_USER = 1 << 14
LEAST_HEAP_BYTES = 1 << 28
"""Both are of each half of the heap. Only what is really used takes memory."""
TWISTERS_FOR_A_USER = 4
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
"""An entry takes the address of the registers, and the tag and the bits of an int. It does not read that tag."""


class Machine:
    """Its memory holds, in this order: the registers, the root object, the random generators and the heap."""

    def __init__(self, program: Program, users: int) -> None:
        self._code = load(program)
        self._obstacles = program.obstacles
        self._entries: dict[str, Callable[[int, int, int], int]] = {}

        fixed_bytes = 8 * heap.ROOT + heap.HEADER + heap.CELL * heap.ROOT_CELLS
        twister_bytes = (users * TWISTERS_FOR_A_USER + heap.SEEDED_AT_ONCE) * heap.TWISTER_BYTES
        half_bytes = max(LEAST_HEAP_BYTES, users * HEAP_BYTES_FOR_A_USER)
        try:
            self._memory = np.zeros((fixed_bytes + twister_bytes + 2 * half_bytes) // 8, np.int64)
        except MemoryError:
            raise CannotCompileError.because("the machine code cannot reserve its memory") from None

        self._address = self._memory.ctypes.data
        twisters = self._address + fixed_bytes
        first_half = twisters + twister_bytes
        self._memory[heap.ROOT] = heap.ROOT_CELLS
        self._memory[[heap.UNSEEDED, heap.NEXT_TWISTER]] = twisters
        self._memory[[heap.TOP, heap.KEPT, heap.START, heap.TWISTERS_END]] = first_half
        self._memory[[heap.LIMIT, heap.OTHER_START]] = first_half + half_bytes

    def call(self, entry: str, argument: int) -> None:
        """Raises CannotCompileError where the code gives up."""
        if entry not in self._entries:
            self._entries[entry] = _ENTRY(self._code.get_function_address(entry))
        if obstacle := self._entries[entry](self._address, 0, argument):
            raise CannotCompileError(self._obstacles[obstacle - 1])
