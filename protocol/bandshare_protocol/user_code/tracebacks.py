"""The text of an error in a user's code."""

import os
import site
import traceback
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bandshare_protocol.user_code.context import UnrepeatableError

if TYPE_CHECKING:
    from bandshare_protocol.user_code.loading import Code


def described(error: BaseException, code: "Code | None", *own_files: str) -> str:
    """The traceback of an error in a user's code, without bandshare's frames."""
    trace = traceback.TracebackException.from_exception(error)
    hidden = (str(Path(__file__).parent), "<frozen", *own_files)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(hidden)]
    if type(error).__name__ == "BdbQuit":  # importing bdb would slow every start
        return "The debugger was quit."
    if isinstance(error, UnrepeatableError):
        trace.stack[:] = [frame for frame in trace.stack if not is_installed(Path(frame.filename))]
        text = "".join([*trace.stack.format(), str(error)])
    else:
        text = "".join(trace.format()).rstrip()
    if code is None:
        return text
    advice = code.advice_on(error)
    return code.in_users_terms(text) + (f"\n{advice}" if advice else "")


def is_installed(path: Path) -> bool:
    return any(map(path.is_relative_to, _library_folders()))


@cache
def _library_folders() -> list[str]:
    return [str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]
