"""The names in a column, where one name stands in many rows."""

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from bandshare_experiment.inputs.files.text import fault, shown


def tidy_name(name: str) -> str:
    """With accents in one encoding, and 7 for the 7.0 that pandas writes in a column with gaps."""
    whole = name.removesuffix(".0")
    return whole if whole.isdecimal() else unicodedata.normalize("NFC", name)


def refuse_look_alikes(path: Path, names: Sequence[str], first_line: Callable[[int], int]) -> None:
    """Two spellings of one name would silently make two of it."""
    first_of: dict[str, int] = {}
    for index, name in enumerate(names):
        letters = filter(str.isprintable, unicodedata.normalize("NFKC", name).casefold())
        first = first_of.setdefault(tidy_name("".join(letters).rstrip(".,;")), index)
        if first != index:
            what = f"the id {shown(name)} is new, and nearly {shown(names[first])} of line {first_line(first)}."
            raise fault(path, first_line(index), f"{what} Spell them alike, or make them plainly differ.")
