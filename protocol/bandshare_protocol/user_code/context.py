"""Whose code the process is inside.

While a user's code runs, the working folder, the import path and the helper modules are its bundle's. They belong to
the whole process, so one thread is inside at a time.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, NoReturn

from bandshare_protocol.errors import RunError
from bandshare_protocol.user_code import generators
from bandshare_protocol.user_code.working_copy import Outside, Workplace

if TYPE_CHECKING:
    from bandshare_protocol.user_code.loading import Code

_NO_CONTEXT = nullcontext()


class UnrepeatableError(RunError):
    """The code did something that would give different results on different engines."""

    kind = "code"


class _CodeContext:
    """Whose code this process is inside."""

    def __init__(self) -> None:
        self.current: Code | None = None
        self.thread: int | None = None
        self.is_examining = False
        """Set by a process that itself looks for shared state, and for draws from the global generators."""
        self.lock = threading.RLock()
        self._tripwire = generators.Tripwire(self._on_draw)
        self._may_draw = False
        self._numpy_state: bytes | None = None
        self._refusal: str | None = None
        self._imported: Code | None = None
        """The code whose folder and modules the process has: the current one, or one that it can run inside."""
        self._outside: Outside
        self._visited: dict[Workplace, None] = {}
        """Since the process was last outside. The files that code wrote there are handed over when it next is."""

    def is_inside(self, code: "Code") -> bool:
        return self.current is code and self.thread == threading.get_ident()

    def inside(self, code: "Code | None", may_draw: bool = False) -> AbstractContextManager[None]:
        """Within it, going inside another's code costs less, and the process then stays there."""
        if code is None:
            return _NO_CONTEXT
        if self.thread == threading.get_ident() and not may_draw:
            self._switch(code)
            return _NO_CONTEXT
        return self._entered(code, may_draw)

    @contextmanager
    def _entered(self, code: "Code", may_draw: bool) -> Iterator[None]:
        with self.lock:
            is_outermost = self.thread is None
            if is_outermost:
                self._refusal = None
            self._switch(code)
            if is_outermost:
                self.thread = threading.get_ident()
                self._tripwire.set()
            could_draw = self._may_draw
            self._may_draw = may_draw or could_draw or self.is_examining
            try:
                yield
            finally:
                if is_outermost:
                    self._tripwire.lift()
                    self.thread = None
                    self._switch(None)
                self._may_draw = could_draw
            if is_outermost and self._refusal:  # also one that the code caught
                raise UnrepeatableError(self._refusal)

    def _switch(self, code: "Code | None") -> None:
        last = self.current
        if code is last:
            return
        self.current = None
        if not (last and code and last.kind == code.kind and last.name == code.name):
            before = self._numpy_state
            self._numpy_state = generators.numpy_state()
            if last and not self._may_draw and generators.numpy_drew(before, self._numpy_state):
                self._refusal = _drew_from("numpy.random", last)
        imported = self._imported
        if imported and code and code.can_run_inside(imported):
            if code.place:
                self._visited[code.place] = None
        else:
            self._imported = None
            if imported:
                imported.leave()
            self._move(imported.place if imported else None, code.place if code else None)
            if code:
                code.enter()
            self._imported = code
        self.current = code

    def _move(self, last: Workplace | None, place: Workplace | None) -> None:
        if place is last:
            return
        if last:
            last.note_import_path(self._outside)
        else:
            self._outside = Outside()
        if place:
            self._visited[place] = None
            place.enter(self._outside)
            return
        self._outside.restore()
        while self._visited:
            self._refusal = self._visited.popitem()[0].hand_over_files(self._outside) or self._refusal

    def refuse(self, message: str) -> NoReturn:
        self._refusal = message
        raise UnrepeatableError(message)

    def _on_draw(self) -> None:
        if self.thread == threading.get_ident() and self.current and not self._may_draw:
            self.refuse(_drew_from("the module random", self.current))


def _drew_from(module: str, code: "Code") -> str:
    return (
        f"The {code.kind} {code.name} drew from the global generator of {module}, "
        f"so one seed would not give one result. {generators.CURES[code.kind]}"
    )


code_context = _CodeContext()
