"""Joins the translator's parts, and runs pass after pass until the kinds of all values are known."""

import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.facts import Facts
from bandshare.compiler.analysis.shapes import Shapes
from bandshare.compiler.calls.built_ins import BuiltIns
from bandshare.compiler.calls.constructors import Constructors
from bandshare.compiler.calls.dispatch import Calls
from bandshare.compiler.calls.primitives import Primitives
from bandshare.compiler.calls.subroutines import Subroutines
from bandshare.compiler.codegen.arithmetic import ARITHMETIC_DECLARATIONS, Arithmetic
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import BRANCH_METADATA, Emitter, Unreachable
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.codegen.memory import ALIAS_ROOT_METADATA, MEMORY_DECLARATIONS, Memory
from bandshare.compiler.codegen.objects import Objects
from bandshare.compiler.codegen.obstacles import Obstacles
from bandshare.compiler.program import NOWHERE, CannotCompileError, Program
from bandshare.compiler.semantics.arguments import Arguments
from bandshare.compiler.semantics.attributes import Attributes
from bandshare.compiler.semantics.caller import Caller
from bandshare.compiler.semantics.containers import Containers
from bandshare.compiler.semantics.copies import Copies
from bandshare.compiler.semantics.frames import Frames
from bandshare.compiler.semantics.methods import Methods
from bandshare.compiler.semantics.operators import Operators
from bandshare.compiler.semantics.truth import Truth
from bandshare.compiler.source.functions import function_of
from bandshare.compiler.syntax.assignments import Assignments
from bandshare.compiler.syntax.expressions import Expressions
from bandshare.compiler.syntax.names import Names
from bandshare.compiler.syntax.statements import Statements
from bandshare.compiler.syntax.visitor import Visitor

MOST_PASSES = 100
Entry = Callable[[int], None]


def translate(entries: Sequence[Entry], given: Any, own_packages: Collection[str] = ()) -> Program:
    """Each entry becomes a function of its name. `given` is what `primitives.given` builds.

    An obstacle in an installed package is blamed on the line that called it, unless that is one of `own_packages`.
    """
    facts = Facts()
    shapes = Shapes()
    context = Context()
    for _ in range(MOST_PASSES):
        this_pass = Pass(facts, shapes, context, given, own_packages)
        try:
            text = this_pass.module(entries)
        except RecursionError:
            raise CannotCompileError.because("the rule's calls are nested too deeply") from None
        except CannotCompileError:
            raise
        except Exception as error:
            fault = f"translating the rule raised {error!r}, which is a fault in bandshare"
            raise CannotCompileError.because(fault) from error
        if facts.end_pass():
            return Program(zlib.compress(text.encode(), 1), this_pass.obstacles.in_order())
    raise CannotCompileError.because("the types of the rule's values could not be worked out")


class Pass:
    """Translates the whole program once, with the facts that earlier passes found."""

    def __init__(
        self, facts: Facts, shapes: Shapes, context: Context, given: Any, own_packages: Collection[str]
    ) -> None:
        """Each part is given only parts that were built before it. `caller` is the one way back."""
        # codegen
        obstacles = Obstacles()
        emitter = Emitter(obstacles)
        constants = Constants(shapes, emitter)
        flow = Flow(emitter, facts, context)
        memory = Memory(emitter)
        objects = Objects(facts, shapes, context, emitter, constants, memory)
        arithmetic = Arithmetic(emitter, constants)

        # semantics
        frames = Frames()
        caller = Caller(constants)
        copies = Copies(facts, context, obstacles, constants, flow, objects, caller)
        methods = Methods(shapes, emitter, constants, flow, frames, caller, copies)
        attributes = Attributes(emitter, constants, flow, objects, frames, caller, copies, methods)
        truth = Truth(emitter, constants, flow, arithmetic, copies, methods)
        operators = Operators(
            context, emitter, constants, flow, objects, arithmetic, caller, copies, methods, attributes
        )
        containers = Containers(context, emitter, constants, flow, objects, caller, copies, methods)
        arguments = Arguments(context, emitter, constants, flow, containers)

        # syntax
        visitor = Visitor(context, obstacles, emitter, frames, own_packages)
        names = Names(emitter, constants, flow, frames, methods)
        expressions = Expressions(
            context,
            emitter,
            constants,
            flow,
            frames,
            caller,
            attributes,
            truth,
            operators,
            containers,
            arguments,
            visitor,
            names,
        )
        assignments = Assignments(emitter, methods, attributes, operators, containers, visitor, names, expressions)
        statements = Statements(
            context,
            obstacles,
            emitter,
            constants,
            flow,
            frames,
            caller,
            containers,
            visitor,
            names,
            expressions,
            assignments,
        )

        # calls
        built_ins = BuiltIns(
            emitter, constants, flow, arithmetic, frames, caller, attributes, truth, operators, containers
        )
        primitives = Primitives(emitter, constants, memory, objects, arithmetic, copies, given)
        constructors = Constructors(context, emitter, constants, objects, caller, attributes, arguments)
        subroutines = Subroutines(facts, emitter)
        calls = Calls(
            context,
            emitter,
            constants,
            flow,
            attributes,
            arguments,
            statements,
            built_ins,
            primitives,
            constructors,
            subroutines,
        )
        caller.connect(calls.call)

        self.obstacles = obstacles
        self._context = context
        self._emitter = emitter
        self._flow = flow
        self._memory = memory
        self._subroutines = subroutines
        self._calls = calls

    def module(self, entries: Sequence[Entry]) -> str:
        for entry in entries:
            assert isinstance(entry, FunctionType)
            self._subroutines.add_entry(entry)
        functions = [self._definition_of(function) for function in self._subroutines.needed()]
        metadata = [ALIAS_ROOT_METADATA, BRANCH_METADATA, *self._memory.alias_metadata()]
        return "\n".join([*ARITHMETIC_DECLARATIONS, *MEMORY_DECLARATIONS, *functions, *metadata])

    def _definition_of(self, origin: FunctionType) -> str:
        function = function_of(origin)
        assert function is not None
        self._emitter.begin_function()
        self._flow.begin_function()
        self.obstacles.location = NOWHERE
        with suppress(Unreachable), self._context.within(origin):
            self._calls.inline(function, self._subroutines.parameters_of(origin), {})
            self._emitter.append("ret i32 0")
        self._flow.end_function()
        return self._emitter.end_function(self._subroutines.header_of(origin))
