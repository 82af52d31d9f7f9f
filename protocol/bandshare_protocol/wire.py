"""The size of a message on the wire."""

from typing import Any, TypeVar

Size = TypeVar("Size", bound=Any)


def publish_bytes(topic_and_payload: Size, qos: int, mqtt5: Any) -> Size:
    """The bytes of a whole PUBLISH packet without properties. The size and `mqtt5` may be numpy arrays."""
    rest = 2 + topic_and_payload + (2 if qos else 0) + mqtt5
    return 2 + rest + (rest >= 1 << 7) + (rest >= 1 << 14) + (rest >= 1 << 21)  # type: ignore[no-any-return]
