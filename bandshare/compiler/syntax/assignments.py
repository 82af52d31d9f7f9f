"""The statements that change a variable, an attribute or an item: `=`, `+=` and the like, `del` and `def`."""

import ast
from dataclasses import dataclass

from bandshare.compiler.analysis.values import Value
from bandshare.compiler.codegen.emitter import Emitter
from bandshare.compiler.semantics.attributes import Attributes
from bandshare.compiler.semantics.containers import Containers
from bandshare.compiler.semantics.methods import Methods
from bandshare.compiler.semantics.operators import Operators
from bandshare.compiler.syntax.expressions import OPERATORS, Expressions
from bandshare.compiler.syntax.names import Names
from bandshare.compiler.syntax.visitor import Handlers, Visitor


@dataclass
class Assignments:
    emitter: Emitter
    methods: Methods
    attributes: Attributes
    operators: Operators
    containers: Containers
    visitor: Visitor
    names: Names
    expressions: Expressions

    def __post_init__(self) -> None:
        self.statement_handlers: Handlers[None] = {
            ast.Assign: self._plain,
            ast.AnnAssign: self._annotated,
            ast.AugAssign: self._augmented,
            ast.Delete: self._delete,
            ast.FunctionDef: self._define,
        }
        self._target_handlers: Handlers[None] = {
            ast.Name: lambda target, value: self.names.assign(target.id, value),
            ast.Attribute: self._to_attribute,
            ast.Subscript: self._to_item,
            ast.Tuple: self._to_several,
            ast.List: self._to_several,
        }

    def assign(self, target: ast.expr, value: Value) -> None:
        self.visitor.visit(target, self._target_handlers, value)

    # Targets

    def _to_attribute(self, target: ast.Attribute, value: Value) -> None:
        self.attributes.set(self.expressions.value(target.value), target.attr, value)

    def _to_item(self, target: ast.Subscript, value: Value) -> None:
        owner, index = self._owner_and_index(target)
        self.methods.call_special(owner, "__setitem__", index, value)

    def _to_several(self, target: ast.Tuple | ast.List, value: Value) -> None:
        if any(isinstance(element, ast.Starred) for element in target.elts):
            self.emitter.give_up("`*` on the left of `=` is not compiled")
        items = self.containers.unpack(value, len(target.elts))
        for element, item in zip(target.elts, items, strict=True):
            self.assign(element, item)

    def _owner_and_index(self, target: ast.Subscript) -> tuple[Value, Value]:
        return self.expressions.value(target.value), self.expressions.value(target.slice)

    # Statements

    def _plain(self, node: ast.Assign) -> None:
        value = self.expressions.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _annotated(self, node: ast.AnnAssign) -> None:
        if node.value is not None:
            self.assign(node.target, self.expressions.value(node.value))

    def _augmented(self, node: ast.AugAssign) -> None:
        def updated(old: Value) -> Value:
            operand = self.expressions.value(node.value)
            return self.operators.apply(OPERATORS[type(node.op)], old, operand, in_place=True)

        target = node.target
        if isinstance(target, ast.Name):
            self.names.assign(target.id, updated(self.names.read(target.id)))
        elif isinstance(target, ast.Attribute):
            owner = self.expressions.value(target.value)
            old = self.attributes.get(owner, target.attr)
            self.attributes.set(owner, target.attr, updated(old))
        else:
            owner, index = self._owner_and_index(target)
            old = self.methods.call_special(owner, "__getitem__", index)
            self.methods.call_special(owner, "__setitem__", index, updated(old))

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Subscript):
                self.emitter.give_up("`del` is compiled only for an item")
            owner, index = self._owner_and_index(target)
            self.methods.call_special(owner, "__delitem__", index)

    def _define(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            self.emitter.give_up("a decorator inside a function is not compiled")
        self.names.assign(node.name, self.names.closure(node))
