"""Traffic for the worlds in which a rule is tried, if the rule needs a queue or its group has one."""

from pathlib import Path
from typing import Any

from bandshare_agents.registry import open_rule
from bandshare_channel.models.common_outcomes import QUEUE_OUTCOMES

ROUND_MS = 20
TRAFFIC = {"mbps": 0.1, "packet_bytes": 250, "deadline_ms": 100}
"""About a packet in a round, so that queues both fill and run empty in the graph games."""


def with_traffic(worlds: dict[str, dict[str, Any]], group: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """`group` has the rule and its parameters."""
    needs = open_rule(group["rule"], Path.cwd(), {}).rule_class.needs
    if "traffic" not in group and QUEUE_OUTCOMES.keys().isdisjoint([needs] if isinstance(needs, str) else needs):
        return worlds
    return {
        words: world | {"round_ms": ROUND_MS, "groups": [{"traffic": TRAFFIC} | each for each in world["groups"]]}
        for words, world in worlds.items()
    }
