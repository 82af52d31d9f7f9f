"""Python's expressions."""

import ast
import operator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.values import Value
from bandshare.compiler.codegen.arithmetic import Operator
from bandshare.compiler.codegen.constants import Constants
from bandshare.compiler.codegen.emitter import Emitter, Unreachable
from bandshare.compiler.codegen.flow import Flow, Label
from bandshare.compiler.runtime import numbers, sequences
from bandshare.compiler.semantics.arguments import Arguments
from bandshare.compiler.semantics.attributes import Attributes
from bandshare.compiler.semantics.caller import Caller
from bandshare.compiler.semantics.containers import Containers
from bandshare.compiler.semantics.frames import Frames
from bandshare.compiler.semantics.operators import Operators
from bandshare.compiler.semantics.truth import Truth
from bandshare.compiler.source.trees import COMPREHENSION_NAME, Comprehension, as_generator
from bandshare.compiler.syntax.names import Names
from bandshare.compiler.syntax.visitor import Handlers, Visitor

OPERATORS: dict[type[ast.AST], Operator] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Eq: operator.eq,
    ast.NotEq: operator.eq,  # and the result is negated
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_UNARY = {ast.USub: numbers.negative, ast.UAdd: numbers.positive, ast.Invert: numbers.inverted}
_COLLECTIONS = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}


