"""The translator's one recursion: an operation calls a function, whose body is made of operations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bandshare.compiler.analysis.values import Value
from bandshare.compiler.codegen.constants import Constants

Keywords = Mapping[str, Value]
Call = Callable[[Value, Sequence[Value], Keywords], Value]


class Caller:
    """Lets a part translate a call, without knowing the parts that do so. Those are built after it, and use it."""

    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._call: Call | None = None

    def connect(self, call: Call) -> None:
        self._call = call

    @property
    def call(self) -> Call:
        """Takes the callee, its positional arguments and its keywords."""
        assert self._call is not None, "connect() comes first"
        return self._call

    def invoke(self, function: Any, *arguments: Value) -> Value:
        """Calls a function or a class that is known while translating, such as one of the runtime."""
        return self.call(self._constants.of(function), arguments, {})
