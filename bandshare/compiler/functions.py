"""Python functions as the translator needs them: their syntax, their parameters and their own names."""

import ast
import inspect
import linecache
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType
from typing import Any

Definition = ast.FunctionDef | ast.Lambda
Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp
SOURCE = "__source__"
"""The parameter in which a comprehension gets its first iterable."""
_RUNTIME, _STANDARD_LIBRARY = Path(__file__).with_name("runtime"), Path(inspect.__file__).parent


@dataclass(frozen=True)
class Function:
    node: Definition
    origin: FunctionType
    """Itself, or the function in whose text it stands."""
    frames: tuple[tuple[int, frozenset[str]], ...] = ()
    """The frames whose variables it reads, with their names. The innermost comes first."""
    has_arguments: bool = False
    """True of a generator. It has been called, and the first of `frames` is its own."""

    @property
    def text(self) -> "Text":
        return _text_of(self.node, self.origin)

    def called_in(self, frame: int) -> "Function":
        return replace(self, frames=((frame, self.text.own_names), *self.frames), has_arguments=True)

    def enclosing(self, node: Definition) -> "Function":
        """A function that is defined in this one, which is running."""
        return Function(node, self.origin, self.frames if self.read_by(node) else ())

    def read_by(self, node: Definition) -> set[str]:
        """The variables that a function defined in this one takes from its frames."""
        return {name for _, own in self.frames for name in own & _text_of(node, self.origin).outer_names}


@dataclass
class Text:
    node: Definition
    origin: FunctionType
    file: str
    is_runtime: bool
    is_library: bool
    """Of the runtime or the standard library. An obstacle in it is blamed on the line that called it."""

    def __post_init__(self) -> None:
        self.body = self.node.body if isinstance(self.node.body, list) else [_at(self.node, ast.Return(self.node.body))]
        nodes = [each for statement in self.body for each in _in_scope(statement)]
        self.is_generator = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in nodes)
        self.shares_names = next((each for each in nodes if isinstance(each, ast.Global | ast.Nonlocal)), None)

    @cached_property
    def own_names(self) -> frozenset[str]:
        return frozenset(self.signature.parameters).union(*map(assigned_in, self.body))

    @cached_property
    def fixed_names(self) -> frozenset[str]:
        """The parameters that it never sets."""
        return frozenset(self.signature.parameters).difference(*map(assigned_in, self.body))

    @cached_property
    def outer_names(self) -> frozenset[str]:
        return frozenset(each.id for each in ast.walk(self.node) if isinstance(each, ast.Name)) - self.own_names

    @cached_property
    def signature(self) -> inspect.Signature:
        if self.node is _definition(self.origin):
            return inspect.signature(self.origin, follow_wrapped=False)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(each.arg, kind) for each in self.node.args.args])

    def outer_value(self, name: str) -> Any:
        """What a name means that no frame has. KeyError if it means nothing."""
        origin: Any = self.origin
        if name in origin.__code__.co_freevars:
            return origin.__closure__[origin.__code__.co_freevars.index(name)].cell_contents
        return origin.__globals__[name] if name in origin.__globals__ else origin.__builtins__[name]


@cache
def function_of(origin: FunctionType) -> Function | None:
    """None if its text cannot be found."""
    node = _definition(origin)
    return Function(node, origin) if node else None


@cache
def as_generator(node: Comprehension) -> ast.FunctionDef:
    """The generator function that a comprehension stands for."""
    item = ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
    body: ast.stmt = ast.Expr(ast.Yield(item))
    for clause in reversed(node.generators):
        for condition in reversed(clause.ifs):
            body = ast.If(condition, [body], [])
        source = ast.Name(SOURCE, ast.Load()) if clause is node.generators[0] else clause.iter
        body = ast.For(clause.target, source, [body], [])
    parameters = ast.arguments([], [ast.arg(SOURCE)], None, [], [], None, [])
    return _at(node, ast.FunctionDef("", parameters, [body], []))  # type: ignore[no-any-return]


@cache
def with_first_parameter(node: ast.Lambda, name: str) -> ast.Lambda:
    parameters = ast.arguments([], [ast.arg(name), *node.args.args], None, [], [], None, [])
    return _at(node, ast.Lambda(parameters, node.body))  # type: ignore[no-any-return]


@cache
def assigned_in(statement: ast.stmt) -> list[str]:
    nodes = list(_in_scope(statement))
    stored = (each.id for each in nodes if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load))
    return sorted({*stored, *(each.name for each in nodes if isinstance(each, ast.FunctionDef))})


def _at(place: ast.AST, node: Any) -> Any:
    return ast.fix_missing_locations(ast.copy_location(node, place))


@cache
def _text_of(node: Definition, origin: FunctionType) -> Text:
    file = Path(origin.__code__.co_filename)
    is_runtime = file.parent == _RUNTIME
    is_standard = _STANDARD_LIBRARY in file.parents[:2] and file.parent.name != "site-packages"
    return Text(node, origin, str(file), is_runtime, is_runtime or is_standard)


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, Definition | Comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _in_scope(child)


def _definition(origin: FunctionType) -> Definition | None:
    code = origin.__code__
    found = _definitions(code.co_filename).get((code.co_firstlineno, code.co_name), [])
    return found[0] if len(found) == 1 else None


@cache
def _definitions(file: str) -> dict[tuple[int, str], list[Definition]]:
    """By first line and name."""
    found: dict[tuple[int, str], list[Definition]] = {}
    for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        if isinstance(node, ast.FunctionDef):
            found.setdefault(
                (min([node.lineno, *(each.lineno for each in node.decorator_list)]), node.name), []
            ).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault((node.lineno, "<lambda>"), []).append(node)
    return found
