"""Progress on standard error: a bar in a terminal or in a notebook that has ipywidgets, and elsewhere plain lines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from time import monotonic

SECONDS_BETWEEN_LINES = 30
Advance = Callable[[str, int, int], None]
"""Takes what is being counted, how many are done, and how many there are."""


@contextmanager
def progress_bar(shown: bool = True) -> Iterator[Advance]:
    from rich.console import Console

    console = Console(stderr=True)
    if not shown:
        yield lambda *_: None
        return
    can_draw = find_spec("ipywidgets") is not None if console.is_jupyter else console.is_terminal
    if not can_draw:
        yield _in_lines()
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    from bandshare_protocol.user_code.debuggers import before_debugging

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, refresh_per_second=5) as bar:
        task = bar.add_task("Starting", total=None)
        before_debugging(bar.stop)  # it would draw over the prompt
        try:
            yield lambda label, done, total: bar.update(task, description=label, completed=done, total=total)
        finally:
            before_debugging(None)


def _in_lines() -> Advance:
    """Progress as plain lines, for a log. Work that is soon over prints nothing."""
    said_at = monotonic()

    def advance(label: str, done: int, total: int) -> None:
        nonlocal said_at
        if (now := monotonic()) >= said_at + SECONDS_BETWEEN_LINES:
            said_at = now
            print(f"{label}: {done:,} of {total:,}", file=sys.stderr)

    return advance
