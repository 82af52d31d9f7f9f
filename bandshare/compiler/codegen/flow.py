"""Branches and loops, and the variables that flow through them in static single assignment form.

A jump raises `Unreachable`. So `with suppress(Unreachable)` surrounds each path, and `resume_at` starts the next one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, NoReturn

from bandshare.compiler.analysis.context import Context
from bandshare.compiler.analysis.facts import Facts
from bandshare.compiler.analysis.values import UNSET, UNSET_VALUE, Kind, Kinds, Phi, Value, Variable, is_literal
from bandshare.compiler.codegen.emitter import Emitter, Unreachable

RESULT: Variable = (0, "result")
"""Carries a value along a jump."""
Variables = dict[Variable, Value]


@dataclass
class Label:
    name: str
    predecessors: list[tuple[str, Variables]] = field(default_factory=list)
    """Each block that jumps here, with the variables at its end."""


class _BackEdge(NamedTuple):
    """The value that one iteration of a loop leaves in a variable for the next."""

    loop: int
    variable: Variable
    phi: Phi
    value: Value


class Flow:
    def __init__(self, emitter: Emitter, facts: Facts, context: Context) -> None:
        self._emitter = emitter
        self._facts = facts
        self._context = context
        self.begin_function()

    def begin_function(self) -> None:
        self.variables: Variables = {}
        self._back_edges: list[_BackEdge] = []

    def end_function(self) -> None:
        """Only here is it known which values a later iteration reads."""
        for edge in self._back_edges:
            if edge.phi.is_read:
                _, on_entry = edge.phi.sources[0]
                self._facts.loop_carried.add((edge.loop, edge.variable), edge.value.kinds - on_entry.kinds)
                self._facts.on_heap.add(edge.value.sites)

    # Variables

    def read(self, variable: Variable) -> Value:
        value = self.variables.get(variable, UNSET_VALUE)
        _mark_read(value)
        if Kind(UNSET) not in value.kinds:
            return value
        _, name = variable
        return self.require_set(value, f"{name} is read before it is set, or after its function has returned")

    def require_set(self, value: Value, reason: str) -> Value:
        """Gives up where the value is unset."""
        kinds = value.kinds - UNSET_VALUE.kinds
        if not kinds:
            self._emitter.give_up(reason)
        self._emitter.give_up_if(self._emitter.emit(f"icmp eq i64 {value.tag}, {UNSET.tag}"), reason)
        return Value.among(kinds, value.tag, value.bits)

    def is_set(self, value: Value) -> Value:
        return self._emitter.as_bool(self._emitter.emit(f"icmp ne i64 {value.tag}, {UNSET.tag}"))

    def clear_scope(self, scope: int) -> None:
        self.variables = {variable: value for variable, value in self.variables.items() if variable[0] != scope}

    # Jumps

    def label(self) -> Label:
        return Label(self._emitter.new_name())

    def jump(self, label: Label, result: Value | None = None) -> NoReturn:
        if result is not None:
            self.variables[RESULT] = result
        self._emitter.append(f"br {self._edge_to(label)}")
        raise Unreachable

    def branch(self, condition: Value, if_true: Label, if_false: Label) -> NoReturn:
        if is_literal(condition.bits):
            self.jump(if_true if int(condition.bits) else if_false)
        bit = self._emitter.emit(f"icmp ne i64 {condition.bits}, 0")
        self._emitter.append(f"br i1 {bit}, {self._edge_to(if_true)}, {self._edge_to(if_false)}")
        raise Unreachable

    def _edge_to(self, label: Label) -> str:
        label.predecessors.append((self._emitter.block, self.variables))
        return f"label %{label.name}"

    def resume_at(self, label: Label) -> None:
        """Goes on at a label, once every jump to it has been written."""
        if not label.predecessors:
            raise Unreachable
        self._emitter.check_size()
        (first_block, first), *others = label.predecessors
        self.variables = first.copy()
        if not others and self._emitter.remove_jump_to(label.name):
            self._emitter.block = first_block
            return
        self._emitter.start_block(label.name)
        differing = dict.fromkeys(variable for _, other in others for variable in _differences(first, other))
        for variable in differing:
            sources = [(block, variables.get(variable, UNSET_VALUE)) for block, variables in label.predecessors]
            kinds = frozenset[Kind]().union(*(value.kinds for _, value in sources))
            self._merge(variable, sources, kinds)

    def result_at(self, label: Label) -> Value:
        """Goes on at a label, and returns the value that the jumps carried there."""
        self.resume_at(label)
        result = self.read(RESULT)
        del self.variables[RESULT]
        return result

    def _merge(self, variable: Variable, sources: list[tuple[str, Value]], kinds: Kinds) -> Phi:
        phi = Phi(self._emitter.new_name(), sources)
        self._emitter.append(phi)
        self.variables[variable] = Value.among(kinds, f"%{phi.name}.tag", f"%{phi.name}", phi)
        return phi

    # Structures

    def fork(self, branch: Callable[[Label, Label], None], *ways: Callable[[], Value | None]) -> Label:
        """Writes a branch, its true way and its false way. Returns the label at which they meet."""
        labels = (self.label(), self.label())
        done = self.label()
        with suppress(Unreachable):
            branch(*labels)
        for label, way in zip(labels, ways, strict=True):
            with suppress(Unreachable):
                self.resume_at(label)
                self.jump(done, way())
        return done

    def if_else(self, condition: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
        return self.result_at(self.fork(partial(self.branch, condition), if_true, if_false))

    def for_each_shape(self, value: Value, translate: Callable[[Value], Value]) -> Value:
        """Switches on the tag, and calls `translate` once for each shape that the value may have."""
        if is_literal(value.tag):
            return translate(value)
        labels = {shape: self.label() for shape in value.shapes}
        done = self.label()
        cases = " ".join(f"i64 {shape.tag}, {self._edge_to(label)}" for shape, label in labels.items())
        default = self._emitter.exit_for("a value has an unforeseen type")
        self._emitter.append(f"switch i64 {value.tag}, label %{default} [{cases}]")
        for shape, label in labels.items():
            with suppress(Unreachable), self._context.within(shape):
                self.resume_at(label)
                self.jump(done, translate(value.narrowed_to(shape)))
        return self.result_at(done)

    def for_all_shapes(self, values: Sequence[Value], translate: Callable[..., Value]) -> Value:
        """Calls `translate` once for each combination of the values' shapes."""
        if all(is_literal(value.tag) for value in values):
            return translate(*values)
        return self.for_each_shape(values[0], lambda one: self.for_all_shapes(values[1:], partial(translate, one)))

    @contextmanager
    def loop(self, assigned: Sequence[Variable]) -> Iterator[None]:
        """Repeats the body of the `with`, until that jumps elsewhere. It may set the variables `assigned`."""
        loop = self._context.path
        before = self._emitter.block
        header = self._emitter.new_name()
        self._emitter.append(f"br label %{header}")
        self._emitter.start_block(header)
        self.variables = self.variables.copy()
        phis = {}
        for variable in dict.fromkeys([*assigned, *self._facts.consumed_in_loop.get(loop)]):
            on_entry = self.variables.get(variable, UNSET_VALUE)
            kinds = on_entry.kinds.union(self._facts.loop_carried.get((loop, variable)))
            phis[variable] = self._merge(variable, [(before, on_entry)], kinds)
        at_header = self.variables.copy()
        with suppress(Unreachable):
            yield
            self._close_loop(loop, phis, at_header)
            self._emitter.append(f"br label %{header}")

    def _close_loop(self, loop: int, phis: dict[Variable, Phi], at_header: Variables) -> None:
        """Gives the header's phis the values at the end of the body."""
        unforeseen = (
            variable
            for variable, value in at_header.items()
            if variable not in phis and value != self.variables.get(variable)
        )
        self._facts.consumed_in_loop.add(loop, unforeseen)
        for variable, phi in phis.items():
            last = self.variables.get(variable, UNSET_VALUE)
            if last != at_header[variable]:
                if last.captures_variables:  # the next iteration would write over them
                    last = UNSET_VALUE
                self._back_edges.append(_BackEdge(loop, variable, phi, last))
            phi.sources.append((self._emitter.block, last))
            if phi.is_read:
                _mark_read(last)


def _differences(one: Variables, other: Variables) -> Iterator[Variable]:
    yield from (variable for variable, value in other.items() if one.get(variable) != value)
    yield from (variable for variable in one if variable not in other)


def _mark_read(value: Value) -> None:
    waiting = [value]
    while waiting:
        phi = waiting.pop().phi
        if phi is not None and not phi.is_read:
            phi.is_read = True
            waiting += (source for _, source in phi.sources)
