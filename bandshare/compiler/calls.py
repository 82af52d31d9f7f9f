"""Calls, their frames, and generators. Every call is written out in place, with the kinds that its arguments have."""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bandshare.compiler.flow import Key, Label
from bandshare.compiler.functions import Function
from bandshare.compiler.operators import Operators
from bandshare.compiler.runtime.primitives import Iterated
from bandshare.compiler.semantics import Named
from bandshare.compiler.values import ABSENT, Unreachable, Value

DEEPEST_RECURSION = 4
MOST_UNROLLED = 8
WAITING = "a generator"
"""The variable that a generator's frame has until it starts."""


class Consumer(NamedTuple):
    """The body of a `for`, which is written in the place of each `yield`."""

    turn: Callable[[Value], None]
    assigned: list[Key]


@dataclass
class Frame:
    function: Function
    caller: "Frame | None"
    returned: Label
    consumer: Consumer | None
    loops: list[tuple[Label, Label]] = field(default_factory=list)
    """Where `continue` and `break` lead."""


class Calls(Operators):
    frame: Frame

    @property
    def in_runtime(self) -> bool:  # type: ignore[override]
        text = self.frame.function.text
        return text.is_runtime or text.origin.__module__ == "random"  # its methods use the Twister's fields

    def block(self, statements: Sequence[ast.AST]) -> None:
        raise NotImplementedError

    def inline(self, function: Function, arguments: Sequence[Value], named: Named) -> Value:
        text = function.text
        with self.within(function.node):
            given, values = self.bind(text.signature, arguments, named), {}
            for name, parameter in text.signature.parameters.items():
                with self.within(name):
                    values[name] = self._argument(parameter, given)
            running = function.called_in(self.path)
            self._forget(self.path)
            self.variables |= {(self.path, name): value for name, value in values.items()}
            if not text.is_generator:
                return self.run(running)
            self.variables[self.path, WAITING] = self.constant(True)
            return self.constant(running)

    def _argument(self, parameter: inspect.Parameter, given: dict[str, Any]) -> Value:
        if parameter.kind is parameter.VAR_POSITIONAL:
            return self.make_tuple(given.get(parameter.name, ()))
        if parameter.kind is parameter.VAR_KEYWORD:
            return self.make_dict(
                [(self.constant(name), value) for name, value in given.get(parameter.name, {}).items()]
            )
        value = given.get(parameter.name) or self.constant(parameter.default)
        return self.iterator(value) if parameter.annotation is Iterated else value

    def make_tuple(self, items: Sequence[Value]) -> Value:
        known = tuple(item.known for item in items)
        if any(each is ABSENT or isinstance(each, Function) for each in known):
            return self.tuple_of(items)
        return self.constant(known)

    def make_dict(self, pairs: list[tuple[Value, Value]]) -> Value:
        made = self.use(dict)
        for index, pair in enumerate(pairs):
            with self.within(index):
                self.special(made, "__setitem__", *pair)
        return made

    def run(self, function: Function, consumer: Consumer | None = None) -> Value:
        caller, depth = getattr(self, "frame", None), 0
        frame = Frame(function, caller, self.label(), consumer)
        while caller:
            caller, depth = caller.caller, depth + (caller.function.node is function.node)
        if depth >= DEEPEST_RECURSION:
            self.give_up(f"a function calls itself more than {DEEPEST_RECURSION - 1} deep")
        with suppress(Unreachable), self._in(frame):
            self.block([function.text.shares_names] if function.text.shares_names else function.text.body)
            self.jump(frame.returned, self.constant(None))
        own = function.frames[0][0]
        for _, variables in frame.returned.arrivals:
            for name in function.text.own_names:
                variables.pop((own, name), None)
        return self.result_at(frame.returned)

    def _forget(self, frame: int) -> None:
        self.variables = {key: value for key, value in self.variables.items() if key[0] != frame}

    @contextmanager
    def _in(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = getattr(self, "frame", frame), frame
        try:
            yield
        finally:
            self.frame = outer

    def iterate(self, source: Value, consumer: Consumer) -> Value:
        frame, place, turn = self.frame, self.place, consumer.turn

        def on_yield(item: Value) -> None:
            inner, self.place = self.place, place
            with self._in(frame):
                turn(item)
            self.place = inner

        def over(one: Value) -> Value:
            thing = one.known
            if _is_unrolled(thing):
                for index, item in enumerate(thing):
                    with self.within(index):
                        turn(self.constant(item))
            elif _is_generator(thing):
                self.read(waiting := (thing.frames[0][0], WAITING))
                del self.variables[waiting]
                self.run(thing, consumer._replace(turn=on_yield))
            else:
                with self.within("iter"):
                    self.iterate(self.iterator(one), consumer)
            return self.constant(None)

        return self.cases(source, over)

    def iterator(self, source: Value) -> Value:
        """What a loop over `source` would run, with its __iter__ called now."""

        def of(one: Value) -> Value:
            if _is_unrolled(one.known) or _is_generator(one.known):
                return one
            return self.cases(self.special(one, "__iter__"), self._generator)

        return self.cases(source, of)

    def _generator(self, value: Value) -> Value:
        return value if _is_generator(value.known) else self.give_up("__iter__ returns no generator")


def _is_unrolled(thing: Any) -> bool:
    return type(thing) is tuple and len(thing) <= MOST_UNROLLED


def _is_generator(thing: Any) -> bool:
    return isinstance(thing, Function) and thing.has_arguments
