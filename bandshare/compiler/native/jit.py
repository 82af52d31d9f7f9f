"""Has LLVM optimize a program, and loads its machine code into this process."""

import ctypes
import sys
import threading
import zlib
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, Protocol, cast

from bandshare.compiler.codegen.c_library import C_FUNCTIONS, symbol_of
from bandshare.compiler.native.cache import cached
from bandshare.compiler.program import CannotCompileError, Program

_llvm_in_use = threading.Lock()


class LoadedCode(Protocol):
    def get_function_address(self, name: str) -> int: ...


def load(program: Program) -> LoadedCode:
    with _llvm_in_use:
        return _loaded(program.text)


@lru_cache(8)
def _loaded(text: bytes) -> LoadedCode:
    try:
        import llvmlite
        import llvmlite.binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.check_jit_execution()
    except (ImportError, OSError) as error:
        raise CannotCompileError.because(f"llvmlite cannot be used here ({error})") from None
    _link_c_library(llvm)
    processor = llvm.get_host_cpu_name()
    features = llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_default_triple().create_target_machine(processor, features, opt=2, jit=True)
    key = f"{llvmlite.__version__} {target.triple} {processor} {features}".encode() + text
    code = cached(key, partial(_object_code, llvm, target, text))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return cast(LoadedCode, engine)


def _link_c_library(llvm: ModuleType) -> None:
    library = ctypes.cdll.ucrtbase if sys.platform == "win32" else ctypes.CDLL(None)
    for name in C_FUNCTIONS:
        address = ctypes.cast(getattr(library, name), ctypes.c_void_p).value
        llvm.add_symbol(symbol_of(name), address)


def _object_code(llvm: ModuleType, target: Any, text: bytes) -> bytes:
    try:
        module = llvm.parse_assembly(zlib.decompress(text).decode())
        module.verify()
    except RuntimeError as error:
        raise CannotCompileError.because("LLVM refuses the translation, which is a fault in bandshare") from error
    module.triple = target.triple
    module.data_layout = str(target.target_data)
    passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    return bytes(target.emit_object(module))
