"""The body of a function, and the statements that steer it.

A generator is no object at run time. Its body is inlined in the loop that runs it, and the body of that loop is inlined
at each `yield`.
"""

import ast
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.values import Value, Variable
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter, Unreachable
from bandshare.compiler.codegen.flow import Flow, Label
from bandshare.compiler.codegen.obstacles import Obstacles
from bandshare.compiler.runtime.sequences import range_iterator
from bandshare.compiler.semantics.arguments import NOT_STARTED
from bandshare.compiler.semantics.caller import Caller
from bandshare.compiler.semantics.containers import Containers, is_generator, is_unrolled
from bandshare.compiler.semantics.frames import Frames, LoopBody, LoopLabels
from bandshare.compiler.source.functions import Function
from bandshare.compiler.source.trees import assigned_in
from bandshare.compiler.syntax.assignments import Assignments
from bandshare.compiler.syntax.expressions import Expressions
from bandshare.compiler.syntax.names import Names
from bandshare.compiler.syntax.visitor import Handlers, Visitor

DEEPEST_RECURSION = 3


@dataclass
class Statements:
    context: Context
    obstacles: Obstacles
    emitter: Emitter
    constants: Constants
    flow: Flow
    frames: Frames
    caller: Caller
    containers: Containers
    visitor: Visitor
    names: Names
    expressions: Expressions
    assignments: Assignments

    def __post_init__(self) -> None:
        self._handlers: Handlers[None] = {
            **self.assignments.statement_handlers,
            ast.Pass: lambda _: None,
            ast.Expr: self._expression,
            ast.Return: self._return,
            ast.Raise: self._raise,
            ast.Assert: self._assert,
            ast.Try: self._try,
            ast.If: self._if,
            ast.While: self._while,
            ast.For: self._for,
            ast.Continue: lambda _: self.flow.jump(self.frames.current.loops[-1].on_continue),
            ast.Break: lambda _: self.flow.jump(self.frames.current.loops[-1].on_break),
        }

    def body_of(self, function: Function, on_yield: LoopBody | None = None) -> Value:
        """Inlines a function that has its arguments, and returns its result."""
        source = function.source
        frame = self.frames.new(function, self.flow.label(), on_yield)
        if frame.recursion_depth > DEEPEST_RECURSION:
            self.emitter.give_up(f"a function calls itself more than {DEEPEST_RECURSION} deep")
        with suppress(Unreachable), self.frames.running(frame):
            if source.global_or_nonlocal is not None:  # it holds for the whole body, so the code gives up at once
                self._block([source.global_or_nonlocal])
            self._block(source.body)
            self.flow.jump(frame.on_return, self.constants.of(None))
        scope = function.own_scope
        for _, variables in frame.on_return.predecessors:
            for name in source.local_names:
                variables.pop((scope, name), None)
        return self.flow.result_at(frame.on_return)

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.visitor.visit(statement, self._handlers)

    def _expression(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.YieldFrom):
            loop_body = self.frames.current.on_yield
            assert loop_body is not None
            self._iterate(self.expressions.value(node.value.value), loop_body)
        elif not isinstance(node.value, ast.Constant):
            self.expressions.value(node.value)

    def _return(self, node: ast.Return) -> NoReturn:
        self.flow.jump(self.frames.current.on_return, self.expressions.value_or_none(node.value))

    def _if(self, node: ast.If) -> None:
        test = partial(self.expressions.branch_on, node.test)
        done = self.flow.fork(test, partial(self._block, node.body), partial(self._block, node.orelse))
        self.flow.resume_at(done)

    # Exceptions

    def _raise(self, node: ast.Raise | ast.Assert) -> NoReturn:
        self.emitter.give_up("an exception is raised")

    def _assert(self, node: ast.Assert) -> None:
        test = partial(self.expressions.branch_on, node.test)
        done = self.flow.fork(test, lambda: None, partial(self._raise, node))
        self.flow.resume_at(done)

    def _try(self, node: ast.Try) -> None:
        """Whatever would raise gives up, so no handler is ever reached."""
        if node.finalbody:
            self.emitter.give_up("`finally` is not compiled")
        self._block([*node.body, *node.orelse])

    # Loops

    def _while(self, node: ast.While) -> None:
        body = self.flow.label()
        exhausted = self.flow.label()
        done = self.flow.label()
        with self.flow.loop(self._assigned_in(node)):
            self.expressions.branch_on(node.test, body, exhausted)
            self.flow.resume_at(body)
            self._iteration(node.body, done)
        with suppress(Unreachable):
            self.flow.resume_at(exhausted)
            self._block(node.orelse)
            self.flow.jump(done)
        self.flow.resume_at(done)

    def _for(self, node: ast.For) -> None:
        done = self.flow.label()

        def for_item(item: Value) -> None:
            self.assignments.assign(node.target, item)
            self._iteration(node.body, done)

        with suppress(Unreachable):
            self._iterate(self._iterable(node.iter), LoopBody(for_item, self._assigned_in(node)))
            self._block(node.orelse)
            self.flow.jump(done)
        self.flow.resume_at(done)

    def _iteration(self, body: list[ast.stmt], on_break: Label) -> None:
        on_continue = self.flow.label()
        loops = self.frames.current.loops
        loops.append(LoopLabels(on_continue, on_break))
        with suppress(Unreachable):
            self._block(body)
            self.flow.jump(on_continue)
        loops.pop()
        self.flow.resume_at(on_continue)

    def _assigned_in(self, loop: ast.For | ast.While) -> list[Variable]:
        """In a generator, these include the variables of the loop that runs it."""
        frame = self.frames.current
        assigned = [(frame.function.own_scope, name) for name in assigned_in(loop)]
        if frame.on_yield is not None:
            assigned += frame.on_yield.assigned
        return assigned

    def _iterable(self, node: ast.expr) -> Value:
        """A loop over range(), the commonest, needs no object."""
        match node:
            case ast.Call(func=ast.Name("range"), args=[_, *_], keywords=[]) if self.names.read("range").known is range:
                return self.caller.invoke(range_iterator, *self.expressions.values(node.args))
        return self.expressions.value(node)

    def _iterate(self, iterable: Value, body: LoopBody) -> None:
        def for_shape(one: Value) -> Value:
            known = one.known
            if is_unrolled(known):
                for index, item in enumerate(known):
                    with self.context.within(index):
                        body.translate(self.constants.of(item))
            elif is_generator(known):
                self._start(known)
                self.body_of(known, self._in_current_frame(body))
            else:
                with self.context.within("iter"):
                    self._iterate(self.containers.iterator(one), body)
            return self.constants.of(None)

        self.flow.for_each_shape(iterable, for_shape)

    def _start(self, generator: Function) -> None:
        """The code gives up if it has been started before."""
        not_started = (generator.own_scope, NOT_STARTED)
        self.flow.read(not_started)
        del self.flow.variables[not_started]

    def _in_current_frame(self, body: LoopBody) -> LoopBody:
        """The body of a loop has its own function's names and lines, though it is inlined in a generator."""
        frame = self.frames.current
        of_loop = self.obstacles.location

        def translate(item: Value) -> None:
            of_yield = self.obstacles.location
            self.obstacles.location = of_loop
            with self.frames.running(frame):
                body.translate(item)
            self.obstacles.location = of_yield

        return LoopBody(translate, body.assigned)
