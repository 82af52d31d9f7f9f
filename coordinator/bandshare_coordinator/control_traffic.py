"""Counts the control plane. The coordinator is at one end of nearly every control message, so it counts them."""

from collections import Counter, defaultdict

from bandshare_protocol.wire import publish_bytes


class ControlTraffic:
    """`rows` is by plane, round and user. A message to or from one seat counts with that user."""

    def __init__(self) -> None:
        self.rows: defaultdict[tuple[str, int | None, int | None], Counter[str]] = defaultdict(Counter)

    def count(self, topic: str, size: int, user: int | None, sender_mqtt5: bool, receivers: int, mqtt5: int) -> None:
        """One publish of `size` bytes to `receivers`, of whom `mqtt5` speak MQTT 5."""
        packet = len(topic) + size
        wire = publish_bytes(packet, 1, sender_mqtt5)
        wire += mqtt5 * publish_bytes(packet, 1, True) + (receivers - mqtt5) * publish_bytes(packet, 1, False)
        self.rows["control", None, user].update(publishes=1, deliveries=receivers, payload_bytes=size, wire_bytes=wire)

    def count_resends(self, plane: str, round_: int | None, user: int | None, count: int) -> None:
        self.rows[plane, round_, user]["resends"] += count
