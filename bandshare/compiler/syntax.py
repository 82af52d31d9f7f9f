"""Python's statements and expressions."""

import ast
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from bandshare.compiler.arithmetic import Operator
from bandshare.compiler.calls import Calls, Consumer
from bandshare.compiler.flow import Key, Label, holds_a_frame
from bandshare.compiler.functions import (
    Comprehension,
    Definition,
    as_generator,
    assigned_in,
    with_first_parameter,
)
from bandshare.compiler.runtime import numbers, sequences
from bandshare.compiler.values import ABSENT, Unreachable, Value

_OPERATORS: dict[type, Operator] = {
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
    ast.NotEq: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_UNARY = {ast.USub: numbers.negative, ast.UAdd: numbers.positive, ast.Invert: numbers.inverted}
_COLLECTIONS = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}
_IN_WORDS = {
    ast.JoinedStr: "an f-string",
    ast.Import: "`import` inside a function",
    ast.ImportFrom: "`import` inside a function",
    ast.ClassDef: "`class`",
}


class Syntax(Calls):
    def visit(self, node: Any, *arguments: Any, prefix: str = "_") -> Any:
        path, place, inside, text = self.path, self.place, self.inside, self.frame.function.text
        self.path = self.findings.number(path, node)
        if not text.is_library:
            self.place, self.inside = (text.file, node.lineno), ""
        elif not text.is_runtime and not inside:
            self.inside = f"{text.origin.__module__}.{text.origin.__name__}"
        try:
            if not (method := getattr(self, prefix + type(node).__name__, None)):
                words = _IN_WORDS.get(type(node)) or f"`{type(node).__name__.lower()}`"
                self.give_up(f"{words} is not compiled")
            return method(node, *arguments)
        finally:
            self.path, self.place, self.inside = path, place, inside

    def value(self, node: ast.expr) -> Value:
        return self.visit(node)  # type: ignore[no-any-return]

    def block(self, statements: Sequence[ast.AST]) -> None:
        for statement in statements:
            self.visit(statement)

    def test(self, node: ast.expr, yes: Label, no: Label) -> None:
        """Ends the path with a jump to one of the labels."""
        with suppress(Unreachable):
            if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
                self.test(node.operand, no, yes)
            elif isinstance(node, ast.BoolOp):
                for part in node.values[:-1]:
                    rest = self.label()
                    self.test(part, *((rest, no) if isinstance(node.op, ast.And) else (yes, rest)))
                    self.arrive(rest)
                self.test(node.values[-1], yes, no)
            else:
                value = self.value(node)
                with self.within(node):
                    self.branch(self.truth(value), yes, no)

    # Statements

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        if isinstance(node.value, ast.YieldFrom):
            assert self.frame.consumer
            self.iterate(self.value(node.value.value), self.frame.consumer)
        elif not isinstance(node.value, ast.Constant):
            self.value(node.value)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        def updated(old: Value) -> Value:
            return self.operate(_OPERATORS[type(node.op)], old, self.value(node.value), in_place=True)

        target = node.target
        if isinstance(target, ast.Name):
            self.assign(target, updated(self._Name(target)))
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            self.set_attribute(owner, target.attr, updated(self.attribute(owner, target.attr)))
        else:
            owner, index = self.value(target.value), self.value(target.slice)
            self.special(owner, "__setitem__", index, updated(self.special(owner, "__getitem__", index)))

    def assign(self, target: ast.expr, value: Value) -> None:
        self.visit(target, value, prefix="_set_")

    def _set_Name(self, target: ast.Name, value: Value) -> None:
        self.variables[self.frame.function.frames[0][0], target.id] = value

    def _set_Attribute(self, target: ast.Attribute, value: Value) -> None:
        self.set_attribute(self.value(target.value), target.attr, value)

    def _set_Subscript(self, target: ast.Subscript, value: Value) -> None:
        self.special(self.value(target.value), "__setitem__", self.value(target.slice), value)

    def _set_Tuple(self, target: ast.Tuple | ast.List, value: Value) -> None:
        if any(isinstance(part, ast.Starred) for part in target.elts):
            self.give_up("`*` on the left of `=` is not compiled")
        for part, item in zip(target.elts, self._unpacked(value, len(target.elts)), strict=True):
            self.assign(part, item)

    _set_List = _set_Tuple

    def _unpacked(self, value: Value, count: int | None) -> list[Value]:
        """Without `count`, the length must be known while translating."""
        if isinstance(value.known, tuple) and count in (None, len(value.known)):
            return [self.constant(each) for each in value.known]
        if not all(shape.methods is sequences.Tuple for shape in value.shapes):
            value = self.use(tuple, value)
            value = self.cases(value, self.in_memory)
        length = self.length(value)
        if count is None and (count := length.known) is ABSENT:
            self.give_up("`*` in a call is compiled only for a tuple of a fixed length")
        if length.known != count:
            self.give_up_if(self.emit(f"icmp ne i64 {length.bits}, {count}"), f"there are not {count} values to unpack")
        return [self.item(value, self.constant(index)) for index in range(count or 0)]

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Subscript):
                self.give_up("`del` is compiled only for an item")
            self.special(self.value(target.value), "__delitem__", self.value(target.slice))

    def _Return(self, node: ast.Return) -> None:
        self.jump(self.frame.returned, self.value(node.value) if node.value else self.constant(None))

    def _Raise(self, node: ast.Raise | ast.Assert) -> NoReturn:
        self.give_up("an exception is raised")

    def _Assert(self, node: ast.Assert) -> None:
        self._either_way(node.test, lambda: None, lambda: self._Raise(node))

    def _Try(self, node: ast.Try) -> None:
        """Whatever would raise gives up, so no handler is ever reached."""
        if node.finalbody:
            self.give_up("`finally` is not compiled")
        self.block([*node.body, *node.orelse])

    def _If(self, node: ast.If) -> None:
        self._either_way(node.test, lambda: self.block(node.body), lambda: self.block(node.orelse))

    def _either_way(self, condition: ast.expr, *ways: Callable[[], Value | None]) -> Value:
        labels, done = (self.label(), self.label()), self.label()
        self.test(condition, *labels)
        for label, way in zip(labels, ways, strict=True):
            with suppress(Unreachable):
                self.arrive(label)
                self.jump(done, way() or self.constant(None))
        return self.result_at(done)

    def _While(self, node: ast.While) -> None:
        body, exhausted, done = self.label(), self.label(), self.label()
        with self.loop(self._assigned_in(node)):
            self.test(node.test, body, exhausted)
            self.arrive(body)
            self._turn(node.body, done)
        with suppress(Unreachable):
            self.arrive(exhausted)
            self.block(node.orelse)
            self.jump(done)
        self.arrive(done)

    def _assigned_in(self, loop: ast.stmt) -> list[Key]:
        own, consumer = self.frame.function.frames[0][0], self.frame.consumer
        return [(own, name) for name in assigned_in(loop)] + (consumer.assigned if consumer else [])

    def _turn(self, body: list[ast.stmt], done: Label) -> None:
        again, loops = self.label(), self.frame.loops
        loops.append((again, done))
        with suppress(Unreachable):
            self.block(body)
            self.jump(again)
        loops.pop()
        self.arrive(again)

    def _Continue(self, node: ast.Continue) -> None:
        self.jump(self.frame.loops[-1][0])

    def _Break(self, node: ast.Break) -> None:
        self.jump(self.frame.loops[-1][1])

    def _For(self, node: ast.For) -> None:
        def turn(item: Value) -> None:
            self.assign(node.target, item)
            self._turn(node.body, done)

        done = self.label()
        with suppress(Unreachable):
            self.iterate(self._iterable(node.iter), Consumer(turn, self._assigned_in(node)))
            self.block(node.orelse)
            self.jump(done)
        self.arrive(done)

    def _iterable(self, node: ast.expr) -> Value:
        """The commonest loop needs no object."""
        match node:
            case ast.Call(ast.Name("range") as name, [_, *_] as ends, []) if self._Name(name).known is range:
                return self.use(sequences.counting, *self._values(ends))
        return self.value(node)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            self.give_up("a decorator inside a function is not compiled")
        self._set_Name(ast.Name(node.name), self._Lambda(node))

    # Expressions

    def _Constant(self, node: ast.Constant) -> Value:
        return self.constant(node.value)

    def _Name(self, node: ast.Name) -> Value:
        function = self.frame.function
        for frame, names in function.frames:
            if node.id in names:
                return self.read((frame, node.id))
        try:
            return self.constant(function.text.outer_value(node.id))
        except (KeyError, ValueError):
            self.give_up(f"{node.id} is not defined")

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        if not getattr(self.frame.function.node, "name", True):
            self.give_up("`:=` in a comprehension is not compiled")
        self.assign(node.target, value := self.value(node.value))
        return value

    def _Attribute(self, node: ast.Attribute) -> Value:
        match node.value:
            case ast.Call(ast.Name("super"), [], []):
                return self._inherited(node.attr)
        return self.attribute(self.value(node.value), node.attr)

    def _inherited(self, name: str) -> Value:
        def of(owner: Value) -> Value:
            order = (owner.shape.methods or owner.shape.type).__mro__
            after = order[order.index(class_) + 1 :] if class_ in order else ()
            if not (found := [vars(parent)[name] for parent in after if name in vars(parent)]):
                self.give_up(f"super().{name} is not compiled")
            return self.bound(found[0], owner, owner.shape.type)

        class_ = self._Name(ast.Name("__class__")).known
        return self.cases(self._Name(ast.Name(next(iter(self.frame.function.text.signature.parameters), ""))), of)

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.value(node.value), self.value(node.slice)
        if type(owner.known) is tuple and type(index.known) is int and 0 <= index.known < len(owner.known):
            return self.constant(owner.known[index.known])
        return self.special(owner, "__getitem__", index)

    def _Slice(self, node: ast.Slice) -> Value:
        parts = (self.value(part) if part else self.constant(None) for part in (node.lower, node.upper, node.step))
        return self.use(slice, *parts)

    def _Call(self, node: ast.Call) -> Value:
        function, arguments = self.value(node.func), self._values(node.args)
        named = {
            each.arg or self.give_up("`**` in a call is not compiled"): self.value(each.value) for each in node.keywords
        }
        return self.call(function, arguments, named)

    def _values(self, nodes: list[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            with self.within(node):
                values += (
                    self._unpacked(self.value(node.value), None)
                    if isinstance(node, ast.Starred)
                    else [self.value(node)]
                )
        return values

    def _Tuple(self, node: ast.Tuple) -> Value:
        items = self._items(node)
        return items if items.shape.type is tuple else self.use(tuple, items)

    def _List(self, node: ast.List) -> Value:
        return self.use(list, self._items(node))

    def _Set(self, node: ast.Set) -> Value:
        return self.use(set, self._items(node))

    def _items(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        if not any(isinstance(part, ast.Starred) for part in node.elts):
            return self.make_tuple(self._values(node.elts))
        with self.within("items"):
            items = self.use(list)
        for part in node.elts:
            with self.within(part):
                name, source = ("extend", part.value) if isinstance(part, ast.Starred) else ("append", part)
                self.call(self.attribute(items, name), [self.value(source)], {})
        return items

    def _Dict(self, node: ast.Dict) -> Value:
        keys = [key or self.give_up("`**` in a dict is not compiled") for key in node.keys]
        return self.make_dict(
            [(self.value(key), self.value(value)) for key, value in zip(keys, node.values, strict=True)]
        )

    def _GeneratorExp(self, node: Comprehension) -> Value:
        source = self.value(node.generators[0].iter)
        if isinstance(node, ast.GeneratorExp):  # the others use their source at once
            source = self.iterator(source)
        items = self.inline(self.frame.function.enclosing(as_generator(node)), [source], {})
        return self.use(_COLLECTIONS[type(node)], items) if type(node) in _COLLECTIONS else items

    _ListComp = _SetComp = _DictComp = _GeneratorExp

    def _Lambda(self, node: Definition) -> Value:
        taken = node.args
        if taken.defaults or taken.posonlyargs or taken.kwonlyargs or taken.vararg or taken.kwarg:
            self.give_up("a lambda, or a function inside a function, is not compiled with defaults, `*` or `/`")
        outer = self.frame.function
        names = outer.read_by(node)
        if isinstance(node, ast.Lambda) and len(names) == 1 and names <= outer.text.fixed_names:
            (name,) = names  # most often `self`. As a method of that, the lambda can be kept for later
            if not holds_a_frame(owner := self._Name(ast.Name(name))):
                return self.cases(owner, partial(self.method, outer.enclosing(with_first_parameter(node, name))))
        return self.constant(outer.enclosing(node))

    def _Yield(self, node: ast.Yield) -> Value:
        assert self.frame.consumer
        self.frame.consumer.turn(self.value(node.value) if node.value else self.constant(None))
        return self.constant(None)

    def _YieldFrom(self, node: ast.YieldFrom) -> NoReturn:
        self.give_up("the result of `yield from` is not compiled")

    def _IfExp(self, node: ast.IfExp) -> Value:
        return self._either_way(node.test, lambda: self.value(node.body), lambda: self.value(node.orelse))

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        def decide(one: Value) -> Value:
            decided = self.label()
            with suppress(Unreachable):
                self.branch(self.truth(one), *((rest, decided) if isinstance(node.op, ast.And) else (decided, rest)))
            self.arrive(decided)
            self.jump(done, one)

        done = self.label()
        with suppress(Unreachable):
            for part in node.values[:-1]:
                rest, value = self.label(), self.value(part)
                with suppress(Unreachable), self.within(part):
                    self.cases(value, decide)
                self.arrive(rest)
            self.jump(done, self.value(node.values[-1]))
        return self.result_at(done)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        return (
            self.negation(self.truth(operand))
            if isinstance(node.op, ast.Not)
            else self.use(_UNARY[type(node.op)], operand)
        )

    def _BinOp(self, node: ast.BinOp) -> Value:
        return self.operate(_OPERATORS[type(node.op)], self.value(node.left), self.value(node.right))

    def _Compare(self, node: ast.Compare, left: Value | None = None, index: int = 0) -> Value:
        left, relation, right = left or self.value(node.left), node.ops[index], self.value(node.comparators[index])
        with self.within(index):
            if isinstance(relation, ast.Is | ast.IsNot):
                result = self.each_pair(left, right, self.identical)
            elif isinstance(relation, ast.In | ast.NotIn):
                result = self.truth(self.use(sequences.contains, right, left))
            else:
                result = self.operate(_OPERATORS[type(relation)], left, right)
        if isinstance(relation, ast.IsNot | ast.NotIn | ast.NotEq):
            result = self.negation(result)
        if index + 1 == len(node.ops):
            return result
        return self.either(result, lambda: self._Compare(node, right, index + 1), lambda: self.constant(False))
