"""What the passes over a program have inferred. Facts are only ever added, so the passes reach a fixed point."""

from collections.abc import Hashable, Iterable
from types import FunctionType
from typing import Generic, TypeVar

from bandshare.compiler.analysis.values import Kind, Shape, Variable
from bandshare.compiler.program import Location

Key = TypeVar("Key", bound=Hashable)
Member = TypeVar("Member", bound=Hashable)


class Table(Generic[Key, Member]):
    """A set for each key. It notices when a set grows after it was read."""

    def __init__(self) -> None:
        self._sets: dict[Key, dict[Member, None]] = {}
        self._sizes_read: dict[Key, int] = {}

    def get(self, key: Key) -> list[Member]:
        """In the order in which they were added."""
        members = self._sets.get(key, ())
        self._sizes_read.setdefault(key, len(members))
        return list(members)

    def add(self, key: Key, members: Iterable[Member]) -> None:
        self._sets.setdefault(key, {}).update(dict.fromkeys(members))

    def end_pass(self) -> bool:
        """Whether every set was complete when the pass first read it."""
        were_complete = all(len(self._sets.get(key, ())) == size for key, size in self._sizes_read.items())
        self._sizes_read = {}
        return were_complete


class Sites:
    """The allocation sites that have some property."""

    def __init__(self) -> None:
        self._table = Table[int, bool]()

    def __contains__(self, site: int) -> bool:
        return bool(self._table.get(site))

    def add(self, sites: Iterable[int]) -> None:
        for site in sites:
            self._table.add(site, [True])

    def end_pass(self) -> bool:
        return self._table.end_pass()


class Facts:
    def __init__(self) -> None:
        self.on_heap = Sites()
        """Their objects escape, or vary in size. The stack has room for only one object of each site."""
        self.shared = Sites()
        """Their objects are copies of what, in the interpreter, all users would hold."""
        self.fields = Table[Shape | int, str]()
        """The names of the fields, in the order of their cells, by shape. The root's are under its site."""
        self.length = Table[int, int]()
        """By site: the length of its tuples, if that is fixed."""
        self.contents = Table[tuple[int, str | int], Kind]()
        """By site, and by field or index: the kinds that are stored there."""
        self.loop_carried = Table[tuple[int, Variable], Kind]()
        """By loop and variable: the kinds that one iteration leaves to the next."""
        self.consumed_in_loop = Table[int, Variable]()
        """By loop: the variables that it changes by running a generator that was made before it."""
        self.arguments = Table[tuple[FunctionType, int], Kind]()
        """By out-of-line function and position: the kinds that are passed."""
        self.read_at = Table[Shape, tuple[Location, str]]()
        """By shared constant: the lines that read it, each with the library function that it was in."""

    def end_pass(self) -> bool:
        """Whether the pass knew all that it should have, and so is the last."""
        were_complete = [table.end_pass() for table in vars(self).values()]
        return all(were_complete)
