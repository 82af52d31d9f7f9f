"""Hands a syntax node to its handler, and keeps track of the line that an obstacle would be blamed on."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.obstacles import Obstacles
from bandshare.compiler.program import Location
from bandshare.compiler.semantics.frames import Frames

Result = TypeVar("Result")
Handlers = Mapping[type[ast.AST], Callable[..., Result]]
_IN_WORDS: dict[type[ast.AST], str] = {
    ast.JoinedStr: "an f-string",
    ast.Import: "`import` inside a function",
    ast.ImportFrom: "`import` inside a function",
    ast.ClassDef: "`class`",
}


@dataclass
class Visitor:
    context: Context
    obstacles: Obstacles
    emitter: Emitter
    frames: Frames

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
        if not source.is_standard:
            self.obstacles.location = Location(source.file, node.lineno)
            self.obstacles.library_function = ""
        elif not self.obstacles.library_function:
            self.obstacles.library_function = f"{source.origin.__module__}.{source.origin.__name__}"
