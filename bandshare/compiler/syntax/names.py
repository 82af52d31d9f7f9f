"""What names mean in the current function: its variables, its globals, `super()`, and what its closures capture."""

import ast
from dataclasses import dataclass
from functools import partial

from bandshare.compiler.analysis.values import Value
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.codegen.flow import Flow
from bandshare.compiler.semantics.frames import Frames
from bandshare.compiler.semantics.methods import Methods
from bandshare.compiler.source.trees import Definition, with_first_parameter


@dataclass
class Names:
    emitter: Emitter
    constants: Constants
    flow: Flow
    frames: Frames
    methods: Methods

    def read(self, name: str) -> Value:
        """A global is a constant."""
        function = self.frames.current.function
        for scope in function.scopes:
            if name in scope.names:
                return self.flow.read((scope.number, name))
        try:
            return self.constants.of(function.source.outer_value(name))
        except (KeyError, ValueError):
            self.emitter.give_up(f"{name} is not defined")

    def assign(self, name: str, value: Value) -> None:
        self.flow.variables[self.frames.current.function.own_scope, name] = value

    def of_super(self, attribute: str) -> Value:
        class_ = self.read("__class__").known
        parameters = self.frames.current.function.source.signature.parameters
        owner = self.read(next(iter(parameters), ""))
        return self.methods.inherited(owner, class_, attribute)

    def closure(self, node: Definition) -> Value:
        """The value of a lambda, or of a function that is defined in the current one."""
        parameters = node.args
        if (
            parameters.defaults
            or parameters.posonlyargs
            or parameters.kwonlyargs
            or parameters.vararg
            or parameters.kwarg
        ):
            self.emitter.give_up("a lambda, or a function inside a function, is not compiled with defaults, `*` or `/`")
        outer = self.frames.current.function
        captured = outer.captured_by(node)
        if isinstance(node, ast.Lambda) and len(captured) == 1 and captured <= outer.source.unassigned_parameters:
            # The one name is most often `self`. As a method of that, the lambda can be kept for later.
            (name,) = captured
            owner = self.read(name)
            if not owner.captures_variables:
                method = outer.nested(with_first_parameter(node, name))
                return self.flow.for_each_shape(owner, partial(self.methods.bound_method, method))
        return self.constants.of(outer.nested(node))
