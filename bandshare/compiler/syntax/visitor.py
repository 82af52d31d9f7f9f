"""Hands a syntax node to its handler, and keeps track of the line that an obstacle would be blamed on."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.obstacles import Obstacles
from bandshare.compiler.program import Location
from bandshare.compiler.semantics.frames import Frames
from bandshare.compiler.source.functions import Source

Result = TypeVar("Result")
Handlers = Mapping[type[ast.AST], Callable[..., Result]]
_IN_WORDS: dict[type[ast.AST], str] = {
    ast.JoinedStr: "an f-string",
    ast.Import: "`import` inside a function",
    ast.ImportFrom: "`import` inside a function",
    ast.ClassDef: "`class`",
}
_IS_LIBRARY = {"bandshare": False, "bandshare_agents": False, "bandshare_protocol": True}
"""However bandshare is installed. The first two have the stations and the built-in rules."""


@dataclass
class Visitor:
    context: Context
    obstacles: Obstacles
    emitter: Emitter
    frames: Frames
    own_packages: Collection[str]
    """Installed packages that are no libraries, since the code to be translated is theirs."""

    def visit(self, node: ast.expr | ast.stmt, handlers: Handlers[Result], *arguments: Any) -> Result:
        """The code gives up at a node that has no handler."""
        path = self.context.path
        location = self.obstacles.location
        library_function = self.obstacles.library_function
        self.context.path = self.context.after(node)
        self._locate(node)
        try:
            handler = handlers.get(type(node))
            if handler is None:
                words = _IN_WORDS.get(type(node), f"`{type(node).__name__.lower()}`")
                self.emitter.give_up(f"{words} is not compiled")
            return handler(node, *arguments)
        finally:
            self.context.path = path
            self.obstacles.location = location
            self.obstacles.library_function = library_function

    def _locate(self, node: ast.expr | ast.stmt) -> None:
        """An obstacle in the runtime or in a library is blamed on the line that called it."""
        source = self.frames.current.function.source
        if source.is_runtime:
            return
        if not self._is_library(source):
            self.obstacles.location = Location(source.file, node.lineno)
            self.obstacles.library_function = ""
        elif not self.obstacles.library_function:
            self.obstacles.library_function = f"{source.origin.__module__}.{source.origin.__name__}"

    def _is_library(self, source: Source) -> bool:
        if source.package in _IS_LIBRARY:
            return _IS_LIBRARY[source.package]
        return source.is_standard or (source.is_installed and source.package not in self.own_packages)
