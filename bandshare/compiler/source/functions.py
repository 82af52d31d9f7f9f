"""Python functions as the translator needs them: their bodies, their parameters and their scopes."""

import ast
import inspect
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from bandshare.compiler import runtime
from bandshare.compiler.source.trees import Definition, assigned_in, body_of, definition_of, nodes_in_scope

_RUNTIME = Path(runtime.__file__).parent
_STANDARD_LIBRARY = Path(inspect.__file__).parent
_INSTALLED = {"site-packages", "dist-packages"}


class Source:
    """What the text of a function says. It is the same for every call."""

    def __init__(self, node: Definition, origin: FunctionType) -> None:
        self.node = node
        self.origin = origin
        self.body = body_of(node)

        file = Path(origin.__code__.co_filename)
        self.file = str(file)
        self.is_runtime = file.parent == _RUNTIME
        self.is_standard = _STANDARD_LIBRARY in file.parents[:2] and file.parent.name not in _INSTALLED
        self.is_installed = not _INSTALLED.isdisjoint(file.parts)
        self.package = str(origin.__module__).partition(".")[0]

        nodes = [each for statement in self.body for each in nodes_in_scope(statement)]
        self.is_generator = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in nodes)
        self.global_or_nonlocal = next((each for each in nodes if isinstance(each, ast.Global | ast.Nonlocal)), None)

    @cached_property
    def local_names(self) -> frozenset[str]:
        return frozenset(self.signature.parameters).union(*map(assigned_in, self.body))

    @cached_property
    def unassigned_parameters(self) -> frozenset[str]:
        return frozenset(self.signature.parameters).difference(*map(assigned_in, self.body))

    @cached_property
    def free_names(self) -> frozenset[str]:
        return frozenset(each.id for each in ast.walk(self.node) if isinstance(each, ast.Name)) - self.local_names

    @cached_property
    def signature(self) -> inspect.Signature:
        if self.node is definition_of(self.origin):
            return inspect.signature(self.origin, follow_wrapped=False)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(each.arg, kind) for each in self.node.args.args])

    def outer_value(self, name: str) -> Any:
        """What a name means that is in no translated scope. KeyError or ValueError if it means nothing."""
        origin: Any = self.origin
        if name in origin.__code__.co_freevars:
            return origin.__closure__[origin.__code__.co_freevars.index(name)].cell_contents
        if name in origin.__globals__:
            return origin.__globals__[name]
        return origin.__builtins__[name]


class Scope(NamedTuple):
    """The local variables of one inlined call."""

    number: int
    names: frozenset[str]


@dataclass(frozen=True)
class Function:
    """A function, a closure, or a call of either."""

    node: Definition
    origin: FunctionType
    """Itself, or the function in whose text it stands."""
    scopes: tuple[Scope, ...] = ()
    """Those whose variables it reads. The innermost comes first."""
    is_called: bool = False
    """Whether it has its arguments, and the first scope is its own. As a value, it is then a generator."""

    @property
    def source(self) -> Source:
        return _source_of(self.node, self.origin)

    @property
    def own_scope(self) -> int:
        """Of one that is called."""
        return self.scopes[0].number

    def called_in(self, scope: int) -> "Function":
        own = Scope(scope, self.source.local_names)
        return replace(self, scopes=(own, *self.scopes), is_called=True)

    def nested(self, node: Definition) -> "Function":
        """A function that is defined in this one, which is running."""
        return Function(node, self.origin, self.scopes if self.captured_by(node) else ())

    def captured_by(self, node: Definition) -> set[str]:
        """The variables that a function defined in this one takes from its scopes."""
        free_names = _source_of(node, self.origin).free_names
        return {name for scope in self.scopes for name in scope.names & free_names}


@cache
def function_of(origin: FunctionType) -> Function | None:
    """None if its source cannot be found."""
    node = definition_of(origin)
    return None if node is None else Function(node, origin)


@cache
def _source_of(node: Definition, origin: FunctionType) -> Source:
    return Source(node, origin)
