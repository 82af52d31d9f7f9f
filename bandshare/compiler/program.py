"""A translated program, and what stops one."""

from typing import NamedTuple

C_FUNCTIONS = {
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc"), 1),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"), 1),
    **dict.fromkeys(("pow", "fmod"), 2),
}
"""Those of the C library that Python's `math` calls, with their numbers of arguments. A program calls the very same."""
HOST = "host_"
"""Under their own names, LLVM would put other arithmetic in their place, such as x · x for pow(x, 2)."""

NO_QUICKER = "so few runs side by side are no quicker as machine code"

Outcomes = tuple[tuple[str, type, str], ...]


class Obstacle(NamedTuple):
    """Something that the machine code leaves to the interpreter, and where it stands."""

    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.reason}" if self.file else self.reason


class CannotCompileError(Exception):
    """Its one argument is the obstacle."""


class Program(NamedTuple):
    text: bytes
    """LLVM's assembly language, compressed."""
    obstacles: tuple[Obstacle, ...]
    """A function that meets one returns its number, from 1."""
    outcomes: Outcomes = ()
    """The further fields of the outcome that it reads, as a `Group` has them."""


class Verdict(NamedTuple):
    """Whether an experiment is played as machine code."""

    program: Program | None
    reason: str
    """Why not."""
    checked_rounds: int = 0
    check_seconds: float = 0.0
    """The processor time that checking them took."""
