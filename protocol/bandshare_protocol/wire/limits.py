"""What a broker accepts, and how a long message is cut into parts that fit."""

import hashlib
import math
from typing import NamedTuple

from pydantic_core import to_json

from bandshare_protocol.wire.messages import Part

LONGEST_PAYLOAD = 120_000
"""It fits a packet limit of 128 kB, which a broker cannot even announce under MQTT 3.1.1."""
PACKET_OVERHEAD = 128
"""Bytes for the header and the longest topic."""
PART_OVERHEAD = 96
"""Bytes for the keys and numbers of a Part."""
SHORTEST_PAYLOAD = 512
MOST_UNFINISHED = 64


class Limits(NamedTuple):
    """As MQTT 5's CONNACK gives them. The defaults stand where a broker says nothing."""

    packet_bytes: int = 1 << 28
    qos: int = 1
    in_flight: int = 0xFFFF
    """Messages of QoS 1 that may wait for their acknowledgement."""
    keep_alive: int = 60

    @property
    def payload_bytes(self) -> int:
        return max(SHORTEST_PAYLOAD, min(LONGEST_PAYLOAD, self.packet_bytes - PACKET_OVERHEAD))


def in_parts(payload: bytes, limits: Limits) -> list[bytes]:
    """The payload itself if it fits, and otherwise its Parts."""
    if len(payload) <= limits.payload_bytes:
        return [payload]
    pieces = _pieces(payload.decode(), limits.payload_bytes - PART_OVERHEAD)
    whole = hashlib.sha256(b"%d %b" % (limits.payload_bytes, payload)).hexdigest()[:16]
    return [Part(whole=whole, part=index, parts=len(pieces), text=text).encode() for index, text in enumerate(pieces)]


def _pieces(text: str, most_bytes: int) -> list[str]:
    """JSON takes up to six bytes for a character, so a piece may have to be cut again."""
    count = math.ceil(len(to_json(text)) / most_bytes)
    if count == 1:
        return [text]
    step = math.ceil(len(text) / count)
    return [piece for start in range(0, len(text), step) for piece in _pieces(text[start : start + step], most_bytes)]


class Assembly:
    """Puts parts together again. They may be lost, repeated and reordered, and mixed with those of other messages."""

    def __init__(self) -> None:
        self._unfinished: dict[str, dict[int, str]] = {}

    def add(self, part: Part) -> bytes | None:
        """The whole payload, if this part was the last that it lacked."""
        pieces = self._unfinished[part.whole] = self._unfinished.pop(part.whole, {})
        pieces[part.part] = part.text
        if len(pieces) == part.parts:
            return "".join(text for _, text in sorted(self._unfinished.pop(part.whole).items())).encode()
        if len(self._unfinished) > MOST_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return None

    def first_lacking(self, whole: str) -> int:
        """For parts that are fetched in order."""
        return len(self._unfinished.get(whole, ()))
