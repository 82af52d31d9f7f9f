"""Builds `networks.cc` against the installed ns-3, once for each user of the machine."""

import hashlib
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bandshare_protocol.errors import InputError
from bandshare_protocol.user_cache import cache_folder, is_private

SOURCE = Path(__file__).with_name("networks.cc")
TESTED_VERSION = "3.37"
POLL_SECONDS = 0.1
MOST_ERROR_LINES = 5
_OPTIONS = ("-O1", "-std=c++17", "-fno-access-control")  # the program uses a few private members of ns-3
_LIBRARIES = [f"-lns3-{name}" for name in ("wifi", "spectrum", "propagation", "mobility", "network", "core")]
_INSTALL = "On Debian 12: sudo apt install libns3-dev g++. For an ns-3 elsewhere, set CXXFLAGS and LDFLAGS."


def built_program(still_working: Callable[[], None] = lambda: None) -> Path:
    """Of several processes that need it at once, one builds it and the others wait."""
    version = installed_version()
    key = repr((SOURCE.read_bytes(), version, _compiler(), _from_environment("LDFLAGS"), platform.machine()))
    folder = cache_folder("ns3").absolute()
    program = folder / f"ns3-{version}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    cure = "Set BANDSHARE_CACHE to a folder that only you can write to."
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not is_private(folder):
            raise InputError(f"The program for ns-3 cannot be kept in {folder}, since others may write there. {cure}")
        while not program.exists():
            with suppress(Timeout), FileLock(f"{program}.lock", timeout=POLL_SECONDS):
                if not program.exists():
                    _build(program, version, still_working)
            still_working()
    except OSError as error:
        raise InputError(f"The program for ns-3 cannot be kept in {folder}: {error.strerror}. {cure}") from None
    return program


def installed_version() -> str:
    """Of the ns-3 whose headers the compiler finds."""
    compiler = _compiler()
    try:
        answer = subprocess.run(
            [*compiler, "-E", "-dM", "-x", "c++", "-"],
            input="#include <ns3/version-defines.h>\n",
            capture_output=True,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise InputError(
            f"Playing in ns-3 needs ns-3 and a C++ compiler, and {compiler[0]} cannot be run: {error.strerror}. "
            f"{_INSTALL}"
        ) from None
    numbers = dict(re.findall(r"#define NS3_VERSION_(MAJOR|MINOR) (\d+)", answer.stdout))
    if answer.returncode or len(numbers) != 2:
        said = f"\n{compiler[0]} said: {_errors(answer.stderr)}" if answer.stderr.strip() else ""
        raise InputError(f"Playing in ns-3 needs ns-3, and {compiler[0]} does not find its headers. {_INSTALL}{said}")
    return f"{numbers['MAJOR']}.{numbers['MINOR']}"


def _build(program: Path, version: str, still_working: Callable[[], None]) -> None:
    untested = "" if version == TESTED_VERSION else f" It was tested only with ns-3 {TESTED_VERSION}."
    notice = f"Building the program for ns-3 {version}. This is done once, and takes under a minute.{untested}"
    print(notice, file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory(dir=program.parent, prefix="build-") as scratch:
        draft = Path(scratch) / program.name
        log = Path(scratch) / "log"
        command = [*_compiler(), str(SOURCE), "-o", str(draft), *_from_environment("LDFLAGS"), *_LIBRARIES]
        with (
            log.open("wb") as output,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as compiler,
        ):
            while compiler.returncode is None:
                still_working()
                with suppress(subprocess.TimeoutExpired):
                    compiler.wait(POLL_SECONDS)
        if compiler.returncode or not draft.exists():
            kept = log.replace(f"{program}.log")
            raise InputError(
                f"The program for ns-3 {version} could not be built. It is written for ns-3 {TESTED_VERSION}. "
                f"{_INSTALL}\n{command[0]} ended with status {compiler.returncode}, and its output is in {kept}:\n"
                f"{_errors(kept.read_text(errors='replace'))}"
            )
        draft.replace(program)


def _compiler() -> list[str]:
    return [*(_from_environment("CXX") or ["g++"]), *_OPTIONS, *_from_environment("CXXFLAGS")]


def _from_environment(name: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(name, ""))
    except ValueError as error:
        raise InputError(f"The environment variable {name} cannot be read: {error}. Mend it, or unset it.") from None


def _errors(output: str) -> str:
    lines = output.strip().splitlines()
    return "\n".join(([line for line in lines if "error" in line] or lines)[:MOST_ERROR_LINES])
