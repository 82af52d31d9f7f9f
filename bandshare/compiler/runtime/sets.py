"""Sets. One cannot be looped over, since its order is that of Python's hashes."""

from typing import Any

from bandshare.compiler.runtime.dicts import SharedDict, from_keys
from bandshare.compiler.runtime.marks import implements
from bandshare.compiler.runtime.primitives import give_up


@implements(set)
class Set:
    def __init__(self, members: Any = (), /) -> None:
        self.members = from_keys(members)

    def __len__(self) -> int:
        return len(self.members)

    def __contains__(self, member: Any) -> bool:
        return member in self.members

    def add(self, member: Any) -> None:
        self.members[member] = None

    def update(self, members: Any, /) -> None:
        for member in members.members if isinstance(members, set) else members:  # type: ignore[attr-defined]
            self.add(member)

    def __iter__(self) -> Any:
        give_up("a loop over a set is not compiled, but one over sorted() of it is")

    def __sub__(self, other: Any) -> Any:
        if not isinstance(other, set):
            give_up("`-` on a set is compiled only with another set")
        return Set(member for member in self.members if member not in other)

    def discard(self, member: Any) -> None:
        self.members.pop(member, None)

    def remove(self, member: Any) -> None:
        del self.members[member]

    def clear(self) -> None:
        self.members.clear()


class SharedSet(Set):
    """A copy of a set that, in the interpreter, all users would hold."""

    def __init__(self, members: Any, /) -> None:
        self.members = SharedDict((member, None) for member in members)

    def __sub__(self, other: Any) -> Any:
        give_up("`-` on a set that users share is not compiled")
