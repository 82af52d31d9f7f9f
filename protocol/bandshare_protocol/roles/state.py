"""A station or a medium, kept in a role's private folder so that another process can play on with it."""

import pickle
from io import BytesIO
from pathlib import Path
from typing import Any

from bandshare_protocol.credentials import STATE
from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.user_code.loading import Code


class _ViewPickler(pickle.Pickler):
    """Keeps a view of a NumPy array a view. Pickle would make it a copy, and a change would no longer reach both."""

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind.__name__ != "ndarray" or type(value.base) is not kind:
            return NotImplemented
        if value.base.dtype.hasobject or not (value.base.flags.c_contiguous and value.size):
            return NotImplemented
        offset = value.ctypes.data - value.base.ctypes.data
        return kind, (value.shape, value.dtype, value.base, offset, value.strides)


def write_state(folder: Path, mark: str, state: object, code: Code | None = None) -> None:
    """`code` is the user's code whose classes the state may hold. What it has written to its globals goes along."""
    with code_context.inside(code):
        variables = code.state.to_hand_over(code.modules()) if code and code.original else {}
        pickled = BytesIO()
        (_ViewPickler if code else pickle.Pickler)(pickled).dump((state, variables))
    draft = (folder / STATE).with_suffix(".draft")
    draft.write_bytes(f"{mark}\n".encode() + pickled.getvalue())
    draft.replace(folder / STATE)


def read_state(folder: Path, mark: str | None, code: Code | None = None) -> Any:
    """A device may still hold the state of an earlier resumption, which would play on as if nothing were wrong."""
    path = folder / STATE
    found, _, state = path.read_bytes().partition(b"\n") if path.is_file() else (b"", b"", b"")
    if found != str(mark).encode():
        raise InputError(f"{path} is missing, or from another run. Copy this folder again after `prepare --resume`.")
    with code_context.inside(code):
        restored, variables = pickle.loads(state)
        if variables:
            from bandshare_protocol.user_code.sharing.shared_state import take_over

            take_over(variables)
    return restored
