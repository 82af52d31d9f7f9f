"""`bandshare.load`."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from bandshare.results.runs.run import Run
from bandshare.results.runs.run_summary import SUMMARY
from bandshare_experiment.store.parts import ROUNDS
from bandshare_experiment.store.record import RECORD
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from bandshare.results.sweeps.sweep import Sweep


def load(folder: str | PathLike[str]) -> "Run | Sweep":
    """Open the folder of a run, a sweep or a comparison."""
    path = Path(folder).expanduser()
    try:
        if (path / RECORD).exists() or (path / ROUNDS).exists():
            return Run(path)
        if not (path / SUMMARY).exists():
            raise InputError(f"{path} {_what_it_is(path)}")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its name and who may read it.") from None
    from bandshare.results.comparisons.comparison import Comparison
    from bandshare.results.sweeps.sweep import Sweep

    sweep = Sweep(path)
    return Comparison(path) if sweep.summary["kind"] == "comparison" else sweep


def _what_it_is(path: Path) -> str:
    wanted = "Give the folder of a run, a sweep or a comparison"
    if not path.is_dir():
        return f"{'is a file' if path.exists() else 'does not exist'}. {wanted}."
    if inside := [file for name in (RECORD, SUMMARY) for file in path.glob(f"*/{name}")]:
        return f"holds several results. {wanted}, such as {max(inside, key=lambda file: file.stat().st_mtime).parent}."
    return f"has no {RECORD} and no {SUMMARY}. {wanted}."
