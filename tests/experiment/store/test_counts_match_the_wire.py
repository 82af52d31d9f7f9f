import pytest

from tests.brokers import Lab, needs_mosquitto
from tests.playing import experiment_of
from tests.relay import Relay

# Two-digit users, values in announcements, packets past 127 bytes, silent neighbours, and a late joiner.
MIXED = {
    "rounds": 25,
    "patience": 120,
    "spectrum.feedback": "measured",
    "topology": {"kind": "random", "radius": 6},
    "peer_links": {"loss": 0.2, "delay": 1},
    "groups": [
        {"rule": "exponential", "count": 5, "announce": {"heartbeat": 4}, "sensing": True},
        {"rule": "lastra", "count": 2},
        {"rule": "proportional-imitation", "count": 3},
        {"rule": "best-response", "count": 1, "join": 6, "leave": 20},
    ],
}


@needs_mosquitto
@pytest.mark.parametrize("links", [["direct"], ["aiomqtt"], ["aiomqtt", "direct"]], ids="+".join)
def test_a_relay_counts_the_same_packets_and_bytes(tmp_path, links):
    # A resend is counted apart and without its bytes, and a crowded machine can cause one. Then try again.
    for attempt in range(5):
        with Lab(experiment_of("graphical", MIXED), tmp_path / str(attempt)) as lab, Relay(lab.port) as relay:
            lab.broker()
            roles = [lab.role("coordinator"), lab.role("channel", "--link", links[0], url=relay.url)]
            roles += [lab.role("agent", "--link", links[user % len(links)], url=relay.url) for user in range(11)]
            assert [role.wait() for role in roles] == [0] * 13
        counted = lab.summary()["messages"]
        if not any(plane["resends"] for plane in counted.values()):
            break
    for plane in ("peer", "medium"):
        assert set(relay.counts[plane]) == {"publishes", "deliveries", "payload_bytes", "wire_bytes"}
        assert {name: counted[plane][name] for name in relay.counts[plane]} == relay.counts[plane]
