"""A translated program, and what stops one."""

from typing import NamedTuple

NO_QUICKER = "so few runs side by side are no quicker as machine code"

Outcomes = tuple[tuple[str, type, str], ...]


class Location(NamedTuple):
    file: str
    line: int


NOWHERE = Location("", 0)


class Obstacle(NamedTuple):
    """Something that the machine code leaves to the interpreter, and where it stands."""

    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.reason}" if self.file else self.reason


class CannotCompileError(Exception):
    """Its one argument is the obstacle."""

    @classmethod
    def because(cls, reason: str) -> "CannotCompileError":
        """For an obstacle that no line is to blame for."""
        return cls(Obstacle(*NOWHERE, reason))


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
