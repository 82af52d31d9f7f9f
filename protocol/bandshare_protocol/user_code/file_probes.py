"""Code that goes on without a file, as in "load the weights if they are there", would not miss an undeclared one.

It would play something else in silence. So if such code names a file that lies beside it, its class must say what its
files are, even if it has none. Nothing is ever copied on that evidence.
"""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bandshare_protocol.errors import InputError
from bandshare_protocol.user_code.data_files import files_matching

_LOOKING = {"exists", "is_file", "isfile", "is_dir", "isdir", "glob", "iglob", "rglob", "iterdir", "listdir", "scandir"}
_READING = ("open", "read", "load", "genfromtxt", "fromfile")


def refuse_probes(modules: Iterable[Path], class_name: str) -> None:
    """For the modules of a class that declares no file."""
    for path in modules:
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError):  # importing it will say so
            continue
        probe = next(_probes(tree), None)
        if probe and (name := next((text for text in _texts(tree) if _names_data(path.parent, text)), None)):
            raise InputError(
                f"{path}, line {probe.lineno}: {_called(probe)}() would go on without {name}, and only declared files "
                f'travel with the code. If the code reads it, add this line to {class_name}:\n    files = ("{name}",)\n'
                "If it reads no file, add: files = ()"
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


def _texts(tree: ast.Module) -> Iterator[str]:
    """Its strings. An f-string has a wildcard for each of its values."""
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _names_data(folder: Path, text: str) -> bool:
    if Path(text).is_absolute() or not any(map(str.isalnum, text)):
        return False
    with suppress(OSError, ValueError):  # most strings are no path
        return any(path.suffix != ".py" for path in files_matching(folder, text))
    return False


def _calls_in(nodes: Iterable[ast.AST]) -> Iterator[ast.Call]:
    return (inner for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Call))


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")
