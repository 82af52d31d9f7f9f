"""A program as code for this processor, and the memory in which it runs."""

import ctypes
import sys
import threading
import zlib
from functools import lru_cache
from typing import Any

import numpy as np

from bandshare.compiler.cache import cached
from bandshare.compiler.program import C_FUNCTIONS, HOST, CannotCompileError, Obstacle, Program
from bandshare.compiler.runtime import heap

HEAP_BYTES_FOR_A_USER, LEAST_HEAP_BYTES = 1 << 14, 1 << 28
"""Of each half. Only what is really used takes memory."""
TWISTERS_FOR_A_USER = 4
_llvm_in_use = threading.Lock()


def load(program: Program) -> Any:
    with _llvm_in_use:
        return _loaded(program.text)


class Machine:
    def __init__(self, program: Program, users: int) -> None:
        self._library, self._obstacles = load(program), program.obstacles
        half = max(LEAST_HEAP_BYTES, users * HEAP_BYTES_FOR_A_USER)
        twisters = (users * TWISTERS_FOR_A_USER + heap.SEEDED_AT_ONCE) * heap.TWISTER_BYTES
        head = 8 * heap.ROOT + heap.HEADER + heap.CELL * heap.ROOT_CELLS
        try:
            self._memory = np.zeros((head + twisters + 2 * half) // 8, np.int64)
        except MemoryError:
            raise CannotCompileError(Obstacle("", 0, "the machine code cannot reserve its memory")) from None
        self._address = self._memory.ctypes.data
        start = self._address + head + twisters
        self._memory[heap.ROOT] = heap.ROOT_CELLS
        self._memory[[heap.UNSEEDED, heap.NEXT_TWISTER]] = self._address + head
        self._memory[[heap.TOP, heap.KEPT, heap.START, heap.TWISTERS_END]] = start
        self._memory[[heap.LIMIT, heap.OTHER_START]] = start + half
        self._entries: dict[str, Any] = {}

    def call(self, entry: str, argument: int) -> None:
        if entry not in self._entries:
            form = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 3)
            self._entries[entry] = form(self._library.get_function_address(entry))
        if number := self._entries[entry](self._address, 0, argument):
            raise CannotCompileError(self._obstacles[number - 1])


@lru_cache(8)
def _loaded(text: bytes) -> Any:
    try:
        import llvmlite
        import llvmlite.binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.check_jit_execution()
    except (ImportError, OSError) as error:
        raise CannotCompileError(Obstacle("", 0, f"llvmlite cannot be used here ({error})")) from None
    library = ctypes.cdll.ucrtbase if sys.platform == "win32" else ctypes.CDLL(None)
    for name in C_FUNCTIONS:
        llvm.add_symbol(HOST + name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)
    processor, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_default_triple().create_target_machine(processor, features, opt=2, jit=True)

    def optimized() -> Any:
        try:
            module = llvm.parse_assembly(zlib.decompress(text).decode())
            module.verify()
        except RuntimeError as error:
            raise CannotCompileError(
                Obstacle("", 0, "LLVM refuses the translation, which is a fault in bandshare")
            ) from error
        module.triple, module.data_layout = target.triple, str(target.target_data)
        passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
        passes.getModulePassManager().run(module, passes)
        return target.emit_object(module)

    code = cached(f"{llvmlite.__version__} {target.triple} {processor} {features}".encode() + text, optimized)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
