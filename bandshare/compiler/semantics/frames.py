"""The stack of the calls that are being inlined."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from bandshare.compiler.analysis.values import Value, Variable
from bandshare.compiler.codegen.flow import Label
from bandshare.compiler.source.functions import Function


class LoopBody(NamedTuple):
    """The body of a `for`. It is written in the place of each `yield` of the generator that the loop runs."""

    translate: Callable[[Value], None]
    assigned: list[Variable]


class LoopLabels(NamedTuple):
    on_continue: Label
    on_break: Label


@dataclass
class Frame:
    function: Function
    caller: "Frame | None"
    on_return: Label
    on_yield: LoopBody | None
    loops: list[LoopLabels] = field(default_factory=list)

    @property
    def recursion_depth(self) -> int:
        """How many of its callers are the same function."""
        depth = 0
        caller = self.caller
        while caller is not None:
            if caller.function.node is self.function.node:
                depth += 1
            caller = caller.caller
        return depth


class Frames:
    def __init__(self) -> None:
        self._current: Frame | None = None

    @property
    def current(self) -> Frame:
        assert self._current is not None, "no function is being translated"
        return self._current

    @property
    def in_runtime(self) -> bool:
        """Whether the current function may use the runtime's private fields. Those of `random` use the Twister's."""
        source = self.current.function.source
        return source.is_runtime or source.origin.__module__ == "random"

    def new(self, function: Function, on_return: Label, on_yield: LoopBody | None) -> Frame:
        """For a call from the current frame."""
        return Frame(function, self._current, on_return, on_yield)

    @contextmanager
    def running(self, frame: Frame) -> Iterator[None]:
        outer = self._current
        self._current = frame
        try:
            yield
        finally:
            self._current = outer
