"""Counts the peer and medium planes' traffic from message sizes and the graph, so that agents need not report."""

from functools import cached_property

import numpy as np

from bandshare_channel.arrays import Bools, Ints, Numbers
from bandshare_channel.block import Block
from bandshare_channel.world.graph import Graph
from bandshare_protocol.wire.topics import RUN_ID_LENGTH, Topics, publish_bytes

Counts = dict[str, Numbers]
"""Columns of messages.parquet, each as [round, user]."""

_TOPICS = Topics("0" * RUN_ID_LENGTH)


class Traffic:
    """Wire bytes differ by one between MQTT 3.1.1 and 5, so each role's version counts. In memory, all speak 5."""

    def __init__(self, graph: Graph, talks: Bools) -> None:
        self.graph = graph
        self.talks = talks
        self.user_mqtt5: Ints = np.ones(graph.size, np.int32)
        self.channel_mqtt5 = 1

    def note_version(self, user: int, mqtt5: bool) -> None:
        """For an agent that is first heard of while the run goes."""
        if self.user_mqtt5[user] != mqtt5:
            self.user_mqtt5[user] = mqtt5
            vars(self).pop("_mqtt5_listeners", None)

    @cached_property
    def listeners(self) -> Ints:
        """For each user, the neighbours whose rule talks. The broker delivers its announcements to all of them."""
        return self.graph.sum_over_neighbours(self.talks).astype(np.int32)

    @cached_property
    def _mqtt5_listeners(self) -> Ints:
        return self.graph.sum_over_neighbours(self.talks * self.user_mqtt5).astype(np.int32)

    @cached_property
    def _digits(self) -> Ints:
        return np.strings.str_len(np.arange(self.graph.size).astype(str)).astype(np.int32)

    def peer(self, block: Block) -> Counts | None:
        """None if no rule talks."""
        if block.announced_bytes is None or block.heard is None or block.air_bits is None:
            return None
        counts = self.announcements(block.announced_bytes, block.listeners_in_range)
        return counts | {"heard": block.heard, "air_bits": block.air_bits}

    def announcements(self, payload: Ints, in_range: Ints | None = None) -> Counts:
        """The counts that follow from each user's payload bytes. An announcement's deliveries count with its sender.

        Where users move, only the copies for the listeners `in_range` are the rule's traffic.
        """
        sent = (payload > 0).astype(np.int32)
        size = payload + len(_TOPICS.announcement("")) + self._digits
        copies = publish_bytes(size, 0, 1).astype(np.int64) * self._mqtt5_listeners
        copies += publish_bytes(size, 0, 0) * (self.listeners - self._mqtt5_listeners)
        if in_range is not None:
            copies = copies * in_range // np.maximum(self.listeners, 1)
        return {
            "publishes": sent,
            "deliveries": sent * (self.listeners if in_range is None else in_range),
            "payload_bytes": payload,
            "wire_bytes": sent * (publish_bytes(size, 0, self.user_mqtt5) + copies),
        }

    def medium(self, block: Block) -> Counts | None:
        """A user's transmission and its outcome. None in memory, where neither is a message."""
        if block.transmission_bytes is None or block.outcome_bytes is None or block.latency is None:
            return None
        publishes = np.zeros(block.band.shape, np.int32)
        wire = np.zeros(block.band.shape, np.int32)
        for payload, topic in (
            (block.transmission_bytes, _TOPICS.transmission("")),
            (block.outcome_bytes, _TOPICS.outcome("")),
        ):
            size = payload + len(topic) + self._digits
            sent = payload > 0
            publishes += sent
            wire += sent * (publish_bytes(size, 0, self.user_mqtt5) + publish_bytes(size, 0, self.channel_mqtt5))
        deliveries = publishes
        if block.listeners_in_range is not None:  # the broker also copies announcements to those who are out of range
            everyones = self.announcements(block.announced_bytes)
            the_rules = self.announcements(block.announced_bytes, block.listeners_in_range)
            deliveries = publishes + everyones["deliveries"] - the_rules["deliveries"]
            wire += everyones["wire_bytes"] - the_rules["wire_bytes"]
        return {
            "publishes": publishes,
            "deliveries": deliveries,
            "payload_bytes": block.transmission_bytes + block.outcome_bytes,
            "wire_bytes": wire,
            "latency": block.latency,
        }
