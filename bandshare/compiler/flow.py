"""Writes one LLVM function: its blocks, the variables that flow between them, and the ways out on which it gives up."""

import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NoReturn, cast

from bandshare.compiler.functions import Function
from bandshare.compiler.program import CannotCompileError, Obstacle
from bandshare.compiler.values import BOOL, FLOAT, INT, NOTHING, UNSET, Findings, Kind, Phi, Unreachable, Value

MOST_LINES = 150_000
RESULT = 0, "result"
UNLIKELY = "!prof !1"
METADATA = ['!0 = !{!"memory"}', '!1 = !{!"branch_weights", i32 1, i32 2000}']
Key = tuple[int, str]
"""A variable's frame and name."""
Variables = dict[Key, Value]


@dataclass
class Label:
    name: str
    arrivals: list[tuple[str, Variables]] = field(default_factory=list)


class Flow:
    """A function returns 0, or the number of the obstacle at which it gave up."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.obstacles: dict[Obstacle, int] = {}
        self.place = "", 0
        """The file and the line that an obstacle is blamed on."""
        self.inside = ""
        """The function of the standard library that this line has called, if any."""
        self.path = 0
        """Stands for the chain of calls and cases that led here, and is the same in every pass."""
        self._names = 0

    def begin(self) -> None:
        self.lines: list[str | Phi] = []
        self.prologue: list[str] = []
        self.variables: Variables = {}
        self._block, self._exits = "entry", set[int]()
        self._carried: list[tuple[Phi, Value, int, Key]] = []

    def end(self, head: str) -> str:
        for phi, value, *place in self._carried:
            if phi.is_read:
                self.findings.add(value.kinds - phi.sources[0][1].kinds, "carried", *place)
                self.outlives_its_turn(value)
        lines = (text for line in self.lines for text in ([line] if isinstance(line, str) else _written(line)))
        exits = (f"out{number}:\nret i32 {number}" for number in sorted(self._exits))
        return "\n".join([head + " {", "entry:", *self.prologue, *lines, *exits, "}"])

    def outlives_its_turn(self, value: Value) -> None:
        """Its objects cannot be on the stack, where a site has room for only one."""
        for site in value.sites:
            self.findings.add([True], "on heap", site)

    def name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def emit(self, instruction: str) -> str:
        name = "%" + self.name()
        self.lines.append(f"{name} = {instruction}")
        return name

    def constant(self, value: Any) -> Value:
        if type(value) is float:
            return Value.of(FLOAT, str(struct.unpack("q", struct.pack("d", value))[0]))
        if type(value) is int and not -(2**63) <= value < 2**63:
            self.give_up("a whole number needs more than 64 bits")
        if type(value) in (int, bool):
            return Value.of(INT if type(value) is int else BOOL, str(int(value)))
        return Value.of(self.findings.shape(_identity(value), False, type(value), constant=value))

    def flag(self, condition: str) -> Value:
        return Value.of(BOOL, self.emit(f"zext i1 {condition} to i64"))

    def give_up(self, reason: str) -> NoReturn:
        self.lines.append(f"br label %{self._exit(reason)}")
        raise Unreachable

    def give_up_if(self, condition: str, reason: str) -> None:
        self._block = self.name()
        self.lines += (
            f"br i1 {condition}, label %{self._exit(reason)}, label %{self._block}, {UNLIKELY}",
            f"{self._block}:",
        )

    def pass_on(self, status: str) -> None:
        """Gives up where a function that was called did."""
        failed, out, self._block = self.emit(f"icmp ne i32 {status}, 0"), self.name(), self.name()
        self.lines += f"br i1 {failed}, label %{out}, label %{self._block}, {UNLIKELY}", f"{out}:", f"ret i32 {status}"
        self.lines.append(f"{self._block}:")

    def _exit(self, reason: str) -> str:
        reason = f"inside {self.inside}(), {reason}" if self.inside else reason
        number = self.obstacles.setdefault(Obstacle(*self.place, reason), len(self.obstacles) + 1)
        self._exits.add(number)
        return f"out{number}"

    def read(self, key: Key) -> Value:
        value = self.variables.get(key, NOTHING)
        _mark_read(value)
        if Kind(UNSET) not in value.kinds:
            return value
        return self.if_set(value, f"{key[1]} is read before it is set, or after its function has returned")

    def if_set(self, value: Value, reason: str) -> Value:
        if not (kinds := value.kinds - {Kind(UNSET)}):
            self.give_up(reason)
        self.give_up_if(self.emit(f"icmp eq i64 {value.tag}, 0"), reason)
        return Value.among(kinds, value.tag, value.bits)

    def label(self) -> Label:
        return Label(self.name())

    def _leave_for(self, label: Label) -> str:
        label.arrivals.append((self._block, self.variables))
        return f"label %{label.name}"

    def jump(self, label: Label, result: Value | None = None) -> NoReturn:
        if result:
            self.variables[RESULT] = result
        self.lines.append(f"br {self._leave_for(label)}")
        raise Unreachable

    def branch(self, condition: Value, yes: Label, no: Label) -> NoReturn:
        if not condition.bits.startswith("%"):
            self.jump(yes if int(condition.bits) else no)
        bit = self.emit(f"icmp ne i64 {condition.bits}, 0")
        self.lines.append(f"br i1 {bit}, {self._leave_for(yes)}, {self._leave_for(no)}")
        raise Unreachable

    def arrive(self, label: Label) -> None:
        """Goes on at a label, once every jump to it has been written."""
        if not label.arrivals:
            raise Unreachable
        if len(self.lines) > MOST_LINES:
            raise CannotCompileError(Obstacle(*self.place, "the rule is too large"))
        block, first = label.arrivals[0]
        self.variables = first.copy()
        if len(label.arrivals) == 1 and self.lines[-1] == f"br label %{label.name}":
            self.lines.pop()
            self._block = block
            return
        self._block = label.name
        self.lines.append(f"{label.name}:")
        differing = {key: None for _, other in label.arrivals[1:] for key in _differences(first, other)}
        for key in differing:
            sources = [(block, variables.get(key, NOTHING)) for block, variables in label.arrivals]
            self.variables[key] = self._merged(sources, frozenset().union(*(value.kinds for _, value in sources)))

    def result_at(self, label: Label) -> Value:
        self.arrive(label)
        result = self.read(RESULT)
        del self.variables[RESULT]
        return result

    def _merged(self, sources: list[tuple[str, Value]], kinds: frozenset[Kind]) -> Value:
        phi = Phi(self.name(), sources)
        self.lines.append(phi)
        return Value.among(kinds, f"%{phi.name}.tag", f"%{phi.name}", phi)

    @contextmanager
    def within(self, *step: Hashable) -> Iterator[None]:
        path, self.path = self.path, self.findings.number(self.path, *step)
        try:
            yield
        finally:
            self.path = path

    @contextmanager
    def loop(self, assigned: Sequence[Key]) -> Iterator[None]:
        """Repeats the body of the `with`, until that jumps elsewhere. It may set the variables `assigned`."""
        head, path, phis = self.name(), self.path, {}
        self.lines += f"br label %{head}", f"{head}:"
        before, self._block, self.variables = self._block, head, self.variables.copy()
        for key in dict.fromkeys([*assigned, *self.findings.get("used up in", path)]):
            first = self.variables.get(key, NOTHING)
            kinds = first.kinds.union(self.findings.get("carried", path, key))
            self.variables[key] = value = self._merged([(before, first)], kinds)
            phis[key] = cast(Phi, value.phi)
        at_head = self.variables.copy()
        with suppress(Unreachable):
            yield
            used_up = (key for key in at_head if key not in phis and at_head[key] != self.variables.get(key))
            self.findings.add(used_up, "used up in", path)  # by a generator that was made before the loop
            for key, phi in phis.items():
                if (last := self.variables.get(key, NOTHING)) != at_head[key]:
                    last = NOTHING if holds_a_frame(last) else last  # the next turn would write over that frame
                    self._carried.append((phi, last, path, key))
                phi.sources.append((self._block, last))
                if phi.is_read:
                    _mark_read(last)
            self.lines.append(f"br label %{head}")

    def cases(self, value: Value, handle: Callable[[Value], Value]) -> Value:
        """Writes `handle` once for each shape that a value may have."""
        if not value.tag.startswith("%"):
            return handle(value)
        labels, done = {shape: self.label() for shape in value.shapes}, self.label()
        arms = " ".join(f"i64 {shape.tag}, {self._leave_for(label)}" for shape, label in labels.items())
        self.lines.append(f"switch i64 {value.tag}, label %{self._exit('a value has an unforeseen type')} [{arms}]")
        for shape, label in labels.items():
            with suppress(Unreachable), self.within(shape):
                self.arrive(label)
                self.jump(done, handle(value.as_only(shape)))
        return self.result_at(done)

    def either(self, condition: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        labels, done = (self.label(), self.label()), self.label()
        with suppress(Unreachable):
            self.branch(condition, *labels)
        for label, way in zip(labels, (yes, no), strict=True):
            with suppress(Unreachable):
                self.arrive(label)
                self.jump(done, way())
        return self.result_at(done)


def holds_a_frame(value: Value) -> bool:
    """Whether it may be a generator or a closure. Their variables are the translator's, and are in no object."""
    return any(isinstance(kind.shape.constant, Function) and kind.shape.constant.frames for kind in value.kinds)


def _identity(value: Any) -> Any:
    """Tells apart what Python takes for equal, such as 1 and 1.0."""
    if isinstance(value, tuple):
        return type(value), *map(_identity, value)
    if isinstance(type(value).__eq__, FunctionType) and not isinstance(value, Function):
        return id(value)
    try:
        return type(value), repr(value) if isinstance(value, float) else value, hash(value)
    except TypeError:
        return id(value)


def _differences(one: Variables, other: Variables) -> Iterator[Key]:
    yield from (key for key, value in other.items() if one.get(key) != value)
    yield from (key for key in one if key not in other)


def _mark_read(value: Value) -> None:
    waiting = [value]
    while waiting:
        if (phi := waiting.pop().phi) and not phi.is_read:
            phi.is_read = True
            waiting += (source for _, source in phi.sources)


def _written(phi: Phi) -> Iterator[str]:
    if phi.is_read:
        yield f"%{phi.name} = phi i64 " + ", ".join(f"[{value.bits}, %{block}]" for block, value in phi.sources)
        yield f"%{phi.name}.tag = phi i64 " + ", ".join(f"[{value.tag}, %{block}]" for block, value in phi.sources)
