"""The `bandshare` command."""

import atexit
import gc
import io
import os
import sys
from importlib.util import find_spec

from bandshare.cli.roles import run_container, run_role
from bandshare.launch.roles import ROLES, YOUNG_OBJECTS
from bandshare_protocol.errors import BandshareError, InputError

INTERRUPTED = 130


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe or a file has a code page, which lacks Γ
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if command != "agent" and not all(map(find_spec, ("typer", "numpy", "pyarrow"))):
            raise InputError(
                "Only `bandshare agent` is installed here. For the other commands, install bandshare again without "
                "--no-deps: `pip install bandshare-*.whl`, or `pip install .` in its source."
            )
        if command in ROLES:
            run_role(command, arguments)
        elif command == "container" and len(arguments) > 1:
            run_container(*arguments)
        else:
            _run_command()
    except BandshareError as error:
        print(f"bandshare: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _run_command() -> None:
    """The collector would spend a fifth of a short command on the libraries: while they load, and again at exit."""
    gc.set_threshold(YOUNG_OBJECTS)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or NumPy's idle threads spin for a tenth of a second
    atexit.register(gc.freeze)
    from bandshare.cli.app import invoke

    invoke(sys.argv[1:])


if __name__ == "__main__":
    main()
