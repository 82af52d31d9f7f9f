"""What happens when a user's code starts pdb, which only a process with the user's terminal can serve."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache

from bandshare_protocol.user_code.context import code_context

_on_start: ContextVar[Callable[[], None] | None] = ContextVar("on_start", default=None)


def before_debugging(action: Callable[[], None] | None) -> None:
    """From now on, `action` is called whenever this thread starts pdb."""
    _watch()
    _on_start.set(action)


def forbid_debugging() -> None:
    """For a process that cannot reach the terminal, where a debugger would only stall the run."""
    before_debugging(_refuse)


def _refuse() -> None:
    code_context.refuse(
        "The code reached a breakpoint in a process that has no terminal. To debug it there, use `bandshare run` with "
        "--on memory and the same seed, which plays the same rounds."
    )


@cache
def _watch() -> None:
    def audit(event: str, _: object) -> None:
        if event == "pdb.Pdb" and (action := _on_start.get()):
            action()

    sys.addaudithook(audit)
