"""Names for the array types, and their form inside a JSON message."""

import base64
import io
from collections.abc import Callable, Mapping
from operator import is_
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Numbers = NDArray[Any]

OFF_AIR = -1
"""In place of a band, for a user who has not joined or has left, and for an unused second band."""
_NOTHING = np.zeros(1, np.int8)


def on_own_band(values: Numbers, band: Ints) -> Numbers:
    """For each user, the value of its band, from [band] or [user, band]. It is 0 off the air."""
    if values.ndim == 1:
        return np.concatenate((values, _NOTHING))[band]  # OFF_AIR indexes the last entry
    return np.asarray(values[np.arange(len(band)), band] * (band != OFF_AIR))


class Reused:
    """A function of arrays that are never altered, which is not called again for the very same objects as last time.

    With `by_value`, a result that equals the last gives way to it, so that whatever follows from it is reused too.
    """

    def __init__(self, function: Callable[..., Any], by_value: bool = False) -> None:
        self.function, self.by_value = function, by_value
        self.arguments: tuple[Any, ...] = ()
        self.result: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if not (self.arguments and all(map(is_, arguments, self.arguments))):
            result = self.function(*arguments)
            if not (self.by_value and self.arguments and result.tobytes() == self.result.tobytes()):
                self.result = result
            self.arguments = arguments
        return self.result


def pack_arrays(arrays: Mapping[str, Numbers | None], compress: bool = False) -> str:
    """NumPy's .npz format, in base64."""
    file = io.BytesIO()
    save: Any = np.savez_compressed if compress else np.savez
    save(file, **{name: array for name, array in arrays.items() if array is not None})
    return base64.b64encode(file.getbuffer()).decode()


def unpack_arrays(text: str) -> dict[str, Numbers]:
    with np.load(io.BytesIO(base64.b64decode(text))) as arrays:
        return dict(arrays)
