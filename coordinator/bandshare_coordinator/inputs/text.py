"""Opening a user's file, and saying where it is wrong."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from bandshare_protocol.errors import InputError

HEAD_CHARACTERS = 1 << 16
MAX_LINE_CHARACTERS = 1 << 25
POWER_ROW = re.compile(
    r'^[ "]*\d[^,;\t\n]*([,;\t])[ "]*\d\d?:\d\d[^,;\t\n]*'
    r'\1[ "]*\d[\d.,eE+]{0,24}[ "]*\1[ "]*[1-9](\d{3}|[.,]?\d*[eE]\+?(?!00))',
    re.MULTILINE,
)
"""How a line of rtl_power or hackrf_sweep starts: a date, the separator, a time, and two frequencies."""


def fault(path: Path, line: int | None, message: str) -> InputError:
    return InputError(f"{path}, line {line}: {message}" if line else f"{path}: {message}")


def shown(value: str) -> str:
    """A piece of the file, short and harmless enough for a message."""
    return repr(value if len(value) <= 40 else value[:40] + "…")


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    try:
        if "\0" in str(path) or not path.is_file():
            raise fault(path, None, "there is no such file. In a scenario, paths start from the scenario's folder.")
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise fault(path, None, "this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, CSV UTF-8).") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise fault(path, None, "the compressed data is damaged or cut short. Unpack what is left with zcat.") from None
    except OSError as error:
        raise fault(path, None, f"it cannot be read: {error.strerror}. Check its path and permissions.") from None


def lines(path: Path) -> Iterator[str]:
    with opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise too_long(path, number)
            yield line


def too_long(path: Path, line: int) -> InputError:
    return fault(
        path, line, f"the line is over {MAX_LINE_CHARACTERS >> 20} MB long. Check that this is the right file."
    )


def head(path: Path) -> str:
    """Enough of the start of a file to tell its format."""
    with opened(path) as file:
        start = file.read(HEAD_CHARACTERS)
    if not start.strip():
        raise fault(path, None, "the file is empty. Check that it was saved.")
    return start
