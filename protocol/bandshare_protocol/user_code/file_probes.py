"""Code that goes on without a file, as in "load the weights if they are there", would not miss an undeclared one.

It would play something else in silence. So such code must say what its files are, even if it has none.
"""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bandshare_protocol.errors import InputError

_LOOKING = {"exists", "is_file", "isfile", "is_dir", "isdir", "glob", "iglob", "rglob", "iterdir", "listdir", "scandir"}
_READING = ("open", "read", "load", "genfromtxt", "fromfile")


def refuse_probes(modules: Iterable[Path], class_name: str) -> None:
    """For the modules of a class that declares no file."""
    for path in modules:
        with suppress(SyntaxError, ValueError):  # importing it will say so
            for call in _probes(ast.parse(path.read_bytes())):
                raise InputError(
                    f"{path}, line {call.lineno}: {_called(call)}() may find no file and go on, and only declared "
                    f"files travel with the code. Add this line to {class_name}, with the names of its files:\n"
                    '    files = ("table.npy",)\nIf it reads none, add: files = ()'
                )


def _probes(tree: ast.Module) -> Iterator[ast.Call]:
    yield from (call for call in _calls_in([tree]) if _called(call) in _LOOKING)
    for node in ast.walk(tree):
        if _forgives(node):
            yield from (call for call in _calls_in(getattr(node, "body", ())) if _called(call).startswith(_READING))


def _forgives(node: ast.AST) -> bool:
    """Whether it may swallow an error of its body."""
    if isinstance(node, ast.With):
        return any(_called(call) == "suppress" for call in _calls_in(node.items))
    return isinstance(node, ast.Try) and any(not isinstance(each.body[-1], ast.Raise) for each in node.handlers)


def _calls_in(nodes: Iterable[ast.AST]) -> Iterator[ast.Call]:
    return (inner for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Call))


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")
