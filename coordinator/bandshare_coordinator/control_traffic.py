"""Counts the messages of the control plane that the coordinator sends or gets."""

from collections import Counter, defaultdict

from bandshare_protocol.wire.topics import publish_bytes


class ControlTraffic:
    """`rows` is by plane, round and user. A message to or from one seat counts with that user."""

    def __init__(self) -> None:
        self.rows: defaultdict[tuple[str, int | None, int | None], Counter[str]] = defaultdict(Counter)
        self.qos = 1

    def count(self, topic: str, size: int, user: int | None, sender_mqtt5: bool, receivers: int, mqtt5: int) -> None:
        """One publish of `size` bytes to `receivers`, of whom `mqtt5` speak MQTT 5."""
        packet = len(topic) + size
        qos = self.qos
        wire = publish_bytes(packet, qos, sender_mqtt5)
        wire += mqtt5 * publish_bytes(packet, qos, True) + (receivers - mqtt5) * publish_bytes(packet, qos, False)
        self.rows["control", None, user].update(publishes=1, deliveries=receivers, payload_bytes=size, wire_bytes=wire)