@dataclass
class Expressions:
    context: Context
    emitter: Emitter
    constants: Constants
    flow: Flow
    frames: Frames
    caller: Caller
    attributes: Attributes
    truth: Truth
    operators: Operators
    containers: Containers
    arguments: Arguments
    visitor: Visitor
    names: Names

    def __post_init__(self) -> None:
        self._handlers: Handlers[Value] = {
            ast.Constant: lambda node: self.constants.of(node.value),
            ast.Name: lambda node: self.names.read(node.id),
            ast.NamedExpr: self._named_expression,
            ast.Attribute: self._attribute,
            ast.Subscript: self._subscript,
            ast.Slice: self._slice,
            ast.Call: self._call,
            ast.Lambda: self.names.closure,
            ast.Tuple: self._tuple,
            ast.List: lambda node: self.caller.invoke(list, self._items(node)),
            ast.Set: lambda node: self.caller.invoke(set, self._items(node)),
            ast.Dict: self._dict,
            ast.GeneratorExp: self._generator,
            **dict.fromkeys(_COLLECTIONS, self._comprehension),
            ast.Yield: self._yield,
            ast.YieldFrom: self._yield_from,
            ast.IfExp: self._conditional,
            ast.BoolOp: self._and_or,
            ast.UnaryOp: self._unary,
            ast.BinOp: self._binary,
            ast.Compare: self._comparison,
        }

    def value(self, node: ast.expr) -> Value:
        return self.visitor.visit(node, self._handlers)

    def value_or_none(self, node: ast.expr | None) -> Value:
        if node is None:
            return self.constants.of(None)
        return self.visitor.visit(node, self._handlers)

    def values(self, nodes: list[ast.expr]) -> list[Value]:
        """Those after a `*` are unpacked."""
        values = []
        for node in nodes:
            with self.context.within(node):
                if isinstance(node, ast.Starred):
                    values += self.containers.unpack(self.value(node.value))
                else:
                    values.append(self.value(node))
        return values

    def branch_on(self, node: ast.expr, if_true: Label, if_false: Label) -> None:
        """Ends the path with a jump to one of the labels. `and`, `or` and `not` become jumps, and make no value."""
        with suppress(Unreachable):
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
                self.branch_on(node.operand, if_false, if_true)
            elif isinstance(node, ast.BoolOp):
                for operand in node.values[:-1]:
                    undecided = self.flow.label()
                    if isinstance(node.op, ast.And):
                        self.branch_on(operand, undecided, if_false)
                    else:
                        self.branch_on(operand, if_true, undecided)
                    self.flow.resume_at(undecided)
                self.branch_on(node.values[-1], if_true, if_false)
            else:
                value = self.value(node)
                with self.context.within(node):
                    self.flow.branch(self.truth.of(value), if_true, if_false)

    # Names, attributes, items and calls

    def _named_expression(self, node: ast.NamedExpr) -> Value:
        function = self.frames.current.function.node
        if isinstance(function, ast.FunctionDef) and function.name == COMPREHENSION_NAME:
            self.emitter.give_up("`:=` in a comprehension is not compiled")
        value = self.value(node.value)
        self.names.assign(node.target.id, value)
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        match node.value:
            case ast.Call(func=ast.Name("super"), args=[], keywords=[]):
                return self.names.of_super(node.attr)
        return self.attributes.get(self.value(node.value), node.attr)

    def _subscript(self, node: ast.Subscript) -> Value:
        return self.containers.item(self.value(node.value), self.value(node.slice))

    def _slice(self, node: ast.Slice) -> Value:
        bounds = [self.value_or_none(bound) for bound in (node.lower, node.upper, node.step)]
        return self.caller.invoke(slice, *bounds)

    def _call(self, node: ast.Call) -> Value:
        callee = self.value(node.func)
        arguments = self.values(node.args)
        keywords = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                self.emitter.give_up("`**` in a call is not compiled")
            keywords[keyword.arg] = self.value(keyword.value)
        return self.caller.call(callee, arguments, keywords)

    # Containers and generators

    def _tuple(self, node: ast.Tuple) -> Value:
        items = self._items(node)
        return items if items.shape.type is tuple else self.caller.invoke(tuple, items)

    def _items(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        """As a tuple, or as a list if a `*` leaves their number open."""
        if not any(isinstance(element, ast.Starred) for element in node.elts):
            return self.containers.new_tuple(self.values(node.elts))
        with self.context.within("items"):
            items = self.caller.invoke(list)
        for element in node.elts:
            with self.context.within(element):
                if isinstance(element, ast.Starred):
                    self.caller.call(self.attributes.get(items, "extend"), [self.value(element.value)], {})
                else:
                    self.caller.call(self.attributes.get(items, "append"), [self.value(element)], {})
        return items

    def _dict(self, node: ast.Dict) -> Value:
        keys = [key for key in node.keys if key is not None]
        if len(keys) < len(node.keys):
            self.emitter.give_up("`**` in a dict is not compiled")
        pairs = [(self.value(key), self.value(value)) for key, value in zip(keys, node.values, strict=True)]
        return self.containers.new_dict(pairs)

    def _generator(self, node: Comprehension) -> Value:
        iterable = self.value(node.generators[0].iter)
        if isinstance(node, ast.GeneratorExp):  # the others loop over it at once
            iterable = self.containers.iterator(iterable)
        function = self.frames.current.function.nested(as_generator(node))
        return self.arguments.new_generator(function, [iterable], {})

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp) -> Value:
        return self.caller.invoke(_COLLECTIONS[type(node)], self._generator(node))

    def _yield(self, node: ast.Yield) -> Value:
        loop_body = self.frames.current.on_yield
        assert loop_body is not None
        loop_body.translate(self.value_or_none(node.value))
        return self.constants.of(None)

    def _yield_from(self, node: ast.YieldFrom) -> NoReturn:
        """As a statement, it is compiled."""
        self.emitter.give_up("the result of `yield from` is not compiled")

    # Operators

    def _conditional(self, node: ast.IfExp) -> Value:
        test = partial(self.branch_on, node.test)
        done = self.flow.fork(test, partial(self.value, node.body), partial(self.value, node.orelse))
        return self.flow.result_at(done)

    def _and_or(self, node: ast.BoolOp) -> Value:
        done = self.flow.label()
        with suppress(Unreachable):
            for operand in node.values[:-1]:
                undecided = self.flow.label()
                value = self.value(operand)
                with suppress(Unreachable), self.context.within(operand):
                    self.flow.for_each_shape(value, partial(self._short_circuit, node.op, undecided, done))
                self.flow.resume_at(undecided)
            self.flow.jump(done, self.value(node.values[-1]))
        return self.flow.result_at(done)

    def _short_circuit(self, operation: ast.boolop, undecided: Label, done: Label, operand: Value) -> NoReturn:
        """An operand that decides the result is carried to `done`."""
        decided = self.flow.label()
        with suppress(Unreachable):
            is_true = self.truth.of(operand)
            if isinstance(operation, ast.And):
                self.flow.branch(is_true, undecided, decided)
            else:
                self.flow.branch(is_true, decided, undecided)
        self.flow.resume_at(decided)
        self.flow.jump(done, operand)

    def _unary(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return self.truth.negation(self.truth.of(operand))
        return self.caller.invoke(_UNARY[type(node.op)], operand)

    def _binary(self, node: ast.BinOp) -> Value:
        return self.operators.apply(OPERATORS[type(node.op)], self.value(node.left), self.value(node.right))

    def _comparison(self, node: ast.Compare) -> Value:
        return self._chain_from(0, self.value(node.left), node)

    def _chain_from(self, index: int, left: Value, node: ast.Compare) -> Value:
        """The rest of a chain such as a < b < c, from its operator at this index."""
        relation = node.ops[index]
        right = self.value(node.comparators[index])
        with self.context.within(index):
            if isinstance(relation, ast.Is | ast.IsNot):
                result = self.operators.identical(left, right)
            elif isinstance(relation, ast.In | ast.NotIn):
                result = self.truth.of(self.caller.invoke(sequences.contains, right, left))
            else:
                result = self.operators.apply(OPERATORS[type(relation)], left, right)
        if isinstance(relation, ast.IsNot | ast.NotIn | ast.NotEq):
            result = self.truth.negation(result)
        if index + 1 == len(node.ops):
            return result
        rest = partial(self._chain_from, index + 1, right, node)
        return self.flow.if_else(result, rest, lambda: self.constants.of(False))
