"""The text of LLVM functions: their instructions and blocks, and the exits on which they give up."""

from collections.abc import Iterator
from typing import NoReturn

from bandshare.compiler.analysis.values import BOOL, Phi, Value
from bandshare.compiler.codegen.obstacles import Obstacles
from bandshare.compiler.program import CannotCompileError, Obstacle

MOST_LINES = 150_000
UNLIKELY = "!prof !1"
BRANCH_METADATA = '!1 = !{!"branch_weights", i32 1, i32 2000}'


class Unreachable(Exception):
    """The path that is being translated has ended: it jumped away, or gave up."""


class Emitter:
    """Writes one function at a time. A function returns 0, or the number of the obstacle at which it gave up."""

    def __init__(self, obstacles: Obstacles) -> None:
        self._obstacles = obstacles
        self._names_used = 0
        self.begin_function()

    def begin_function(self) -> None:
        self.block = "entry"
        self._lines: list[str | Phi] = []
        self._stack_slots: list[str] = []
        self._exits: set[int] = set()

    def end_function(self, header: str) -> str:
        lines = [header + " {", "entry:", *self._stack_slots]
        for line in self._lines:
            if isinstance(line, str):
                lines.append(line)
            elif line.is_read:
                lines += _phi_instructions(line)
        lines += (f"out{number}:\nret i32 {number}" for number in sorted(self._exits))
        lines.append("}")
        return "\n".join(lines)

    def check_size(self) -> None:
        if len(self._lines) > MOST_LINES:
            raise CannotCompileError(Obstacle(*self._obstacles.location, "the rule is too large"))

    def new_name(self) -> str:
        self._names_used += 1
        return f"v{self._names_used}"

    def emit(self, instruction: str) -> str:
        """Returns the register that holds its result."""
        register = "%" + self.new_name()
        self._lines.append(f"{register} = {instruction}")
        return register

    def append(self, instruction: str | Phi) -> None:
        """For one that needs no new register."""
        self._lines.append(instruction)

    def as_bool(self, condition: str) -> Value:
        """Python's bool for an `i1`."""
        return Value.of(BOOL, self.emit(f"zext i1 {condition} to i64"))

    def stack_slot(self, size: int) -> str:
        """A pointer to so many bytes in the function's stack frame."""
        pointer = "%" + self.new_name()
        self._stack_slots.append(f"{pointer} = alloca [{size} x i8], align 8")
        return pointer

    def start_block(self, name: str) -> None:
        self.block = name
        self._lines.append(f"{name}:")

    def remove_jump_to(self, block: str) -> bool:
        """Removes the last instruction if it is a jump to this block. Returns whether it was."""
        if self._lines[-1] != f"br label %{block}":
            return False
        self._lines.pop()
        return True

    def exit_for(self, reason: str) -> str:
        """The block that gives up for this reason."""
        number = self._obstacles.number_for(reason)
        self._exits.add(number)
        return f"out{number}"

    def give_up(self, reason: str) -> NoReturn:
        self.append(f"br label %{self.exit_for(reason)}")
        raise Unreachable

    def give_up_if(self, condition: str, reason: str) -> None:
        otherwise = self.new_name()
        self.append(f"br i1 {condition}, label %{self.exit_for(reason)}, label %{otherwise}, {UNLIKELY}")
        self.start_block(otherwise)

    def propagate(self, status: str) -> None:
        """Gives up if the function that returned this status did."""
        has_failed = self.emit(f"icmp ne i32 {status}, 0")
        failure = self.new_name()
        success = self.new_name()
        self.append(f"br i1 {has_failed}, label %{failure}, label %{success}, {UNLIKELY}")
        self.start_block(failure)
        self.append(f"ret i32 {status}")
        self.start_block(success)


def _phi_instructions(phi: Phi) -> Iterator[str]:
    yield f"%{phi.name} = phi i64 " + ", ".join(f"[{value.bits}, %{block}]" for block, value in phi.sources)
    yield f"%{phi.name}.tag = phi i64 " + ", ".join(f"[{value.tag}, %{block}]" for block, value in phi.sources)
