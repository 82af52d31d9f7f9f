"""`bandshare.load`."""

from os import PathLike
from typing import TYPE_CHECKING

from bandshare.results.run import Run

if TYPE_CHECKING:
    from bandshare.sweeps.result import Sweep


def load(folder: str | PathLike[str]) -> "Run | Sweep":
    """Open the folder of a run, a sweep or a comparison."""
    return Run(folder)
