"""What a role resent and what it dropped, in bounded space."""

from collections import Counter

from bandshare_protocol.messages import MAX_TALLY_ROWS, Fault, Plane

_MOST = 2**31 - 1


class Tally:
    """Past a fixed number of rows, further events still count, but without their round and user."""

    def __init__(self) -> None:
        self._resends: Counter[tuple[Plane, int | None, int | None]] = Counter()
        self._dropped: Counter[tuple[Fault, int | None]] = Counter()

    def resent(self, plane: Plane, round_: int | None, user: int | None) -> None:
        key = plane, round_, user
        self._resends[key if key in self._resends or len(self._resends) < MAX_TALLY_ROWS else (plane, None, None)] += 1

    def drop(self, fault: Fault, sender: int | None, count: int = 1) -> None:
        key = fault, sender
        self._dropped[key if key in self._dropped or len(self._dropped) < MAX_TALLY_ROWS else (fault, None)] += count

    def resends(self) -> list[tuple[Plane, int | None, int | None, int]]:
        return [(*key, min(count, _MOST)) for key, count in self._resends.items()]

    def dropped(self) -> list[tuple[Fault, int | None, int]]:
        return [(*key, min(count, _MOST)) for key, count in self._dropped.items()]
