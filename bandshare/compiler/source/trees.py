"""Syntax trees: finds the tree of a function, says what is in its scope, and rewrites a few forms as simpler ones."""

import ast
import linecache
from collections.abc import Iterator
from functools import cache
from types import FunctionType
from typing import TypeVar

Definition = ast.FunctionDef | ast.Lambda
Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp
Node = TypeVar("Node", bound=ast.AST)
FIRST_ITERABLE = "__source__"
"""The parameter in which a comprehension gets its first iterable."""
COMPREHENSION_NAME = ""
"""The name of the function that a comprehension becomes. No `def` can have it."""


def definition_of(function: FunctionType) -> Definition | None:
    """None if its source cannot be found, or if it is one of several lambdas on a line."""
    code = function.__code__
    found = _definitions_in(code.co_filename).get((code.co_firstlineno, code.co_name), [])
    return found[0] if len(found) == 1 else None


@cache
def _definitions_in(file: str) -> dict[tuple[int, str], list[Definition]]:
    """By first line and name."""
    found: dict[tuple[int, str], list[Definition]] = {}
    for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        if isinstance(node, ast.FunctionDef):
            first_line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            found.setdefault((first_line, node.name), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault((node.lineno, "<lambda>"), []).append(node)
    return found


def body_of(node: Definition) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [_located_at(node, ast.Return(node.body))]
    return node.body


def nodes_in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """A node and all below it, but for the insides of functions and comprehensions."""
    yield node
    if not isinstance(node, Definition | Comprehension):
        for child in ast.iter_child_nodes(node):
            yield from nodes_in_scope(child)


@cache
def assigned_in(statement: ast.stmt) -> list[str]:
    names = set()
    for node in nodes_in_scope(statement):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
    return sorted(names)


@cache
def as_generator(node: Comprehension) -> ast.FunctionDef:
    """The generator function that a comprehension stands for."""
    item = ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
    body: ast.stmt = ast.Expr(ast.Yield(item))
    for clause in reversed(node.generators):
        for condition in reversed(clause.ifs):
            body = ast.If(condition, [body], [])
        iterable = ast.Name(FIRST_ITERABLE, ast.Load()) if clause is node.generators[0] else clause.iter
        body = ast.For(clause.target, iterable, [body], [])
    parameters = _positional([ast.arg(FIRST_ITERABLE)])
    return _located_at(node, ast.FunctionDef(COMPREHENSION_NAME, parameters, [body], []))


@cache
def with_first_parameter(node: ast.Lambda, name: str) -> ast.Lambda:
    parameters = _positional([ast.arg(name), *node.args.args])
    return _located_at(node, ast.Lambda(parameters, node.body))


def _positional(parameters: list[ast.arg]) -> ast.arguments:
    return ast.arguments(posonlyargs=[], args=parameters, kwonlyargs=[], kw_defaults=[], defaults=[])


def _located_at(original: ast.AST, node: Node) -> Node:
    return ast.fix_missing_locations(ast.copy_location(node, original))
